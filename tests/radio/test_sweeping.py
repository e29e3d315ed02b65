"""Sweeps through the real drivers, over stand-ins with a drooping passband and a DC offset."""

import csv
import itertools
import json
import signal
import threading
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.cli import main
from bandwatch.dsp.block import Block
from bandwatch.radio.hopping import try_out
from bandwatch.radio.hops import plan_sweep
from bandwatch.radio.sweeper import Sweeper
from tests.radio.bench import peak, wait_for
from tests.signals import noise

RADIOS = {"rtlsdr": (2.4e6, 0.8, 12e6), "hackrf": (20e6, 0.7, 70e6), "airspy": (10e6, 0.8, 40e6)}
NARROW = api.SweepRequest([(430e6, 437e6)], 10e3)


def put_on_air(monkeypatch, signals):
    monkeypatch.setenv("AIR_TONE_HZ", "1")
    monkeypatch.setenv("AIR_SIGNALS", ",".join(f"{hz}:{level}" for hz, level in signals.items()))


def sweep(driver, request, path, count):
    """For at least so many sweeps, however slow the computer is."""
    stop = threading.Event()

    def progress(stage, share):
        if int(stage.split()[1]) >= count:
            stop.set()

    return api.sweep(f"driver={driver}", request, path, 120, stop=stop, progress=progress)


@given(
    st.lists(st.tuples(st.integers(24, 900), st.floats(0.02, 80)), min_size=1, max_size=4),
    st.sampled_from([None, 1e3, 12.5e3, 100e3]),
)
def test_hops_cover_every_range_and_keep_off_the_filters_edges(ranges_mhz, rbw_hz):
    ranges_hz = [(low * 1e6, (low + span) * 1e6) for low, span in ranges_mhz]
    plan = plan_sweep(api.SweepRequest(ranges_hz, rbw_hz), 2.4e6, 0.8)
    grid, slack_hz = plan.grid, plan.grid.bin_hz / 100
    assert grid.is_sound
    for low, high in ranges_hz:
        assert any(a - slack_hz <= low and high <= b + slack_hz for a, b in grid.ranges_hz)
    for hop, center_hz in zip(grid.hops, plan.centers_hz, strict=True):
        assert np.abs(np.subtract(grid.band_hz(*hop), center_hz)).max() <= 0.96e6 + grid.bin_hz / 2


@pytest.mark.parametrize("driver", RADIOS)
def test_a_tone_reads_true_wherever_it_falls_and_nothing_else_shows(
    air, tmp_path, monkeypatch, driver
):
    rate_hz, usable, span_hz = RADIOS[driver]
    request = api.SweepRequest([(400e6, 400e6 + span_hz)], 20e3)
    plan = plan_sweep(request, rate_hz, usable)
    seams_hz = [plan.grid.band_hz(*hop)[0] for hop in plan.grid.hops]
    tones_hz = [plan.centers_hz[0], seams_hz[1], seams_hz[2] - 3e3, seams_hz[3] + 0.09 * rate_hz]
    tones_hz += [plan.centers_hz[3] + 9e3, 400e6 + span_hz - 4e3]
    put_on_air(monkeypatch, dict.fromkeys(tones_hz, 0.1))
    swept = sweep(driver, request, tmp_path / "log.sweeps", 3)
    log = api.open_recording(swept.path)
    assert (log.grid, log.sample_count) == (plan.grid, swept.sweep_count)
    spectrum = api.spectrum(log, api.sample_range(log))
    apart_hz = np.abs(spectrum.frequencies_hz - np.array(tones_hz)[:, None])
    assert [spectrum.mean_dbfs[near <= 20e3].max() for near in apart_hz] == pytest.approx(
        [-20] * 6, abs=1
    )
    sweeps = api.sample_range(log)
    channels = (api.measure_channel(log, sweeps, (hz - 60e3, hz + 60e3)) for hz in tones_hz[:5])
    assert [c.measurements.power_dbfs for c in channels] == pytest.approx([-20] * 5, abs=1)
    is_noise = apart_hz.min(axis=0) > 100e3
    floor_db = 10 * np.log10(0.0008 * 20e3 / rate_hz)
    assert spectrum.max_dbfs[is_noise].max() < floor_db + 8
    tenths = np.array_split(spectrum.mean_dbfs[is_noise], 10 * len(seams_hz))
    assert [part.mean() for part in tenths] == pytest.approx([floor_db] * len(tenths), abs=0.7)


