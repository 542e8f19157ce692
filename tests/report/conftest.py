"""Small made-up studies, run through the real audit, and a browser to open their reports in."""

import shutil
from functools import cache
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
import vl_convert
from recaudit.auditing.catalogue import Catalogue, Split
from recaudit.auditing.groupings import align
from recaudit.auditing.mitigation import compare
from recaudit.auditing.scoring import user_metrics
from recaudit.report.methods import Protocol

from recaudit.auditing.evidence import Evidence, Run
from recaudit.auditing.settings import AuditSettings
from recaudit.auditing.tables import audit_dataset
from recaudit.datasets import settings
from recaudit.report.page import page
from recaudit.report.results import Results

AUDIT = AuditSettings(draws=999)
USERS, ITEMS, TESTED, SHOWN = 420, 80, 4, 10
IDS = np.array([f"person-{number:03}" for number in range(USERS)])
GENDER = {"F": 140, "M": 274, "unknown": 6}
AGE = {"<20": 100, "20-39": 200, "40-59": 116, "60+": 4}
ODD_NAMES = ["</script><img src=x>", "=1+1", "a_b & 5%", "[{x}] \\ #$^~ <!--"]


def _groups(groupings, rng):
    frames = []
    for place, (grouping, sizes) in enumerate(groupings.items()):
        position = np.repeat(np.arange(len(sizes)), list(sizes.values()))
        position = rng.permutation(position) if place else position
        columns = {"user_id": IDS, "grouping": grouping, "group": np.array(list(sizes))[position]}
        frames.append(pl.DataFrame(columns | {"position": position, "value": None}))
    return pl.concat(frames).cast({"value": pl.Float64})


def _pairs(items, **columns):
    users = IDS.repeat(items.shape[1])
    return pl.DataFrame({"user_id": users, "item_id": items.ravel().astype(str), **columns})


def _record(model, family, trained_well):
    health = {"epochs": 12, "best_epoch": 9, "valid_ndcg": 0.3 if trained_well else 0.05}
    health |= {"pop_valid_ndcg": 0.1, "stopped": "patience"}
    health |= {"beats_pop": trained_well, "still_improving": False}
    return {
        "model": model,
        "family": family,
        "seed": 1,
        "settings": {"learning_rate": 0.125},
        "evaluation": {"depth": 100, "negatives": None},
        "data_checksum": "c0ffee",
        "versions": {"python": "3.11.0"},
        "device": "cpu",
        "seconds": 1.5,
        "health": health,
    }


def _dataset(name, models, groupings, ks, shortfall, sick, plain):
    """The first group of the first grouping gets `shortfall` fewer of its test items."""
    rng = np.random.default_rng(list(name.encode()))
    items = rng.random((USERS, ITEMS)).argsort(axis=1)
    train = _pairs(items[:, -20:], part="train").filter(rng.random(USERS * 20) < 0.7)
    split = pl.concat([_pairs(items[:, :TESTED], part="test"), train])
    groups = _groups(groupings, rng)
    luck = 1 - shortfall * (groups["position"][:USERS] == 0).to_numpy()[:, None]
    runs, records = {}, {}
    for place, model in enumerate(models):
        found = rng.random((USERS, TESTED)) < luck * rng.uniform(0.5, 0.7)
        shown = items[:, TESTED : TESTED + SHOWN].copy()
        shown[:, : 2 * TESTED : 2][found] = items[:, :TESTED][found]
        lists = _pairs(shown, rank=np.tile(np.arange(1, SHOWN + 1), USERS)).lazy()
        record = _record(model, ["CF", "GNN", "MF"][place % 3], model not in sick)
        record["mitigation"] = {
            "method": "resample",
            "grouping": next(iter(groupings)),
            "strength": 1,
        }
        scores = user_metrics(lists, split.filter(part="test"), ks).lazy()
        runs[model], records[model] = {1: Run(lists, scores, record)}, [record]
    catalogue = Catalogue.of(split.lazy())
    aligned = align(groups, catalogue.users.categories)
    evidence = Evidence(runs, catalogue, {1: Split.of(split.lazy(), catalogue)}, aligned, AUDIT)
    tables = audit_dataset(name, evidence, ks)._asdict()
    if plain:
        tables["mitigation"] = compare(evidence, plain, ks[0]).with_columns(dataset=pl.lit(name))
    stages = pl.DataFrame({"stage": ["read", "kept", "evaluated"], "reason": "made up"})
    sizes = tables["profiles"].select("dataset", "grouping", "group", "users")
    tables["data"] = sizes.join(stages, how="cross").with_columns(rows=pl.col("users") * 18)
    curve = pl.DataFrame({"epoch": range(1, 13)}).with_columns(
        loss=1 / pl.col("epoch"), valid_ndcg=0.3 - (pl.col("epoch") - 9) ** 2 / 300
    )
    tables["training"] = (
        tables["health"].select("dataset", "model", "seed").join(curve, how="cross")
    )
    return tables, records


def make_study(models, datasets, ks=(10,), shortfall=0.5, sick=(), plain=None):
    made = {
        n: _dataset(n, models, g, list(ks), shortfall, sick, plain) for n, g in datasets.items()
    }
    parts = [tables for tables, _ in made.values()]
    return SimpleNamespace(
        results=Results({name: pl.concat(part[name] for part in parts) for name in parts[0]}),
        records={name: records for name, (_, records) in made.items()},
        protocols=dict.fromkeys(made, Protocol(settings.Filters(), settings.Split())),
        audit=AUDIT,
    )


STUDIES = {
    "planted": lambda: make_study(
        ["ItemKNN", "SGL", "DMF"],
        {"films": {"gender": GENDER, "age": AGE}, "books": {"age": AGE}},
        ks=[10, 5],
        sick=["SGL"],
        plain={"SGL": "ItemKNN", "DMF": "ItemKNN"},
    ),
    "fair": lambda: make_study(["production"], {"shop": {"gender": GENDER}}, shortfall=0),
    "tiny groups": lambda: make_study(["A"], {"shop": {"plan": {"free": 417, "paid": 3}}}),
    "odd names": lambda: make_study(
        [*ODD_NAMES[1:3], "</script>"],
        {"a_b & 5%": {"../{k} </script>": dict.fromkeys(ODD_NAMES, USERS // 4)}},
        sick=["=1+1"],
    ),
    "thirty models": lambda: make_study(
        [f"LightGCN-with-a-rather-long-name-{n}" if n < 3 else f"model-{n}" for n in range(30)],
        {"films": {"occupation": {f"trade {n}": USERS // 21 for n in range(21)}}},
        shortfall=0.8,
        sick=["LightGCN-with-a-rather-long-name-1"],
    ),
    "six datasets": lambda: make_study(
        ["ItemKNN"], {f"market {n}": {"gender": GENDER} for n in range(6)}
    ),
}


@pytest.fixture(scope="session")
def study():
    return cache(lambda name: STUDIES[name]())


@pytest.fixture(scope="session")
def report_file(study, tmp_path_factory):
    libraries = vl_convert.javascript_bundle()

    @cache
    def write(name):
        path = tmp_path_factory.mktemp("report") / "report.html"
        path.write_text(page(**vars(study(name)), libraries=libraries), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
