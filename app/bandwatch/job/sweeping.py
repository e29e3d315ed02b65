"""Sweeping a radio for a script or a command, and keeping the log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.job.receiving import OnNotice, planned_s
from bandwatch.parallel import drain
from bandwatch.progress import Progress, silent
from bandwatch.radio.hops import SweepRequest
from bandwatch.radio.remembered import recall_tuning
from bandwatch.radio.settings import RadioSettings
from bandwatch.radio.sweep_saver import SweepSaver
from bandwatch.radio.sweeper import Sweeper
from bandwatch.recordings.outputs import check_outputs
from bandwatch.sources.grid import Grid
from bandwatch.units import counted, format_hz

_POLL_S = 0.05


@dataclass(frozen=True)
class Swept:
    path: Path
    grid: Grid
    settings: RadioSettings  # as the radio had them
    sweep_count: int
    sweep_s: float  # as measured, outside any gaps
    gap_count: int
    is_radio_lost: bool  # at the end


@contextmanager
def sweeping(
    device: str,
    request: SweepRequest,
    asked: RadioSettings,
    stop: threading.Event,
    *preferred: RadioSettings,
) -> Iterator[Sweeper]:
    sweeper = Sweeper(
        device, request, asked, lambda identity: [*preferred, recall_tuning(identity)]
    )
    try:
        sweeper.wait_until_started(stop)
        yield sweeper
    finally:
        sweeper.stop()


def sweep(
    device: str,
    request: SweepRequest,
    path: Path | str,
    duration_s: float | None = None,
    settings: RadioSettings | None = None,
    *,
    stop: threading.Event | None = None,
    on_notice: OnNotice = lambda notice: None,
    progress: Progress = silent,
) -> Swept:
    """Sweep into a log for so long by the clock, or until `stop` is set.

    The log is rtl_power's CSV if its name ends in .csv.
    """
    stop, duration_s, path = stop or threading.Event(), planned_s(duration_s), Path(path)
    check_outputs([path])
    with sweeping(device, request, settings or RadioSettings(), stop) as sweeper:
        history, seen, overloaded = sweeper.history, 0, set[int]()
        saver, grid = SweepSaver(history, path, 0, duration_s), history.grid
        try:
            on_notice(f"Sweeping {sweeper.describe()}. {history.sweep_note}")
            while not (history.has_reached(duration_s) or stop.is_set()):
                fresh = range(seen, history.sample_count)
                hops, seen = set(history.overloaded_hops(fresh)), fresh.stop
                for hop in sorted(hops - overloaded):
                    band = " to ".join(map(format_hz, grid.band_hz(*grid.hops[hop])))
                    on_notice(f"The hop from {band} is overloaded. Use less gain.")
                overloaded |= hops
                for news in (*sweeper.news(), *drain(saver.notices)):
                    on_notice(news)
                progress(
                    f"Saved {counted(saver.writer.sweep_count, 'sweep')}",
                    history.now_s / duration_s,
                )
                time.sleep(_POLL_S)
        finally:
            saver.stop()
        if saver.fault:
            raise BandwatchError(
                f"{saver.fault} It holds {counted(saver.writer.sweep_count, 'sweep')}."
            )
        count = saver.writer.sweep_count
        gaps = list(history.gaps(range(count)))
        sweep_s = (history.end_s(count) - sum(gap.duration_s for gap in gaps)) / count
        return Swept(path, grid, sweeper.settings, count, sweep_s, len(gaps), history.is_lost)
