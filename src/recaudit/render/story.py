"""What one dataset's findings say, in sentences that need no statistics."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from recaudit.core.group_names import ALL, UNKNOWN
from recaudit.metrics.registry import DEFAULT_K
from recaudit.render import advice, causing
from recaudit.render.advice import Step
from recaudit.render.results import COMPARED, GROUP_KEY, Results, Row
from recaudit.render.wording import (
    count,
    group_name,
    listing,
    percent,
    sentence,
    several,
    users,
    who,
)

_HARMS = {
    "miscalibration": "get lists that are further from their own mix of categories",
    "popularity_lift": "are pushed further towards popular items",
    "diversity": "get less varied lists",
}


class Finding(NamedTuple):
    claim: str
    details: dict[str, str]  # by the question that each answers
    step: Step | None = None


@dataclass(frozen=True)
class Story:
    results: Results

    def headline(self) -> str:
        judged, worse = self._judged, self._worse(self.results.leading)
        if worse:
            more = (
                f", and so {'is' if len(worse) == 2 else 'are'} "
                f"{count(len(worse) - 1, 'other group')}" * bool(worse[1:])
            )
            return sentence(f"{who(worse[0])} are served worse{more}")
        if judged.is_empty():
            return "No group can be judged: each is too small, or has no other to compare with."
        if self.harms() or self.segments() or self.model_differences():
            return (
                "No named group is shown to be served worse overall, but there are other findings."
            )
        if (unsettled := judged.filter(verdict="inconclusive").height) == 0:
            return "No group is served worse by more than a small margin."
        return (
            f"No group is shown to be served worse, but for {unsettled} of "
            f"{count(judged.height, 'group')} the data cannot tell."
        )

    def served_worse(self, most: int) -> list[Finding]:
        """Broad groups come before their intersections."""
        return [self._finding(row) for row in self._worse(self.results.leading)[:most]]

    def worse_names(self) -> list[str]:
        return [group_name(row) for row in self._worse(self.results.leading)]

    def harms(self) -> list[Finding]:
        """By the metrics that the leading one does not speak for."""
        found, results = [], self.results
        for metric, facts in results.metrics.items():
            rows = self._worse(metric) if metric != results.leading else []
            if facts["accuracy"]:  # only graded NDCG can say what item NDCG does not
                told = set(self.worse_names())
                rows = [row for row in rows if group_name(row) not in told]
            if rows:
                what = _HARMS.get(metric, f"fare worse on {facts['label']}")
                sizes = [f"{group_name(row)} ({self._amount(row)})" for row in rows]
                claim = sentence(f"users with {several(sizes, 3)} {what}")
                found.append(Finding(claim, {}, advice.for_harm(results, rows[0])))
        return found

    def segments(self) -> list[str]:
        named = self.worse_names()
        rows, found = self.results["segments"].filter(~pl.col("segment").is_in(named)), []
        for part in sorted(
            rows.partition_by("segment"), key=lambda part: (-part.height, part["p_adjusted"].min())
        ):
            row = part.sort("p_adjusted").row(0, named=True)
            under = f" by {listing(part['model'].to_list(), 3)}" * (len(self.results.models) > 1)
            sizes = [percent(share) for share in part["relative_gap"].drop_nulls().abs().sort()]
            size = f", by about {' to '.join(dict.fromkeys(sizes[:1] + sizes[-1:]))}" * bool(sizes)
            found.append(
                f"The {count(row['users'], 'user')} with {row['segment']} are served "
                f"worse{under}{size}."
            )
        return found

    def model_differences(self) -> list[str]:
        """For groups that the models together do not serve worse."""
        rows = self._judged.filter(
            pl.col("verdict") != "worse", pl.col("worse_under").is_not_null()
        )
        return [
            sentence(
                f"{who(row)} fare worse, beside other users, under {row['worse_under']} "
                "than under the other models"
            )
            for row in self._unmirrored(rows).iter_rows(named=True)
        ]

    def unsettled(self) -> list[Finding]:
        results, found = self.results, []
        rows = self._judged.filter(verdict="inconclusive")
        if results.has_lists:
            raw = results.findings.filter(
                pl.col("p_value") <= results.context.audit.alpha / max(1, self._judged.height),
                pl.col("gap") < 0,
                pl.col("held_out_gap") < 0,
                metric=results.primary,
                verdict="inconclusive",
            )
            for row in raw.drop_nulls("relative_gap").sort("p_value").head(1).iter_rows(named=True):
                part = min(1, row["held_out_gap"] / row["gap"])
                claim = (
                    f"lists for {who(row)} score {percent(row['relative_gap'])} lower, but "
                    f"{causing.portion(part)} that comes from their having fewer later "
                    "choices to check "
                    f"against ({row['held_out']:.1f} a user, against {row['others_held_out']:.1f})"
                    + ", and the rest could be chance"
                    * (part < 0.9)
                )
                found.append(Finding(sentence(claim), {}))
        if rows.height:
            claim = (
                f"For {rows.height} of {count(self._judged.height, 'group')}, the data show "
                "neither a gap nor its absence."
            )
            missed = (rows["detectable_gap"] / rows["others_mean"].abs()).drop_nans().drop_nulls()
            if len(missed := missed.filter(missed.is_finite()).clip(upper_bound=1)):
                low, high = percent(missed.min()), percent(missed.max())  # type: ignore[arg-type]
                claim += (
                    " That is not evidence of equal service: a shortfall of "
                    f"{low}{f' to {high}, by group,' * (low != high)} could have been missed."
                )
            found.append(Finding(claim, {}, advice.for_unsettled(results, rows)))
        return found

    def alike(self) -> str | None:
        rows = self._judged.filter(verdict="equivalent")
        names = [group_name(row) for row in rows.iter_rows(named=True)]
        margin = f"{self.results.context.audit.margin:.0%}"
        return f"Any gap is under {margin} for users with {several(names, 4)}." if names else None

    def cautions(self) -> list[str]:
        """Counts that could change a finding, and what was not looked at."""
        results = self.results
        found = [*self._missing_lists(), *self._training()]
        for row in results.notes("warning").filter(grouping=ALL).iter_rows(named=True):
            amount = count(row["rows"], "row") if row["rows"] else count(row["users"], "user")
            found.append(f"{amount}: {row['reason']}.")
        for row in (
            results.notes("filtered", "merged", "noted").filter(grouping=ALL).iter_rows(named=True)
        ):
            if row["reason"].startswith(("rejected", "repeats an item", "malformed")):
                found.append(f"{count(row['rows'], 'row')} left out ({row['reason']}).")
            elif row["reason"] == "evaluated with no training rows":
                found.append(f"{count(row['users'], 'user')} had no history to recommend from.")
        return found + list(self._left_out())

    def omissions(self) -> list[str]:
        results = self.results
        skipped = [
            f"{row['metric']} ({row['skipped']})"
            for row in results["metrics"].drop_nulls("skipped").iter_rows(named=True)
        ]
        columns = (
            results.notes("unsearched")["reason"].to_list()
            if results.context.audit.segments
            else []
        )
        absent = results.notes("skipped")["grouping"].to_list()
        return [
            *[f"Not measured: {listing(skipped)}."] * bool(skipped),
            *[f"Not searched for segments: {several(columns, 5)}."] * bool(columns),
            *[f"This dataset has no column for {listing(absent)}."] * bool(absent),
        ]

    @cached_property
    def _judged(self) -> pl.DataFrame:
        return self.results.findings.filter(COMPARED, metric=self.results.leading)

    def _worse(self, metric: str) -> list[Row]:
        rows = self.results.findings.filter(metric=metric, verdict="worse")
        return rows.sort(
            pl.col("grouping").str.count_matches(" x "), "p_adjusted", "gap"
        ).to_dicts()

    def _unmirrored(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With two groups, one's loss is the other's gain: tell the lower one's side only."""
        pairs = self._judged.filter(
            pl.len().over("grouping") == 2, pl.col("gap") == pl.col("gap").max().over("grouping")
        )
        return rows.join(pairs.filter(pl.col("gap") > 0), GROUP_KEY, "anti")

    def _amount(self, row: Row) -> str:
        """A share of a mean that is near 0, as a lift's can be, would say nothing."""
        if abs(row["gap"]) >= row["others_mean"]:
            return f"{row['mean']:.3g} against {row['others_mean']:.3g}"
        return f"by {percent(row['relative_gap'])}"

    def _finding(self, row: Row) -> Finding:
        results, details = self.results, {"How much": self._how_much(row)}
        if why := causing.explained(results, row):
            details["Why"] = why
        odds = next((n for n in (10_000, 1000, 100, 20) if row["p_adjusted"] <= 1 / n), 5)
        details["How sure"] = (
            "Were all groups served alike, chance would give so clear a gap in under 1 of "
            f"{odds:,} "
            "such studies, allowing for everything that was checked."
        )
        if row["models_differ"] is not None:
            sides = [
                f"{side} under {row[f'{verdict}_under']}"
                for side, verdict in (("wider", "worse"), ("narrower", "better"))
                if row[f"{verdict}_under"]
            ]
            details["Models"] = (
                f"The gap is {listing(sides)}."
                if sides
                else (
                    "No model's gap is shown to differ from the others', so switching model "
                    "is no remedy."
                )
            )
        if fared := advice.how_remedies_fared(results, row):
            details["Remedies tried"] = fared
        return Finding(
            f"The {users(row)} with {group_name(row)} are served worse.",
            details,
            advice.for_gap(results, row),
        )

    def _how_much(self, row: Row) -> str:
        results, base = self.results, abs(row["others_mean"])
        if not results.has_lists or not base:
            return (
                f"Their mean {results.metrics[row['metric']]['label']} is {row['mean']:.4g}, "
                f"against {row['others_mean']:.4g} for other users."
            )
        most, least = (percent(min(1, -min(0, row[end]) / base)) for end in ("gap_low", "gap_high"))
        text = (
            f"What they go on to choose gets about {percent(row['gap'] / base)} less "
            f"prominence in their top {results.k} than it does for other users (most likely "
            f"{least} to {most})."
        )
        hits = results.findings.filter(
            metric="hit", verdict="worse", grouping=row["grouping"], group=row["group"]
        )
        for hit in hits.iter_rows(named=True):
            base = 100 if hit["others_mean"] >= 0.1 else 1000
            text += (
                f" {hit['mean'] * base:.0f} in {base:,} of them find any of it there, against "
                f"{hit['others_mean'] * base:.0f}."
            )
        return text

    def _missing_lists(self) -> Iterator[str]:
        telling = [
            "no list",
            "listed items that the dataset lacks",
            "rows of users whom the dataset lacks",
        ]
        rows = self.results.notes("lists").filter(pl.col("reason").is_in(telling))
        for total in rows.filter(grouping=ALL).iter_rows(named=True):
            parts = rows.filter(
                ~pl.col("grouping").str.contains(" x "),
                pl.col("grouping") != ALL,
                model=total["model"],
                reason=total["reason"],
            )
            most = [
                f"{row['users']:,} with {group_name(row)}"
                for row in parts.sort("users", descending=True, maintain_order=True)
                .head(2)
                .iter_rows(named=True)
            ]
            whom = f"{count(total['users'], 'user')} ({', '.join(most)})"
            model, strays = total["model"], count(total["rows"] or 0, "row")
            yield (
                f"{model} has no list for {whom}; they score 0.",
                f"{model} lists items that the data lack for {whom}; those count as misses.",
                f"{strays} of {model}'s lists are for users whom the data lack, and were left out.",
            )[telling.index(total["reason"])]
        if 0 < self.results.k < DEFAULT_K and not self.results.context.chose_k:
            yield (
                f"The lists hold at most {count(self.results.k, 'item')}, so only that many "
                "places were scored."
            )

    def _training(self) -> Iterator[str]:
        flagged = self.results["overall"].filter("flagged").unique("model", maintain_order=True)
        for (health,), rows in flagged.partition_by("health", as_dict=True).items():
            yield (
                f"{listing(rows['model'].to_list(), 4)} did not train well ({health}), so the "
                "gaps may not hold for a well-trained model."
            )

    def _left_out(self) -> Iterator[str]:
        rows, audit = (
            self.results.findings.filter(metric=self.results.leading),
            self.results.context.audit,
        )
        pooled = self.results.notes("pooled")
        if few := [
            f"{users(row)} with {group_name(row)}"
            for row in rows.filter(pl.col("users") < audit.min_users, verdict="too few").iter_rows(
                named=True
            )
        ]:
            yield f"Too few to judge: {several(few, 3)}."
        if pooled.height:
            parts = [
                f"{row['reason'].partition(' of ')[0]} by {row['grouping']} "
                f"({count(row['users'], 'user')})"
                for row in pooled.iter_rows(named=True)
            ]
            yield (
                f"Groups of under {audit.min_users} users are pooled and not named: "
                f"{listing(parts, 3)}."
            )
        unknown = rows.filter(~pl.col("grouping").str.contains(" x "), group=UNKNOWN)
        if parts := [
            f"{count(row['users'], 'user')} by {row['grouping']}"
            for row in unknown.iter_rows(named=True)
        ]:
            yield f"Users with no value are left out of the gaps: {listing(parts, 3)}."
