"""How a report writes times, frequencies and the facts that every report has."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.metadata import version

from bandwatch.sources.source import Source
from bandwatch.survey.notes import Details
from bandwatch.survey.survey import Survey
from bandwatch.units import format_frequency, format_utc

MOST_NOTICES = 20


class Wording:
    def __init__(self, surveys: Sequence[Survey]) -> None:
        self._is_session, self._bin_hz = len(surveys) > 1, surveys[0].scan.model.tuning.bin_hz

    def time(self, source: Source, sample: int, later_s: float = 0) -> str:
        time = source.time_at(sample)
        place = f" in {source.name}" * self._is_session
        if time:
            return format_utc(time + timedelta(seconds=later_s))
        return f"{source.place_s(sample) + later_s:.3f} s{place}"

    def frequency(self, frequency_hz: float) -> str:
        return format_frequency(frequency_hz, self._bin_hz / 2)

    def band(self, edges_hz: Sequence[float]) -> str:
        return " to ".join(map(self.frequency, edges_hz))


def calibration(source: Source, details: Details) -> str:
    if (offset_db := details.levels(source).offset_db) is None:
        return f"uncalibrated: levels are in {source.level_unit}"
    giver = "the recording" if details.calibration_db is None else "the operator"
    return f"dBm = {source.level_unit} {offset_db:+.2f} dB, as given by {giver}"


def job_facts(details: Details) -> dict[str, str]:
    """Those that the technician gave."""
    named = ("operator", "site", "position", "receiver", "antenna", "notes")
    return {name.capitalize(): value for name in named if (value := getattr(details, name))}


def written_by() -> str:
    return f"Bandwatch {version('bandwatch')}, {format_utc(datetime.now(UTC))}"
