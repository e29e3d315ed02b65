"""Stored formats can change: migrations are atomic, and what cannot be migrated is left alone."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from numpy.lib import recfunctions

from bandwatch import api
from bandwatch.anomaly.features import geometry
from bandwatch.gui.settings import config_folder, load_settings
from bandwatch.radio import remembered
from bandwatch.store import migrations
from bandwatch.store.database import writing
from bandwatch.store.job_file import JobFile
from tests.signals import FRAME, quiet_band, source_of, tone

STORED = Path(__file__).with_name("version-1")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def version(path):
    with closing(sqlite3.connect(path)) as database:
        return migrations.version_of(database)


def contents(job):
    survey = job.survey
    reviews = [survey.notes.review(event) for event in survey.scan.events]
    scores = survey.scan.frames.tobytes(), survey.scan.scores.detections
    return (
        scores,
        survey.scan.events,
        survey.events,
        reviews,
        survey.notes.clips,
        job.model.file_sha256,
    )


@pytest.mark.parametrize("name", ["site.sigmf-data", "run"])
def test_a_job_is_migrated_by_its_first_write_and_never_by_reading(stored, name):
    job = api.open_job(stored / name)
    before, original = contents(job), job.file.path.read_bytes()
    api.name_emitters([job.survey], keep=job.keep_modulation)
    assert job.file.path.read_bytes() == original
    job.describe(api.Details(site="Mast"))
    assert version(job.file.path) == migrations.VERSION
    again = api.open_job(stored / name)
    assert (contents(again), again.notes.details.site) == (before, "Mast")


def test_a_migration_that_fails_leaves_the_file_as_it_was(stored, monkeypatch):
    job = api.open_job(stored / "run")
    original = job.file.path.read_bytes()

    def fail(*arguments):
        raise OSError("the disk is full")

    monkeypatch.setattr(migrations, "_add_blocks_2", fail)
    with pytest.raises(api.BandwatchError, match="the disk is full"):
        job.judge(job.survey.events, api.Verdict.CONFIRMED)
    assert job.file.path.read_bytes() == original
    assert job.notes.review(job.survey.events[0]).verdict is api.Verdict.OPEN


def test_a_read_only_job_is_migrated_in_a_copy(stored, monkeypatch):
    original = (stored / "site.sigmf-data.bandwatch").read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(stored)))
    job = api.open_job(stored / "site.sigmf-data")
    job.judge(job.survey.events[:1], note="again")
    assert (
        api.open_job(stored / "site.sigmf-data").notes.review(job.survey.events[0]).note == "again"
    )
    assert (stored / "site.sigmf-data.bandwatch").read_bytes() == original


def test_a_later_job_file_is_not_written_to(stored):
    job = api.open_job(stored / "run")
    with closing(sqlite3.connect(job.file.path)) as database:
        database.execute("PRAGMA user_version = 99")
    original = job.file.path.read_bytes()
    with pytest.raises(api.BandwatchError, match="later Bandwatch"):
        job.describe(api.Details(site="Mast"))
    assert job.file.path.read_bytes() == original


def test_stored_frames_are_read_by_the_names_of_their_columns(stored):
    frames = api.reopen(stored / "run").scan.frames
    others = recfunctions.append_fields(
        recfunctions.drop_fields(frames, "level_db"), "later", frames["start"], usemask=False
    )
    job = JobFile(stored / "run/job.bandwatch")
    with writing(job.path) as database:
        database.execute("DELETE FROM frames")
        database.execute("INSERT INTO layouts VALUES (9, ?)", (json.dumps(others.dtype.descr),))
        database.execute("INSERT INTO frames VALUES (0, 1, 1, 9, ?, x'90', 0)", (others.tobytes(),))
    read = job.scores().frames
    assert np.isnan(read["level_db"]).all()
    assert read[["stop", "score"]].tolist() == frames[["stop", "score"]].tolist()


def test_a_model_keeps_its_own_geometry_when_the_default_changes(stored, monkeypatch):
    monkeypatch.setattr(geometry, "_FRAME_S", 0.2)
    samples = quiet_band(8 * FRAME, seed=2) + tone(8 * FRAME, 0.3, 0.1)
    scan = api.scan(
        source_of(samples, center_hz=100e6), api.load_model(stored / "taught.safetensors")
    )
    assert (len(scan.frames), len(scan.events)) == (8, 1)


def test_a_model_file_is_known_by_its_own_hash_and_saved_whole(stored, tmp_path):
    model = api.load_model(stored / "taught.safetensors")
    api.save_model(model, tmp_path / "again")
    again = api.load_model(tmp_path / "again")
    assert again.profile == model.profile
    assert again.profile.allow_rules[0].band_hz == pytest.approx((99.92e6, 99.93e6), abs=2e3)
    assert again.file_sha256 != model.file_sha256 != ""


def test_later_settings_are_left_as_they_are():
    config_folder().mkdir(parents=True)
    later = json.dumps({"version": 99, "theme": {"name": "dusk"}, "radios": 3})
    for name in ("settings.json", "radios.json"):
        (config_folder() / name).write_text(later)
    settings, notice = load_settings()
    settings.save()
    remembered.remember("driver=rtlsdr", api.RadioSettings(1e8))
    assert "later Bandwatch" in notice
    assert [path.read_text() for path in config_folder().iterdir()] == [later] * 2


def test_read_only_settings_are_used_and_left_as_they_are(monkeypatch):
    config_folder().mkdir(parents=True)
    path = Path(shutil.copy(STORED / "settings.json", config_folder()))
    monkeypatch.setattr(os, "access", lambda each, mode: Path(each) != path)
    settings, _ = load_settings()
    settings.save()
    assert (settings.theme, path.read_bytes()) == ("light", (STORED / "settings.json").read_bytes())