def test_a_broken_hop_does_not_stop_a_sweep_from_starting_but_a_silent_radio_does():
    plan, seeds = plan_sweep(NARROW, 2.4e6, 0.8), itertools.count()

    def take(count):
        return None if (seed := next(seeds)) % 5 in (2, 3) else Block.of(noise(count, seed=seed))

    assert try_out(SimpleNamespace(tune=lambda hz: None, take=take), plan).sweep_s > 0
    with pytest.raises(api.BandwatchError, match="no live samples"):
        try_out(SimpleNamespace(tune=lambda hz: None, take=lambda count: None), plan)


def test_a_log_survives_kill_9_and_an_overloaded_hop_is_named(air, spawn, tmp_path, monkeypatch):
    put_on_air(monkeypatch, {431e6: 0.1, 436e6: 1.5})
    for name in ("log.csv", "log.sweeps"):
        process = spawn("sweep", "--device", "driver=rtlsdr", "--range", "430M-437M", "-o", name)
        assert "One sweep takes" in process.stderr.readline()
        assert "435.25 MHz to 437 MHz is overloaded" in process.stderr.readline()
        wait_for(lambda name=name: (tmp_path / name).stat().st_size > 200_000)
        process.send_signal(signal.SIGKILL)
        process.wait()
        log = api.open_recording(tmp_path / name)
        assert api.measure_channel(
            log, range(3), (430.9e6, 431.1e6)
        ).measurements.peak_dbfs == pytest.approx(-20, abs=1)
    facts = json.loads(spawn("info", name, "--json").stdout.read())
    assert facts["overloaded_hz"] == [[435.25e6, 437e6]]
    with (tmp_path / "log.csv").open() as file:
        _, _, low, high, step, _, *levels = next(csv.reader(file))
    assert (len(levels), levels[-1]) == ((float(high) - float(low)) / float(step) + 1, levels[-2])


def test_an_unplugged_radio_leaves_a_gap_and_sweeps_again(air):
    sweeper = Sweeper("driver=rtlsdr", NARROW, api.RadioSettings(), history_bytes=1 << 20)
    try:
        sweeper.wait_until_started()
        air.unplugged.touch()
        wait_for(lambda: sweeper.fault)
        air.unplugged.unlink()
        wait_for(lambda: not sweeper.fault)
        back = sweeper.history.written
        wait_for(lambda: sweeper.history.written > back + 2)
    finally:
        sweeper.stop()
    history = sweeper.history
    history.refresh()
    assert [gap.cause for gap in history.gaps(range(history.sample_count))][-1] == "outage"
    assert history.end_s(history.sample_count) == pytest.approx(history.now_s, abs=0.5)


def test_a_converter_that_is_named_while_sweeping_moves_the_radio(air, monkeypatch):
    put_on_air(monkeypatch, {431e6: 0.1})
    sweeper = Sweeper("driver=rtlsdr", NARROW, api.RadioSettings(), history_bytes=1 << 20)
    try:
        sweeper.wait_until_started()
        sweeper.change(api.RadioSettings(converter_hz=3e6)).result(5)
        history, changed = sweeper.history, sweeper.history.written
        wait_for(lambda: history.written > changed)
        history.refresh()
        assert peak(history, range(changed, changed + 1))[0] == pytest.approx(434e6, abs=10e3)
        with pytest.raises(api.BandwatchError, match="out of reach"):
            sweeper.change(api.RadioSettings(converter_hz=9.75e9)).result(5)
    finally:
        sweeper.stop()


