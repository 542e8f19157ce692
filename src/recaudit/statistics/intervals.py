"""Intervals and z-scores for means of bounded, skewed scores, and for gaps between them.

A t interval trusts the sample's own variance, and ten users who all happen to score zero have
none. Here a mean's uncertainty is that of the Bayesian bootstrap (Rubin 1981) with an imagined
extra user who sits at whichever end of the scale weakens the claim; for scores of 0 or 1 that is
Clopper and Pearson's interval. The first three cumulants have closed forms, and the
Wilson-Hilferty cube root turns them into bounds and z-scores.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr, ndtri

from recaudit.statistics.arrays import Bools, Floats

Z95 = float(ndtri(0.975))


class Scale(NamedTuple):
    """The range of each column of scores. The arithmetic below works on 0 to 1."""

    low: Floats
    width: Floats

    @classmethod
    def of(cls, values: Floats, *, signed: bool = False) -> Self:
        """The observed range; mirrored for differences, and 0 to 1 where nothing varies."""
        low, high = (np.nan_to_num(end.reduce(values, axis=0)) for end in (np.fmin, np.fmax))
        constant = high - low < 1e-12
        low = np.where(constant, np.minimum(low, 0), low)
        high = np.where(constant, np.maximum(high, 1), high)
        if signed:
            high = np.maximum(high, -low)
            low = -high
        return cls(low, high - low)

    def powers(self, values: Floats) -> Floats:
        """Powers 0 to 3 of each rescaled score, on a new second axis. All are 0 for NaN."""
        powers = np.empty((len(values), 4, *values.shape[1:]))
        present, first, second, third = powers.swapaxes(0, 1)
        present[:] = ~np.isnan(values)
        np.fmax((values - self.low) / self.width, 0, out=first)
        np.multiply(first, first, out=second)
        np.multiply(first, second, out=third)
        return powers


class Cumulants(NamedTuple):
    centre: Floats
    variance: Floats
    third: Floats

    def _shape(self) -> tuple[Floats, Floats]:
        spread = np.sqrt(self.variance + 1e-30)
        skew = np.clip(self.third / (spread * spread * spread), -2.0, 2.0)
        return spread, np.where(np.abs(skew) < 1e-6, 1e-6, skew)

    def quantile(self, z: Floats | float) -> Floats:
        spread, skew = self._shape()
        return self.centre + spread * 2 / skew * ((1 + skew * z / 6 - skew**2 / 36) ** 3 - 1)

    def z_of_zero(self) -> Floats:
        """The inverse of `quantile`, at zero."""
        spread, skew = self._shape()
        return 6 / skew * (np.cbrt(1 - skew * self.centre / (2 * spread)) - 1) + skew / 6


@dataclass(frozen=True)
class Sample:
    """A set of users, as their number and their sums of powers 1 to 3 (first axis)."""

    users: Floats
    sums: Floats

    @classmethod
    def of(cls, totals: Floats) -> Self:
        """From totals of `Scale.powers`, with groups on the first axis."""
        return cls(np.maximum(totals[:, 0], 0), totals[:, 1:].swapaxes(0, 1))

    @property
    def mean(self) -> Floats:
        return self.sums[0] / np.maximum(self.users, 1)

    @property
    def error(self) -> Floats:
        """The squared standard error of the mean."""
        spread = np.maximum(self.sums[1] / np.maximum(self.users, 1) - self.mean**2, 0)
        return spread / np.maximum(self.users - 1, 1)

    def cumulants(self, top: Bools | bool) -> Cumulants:
        """Of the mean, with the imagined user at the top of the scale or at the bottom."""
        weight = self.users + 1
        first, second, third = (self.sums + top) / weight
        spread = np.maximum(second - first * first, 0)
        lean = third - first * (3 * spread + first * first)
        return Cumulants(first, spread / (weight + 1), lean * (2 / ((weight + 1) * (weight + 2))))

    def interval(self, z: float = Z95) -> tuple[Floats, Floats]:
        low, high = self.cumulants(False).quantile(-z), self.cumulants(True).quantile(z)
        return np.clip(low, 0, self.mean), np.clip(high, self.mean, 1)

    def z_score(self, null: float) -> Floats:
        """Evidence that the mean is not `null`, in standard normal units."""
        below = self.mean < null
        centre, variance, third = self.cumulants(below)
        return evidence(Cumulants(centre - null, variance, third), self.mean - null)


@dataclass(frozen=True)
class Gap:
    """One sample's mean minus another's. `extra_variance` is that of a fitted adjustment."""

    group: Sample
    others: Sample
    extra_variance: Floats | float = 0.0

    @property
    def value(self) -> Floats:
        return self.group.mean - self.others.mean

    def _cumulants(self, upward: Bools | bool) -> Cumulants:
        group, others = self.group.cumulants(upward), self.others.cumulants(np.logical_not(upward))
        variance = group.variance + others.variance + self.extra_variance
        return Cumulants(group.centre - others.centre, variance, group.third - others.third)

    def interval(self, z: Floats | float = Z95) -> tuple[Floats, Floats]:
        low, high = self._cumulants(False).quantile(-z), self._cumulants(True).quantile(z)
        return np.clip(low, -1, self.value), np.clip(high, self.value, 1)

    def z_score(self) -> Floats:
        """The largest z at which `interval` still leaves out zero."""
        value = self.value
        return evidence(self._cumulants(value < 0), value)


def evidence(cumulants: Cumulants, estimate: Floats) -> Floats:
    direction = np.sign(estimate) * (np.abs(estimate) > 1e-12)  # rounding is not a gap
    return np.maximum(-direction * cumulants.z_of_zero(), 0)


def two_sided(z: Floats) -> Floats:
    return np.asarray(2 * ndtr(-z))
