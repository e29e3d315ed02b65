"""A watch with no model, what it keeps, and whom it tells."""

import json
import shlex
import sys
import time
from datetime import UTC, datetime

import pytest

from bandwatch import api
from bandwatch.live import hook
from bandwatch.live.alerts import QUIET_S, Alerts, Kind, News
from bandwatch.parallel import drain
from tests.radio.bench import wait_for

NOW = datetime(2026, 1, 1, tzinfo=UTC)
NEW, LOST = News(Kind.EVENT, NOW, "new", is_new_emitter=True), News(Kind.RADIO_LOST, NOW, "lost")


def test_monitor_prints_json_runs_a_command_and_keeps_its_spectrum(air, spawn, tmp_path):
    keep = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read()); print('noise')"
    command = shlex.join([sys.executable, "-c", keep]) + " $HOME;told"
    options = "--frequency", "434M", "--limit", "-50dBm", "--calibration", "-20", "--exec", command
    process = spawn("monitor", "--device", "driver=rtlsdr", "-o", "run", "--json", *options)
    lines = [json.loads(process.stdout.readline())]
    time.sleep(3)
    air.carrier.touch()
    lines.append(json.loads(process.stdout.readline()))
    air.unplugged.touch()
    lines.append(json.loads(process.stdout.readline()))
    process.terminate()
    assert process.wait(15) == 1
    assert [line["type"] for line in lines] == ["event", "event", "radio_lost"]
    assert (lines[1]["peak_hz"], lines[1]["is_new_emitter"]) == (
        pytest.approx(434.2e6, abs=3e3),
        True,
    )
    assert list(map(json.loads, (tmp_path / "$HOME;told").read_text().splitlines())) == lines
    for clip in (tmp_path / "run/clips").iterdir():
        clip.unlink()
    source = api.reopen(tmp_path / "run").scan.source
    for duration_s, carrier_dbfs in ((1.5, None), (None, -20)):
        spectrum = api.spectrum(source, api.sample_range(source, 0, duration_s))
        assert spectrum.mean_dbfs.max() == pytest.approx(-6.02, abs=0.3)
        level_dbfs = spectrum.max_dbfs[abs(spectrum.frequencies_hz - 434.2e6) < 3e3].max()
        assert (
            level_dbfs == pytest.approx(carrier_dbfs, abs=0.8) if carrier_dbfs else level_dbfs < -40
        )


def test_a_sweep_keeps_its_spectrum_when_its_budget_is_spent(air, tmp_path):
    notices, request = [], api.SweepRequest([(433e6, 436e6)], 25e3)
    run = api.watch(
        "driver=rtlsdr",
        None,
        tmp_path / "run",
        4,
        limit=api.limit_line(-30),
        sweep=request,
        clip_budget_bytes=2000,
        on_notice=notices.append,
    )
    source = run.scan.source
    assert (tmp_path / "run/log.sweeps").stat().st_size < 2500
    assert any("budget is spent" in notice for notice in notices)
    spectrum = api.spectrum(source, api.sample_range(source, 2))
    assert spectrum.mean_dbfs.max() == pytest.approx(-6, abs=1)
    api.report([run], tmp_path / "r.pdf")


def test_alerts_are_limited_by_kind_and_none_is_lost():
    alerts = Alerts()
    alerts.add(NEW)
    assert [title for title, _ in alerts.due(0)] == ["1 new emitter"]
    for news in (NEW, NEW, News(Kind.EVENT, NOW, "a repeat"), LOST):
        alerts.add(news)
    assert [title for title, _ in alerts.due(1)] == ["Radio lost"]
    assert [title for title, _ in alerts.due(QUIET_S)] == ["2 new emitters"]
    assert list(alerts.due(10 * QUIET_S)) == []


@pytest.mark.parametrize(("command", "words"), [("sleep 60", "was stopped"), ("false", "status 1")])
def test_a_slow_or_failing_command_is_told_once_and_holds_nothing_up(command, words, monkeypatch):
    monkeypatch.setattr(hook, "TIMEOUT_S", 0.1)
    running = hook.Hook(command.split())
    for _ in range(3):
        running.add(NEW)
    wait_for(running.notices.qsize)
    running.close()
    first, last = drain(running.notices)
    assert words in first
    assert "failed for 3 events" in last


def test_a_command_that_is_not_there_is_refused_before_the_watch(tmp_path):
    with pytest.raises(api.BandwatchError, match="not a program"):
        api.watch("driver=none", None, tmp_path, limit=api.limit_line(-9), command=["no-such-one"])
