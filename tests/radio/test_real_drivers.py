"""Debian's RTL-SDR, HackRF and Airspy drivers, over stand-ins for their USB libraries."""

import csv
import json
import time
from datetime import datetime

import numpy as np
import pytest

from bandwatch import api
from bandwatch.cli import main
from bandwatch.errors import RadioError
from bandwatch.radio import discovery
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.lapse import Cause
from bandwatch.store.job_file import JobFile
from tests.radio.bench import REAL_DRIVERS, listen, peak, wait_for

each_driver = pytest.mark.parametrize("name", REAL_DRIVERS)


@pytest.fixture
def record(air, tmp_path):
    def record(name, *options, seconds=0.2):
        stem = tmp_path / f"r{len(list(tmp_path.glob('*.sigmf-meta')))}"
        command = ["record", "--device", f"driver={name}", "--duration", seconds, "-o", stem]
        assert main([*map(str, command), *options]) == 0
        return api.open_recording(stem)

    return record


@pytest.mark.parametrize(
    ("name", "rate_hz", "gain_db", "told"),
    [
        ("rtlsdr", 2.4e6, 29.7, "manual, 29.7 dB"),
        ("hackrf", 8e6, 32, "LNA 16 VGA 16 AMP 0 = 32"),
        ("airspy", 2.5e6, 30, "LNA 10 MIX 10 VGA 10"),
    ],
)
def test_a_first_start_sends_every_setting_and_keeps_true_time(
    air, record, name, rate_hz, gain_db, told
):
    before = time.time()
    recording = record(name, seconds=1)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (rate_hz, 434e6)
    assert (recording.sample_count, len(recording.segments)) == (rate_hz, 1)
    assert before < recording.time_at(0).timestamp() < time.time() - 1
    assert (air.told("rate"), recording.gain_db) == (f"rate {rate_hz:.0f}", gain_db)
    assert air.told("frequency").startswith("frequency 434000000")
    assert air.told("gain").endswith(told)
    # From the very first samples, which are settled.
    found_hz, level_db = peak(recording, range(4096))
    assert found_hz == pytest.approx(air.TONE_HZ, abs=rate_hz / 1024)
    assert level_db == pytest.approx(-6.02, abs=0.1)


def test_an_airspy_mini_starts_at_a_rate_that_it_has(record, monkeypatch):
    monkeypatch.setenv("AIRSPY_MINI", "1")
    assert record("airspy").sample_rate_hz == 3e6


def test_each_radio_starts_as_it_last_was_but_for_its_bias_tee(air, record):
    record("rtlsdr", "--frequency", "868.3M", "--rate", "250k", "--gain", "20", "--bias-tee")
    assert "bias_tee 1" in air.log.read_text()
    assert air.told("bias_tee") == "bias_tee 0"
    record("hackrf", "--frequency", "2440M", "--rate", "2.4M")
    air.log.unlink()
    dongle, hackrf = record("rtlsdr,serial=00000001"), record("hackrf")
    assert (dongle.center_frequency_hz, dongle.sample_rate_hz, dongle.gain_db) == (
        868.3e6,
        250e3,
        20.7,
    )
    assert (hackrf.center_frequency_hz, hackrf.sample_rate_hz) == (2440e6, 2.4e6)
    assert "bias_tee 1" not in air.log.read_text()


@pytest.mark.parametrize(
    ("name", "asked", "true"),
    [
        ("rtlsdr", 30, 32.8), ("rtlsdr", 29.7, 29.7), ("rtlsdr", 50, 49.6), ("rtlsdr", 0, 0),
        ("hackrf", 30, 30), ("hackrf", 75, 76), ("hackrf", 116, 116), ("airspy", 45, 44),
    ],
)  # fmt: skip
def test_the_gain_stored_is_the_gain_that_the_hardware_has(record, monkeypatch, name, asked, true):
    monkeypatch.setenv("AIR_HALF_AT_DB", str(true + 6))
    recording = record(name, "--gain", str(asked))
    assert recording.gain_db == true
    assert peak(recording, range(100_000))[1] == pytest.approx(-12.02, abs=0.1)


