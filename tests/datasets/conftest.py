from types import SimpleNamespace

import polars as pl
import pytest

from recaudit.config.data import DataSettings
from recaudit.config.problems import validated
from recaudit.workflow.steps import account, assign_groups, prepare, split


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file into an empty working directory."""
    monkeypatch.chdir(tmp_path)

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def prepared(write, tmp_path):
    """Run the data steps on one dataset, as the rules do, and return what they wrote."""

    def prepared(source=None, *, name="own", seed=1, **config):
        study = validated(
            DataSettings, {"datasets": [name], "sources": {name: source or {}}} | config
        )
        names = ("interactions", "ledger", "groups", "intake", "people", "split", "accounting")
        files = {name: tmp_path / "out" / f"{name}.parquet" for name in names}

        events, coded, census, split_census = (tmp_path / "out" / f"{n}.arrow" for n in range(4))
        of_split = {"coded": [coded], "censuses": [split_census]}

        def use(*names):
            return {name: files[name] for name in names}

        shared = {"table": study.interactions(name), "cutoff": study.cutoff(name)}
        prepare.run(
            ways=None,
            filters=study.filters(name),
            repeats=study.source(name).repeats,
            dealt=[],
            coded=events,
            census=census,
            **shared | use("interactions", "ledger"),
        )
        split.run(
            prepared=events,
            censuses=[census],
            settings=study.split(name),
            replicate=(seed, None),
            coded=coded,
            census=split_census,
            **use("split"),
        )
        assign_groups.run(
            dataset=name,
            users=study.users(name),
            arm=None,
            settings=study.grouping(name),
            ledgers=[files["ledger"]],
            **shared | of_split | use("groups", "intake", "people"),
        )
        account.run(
            dataset=name,
            fixed=study.is_fixed(name),
            withheld_under=None,
            shards=1,
            item_table=[],
            imported=[],
            ledgers=[],
            records=[],
            **of_split | use("intake", "people", "accounting"),
        )
        out = SimpleNamespace(**{name: pl.read_parquet(path) for name, path in files.items()})
        out.group_of = lambda grouping: dict(
            out.groups.filter(grouping=grouping).select("user_id", "group").rows()
        )
        out.counts = lambda grouping="all", group="all": {
            (stage, reason): (rows, users)
            for *_, stage, reason, rows, users, _ in out.accounting.filter(
                grouping=grouping, group=group
            ).rows()
        }
        return out

    return prepared
