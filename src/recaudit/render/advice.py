"""The next step for a finding, as far as the tables support one, with the config that tries it."""

import re
from typing import Any, NamedTuple

import polars as pl
import yaml

from recaudit.core.cause_names import HISTORY, LISTS
from recaudit.core.group_names import ALL
from recaudit.render import causing
from recaudit.render.results import Results, Row
from recaudit.render.wording import count, estimate, listing, percent, several, who

_RERANKERS = {"miscalibration": "calibrate", "popularity_lift": "popularity"}
_GAPS = {
    "too few": "there are too few users to tell",
    "no clear change": "the gap shows no clear change",
    "widened": "the gap widens",
    "levelling down": "the gap narrows only because other users lose",
    "reversed": "the gap turns round",
    "narrowed": "the gap narrows",
}
_MOST_GROWTH = 100  # beyond this many times the users, the estimate means nothing


class Step(NamedTuple):
    text: str
    config: str = ""


def for_gap(results: Results, row: Row) -> Step:
    if not results.has_lists:
        return Step("Audit the lists behind these outcomes, to learn why.")
    causes, roles, tried = causing.shares(results, row), results.context.roles, _tried(results)
    pooled = [name for name in roles if f", {name}, " in f", {row['models']}, "]
    if helped := _helped(results, row):
        return Step(f"Consider {listing(helped)}, which narrowed the gap with no measured harm.")
    if LISTS in causes and "fill" not in tried:
        parts = results["causes"].filter(
            pl.col("model").is_in(pooled), cause=LISTS, grouping=row["grouping"], group=row["group"]
        )
        model = parts.sort("part")["model"][0]
        return Step(
            "Give every user a full list, from popular items if need be.",
            _rerank(results, model, "fill"),
        )
    poor = results["overall"].filter(
        "flagged",
        pl.col("model").is_in([n for n in pooled if roles[n].trained and not roles[n].tuned]),
    )
    if poor.height:
        return Step(
            f"Tune {poor['model'][0]} before acting, as it did not train well.", _yaml(search=True)
        )
    if (
        row["better_under"]
        and "best_per_group" not in tried
        and all(roles[name].trained for name in pooled)
    ):
        settings = {"of": pooled, "method": "best_per_group", "group": _columns(row)}
        return Step(
            "Models differ for this group, so try giving each group its best one.",
            _variant(results, "best-per-group", {"rerank": settings}),
        )
    if row["better_under"]:
        return Step(
            f"Serve this group from {row['better_under']}, under which its gap is "
            "narrower, if its own scores there are no lower."
        )
    if causes.get(HISTORY, 0) >= 0.5:
        return Step(
            "Nothing that recaudit offers is likely to help: the gap lies with users of "
            "whom nothing is known yet."
        )
    if results.has("representation"):
        for shares in (
            equal_shares(results)
            .filter(grouping=row["grouping"], group=row["group"])
            .iter_rows(named=True)
        ):
            if (shares["explained_low"] or 0) > 0:
                return Step(
                    "Gather more of this group's interactions: equal shares of the data "
                    f"closed {percent(shares['explained'])} of the gap."
                )
            return Step(
                "Nothing that recaudit offers is likely to help: the gap survives equal "
                "shares of the data."
            )
    model = next((name for name in reversed(pooled) if roles[name].folds_in), "EASE")
    config = _yaml(representation={"model": model, "group": _columns(row), "value": row["group"]})
    return Step(
        "Test whether more of this group's data would close the gap. Other remedies seldom do.",
        config,
    )


def for_harm(results: Results, row: Row) -> Step | None:
    method = _RERANKERS.get(row["metric"])
    if method is None:
        return Step("Nothing that recaudit offers aims at this.")
    if fared := how_remedies_fared(results, row):
        return Step(f"Weigh what was tried. {fared}")
    model = results.best["model"]
    what = "mix of categories" if method == "calibrate" else "taste for popular items"
    return Step(
        f"Re-rank {model} towards each user's own {what}.",
        _rerank(results, model, method, strength=[0.25, 0.5, 0.75]),
    )


def for_unsettled(results: Results, rows: pl.DataFrame) -> Step | None:
    """The detectable gap shrinks with the square root of the users."""
    sign = 1 if results.metrics[results.leading]["higher_is_better"] else -1
    for row in rows.filter(pl.col("gap") * sign < 0).sort("p_value").head(1).iter_rows(named=True):
        growth = max(1.1, (row["detectable_gap"] / row["gap"]) ** 2)
        if growth <= _MOST_GROWTH:
            needed = int(float(f"{growth * row['users']:.2g}"))
            return Step(
                f"Collect more users. The closest call is {who(row)}: if their gap is as "
                "large as it "
                f"looks, about {count(needed, 'such user')} would show it, where there are "
                f"{row['users']:,}, "
                "with other users growing in step."
            )
    return None


