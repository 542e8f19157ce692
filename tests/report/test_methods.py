import pytest
from recaudit.report.methods import Protocol, paragraph, provenance

from recaudit.auditing.settings import AuditSettings
from recaudit.datasets.settings import Filters, Sampling, Splitting


@pytest.mark.parametrize(
    ("protocol", "phrases"),
    [
        (Protocol(Filters(), Splitting()), ["split 80/10/10 at random"]),
        (Protocol(Filters(), Splitting(method="temporal", test=0.2)), ["70/10/20 in time order"]),
        (Protocol(Filters(), Splitting(method="leave-one-out")), ["one interaction was held out"]),
        (
            Protocol(Filters(min_rating=3, k_core=5, sample=Sampling(by="row")), None),
            ["ratings of 3 or more", "single rows", "5-core", "came with the dataset"],
        ),
    ],
)
def test_the_paragraph_follows_the_protocol(study, protocol, phrases):
    made = study("planted")
    text = paragraph(made.results.of("films"), protocol, made.records["films"], made.audit)
    for phrase in [*phrases, "k = 10 and 5", "999 studentised", "SGL did not train well"]:
        assert phrase in text


def test_sampled_evaluation_and_the_normal_limit_are_disclosed(study):
    made = study("fair")
    record = made.records["shop"]["production"][0] | {"evaluation": {"negatives": 100}}
    audit = AuditSettings(permutation_limit=0)
    text = paragraph(made.results, made.protocols["shop"], {"production": [record]}, audit)
    assert "100 uniformly sampled negatives" in text
    assert "draws from the normal limit" in text


def test_supplied_lists_show_their_counts_and_claim_no_training(study):
    made = study("fair")
    own = {"health": None, "settings": {"path": "/private/lists.csv"}, "lists": {"repeated": 7}}
    records = {"production": [made.records["shop"]["production"][0] | own]}
    text = paragraph(made.results, made.protocols["shop"], records, made.audit)
    assert "were supplied" in text
    assert "epoch" not in text
    (row,) = provenance(made.results, records)
    assert "repeated: 7" in row["settings"]
    assert "private" not in row["settings"]
