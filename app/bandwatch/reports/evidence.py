"""An event's three pictures: a close-up, what marks it out, and its spectral correlation."""

from functools import partial
from operator import add

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandwatch.analysis.waterfall import sketch
from bandwatch.anomaly.events.event import Event, Reason
from bandwatch.anomaly.scores import FrameMaps
from bandwatch.dsp.block import decibels, from_decibels
from bandwatch.dsp.resolution import Resolution
from bandwatch.reports.drawing import (
    BLUE,
    GREEN,
    clock_axis,
    clock_start,
    draw_waterfall,
    frequency_axis,
    png,
    swept,
)
from bandwatch.reports.figures import draw_boxes, draw_plane
from bandwatch.sources.archived_spectra import shown_spectra
from bandwatch.survey.modulation import Modulation
from bandwatch.survey.survey import Survey

_CLOSE_UP_FRAMES, _CLOSE_UP_ROWS, _LEAST_REACH_BINS = 16, 160, 24
_LEAST_MARGIN, _ARCHIVED_MARGIN = 4, 32  # sweeps; and rows of an archive, which stand for a frame
_PLAIN_ATTENTION = 0.4  # under which its picture would be blank


def evidence(
    survey: Survey, event: Event, pictures: FrameMaps | None, modulation: Modulation | None
) -> bytes:
    figure, around = Figure(figsize=(9, 2.7)), _Surroundings(survey, event)
    close_up, marks, plane = figure.subplots(1, 3)
    figure.subplots_adjust(0.085, 0.17, 0.985, 0.9, wspace=0.42)
    for axes in (close_up, marks, plane):
        axes.locator_params(nbins=4)
    around.draw_close_up(close_up)
    has_samples = survey.scan.source.has_samples
    if has_samples and pictures and around.has_attention(pictures):
        around.draw_attention(marks, pictures)
    elif pictures or not has_samples:
        around.draw_against_normal(marks)
    else:
        marks.remove()
    if modulation:
        draw_plane(plane, modulation)
    else:
        plane.remove()
    return png(figure)


class _Surroundings:
    """The time and the band around an event."""

    def __init__(self, survey: Survey, event: Event) -> None:
        self._survey, self._event, self._source = survey, event, survey.scan.source
        tuning = self._tuning = survey.scan.model.tuning
        self._spectra = shown_spectra(self._source, Resolution(tuning.geometry.fft_size))
        self._frequencies_hz = self._spectra.frequencies_hz(event.start)
        self._scale, self._label = frequency_axis(self._frequencies_hz, tuning.center_frequency_hz)
        reach_hz = max(event.bandwidth_hz, _LEAST_REACH_BINS * tuning.bin_hz)
        self._near = np.abs(self._frequencies_hz - event.center_hz) < 1.5 * reach_hz
        self._places = self._frequencies_hz[self._near] / self._scale
        self._samples = self._samples_around()
        self._rows, self._row_samples, _ = sketch(self._spectra, self._samples, _CLOSE_UP_ROWS)

    def draw_close_up(self, axes: Axes) -> None:
        event, samples, rows = self._event, self._samples, self._rows
        power = (rows.mean if self._source.holds(samples) else rows.peak)[:, self._near]
        times_s = self._source.elapsed_s(samples.start), self._source.end_s(samples.stop)
        draw_waterfall(axes, decibels(power), times_s, self._places)
        own_s = self._source.elapsed_s(event.start), self._source.end_s(event.stop)
        draw_boxes(axes, [event], [own_s], self._scale)
        self._title(axes, "Close-up", times_s)

    def has_attention(self, pictures: FrameMaps) -> bool:
        """Not for a signal that has vanished, or one that only a floor or an average shows."""
        attention = pictures.weighted_attention
        columns = np.flatnonzero(self._near) * attention.shape[1] // len(self._near)
        is_marked = attention[:, columns].max() > _PLAIN_ATTENTION
        return bool(is_marked and self._event.reason is not Reason.VANISHED)

    def draw_attention(self, axes: Axes, pictures: FrameMaps) -> None:
        """Only of the close-up's band, since the frame may hold other emitters too."""
        start_s = self._source.elapsed_s(pictures.start)
        times_s = start_s, start_s + self._tuning.frame_s
        low, high = self._frequencies_hz[[0, -1]] / self._scale
        picture, extent = pictures.weighted_attention.T, (*times_s, low, high)
        axes.imshow(picture, "magma", origin="lower", aspect="auto", extent=extent, vmin=0, vmax=1)
        axes.set_ylim(self._places[0], self._places[-1])
        self._title(axes, "Noise attention, clearest frame", times_s)

    def draw_against_normal(self, axes: Axes) -> None:
        event, scan, levels = self._event, self._survey.scan, self._survey.levels
        first, last = (sample - self._samples.start for sample in (event.start, event.stop))
        during = self._rows.mean[first // self._row_samples : -(-last // self._row_samples)]
        is_sweep = not self._source.has_samples
        during = during if is_sweep or len(during) < 3 else during[1:-1]  # which it only part fills
        normal = scan.model.normal_power(self._spectra)
        if scan.limit and event.reason is Reason.LIMIT:
            normal = from_decibels(scan.limit.levels_at(self._frequencies_hz))
        for name, power, colour in (
            (event.reason.yardstick.capitalize(), normal[self._near], GREEN),
            ("Then", np.nanmean(during[:, self._near], 0), BLUE),
        ):
            trace = levels.shift(swept(decibels(power)))
            axes.plot(self._places, trace, colour, linewidth=0.8, label=name)
        title = f"Against {event.reason.yardstick}"
        axes.set(title=title, xlabel=self._label, ylabel=levels.unit, xmargin=0)
        axes.legend()

    def _samples_around(self) -> range:
        """Never across a gap or a retune, which the picture would paint over."""
        event, source, frame = self._event, self._source, self._tuning.geometry.frame_samples
        if source.archive and not source.holds(range(event.start, event.start + 1)):
            frame = _ARCHIVED_MARGIN * source.archive.row_samples  # it has no clip
        length = min(event.stop - event.start, _CLOSE_UP_FRAMES * frame)
        margin = max(length // 3, frame // 4, _LEAST_MARGIN)
        first, stop = event.start - margin, event.start + length + margin
        if source.has_samples:
            segment = source.segment_at(event.start)
            breaks = [segment.start, segment.stop]
        else:  # a log's segments also follow the jitter of its clock
            gaps = source.gaps(range(max(0, first), min(stop, source.sample_count)))
            breaks = [0, source.sample_count, *(gap.start for gap in gaps)]
        return range(
            max(first, *(at for at in breaks if at <= event.start)),
            min(stop, *(at for at in breaks if at > event.start)),
        )

    def _title(self, axes: Axes, title: str, times_s: tuple[float, float]) -> None:
        axes.set(title=title, xlabel="Time (s)", ylabel=self._label, xlim=times_s)
        if clock_start(self._survey.scan) and (began := self._source.time_at(self._event.start)):
            origin_s = began.timestamp() - self._source.elapsed_s(self._event.start)
            first_s, last_s = np.add(times_s, origin_s)
            clock_axis(axes, first_s, last_s, partial(add, -origin_s), most=3)
