"""The false events that a model raised on normal signal that it had not learned.

This, and not the tails that set the threshold, is what any stated rate rests on.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.units import counted, format_seconds

_CONFIDENCE = 0.95
_COUNTABLE = 3  # events, from which their rate is worth stating beside its bound
_KEPT_SCORES = 10_000  # the highest; so many are more than any threshold in use lets through


@dataclass(frozen=True)
class Trial:
    observed_s: float
    scores: tuple[float, ...]  # of its events, highest first

    def plus(self, observed_s: float, scores: Sequence[float]) -> Self:
        ranked = sorted((*self.scores, *(round(score, 2) for score in scores)), reverse=True)
        return type(self)(self.observed_s + observed_s, tuple(ranked[:_KEPT_SCORES]))

    def count(self, threshold: float) -> int:
        return sum(score >= threshold for score in self.scores)

    def most_per_hour(self, threshold: float) -> float:
        """The upper bound of a Poisson rate."""
        count = scipy.special.gammaincinv(self.count(threshold) + 1, _CONFIDENCE)
        return float(count * 3600 / self.observed_s)

    def claim(self, threshold: float) -> str:
        count, most = self.count(threshold), format_rate_per_hour(self.most_per_hour(threshold))
        seen = f"{count or 'none'} in {format_seconds(self.observed_s)} of normal signal"
        if count < _COUNTABLE:
            return f"at most {most} false events an hour ({seen})"
        usual = format_rate_per_hour(count * 3600 / self.observed_s)
        return f"about {usual} false events an hour, and at most {most} ({seen})"

    def advice(self, threshold: float, aim_per_hour: float) -> str:
        """How much more listening would show the rate that the threshold aims at."""
        if self.most_per_hour(threshold) <= aim_per_hour:
            return ""
        aim, count = format_rate_per_hour(aim_per_hour), self.count(threshold)
        more_s = self.observed_s * (self.most_per_hour(threshold) / aim_per_hour - 1)
        if count >= _COUNTABLE:
            return (
                f"The site has more to it than the model has heard ({counted(count, 'event')} "
                "were new to it). Add more of it to normal."
            )
        return f"To show {aim} an hour, add {format_seconds(more_s)} more with no event to normal."


def format_rate_per_hour(rate: float) -> str:
    return f"{float(f'{rate:.2g}'):,.0f}" if rate >= 10 else f"{rate:.2g}"
