"""Asking the glimpse agent about a selection, an event or a whole recording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from bandwatch.analysis.loudest import loudest
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.converter import DISTORTING_SHARE, inspect
from bandwatch.dsp.scf_plane import Plane, scf_plane
from bandwatch.dsp.tuning import LEAST_TUNED_SAMPLES, MOST_TUNED_SAMPLES
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import MIN_SAMPLES, WINDOW_SAMPLES, Identification, Search
from bandwatch.glimpse.results import View
from bandwatch.progress import Progress, silent
from bandwatch.sources.channel import Channel
from bandwatch.sources.samples import SampleSource, samples_of
from bandwatch.sources.source import Source

if TYPE_CHECKING:
    from bandwatch.glimpse.agent import Agent

_MOST_SAMPLES = 1 << 23  # of a long event, which bounds what one answer costs
_MOST_NAMED_SAMPLES = 1 << 22  # once tuned
_WHOLE_SPAN_SHARE = 0.8  # a wider band is not worth filtering
_NEAR_SHARE = 0.02  # of the span, around a frequency that was given with no width
_FLOOR_DUTY = 0.8  # what raises a floor is on for at least this share of the time


class Question(NamedTuple):
    samples: range
    band_hz: Band | None = None
    target: str | None = None  # else the likeliest
    conjugate: bool | None = None  # else the plane that the agent looked at first
    coherence: bool = True


@dataclass(frozen=True)
class Modulation:
    """The agent's answer, and the plane that it looked at. Offsets there are from `center_hz`."""

    identification: Identification
    search: Search  # the path to show: for the target that was asked about, or else the likeliest
    plane: Plane
    conjugate: bool
    center_hz: float


def identify(
    source: Source,
    samples: range | None = None,
    band_hz: Band | None = None,
    *,
    at_hz: float | None = None,
    progress: Progress = silent,
) -> Identification:
    """Name the signal at `at_hz`, or else the strongest, in these samples and this band.

    Frequencies are absolute where that is known.
    """
    source = samples_of(source)
    samples = range(source.sample_count) if samples is None else samples
    reach_hz = _NEAR_SHARE * width(source.span_hz)
    sought_hz = band_hz if at_hz is None else (at_hz - reach_hz, at_hz + reach_hz)
    if at_hz is not None:
        source.require_frequency(samples, at_hz)
    samples = loudest(source, samples, sought_hz, _MOST_SAMPLES // (1 if band_hz else 2), progress)
    tuned, origin_hz = (
        _narrowed(source, samples, band_hz),
        source.segment_at(samples.start).origin_hz,
    )
    at_hz = None if at_hz is None else at_hz - tuned.center_hz
    is_clipped = (
        inspect(source.read_block(samples.start, len(samples))).clipped_share > DISTORTING_SHARE
    )
    dc_hz = origin_hz - tuned.center_hz
    found = _agent().identify(tuned.samples, tuned.sample_rate_hz, at_hz, dc_hz, is_clipped)
    return replace(found, is_clipped=is_clipped).shifted(tuned.center_hz)


def examine(source: Source, question: Question, progress: Progress = silent) -> Modulation:
    samples, band_hz, target, conjugate, coherence = question
    found = identify(source, samples, band_hz, progress=progress)
    view, search = found.view, found.search
    if target and target != search.target:
        view = _narrowed(samples_of(source), samples, band_hz, MOST_TUNED_SAMPLES)
        search = _agent().search(view.samples, view.sample_rate_hz, target)
    if conjugate is None:
        conjugate = bool(search.glimpses) and search.glimpses[0].conjugate
    window = view.samples[search.start_sample :][: max(search.sample_count, MIN_SAMPLES)]
    window = np.pad(window, (0, max(0, MIN_SAMPLES - len(window))))
    plane = scf_plane(
        window, view.sample_rate_hz, conjugate=conjugate, coherence=coherence, rows=256
    )
    return Modulation(found, search, plane, conjugate, view.center_hz)


def event_samples(event: Event) -> range:
    """The part of an event around its clearest frame, or a brief one with what lies around it."""
    margin = max(0, LEAST_TUNED_SAMPLES - (event.stop - event.start)) // 2
    start = max(event.start, min(event.clearest - _MOST_SAMPLES // 2, event.stop - _MOST_SAMPLES))
    return range(max(0, start - margin), min(event.stop + margin, start + _MOST_SAMPLES))


def of_event[Answer: (Identification, "Modulation")](
    source: Source, event: Event, ask: Callable[[Source, range, Band], Answer]
) -> Answer | None:
    """None for an event that is not a signal, is too short or hidden, or whose samples are gone."""
    if not event.reason.is_signal:
        return None
    try:
        held = event_samples(event)
        if not any(source.spans(held.start, held.stop)):  # a clip holds only an event's start
            held = range(event.start, min(event.stop, event.start + _MOST_SAMPLES))
        answer = ask(source, held, event.band_hz)
    except BandwatchError:
        return None
    found = answer.identification if isinstance(answer, Modulation) else answer
    # The site's own bursts stand far over a raised floor, and are not what raised it.
    is_floor = found.duty > _FLOOR_DUTY and found.bandwidth_hz > event.bandwidth_hz / 3
    return answer if is_floor or event.reason is not Reason.FLOOR else None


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
def _agent() -> Agent:
    from bandwatch.glimpse.agent import Agent  # here, so that holding an answer does not load torch

    return Agent()


def _narrowed(
    source: SampleSource, samples: range, band_hz: Band | None, most: int = _MOST_NAMED_SAMPLES
) -> View:
    spans = source.spans(samples.start, min(samples.stop, samples.start + _MOST_SAMPLES))
    start, stop = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    if start == stop:
        raise BandwatchError("There are no samples there. Select another time.")
    if band_hz and width(band_hz) <= _WHOLE_SPAN_SHARE * width(source.span_hz):
        source = Channel.of(source, band_hz, range(start, stop), LEAST_TUNED_SAMPLES)
        start, stop = 0, source.sample_count
    held, rate_hz = source.read(start, min(stop - start, most)), source.sample_rate_hz
    return View(held, rate_hz, source.segment_at(start).origin_hz, rate_hz)
