"""The words on the waterfall, and the table of events."""

from dataclasses import replace
from itertools import combinations

import pytest
from PyQt6.QtCore import QRectF, Qt

from bandwatch import api
from bandwatch.anomaly.events.event import Reason
from bandwatch.gui.background.request import Context, Kind
from bandwatch.gui.panels.events.table import ListRows, Query
from bandwatch.gui.scope.marks import TimeIndex
from bandwatch.job.job import Job
from bandwatch.survey.survey import Survey
from tests.signals import core, noise, source_of, tone, write_sigmf

COUNT = 250_000


@pytest.fixture(scope="module")
def scan():
    """Two signals at the band's upper edge, which last until the end."""
    samples = noise(COUNT, -60)
    samples[100_000:] += tone(150_000, 0.44, 0.1) + tone(150_000, 0.48, 0.1)
    return api.scan(source_of(samples), None, limit=api.limit_line(-40))


def shown(launch, scan):
    user, job = launch(), Job(scan.source)
    job.survey = Survey(scan, job.notes)
    user.workspace.open([job])
    user.wait_for_events(2)
    return user


def captions(user):
    """As they are painted, each whole and clear of the others."""
    view = user.window.scope.waterfall
    view.viewport().repaint()
    area = QRectF(view.mapFromScene(view.box.sceneBoundingRect()).boundingRect())
    places = [place for _, place in view.marks.captions]
    assert all(area.adjusted(-1, -1, 1, 1).contains(place) for place in places)
    assert not any(one.intersects(other) for one, other in combinations(places, 2))
    return [text for text, _ in view.marks.captions]


def test_captions_stay_whole_at_the_top_and_give_an_emitters_name(launch, scan):
    user = shown(launch, scan)
    assert captions(user) == ["over the limit"] * 2
    user.workspace.job.assign(scan.events[:1], "<b>Gate")
    assert captions(user) == ["<b>Gate", "over the limit"]
    user.window.scope.waterfall.box.setXRange(-100e3, 0)
    assert captions(user) == []


def test_of_gaps_too_close_to_caption_the_longest_are(launch, tmp_path):
    captures = [
        core(sample_start=start, frequency=1e8, datetime=f"2027-01-01T00:00:{second:02}Z")
        for start, second in ((0, 0), (125_000, 2), (125_250, 5), (125_500, 45), (125_750, 55))
    ]
    user = launch(write_sigmf(tmp_path / "r", noise(COUNT), captures=captures))
    user.wait_for_source("r.sigmf-meta")
    assert [text.partition(" gap")[0] for text in captions(user)] == ["40 s", "10 s"]


def test_the_table_fills_its_width_and_sorts_by_the_frequency_that_it_shows(launch, scan):
    first, second = scan.events
    carrier = replace(first, reason=Reason.CARRIER, peak_hz=434.04e6)
    events = [replace(carrier, band_hz=(433.9e6, 434.05e6)), replace(second, band_hz=(434e6,) * 2)]
    user = shown(launch, replace(scan, events=events))
    panel = user.window.events
    user.window.resize(1920, 900)
    user.wait(lambda: panel.width() > 1200, 5)
    header, before = panel.table.horizontalHeader(), panel.rows.rows
    header.setSortIndicator(1, Qt.SortOrder.AscendingOrder)
    user.wait(lambda: panel.rows.rows is not before, 5)
    assert [panel.rows.index(row, 1).data()[:6] for row in (0, 1)] == ["434.00", "434.04"]
    user.wait(lambda: header.length() == panel.table.viewport().width(), 1)


def test_a_listing_that_was_superseded_stops(scan):
    messages = []
    Context(1, messages.append, lambda: True).carry_out(ListRows((Survey(scan),), Query(), 1))
    assert [message.kind for message in messages] == [Kind.CANCELLED]


def test_a_long_event_keeps_its_box_among_too_many_bursts():
    bursts, steady = [range(start, start + 1) for start in range(10_000)], range(1, 10_000)
    boxed = TimeIndex([bursts[0], steady, *bursts[1:]]).within(range(10_000))
    assert (steady in boxed, len(boxed) < 500) == (True, True)
