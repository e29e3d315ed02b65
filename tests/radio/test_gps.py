"""A GPS receiver, through a pseudo-terminal."""

import csv
import json
import time
from contextlib import closing

import pytest

from bandwatch import api
from bandwatch.radio.gps import Gps
from tests.gps import NO_FIX, gga, terminal


def until(condition):
    deadline_s = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.02)


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("haicom-305N.log", (-27.210867, 153.052328)),
        ("ais-nmea.log", (52.842278, 5.70582)),
        ("bundg_zeus_9.log", (52.850157, 5.31362)),
        ("ublox-neo-m9n-nmea.log", (38.110494, -122.626897)),
    ],
)
def test_a_real_receivers_first_true_fix_comes_first(corpus, name, first):
    fixes, content = [], (corpus / "positions" / name).read_bytes()[:4000]
    with terminal() as port, closing(Gps(port.port, 4800, fixes.append)):
        port.send(content)
        until(lambda: fixes)
    assert fixes[0].position == pytest.approx(first, abs=1e-6)


def test_an_unplugged_receiver_gives_no_position():
    with terminal() as port:
        gps, port.line = Gps(port.port, 9600, lambda fix: None), gga(0, 52.5, 4.25)
        until(lambda: gps.position == (52.5, 4.25))
    with closing(gps):
        until(lambda: "unplugged" in gps.status)
        assert gps.position is None
    with pytest.raises(api.BandwatchError, match="Cannot read a GPS receiver"):
        Gps(port.port, 9600, print)


def test_a_watch_has_positions_only_while_there_is_a_fix(air, spawn, tmp_path):
    with terminal() as port:
        port.line = gga(0, 52.5, -4.25)
        options = "--frequency", "434M", "--limit", "-30", "--json", "--gps", port.port
        process = spawn("monitor", "--device", "driver=rtlsdr", "-o", "run", *options)
        process.stdout.readline()  # the stand-in's own tone
        told = []
        for line in (port.line, NO_FIX):
            port.line = line
            time.sleep(2)
            air.carrier.touch()
            told.append(json.loads(process.stdout.readline()).get("longitude_deg"))
            air.carrier.unlink()
        process.terminate()
        assert process.wait(15) == 0
    assert told == [-4.25, None]
    with (tmp_path / "run/events.csv").open() as file:
        rows = list(csv.DictReader(file))[1:]
    assert [row["longitude_deg"] for row in rows] == ["-4.25", ""]
    clip = api.open_recording(tmp_path / "run/clips" / rows[0]["clip"])
    assert clip.header.document["captures"][0]["core:geolocation"]["coordinates"] == [-4.25, 52.5]