def test_a_radio_that_sticks_is_lost(air):
    request = api.SweepRequest([(430e6, 440e6)], 1e3)  # so that a hop takes several reads
    sweeper = Sweeper("driver=rtlsdr", request, api.RadioSettings(), history_bytes=1 << 20)
    try:
        sweeper.wait_until_started()
        air.stuck.touch()
        wait_for(lambda: sweeper.history.is_lost)
    finally:
        sweeper.stop()
    assert sweeper.history.has_reached(0.1)


def test_learn_from_a_csv_then_watch_park_and_report(air, tmp_path, monkeypatch):
    put_on_air(monkeypatch, {431e6: 0.1, 435.5e6: 0.03})
    swept = sweep("hackrf", api.SweepRequest([(420e6, 450e6)], 25e3), tmp_path / "n.csv", 100)
    api.save_model(api.train([api.open_recording(swept.path)]), tmp_path / "model")
    stop, notices = threading.Event(), []

    def hear(notice):
        notices.append(notice)
        if "One sweep takes" in notice:
            threading.Timer(0.5, air.carrier.touch).start()
        if "Parked" in notice:
            threading.Timer(0.7, stop.set).start()

    model = api.load_model(tmp_path / "model")
    run = api.watch(
        "driver=hackrf", model, tmp_path / "run", 30, park=True, stop=stop, on_notice=hear
    )
    # On a starved computer the stand-in makes up lost time faster than any radio could.
    emitter = max(run.emitters, key=lambda each: sum(event.duration_s for event in each.events))
    event = emitter.events[0]
    # The first may be brief, and have begun part-way through a hop.
    assert (event.peak_hz, max(each.peak_dbfs for each in emitter.events)) == (
        pytest.approx(434.2e6, abs=25e3),
        pytest.approx(-20, abs=1),
    )
    assert run.scan.coverage.missed_s["elsewhere"] > 0.1
    clip = api.open_recording(Path(tmp_path, "run/clips", run.notes.clips[event.number].name))
    assert api.measure_channel(
        clip, range(10**5), event.band_hz
    ).measurements.peak_dbfs == pytest.approx(-20, abs=2)
    assert run.notes.modulations.at(event)
    again = api.scan(api.open_recording(tmp_path / "run/log.sweeps"), model)
    # A log knows a late sweep only by its time, and pooling starts anew at each.
    count = min(8, *(s.frames["follows_gap"][1:].argmax() + 1 for s in (again, run.scan)))
    live, replayed = (scan.frames["score"][:count] for scan in (run.scan, again))
    assert replayed == pytest.approx(live, abs=1e-3)
    api.report([run], tmp_path / "r.html")
    assert "briefer burst" in (tmp_path / "r.html").read_text("utf-8")
    (tmp_path / "run/log.sweeps").unlink()  # as in the copy that is rescued from a full disk
    rescued = api.reopen(tmp_path / "run")
    assert rescued.scan.events == run.scan.events
    source = rescued.scan.source
    assert peak(source, range(source.sample_count))[1] == pytest.approx(-20, abs=1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--start 400M", "Give --start and --stop"),
        ("--start 470M --stop 400M", "start that is under its stop"),
        ("--start 1M --stop 30M", "direct sampling"),
        ("--start 400M --stop 470M --rbw 1M", "RBW can be from"),
        ("--start 24M --stop 1700M --rbw 100", "4,000,000 bins"),
        ("--frequency 433M --span 5M --agc", "fixed gain"),
        ("--band nonsense", "Choose from"),
    ],
)
def test_a_sweep_that_cannot_be_made_says_why(air, tmp_path, capsys, options, cause):
    assert main(f"sweep --device driver=rtlsdr -o {tmp_path}/x.csv {options}".split()) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "x.csv").exists()
