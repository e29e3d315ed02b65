"""Commands that look at one recording, with no model."""

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bandwatch.cli import options
from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import Csv, File, Reading
from bandwatch.glimpse import TARGETS
from bandwatch.units import counted, format_frequency, format_hz

if TYPE_CHECKING:
    from bandwatch.recordings.recording import Recording
    from bandwatch.recordings.sweeps.log import SweepLog
    from bandwatch.survey.survey import Survey


def info(
    file: Annotated[Path, typer.Argument(help="A recording, or a run's folder.")],
    as_json: options.Json = False,
    *,
    reading: Reading,
) -> None:
    """Say what a recording holds, or how much of a watch was observed."""
    from bandwatch.recordings.recording import Recording

    if file.is_dir() or file.suffix == ".bandwatch":
        from bandwatch.job.opening import reopen

        survey = reopen(file, reading.overrides())
        source, facts = survey.scan.source, _run_facts(survey)
        notices = [*source.notices, *survey.scan.notices]
    else:
        source = recording = reading.recording(file)
        notices = recording.notices
        facts = (
            _recording_facts(recording)
            if isinstance(recording, Recording)
            else _log_facts(recording)
        )
    notify(notices, source.name)
    lines = (
        f"{name:21}{'unknown' if value is None else value}"
        for name, value in facts.items()
        if not isinstance(value, dict)
    )
    print(json.dumps(facts | {"notices": notices}) if as_json else "\n".join(lines))


def _recording_facts(recording: Recording) -> dict[str, object]:
    time = recording.time_at(0)
    return {
        "sample_rate_hz": recording.sample_rate_hz,
        "center_frequency_hz": recording.center_frequency_hz,
        "samples": recording.sample_count,
        "datatype": str(recording.datatype),
        "duration_s": recording.duration_s,
        "elapsed_s": recording.end_s(recording.sample_count) + recording.outage_s,
        "start_utc": time.isoformat() if time else None,
        "container": recording.header.container,
        "channels": recording.header.channel_count,
        "segments": len(recording.segments),
        "labels": len(recording.labels),
        "gain_db": recording.gain_db,
        "dbm_offset_db": recording.dbm_offset_db,
    }


def _log_facts(log: SweepLog) -> dict[str, object]:
    time, grid, (start_hz, stop_hz) = log.time_at(0), log.grid, log.band_hz()
    overloaded = log.overloaded_hops(range(log.sample_count))
    return {
        "sweeps": log.sample_count,
        "start_hz": round(start_hz, 3),
        "stop_hz": round(stop_hz, 3),
        "center_frequency_hz": round(grid.center_hz, 3),
        "bin_hz": grid.bin_hz,
        "bins": len(grid.swept),
        "hops": len(grid.hops),
        "overloaded_hz": [grid.band_hz(*grid.hops[hop]) for hop in overloaded],
        "sweep_s": round(1 / log.sample_rate_hz, 6),
        "duration_s": round(log.duration_s, 6),
        "elapsed_s": round(log.end_s(log.sample_count), 6),
        "start_utc": time.isoformat() if time else None,
        "container": "sweep log",
        "labels": len(log.labels),
        "gain_db": log.gain_db,
    }


def _run_facts(survey: Survey) -> dict[str, object]:
    scan, coverage = survey.scan, survey.scan.coverage
    began, ended = (time.isoformat() if time else None for time in scan.period)
    return {
        "sample_rate_hz": scan.source.sample_rate_hz,
        "center_frequency_hz": scan.model.tuning.center_frequency_hz,
        "hardware": scan.source.hardware,
        "gain_db": scan.source.segment_at(scan.samples.start).gain_db,
        "start_utc": began,
        "end_utc": ended,
        "elapsed_s": round((scan.watched or coverage).elapsed_s, 6),
        "observed_s": round(coverage.observed_s, 6),
        "unobserved_s": {cause: round(s, 6) for cause, s in coverage.missed_s.items()},
        "coverage": f"{coverage.summary}. {coverage.reasons}".strip(),
        "radio_lost_at_end": scan.watched and scan.watched.is_radio_lost,
        "events": len(survey.events),
    }


def spectrum(
    file: Annotated[Path, typer.Argument(help="A recording, a sweep log or a run's folder.")],
    csv: Csv = None,
    start: options.Start = 0,
    duration: options.Seconds = None,
    fft_size: Annotated[int, typer.Option(help="A power of two, from 64 to 1048576.")] = 1024,
    window: Annotated[
        str, typer.Option(help="flat-top, hann, blackman-harris or rectangular.")
    ] = "flat-top",
    calibration: options.Calibration = None,
    *,
    reading: Reading,
) -> None:
    """Measure the mean and the highest power at each frequency."""
    from bandwatch.analysis.spectrum import sample_range, spectrum
    from bandwatch.dsp.resolution import Resolution
    from bandwatch.job.opening import open_with_levels
    from bandwatch.reports.tables import write_spectrum

    check_outputs([csv], [file])
    resolution = Resolution.checked(fft_size, window)
    with progress_bar() as progress:
        recording, levels = open_with_levels(file, reading.overrides(), progress, calibration)
        result = spectrum(recording, sample_range(recording, start, duration), resolution, progress)
    notify([*recording.notices, *result.notices], recording.name)
    if csv:
        write_spectrum(result, levels, csv)
    peak = result.mean_power.argmax()
    print(
        f"Highest mean: {levels.format(result.mean_dbfs[peak], 2)} at "
        f"{format_frequency(result.frequencies_hz[peak], result.bin_hz)} "
        f"(RBW {format_hz(result.rbw_hz, digits=3)})"
    )


def find(
    file: File,
    target: Annotated[str, typer.Option(help=f"{', '.join(TARGETS)}.")] = "BPSK",
    csv: Csv = None,
    *,
    reading: Reading,
) -> None:
    """Search each window of 25,600 samples for a modulation."""
    from bandwatch import api
    from bandwatch.reports.tables import write_searches

    check_outputs([csv], [file])
    recording = reading.recording(file)
    notify(recording.notices, recording.name)
    with progress_bar() as progress:
        searches = [
            replace(search, glimpses=()) for search in api.find(recording, target, progress)
        ]
    if csv:
        write_searches(searches, csv)
    hits = sum(search.detected for search in searches)
    print(f"{searches[0].target} found in {hits:,} of {counted(len(searches), 'window')}")
