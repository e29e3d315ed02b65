"""Positions as typed, in logs and in SigMF."""

import csv
import json
import math
from datetime import UTC, datetime
from xml.etree import ElementTree

import numpy as np
import pytest
import sigmf
from hypothesis import given, settings
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.cli import main
from bandwatch.recordings.positions.nmea import parse_sentence
from bandwatch.recordings.writing import export_samples
from bandwatch.sources.track import Fix, Track
from tests.gps import NO_FIX, gga, rmc
from tests.signals import core, noise, tone, write_sigmf

BEGAN_S = datetime(2026, 3, 1, 23, 59, 55, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    "text",
    [
        "-33.8575, 151.215",
        " (−33.8575 151.215) ",
        "-33,8575; 151,215",
        "33.8575 s, 151.215 e",
        "S33.8575 E151.215",
        "151.215E 33.8575S",
        "33°51'27\"S 151°12'54\"E",
        "33 51 27 S, 151 12 54 E",
        "S 33° 51.45' E 151° 12.9'",
    ],
)
def test_a_position_is_read_as_people_type_it(text):
    assert api.Position.parse(text) == pytest.approx((-33.8575, 151.215))


@pytest.mark.parametrize("text", ["", "roof", "52,37", "151.2, -33.8", "1.0N 2.0S", "1°70'N 2°E"])
def test_what_is_no_position_is_refused(text):
    with pytest.raises(api.BandwatchError, match="not a position"):
        api.Position.parse(text)


def test_a_lost_fix_is_no_position_and_a_track_crosses_the_date_line():
    track = Track.of(
        [Fix(10, 1, 179.999), Fix(12, 1, -179.997), Fix(13), Fix(20, 5, 5), Fix(99, 6, 6)]
    )
    assert track.at(11) == pytest.approx((1, -179.999), abs=1e-7)
    assert [track.at(time_s) for time_s in (9, 13.5, 22, 26, 105)] == [
        None,
        None,
        (5, 5),
        None,
        None,
    ]


def test_no_place_is_made_up_toward_a_wild_fix_or_after_a_slow_logs_end():
    track = Track.of([Fix(0, 50, 4, 60), Fix(30, 10, 4, 60)])
    assert [track.at(time_s) for time_s in (2, 15, 70)] == [(50, 4), None, None]
    assert parse_sentence(gga(0, 0, 0)).position is None


def test_what_was_on_before_the_first_fix_has_that_fix(recording, tmp_path):
    source = api.open_recording(recording)
    source.track = Track.of([Fix(BEGAN_S + 3.6, 52, 4), Fix(BEGAN_S + 4)])
    job = api.open_job(recording)
    job.source.track = source.track
    assert "the highest of all, -" in api.chart(job).findings[1]
    survey = api.survey(api.scan(source, None, limit=api.limit_line(-40)))
    assert survey.places_deg[:, 0] == pytest.approx([52, math.nan, math.nan], nan_ok=True)
    export_samples(source, range(200_000), tmp_path / "part")
    api.write_events([survey], tmp_path / "e.sigmf-meta")
    for name in ("part", "e"):
        stored = json.loads((tmp_path / f"{name}.sigmf-meta").read_text())
        assert stored["global"]["core:geolocation"]["coordinates"] == [4, 52]


def drive(kind):
    """Northward across midnight, with no fix from the sixth second to the eighth."""
    rows = [(BEGAN_S + n, -27 + n * 1e-4, -70.5, 6 <= n < 8) for n in range(13)]
    if kind == "gga":
        return b"".join(gga(*row, quality=6 if is_lost else 1) for *row, is_lost in rows)
    if kind == "blank":
        return b"".join(NO_FIX if is_lost else gga(*row) + rmc(*row) for *row, is_lost in rows)
    if kind != "gpx":
        nmea = b"".join(gga(*row) + rmc(*row, "AV"[is_lost]) for *row, is_lost in rows)
        return ("A drive\n\n" + nmea.decode()).encode(kind)
    points = (
        "</trkseg><trkseg>"
        if is_lost
        else f'<trkpt lat="{north}" lon="{east}"><time>'
        f"{datetime.fromtimestamp(time_s + 7200, UTC):%Y-%m-%dT%H:%M:%S}+02:00</time></trkpt>"
        for time_s, north, east, is_lost in rows
    )
    gpx = '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    return f"{gpx}<trk><trkseg>{''.join(points)}</trkseg></trk></gpx>".encode()


@pytest.fixture
def recording(tmp_path):
    """Twelve seconds, with bursts in the fourth, the seventh and the tenth, which is strongest."""
    samples = noise(12 * 48_000, -60)
    for second, dbfs in ((3.5, -30), (6.5, -25), (9.5, -20)):
        samples[round(second * 48_000) :][:9600] += tone(9600, 0.1, 10 ** (dbfs / 20))
    capture = core(sample_start=0, frequency=145e6, datetime="2026-03-01T23:59:55Z")
    write_sigmf(tmp_path / "r", samples, rate_hz=48e3, captures=[capture])
    return tmp_path / "r.sigmf-meta"


