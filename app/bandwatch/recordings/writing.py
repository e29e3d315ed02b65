"""Writing SigMF recordings that open whole however the writing ends."""

import hashlib
import os
import time
from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np

from bandwatch.dsp.block import Block
from bandwatch.errors import BandwatchError
from bandwatch.progress import Progress, silent
from bandwatch.recordings.annotating import EXTENSION, annotation, write_metadata
from bandwatch.recordings.formats import sigmf
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.labels import Label
from bandwatch.sources.lapse import Cause
from bandwatch.sources.samples import SampleSource
from bandwatch.sources.track import Fix
from bandwatch.units import format_iso

_FIXES_WAIT_S = 10  # of a track, which is the most that a power cut loses
_METADATA_SHARE = 0.05  # of the time, which is the most that rewriting the metadata may take
_PROGRESS_SAMPLES = 1 << 22


def pair(stem: Path | str) -> tuple[Path, Path]:
    """The metadata's path and the samples'. A stem may have dots of its own, as 433.92M has."""
    name = str(stem).removesuffix(sigmf.META).removesuffix(sigmf.DATA).removesuffix(sigmf.ARCHIVE)
    return Path(name + sigmf.META), Path(name + sigmf.DATA)


class Writer:
    """Copies stretches of a source, in order. The metadata is on disk before the samples are."""

    def __init__(
        self, stem: Path | str, source: SampleSource, labels: list[Label] | None = None
    ) -> None:
        self.meta_path, self.data_path = pair(stem)
        self.sample_count = 0
        self._source, self._labels, self._next = source, labels or [], -1
        self._captures: list[dict[str, Any]] = []
        self._fixes, self._saved_fixes = dict[float, Fix](), 0
        self._missed, self._saved_captures, self._save_after = 0, 0, 0.0
        self._digest, self._outage_s = hashlib.sha256(), 0.0
        # SigMF has no 24-bit type and no reduced full scale, so such samples are widened.
        stored = source.datatype
        plain = stored.bits != 24 and stored.full_scale is None
        kind, bits = (stored.kind, stored.bits) if plain else ("f", 32)
        self._datatype, self._is_plain = Datatype(stored.is_complex, kind, bits), plain
        try:
            if self.meta_path.exists():
                raise FileExistsError
            self._file = self.data_path.open("xb", buffering=0)
        except FileExistsError as error:
            raise BandwatchError(
                f"{self.meta_path.stem} exists, and a recording is never overwritten. "
                "Choose another name."
            ) from error
        except OSError as error:
            raise self._failure(error) from error

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self.close()

    @property
    def sha256(self) -> str:
        return self._digest.hexdigest()

    @property
    def capture_count(self) -> int:
        return len(self._captures)

    @property
    def gap_count(self) -> int:
        return sum(capture.get("bandwatch:gap") != Cause.CLOCK for capture in self._captures[1:])

    def copy(self, start: int, stop: int, *, hashed: bool = False) -> None:
        for first, last in self._source.spans(start, stop):
            for block in self._source.blocks(first, last):
                if first != self._next or first == self._source.segment_at(first).start:
                    self._begin_capture(first)
                self._fixes |= {
                    fix.time_s: fix
                    for fix in self._source.track_of(range(first, first + len(block))).as_fixes()
                }
                late_s = time.monotonic() - self._save_after
                if (self._saved_captures < len(self._captures) and late_s > 0) or (
                    self._saved_fixes < len(self._fixes) and late_s > _FIXES_WAIT_S
                ):
                    self._save_metadata()
                self._write(block, hashed)
                first = self._next = first + len(block)

    def close(self, outage_s: float = 0.0) -> None:
        """`outage_s` is the time for which samples were awaited after the last."""
        self._file.close()
        self._outage_s = outage_s
        if not self.sample_count:
            self.data_path.unlink(missing_ok=True)
            self.meta_path.unlink(missing_ok=True)
        elif self._saved_captures < len(self._captures):
            try:
                self._save_metadata()
            except BandwatchError:  # samples after a gap that is not marked would have false times
                self.sample_count = self._captures[self._saved_captures]["core:sample_start"]
                os.truncate(self.data_path, self.sample_count * self._datatype.sample_bytes)
                raise
        elif outage_s or self._saved_fixes < len(self._fixes):
            self._save_metadata()

    def _begin_capture(self, start: int) -> None:
        source = self._source
        segment = source.segment_at(start)
        if self._captures:
            passed = source.segments_within(self._next - 1, start + 1)[1:]
            self._missed += start - self._next + sum(each.lost_before for each in passed)
        capture: dict[str, Any] = {
            "core:sample_start": self.sample_count,
            "core:global_index": self.sample_count + self._missed,
        }
        if segment.center_frequency_hz is not None:
            capture["core:frequency"] = segment.center_frequency_hz
        if moment := source.time_at(start):
            capture["core:datetime"] = format_iso(moment)
        if position := source.position_at(start):
            capture["core:geolocation"] = sigmf.point(position)
        if segment.gain_db is not None:
            capture["bandwatch:gain_db"] = segment.gain_db
        if self._captures and (gap := segment.gap if start == self._next else Cause.BEHIND):
            capture["bandwatch:gap"] = gap
        is_retuned = not self._captures or self._captures[-1].get("core:frequency") != capture.get(
            "core:frequency"
        )
        self._captures.append(capture)
        if is_retuned:
            self._save_metadata()

    def _save_metadata(self) -> None:
        source, began = self._source, time.monotonic()
        info = {
            "core:version": sigmf.VERSION,
            "core:datatype": str(self._datatype),
            "core:sample_rate": source.sample_rate_hz,
            "core:recorder": "Bandwatch",
            "core:extensions": [EXTENSION],
        } | ({"core:hw": source.hardware} if source.hardware else {})
        if source.dbm_offset_db is not None:
            info["bandwatch:dbm_offset_db"] = source.dbm_offset_db
        if self._outage_s:
            info["bandwatch:final_outage_s"] = self._outage_s
        info |= sigmf.track_fields(list(self._fixes.values()))
        notes = [annotation(label, self._tuned_hz(label.start)) for label in self._labels]
        write_metadata(
            self.meta_path, {"global": info, "captures": self._captures, "annotations": notes}
        )
        # With thousands of gaps, rewriting it for each would take all the time that there is.
        self._saved_captures, self._saved_fixes = len(self._captures), len(self._fixes)
        self._save_after = began + (time.monotonic() - began) / _METADATA_SHARE

    def _tuned_hz(self, written: int) -> float | None:
        begun = bisect_right(self._captures, written, key=itemgetter("core:sample_start"))
        return self._captures[max(0, begun - 1)].get("core:frequency")

    def _write(self, block: Block, hashed: bool) -> None:
        values = block.values if self._is_plain else block.samples()
        rest = np.ascontiguousarray(values).reshape(-1).view(np.uint8).data
        if hashed:
            self._digest.update(rest)
        try:
            while len(rest):
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            whole = self._file.tell() // self._datatype.sample_bytes
            self._file.truncate(whole * self._datatype.sample_bytes)
            self.sample_count = whole
            raise self._failure(error) from error
        self.sample_count += len(block)

    def _failure(self, error: OSError) -> BandwatchError:
        kept = " What was written so far is kept." * bool(self.sample_count)
        return BandwatchError(f"Cannot write {self.data_path}: {error.strerror}.{kept}")


