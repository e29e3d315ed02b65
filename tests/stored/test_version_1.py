"""What the first release stored opens whole. `write_version_1.py` made these files."""

import csv
import json
import lzma
import shutil
from pathlib import Path

import numpy as np
import pytest

from bandwatch import api
from bandwatch.cli import main
from bandwatch.gui.settings import config_folder, load_settings
from bandwatch.radio.remembered import recall

STORED = Path(__file__).with_name("version-1")
SCANS = json.loads((STORED / "scans.json").read_text())


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def load(stored, method):
    packed = stored / f"{method}.safetensors.xz"
    packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    return api.load_model(packed.with_suffix(""))


def assert_same_events(survey, path):
    api.write_events([survey], path.with_name("again.csv"))
    before, after = (
        list(csv.DictReader(each.read_text("utf-8-sig").splitlines()))
        for each in (path, path.with_name("again.csv"))
    )
    assert before
    for rows in (before, after):  # emitters are numbered by their verdicts now
        numbers = list(dict.fromkeys(row["emitter"] for row in rows))
        for row in rows:
            row["emitter"] = row["emitter"] and numbers.index(row["emitter"]) + 1
    assert [{name: row[name] for name in before[0]} for row in after] == before


@pytest.mark.parametrize("method", SCANS)
def test_a_model_scans_as_it_did(stored, method):
    scan = api.scan(api.open_recording(stored / "site.sigmf-meta"), load(stored, method))
    for name in ("score", "noise_attention", "reconstruction_error"):
        expected = SCANS[method]["frames"][name]
        np.testing.assert_allclose(scan.frames[name], expected, rtol=5e-3, atol=0.15)
    expected = [(event["start"], event["stop"]) for event in SCANS[method]["events"]]
    np.testing.assert_allclose(
        [(event.start, event.stop) for event in scan.events], expected, atol=256
    )


def test_a_taught_model_still_passes_over_what_it_was_taught(stored):
    model = api.load_model(stored / "taught.safetensors")
    events = api.scan(api.open_recording(stored / "site.sigmf-meta"), model).events
    assert model.profile.revision == 2
    assert [event.center_hz for event in events] == pytest.approx([100.075e6, 99.975e6], abs=1e3)


def test_a_scanned_recording_keeps_its_verdicts_notes_labels_and_ignored_band(stored):
    survey = api.reopen(stored / "site.sigmf-data")
    assert_same_events(survey, stored / "site-events.csv")
    for name in set(SCANS["default"]["frames"]) - {"level_score", "headroom_db"}:  # never shown
        assert survey.scan.frames[name].tolist() == SCANS["default"]["frames"][name]
    assert (len(survey.scan.events), len(survey.events)) == (3, 2)
    assert survey.notes.details == api.Details(
        "Ada", "Roof", "52.5 N, 13.4 E", "Dongle", "Whip", "Dry", -30
    )
    (label,) = survey.scan.source.labels
    assert (label.text, label.comment, label.offsets_hz) == ("anomaly", "door bell", (-76e3, -74e3))
    again = survey.scan.at(survey.scan.threshold).events
    assert [survey.notes.review(e) for e in again] == [
        survey.notes.review(e) for e in survey.scan.events
    ]


def test_a_run_keeps_its_event_its_clip_and_its_gap(stored, capsys):
    survey = api.reopen(stored / "run")
    assert_same_events(survey, stored / "run/events.csv")
    assert main(["info", str(stored / "run"), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert facts["elapsed_s"] - facts["observed_s"] == pytest.approx(0.2)
    assert main(["report", str(stored / "run"), "-o", str(stored / "run.html")]) == 0
    (clip,) = survey.notes.clips.values()
    assert clip.sha256 in (stored / "run.html").read_text("utf-8")


def test_settings_keep_every_value():
    config_folder().mkdir(parents=True)
    shutil.copy(STORED / "settings.json", config_folder())
    for _ in range(2):
        settings, notice = load_settings()
        assert (notice, settings.geometry, settings.docks) == ("", b"\x01\xff", b"\x00\x02")
        before = json.loads((STORED / "settings.json").read_text())
        changed = {"version", "geometry", "docks", "details", "radio_settings"}
        assert all(getattr(settings, name) == before[name] for name in before.keys() - changed)
        assert settings.details == api.Details("Ada", "Roof")
        dongle = recall(settings.radio)
        assert (dongle.frequency_hz, dongle.correction_ppm) == (868.3e6, 41)
        assert dongle.gains_db == {"TUNER": 20.7}
        settings.save()
