"""What one dataset's tables say about the primary metric, in sentences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from recaudit.auditing.settings import AuditSettings
from recaudit.group_names import UNKNOWN
from recaudit.report.results import COMPARED, MARK, MARKED, METRICS, Results, distinct
from recaudit.report.wording import count, group_name, listing, signed, span

_NAMED = 6  # names in one sentence, beyond which the rest are counted
_GROUP = ["grouping", "group"]


class Finding(NamedTuple):
    kind: str  # a key of KINDS
    claim: str
    detail: str = ""


KINDS = {
    "worse": "▼ Served worse",
    "better": "▲ Served better",
    "equivalent": "= Served alike",
    "inconclusive": "Not settled",
    "metrics": "Other metrics",
    "few": "× Too few to judge",
    "missing": "– Not compared",
    "families": "Model families",
    "health": f"{MARK} Training",
    "healthy": "Training",
}


class Findings:
    def __init__(self, results: Results, audit: AuditSettings) -> None:
        self._results, self._audit = results, audit
        self._digits, self._score = results.digits, results.score
        self._rows = results["groups"].filter("primary").with_columns(MARKED)
        self._models = self._rows["model"].n_unique()
        # With two known groups, one's loss is the other's gain: tell the worse-off side only.
        pair = (pl.col("group") != UNKNOWN).sum() == 2
        mirrored = (pair & (pl.col("verdict") == "worse").any()).over("grouping", "model")
        self._compared = self._rows.filter(COMPARED & ~(mirrored & (pl.col("verdict") == "better")))

    def headline(self) -> str:
        if self._compared.is_empty():
            return "No group can be judged: each is too small, or has no other to compare with."
        worse = self._by_group("worse")
        if not worse:
            return "No group is shown to be served worse by any model."
        text = f"Users with {_name(worse[0])} are served worse by {self._share(worse[0])}"
        if len(worse) == 2:
            return f"{text}, and those with {_name(worse[1])} by {self._share(worse[1])}."
        return (
            f"{text}, and {len(worse) - 1} other groups by at least one."
            if worse[1:]
            else f"{text}."
        )

    def leading(self) -> list[Finding]:
        """Who is served worse or, failing that, how little the lack of a finding says."""
        return list(self._unequal("worse")) or list(self._inconclusive())

    def others(self) -> list[Finding]:
        found = [
            *self._health(),
            *self._unequal("better"),
            *self._equivalent(),
            *self._inconclusive(),
            *self._other_metrics(),
            *self._too_few(),
            *self._missing(),
            *self._families(),
        ]
        leading = self.leading()
        return [finding for finding in found if finding not in leading]

    def _by_group(self, verdict: str) -> list[pl.DataFrame]:
        """One frame for each group with this verdict, those that most models agree on first."""
        groups = self._compared.filter(verdict=verdict).partition_by(_GROUP)
        return sorted(groups, key=lambda rows: (-len(rows), -rows["users"][0]))

    def _share(self, rows: pl.DataFrame) -> str:
        if self._models == 1:
            return str(rows["model"][0])
        if len(rows) == self._models:
            return "both models" if len(rows) == 2 else f"all {len(rows)} models"
        return f"{len(rows)} of {self._models} models"

    def _which(self, rows: pl.DataFrame) -> str:
        """The models by name, unless they are all; poorly trained ones are always named."""
        if self._models == 1:
            return self._share(rows)
        flagged = rows.filter("flagged")["model"].to_list()
        if len(rows) < self._models and len(rows) <= _NAMED + 1:
            return listing(rows["model"].to_list())
        return self._share(rows) + (f" (including {listing(flagged)})" if flagged else "")

    def _estimate(self, row: dict[str, Any], name: str) -> str:
        values = [row[name + end] for end in ("", "_low", "_high")]
        if None in values:
            return signed(values[0], self._digits)
        return "{} (95% interval {} to {})".format(*(signed(v, self._digits) for v in values))

    def _unequal(self, verdict: str) -> Iterator[Finding]:
        groups = self._by_group(verdict)
        side = "lower" if verdict == "worse" else "higher"
        for rows in groups[:_NAMED]:
            widest = _widest(rows)
            relative = rows["relative_gap"].drop_nulls().abs()
            share = f" ({span(relative, '.0%')})" if len(relative) else ""
            size = span(rows["gap"].abs(), f".{self._digits}f")
            gap = "The gap is" if len(rows) == 1 else f"The widest gap, under {widest['model']}, is"
            which = self._which(rows)
            their = "Their" if which == self._share(rows) else f"Under {which}, their"
            yield Finding(
                verdict,
                f"The {count(widest['users'], 'user')} with {_name(rows)} are served {verdict} "
                f"by {self._share(rows)}.",
                f"{their} {self._score} is {size}{share} {side} than other users'. {gap} "
                f"{self._estimate(widest, 'gap')}. {self._adjusted(widest)}",
            )
        if rest := [f"{_name(rows)} ({self._share(rows)})" for rows in groups[_NAMED:]]:
            yield Finding(verdict, f"Also served {verdict}:", "; ".join(rest) + ".")

    def _adjusted(self, row: dict[str, Any]) -> str:
        if row["adjusted_gap"] is None:
            return "It could not be adjusted for profile size."
        left = row["adjusted_gap"] / row["gap"]
        if left <= 0:
            meaning = "none of it remains"
        elif left < 1:
            meaning = f"{left:.0%} of it remains"
        else:
            meaning = "these explain none of it"
        low, high = row["adjusted_gap_low"], row["adjusted_gap_high"]
        if left > 0 and low is not None and low <= 0 <= high:
            meaning += ", though what is left could be chance"
        return (
            f"At equal profile size and mainstreamness it is "
            f"{self._estimate(row, 'adjusted_gap')}: {meaning}."
        )

    def _equivalent(self) -> Iterator[Finding]:
        if groups := self._by_group("equivalent"):
            names = [f"{_name(rows)} under {self._which(rows)}" for rows in groups]
            yield Finding(
                "equivalent",
                f"The gap is shown to be within {self._audit.margin * 100:g}% of other users' "
                f"{self._score} for {count(len(groups), 'group')}:",
                _several(names) + ".",
            )

    def _inconclusive(self) -> Iterator[Finding]:
        rows = self._compared.filter(verdict="inconclusive")
        if not rows.is_empty():
            detail = "That is not evidence of equal service"
            if len(sizes := rows["detectable_gap"].drop_nulls()):
                detail += (
                    ": depending on the group and the model, a shortfall must reach "
                    f"{span(sizes, f'.{self._digits}f')} to be found reliably"
                )
            # The clearest shortfall, since the largest is nearly always the smallest group's.
            lower = rows.filter(pl.col("gap") < 0).sort("p_value", maintain_order=True)
            detail += "."
            if not lower.is_empty():
                row = lower.row(0, named=True)
                detail += (
                    f" The closest call is {_name(lower)} under {row['model']}: "
                    f"{self._estimate(row, 'gap')}, with p = {row['p_adjusted']:.2g} once "
                    "corrected for the many comparisons."
                )
            total = len(self._rows.filter(COMPARED))
            part = f"{len(rows):,}" if len(rows) < total else "any"
            claim = f"{part} of {count(total, 'comparison')} of a group under a model"
            yield Finding("inconclusive", f"The data cannot decide {claim}.", detail)

    def _other_metrics(self) -> Iterator[Finding]:
        told = self._rows.filter(verdict="worse")
        rows = self._results["groups"].filter(verdict="worse")
        rows = rows.join(told, on=_GROUP, how="anti", maintain_order="left")
        names = []
        for group in rows.partition_by(_GROUP):
            scores = group.select("metric", "k").unique(maintain_order=True).rows()
            names.append(f"{_name(group)} ({listing([f'{METRICS[m]}@{k}' for m, k in scores], 3)})")
        if names:
            yield Finding(
                "metrics",
                f"By measures other than {self._score}, some model serves these groups worse:",
                f"{_several(names)}. Each metric is corrected apart, so treat these as leads.",
            )

    def _too_few(self) -> Iterator[Finding]:
        groups = self._rows.filter(verdict="too few").partition_by(_GROUP)
        if groups:
            names = [f"{_name(rows)} ({count(rows['users'][0], 'user')})" for rows in groups]
            yield Finding(
                "few",
                f"No claim is made about {count(len(groups), 'group')}:",
                f"{_several(names)}. A verdict needs {self._audit.min_users} users in the group "
                "and as many outside it.",
            )

    def _missing(self) -> Iterator[Finding]:
        unknown = self._rows.filter(group=UNKNOWN).unique("grouping", maintain_order=True)
        counts = [
            f"{count(users, 'user')} by {grouping}"
            for users, grouping in unknown.select("users", "grouping").rows()
        ]
        if counts:
            yield Finding(
                "missing", "Users with no value are left out of the gaps:", listing(counts) + "."
            )
        if skipped := distinct(self._results["data"].filter(stage="skipped")["grouping"]):
            yield Finding(
                "missing",
                f"This dataset cannot be grouped by {listing(skipped)}.",
                "It lacks a column that is needed.",
            )

    def _families(self) -> Iterator[Finding]:
        rows = self._results["families"].filter(COMPARED, metric="ndcg", k=self._results.k)
        if rows.is_empty():
            return
        models = self._rows.unique("model", maintain_order=True).sort(
            "flagged", descending=True, maintain_order=True
        )
        gnn, rest = (
            listing(models.filter(pl.col("family").is_in(side))["model"].to_list(), _NAMED)
            for side in (["GNN"], ["CF", "MF"])
        )
        claims = [
            f"{verdict} gaps for {_several(names)}"
            for verdict in ("larger", "smaller")
            if (names := [_name(g) for g in rows.filter(verdict=verdict).partition_by(_GROUP)])
        ]
        claim = ", and ".join(claims) or "neither measurably larger nor smaller gaps"
        yield Finding(
            "families",
            f"Beside the CF and MF models, the GNN models have {claim}.",
            f"This sets {gnn} against {rest}.",
        )

    def _health(self) -> Iterator[Finding]:
        models = self._rows.unique("model", maintain_order=True)
        flagged = models.filter("flagged")
        for health in distinct(flagged["health"]):
            names = flagged.filter(health=health)["model"].to_list()
            yield Finding(
                "health",
                f"{listing(names)} did not train well ({health}).",
                f"Gaps marked {MARK} describe a poorly trained run, and may not hold for a "
                "well-trained one.",
            )
        if flagged.is_empty() and "ok" in models["health"]:
            yield Finding("healthy", "No run trained here shows signs of poor training.")


def _name(rows: pl.DataFrame) -> str:
    return group_name(rows["grouping"][0], rows["group"][0])


def _widest(rows: pl.DataFrame) -> dict[str, Any]:
    return rows.sort(-pl.col("gap").abs(), maintain_order=True).row(0, named=True)


def _several(names: list[str]) -> str:
    rest = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return "; ".join([*names[:_NAMED], *rest])
