"""Rates, percentiles, and the exact tests that findings rest on."""

import math
from collections.abc import Callable, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.fatigue.bits import Numbers
from approvals.runtime.text import duration

ENOUGH = 20  # Below this, a 95% interval can be over 40 points wide.
_Z = 1.959964


def percent(share: float) -> str:
    """Never rounds some to none, or most to all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{round(share * 100, 1 if share < 0.1 or share > 0.99 else 0):g}%"


@dataclass(frozen=True)
class Rate:
    hits: int
    count: int

    @classmethod
    def of(cls, hits: Sized, among: Sized) -> "Rate":
        return cls(len(hits), len(among))

    def __add__(self, other: "Rate") -> "Rate":
        return Rate(self.hits + other.hits, self.count + other.count)

    def __sub__(self, other: "Rate") -> "Rate":
        return Rate(self.hits - other.hits, self.count - other.count)

    @property
    def value(self) -> float:
        return self.hits / self.count if self.count else 0

    @property
    def too_few(self) -> bool:
        return self.count < ENOUGH

    @property
    def span(self) -> tuple[float, float]:
        """Wilson's 95% interval."""
        middle, scale = self.hits + _Z**2 / 2, self.count + _Z**2
        reach = _Z * math.sqrt(self.hits * (1 - self.value) + _Z**2 / 4)
        low, high = (middle - reach) / scale, (middle + reach) / scale
        return low if self.hits else 0, high if self.hits < self.count else 1

    @property
    def text(self) -> str:
        return "–" if not self.count else "too few" if self.too_few else percent(self.value)

    @property
    def tally(self) -> str:
        return f"{self.hits:,} of {self.count:,}"

    @property
    def span_text(self) -> str:
        return " to ".join(map(percent, self.span))

    def to_json(self) -> dict[str, Any]:
        return {
            "hits": self.hits,
            "count": self.count,
            "rate": self.value if self.count else None,
            "low": round(self.span[0], 6) if self.count else None,
            "high": round(self.span[1], 6) if self.count else None,
            "too_few": self.too_few,
        }


@dataclass(frozen=True)
class Times:
    ms: Numbers

    @classmethod
    def of(cls, ms: Sequence[int]) -> "Times":
        return cls(Numbers.of(ms))

    @property
    def count(self) -> int:
        return self.ms.count

    @property
    def too_few(self) -> bool:
        return self.count < ENOUGH

    def percentile(self, share: float) -> float:
        """In seconds. Interpolates between the two nearest, as spreadsheets do."""
        below, fraction = divmod(max(self.count - 1, 0) * share, 1)
        low, high = self.ms.neighbours(int(below)) if fraction else (self.ms.ranked(int(below)),) * 2
        return round((low + (high - low) * fraction) / 1000, 3)

    @cached_property
    def value(self) -> float:
        return self.percentile(0.5)

    @cached_property
    def span(self) -> tuple[float, float]:
        return self.value, self.percentile(0.9)

    @property
    def text(self) -> str:
        return duration(self.value) if self.count else "–"

    @property
    def tally(self) -> str:
        return f"{self.count:,}"

    @property
    def span_text(self) -> str:
        return f"p90 {duration(self.span[1])}"

    def over(self, seconds: float) -> Rate:
        return Rate(self.ms.above(round(seconds * 1000)).bit_count(), self.count)

    def to_json(self) -> dict[str, Any]:
        p50, p90 = self.span if self.count else (None, None)
        return {"p50": p50, "p90": p90, "count": self.count, "too_few": self.too_few}


Figure = Rate | Times


def chance_higher(one: Figure, other: Figure) -> float:
    """How often chance alone puts `one` this far above `other`: Fisher's test, for times about the median."""
    if isinstance(one, Times) and isinstance(other, Times):
        middle = Times(one.ms + other.ms).value
        one, other = one.over(middle), other.over(middle)
    assert isinstance(one, Rate)
    assert isinstance(other, Rate)
    both = one + other
    spare, ways = other.count - both.hits, _log_choose(both.count, both.hits)
    return _tail(
        one.hits,
        range(max(0, -spare), min(one.count, both.hits) + 1),
        lambda hits: _log_choose(one.count, hits) + _log_choose(other.count, both.hits - hits) - ways,
        lambda hits: (one.count - hits) * (both.hits - hits) / ((hits + 1) * (spare + hits + 1)),
    )


def chance_above(rate: Rate, share: float) -> float:
    """How often a true rate of `share` gives this many hits or more: the binomial test."""
    return _tail(
        rate.hits,
        range(rate.count + 1),
        lambda hits: (
            _log_choose(rate.count, hits) + hits * math.log(share) + (rate.count - hits) * math.log(1 - share)
        ),
        lambda hits: (rate.count - hits) / (hits + 1) * share / (1 - share),
    )


def _log_choose(count: int, chosen: int) -> float:
    return math.lgamma(count + 1) - math.lgamma(chosen + 1) - math.lgamma(count - chosen + 1)


def _tail(
    least: int, possible: range, log_of: Callable[[int], float], to_next: Callable[[int], float]
) -> float:
    """The chance of `least` or more. It sums away from the peak, where the terms soon add nothing."""
    if least <= possible.start:
        return 1
    is_past_peak = to_next(least - 1) <= 1
    counts = range(least, possible.stop) if is_past_peak else range(least - 1, possible.start - 1, -1)
    total = term = math.exp(log_of(counts[0]))
    for hits in counts[1:]:
        term = term * to_next(hits - 1) if is_past_peak else term / to_next(hits)
        total += term
        if term <= total * 1e-15:
            break
    return min(total, 1) if is_past_peak else 1 - total
