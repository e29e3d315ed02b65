"""How a report writes times and frequencies."""

from collections.abc import Sequence

from bandwatch.sources.source import Source
from bandwatch.survey.survey import Survey
from bandwatch.units import (
    format_frequency,
    format_utc,
)


class Wording:
    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._is_session, self._bin_hz = len(surveys) > 1, surveys[0].scan.model.tuning.bin_hz

    def time(self, source: Source, sample: int) -> str:
        time = source.time_at(sample)
        place = f" in {source.name}" * self._is_session
        return format_utc(time) if time else f"{sample / source.sample_rate_hz:.3f} s{place}"

    def frequency(self, frequency_hz: float) -> str:
        return format_frequency(frequency_hz, self._bin_hz / 2)
