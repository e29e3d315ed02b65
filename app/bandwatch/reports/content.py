"""What a report says. Recordings appear by name only, so that no folder or user name leaks."""

from collections.abc import Collection, Iterator, Sequence

from bandwatch.anomaly.coverage import Coverage
from bandwatch.dsp.bands import shifted
from bandwatch.errors import BandwatchError
from bandwatch.progress import Progress
from bandwatch.reports import figures
from bandwatch.reports.document import Element, Facts, Heading, Picture, Table, Text
from bandwatch.reports.emitters import EmitterSection
from bandwatch.reports.finding import finding
from bandwatch.reports.history import history
from bandwatch.reports.map import where
from bandwatch.reports.measurements import measurements
from bandwatch.reports.method import method
from bandwatch.reports.reservations import caveats, reservations
from bandwatch.reports.set_up import set_up
from bandwatch.reports.wording import Wording
from bandwatch.survey.survey import Survey
from bandwatch.units import (
    format_seconds,
    format_utc,
)

_OVERVIEWS, _LISTED_RECORDINGS, _LISTED_RANGES = 3, 200, 20


class Report:
    def __init__(
        self,
        surveys: Sequence[Survey],
        anomaly_labels: Collection[str],
        table_name: str,
        unscanned: Sequence[str],
    ) -> None:
        scans = [survey.scan for survey in surveys if survey.scan.model.is_learned]
        settings = {(scan.model.profile, scan.threshold) for scan in scans}
        if len(settings) > 1 or 0 < len(scans) < len(surveys):
            raise BandwatchError(
                "These scans differ in model or threshold. Scan the session again."
            )
        self._unscanned = unscanned
        self._surveys, self._anomaly_labels, self._table_name = surveys, anomaly_labels, table_name
        self._first = surveys[0]
        self._coverage = sum((survey.scan.coverage for survey in surveys), Coverage())
        self._model, self._details = self._first.scan.model, self._first.notes.details
        self._emitters = EmitterSection(surveys, table_name)

    def blocks(self, progress: Progress) -> Iterator[Element]:
        yield from self._first_page()
        yield from self._emitters.blocks(progress)
        yield from measurements([(s.scan.source, s.levels) for s in self._surveys], progress)
        yield from where(self._surveys, _OVERVIEWS)
        yield from set_up(self._surveys, self._coverage)
        yield from self._overviews(progress)
        if len(self._surveys) == 1:
            yield from history(self._first)
        yield from method(self._surveys, self._anomaly_labels)
        yield from self._emitters.appendix()

    def _first_page(self) -> Iterator[Element]:
        scans, site = [survey.scan for survey in self._surveys], self._details.site
        yield Heading("Spectrum anomaly report" + f": {site}" * bool(site), 1)
        # A model of another site or gain puts all that follows in doubt, so that is said first.
        doubts = caveats(scans)[: any(scan.is_mismatched for scan in scans)]
        lead = finding(self._surveys, self._emitters, self._coverage, len(self._unscanned))
        yield Text(" ".join([*doubts, lead]), is_lead=True)
        yield from reservations(scans, self._coverage, self._unscanned)
        yield Heading("What was examined" + " and found" * bool(self._emitters.standing), 3)
        tuning = self._model.tuning
        low_hz, high_hz = shifted(self._first.scan.source.span_hz, tuning.center_frequency_hz or 0)
        unknown = " from the tuned frequency, which is unknown" * (
            tuning.center_frequency_hz is None
        )
        ranges_hz = self._model.grid.ranges_hz if self._model.grid else [(low_hz, high_hz)]
        bands = "; ".join(map(Wording(self._surveys).band, ranges_hz[:_LISTED_RANGES]))
        names = [survey.scan.source.name for survey in self._surveys]
        yield Facts(
            {
                "Recording": names[0]
                if len(names) == 1
                else f"{names[0]} and {len(names) - 1} more",
                "When": self._span(),
                "Band": bands + unknown,
            }
        )
        yield from self._emitters.summary()
        if count := sum(len(survey.events) for survey in self._surveys):
            own = ", the receiver's own among them" * any(s.conditions for s in self._surveys)
            yield Text(f"{self._table_name} lists every event{own}: {count:,} in all.")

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

    def _span(self) -> str:
        times = [time for survey in self._surveys for time in survey.scan.period if time]
        return (
            f"{format_utc(min(times))} to {format_utc(max(times))}"
            if times
            else "not recorded; times are from the start of the recording"
        )
