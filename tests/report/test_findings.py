import polars as pl
import pytest
from recaudit.report.findings import Findings

from recaudit.report.results import Results


def findings(study, dataset, **changed):
    results = Results({**study.results.of(dataset).tables, **changed})
    found = Findings(results, study.audit)
    by_kind = {}
    for finding in [*found.leading(), *found.others()]:
        by_kind.setdefault(finding.kind, []).append(f"{finding.claim} {finding.detail}")
    return found.headline(), by_kind


def edited(study, dataset, group, **columns):
    """The groups table with these values in one group's rows."""
    chosen = pl.when(pl.col("group") == group)
    changes = {name: chosen.then(value).otherwise(name) for name, value in columns.items()}
    return study.results.of(dataset)["groups"].with_columns(**changes)


def test_models_that_agree_share_one_sentence(study):
    headline, found = findings(study("planted"), "films")
    assert headline == "Users with gender F are served worse by all 3 models."
    (sentence,) = found["worse"]
    assert sentence.startswith("The 140 users with gender F are served worse by all 3 models.")
    assert "including SGL†" in sentence


def test_a_finding_reads_as_worked_on_paper(study):
    model = pl.col("model")
    groups = edited(
        study("planted"),
        "films",
        "F",
        verdict=model.replace_strict({"SGL": "inconclusive"}, default="worse"),
        gap=model.replace_strict({"DMF": -0.08}, default=-0.05),
        relative_gap=model.replace_strict({"DMF": -0.2}, default=-0.1),
        gap_low=-0.11,
        gap_high=-0.04,
        adjusted_gap=-0.02,
        adjusted_gap_low=-0.05,
        adjusted_gap_high=0.01,
    )
    assert findings(study("planted"), "films", groups=groups)[1]["worse"] == [
        "The 140 users with gender F are served worse by 2 of 3 models. Under ItemKNN and DMF, "
        "their NDCG@10 is 0.050 to 0.080 (10% to 20%) lower than other users'. The widest gap, "
        "under DMF, is −0.080 (95% interval −0.110 to −0.040). At equal profile size and "
        "mainstreamness it is −0.020 (95% interval −0.050 to +0.010): 25% of it remains, though "
        "what is left could be chance."
    ]


@pytest.mark.parametrize(
    ("adjusted", "ending"),
    [
        (0.01, "none of it remains."),
        (-0.9, "these explain none of it."),
        (None, "It could not be adjusted for profile size."),
    ],
)
def test_what_is_left_after_adjusting(study, adjusted, ending):
    groups = edited(study("planted"), "films", "F", adjusted_gap=adjusted)
    assert findings(study("planted"), "films", groups=groups)[1]["worse"][0].endswith(ending)


def test_one_of_two_groups_is_not_reported_again_as_better(study):
    assert "better" in study("planted").results["groups"].filter("primary", group="M")["verdict"]
    assert not any(
        "gender M" in s for s in findings(study("planted"), "films")[1].get("better", [])
    )


def test_small_groups_unknowns_and_bad_training_are_named(study):
    _, found = findings(study("planted"), "films")
    assert "age 60+ (4 users)" in found["few"][0]
    assert "6 users by gender" in found["missing"][0]
    assert found["health"][0].startswith("SGL† did not train well (no better than Pop).")


def test_a_grouping_that_the_dataset_lacks_is_named(study):
    data = study("planted").results.of("books")["data"]
    skipped = data.head(1).with_columns(grouping=pl.lit("gender"), stage=pl.lit("skipped"))
    _, found = findings(study("planted"), "books", data=pl.concat([data, skipped]))
    assert "cannot be grouped by gender" in found["missing"][0]


def test_finding_nothing_is_not_called_equality(study):
    groups = edited(study("fair"), "shop", "F", verdict=pl.lit("inconclusive"))
    headline, found = findings(study("fair"), "shop", groups=groups)
    assert headline == "No group is shown to be served worse by any model."
    assert "worse" not in found
    assert "not evidence of equal service" in found["inconclusive"][0]


def test_a_gap_on_another_metric_is_only_a_lead(study):
    worse = pl.when(pl.col("metric") == "hit").then(pl.lit("worse")).otherwise("verdict")
    groups = edited(study("fair"), "shop", "F", verdict=worse)
    headline, found = findings(study("fair"), "shop", groups=groups)
    assert headline.startswith("No group is shown")
    assert "gender F (Hit@10)" in found["metrics"][0]


def test_nothing_to_judge(study):
    headline, found = findings(study("tiny groups"), "shop")
    assert headline.startswith("No group can be judged")
    assert "plan paid (3 users)" in found["few"][0]
