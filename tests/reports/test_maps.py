import json
from xml.etree import ElementTree

import pytest

from bandwatch import api
from tests.signals import noise, tone, write_sigmf


def test_a_receiver_that_stays_put_is_one_point_with_its_highest_level(tmp_path):
    samples = noise(250_000, -60)
    samples[100_000:150_000] += tone(50_000, 0.1, 0.1)
    job = api.open_job(write_sigmf(tmp_path / "r", samples))
    job.describe(api.Details(position="52.37, 4.89"))
    for name in ("m.kml", "m.geojson"):
        api.write_map(api.chart(job), tmp_path / name)
    places = ElementTree.parse(tmp_path / "m.kml").findall(".//{*}coordinates")
    assert [each.text for each in places] == ["4.89,52.37"]
    (point,) = json.loads((tmp_path / "m.geojson").read_text())["features"]
    assert point["properties"]["level_db"] == pytest.approx(-20, abs=0.1)