@pytest.mark.parametrize("kind", ["gga", "blank", "utf-8", "utf-16", "gpx"])
def test_events_get_their_place_from_a_log(recording, tmp_path, kind):
    (tmp_path / "log").write_bytes(drive(kind))
    options = "--limit", "-40", "--track", tmp_path / "log", "--events", tmp_path / "e.csv"
    assert main(["scan", *map(str, (recording, *options))]) == 0
    with (tmp_path / "e.csv").open() as file:
        places = [float(row["latitude_deg"] or "nan") for row in csv.DictReader(file)]
    assert places == pytest.approx([-26.99965, math.nan, -26.99905], abs=2e-6, nan_ok=True)


def test_a_log_of_another_day_is_refused_with_both_times(recording, tmp_path):
    (tmp_path / "log").write_bytes(rmc(BEGAN_S - 86_400, 1, 2))
    log = api.read_position_log(tmp_path / "log")
    with pytest.raises(api.BandwatchError, match=r"2026-02-28.*2026-03-01"):
        api.track_from(log, api.open_recording(recording))


def test_maps_have_longitude_first_and_no_line_across_a_lost_fix(recording, tmp_path, capsys):
    (tmp_path / "log").write_bytes(drive("gga"))
    options = ["--track", tmp_path / "log", "--at", "145.0048M", "--bandwidth", "2k"]
    options += ["--bearing", "45 from -27, -70.51", "--bearing", "315+-2 from -27, -70.49"]
    options += ["-o", tmp_path / "m.geojson", "-o", tmp_path / "m.kml"]
    assert main(["where", *map(str, (recording, *options))]) == 0
    assert "was highest, -20.0 dBFS, at -26.9990" in capsys.readouterr().out
    features = json.loads((tmp_path / "m.geojson").read_text())["features"]
    kinds = [each["properties"]["kind"] for each in features]
    assert (kinds.count("track"), kinds.count("bearing")) == (2, 2)
    # There a degree of longitude is 99,255 m, and one of latitude 110,804 m.
    crossing = features[kinds.index("crossing")]["geometry"]["coordinates"]
    assert crossing == pytest.approx([-70.5, -27 + 992.55 / 110_804], abs=1e-6)
    marks = ElementTree.parse(tmp_path / "m.kml").findall(".//{*}Placemark")
    text = marks[kinds.index("crossing")].findtext("{*}Point/{*}coordinates")
    assert (len(marks), list(map(float, text.split(",")))) == (len(features), crossing)


def test_a_track_goes_into_sigmf_and_the_report_and_comes_back(recording, tmp_path):
    (tmp_path / "log").write_bytes(drive("gga"))
    job = api.open_job(recording)
    job.set_track(api.track_from(api.read_position_log(tmp_path / "log"), job.source))
    job.set_bearings([api.Bearing.parse("45 from -27, -70.51")])
    job = api.open_job(recording)
    export_samples(job.source, range(96_000, 500_000), tmp_path / "part")
    theirs = sigmf.fromfile(tmp_path / "part.sigmf-meta")
    theirs.validate()
    assert theirs.get_captures()[0]["core:geolocation"]["coordinates"] == [-70.5, -26.9998]
    part = api.open_recording(tmp_path / "part.sigmf-meta")
    assert part.position_at(24_000) == pytest.approx((-26.99975, -70.5))
    assert part.position_at(4 * 48_000 + 100) is None
    job.save_scan(api.scan(job.source, None, limit=api.limit_line(-40)))
    api.report([job.survey], tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "-27.000000, -70.500000, and moving over 133 m" in page
    assert "45° ± 5° from -27.000000, -70.510000" in page


@pytest.mark.parametrize(("point", "position"), [([4.9, 52.4, 3], (52.4, 4.9)), ([5, 99], None)])
def test_another_programs_geolocation_is_read(tmp_path, point, position):
    write_sigmf(tmp_path / "r", noise(1000), geolocation={"type": "Point", "coordinates": point})
    assert api.open_recording(tmp_path / "r.sigmf-meta").position_at(500) == position


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(0, 60), st.binary(min_size=1, max_size=1), st.booleans())
def test_a_damaged_sentence_never_gives_another_place(at, byte, is_cut):
    line = gga(BEGAN_S, 52.5, 4.25)
    sentence = parse_sentence(line[:at] + byte + line[at + 1 :] * (not is_cut))
    assert sentence is None or sentence.position == (52.5, 4.25)


@pytest.mark.parametrize(
    ("name", "count", "first", "day"),
    [
        ("ais-nmea.log", 164, (52.842278, 5.70582), "2020-04-07"),
        ("haicom-305N.log", None, (-27.210867, 153.052328), "2007-04-08"),
        ("ublox-neo-m9n-nmea.log", 61, (38.110494, -122.626897), "2020-07-11"),
        ("bundg_zeus_9.log", None, (52.850157, 5.31362), "2018-08-20"),
        ("drive-98.9MHz.txt", 1281, (38.934378, -94.656267), "1970-01-01"),
    ],
)
def test_real_receivers_logs(corpus, name, count, first, day):
    trail = api.Trail.of_log(api.read_position_log(corpus / "positions" / name))
    assert trail.places_deg[trail.is_placed][0] == pytest.approx(first, abs=1e-6)
    assert count in (None, trail.is_placed.sum())
    assert f"{datetime.fromtimestamp(trail.times_s[0], UTC):%F}" == day
    assert np.ptp(trail.times_s) < 3600
    assert (trail.levels_db[0] == -57.3) == ("drive" in name)
