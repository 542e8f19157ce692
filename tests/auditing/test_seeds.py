from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import worlds
from polars.testing import assert_frame_equal

from recaudit.api import analyse
from recaudit.core.record import Health
from recaudit.core.roles import Role
from recaudit.core.spreadsheet import write_table
from recaudit.evidence.lists import observe_lists
from recaudit.evidence.setup import Setup
from recaudit.groups import accounting
from recaudit.groups.people import People
from recaudit.statistics.settings import AuditSettings


@pytest.fixture(scope="module")
def once():
    rng = np.random.default_rng(0)
    world = worlds.invented(rng, np.arange(300) < 100)
    skills = {"a": 0.3, "b": 0.1}
    return world.runs({n: world.lists(worlds.scores(world, rng, s)) for n, s in skills.items()})


def audit(runs):
    roles = {"a": Role("GNN", trained=True), "b": Role("CF", trained=True)}
    setup = Setup(dataset="world", audit=AuditSettings(draws=999), roles=roles)
    people = People([worlds.grouping("group", np.arange(300) >= 100)])
    return analyse(
        observe_lists(setup, people, runs), {"data": accounting.SCHEMA.to_frame()}
    ).tables


def over_seeds(once, **runs):
    replicates = [once.replicates[0]._replace(seed=seed) for seed in (1, 2)]
    runs = {name: own * 2 for name, own in once.by_system.items()} | runs
    return audit(replace(once, replicates=replicates, by_system=runs))


def test_repeating_a_seed_adds_no_evidence(once):
    columns = ["model", "group", "users", "mean", "gap_low", "p_value", "adjusted_gap"]
    assert_frame_equal(*(one["groups"].select(columns) for one in (over_seeds(once), audit(once))))


def test_users_are_averaged_over_seeds(once):
    apart, mixed = audit(once), over_seeds(once, a=[*once.by_system["a"], *once.by_system["b"]])
    means = apart["overall"].filter(metric="ndcg")["mean"]
    row = (
        mixed["overall"]
        .filter(model="a", metric="ndcg")
        .select("users", "seeds", "mean", "seed_sd")
    )
    assert row.row(0) == pytest.approx((300, 2, means.mean(), means.std()))
    gaps = apart["groups"].filter("primary", group="A")["gap"]
    row = mixed["groups"].filter("primary", model="a", group="A").select("gap", "gap_seed_sd")
    assert row.row(0) == pytest.approx((gaps.mean(), gaps.std()))


def test_one_bad_seed_marks_its_model_in_every_table(once):
    (run,) = once.by_system["a"]
    bad = Health(3, 3, 0.1, 0.1, "epoch limit", beats_pop=False, still_improving=True)
    tables = over_seeds(once, a=[run, run._replace(health=bad)])
    for name, table in tables.items():
        if "model" in table.columns and name not in ("health", "data"):
            assert (table["flagged"] == (table["model"] == "a")).all(), name
    assert set(tables["families"]["flagged_models"]) == {"a"}
    assert tables["health"].filter("flagged").select("model", "seed").rows() == [("a", 2)]


def test_csv_twins_keep_formulas_as_text(tmp_path):
    frame = pl.DataFrame({"group": ["=1+1", " @x", "-1", "<20", None], "gap": -0.5})
    write_table(frame, tmp_path / "t.parquet")
    assert pl.read_parquet(tmp_path / "t.parquet").equals(frame)
    twin = pl.read_csv(tmp_path / "t.csv")
    assert twin["group"].to_list() == ["'=1+1", "' @x", "'-1", "<20", None]
    assert twin["gap"].equals(frame["gap"])
