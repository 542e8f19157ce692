from types import SimpleNamespace

import polars as pl
import pytest

from recaudit.config.data import DataSettings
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
        study = DataSettings(datasets=[name], sources={name: source or {}}, **config)
        names = ("interactions", "ledger", "groups", "intake", "split", "accounting")
        files = {name: tmp_path / "out" / f"{name}.parquet" for name in names}

        def use(*names):
            return {name: files[name] for name in names}

        table = study.interactions(name)
        prepare.run(table=table, filters=study.filters(name), **use("interactions", "ledger"))
        assign_groups.run(
            dataset=name,
            table=table,
            users=study.users(name),
            settings=study.grouping(name),
            **use("ledger", "groups", "intake"),
        )
        split.run(settings=study.split(name), seed=seed, **use("interactions", "split"))
        account.run(
            dataset=name, fixed=bool(table.part), **use("intake", "groups", "split", "accounting")
        )
        out = SimpleNamespace(**{name: pl.read_parquet(path) for name, path in files.items()})
        out.group_of = lambda grouping: dict(
            out.groups.filter(grouping=grouping).select("user_id", "group").rows()
        )
        out.counts = lambda grouping="all", group="all": {
            (stage, reason): (rows, users)
            for *_, stage, reason, rows, users in out.accounting.filter(
                grouping=grouping, group=group
            ).rows()
        }
        return out

    return prepared
