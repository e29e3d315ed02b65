"""The false events that a model raised on normal signal that it had not learned.

This, and not the tails that set the threshold, is what any stated rate rests on.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.units import format_seconds

_CONFIDENCE = 0.95
_COUNTABLE = 3  # events, from which their rate is worth stating beside its bound
_KEPT_SCORES = 10_000  # the highest; so many are more than any threshold in use lets through


@dataclass(frozen=True)
class Trial:
    observed_s: float
    scores: tuple[float, ...]  # of its events, highest first
    is_outdated: bool = False  # since the signal that raised them has been added to normal

    def plus(self, observed_s: float, scores: Sequence[float]) -> Self:
        ranked = sorted((*self.scores, *(round(score, 2) for score in scores)), reverse=True)
        return replace(
            self, observed_s=self.observed_s + observed_s, scores=tuple(ranked[:_KEPT_SCORES])
        )

    def count(self, threshold: float) -> int:
        return sum(score >= threshold for score in self.scores)

    def most_per_hour(self, threshold: float) -> float:
        """The upper bound of a Poisson rate."""
        count = scipy.special.gammaincinv(self.count(threshold) + 1, _CONFIDENCE)
        return float(count * 3600 / self.observed_s)

    def claim(self, threshold: float) -> str:
        count, most = self.count(threshold), format_rate_per_hour(self.most_per_hour(threshold))
        seen = (
            f"{count or 'none'} when tested on {format_seconds(self.observed_s)} of normal signal"
        )
        if count and self.is_outdated:
            return f"at most {most} false events an hour ({seen}, before that was added to normal)"
        if count < _COUNTABLE:
            return f"at most {most} false events an hour ({seen})"
        usual = format_rate_per_hour(count * 3600 / self.observed_s)
        return f"about {usual} false events an hour, and at most {most} ({seen})"

    def advice(self, threshold: float, aim_per_hour: float) -> str:
        """How much more listening would show the rate that the threshold aims at."""
        if self.most_per_hour(threshold) <= aim_per_hour:
            return ""
        count, aim = self.count(threshold), format_rate_per_hour(aim_per_hour)
        if count >= _COUNTABLE and not self.is_outdated:
            return "The site has traffic that the model has not heard. Add more of it to normal."
        # Either with what has been counted, or starting afresh.
        pooled_s = self.observed_s * (self.most_per_hour(threshold) / aim_per_hour - 1)
        more_s = min(pooled_s, Trial(1, ()).most_per_hour(threshold) / aim_per_hour)
        more = format_seconds(more_s)
        return f"Adding {more} of quiet recording would bring that down to {aim} an hour."


def format_rate_per_hour(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}" if rate >= 10 else f"{rate:.2g}"
