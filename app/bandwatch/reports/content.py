"""What a report says. Recordings appear by name only, so that no folder or user name leaks."""

from collections.abc import Collection, Iterator, Sequence
from heapq import nlargest

import numpy as np

from bandwatch.anomaly.coverage import Coverage
from bandwatch.anomaly.evaluation import SCORE_TITLES, evaluate
from bandwatch.anomaly.model_file import model_hash
from bandwatch.anomaly.scan import Scan
from bandwatch.dsp.bands import shifted
from bandwatch.errors import BandwatchError
from bandwatch.progress import Progress
from bandwatch.reports import figures
from bandwatch.reports.document import Element, Facts, Heading, Picture, Table, Text
from bandwatch.reports.emitters import EmitterSection
from bandwatch.reports.finding import finding
from bandwatch.reports.history import history
from bandwatch.reports.map import place_of, where
from bandwatch.reports.measurements import measurements
from bandwatch.reports.reservations import caveats, reservations
from bandwatch.reports.wording import Wording, calibration, written_by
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

_LISTED_LAPSES = 10
_OVERVIEWS, _LISTED_RECORDINGS = 3, 200


class Report:
    def __init__(
        self,
        surveys: Sequence[Survey],
        anomaly_labels: Collection[str],
        table_name: str,
        unscanned: Sequence[str],
    ) -> None:
        scans = [survey.scan for survey in surveys if survey.scan.model.is_learned]
        if len({(scan.model.profile, scan.threshold) for scan in scans}) > 1 or 0 < len(
            scans
        ) < len(surveys):
            raise BandwatchError(
                "These scans differ in model or threshold. Scan the session again."
            )
        self._unscanned = unscanned
        self._surveys, self._anomaly_labels, self._table_name = surveys, anomaly_labels, table_name
        self._first = surveys[0]
        self._coverage = sum((survey.scan.coverage for survey in surveys), Coverage())
        wording = Wording(surveys)
        self._frequency, self._time = wording.frequency, wording.time
        self._model, self._details = self._first.scan.model, self._first.notes.details
        self._emitters = EmitterSection(surveys, table_name)

    def blocks(self, progress: Progress) -> Iterator[Element]:
        yield from self._first_page()
        yield from self._emitters.blocks(progress)
        yield from measurements([(s.scan.source, s.levels) for s in self._surveys], progress)
        for survey in self._surveys[:_OVERVIEWS]:
            yield from where(survey)
        yield from self._job()
        yield from self._overviews(progress)
        if len(self._surveys) == 1:
            yield from history(self._first)
        yield from self._method()
        yield from self._emitters.appendix()

    def _first_page(self) -> Iterator[Element]:
        scans, site = [survey.scan for survey in self._surveys], self._details.site
        yield Heading("Spectrum anomaly report" + f": {site}" * bool(site), 1)
        # A model of another site or gain puts all that follows in doubt, so that is said first.
        doubts = caveats(scans)[: any(scan.is_mismatched for scan in scans)]
        lead = finding(self._surveys, self._emitters, self._coverage)
        yield Text(" ".join([*doubts, lead]), is_lead=True)
        yield from reservations(scans, self._coverage, self._unscanned)
        yield Heading("What was examined" + " and found" * bool(self._emitters.standing), 3)
        tuning = self._model.tuning
        low_hz, high_hz = shifted(self._first.scan.source.span_hz, tuning.center_frequency_hz or 0)
        unknown = " from the tuned frequency, which is unknown" * (
            tuning.center_frequency_hz is None
        )
        ranges_hz = self._model.grid.ranges_hz if self._model.grid else [(low_hz, high_hz)]
        names = [survey.scan.source.name for survey in self._surveys]
        yield Facts(
            {
                "Recording": names[0]
                if len(names) == 1
                else f"{names[0]} and {len(names) - 1} more",
                "When": self._span(),
                "Band": "; ".join(" to ".join(map(self._frequency, r)) for r in ranges_hz[:20])
                + unknown,
            }
        )
        yield from self._emitters.summary()
        if count := sum(len(survey.events) for survey in self._surveys):
            own = ", the receiver's own among them" * any(s.conditions for s in self._surveys)
            yield Text(f"{self._table_name} lists every event{own}: {count:,} in all.")

    def _limit(self) -> dict[str, str]:
        scan = self._first.scan
        if (limit := scan.limit) is None:
            return {}
        rbw_hz = scan.source.spectra(limit.resolution(scan.source.sample_rate_hz)).rbw_hz
        band_hz = np.clip(limit.band_hz, *scan.model.tuning.band_hz).tolist()
        detector = scan.model.grid.detector if scan.model.grid else limit.detector
        return {
            "Limit line": f"{limit}, from {' to '.join(map(self._frequency, band_hz))}; "
            f"{detector} detector, RBW {format_hz(rbw_hz, digits=3)}"
        }

    def _job(self) -> Iterator[Element]:
        details, source = self._details, self._first.scan.source
        scans = [survey.scan for survey in self._surveys]
        gains = sorted(
            {
                segment.gain_db
                for scan in scans
                for segment in scan.source.segments_within(scan.samples.start, scan.samples.stop)
                if segment.gain_db is not None
            }
        )
        clipped = np.concatenate([scan.frames["clipped_share"] for scan in scans]) > 1e-4
        ignored = sorted({band for survey in self._surveys for band in survey.notes.ignored_bands})
        facts = {
            "Operator": details.operator,
            "Site": details.site,
            "Position": "; ".join(filter(None, (details.position, place_of(self._first)))),
            "Notes": details.notes,
            "Receiver": details.receiver or source.hardware or "not recorded",
            "Antenna": details.antenna or "not recorded",
            "Gain": ", ".join(f"{gain:g} dB" for gain in gains[:8]) or "not recorded",
            **self._receiver(),
            **self._limit(),
            "Calibration": calibration(source, details),
            "Time observed": self._coverage.summary,
            "Clipping": (
                "at times" if scans[0].is_condensed else f"in {clipped.mean():.1%} of frames"
            )
            if clipped.any()
            else "none"
            if source.level_unit == "dBFS"
            else "not recorded",
            "Blind spot": self._blind_spot(),
            "Ignored bands": "; ".join(" to ".join(map(self._frequency, band)) for band in ignored),
        }
        yield Heading("Job, set-up and data quality")
        yield Facts({name: value for name, value in facts.items() if value})
        notices = [f"{s.source.name}: {n}" for s in scans for n in (*s.source.notices, *s.notices)]
        yield from map(Text, notices[:20])
        yield from self._lapses()

    def _receiver(self) -> dict[str, str]:
        source, rbw = self._first.scan.source, format_hz(self._model.tuning.rbw_hz, digits=3)
        if isinstance(source, SpectraSource):
            return {"Sweep": f"{source.grid}, in {counted(len(source.grid.hops), 'hop')}"}
        rate = f"{format_rate(source.sample_rate_hz)}, {samples_of(source).datatype}"
        return {"Sample rate": rate, "Detector's RBW": rbw}

    def _blind_spot(self) -> str:
        source, model = self._first.scan.source, self._model
        if isinstance(source, SpectraSource):
            return source.sweep_note
        return (
            f"a steady carrier under {self._first.levels.format(model.dc_limit_dbfs)} at "
            f"{self._frequency(model.tuning.center_frequency_hz or 0)}, which is taken for the DC "
            "offset"
        )

    def _lapses(self) -> Iterator[Element]:
        lapses = [(s.scan, lapse) for s in self._surveys for lapse in s.scan.lapses]
        if not lapses:
            return
        listed = nlargest(_LISTED_LAPSES, range(len(lapses)), lambda i: lapses[i][1].duration_s)
        of_all = f": the {len(listed)} longest of {len(lapses):,}" if lapses[len(listed) :] else ""
        yield Heading(f"Time not observed{of_all}", 3)
        rows = [
            [
                self._lapse_start(scan, lapse),
                format_seconds(lapse.duration_s),
                lapse.cause.description,
            ]
            for scan, lapse in (lapses[index] for index in sorted(listed))
        ]
        yield Table(["From", "For", "Why"], rows, [3, 1, 3])

    def _lapse_start(self, scan: Scan, lapse: Lapse) -> str:
        is_gap = lapse.start == lapse.stop
        if is_gap and lapse.start == scan.samples.start and scan.watched:
            return format_utc(scan.watched.began)
        return self._time(scan.source, lapse.start - is_gap)

    def _overviews(self, progress: Progress) -> Iterator[Element]:
        ranked = sorted(
            self._surveys, key=lambda survey: -survey.scan.frames["score"].max(initial=0)
        )
        drawn = [survey for survey in ranked[:_OVERVIEWS] if len(survey.scan.frames)]
        if drawn:
            yield Heading("The whole band")
        for index, survey in enumerate(drawn):
            progress("Drawing the report", 0.1 * index)
            png, is_complete = figures.overview(survey)
            caption = (
                f"{survey.scan.source.name}: the waterfall with events boxed, "
                + "the scores with the threshold, " * self._model.is_learned
                + "and the spectrum."
            )
            if not is_complete:
                caption += " The pictures are drawn from part of the samples; all were scanned."
            if not (survey.scan.source.can_scan or survey.scan.source.archive):
                caption += " Grey time was scored, but a run keeps samples only around its events."
            if survey.scan.lapses:
                caption += " Red stripes are time that was not observed."
            yield Picture(png, caption)
        if len(ranked) > 1:
            rows = [
                [
                    s.scan.source.name,
                    format_seconds(s.scan.coverage.observed_s),
                    f"{s.scan.frames['score'].max(initial=0):.1f}",
                    f"{len(s.events):,}",
                ]
                for s in ranked[:_LISTED_RECORDINGS]
            ]
            yield Table(["Recording", "Observed", "Highest score", "Events"], rows, [4, 1, 1, 1])

    def _method(self) -> Iterator[Element]:
        model, threshold = self._model, self._first.scan.threshold
        yield Heading("Method")
        if self._first.scan.limit:
            yield Text(
                "All that was observed was set against the limit line. Each crossing is an event."
            )
        if not model.is_learned:
            yield Facts({"Written by": written_by()})
            return
        yield Text(
            "A variational autoencoder learned the site's normal spectrum. Each "
            f"{'sweep' if model.grid else 'frame'} of {format_seconds(model.tuning.frame_s)} is "
            "scored by how rare its like was in the normal session, so a higher score is a rarer "
            "frame. Frames "
            "over the threshold are merged into events, and repeats of an event into emitters."
        )
        yield Facts(
            {
                "Normal session": " ".join([model.describe(), *model.notices]),
                "Model SHA-256": "\n".join(self._revisions()) or model_hash(model),
                "Threshold": f"{threshold:.2f}",
                "False events": f"Expect {model.describe_threshold(threshold)}. "
                + model.advice(threshold)
                + f" In this watch: {self._first.dismissals}." * bool(self._first.scan.watched),
                "Written by": written_by(),
            }
        )
        try:
            evaluation = evaluate([survey.scan for survey in self._surveys], self._anomaly_labels)
        except BandwatchError:
            return
        aucs = ", ".join(
            f"{SCORE_TITLES[name].lower()} {roc.auc:.3f}" for name, roc in evaluation.rocs.items()
        )
        yield Picture(
            figures.roc(evaluation),
            f"ROC against the labels. AUC: {aucs}. {evaluation.summary}",
        )
        if len(evaluation.sessions) > 1:
            yield from (Text(each.line) for each in evaluation.sessions[:_LISTED_RECORDINGS])
        yield from map(Text, evaluation.notices)

    def _revisions(self) -> Iterator[str]:
        for scan in (survey.scan for survey in self._surveys):
            for start, model in scan.revisions.items():
                since = self._time(scan.source, start)
                yield f"Revision {model.profile.revision}, from {since}:\n{model_hash(model)}"

    def _span(self) -> str:
        times = [time for survey in self._surveys for time in survey.scan.period if time]
        return (
            f"{format_utc(min(times))} to {format_utc(max(times))}"
            if times
            else "not recorded; times are from the start of the recording"
        )
