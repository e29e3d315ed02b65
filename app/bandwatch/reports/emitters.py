"""What a report says of each emitter."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from bandwatch.anomaly.detectors import detector_for
from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError
from bandwatch.progress import Progress
from bandwatch.reports.document import Element, Facts, Heading, Picture, Table, Text
from bandwatch.reports.evidence import evidence
from bandwatch.reports.wording import Wording
from bandwatch.sources.source import Source
from bandwatch.survey import modulation
from bandwatch.survey.notes import Verdict, summarise
from bandwatch.survey.suggesting import clues_of_emitter, suggestions
from bandwatch.survey.survey import (
    Survey,
    modulation_of,
    owners,
    ranked_emitters,
    rhythm_of,
    verdict_of,
)
from bandwatch.units import (
    format_hz,
    format_seconds,
)

_FIRST_PAGE_EMITTERS, _FULL_EMITTERS, _LISTED_EMITTERS = 10, 8, 100
_MOST_CONFIRMED = 100  # that are shown in full


@dataclass(frozen=True)
class Subject:
    """An emitter, which may have been heard in several recordings."""

    number: int
    emitter: Emitter
    survey: Survey  # of its clearest event
    first_heard: str
    standing: Verdict
    verdict: str  # with the count of each, if its events were judged differently
    note: str


def _examine(source: Source, samples: range, band_hz: Band) -> modulation.Modulation:
    return modulation.examine(source, modulation.Question(samples, band_hz))


class EmitterSection:
    def __init__(self, surveys: Sequence[Survey], table_name: str) -> None:
        self._owner, self._wording, self._table_name = owners(surveys), Wording(surveys), table_name
        self._has_limit = any(survey.scan.limit for survey in surveys)
        subjects = [self._subject(*numbered) for numbered in enumerate(ranked_emitters(surveys), 1)]
        self.standing = [each for each in subjects if not each.standing.is_cleared]
        self.confirmed = [each for each in subjects if each.standing is Verdict.CONFIRMED]
        self.cleared = subjects[len(self.standing) :]

    def summary(self) -> Iterator[Element]:
        if self.standing:
            yield self._table(self.standing[:_FIRST_PAGE_EMITTERS])

    def blocks(self, progress: Progress) -> Iterator[Element]:
        """Every confirmed emitter in full, and then the strongest of the rest."""
        count = max(min(len(self.confirmed), _MOST_CONFIRMED), _FULL_EMITTERS)
        full, rest, heading = self.standing[:count], self.standing[count:], ""
        for number, subject in enumerate(full, 1):
            progress("Drawing the report", 0.3 + 0.6 * number / len(full))
            is_confirmed = subject.standing is Verdict.CONFIRMED
            own = "Confirmed emitters" if is_confirmed else "Emitters that have not been judged"
            if own != heading:
                yield Heading(heading := own)
            yield from self._emitter(subject)
        if rest:
            yield Heading("Weaker emitters", 3)
            yield from self._listed(rest)

    def appendix(self) -> Iterator[Element]:
        if self.cleared:
            yield Heading("Appendix: emitters that were dismissed, or are normal here")
            yield from self._listed(self.cleared)

    def _listed(self, subjects: Sequence[Subject]) -> Iterator[Element]:
        """With every note, however far down the list its emitter is."""
        yield self._table(subjects[:_LISTED_EMITTERS])
        if more := len(subjects[_LISTED_EMITTERS:]):
            yield Text(f"{more:,} more are in {self._table_name}.")
        if notes := {f"Note on {each.number}": each.note for each in subjects if each.note}:
            yield Facts(notes)

    def _emitter(self, subject: Subject) -> Iterator[Element]:
        survey, event = subject.survey, subject.emitter.clearest
        source, clip = survey.scan.source, survey.notes.clips.get(event.number)
        found, pictures = modulation.of_event(source, event, _examine), None
        named = found.identification if found else None
        sample = (
            event.clearest if any(source.spans(event.clearest, event.clearest + 1)) else event.start
        )
        with suppress(BandwatchError):  # a run keeps samples only where it has clips
            if source.holds(range(*(span := survey.scan.frame_at(sample)))):
                pictures = detector_for(survey.scan.model_at(sample)).maps(source, span)
        at = "" if event.peak_hz is None else f" at {self._wording.frequency(event.peak_hz)}"
        power = (
            "" if event.power_dbfs is None else f"power {survey.levels.format(event.power_dbfs)}; "
        )
        clues = clues_of_emitter(subject.emitter, self._owner, named)
        facts = {
            "Note": subject.note,
            "Heard": f"{self._repeats(subject)}, first at {subject.first_heard}",
            "Clearest event": f"{self._moment(event)}, for "
            f"{format_seconds(event.duration_s)}"
            + f", score {event.score:.1f}"
            * event.reason.is_scored,
            "Width and level": f"{format_hz(event.bandwidth_hz, digits=3)}; "
            f"peak {survey.levels.format(subject.emitter.peak_dbfs)}{at}; {power}"
            f"{subject.emitter.strongest.above_normal_db:+.1f} dB against {event.reason.yardstick}",
            "Modulation": named.account if named else modulation_of(subject.emitter, self._owner),
            "Likely source": "\n".join(suggestions(clues)) * event.reason.is_signal,
            "Heard from": str(source.position_during(event.start, event.stop) or ""),
            "Verdict": subject.verdict,
            "Clip": f"{clip.name}.sigmf-data\nSHA-256 {clip.sha256}" if clip else "",
        }
        yield Heading(
            f"{subject.number}. {subject.emitter.name or event.reason.heading} at "
            f"{self._wording.band(subject.emitter.centers_hz)}",
            3,
        )
        yield Facts({name: value for name, value in facts.items() if value})
        if source.archive or any(source.spans(event.start, event.stop)):
            yield Picture(
                evidence(survey, event, pictures, found),
                f"Emitter {subject.number}'s clearest event.",
            )

    def _subject(self, number: int, emitter: Emitter) -> Subject:
        surveys = [self._owner(event) for event in emitter.events]
        reviews = (
            owner.notes.review(event) for owner, event in zip(surveys, emitter.events, strict=True)
        )
        first_heard, survey = self._moment(emitter.events[0]), self._owner(emitter.clearest)
        return Subject(
            number,
            emitter,
            survey,
            first_heard,
            verdict_of(emitter, self._owner),
            *summarise(reviews),
        )

    def _table(self, subjects: Sequence[Subject]) -> Table:
        rows = [
            [
                str(subject.number),
                f"{subject.emitter.name}: " * bool(subject.emitter.name) + event.reason,
                subject.first_heard,
                self._wording.band(subject.emitter.centers_hz),
                format_hz(event.bandwidth_hz, digits=3),
                subject.survey.levels.format(subject.emitter.peak_dbfs),
                f"{subject.emitter.strongest.above_normal_db:+.1f} dB",
                self._repeats(subject),
                subject.verdict,
            ]
            for subject in subjects
            for event in [subject.emitter.clearest]
        ]
        header = [
            "#",
            "What",
            "First heard",
            "Frequency",
            "Width",
            "Peak",
            "Against normal or limit" if self._has_limit else "Against normal",
            "Heard",
            "Verdict",
        ]
        return Table(header, rows, [0.45, 1.7, 1.7, 1.55, 1.1, 1.3, 1.05, 1.6, 1.25])

    def _repeats(self, subject: Subject) -> str:
        count = len(subject.emitter.events)
        every = rhythm_of(subject.emitter, self._owner)
        return "once" if count == 1 else f"{count:,} times{every}"

    def _moment(self, event: Event) -> str:
        return self._wording.time(self._owner(event).scan.source, event.start)
