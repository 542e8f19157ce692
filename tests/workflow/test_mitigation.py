import json

import polars as pl
import pytest
from recaudit.config.mitigations import completed

from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.errors import InputError

VARIANTS = {
    "fair": {
        "model": "LightGCN",
        "mitigation": {"method": "edge_drop", "group": "age", "strength": [0, 1]},
    },
    "even": {"model": "Pop", "mitigation": {"method": "resample", "group": "gender"}},
}


def test_a_study_with_mitigations(project):
    chosen = {"models": ["Pop", "fair", "even"], "variants": VARIANTS, "seeds": [1]}
    project.configure(**chosen)
    project.run()
    results = project.folder / "results"
    run = results / "runs/shop/fair/seed-1"
    assert pl.read_parquet(run / "strength-0.0/recommendations.parquet").equals(
        pl.read_parquet(results / "runs/shop/LightGCN/seed-1/recommendations.parquet")
    )
    mitigation = json.loads((run / "run.json").read_text())["mitigation"]
    best = max(mitigation["tried"], key=lambda tried: tried["worst_group_valid_ndcg"])
    assert (len(mitigation["tried"]), mitigation["strength"]) == (2, best["strength"])
    kept = run / f"strength-{best['strength']}/recommendations.parquet"
    assert (run / "recommendations.parquet").read_bytes() == kept.read_bytes()

    table = pl.read_parquet(results / "mitigation.parquet")
    assert dict(table.select("model", "plain").iter_rows()) == {"fair": "LightGCN", "even": "Pop"}
    groups = pl.read_parquet(results / "groups.parquet").filter("primary")
    both = table.join(groups, on=["model", "grouping", "group"])
    assert len(both) == 5
    assert both["gap"].to_list() == pytest.approx(both["gap_right"].to_list())
    assert "fair† against LightGCN†" in (results / "report.html").read_text()

    project.configure(**chosen, bins={"age": [30]})
    retrained = {job for rule, jobs in project.plan().items() if "train" in rule for job in jobs}
    assert retrained == {"shop/fair/1/0.0", "shop/fair/1/1.0"}


def study(model, **mitigation):
    variant = {"model": model, "mitigation": {"group": "gender", **mitigation}}
    return validated(Study, {"models": ["x"], "seeds": [1], "k": [10], "variants": {"x": variant}})


@pytest.mark.parametrize(
    ("model", "mitigation", "cause"),
    [
        ("NeuMF", {"method": "edge_drop"}, "no graph"),
        ("EASE", {"method": "adversarial"}, "closed form"),
        ("recbole:BPR", {"method": "resample"}, "built-in models only"),
        ("SGL", {"method": "resample", "strength": [0.5, 2]}, "between 0 and 1"),
    ],
)
def test_unsuitable_settings_are_refused(model, mitigation, cause):
    with pytest.raises(InputError, match=cause):
        study(model, **mitigation)


def test_the_grouping_and_the_plain_model_join_the_study():
    whole = completed(study("SGL", method="worst_group", group=["gender", "occupation"]))
    assert (whole.models, whole.groups[-1]) == (["SGL", "x"], ("gender", "occupation"))
