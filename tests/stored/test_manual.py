"""The manual's examples run: today's, and those that the first release showed."""

import csv
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
import typer

from bandwatch import api
from bandwatch.cli import app, main
from bandwatch.simulate import waveforms
from tests.gps import rmc, terminal
from tests.signals import FRAME, core, encode, noise, quiet_band, tone, write_sigmf

RELEASED = Path(__file__).with_name("version-1")
PAGES = [RELEASED / "manual.md", *sorted((Path(__file__).parents[2] / "docs").glob("*.md"))]


def examples(language, start=""):
    pattern = rf"```{language}\n({start}.*?)```"
    return list(dict.fromkeys(b for p in PAGES for b in re.findall(pattern, p.read_text(), re.S)))


@pytest.fixture
def site(tmp_path, monkeypatch, brief):
    """The files that the examples name."""
    monkeypatch.chdir(tmp_path)
    Path("normal").mkdir()
    write_sigmf(Path("normal/night"), quiet_band(100 * FRAME))
    today = quiet_band(20 * FRAME, seed=1)
    today[100_000:150_000] += tone(50_000, -0.2, 0.1)
    note = core(sample_start=100_000, sample_count=50_000, label="anomaly")
    write_sigmf(Path("today"), today, annotations=[note])
    capture = core(sample_start=0, frequency=433.92e6, datetime="2001-09-09T01:46:40Z")
    write_sigmf(Path("walk"), today, captures=[capture])
    Path("phone.nmea").write_bytes(rmc(1e9, 52.5, 4.25))
    Path("capture.cu8").write_bytes(encode(today, "cu8"))


@pytest.fixture
def gps_port():
    with terminal() as port:
        port.line = rmc(0, 52.5, 4.25)
        yield port.port


def columns(path):
    with Path(path).open(encoding="utf-8-sig") as file:
        return next(csv.reader(file))


@pytest.mark.parametrize("example", examples("sh", "bandwatch "), ids=lambda text: text.split()[1])
def test_commands(site, request, example):
    if "driver=" in example:
        request.getfixturevalue("air")
    if "--gps" in example:
        example = re.sub(r"--gps \S+", f"--gps {request.getfixturevalue('gps_port')}", example)
    # The demo takes a while, and is run from the built wheel.
    for line in re.sub(r"bandwatch demo --report .*\n", "", example).splitlines():
        arguments = shlex.split(line.replace("--duration 60", "--duration 7"))[1:]
        assert main(arguments + ["--duration", "1"] * (arguments[0] == "monitor")) == 0, line
    tables = {
        "spectrum.csv": "frequency_hz mean_dbfs max_dbfs",
        "frames.csv": "file start_sample sample_count score noise_attention reconstruction_error "
        "flagged",
        "events.csv": "file start_s duration_s center_hz bandwidth_hz peak_dbfs score "
        "above_normal_db reason emitter start_utc peak_dbm modulation verdict note clip",
        "windows.csv": "start_sample probability detected frequency_hz symbol_rate_hz sample_count",
    }
    for name in (name for name in tables if name in example):
        assert columns(name)[: len(tables[name].split())] == tables[name].split()


@pytest.mark.parametrize("example", examples("python"), ids=lambda text: text.split()[1])
def test_python(site, request, capsys, example):
    if "driver=" in example:
        request.getfixturevalue("air")
    count = 1 << 18
    bpsk = waveforms.psk(np.random.default_rng(0), count, 10e3 / 2.4e6, 2)
    samples = (bpsk * tone(count, 412e3 / 2.4e6, 0.02) + noise(count)).astype("c8")
    example = re.sub(
        r"duration_s=(60|3600)", lambda m: f"duration_s={7 if m[1] == '60' else 1}", example
    )
    exec(example, {"samples": samples, "blocks": [samples]})
    assert capsys.readouterr().out


def test_every_released_option_is_still_taken():
    commands = typer.main.get_command(app).commands
    for name, options in json.loads((RELEASED / "options.json").read_text()).items():
        today = {o for each in commands[name].params for o in each.opts + each.secondary_opts}
        assert set(options) <= today


def test_every_call_in_the_released_table_still_works(site, quiet_model):
    today = api.open_recording("today.sigmf-meta", api.Overrides(center_frequency_hz=100e6))
    assert (len(today.read(5, 10)), today.sample_rate_hz) == (10, 250e3)
    assert len(today.segments) == len(today.labels) == 1
    source = api.MemorySource.of(today.read(0, today.sample_count), 250e3, 100e6)
    spectrum = api.spectrum(source, range(50_000), api.Resolution(512, api.Window.FLAT_TOP))
    assert spectrum.channel_power_dbfs((100.03e6, 100.033e6)) == pytest.approx(-20, abs=0.5)
    api.save_model(quiet_model, "model")
    scan = api.scan(source, api.load_model("model"), 5)
    assert (scan.flagged.sum(), scan.frames["score"].shape, scan.at(99).events) == (4, (20,), [])
    assert api.scan(source, api.teach(scan, scan.events)).events == []
    api.write_events([api.survey(scan)], Path("events.csv"))
    assert len(list(api.find(source, "BPSK"))) == 13
    assert api.identify(source, range(100_000, 150_000), (99.94e6, 99.96e6)).modulation != "QPSK"


def test_identify_goes_on_to_an_emitters_repeats(site, quiet_model):
    samples, count = quiet_band(40 * FRAME, seed=2), 3 * FRAME
    for start in (4 * FRAME, 16 * FRAME, 28 * FRAME):
        bpsk = waveforms.psk(np.random.default_rng(start), count, 0.03, 2)
        samples[start : start + count] += bpsk * tone(count, -0.2, 0.1)
    write_sigmf(Path("bursts"), samples)
    api.save_model(quiet_model, "model")
    command = "scan bursts.sigmf-meta --frequency 100M -m model --events found.csv --identify"
    assert main(command.split()) == 0
    with Path("found.csv").open(encoding="utf-8-sig") as file:
        assert [row["modulation"][:4] for row in csv.DictReader(file)] == ["BPSK"] * 3
