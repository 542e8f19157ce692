import json
import shutil

import polars as pl
import pytest
from projects import EVERYTHING, Project

from recaudit.config.problems import validated
from recaudit.config.study import Study
from recaudit.errors import InputError
from recaudit.plan.prerequisites import completed


def test_a_study_with_a_mitigation(everything, tmp_path):
    results = everything.folder / "results"
    run = results / "runs/shop/fair/seed-1"
    assert pl.read_parquet(run / "strength-0.0/recommendations.parquet").equals(
        pl.read_parquet(results / "runs/shop/LightGCN/seed-1/recommendations.parquet")
    )
    mitigation = json.loads((run / "run.json").read_text())["mitigation"]
    best = max(mitigation["tried"], key=lambda tried: tried["worst_group_valid_ndcg"])
    assert (len(mitigation["tried"]), mitigation["strength"]) == (2, best["strength"])
    kept = run / f"strength-{best['strength']}/recommendations.parquet"
    assert (run / "recommendations.parquet").read_bytes() == kept.read_bytes()

    # The config spells the column `Age`, and the audit's edges still apply.
    own = pl.read_parquet(
        everything.folder / "data/prepared/shop/mitigation/fair/seed-1/groups.parquet"
    )
    assert set(own["group"]) == {"<20", "20-39", "40-59"}
    table = everything.table("remedies").filter(metric="ndcg")
    parents = {"fair": "LightGCN", "calibrated": "EASE", "own-best": "EASE"}
    assert dict(table.select("model", "plain").iter_rows()) == parents
    both = table.filter(model="fair").join(
        everything.table("groups").filter("primary"), ["model", "grouping", "group"]
    )
    assert len(both) == 3
    assert both["gap"].to_list() == pytest.approx(both["gap_right"].to_list())

    project = Project(shutil.copytree(everything.folder, tmp_path / "study"))
    project.configure(**EVERYTHING, bins={"age": [30]})
    retrained = {job for rule, jobs in project.plan().items() if "train" in rule for job in jobs}
    assert retrained == {"shop/fair/1/0.0", "shop/fair/1/1.0"}


def test_a_groups_own_rows_help_it_where_tastes_differ(everything):
    rows = everything.table("representation").filter(metric="item_ndcg", group="F").sort("share")
    assert rows["mean"][0] < rows["mean"][-1]
    assert rows["actual"].sum() == 1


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