def equal_shares(results: Results) -> pl.DataFrame:
    rows = results["representation"].filter(~pl.col("actual"), metric=results.leading, share=0.5)
    return rows.filter(pl.col("group") == pl.col("share_of"))


def representation_line(results: Results) -> str | None:
    if not results.has("representation"):
        return None
    row = equal_shares(results).row(0, named=True)
    today = (
        results["representation"]
        .filter("actual", metric=row["metric"], group=row["group"])
        .row(0, named=True)
    )
    if today["gap_high"] is None or today["gap_high"] >= 0 or row["explained"] is None:
        return (
            f"At today's {today['share']:.0%} share of the data, {who(row)} have no clear "
            f"shortfall under {row['model']} for the shares to explain."
        )
    return (
        f"Going from {today['share']:.0%} to half of the data closes "
        f"{estimate(row, 'explained', '.0%')} "
        f"of the gap of {who(row)} under {row['model']}"
        + ", which could be chance" * (row["explained_low"] <= 0)
        + "."
    )


def how_remedies_fared(results: Results, row: Row) -> str | None:
    if not results.has("remedies"):
        return None
    rows = results["remedies"].filter(
        metric=row["metric"], grouping=row["grouping"], group=row["group"]
    )
    clauses = [_fared(one) for one in rows.iter_rows(named=True)]
    return _plainly(several(clauses, 4)) + "." if clauses else None


def _fared(row: Row) -> str:
    """With its first harm alone, as `remedy_lines` has them all."""
    parts = [f"{row['model']}: {_GAPS[row['outcome'] or 'too few']}"]
    if row["verdict"] == "better" and row["plain_mean"]:
        parts.append(f"their result improves by {percent(row['mean_change'] / row['plain_mean'])}")
    joint = "but" if len(parts) > 1 or row["outcome"] == "narrowed" else "and"
    return listing(parts) + (f", {joint} it {row['harm'].partition(';')[0]}" if row["harm"] else "")


def remedy_lines(results: Results, plain: bool = False) -> list[str]:
    """How each remedy fared on all users, by the metric that it aims at."""
    lines: list[str] = []
    rows = (
        results["remedies"].filter("aimed_at", group=ALL).to_dicts()
        if results.has("remedies")
        else []
    )
    for row in rows:
        label = results.metrics[row["metric"]]["label"]
        effect = f"leaves overall {label} with no clear change"
        if row["verdict"] in ("better", "worse"):
            share = (
                f" by {percent(row['mean_change'] / row['plain_mean'])}"
                if row["plain_mean"]
                else ""
            )
            effect = f"{'improves' if row['verdict'] == 'better' else 'worsens'} {label}{share}"
        gaps = (
            results["remedies"]
            .filter("aimed_at", pl.col("outcome").is_not_null(), model=row["model"])
            .sort("plain_gap")
        )
        if results.context.roles[row["model"]].remedy.columns and gaps.height:  # type: ignore[union-attr]
            effect = f"{effect}, and for {who(gaps.row(0, named=True))} {_GAPS[gaps['outcome'][0]]}"
        harm = f"Harm: it {row['harm']}." if row["harm"] else "No harm was measured."
        lines.append(f"{row['model']}, beside {row['plain']}, {effect}. {harm}")
    return [_plainly(line) for line in lines] if plain else lines


def _plainly(text: str) -> str:
    return re.sub(r"\b(Item |Graded )?NDCG\b|\bMRR\b", "accuracy", text)


def _tried(results: Results) -> set[str]:
    return {role.remedy.method for role in results.context.roles.values() if role.remedy}


def _helped(results: Results, row: Row) -> list[str]:
    if not results.has("remedies"):
        return []
    rows = results["remedies"].filter(
        pl.col("harm").is_null(),
        metric=row["metric"],
        outcome="narrowed",
        grouping=row["grouping"],
        group=row["group"],
    )
    return rows["model"].to_list()


def _columns(row: Row) -> str | list[str]:
    return row["grouping"].split(" x ") if " x " in row["grouping"] else row["grouping"]


def _rerank(results: Results, model: str, method: str, **more: Any) -> str:
    return _variant(
        results, f"{model}-{method}", {"rerank": {"of": model, "method": method, **more}}
    )


def _variant(results: Results, name: str, variant: dict[str, Any]) -> str:
    return _yaml(
        models=[*(results.context.listed or results.models), name], variants={name: variant}
    )


def _yaml(**keys: Any) -> str:
    def line(value: Any) -> str:
        return yaml.safe_dump(
            [value], default_flow_style=True, sort_keys=False, width=10**6, allow_unicode=True
        ).strip()[1:-1]

    return "\n".join(f"{key}: {line(value)}" for key, value in keys.items())
