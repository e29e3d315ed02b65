"""The clues that an emitter or a named signal gives, and the words for what fits them."""

from bandwatch.anomaly.events.emitters import Emitter
from bandwatch.glimpse import TARGETS, Identification
from bandwatch.survey.likely_sources import (
    LIKELY_SOURCES,
    Clues,
    comb_spacing_hz,
    read_likely_sources,
)
from bandwatch.survey.survey import Owner, modulation_of, period_of

_MARK = "Suggestion only:"
_STEADY_S = 5.0  # on the air for as long as this, without a break
_STEADY_DUTY = 0.9


def clues_of_signal(found: Identification, is_frequency_known: bool) -> Clues:
    return Clues(
        found.frequency_hz if is_frequency_known else None,
        found.bandwidth_hz,
        found.modulation if found.is_named else None,
        found.duty > _STEADY_DUTY,
        found.pulse_rate_hz,
        comb_spacing_hz(found.frequency_hz, found.lines_hz),
    )


def clues_of_emitter(emitter: Emitter, owner: Owner, found: Identification | None = None) -> Clues:
    """`found` is of its clearest event, where that has samples."""
    event, survey = emitter.clearest, owner(emitter.clearest)
    name = found.modulation if found else modulation_of(emitter, owner).partition(" ")[0]
    every_s, others = period_of(emitter, owner), [each.clearest for each in survey.emitters]
    teeth_hz = [
        e.peak_hz or e.center_hz for e in others if e.start < event.stop and event.start < e.stop
    ]
    is_known = survey.scan.source.segment_at(event.start).center_frequency_hz is not None
    longest_s = max(each.duration_s for each in emitter.events)
    return Clues(
        event.frequency_hz if is_known else None,
        event.bandwidth_hz,
        name if name in TARGETS else None,
        longest_s > min(_STEADY_S, _STEADY_DUTY * survey.scan.coverage.observed_s),
        (found.pulse_rate_hz if found else None) or (1 / every_s if every_s else None),
        comb_spacing_hz(event.center_hz, teeth_hz)
        or (comb_spacing_hz(found.frequency_hz, found.lines_hz) if found else None),
    )


def suggestions(clues: Clues) -> list[str]:
    """And after them the first thing that is wrong with the sheet, if any is."""
    sheet = read_likely_sources(LIKELY_SOURCES.path)
    fitting = [f"{_MARK} {each.name}. {each.advice}".strip() for each in sheet.fitting(clues)]
    return fitting + sheet.problems[:1]
