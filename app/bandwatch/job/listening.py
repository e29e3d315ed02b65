"""Saving the sound of a station."""

from pathlib import Path

from bandwatch.audio.sound import write_sound
from bandwatch.dsp.demodulation import Mode, Station
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source


def listen(
    source: Source,
    mode: Mode | str,
    at_hz: float,
    path: Path | str,
    samples: range | None = None,
    *,
    bandwidth_hz: float | None = None,
    squelch_dbfs: float | None = None,
    progress: Progress = silent,
) -> float:
    """Write WAV, and give its length in seconds. `at_hz` is the carrier, or the suppressed one."""
    station = Station(Mode(mode.lower()), at_hz, bandwidth_hz)
    samples = range(source.sample_count) if samples is None else samples
    return write_sound(source, samples, station, path, squelch_dbfs, progress)
