"""The release check: has any group lost more than the tolerance under the candidate?"""

from dataclasses import replace

import numpy as np
import polars as pl

from recaudit.analyses.remedies import paired_columns
from recaudit.auditing.scoreboard import Scoreboard
from recaudit.core.group_names import UNKNOWN
from recaudit.errors import InputError
from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Columns, Floats, divide, tabulate
from recaudit.statistics.cohorts import Cohorts
from recaudit.statistics.multiplicity import holm
from recaudit.statistics.paired import changes as paired_changes
from recaudit.statistics.paired import decided
from recaudit.statistics.segment_search import Candidate, SegmentSearch
from recaudit.statistics.settings import Release

SEGMENT = "segment"
_NO_VALUE = "\0"
_SEGMENTS_SHARE = 0.3  # of `alpha`; the named groups have the rest


def changes(board: Scoreboard, release: Release) -> pl.DataFrame:
    evidence, count = board.evidence, len(board.claims)
    names = release.metrics or (board.metrics[0],)
    if absent := set(names) - set(board.metrics):
        raise InputError(f"release.metrics: {evidence.dataset} has no {min(absent)!r} to check")
    gating = board.metrics.is_in(names).to_numpy()
    before, after = (
        board.of_model(one)[:, :count] for one in (release.baseline, release.candidate)
    )
    # Users with no value can lose too, so here `unknown` is a group like any other.
    whole = Cohorts(
        [
            replace(one, groups=[_NO_VALUE if g == UNKNOWN else g for g in one.groups])
            for one in evidence.with_everyone.groupings
        ]
    )
    tables = [_judged(board, release, before, after, whole, gating, 1 - _SEGMENTS_SHARE)]

    settings, gain = evidence.settings, ((after - before) * board.signs)[:, gating.argmax()]
    search = SegmentSearch(
        evidence.traits if settings.segments else (), len(gain), settings.min_users, settings.seed
    )
    candidates: list[Candidate] = []
    distinct: list[Candidate] = []
    for candidate in search.candidates(gain):
        candidates.append(candidate)
        distinct += [candidate] * (
            search.p_value(gain[:, None], candidate, distinct) <= settings.alpha
        )
    for candidate in distinct:
        members = candidate.members
        if any(_is_a_group(members, one) for one in evidence.groupings):
            continue
        grouping = Grouping(
            SEGMENT, [candidate.text, "rest"], (~members)[search.confirming].astype(np.int32)
        )
        pair = before[search.confirming], after[search.confirming]
        rows = _judged(
            board, release, *pair, Cohorts([grouping]), gating, _SEGMENTS_SHARE / len(candidates)
        )
        rows = rows.filter(position=0).with_columns(users=pl.lit(members.sum(), pl.Int64))
        if (rows["gates"] & (rows["verdict"] == "worse")).any():
            tables.append(rows)
    return pl.concat(tables).with_columns(
        baseline=pl.lit(release.baseline),
        candidate=pl.lit(release.candidate),
        tolerance=release.tolerance,
        strict=release.strict,
    )


def _is_a_group(members: np.ndarray, grouping: Grouping) -> bool:
    return np.array_equal(members, grouping.codes == grouping.codes[members.argmax()])


def _judged(
    board: Scoreboard,
    release: Release,
    before: Floats,
    after: Floats,
    cohorts: Cohorts,
    gating: np.ndarray,
    share: float,
) -> pl.DataFrame:
    settings, signs = board.evidence.settings, board.signs
    found = paired_columns(before, after, cohorts, settings.min_users)
    columns: Columns = {"baseline_mean": found["plain_mean"], "candidate_mean": found["mean"]}
    columns |= {f"change{end}": found[f"mean_change{end}"] for end in ("", "_low", "_high")}
    columns["relative_change"] = divide(columns["change"], np.abs(found["plain_mean"]))
    columns |= {
        name: found[name] for name in ("gap_change", "gap_change_low", "gap_change_high", "p_value")
    }
    columns["p_adjusted"] = np.minimum(
        np.column_stack([holm(one) for one in found["p_value"].T]) / share, 1
    )
    columns["verdict"] = decided(columns["p_adjusted"], columns["change"] * signs, settings.alpha)

    # Each user's room before the tolerance is used up. Its mean is below 0 just where the loss is
    # larger than that share of the baseline, so the baseline's own noise is in the test.
    rooms = [
        paired_changes(
            (after - before) * signs + side * release.tolerance * before,
            cohorts,
            settings.min_users,
        )[0]
        for side in ((1, -1) if (found["plain_mean"] < 0).any() else (1,))
    ]
    room, p = (
        np.where(found["plain_mean"] < 0, rooms[-1][name], rooms[0][name])
        for name in ("difference", "p_value")
    )
    one_sided = np.where(room < 0, p / 2, 1 - p / 2)
    p_loss = np.column_stack([holm(one) for one in one_sided.T])
    p_loss[:, gating] = holm(one_sided[:, gating])
    columns["p_loss"] = np.minimum(p_loss / share, 1)
    unchanged = cohorts.means(np.abs(after - before))[0] == 0
    loss = {
        "too few": np.isnan(p),
        "beyond tolerance": columns["p_loss"] <= settings.alpha,
        "within tolerance": (1 - one_sided <= settings.alpha) | unchanged,
    }
    columns["loss"] = np.select(list(loss.values()), list(loss), "unsettled")
    failing = ["beyond tolerance", *["unsettled"] * release.strict]
    columns |= {"gates": gating, "fails": gating & np.isin(columns["loss"], failing)}
    others = cohorts.others(cohorts.labels["users"].to_numpy()).astype(int)
    labels = cohorts.labels.with_columns(pl.col("group").replace(_NO_VALUE, UNKNOWN), others=others)
    return tabulate([board.metrics, labels], columns)