def test_ppm_takes_effect_and_outlasts_a_retune(air, start_receiver, monkeypatch):
    monkeypatch.setenv("AIR_XTAL_PPM", "50")
    receiver = start_receiver("driver=rtlsdr", sample_rate_hz=250e3, correction_ppm=49.6)
    receiver.change(RadioSettings(433.9e6)).result(5)
    wait_for(lambda: len(listen(receiver).segments) == 2)
    last = listen(receiver).segments[-1]
    assert (last.center_frequency_hz, receiver.settings.correction_ppm) == (433.9e6, 50)
    found_hz, _ = peak(receiver.history, range(last.start, last.stop))
    assert found_hz == pytest.approx(air.TONE_HZ, abs=250)


def test_agc_stays_on_through_a_change_and_a_gain_turns_it_off(air, start_receiver):
    receiver = start_receiver("driver=rtlsdr", agc=True)
    receiver.change(RadioSettings(435e6)).result(5)
    assert [line for line in air.log.read_text().splitlines() if "manual" in line or "AGC" in line][
        -1
    ] == "mode: AGC"
    assert (receiver.settings.agc, receiver.settings.gain_db) == (True, None)
    receiver.change(RadioSettings(gains_db={"TUNER": 12.5})).result(5)
    assert (receiver.settings.agc, receiver.settings.gain_db) == (False, 12.5)


def test_a_dongles_zero_makes_no_spike_at_the_centre(record):
    recording = record("rtlsdr")
    assert 20 * np.log10(abs(recording.read(0, recording.sample_count).mean())) < -58


def test_direct_sampling_reaches_hf(air, record, capsys, monkeypatch, start_receiver):
    monkeypatch.setenv("AIR_TONE_HZ", "7.2e6")
    assert main(["record", "--device", "driver=rtlsdr", "--frequency", "7.1M", "-o", "r"]) == 1
    assert "direct_samp=2" in capsys.readouterr().err
    for device, options in (
        ("rtlsdr", ["--set", "direct_samp=q-adc"]),
        ("rtlsdr,direct_samp=2", []),
    ):
        recording = record(device, "--frequency", "7.1M", *options)
        assert air.told("direct_sampling") == "direct_sampling 2"
        assert peak(recording, range(50_000))[0] == pytest.approx(7.2e6, abs=2400)
    receiver = start_receiver("driver=rtlsdr")
    receiver.change(RadioSettings(options={"direct_samp": "2"})).result(5)
    assert receiver.settings.frequency_hz < 28.8e6
    with pytest.raises(RadioError, match="no setting 'bias'"):
        receiver.change(RadioSettings(options={"bias": "1"})).result(5)


@each_driver
def test_samples_lost_on_the_usb_are_a_gap_of_their_length(air, start_receiver, name):
    receiver = start_receiver(f"driver={name}")
    air.drop.touch()
    wait_for(lambda: len(listen(receiver).segments) == 2)
    last, buffer = (
        receiver.history.segments[1],
        {"rtlsdr": 57344, "hackrf": 131072, "airspy": 65536},
    )
    assert (last.gap, last.lost_before) == (Cause.DROPPED, pytest.approx(3 * buffer[name], rel=0.2))


@pytest.mark.parametrize("fault", ["unplugged", "stuck", "abort"])
def test_a_hackrf_comes_back_with_its_amplifier_and_bias_tee(
    air, start_receiver, monkeypatch, fault
):
    monkeypatch.setenv("AIR_HALF_AT_DB", "76")
    receiver = start_receiver("driver=hackrf", sample_rate_hz=2.4e6, gain_db=76, bias_tee=True)
    assert receiver.settings.gains_db["AMP"] == 14
    getattr(air, fault).touch()
    wait_for(lambda: receiver.fault)
    getattr(air, fault).unlink(missing_ok=True)
    wait_for(lambda: not receiver.fault)
    last = listen(receiver).segments[-1]
    assert peak(receiver.history, range(last.start, last.stop))[1] == pytest.approx(-6.02, abs=0.1)
    assert air.told("bias tee") == "bias tee 1"


