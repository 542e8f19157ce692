"""How much of a gap goes with what else is known of the users: analysis of covariance.

All terms enter one regression, with slopes fitted within groups, so their order cannot matter.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from recaudit.groups.groupings import Grouping
from recaudit.statistics.arrays import Bools, Floats, Ints, divide
from recaudit.statistics.cohorts import Cohorts, indicator, total
from recaudit.statistics.intervals import Z95, Scale

_USERS_PER_PIECE = 100
_MOST_PIECES = 8
_MOST_USERS = 20_000  # of a group that slopes and spreads are taken from; means use all
_BETWEEN = 1e-7  # the weight of differences between groups, where none within them decides a slope


class Part(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Covariates:
    """Named terms for each user. A term is 0 for a user to whom it does not apply."""

    plain: Mapping[str, Floats]  # users x terms
    curved: Mapping[str, Floats]  # one number for each user, which gets a spline
    applies: Floats  # the weight of the curved terms for each user

    @cached_property
    def _knots(self) -> list[Floats]:
        """Accuracy is far from linear in profile size, and whatever a straight line missed would be
        put down to the group."""
        rows = np.flatnonzero(self.applies)
        pieces = int(np.clip(len(rows) // _USERS_PER_PIECE, 1, _MOST_PIECES))
        sample = rows[:: 1 + len(rows) // _MOST_USERS] if len(rows) else [0]
        shares = np.arange(pieces) / pieces
        return [
            np.unique(np.quantile(one[sample], shares, method="lower"))
            for one in self.curved.values()
        ]

    @cached_property
    def blocks(self) -> dict[str, slice]:
        widths = [one.shape[1] for one in self.plain.values()] + list(map(len, self._knots))
        ends = np.cumsum(widths)
        names = [*self.plain, *self.curved]
        return {
            name: slice(end - width, end)
            for name, width, end in zip(names, widths, ends, strict=True)
        }

    def _splines(self, rows: Ints) -> Floats:
        pairs = zip(self.curved.values(), self._knots, strict=True)
        return np.hstack([np.maximum(one[rows, None] - knots, 0) for one, knots in pairs])

    @cached_property
    def _centre(self) -> Floats:
        rows = np.arange(0, len(self.applies), 1 + len(self.applies) // (10 * _MOST_USERS))
        return divide(self.applies[rows] @ self._splines(rows), self.applies[rows].sum(), 0)

    def terms(self, rows: Ints) -> Floats:
        curved = (self._splines(rows) - self._centre) * self.applies[rows, None]
        return np.hstack([*(one[rows] for one in self.plain.values()), curved])

    def imbalance(self, cohorts: Cohorts) -> Floats:
        """Each group's mean terms less the other known users'."""
        sums = cohorts.totals(np.arange(len(self.applies)), self.terms)  # type: ignore[arg-type]
        sizes = cohorts.labels["users"].to_numpy()[:, None]
        return divide(sums, sizes, 0) - divide(cohorts.others(sums), cohorts.others(sizes), 0)


class Explanation(NamedTuple):
    parts: dict[str, Part]  # by covariate; each array has the axes group, column
    rest: Part
    comparable: Bools  # per group: does all that sets it apart also vary within groups?


def explain(
    values: Floats, gaps: Floats, covariates: Covariates, imbalance: Floats, grouping: Grouping
) -> Explanation:
    """Split `gaps`, the gaps in `values` (users x columns), with robust (HC3) errors."""
    chance = np.where(grouping.named, _MOST_USERS / np.maximum(grouping.sizes, 1), 0)
    rows = np.flatnonzero(
        np.random.default_rng(0).random(len(values), np.float32) < chance[grouping.codes]
    )
    codes, scores, terms = grouping.codes[rows], values[rows], covariates.terms(rows)
    if not len(rows):
        nothing = Part(*np.full((3, *gaps.shape), np.nan))
        return Explanation(dict.fromkeys(covariates.blocks, nothing), nothing, grouping.named)
    spread = terms.std(axis=0)
    spread = np.where(spread > 1e-9, spread, np.inf)
    terms, imbalance = (terms - terms.mean(axis=0)) / spread, imbalance / spread

    sample, members = Cohorts([replace(grouping, codes=codes)]), indicator(codes, len(chance))
    sizes = np.maximum(np.bincount(codes, minlength=len(chance)), 1)[:, None]
    if (absent := np.isnan(scores)).any():  # such users say nothing about a slope or a spread
        scores = np.where(absent, np.nan_to_num(sample.means(scores)[0])[codes], scores)
    centres = (total(members, terms) / sizes)[codes]
    within = terms - centres
    gram = within.T @ within
    inside = _inverse(gram, 1e-6 * len(rows))
    comparable = np.isclose(imbalance @ inside @ gram, imbalance, atol=1e-3).all(axis=1)
    weighted = within + _BETWEEN * centres
    inverse = _inverse(weighted.T @ terms, 1e-5 * _BETWEEN * len(rows))
    slopes = inverse @ (weighted.T @ scores)

    adjusted = scores - terms @ slopes
    residuals = adjusted - (total(members, adjusted) / sizes)[codes]
    leverage = np.clip((within @ inside * within).sum(axis=1), 0, 0.999)[:, None]
    # A user who alone decides a slope has no residual, and gets the usual one.
    squares = np.maximum((residuals / (1 - leverage)) ** 2, leverage**2 * residuals.var(axis=0))
    influence = weighted @ inverse
    covariances = np.stack([(influence * one[:, None]).T @ influence for one in squares.T])

    def slope_variance(block: slice) -> Floats:
        pull = imbalance[:, block]
        return np.asarray(((pull @ covariances[:, block, block]) * pull).sum(axis=2).T).clip(0)

    whole = (grouping.sizes[:, None] / sizes)[:, :, None]
    guessed = slopes - inside @ (within.T @ scores)  # what only the groups' own difference supports
    parts, doubt = {}, np.zeros_like(gaps)
    for name, block in covariates.blocks.items():
        fitted = terms[:, block] @ slopes[block]
        scale = Scale.of(fitted)
        spreads = sample.gap_of(sample.totals(fitted, scale.powers) * whole)
        variance = (spreads.group.error + spreads.others.error) * scale.width**2
        value, reach = (
            imbalance[:, block] @ slopes[block],
            Z95 * np.sqrt(variance + slope_variance(block)),
        )
        unsure = (
            imbalance[:, block]
            @ guessed[block]
            * (name in covariates.curved)
            * ~comparable[:, None]
        )
        parts[name] = Part(value, value - reach - unsure.clip(0), value + reach + (-unsure).clip(0))
        doubt += unsure

    adjusted[absent] = np.nan
    scale = Scale.of(adjusted)
    gap = sample.gap_of(sample.totals(adjusted, scale.powers) * whole)
    gap = replace(gap, extra_variance=slope_variance(slice(None)) / scale.width**2)
    value = gaps - imbalance @ slopes
    below, above = ((bound - gap.value) * scale.width for bound in gap.interval())
    rest = Part(value, value + below - (-doubt).clip(0), value + above + doubt.clip(0))
    return Explanation(parts, rest, comparable)


def _inverse(gram: Floats, smallest: float) -> Floats:
    weights, vectors = np.linalg.eigh((gram + gram.T) / 2)
    return np.asarray(vectors * divide(1, np.where(weights > smallest, weights, 0), 0) @ vectors.T)
