"""Results for other programs: CSV, JSON and SigMF annotations."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bandwatch.analysis.comparison.comparison import Comparison
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.scores import SCORES
from bandwatch.dsp.measurements import Spectrum
from bandwatch.errors import BandwatchError
from bandwatch.files import replacing
from bandwatch.glimpse import Search
from bandwatch.recordings.annotating import EXTENSION, annotation, describe, write_metadata
from bandwatch.recordings.formats import sigmf
from bandwatch.recordings.outputs import check_outputs
from bandwatch.recordings.spreadsheet import write_sheet
from bandwatch.survey.survey import Survey, modulation_of, owners, ranked_emitters
from bandwatch.units import Levels, format_iso

EVENT_COLUMNS = (
    "file", "start_s", "duration_s", "center_hz", "bandwidth_hz", "peak_dbfs", "score",
    "above_normal_db", "reason", "emitter", "start_utc", "peak_dbm", "modulation", "verdict",
    "note", "clip", "peak_hz", "power_dbfs", "emitter_name", "latitude_deg", "longitude_deg",
)  # fmt: skip
CHANGE_COLUMNS = (
    "center_hz", "bandwidth_hz", "before_db", "after_db", "change_db", "change", "what",
)  # fmt: skip
FRAME_COLUMNS = ("file", "start_sample", "sample_count", *SCORES, "flagged")

_Of = tuple[int, str | None, str | None]  # an event's emitter: its number, name and modulation


def write_frames(scans: Iterable[Scan], path: Path | str) -> None:
    check_outputs([Path(path)])
    rows = (
        (
            scan.source.name,
            start,
            stop - start,
            *(round(score, 5) for score in scores),
            int(flagged),
        )
        for scan in scans
        for row, flagged in zip(scan.frames[["start", "stop", *SCORES]], scan.flagged, strict=True)
        for start, stop, *scores in [row.item()]
    )
    write_sheet(Path(path), FRAME_COLUMNS, rows)


def check_events_name(path: Path | None, recording_count: int) -> None:
    if path and path.suffix.lower() == sigmf.META and recording_count != 1:
        raise BandwatchError("SigMF annotations are for one recording. Export CSV or JSON instead.")


def write_events(surveys: Sequence[Survey], path: Path | str) -> None:
    """JSON or SigMF annotations if the name ends so, else CSV."""
    check_outputs([path := Path(path)])
    ranked = enumerate(ranked_emitters(surveys), 1)
    owner, emitters = owners(surveys), dict[int, _Of]()
    for number, emitter in ranked:
        emitters |= dict.fromkeys(
            map(id, emitter.events),
            (number, emitter.name or None, modulation_of(emitter, owner) or None),
        )
    rows = (row for survey in surveys for row in _event_rows(survey, emitters))
    if path.suffix.lower() == sigmf.META:
        _write_annotations(surveys, path)
    elif path.suffix.lower() == ".json":
        with replacing(path) as draft:
            events = [dict(zip(EVENT_COLUMNS, row, strict=True)) for row in rows]
            draft.write_text(json.dumps(events, indent=1), encoding="utf-8")
    else:
        write_sheet(path, EVENT_COLUMNS, rows)


def write_spectrum(spectrum: Spectrum, levels: Levels, path: Path) -> None:
    columns = {
        "frequency_hz": spectrum.frequencies_hz,
        "mean_dbfs": spectrum.mean_dbfs,
        "max_dbfs": spectrum.max_dbfs,
    }
    if levels.offset_db is not None:
        columns |= {
            "mean_dbm": levels.shift(spectrum.mean_dbfs),
            "max_dbm": levels.shift(spectrum.max_dbfs),
        }
    # A sweep has no power at all between its ranges.
    is_shown = (spectrum.peak_power > 0) | (not spectrum.peak_power.any())
    write_sheet(
        path,
        list(columns),
        zip(*(column[is_shown].round(3).tolist() for column in columns.values()), strict=True),
    )


def write_changes(comparison: Comparison, path: Path | str) -> None:
    check_outputs([Path(path)])
    rows = (
        (
            _hz(each.center_hz),
            _hz(each.bandwidth_hz),
            *(round(db, 2) for db in (each.before_db, each.after_db, each.change_db)),
            str(each.change),
            str(each.what),
        )
        for each in comparison.changes
    )
    write_sheet(path, CHANGE_COLUMNS, rows)


def write_searches(searches: Iterable[Search], path: Path) -> None:
    header = (
        "start_sample",
        "probability",
        "detected",
        "frequency_hz",
        "symbol_rate_hz",
        "sample_count",
    )
    rows = (
        (
            s.start_sample,
            round(s.probability, 5),
            int(s.detected),
            _hz(s.frequency_hz),
            _hz(s.symbol_rate_hz),
            s.sample_count,
        )
        for s in searches
    )
    write_sheet(path, header, rows)


def _hz(value: float | None) -> float | None:
    return None if value is None else round(value, 1)


def _event_rows(survey: Survey, emitters: dict[int, _Of]) -> Iterator[tuple[object, ...]]:
    """`emitters` is by each event's `id`."""
    source, levels = survey.scan.source, survey.levels
    for event, place in zip(survey.events, survey.places_deg.round(7).tolist(), strict=True):
        time, review = source.time_at(event.start), survey.notes.review(event)
        clip = survey.notes.clips.get(event.number)
        emitter, name, modulation = emitters.get(id(event), (None, None, None))
        yield (
            source.name,
            round(survey.scan.start_s(event), 9),
            round(event.duration_s, 9),
            _hz(event.center_hz),
            _hz(event.bandwidth_hz),
            round(event.peak_dbfs, 2),
            round(event.score, 3),
            round(event.above_normal_db, 2),
            str(event.reason),
            emitter,
            format_iso(time) if time else None,
            None if levels.offset_db is None else round(levels.shift(event.peak_dbfs), 2),
            modulation,
            str(review.verdict),
            review.note,
            clip.name if clip else None,
            _hz(event.center_hz if event.peak_hz is None else event.peak_hz),
            None if event.power_dbfs is None else round(event.power_dbfs, 2),
            name,
            *(None if math.isnan(angle) else angle for angle in place),
        )


def _write_annotations(surveys: Sequence[Survey], path: Path) -> None:
    check_events_name(path, len(surveys))
    survey, source = surveys[0], surveys[0].scan.source
    document = describe(source)
    document["global"]["core:metadata_only"] = True
    if fields := sigmf.track_fields(survey.track.as_fixes()):
        document["global"] |= fields | {"core:extensions": [EXTENSION]}
    for event in survey.events:
        label, review = event.as_label(source), survey.notes.review(event)
        label = replace(
            label, comment="; ".join(filter(None, (label.comment, review.verdict, review.note)))
        )
        document["annotations"].append(
            annotation(label, source.segment_at(event.start).origin_hz)
            | {"core:generator": "Bandwatch"}
        )
    write_metadata(path, document)
