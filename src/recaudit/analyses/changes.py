"""The release check: has any group lost more than the tolerance under the candidate?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from recaudit.analyses.accidents import WORTH_A_TEST, ItemShifts, is_the_test, item_of
from recaudit.analyses.base import Analysis
from recaudit.analyses.experiment import Experiment
from recaudit.analyses.losses import gates_of, losses
from recaudit.analyses.sides import Comparison, SameUsers
from recaudit.core.cause_names import EXPOSURE, ONE_ITEM, SAMPLE_RATIO
from recaudit.evidence.observations import Observations
from recaudit.findings.finding import Finding
from recaudit.findings.publishing import P_VALUE, PEOPLE, PLAIN, Mean, Relative, Summary
from recaudit.findings.results import Results
from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Columns, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.sample_ratio import MISMATCH
from recaudit.statistics.segment_search import Candidate, SegmentSearch, as_confirming_grouping

_SEGMENTS_SHARE = 0.3  # of `alpha`; the named groups have the rest


def changes(observed: Observations, share: float) -> pl.DataFrame:
    release = observed.setup.release
    assert release
    share, tables = share / len(release.candidates), []
    for candidate in release.candidates:
        comparison: Comparison = SameUsers(observed, release.baseline, candidate)
        if not observed.lists:
            arms = replace(observed.experiment or observed, history=observed.history)
            comparison = Experiment(arms, release.baseline, candidate)
        named = _judged(
            comparison, comparison.observed.with_everyone, share * (1 - _SEGMENTS_SHARE)
        )
        rows = pl.concat([named, *_segments(comparison, share * _SEGMENTS_SHARE)])
        tables.append(
            rows.with_columns(baseline=pl.lit(release.baseline), candidate=pl.lit(candidate))
        )
    return pl.concat(tables).with_columns(tolerance=release.tolerance, strict=release.strict)


def _segments(comparison: Comparison, share: float) -> Iterator[pl.DataFrame]:
    """Those that the candidate harms, judged on the users who played no part in finding them."""
    observed, settings = comparison.observed, comparison.observed.setup.audit
    if not (settings.segments and observed.people.traits):
        return
    search = SegmentSearch(observed.people, settings.min_users, settings.seed)
    metric = observed.steadiest(int(gates_of(observed).argmax()))
    gain = comparison.gains(metric)
    candidates: list[Candidate] = list(search.candidates(gain))
    distinct: list[Candidate] = []
    for candidate in candidates:
        if search.p_value(gain[:, None], candidate, distinct) <= settings.alpha:
            distinct.append(candidate)
    for candidate in distinct:
        members = candidate.members
        if any(_is_a_group(members, one) for one in observed.groupings):
            continue
        grouping = as_confirming_grouping(candidate.segment, members, search.confirming)
        cohorts = observed.cohorts.regrouped([grouping])
        rows = _judged(comparison, cohorts, share / len(candidates), search.confirming)
        rows = rows.filter(_kind="segment")
        searched = rows["gates"] | (rows["metric"] == observed.columns[metric])
        if (searched & (rows["verdict"] == "worse")).any():
            yield rows


def _is_a_group(members: Bools, grouping: Grouping) -> bool:
    return np.array_equal(members, grouping.codes == grouping.codes[members.argmax()])


def _judged(
    comparison: Comparison, cohorts: Cohorts, share: float, where: Bools | None = None
) -> pl.DataFrame:
    observed = comparison.observed
    columns = losses(comparison, cohorts, share, where)
    if isinstance(comparison, Experiment):
        columns |= _with_sound_arms(comparison, cohorts, columns)
    else:
        columns |= _without_accidents(comparison, cohorts, columns, where)
        if comparison.basis(observed.metrics[0]) == "shaped":
            columns |= _against_the_favour(comparison, cohorts, columns, share, where)
    bases = pl.Series("basis", list(map(comparison.basis, observed.measures)))
    return tabulate(
        [pl.DataFrame([observed.metrics, bases]), cohorts.labels.drop("users")], columns
    )


def _with_sound_arms(experiment: Experiment, cohorts: Cohorts, columns: Columns) -> Columns:
    """A group whose arms do not match may have been made by the test, so it cannot fail it."""
    ratios = experiment.sample_ratios(cohorts, columns)
    mismatched = columns["gates"] & (ratios["p_sample_ratio"] < MISMATCH)
    fails = columns["fails"] & ~(mismatched & np.isnan(ratios["planned_share"]))
    return ratios | {"fails": fails, "holds": np.where(mismatched, SAMPLE_RATIO, columns["holds"])}


def _without_accidents(
    comparison: SameUsers, cohorts: Cohorts, columns: Columns, where: Bools | None
) -> Columns:
    """A failure must survive dropping the item on which the group loses most."""
    observed, choices = comparison.observed, comparison.observed.choices
    accuracy = np.array([measure.accuracy for measure in observed.measures.values()])
    suspect, items = columns["fails"] & accuracy, np.full(columns["fails"].shape, None)
    excused = np.zeros_like(suspect)
    if suspect.any():
        gains = comparison.item_gains()
        shifts = ItemShifts(choices, choices.removal_effects(gains), cohorts)
        lost = -cohorts.means(choices.means(gains))[0]
    for group in np.flatnonzero(suspect.any(axis=1)).tolist():
        of_items = shifts.of_mean(group)
        item = int(of_items.argmax())
        if of_items[item] < WORTH_A_TEST * lost[group] or is_the_test(
            choices, item, cohorts, group
        ):
            continue
        rest = replace(comparison, kept=choices.items != item)
        change = rest.sides(int(suspect[group].argmax()), cohorts, where)[0].change
        if change.interval()[1][group] >= 0:
            excused[group], items[group, suspect[group]] = (
                suspect[group],
                item_of(observed, item).name,
            )
    return {
        "fails": columns["fails"] & ~excused,
        "holds": np.where(excused, ONE_ITEM, columns["holds"]),
        "item": items,
    }


def _against_the_favour(
    comparison: SameUsers, cohorts: Cohorts, columns: Columns, share: float, where: Bools | None
) -> Columns:
    """A log favours the system that was on screen, and the rows that users found for themselves
    disfavour it. A decision stands if it goes against that favour, or if those rows give it too."""
    observed, live = comparison.observed, comparison.observed.setup.live
    measures = observed.measures.values()
    open_to_it = columns["gates"] & [measure.reads_held_out for measure in measures]
    everyone = (cohorts.labels["_kind"] == "everyone").to_numpy()[:, None]
    fails_too, objects = np.zeros_like(columns["fails"]), everyone
    if (own := observed.choices.own) is not None:
        second = losses(replace(comparison, kept=own), cohorts, share, where)
        has_view = np.array([measure.accuracy for measure in measures])
        fails_too = second["fails"] & has_view
        objects = np.where(has_view, second["fails"] | second["holds"].astype(bool), everyone)
    unproven = columns["fails"] & ~fails_too & (live != comparison.candidate)
    unseen = objects & ~columns["fails"] & (live != comparison.baseline)
    held = open_to_it & (unproven | (unseen & ~columns["holds"].astype(bool)))
    return {"fails": columns["fails"] & ~held, "holds": np.where(held, EXPOSURE, columns["holds"])}


def findings(results: Results) -> Iterator[Finding]:
    for row in results.rows("changes"):
        details = {
            name: row.cells.get(name)
            for name in ("loss", "gates", "fails", "holds", "item", "lift", "planned_share")
        }
        details |= {name: row.count(name) for name in ("baseline_users", "candidate_users")}
        yield Finding(
            analysis="changes",
            subject=(row["candidate"],),
            against=row["baseline"],
            group=row.group,
            metric=row["metric"],
            verdict=row["verdict"],
            basis=row["basis"],
            users=row.count(),
            mean=row.amount("candidate_mean"),
            reference=row.amount("baseline_mean"),
            estimate=row.amount("change"),
            relative=row.amount("relative_change"),
            p=row.chance(),
            details=details
            | {name: row.amount(name) for name in ("users_needed", "others_relative_change")},
        )


_SIDES = ("baseline_users", "candidate_users")
ANALYSIS = Analysis(
    changes,
    {f"{side}_mean": Mean(f"{side}_mean", (f"{side}_users",)) for side in ("baseline", "candidate")}
    | {
        name: Mean(name, (*_SIDES, "others"))
        for name in ("baseline_gap", "candidate_gap", "gap_change")
    }
    | {"change": Mean("change", _SIDES), "relative_change": Relative("change", "baseline_mean")}
    | dict.fromkeys(_SIDES, PEOPLE)
    | dict.fromkeys(["p_value", "p_adjusted", "p_loss", "p_lift", "p_sample_ratio"], P_VALUE)
    | {name: Summary((*_SIDES, "others"), name) for name in ("others_relative_change", "lift_gap")}
    | {"tolerance": PLAIN, "planned_share": PLAIN, "users_needed": Summary()},
    findings,
)
