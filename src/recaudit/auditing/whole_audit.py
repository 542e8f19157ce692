"""One dataset's audit, from its evidence to the tables of docs/outputs.md."""

from collections.abc import Mapping

import polars as pl

from recaudit.analyses import health, providers
from recaudit.analyses.causes import Explainer
from recaudit.analyses.changes import changes
from recaudit.analyses.comparisons import comparisons, families
from recaudit.analyses.disparity import disparity
from recaudit.analyses.findings import findings
from recaudit.analyses.groups import groups, overall
from recaudit.analyses.notions import NOTIONS, Notions
from recaudit.analyses.popularity import POPULARITY, Exposure, popularity, profiles
from recaudit.analyses.remedies import mitigation, remedies
from recaudit.analyses.segments import segments
from recaudit.auditing.evidence import Evidence
from recaudit.auditing.scoreboard import Scoreboard, lengths_of, scoreboard
from recaudit.auditing.withholding import withheld
from recaudit.core.table_names import AUDITED
from recaudit.errors import InputError
from recaudit.statistics.settings import Release

Tables = dict[str, pl.DataFrame]
_FIRST = (
    "dataset",
    "model",
    "other",
    "plain",
    "method",
    "strength",
    "metric",
    "k",
    "grouping",
    "group",
    "position",
    "users",
)
_LAST = ("family", "health", "flagged", "other_health", "other_flagged")


def audit(evidence: Evidence) -> Tables:
    models, ks, explainer = health.by_model(evidence), lengths_of(evidence), Explainer(evidence)
    list_tables = _ListTables(evidence, models)
    parts: list[Tables] = []
    for k in ks:
        board = scoreboard(evidence, k)
        tables = {
            "overall": overall(board, models),
            "groups": groups(board, models, explainer),
            "findings": findings(board, models),
            "disparity": disparity(board, models),
            "comparisons": comparisons(board, models),
            "families": families(board, models),
        }
        for name in ("groups", "findings"):
            tables[name] = tables[name].with_columns(
                primary=(pl.col("metric") == board.metrics[0]) & (k == ks[0])
            )
        if k == ks[0]:
            tables |= {
                "causes": explainer.causes(board, models),
                "segments": segments(board, models),
            }
        parts.append(_at(k, tables | list_tables.of(board)))
    parts.append(
        {
            "profiles": profiles(evidence),
            "health": health.by_run(evidence),
            "metrics": _metrics(evidence),
        }
    )
    return _finished(
        {name: pl.concat(one[name] for one in parts if name in one) for name in AUDITED}, evidence
    )


def judge_remedies(evidence: Evidence) -> Tables:
    board = scoreboard(evidence, lengths_of(evidence)[0])
    table = withheld(remedies(board, health.by_model(evidence)), evidence.settings.withheld_under)
    tables = {"remedies": table, "mitigation": mitigation(table, board.metrics[0])}
    return {name: _arranged(one, evidence.dataset) for name, one in _at(board.k, tables).items()}


def check_release(evidence: Evidence, release: Release) -> Tables:
    if absent := {release.baseline, release.candidate} - evidence.runs.keys():
        raise InputError(f"release: there are no lists of {min(absent)!r}")
    board = scoreboard(evidence, lengths_of(evidence)[0])
    return _finished(_at(board.k, {"changes": changes(board, release)}), evidence)


class _ListTables:
    """The tables that look at the items in the lists, one model at a time."""

    def __init__(self, evidence: Evidence, models: pl.DataFrame) -> None:
        self.evidence, self.models, holdouts = evidence, models, evidence.holdouts
        self.history = Exposure(
            evidence, [one.train for one in holdouts], [one.items.names for one in holdouts]
        )
        self.notions = Notions(evidence, self.history)

    def of(self, board: Scoreboard) -> Tables:
        by_model = [self._of(board, at) for at in range(len(self.models))]
        return {
            name: pl.concat(
                self.models[at].join(tables[name], how="cross", maintain_order="right")
                for at, tables in enumerate(by_model)
            )
            for name in by_model[0]
        }

    def _of(self, board: Scoreboard, at: int) -> Tables:
        evidence = self.evidence
        lists = [run.lists(board.k) for run in evidence.runs[self.models["model"][at]] if run.lists]
        if not lists:
            return {
                "notions": NOTIONS.to_frame(),
                "popularity": POPULARITY.to_frame(),
                "providers": providers.SCHEMA.to_frame(),
            }
        shown = Exposure(
            evidence, [one.matrix(board.k) for one in lists], [one.names for one in lists]
        )
        del lists
        return {
            "notions": self.notions.of(shown, board.hits[:, at], board.values[:, 0, at]),
            "popularity": popularity(shown, self.history),
            "providers": providers.providers(shown),
        }


def _metrics(evidence: Evidence) -> pl.DataFrame:
    schema = {
        "metric": pl.String,
        "label": pl.String,
        "reading": pl.String,
        "higher_is_better": pl.Boolean,
    }
    schema |= {"accuracy": pl.Boolean, "skipped": pl.String}
    rows = [
        (name, m.label, m.reading, m.higher_is_better, bool(m.checks), None)
        for name, m in evidence.metrics.items()
    ]
    skipped = [
        (name, None, None, None, None, f"no {need}")
        for name, need in evidence.skipped_metrics.items()
    ]
    return pl.DataFrame([*rows, *skipped], schema, orient="row")


def _at(k: int, tables: Tables) -> Tables:
    """Outcomes that were measured elsewhere have no k, which they give as 0."""
    return {name: table.with_columns(k=pl.lit(k, pl.Int64)) for name, table in tables.items()}


def _finished(tables: Mapping[str, pl.DataFrame], evidence: Evidence) -> Tables:
    under = evidence.settings.withheld_under
    return {
        name: _arranged(withheld(table, under), evidence.dataset) for name, table in tables.items()
    }


def _arranged(table: pl.DataFrame, dataset: str) -> pl.DataFrame:
    table = table.with_columns(dataset=pl.lit(dataset))
    first, last = ([name for name in names if name in table.columns] for names in (_FIRST, _LAST))
    first = [name for name in first if name != "users" or "group" in first]
    return table.select(*first, pl.exclude(*first, *last), *last)
