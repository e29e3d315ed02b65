"""Frame scores as they are stored: blocks of rows, each with the names and types of its columns.

A watch's take less room than a file's. Its scores are rounded, a block keeps only some of many
detections, and each block has summaries, from which a week is drawn without reading it all.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.scores import FRAME_FIELDS, FrameScores, condensed
from bandwatch.dsp.bands import overlap
from bandwatch.store.packing import compress, decompress, pack_array, unpack_array

BLOCK_FRAMES = 1024  # at most: the least that is read for a stretch is a block at each end
SUMMARY_FRAMES = 32, BLOCK_FRAMES  # that a row of each summary stands for

_STEPS = {"score": 2**-10, "level_db": 2**-6, "gain_db": 2**-6, "unlike_share": 2**-7}
_SIGNIFICANT_BITS = 12  # of the other scores
_MOST_DETECTIONS, _MOST_AT_ONCE = 64, 4  # in a watch's block; and beyond that, in a summary's row

_WITHIN = """
    start < ?2 AND start >= (SELECT coalesce(max(start), 0) FROM {table} WHERE start <= ?1 {also})
    {also} ORDER BY start
"""


def add_scores(
    database: Connection, scores: FrameScores, model: int, frame_samples: int, *, is_watch: bool
) -> None:
    """They follow all that is there, and fill up its last block. `model` is a row of `models`."""
    columns, block_samples = json.dumps(FRAME_FIELDS.descr), BLOCK_FRAMES * frame_samples
    database.execute("INSERT OR IGNORE INTO layouts (columns) VALUES (?)", (columns,))
    (layout,) = database.execute("SELECT id FROM layouts WHERE columns = ?", (columns,)).fetchone()
    edges = np.flatnonzero(np.diff(scores.frames["start"] // block_samples)) + 1
    for frames in filter(len, np.split(scores.frames, edges)):
        start, stop = int(frames["start"][0]), int(frames["stop"][-1])
        block = scores.within(range(start, stop))
        query = "SELECT start, model FROM frames ORDER BY start DESC LIMIT 1"
        for last_start, last_model in database.execute(query).fetchall():
            if (last_start // block_samples, last_model) == (start // block_samples, model):
                block = FrameScores.join([*blocks(database, range(last_start, start)), block])
                start = last_start
        if is_watch:
            block = FrameScores(_rounded(block.frames), _thinned(block.detections, frame_samples))
            for size in SUMMARY_FRAMES:
                summary = condensed(block.frames, size * frame_samples)
                rows = pack_array(summary) if size < BLOCK_FRAMES else summary.tobytes()
                query = "REPLACE INTO frame_summaries VALUES (?, ?, ?, ?)"
                database.execute(query, (size, start, layout, rows))
        packed = pack_array(block.frames), compress(msgspec.msgpack.encode(block.detections))
        query = "REPLACE INTO frames VALUES (?, ?, ?, ?, ?, ?, 1)"
        database.execute(query, (start, stop, model, layout, *packed))


def blocks(database: Connection, samples: range) -> Iterator[FrameScores]:
    """Those that may share a sample with these, in order."""
    query = f"""
        SELECT columns, rows, detections, is_packed FROM frames JOIN layouts ON id = layout
        WHERE {_WITHIN.format(table="frames", also="")}
    """
    for columns, rows, found, is_packed in database.execute(query, (samples.start, samples.stop)):
        layout = _layout(columns)
        frames = unpack_array(rows, layout) if is_packed else np.frombuffer(rows, layout)
        detections = decompress(found) if is_packed else found
        yield FrameScores(
            _by_name(frames), msgspec.msgpack.decode(detections, type=list[Detection])
        )


def summaries(database: Connection, samples: range, row_frames: int) -> Iterator[NDArray[Any]]:
    """Likewise, with rows that stand for so many frames. Only a watch has them."""
    query = f"""
        SELECT columns, rows FROM frame_summaries JOIN layouts ON id = layout
        WHERE {_WITHIN.format(table="frame_summaries", also="AND row_frames = ?3")}
    """
    found = database.execute(query, (samples.start, samples.stop, row_frames))
    for columns, members in groupby(found, key=itemgetter(0)):
        if row_frames < BLOCK_FRAMES:
            yield from (_by_name(unpack_array(rows, _layout(columns))) for _, rows in members)
        else:  # a row or two for each block, which packing would only make longer
            yield _by_name(np.frombuffer(b"".join(rows for _, rows in members), _layout(columns)))


def _rounded(frames: NDArray[Any]) -> NDArray[Any]:
    frames = frames.copy()
    for name, step in _STEPS.items():
        frames[name] = np.rint(frames[name] / step) * step
    for name in ("noise_attention", "reconstruction_error"):
        fraction, exponent = np.frexp(frames[name])
        whole = np.rint(np.ldexp(fraction, _SIGNIFICANT_BITS))
        frames[name] = np.ldexp(whole, exponent - _SIGNIFICANT_BITS)
    return frames


def _thinned(detections: list[Detection], frame_samples: int) -> list[Detection]:
    """The best in each of a few bands, about once a second. Events were made from them all."""
    if len(detections) <= _MOST_DETECTIONS:
        return detections
    row_samples, kept = SUMMARY_FRAMES[0] * frame_samples, list[Detection]()
    for _, members in groupby(detections, key=lambda found: found.start // row_samples):
        best = list[Detection]()
        for found in sorted(members, key=lambda found: -found.score):
            if len(best) < _MOST_AT_ONCE and all(
                overlap(found.band_hz, each.band_hz) <= 0 for each in best
            ):
                best.append(found)
        kept += sorted(best, key=lambda found: found.start)
    return kept


def _by_name(stored: NDArray[Any]) -> NDArray[Any]:
    """A column that the block lacks is NaN, or 0 for a count."""
    if stored.dtype == FRAME_FIELDS:
        return stored
    frames = np.zeros(len(stored), FRAME_FIELDS)
    for name in FRAME_FIELDS.names or ():
        blank = np.nan if FRAME_FIELDS[name].kind == "f" else 0
        frames[name] = stored[name] if name in (stored.dtype.names or ()) else blank
    return frames


@lru_cache(maxsize=8)
def _layout(columns: str) -> np.dtype[Any]:
    return np.dtype([(name, kind) for name, kind in json.loads(columns)])
