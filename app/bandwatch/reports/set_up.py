"""What a report says of the job, the receiver and the quality of the data."""

from collections.abc import Iterator, Sequence
from heapq import nlargest

import numpy as np

from bandwatch.anomaly.coverage import Coverage
from bandwatch.anomaly.scan import Scan
from bandwatch.reports.document import Element, Facts, Heading, Table, Text
from bandwatch.reports.map import place_of
from bandwatch.reports.wording import MOST_NOTICES, Wording, calibration
from bandwatch.sources.lapse import Lapse
from bandwatch.sources.samples import samples_of
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.survey.survey import Survey
from bandwatch.units import (
    counted,
    format_hz,
    format_rate,
    format_seconds,
    format_utc,
)

_LISTED_LAPSES, _LISTED_GAINS = 10, 8
_CLIPPED_SHARE = 1e-4  # of a frame's values, from which it counts as clipped


def set_up(surveys: Sequence[Survey], coverage: Coverage) -> Iterator[Element]:
    first, wording, scans = surveys[0], Wording(surveys), [survey.scan for survey in surveys]
    details, source = first.notes.details, first.scan.source
    ignored = sorted({band for survey in surveys for band in survey.notes.ignored_bands})
    facts = {
        "Operator": details.operator,
        "Site": details.site,
        "Position": "; ".join(filter(None, (details.position, place_of(first)))),
        "Notes": details.notes,
        "Receiver": details.receiver or source.hardware or "not recorded",
        "Antenna": details.antenna or "not recorded",
        "Gain": _gains(scans),
        **_receiver(first.scan),
        "Limit line": _limit(first.scan, wording),
        "Calibration": calibration(source, details),
        "Time observed": coverage.summary,
        "Clipping": _clipping(scans),
        "Blind spot": _blind_spot(first, wording),
        "Ignored bands": "; ".join(map(wording.band, ignored)),
    }
    yield Heading("Job, set-up and data quality")
    yield Facts({name: value for name, value in facts.items() if value})
    notices = [f"{s.source.name}: {n}" for s in scans for n in (*s.source.notices, *s.notices)]
    yield from map(Text, notices[:MOST_NOTICES])
    yield from _lapses(scans, wording)


def _gains(scans: Sequence[Scan]) -> str:
    gains_db = {
        segment.gain_db
        for scan in scans
        for segment in scan.source.segments_within(scan.samples.start, scan.samples.stop)
        if segment.gain_db is not None
    }
    return ", ".join(f"{db:g} dB" for db in sorted(gains_db)[:_LISTED_GAINS]) or "not recorded"


def _receiver(scan: Scan) -> dict[str, str]:
    source, rbw = scan.source, format_hz(scan.model.tuning.rbw_hz, digits=3)
    if isinstance(source, SpectraSource):
        return {"Sweep": f"{source.grid}, in {counted(len(source.grid.hops), 'hop')}"}
    rate = f"{format_rate(source.sample_rate_hz)}, {samples_of(source).datatype}"
    return {"Sample rate": rate, "Detector's RBW": rbw}


def _limit(scan: Scan, wording: Wording) -> str:
    if (limit := scan.limit) is None:
        return ""
    rbw_hz = scan.source.spectra(limit.resolution(scan.source.sample_rate_hz)).rbw_hz
    band_hz = np.clip(limit.band_hz, *scan.model.tuning.band_hz).tolist()
    detector = scan.model.grid.detector if scan.model.grid else limit.detector
    return (
        f"{limit}, from {wording.band(band_hz)}; "
        f"{detector} detector, RBW {format_hz(rbw_hz, digits=3)}"
    )


def _clipping(scans: Sequence[Scan]) -> str:
    is_clipped = np.concatenate([scan.frames["clipped_share"] for scan in scans]) > _CLIPPED_SHARE
    if not is_clipped.any():
        return "none" if scans[0].source.level_unit == "dBFS" else "not recorded"
    return "at times" if scans[0].is_condensed else f"in {is_clipped.mean():.1%} of frames"


def _blind_spot(survey: Survey, wording: Wording) -> str:
    source, model = survey.scan.source, survey.scan.model
    if isinstance(source, SpectraSource):
        return source.sweep_note
    return (
        f"a steady carrier under {survey.levels.format(model.dc_limit_dbfs)} at "
        f"{wording.frequency(model.tuning.center_frequency_hz or 0)}, which is taken for the DC "
        "offset"
    )


def _lapses(scans: Sequence[Scan], wording: Wording) -> Iterator[Element]:
    lapses = [(scan, lapse) for scan in scans for lapse in scan.lapses]
    if not lapses:
        return
    listed = nlargest(_LISTED_LAPSES, range(len(lapses)), lambda i: lapses[i][1].duration_s)
    of_all = f": the {len(listed)} longest of {len(lapses):,}" if lapses[len(listed) :] else ""
    yield Heading(f"Time not observed{of_all}", 3)
    rows = [
        [_start(scan, lapse, wording), format_seconds(lapse.duration_s), lapse.cause.description]
        for scan, lapse in (lapses[index] for index in sorted(listed))
    ]
    yield Table(["From", "For", "Why"], rows, [3, 1, 3])


def _start(scan: Scan, lapse: Lapse, wording: Wording) -> str:
    is_gap = lapse.start == lapse.stop
    if is_gap and lapse.start == scan.samples.start and scan.watched:
        return format_utc(scan.watched.began)
    # A sweep lasts until the next is due, and the gap begins then.
    return wording.time(scan.source, lapse.start - is_gap, is_gap / scan.source.sample_rate_hz)
