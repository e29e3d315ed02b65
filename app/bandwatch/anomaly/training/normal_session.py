"""Choosing and reading the frames that a model learns from."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.features.floor import measure_floors_db
from bandwatch.anomaly.features.frames import Frame, Span, frame_spans, read_frame
from bandwatch.anomaly.features.geometry import COLUMNS, ROWS
from bandwatch.anomaly.features.lines import line_readings_db
from bandwatch.anomaly.features.shapes import Cells, FloorDb, FloorsDb, Readings
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.model import Origin
from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.errors import ModelError
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress
from bandwatch.sources.labels import anomalies, touched
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.source import Source
from bandwatch.units import counted, format_seconds

MIN_FRAMES = 30
MAX_FRAMES = 4096  # from a longer session, runs spread evenly over it are taken
RUN_FRAMES = 8
_SILENCE = 1e-19  # power


@dataclass(frozen=True)
class NormalSession:
    tuning: Tuning
    origin: Origin
    cells: Cells
    floors_db: FloorsDb
    lines_db: Readings
    clipped_shares: Floats  # (frames,)
    centre_powers: Floats  # (frames,) at 0 Hz
    continues: Bools  # (frames,) whether each runs on into the next


def read_normal_session(
    sources: Sequence[SampleSource],
    span: Span | None,
    anomaly_labels: Collection[str],
    progress: Progress,
) -> NormalSession:
    """Read the whole frames within `span` that no anomaly label touches."""
    for tuning in shortenings(_commonest_tuning(sources, span)):
        places, labelled = _normal_places(sources, tuning, span, anomaly_labels)
        if len(places) >= MIN_FRAMES:
            break
    require_enough(len(places), tuning, " outside its labelled anomalies" * bool(labelled))
    notices = [
        f"{source.name} retunes; only its parts at {tuning} were used."
        for source in sources
        if len(tuning.segments(source)) < len(source.segments)
    ]
    if labelled:
        notices.append(f"{counted(labelled, 'frame')} labelled as anomalies were left out.")
    chosen = _thin(places)
    return gather(
        tuning,
        ((sources[index], start) for index, start in chosen.tolist()),
        len(chosen),
        lambda share: progress("Reading the normal session", share),
        origin_of(sources, notices),
    )


def origin_of(sources: Sequence[Source], notices: Sequence[str]) -> Origin:
    names = tuple(source.name for source in sources)
    fingerprints = tuple(source.fingerprint() for source in sources if not source.is_live)
    return Origin(names, fingerprints, sources[0].gain_db, tuple(notices))


def shortenings(tuning: Tuning) -> list[Tuning]:
    """This tuning, and then the same with ever shorter frames."""
    halved = tuning.geometry.halved
    return [tuning, *(shortenings(replace(tuning, geometry=halved)) if halved else [])]


def gather(
    tuning: Tuning,
    places: Iterable[tuple[SampleSource, int]],
    most: int,
    on_share: Callable[[float], None],
    origin: Origin,
    least: int = MIN_FRAMES,
) -> NormalSession:
    """Read up to `most` whole frames, each from a source and a first sample."""
    geometry, count, follows = tuning.geometry, 0, None
    cells = np.empty((most, ROWS, COLUMNS), np.float32)
    floors_db = np.empty((most, geometry.bins), np.float32)
    lines_db = np.empty((most, geometry.line_bins), np.float32)
    clipped, centres, continues = np.empty(most), np.empty(most), np.zeros(most, bool)

    def read(place: tuple[SampleSource, int]) -> tuple[SampleSource, Frame, FloorDb, Floats]:
        source, start = place
        frame = read_frame(source, (start, start + geometry.frame_samples), geometry)
        floors_db = measure_floors_db([frame], geometry)
        return source, frame, floors_db[0], line_readings_db([frame], geometry, floors_db)[0]

    for index, (source, frame, floor_db, line_db) in enumerate(
        ordered_map(read, islice(places, most))
    ):
        on_share((index + 1) / most)
        if not frame.bad_samples and np.all(frame.cells.max(axis=1) > _SILENCE):
            cells[count], floors_db[count], clipped[count] = (
                frame.cells,
                floor_db,
                frame.clipped_share,
            )
            centres[count], lines_db[count] = frame.centre_power, line_db
            continues[count - 1] = follows == (source, frame.start)
            count, follows = count + 1, (source, frame.stop)
    require_enough(count, tuning, " free of silence, gaps and bad samples", least)
    arrays: tuple[NDArray[Any], ...] = cells, floors_db, lines_db, clipped, centres, continues
    return NormalSession(tuning, origin, *(array[:count] for array in arrays))


def _commonest_tuning(sources: Sequence[SampleSource], span: Span | None) -> Tuning:
    first, last = span or (0, 1 << 62)
    samples: Counter[Tuning] = Counter()
    for source in sources:
        for segment in source.segments:
            overlap = min(last, segment.stop) - max(first, segment.start)
            samples[Tuning.of(source, segment)] += max(0, overlap)
    if not samples:
        raise ModelError("There is nothing to train on. Name a recording of a normal session.")
    tuning = samples.most_common(1)[0][0]
    for source in sources:
        if not tuning.segments(source):
            raise ModelError(
                f"{source.name} is at {Tuning.of(source, source.segments[0])}, and the rest of "
                f"the session at {tuning}. Train a model for each."
            )
    return tuning


def _normal_places(
    sources: Sequence[SampleSource],
    tuning: Tuning,
    span: Span | None,
    anomaly_labels: Collection[str],
) -> tuple[Ints, int]:
    """(frames, 2) of a source's number and a first sample; and how many frames were labelled."""
    places, labelled = [], 0
    for index, source in enumerate(sources):
        starts = _whole_frame_starts(source, tuning, span)
        stops = starts + tuning.geometry.frame_samples
        marked = touched(starts, stops, anomalies(source.labels, anomaly_labels))
        labelled += int(marked.sum())
        places.append(np.column_stack([np.full(len(starts), index), starts])[~marked])
    return np.concatenate(places), labelled


def _whole_frame_starts(source: SampleSource, tuning: Tuning, span: Span | None) -> Ints:
    spans = frame_spans(source, tuning, range(*(span or (0, source.sample_count))))
    size = tuning.geometry.frame_samples
    return np.fromiter((start for start, stop in spans if stop - start == size), np.int64)


def _thin(places: Ints) -> Ints:
    if len(places) <= MAX_FRAMES:
        return places
    runs = np.linspace(0, len(places) - RUN_FRAMES, MAX_FRAMES // RUN_FRAMES).astype(np.int64)
    return np.take(places, (runs[:, None] + np.arange(RUN_FRAMES)).ravel(), axis=0)


def require_enough(count: int, tuning: Tuning, which: str, least: int = MIN_FRAMES) -> None:
    if count < least:
        needed_s = least * tuning.frame_s * 1.005  # so that three digits never round it down
        raise ModelError(
            f"The session is too short to learn from: it has {counted(count, 'frame')}{which}, and "
            f"{least} {'are' if least > 1 else 'is'} needed. Give it at least "
            f"{format_seconds(needed_s)} of normal signal."
        )
