"""Any smooth function of groups' sums, with its uncertainty by the delta method.

Ratios of sums, changes between systems and adjusted means are all written as arithmetic on sums,
as in `sums["clicks"] / sums["impressions"]`. The result keeps its derivative by each sum. That
gives each user's influence on it, and from those come the cumulants that `intervals` turns into
bounds.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri, stdtrit

from recaudit.statistics.arrays import Bools, Floats, divide
from recaudit.statistics.intervals import Z95, Cumulants, Scale, evidence

_TAIL = 0.9975  # where a t distribution and the widened normal one are made to agree


@dataclass(frozen=True, eq=False)
class Sums:
    """One set of users for each group. The first term is 1 for each user who counts.

    The products are those of `moment_sums`. Two `Sums` are taken to be independent.
    """

    names: tuple[str, ...]
    products: Floats
    extremes: Floats  # the terms of a few users, one to a row, who lie at the ends of the scale
    of_clusters: Floats | None = None  # the same products, of each cluster's sums

    def __getitem__(self, name: str) -> "Estimate":
        at = self.names.index(name)
        slopes = np.zeros((len(self.products), len(self.names)))
        slopes[:, at] = 1
        return Estimate(self.products[:, 0, 0, at + 1], {self: slopes})

    @cached_property
    def users(self) -> Floats:
        return np.rint(self.products[:, 0, 0, 1])

    @cached_property
    def _few_clusters(self) -> Floats:
        """The factor on a variance that makes up for its having few clusters behind it."""
        assert self.of_clusters is not None
        clusters = np.maximum(divide(self.users**2, self.of_clusters[:, 0, 1, 1], 0), 2)
        return clusters / (clusters - 1) * (stdtrit(clusters - 1, _TAIL) / ndtri(_TAIL)) ** 2

    def covariance(self, first: Floats, second: Floats) -> Floats:
        products = self.products if self.of_clusters is None else self.of_clusters
        return np.einsum("gi,gij,gj->g", first, products[:, 0, 1:, 1:], second)

    def moments(self, slopes: Floats) -> tuple[Floats, Floats]:
        """The sums of the squared and of the cubed influences. Clusters can only widen them."""
        second, third = _powers(self.products, slopes)
        if self.of_clusters is None:
            return second, third
        wide_second, wide_third = _powers(self.of_clusters, slopes)
        wider = wide_second * self._few_clusters > second
        return (
            np.where(wider, wide_second * self._few_clusters, second),
            np.where(wider, wide_third * self._few_clusters**1.5, third),
        )

    def pull(self, slopes: Floats, upward: Bools | bool) -> Floats:
        """How far one more user, at the end of the scale, would move the estimate."""
        shifts = slopes @ self.extremes.T * (self.users / (self.users + 1))[:, None]
        return np.where(upward, shifts.max(axis=1).clip(0), shifts.min(axis=1).clip(None, 0))


def _powers(products: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    second = np.einsum("gi,gij,gj->g", slopes, products[:, 0, 1:, 1:], slopes)
    third = np.einsum("gi,gj,gk,gijk->g", slopes, slopes, slopes, products[:, 1:, 1:, 1:])
    return np.maximum(second, 0), third


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value for each group, and its derivatives by the sums that it was made from."""

    value: Floats
    slopes: Mapping[Sums, Floats]
    __array_ufunc__ = None  # so that an array on the left leaves the arithmetic to this class

    def __add__(self, other: Any) -> Self:
        return self._with(other, self.value + _value(other), 1, 1)

    def __sub__(self, other: Any) -> Self:
        return self._with(other, self.value - _value(other), 1, -1)

    def __mul__(self, other: Any) -> Self:
        return self._with(other, self.value * _value(other), _value(other), self.value)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Self:
        inverse = divide(1, _value(other))
        return self._with(other, self.value * inverse, inverse, -self.value * inverse**2)

    def __abs__(self) -> Self:
        return self * np.where(self.value < 0, -1.0, 1.0)

    def _with(self, other: Any, value: Floats, by_own: Any, by_other: Any) -> Self:
        slopes: dict[Sums, Floats] = {}
        for part, factor in (self, by_own), (other, by_other):
            for sums, own in part.slopes.items() if isinstance(part, Estimate) else ():
                slopes[sums] = slopes.get(sums, 0) + own * np.reshape(factor, (-1, 1))
        return type(self)(value, slopes)

    @cached_property
    def _moments(self) -> Floats:
        return np.sum([sums.moments(own) for sums, own in self.slopes.items()], axis=0)

    @property
    def error(self) -> Floats:
        """The plain standard error, with no imagined user."""
        return np.sqrt(self._moments[0])

    def covariance(self, other: Self) -> Floats:
        shared = self.slopes.keys() & other.slopes.keys()
        parts = (sums.covariance(self.slopes[sums], other.slopes[sums]) for sums in shared)
        return sum(parts, np.zeros(len(self.value)))

    def _cumulants(self, upward: Bools | bool) -> Cumulants:
        pulls = np.array([sums.pull(own, upward) for sums, own in self.slopes.items()])
        second, third = self._moments
        return Cumulants(
            self.value + pulls.sum(0), second + (pulls**2).sum(0), 2 * (third + (pulls**3).sum(0))
        )

    def interval(self, z: float = Z95) -> tuple[Floats, Floats]:
        low, high = self._cumulants(False).quantile(-z), self._cumulants(True).quantile(z)
        return np.minimum(low, self.value), np.maximum(high, self.value)

    def z_score(self) -> Floats:
        """The largest z at which `interval` still leaves out zero."""
        return evidence(self._cumulants(self.value < 0), self.value)

    def as_totals(self, scale: Scale, users: Floats) -> Floats:
        """The totals of `Scale.powers` of so many independent users with this mean and spread."""
        mean = np.nan_to_num((self.value - scale.low) / scale.width)
        second, third = np.nan_to_num(self._moments)
        second, third = second * users / scale.width**2, third * users**2 / scale.width**3
        raw = [np.ones_like(mean), mean, second + mean**2, third + 3 * mean * second + mean**3]
        return np.stack(raw, axis=1) * users[:, None]


def _value(operand: Any) -> Any:
    return operand.value if isinstance(operand, Estimate) else operand
