"""The paragraph that a report opens with: what was found, in how much time."""

from collections.abc import Iterator, Sequence

from bandwatch.anomaly.coverage import Coverage
from bandwatch.anomaly.events.event import Reason
from bandwatch.anomaly.scan import Scan
from bandwatch.reports.emitters import EmitterSection, Subject
from bandwatch.reports.wording import Wording
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.survey.survey import Survey
from bandwatch.units import counted, format_seconds

_MOSTLY_OBSERVED = 0.9  # under this share, a report with no finding opens with what was missed
_NAMED = 3


def finding(
    surveys: Sequence[Survey], emitters: EmitterSection, coverage: Coverage, unscanned_count: int
) -> str:
    observed = (
        f"{format_seconds(coverage.observed_s)} of observation "
        f"({coverage.percent} of {format_seconds(coverage.elapsed_s)})"
    )
    wording, source = Wording(surveys), surveys[0].scan.source
    some = f"{unscanned_count:,} of {len(surveys) + unscanned_count:,} recordings"
    sentences = [
        f"{some} went unscanned, and this is of the rest." * bool(unscanned_count),
        _confirmed(emitters, observed, wording)
        if emitters.confirmed
        else _unjudged(emitters.standing, observed, wording)
        if emitters.standing
        else _nothing(surveys, coverage, observed),
        " ".join(_limit_outcomes(surveys, wording)) * bool(coverage.observed_s),
        source.sweep_note if isinstance(source, SpectraSource) else "",
    ]
    if 0 < (learned := sum(survey.scan.was_trained_on for survey in surveys)) < len(surveys):
        sentences.insert(
            1,
            f"The model learned what is normal from {learned:,} of these {len(surveys):,} "
            "recordings, and cannot find what is in those.",
        )
    if ignored := sum(len(survey.scan.events) - len(survey.events) for survey in surveys):
        sentences.append(f"This leaves out {counted(ignored, 'event')} in ignored bands.")
    if cleared := len(emitters.cleared):
        sentences.append(f"The appendix has {counted(cleared, 'emitter')} of no concern.")
    return " ".join(filter(None, sentences))


def _confirmed(emitters: EmitterSection, observed: str, wording: Wording) -> str:
    confirmed, others = emitters.confirmed, len(emitters.standing) - len(emitters.confirmed)
    named = "; ".join(_described(each, wording) for each in confirmed[:_NAMED])
    named += f"; and {len(confirmed) - _NAMED} more" * (len(confirmed) > _NAMED)
    rest = f" {others:,} more {'has' if others == 1 else 'have'} not been judged." * bool(others)
    count = counted(len(confirmed), "emitter")
    return f"Interference from {count} was confirmed in {observed}: {named}.{rest}"


def _unjudged(standing: Sequence[Subject], observed: str, wording: Wording) -> str:
    events = counted(sum(len(subject.emitter.events) for subject in standing), "anomalous event")
    return (
        f"{events} from {counted(len(standing), 'emitter')} in {observed}. The strongest: "
        f"{_described(standing[0], wording)}."
    )


def _described(subject: Subject, wording: Wording) -> str:
    event = subject.emitter.strongest
    return (
        f"{subject.emitter.name or event.reason} at {wording.band(subject.emitter.centers_hz)}, "
        f"{event.above_normal_db:+.0f} dB against {event.reason.yardstick}, first "
        f"{'missed' if event.reason is Reason.VANISHED else 'heard'} at {subject.first_heard}"
    )


def _nothing(surveys: Sequence[Survey], coverage: Coverage, observed: str) -> str:
    elapsed = format_seconds(coverage.elapsed_s)
    if not coverage.observed_s:
        return (
            f"Nothing was observed (0.0% of {elapsed}), so this report cannot say whether there "
            "was interference."
        )
    if any(s.scan.watched and not s.scan.watched.is_over for s in surveys):
        return f"The log is incomplete, and holds nothing unusual in {observed}."
    if coverage.share < _MOSTLY_OBSERVED:
        return (
            f"Only {format_seconds(coverage.observed_s)} was observed ({coverage.percent} of "
            f"{elapsed}). Nothing unusual was found in that part."
        )
    if all(survey.scan.was_trained_on for survey in surveys):
        return (
            "The model learned what is normal from this same signal, so this report cannot say "
            f"whether there was interference. Nothing else was found in {observed}."
        )
    if conditions := {each.clearest.reason for survey in surveys for each in survey.conditions}:
        return f"Apart from {' and '.join(sorted(conditions))}, nothing was found in {observed}."
    if not surveys[0].scan.model.is_learned:
        return f"Only a limit line was checked, in {observed}."
    return f"No anomalies were found in {observed}."


def _limit_outcomes(surveys: Sequence[Survey], wording: Wording) -> Iterator[str]:
    """Whatever the verdicts and ignored bands, since a limit is a matter of fact."""
    checked: dict[str, list[Scan]] = {}
    for scan in (survey.scan for survey in surveys if survey.scan.limit):
        checked.setdefault(str(scan.limit), []).append(scan)
    for limit, scans in checked.items():
        crossings = [e for scan in scans for e in scan.events if e.reason is Reason.LIMIT]
        if worst := max(crossings, key=lambda event: event.above_normal_db, default=None):
            yield (
                f"The limit ({limit}) was crossed {counted(len(crossings), 'time')}, by up to "
                f"{worst.above_normal_db:.1f} dB at "
                f"{wording.frequency(worst.peak_hz or worst.center_hz)}."
            )
        elif any(event.reason is Reason.DC for scan in scans for event in scan.events):
            yield f"The limit ({limit}) could not be checked at the tuned frequency."
            yield "It was not crossed elsewhere."
        else:
            yield f"The limit ({limit}) was not crossed."
        if len(scans) < len(surveys):
            yield f"It was checked in only {len(scans):,} of {len(surveys):,} recordings."
