"""Asking the glimpse agent about a selection, an event or a whole recording."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from bandwatch.anomaly.events.event import Event
from bandwatch.arrays import Samples
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.scf_plane import Plane, scf_plane
from bandwatch.dsp.tuning import LEAST_TUNED_SAMPLES, MOST_TUNED_SAMPLES
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import MIN_SAMPLES, WINDOW_SAMPLES, Identification, Search
from bandwatch.progress import Progress, silent
from bandwatch.sources.channel import Channel
from bandwatch.sources.samples import SampleSource, samples_of
from bandwatch.sources.source import Source

if TYPE_CHECKING:
    from bandwatch.glimpse.agent import Agent

_MOST_SAMPLES = 1 << 23  # of a long event, which bounds what one answer costs
_WHOLE_SPAN_SHARE = 0.8  # a wider band is not worth filtering


class Question(NamedTuple):
    samples: range
    band_hz: Band | None = None
    target: str | None = None  # else the likeliest
    conjugate: bool | None = None  # else the plane that the agent looked at first
    coherence: bool = True


@dataclass(frozen=True)
class Modulation:
    """The agent's answer, and the plane that it looked at. Frequencies are from `center_hz`."""

    identification: Identification
    search: Search  # the path to show: for the target that was asked about, or else the likeliest
    plane: Plane
    conjugate: bool
    center_hz: float

    @property
    def summary(self) -> str:
        return f"{self.identification.modulation} ({self.identification.confidence:.0%})"


class _Excerpt(NamedTuple):
    samples: Samples
    sample_rate_hz: float
    center_hz: float


def examine(source: Source, question: Question) -> Modulation:
    samples, band_hz, target, conjugate, coherence = question
    agent, tuned = _agent(), _narrowed(samples_of(source), samples, band_hz)
    identification = agent.identify(tuned.samples, tuned.sample_rate_hz)
    search = identification.search
    if target and target != search.target:
        search = agent.search(tuned.samples, tuned.sample_rate_hz, target)
    if conjugate is None:
        conjugate = bool(search.glimpses) and search.glimpses[0].conjugate
    window = tuned.samples[
        search.start_sample : search.start_sample + max(search.sample_count, MIN_SAMPLES)
    ]
    plane = scf_plane(
        window, tuned.sample_rate_hz, conjugate=conjugate, coherence=coherence, rows=256
    )
    return Modulation(identification, search, plane, conjugate, tuned.center_hz)


def event_samples(event: Event) -> range:
    """The part of an event around its clearest frame."""
    start = max(event.start, min(event.clearest - _MOST_SAMPLES // 2, event.stop - _MOST_SAMPLES))
    return range(start, min(event.stop, start + _MOST_SAMPLES))


def of_event(source: Source, event: Event) -> Modulation | None:
    """None for an event that is not a signal, is too short, or whose samples are gone."""
    if not event.reason.is_signal:
        return None
    try:
        held = event_samples(event)
        if not any(source.spans(held.start, held.stop)):  # a clip holds only an event's start
            held = range(event.start, min(event.stop, event.start + _MOST_SAMPLES))
        return examine(source, Question(held, event.band_hz))
    except BandwatchError:
        return None


def find(source: Source, target: str, progress: Progress = silent) -> Iterator[Search]:
    """Search every window. None spans a gap, and frequencies are absolute where that is known."""
    source = samples_of(source)
    spans = [
        span for span in source.spans(0, source.sample_count) if span[1] - span[0] >= MIN_SAMPLES
    ]
    for start, stop in spans or [(0, source.segments[0].stop)]:  # too short: the agent says so
        origin_hz = source.segment_at(start).origin_hz
        blocks = (block.samples() for block in source.blocks(start, stop, 32 * WINDOW_SAMPLES))
        for search in _agent().scan(blocks, source.sample_rate_hz, target):
            found_hz = None if search.frequency_hz is None else origin_hz + search.frequency_hz
            yield replace(search, start_sample=start + search.start_sample, frequency_hz=found_hz)
            progress(
                f"Searching for {search.target}",
                (start + search.start_sample) / source.sample_count,
            )


@cache
def _agent() -> "Agent":
    from bandwatch.glimpse.agent import Agent  # here, so that holding an answer does not load torch

    return Agent()


def _narrowed(source: SampleSource, samples: range, band_hz: Band | None) -> _Excerpt:
    spans = source.spans(samples.start, min(samples.stop, samples.start + _MOST_SAMPLES))
    start, stop = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    if start == stop:
        raise BandwatchError("There are no samples there. Select another time.")
    if band_hz and width(band_hz) <= _WHOLE_SPAN_SHARE * width(source.span_hz):
        source = Channel.of(source, band_hz, range(start, stop), LEAST_TUNED_SAMPLES)
        start, stop = 0, source.sample_count
    held = source.read(start, min(stop - start, MOST_TUNED_SAMPLES))
    return _Excerpt(held, source.sample_rate_hz, source.segment_at(start).origin_hz)
