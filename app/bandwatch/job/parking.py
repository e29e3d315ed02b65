"""Parking a sweeping radio on a new event for a moment, to keep its samples and name it."""

from dataclasses import replace

from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.bands import overlap, shifted
from bandwatch.errors import BandwatchError
from bandwatch.live.clip_budget import ClipBudget
from bandwatch.radio.sweeper import Sweeper, parked_hz
from bandwatch.recordings.writing import export_samples
from bandwatch.store.job_file import JobFile, LogEntry
from bandwatch.store.run import CLIPS_FOLDER
from bandwatch.survey import modulation
from bandwatch.survey.notes import Clip, Place
from bandwatch.units import format_tuning

_LONGEST_S, _MOST_SAMPLES = 0.5, 1 << 22
_SAMPLE_BYTES = 4  # at 16 bits, which few radios exceed
_AGAIN_S = 60  # after which a band is parked on again, since parking blinds the sweep


class Parker:
    def __init__(self, sweeper: Sweeper, file: JobFile, budget: ClipBudget) -> None:
        self._sweeper, self._file, self._budget = sweeper, file, budget
        rate_hz = sweeper.plan.analyser.sample_rate_hz
        self._rate_hz, self._count = rate_hz, min(round(_LONGEST_S * rate_hz), _MOST_SAMPLES)
        self._visited = list[Event]()

    def visit(self, event: Event) -> str:
        """What there is to say of it, if anything."""
        self._visited = [e for e in self._visited if event.start_s - e.start_s < _AGAIN_S]
        is_known = any(overlap(e.band_hz, event.band_hz) > 0 for e in self._visited)
        if is_known or not event.reason.is_signal:
            return ""
        if not self._budget.grants(event, self._count * _SAMPLE_BYTES):
            return ""
        self._visited.append(event)
        try:
            return self._keep(event)
        except (BandwatchError, OSError) as error:
            return f"No clip was kept at {format_tuning(event.center_hz)}: {error}"

    def _keep(self, event: Event) -> str:
        tuned_hz = parked_hz(event.center_hz, event.bandwidth_hz, self._rate_hz)
        source = self._sweeper.capture(tuned_hz, self._count / self._rate_hz).result()
        source.track = self._sweeper.history.track
        samples, folder = range(source.sample_count), self._file.path.parent / CLIPS_FOLDER
        label = replace(
            event.as_label(self._sweeper.history),
            start=0,
            stop=len(samples),
            offsets_hz=shifted(event.band_hz, -tuned_hz),
        )
        folder.mkdir(exist_ok=True)
        name = f"event-{event.number:06}"
        written = export_samples(source, samples, folder / name, labels=[label])
        self._file.log(
            LogEntry(clips={event.number: Clip(name, written.sha256, event.start, event.stop)})
        )
        found = modulation.identify(source, samples, event.band_hz)
        self._file.add_modulation(Place.of(event), found.summary)
        return f"Parked at {format_tuning(event.center_hz)}: {found.summary}. Its clip is {name}."