def export_samples(
    source: SampleSource,
    samples: range,
    stem: Path | str,
    progress: Progress = silent,
    labels: Sequence[Label] = (),
) -> Writer:
    """Save a stretch as its own recording, with the source's labels and these where they touch."""
    held = list(source.spans(samples.start, samples.stop))
    with Writer(stem, source, _moved([*source.labels, *labels], held)) as writer:
        for start in samples[::_PROGRESS_SAMPLES]:
            writer.copy(start, min(samples.stop, start + _PROGRESS_SAMPLES), hashed=True)
            progress("Saving samples", (start - samples.start) / len(samples))
    if not writer.sample_count:
        raise BandwatchError("Those samples are no longer held. Choose a more recent stretch.")
    return writer


def _moved(labels: list[Label], spans: list[tuple[int, int]]) -> list[Label]:
    """To where they lie once these spans are joined, without those that touch none."""
    if not (labels and spans):
        return []
    joins = np.cumsum([0, *(stop - start for start, stop in spans)])
    labels = sorted(labels, key=lambda label: label.start)
    edges = [(label.start, label.stop) for label in labels]
    places = np.interp(edges, np.ravel(spans), joins.repeat(2)[1:-1]).astype(np.int64)
    return [
        Label(start, stop, label.text, label.offsets_hz, label.comment)
        for label, (start, stop) in zip(labels, places.tolist(), strict=True)
        if start < stop
    ]
