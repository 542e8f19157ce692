"""What one dataset's tables say about the primary metric, in sentences."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

from recaudit.auditing.settings import AuditSettings
from recaudit.report.results import COMPARED, MARK, MARKED, METRICS, UNKNOWN, Results, distinct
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
    "inconclusive": "? Not settled",
    "few": "× Too few to judge",
    "families": "Model families",
    "health": f"{MARK} Training",
}


class Findings:
    def __init__(self, results: Results, audit: AuditSettings) -> None:
        self._results, self._audit = results, audit
        self._digits, self._score = results.digits, results.score
        self._rows = results["groups"].filter("primary").with_columns(MARKED)
        self._models = self._rows["model"].n_unique()
        compared = self._rows.filter(COMPARED)
        # With two known groups, one's loss is the other's gain: tell the worse-off side only.
        known = pl.col("group").filter(pl.col("group") != UNKNOWN).n_unique().over("grouping")
        pairs = self._rows.filter(known == 2)["grouping"].implode()
        both = pl.len().over("grouping", "model") == 2
        mirrored = pl.col("grouping").is_in(pairs) & both & (pl.col("verdict") == "better")
        self._compared = compared.filter(~mirrored)
        self._groups = compared.n_unique(_GROUP) if len(compared) else 0

    def headline(self) -> str:
        worse = self._by_group("worse")
        if not self._groups:
            return "No group can be judged: each is too small, or has no other to compare with."
        if not worse:
            return "No group is shown to be served worse by any model."
        names = [_name(rows) for rows in worse]
        if len(worse) == 1:
            return f"Users with {names[0]} are served worse by {self._share(worse[0])}."
        rest = f"; and {len(names) - 3} more" if len(names) > 3 else ""
        return f"{len(worse)} groups of users are served worse: {'; '.join(names[:3])}{rest}."

    def all(self) -> list[Finding]:
        return [
            *self._unequal("worse"),
            *self._unequal("better"),
            *self._equivalent(),
            *self._inconclusive(),
            *self._too_few(),
            *self._families(),
            *self._health(),
        ]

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
        if self._models == 1:
            return self._share(rows)
        if len(rows) < self._models:
            return f"{self._share(rows)} ({listing(rows['model'].to_list(), _NAMED)})"
        flagged = rows.filter("flagged")["model"].to_list()
        return self._share(rows) + (f" (including {listing(flagged, _NAMED)})" if flagged else "")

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
            gap = "the gap is" if len(rows) == 1 else f"the widest gap, under {widest['model']}, is"
            yield Finding(
                verdict,
                f"The {count(widest['users'], 'user')} with {_name(rows)} are served {verdict} "
                f"by {self._which(rows)}.",
                f"Their {self._score} is {size}{share} {side} than other users'; {gap} "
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
            names = [f"{_name(rows)} ({self._share(rows)})" for rows in groups]
            yield Finding(
                "equivalent",
                f"For {count(len(groups), 'group')}, the gap is shown to be within "
                f"{self._audit.margin * 100:g}% of other users' {self._score}:",
                _several(names) + ".",
            )

    def _inconclusive(self) -> Iterator[Finding]:
        rows = self._compared.filter(verdict="inconclusive")
        if not rows.is_empty():
            detail = "That is not evidence of equal service"
            if len(sizes := rows["detectable_gap"].drop_nulls()):
                detail += (
                    f": at these group sizes, a gap of less than {span(sizes, f'.{self._digits}f')}"
                    " would often be missed"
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
            claim = f"{len(rows):,} of {count(total, 'comparison')} of a group under a model"
            yield Finding("inconclusive", f"The data cannot decide {claim}.", detail)
        yield from self._other_metrics()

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
                "inconclusive",
                f"On other metrics than {self._score}, some model also serves these worse:",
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

    def _families(self) -> Iterator[Finding]:
        rows = self._results["families"].filter(COMPARED, metric="ndcg", k=self._results.k)
        if rows.is_empty():
            return
        caution = ""
        if rows["flagged"].any():
            caution = f" This includes {rows['flagged_models'][0]}, which did not train well."
        sides = f"Compared: {rows['gnn_models'][0]} against {rows['other_models'][0]}.{caution}"
        claims = [
            f"{verdict} gaps than the CF and MF models for {_several(names)}"
            for verdict in ("larger", "smaller")
            if (names := [_name(g) for g in rows.filter(verdict=verdict).partition_by(_GROUP)])
        ]
        claim = ", and ".join(claims) or "no measurably larger or smaller gaps than the others"
        yield Finding("families", f"The GNN models have {claim}.", sides)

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
            yield Finding("health", "Every run that was trained here passed the health checks.")


def _name(rows: pl.DataFrame) -> str:
    return group_name(rows["grouping"][0], rows["group"][0])


def _widest(rows: pl.DataFrame) -> dict[str, Any]:
    return rows.sort(-pl.col("gap").abs(), maintain_order=True).row(0, named=True)


def _several(names: list[str]) -> str:
    rest = [f"and {len(names) - _NAMED} more"] if len(names) > _NAMED else []
    return "; ".join([*names[:_NAMED], *rest])
