"""Starting a radio for a script or a command, and recording it."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bandwatch.errors import BandwatchError
from bandwatch.job.locating import Locator, locating
from bandwatch.progress import Progress, silent
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from bandwatch.radio.remembered import recall_tuning, remember_tuning
from bandwatch.radio.settings import RadioSettings
from bandwatch.units import format_seconds

OnNotice = Callable[[str], None]

_POLL_S = 0.05


@dataclass(frozen=True)
class Recorded:
    paths: list[Path]  # of the metadata; more than one only after 100,000 gaps
    settings: RadioSettings  # as the radio had them
    sample_count: int
    gap_count: int
    recorded_s: float
    elapsed_s: float
    is_radio_lost: bool  # at the end


@contextmanager
def receiving(
    device: str, asked: RadioSettings, stop: threading.Event, *preferred: RadioSettings
) -> Iterator[Receiver]:
    """What is not asked for is as `preferred`, or else as that radio last had it."""
    receiver = Receiver(device, asked, lambda identity: [*preferred, recall_tuning(identity)])
    try:
        receiver.wait_until_started(stop)
        remember_tuning(receiver.abilities.identity, receiver.chosen)
        yield receiver
    finally:
        receiver.stop()


def planned_s(duration_s: float | None) -> float:
    if duration_s is not None and not duration_s > 0:
        raise BandwatchError("The duration must be more than 0 s.")
    return duration_s or math.inf


def record(
    device: str,
    stem: Path | str,
    duration_s: float | None = None,
    settings: RadioSettings | None = None,
    *,
    locator: Locator | None = None,
    stop: threading.Event | None = None,
    on_notice: OnNotice = lambda notice: None,
    progress: Progress = silent,
) -> Recorded:
    """Record a radio to SigMF for so long by the clock, or until `stop` is set."""
    stop, duration_s = stop or threading.Event(), planned_s(duration_s)
    with (
        receiving(device, settings or RadioSettings(), stop) as receiver,
        locating(receiver.history, locator) as gps_news,
    ):
        recorder = Recorder(receiver.history, stem, 0, duration_s)
        try:
            on_notice(f"Recording {receiver.history.name} at {receiver.settings}.")
            while not (recorder.finished.done() or stop.is_set()):
                for news in (*receiver.news(), *gps_news()):
                    on_notice(news)
                stage = f"Recorded {format_seconds(recorder.recorded_s)}"
                progress(stage, recorder.elapsed_s / duration_s)
                time.sleep(_POLL_S)
        finally:
            recorder.stop()
            recorder.finished.result()
        return Recorded(
            [writer.meta_path for writer in recorder.writers],
            receiver.settings,
            recorder.sample_count,
            sum(writer.gap_count for writer in recorder.writers),
            recorder.recorded_s,
            recorder.elapsed_s,
            receiver.history.is_lost,
        )
