"""The figures in a finding. Each is exact, and knows how finely it may be shared."""

import math
from dataclasses import dataclass, replace
from typing import Self


def to_step(value: float, step: float) -> float:
    return float(f"{round(value / step) * step:.12g}") if step else value


@dataclass(frozen=True)
class Amount:
    """An estimate and its 95% interval. A `step` of 0 allows every digit."""

    value: float
    low: float | None = None
    high: float | None = None
    step: float = 0.0

    def rounded(self, finest: float = 0.0) -> Self:
        step = max(self.step, finest)
        low, high = (None if end is None else to_step(end, step) for end in (self.low, self.high))
        return replace(self, value=to_step(self.value, step), low=low, high=high, step=step)

    def __neg__(self) -> Self:
        low, high = (None if end is None else -end for end in (self.high, self.low))
        return replace(self, value=-self.value, low=low, high=high)


@dataclass(frozen=True)
class Count:
    """A number of users, or of their rows. One under `least` is not shared."""

    value: int
    step: int = 1
    least: int = 0

    def rounded(self) -> int | None:
        return (
            None
            if self.value < self.least
            else int(max(self.step, to_step(self.value, self.step)) if self.value else 0)
        )


@dataclass(frozen=True)
class Chance:
    """A p-value. With many digits, it would give back the estimate that it came from."""

    value: float
    exact: bool = True

    def rounded(self) -> float:
        return self.value if self.exact else coarse_chance(self.value)


SMALLEST_CHANCE = 1e-4


def coarse_chance(p: float) -> float:
    """Upwards, to one digit."""
    p = max(p, SMALLEST_CHANCE)
    unit = 10.0 ** math.floor(math.log10(p))
    return float(f"{math.ceil(p / unit - 1e-9) * unit:.1g}")
