"""Which events have their modulation named: for each emitter its clearest, the strongest first."""

from collections.abc import Callable, Iterator, Sequence

from bandwatch.anomaly.events.event import Event
from bandwatch.parallel import ordered_map
from bandwatch.progress import Progress, silent
from bandwatch.sources.source import Source
from bandwatch.survey import modulation
from bandwatch.survey.notes import Place
from bandwatch.survey.survey import Survey, owners, ranked_emitters

MOST_NAMED = 200  # emitters of a session, or events of a file when repeats are asked for


def unnamed(surveys: Sequence[Survey], *, repeats: bool = False) -> Iterator[tuple[Survey, Event]]:
    """Those of a session that are still to be named, each with its survey."""
    owner = owners(surveys)
    if repeats:
        chosen = [event for survey in surveys for event in _clearest_first(survey)[:MOST_NAMED]]
    else:
        chosen = [emitter.clearest for emitter in ranked_emitters(surveys)[:MOST_NAMED]]
    for event in chosen:
        has_samples = owner(event).scan.source.has_samples
        if (
            has_samples
            and event.reason.is_signal
            and owner(event).notes.modulations.at(event) is None
        ):
            yield owner(event), event


def _clearest_first(survey: Survey) -> list[Event]:
    leaders = {emitter.clearest.number for emitter in survey.emitters}
    return sorted(survey.events, key=lambda event: (event.number not in leaders, -event.score))


def name_of(source: Source, event: Event) -> str:
    """Empty where there is nothing to tell by."""
    found = modulation.of_event(source, event, modulation.identify)
    return found.summary if found else ""


def name_emitters(
    surveys: Sequence[Survey],
    progress: Progress = silent,
    keep: Callable[[Event, str], None] | None = None,
    *,
    repeats: bool = False,
) -> None:
    """Put the names in the surveys' notes, or hand them to `keep`, which saves them too."""
    waiting = list(unnamed(surveys, repeats=repeats))
    names = ordered_map(lambda each: name_of(each[0].scan.source, each[1]), waiting)
    for index, ((survey, event), name) in enumerate(zip(waiting, names, strict=True)):
        progress("Naming emitters", index / len(waiting))
        if keep:
            keep(event, name)
        else:
            survey.notes.modulations.add(Place.of(event), name)
