"""The table of likely sources, as shipped and as people edit it."""

import numpy as np
import pytest

from bandwatch import api
from bandwatch.survey.likely_sources import (
    LIKELY_SOURCES,
    Clues,
    comb_spacing_hz,
    read_likely_sources,
)
from bandwatch.survey.suggesting import clues_of_signal, suggestions
from tests.signals import noise, source_of, tone


def suggest(clues):
    sheet = read_likely_sources(LIKELY_SOURCES.path)
    assert not sheet.problems
    return sheet.fitting(clues)


@pytest.mark.parametrize(
    ("clues", "first"),
    [
        (Clues(7.1e6, 400, "CW", True, None, 65e3), "Switching supply"),
        (Clues(145e6, 2e6, "noise", False, 119.8), "Arcing"),
        (Clues(1925e6, 1.2e6, "MSK", False, 100.0), "DECT"),
        (Clues(433.92e6, 20e3, "OOK", False), "Remote control"),
        (Clues(836e6, 30e3, "CW", True), "Cellular repeater"),
    ],
)
def test_the_usual_culprits_are_suggested(clues, first):
    assert suggest(clues)[0].name.startswith(first)


def test_a_row_that_names_a_band_needs_a_known_frequency():
    assert suggest(Clues(None, 20e3, "OOK", False)) == []
    assert suggest(Clues(1925e6, 1.2e6, "BPSK", False, 100.0)) == []


def test_a_comb_is_told_from_scattered_lines():
    teeth = [1e6 + 65e3 * k for k in (0, 1, 2, 4, 5, 6)]
    assert comb_spacing_hz(1.13e6, [*teeth, 1.01e6]) == pytest.approx(65e3)
    rng = np.random.default_rng(0)
    found = [comb_spacing_hz(0.5, rng.random(rng.integers(4, 30))) for _ in range(300)]
    assert np.mean([each is not None for each in found]) < 0.03


def test_pulses_and_combs_are_measured_from_the_signal():
    count, rate_hz = 500_000, 1e6
    sparks = noise(count) * (1 + 30 * (np.arange(count) / rate_hz % 0.01 < 0.001))
    found = api.identify(source_of(sparks.astype(np.complex64), rate_hz, 145e6))
    assert (found.modulation != "OFDM", "bursts at 100 Hz" in found.account) == (True, True)
    assert found.pulse_rate_hz == pytest.approx(100, rel=0.005)
    assert suggestions(clues_of_signal(found, True))[0].startswith("Suggestion only: Arcing")
    comb = noise(count) + sum(tone(count, 0.013 + 0.065 * k, 0.02) for k in range(-6, 7))
    found = api.identify(source_of(comb, rate_hz, 7e6))
    assert suggestions(clues_of_signal(found, True))[0].startswith(
        "Suggestion only: Switching supply"
    )


def test_an_edited_copy_is_followed_however_it_is_saved():
    LIKELY_SOURCES.to_edit().write_text(
        "Ours\n\nName;Low (MHz);High (MHz);Min width kHz;Modulation;Timing;Notes\n"
        "Crane;434,79;433,05;;fsk, GMSK;12,5 Hz;=Ask the yard\n",
        "utf-16",
    )
    assert suggestions(Clues(433.5e6, 9e3, "MSK", False, 12.5)) == [
        "Suggestion only: Crane. =Ask the yard"
    ]
    assert suggest(Clues(433.5e6, 9e3, "MSK", False, 14.0)) == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("Crane,low,,", "'low' is not a number"),
        ("Crane,1,,often", "'often' is not a timing"),
        ("Crane,1,OKK,", "'okk' is not a modulation"),
    ],
)
def test_a_bad_row_is_named_by_its_line_and_the_rest_are_used(row, cause):
    path = LIKELY_SOURCES.to_edit()
    path.write_text(f"name,low_mhz,modulations,timing\n{row}\nHoist,1,,steady\n")
    suggestion, problem = suggestions(Clues(2e6, 1e3, None, True))
    assert suggestion == "Suggestion only: Hoist."
    assert problem.startswith(f"Cannot use line 2 of likely-sources.csv: {cause}")


def test_a_sheet_that_cannot_be_read_is_named_without_its_folder():
    LIKELY_SOURCES.to_edit().write_text("Crane\n")
    assert suggestions(Clues(2e6, 1e3, None, True)) == [
        "Cannot read likely-sources.csv: it needs a header with the columns name and timing."
    ]