def test_dongles_that_share_a_serial_are_listed_once_with_the_remedy(air, monkeypatch):
    monkeypatch.setenv("RTL_COUNT", "2")
    radios, (notice,) = discovery.find_radios(["rtlsdr"])
    assert [radio.arguments for radio in radios] == ["driver=rtlsdr,serial=00000001"]
    assert "rtl_eeprom" in notice


def test_the_usual_first_faults_are_told_apart(air, start_receiver, monkeypatch, tmp_path):
    with pytest.raises(RadioError, match=r"apt install .*-module-bladerf"):
        start_receiver("driver=bladerf")
    monkeypatch.setenv("RTL_NO_PERMISSION", "1")
    with pytest.raises(RadioError, match="plugdev"):
        start_receiver("driver=rtlsdr")
    assert "plugdev" in discovery.find_radios().notices[0]
    air.unplugged.touch()
    with pytest.raises(RadioError, match="No HackRF was found"):
        start_receiver("driver=hackrf")
    # libhackrf lists nothing that it cannot open, so only the USB's own listing shows it.
    (port := tmp_path / "usb" / "1-2").mkdir(parents=True)
    for fact, value in {"idVendor": "1d50", "idProduct": "6089", "busnum": 1, "devnum": 4}.items():
        (port / fact).write_text(f"{value}\n")
    monkeypatch.setattr(discovery, "USB_DEVICES", port.parent)
    monkeypatch.setattr(discovery, "USB_NODES", tmp_path / "nodes")
    with pytest.raises(RadioError, match="no permission to use the HackRF"):
        start_receiver("driver=hackrf")
    (tmp_path / "nodes/001").mkdir(parents=True)
    (tmp_path / "nodes/001/004").touch()
    with pytest.raises(RadioError, match="Close any other program"):
        start_receiver("driver=hackrf")


@pytest.mark.parametrize("name", ["hackrf", "airspy"])  # the RTL-SDR does it in the window
def test_the_main_job_from_the_command_line(air, record, spawn, tmp_path, capsys, name):
    normal, model, run = record(name, seconds=4), str(tmp_path / "model"), tmp_path / "run"
    assert main(["train", str(normal.path), "-o", model]) == 0
    assert record(name, "--frequency", "868.3M", "--gain", "10").center_frequency_hz == 868.3e6

    process = spawn("monitor", "--device", f"driver={name}", "-m", model, "-o", run)
    assert " at 434 MHz" in process.stderr.readline()
    job = JobFile(run / "job.bandwatch")
    wait_for(lambda: (watched := job.watched()) and watched.coverage.observed_s > 1, 60)
    air.unplugged.touch()
    unplugged_at = time.time()
    assert process.stderr.readline().startswith("Radio lost")
    air.unplugged.unlink()
    assert process.stderr.readline().startswith("Radio is back")
    back_at = time.time()
    air.carrier.touch()
    time.sleep(1)
    air.carrier.unlink()
    time.sleep(0.5)
    process.terminate()
    assert process.wait(30) == 0

    with (run / "events.csv").open() as file:
        (event,) = csv.DictReader(file)
    assert datetime.fromisoformat(event["start_utc"]).timestamp() == pytest.approx(back_at, abs=0.1)
    assert float(event["duration_s"]) == pytest.approx(1, abs=0.1)
    assert float(event["center_hz"]) == pytest.approx(
        air.CARRIER_HZ, abs=normal.sample_rate_hz / 1024
    )
    capsys.readouterr()
    assert main(["info", str(run), "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    began_at = datetime.fromisoformat(facts["start_utc"]).timestamp()
    assert float(event["start_s"]) == pytest.approx(back_at - began_at, abs=0.1)
    assert facts["gain_db"] == normal.gain_db
    assert facts["elapsed_s"] - facts["observed_s"] == pytest.approx(
        back_at - unplugged_at, abs=0.7
    )
    assert main(["report", str(run), "-o", str(tmp_path / "r.html")]) == 0
    share = facts["coverage"].split()[0]
    assert f"of observation ({share} of" in (tmp_path / "r.html").read_text()
