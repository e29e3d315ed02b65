import json
import time
from dataclasses import replace

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.errors import RadioError
from bandwatch.radio import soapy
from bandwatch.radio.device import Settings
from bandwatch.radio.discovery import USB_DRIVERS, find_radios
from bandwatch.radio.history import LONGEST_READ, History, OverrunError
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from bandwatch.recordings.datatype import Datatype
from bandwatch.recordings.source import Segment
from tests.radio.bench import UNPLUGGED, wait_for

TONE_HZ = 100.03125e6


@pytest.fixture
def receive(radio):
    started = []

    def start(extra="", **settings):
        started.append(Receiver(radio.arguments + extra, Settings(**settings), 32 << 20))
        started[-1].wait_until_started()
        return started[-1]

    yield start
    for receiver in started:
        receiver.stop()


def listen(receiver, count=60_000):
    history, end = receiver.history, receiver.history.written + count
    wait_for(lambda: history.written >= end)
    history.refresh()
    return history


def peak(source, samples):
    result = api.spectrum(source, samples)
    index = result.mean_power.argmax()
    return result.frequencies_hz[index], result.mean_dbfs[index]


def test_only_the_named_drivers_are_searched(driver):
    assert find_radios(["test"]) == [("Test radio", "driver=test")]
    assert find_radios(USB_DRIVERS) == []
    with pytest.raises(RadioError, match="names no driver"):
        Receiver("serial=1", Settings()).wait_until_started()


def test_a_missing_library_says_what_to_install(monkeypatch):
    monkeypatch.setenv("BANDWATCH_SOAPYSDR", "/no/such/library")
    with pytest.raises(RadioError, match="apt install"):
        soapy.library.__wrapped__()


@pytest.mark.parametrize(
    ("form", "datatype"), [("CS8", "ci8"), ("CS16", "ci16_le"), ("CF32", "cf32_le")]
)
def test_a_half_scale_tone_is_recorded_in_the_radios_own_width(receive, tmp_path, form, datatype):
    receiver = receive(
        f",format={form}", sample_rate_hz=1_000_400, frequency_hz=100_000_003, gain_db=12.4
    )
    Recorder(receiver, tmp_path / "r", 0, 123_457).finished.result(10)
    sigmf.fromfile(str(tmp_path / "r")).validate()
    recording = api.open_recording(tmp_path / "r")
    assert (str(recording.datatype), recording.sample_count) == (datatype, 123_457)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (1e6, 100e6)
    assert (recording.hardware, recording.gain_db) == ("Test radio", 12)
    assert recording.time_at(0).timestamp() == pytest.approx(time.time(), abs=30)
    assert peak(recording, range(123_457)) == pytest.approx((TONE_HZ, -6.02), abs=0.1)


def test_short_reads_lose_nothing(receive, radio):
    radio.order("short")
    history = listen(receive(",format=CF32"))
    turned_back = history.read(0, 60_000) * np.exp(-2j * np.pi * np.arange(60_000) / 8)
    assert len(history.segments) == 1
    assert abs(turned_back.mean()) == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize(("timestamps", "lost"), [(1, 50_000), (0, 0)])
def test_an_overflow_is_a_gap_in_the_recording(receive, radio, tmp_path, timestamps, lost):
    receiver = receive(f",timestamps={timestamps}")
    recorder = Recorder(receiver, tmp_path / "r", 0, 150_000)
    radio.order("overflow")
    recorder.finished.result(10)
    recording = api.open_recording(tmp_path / "r")
    assert (len(recording.segments), recording.lost_samples) == (2, lost)
    assert recording.observed_share == pytest.approx(0.75, abs=0.1)


def test_no_sample_from_before_a_retune_is_given_the_new_frequency(receive):
    receiver = receive()
    assert (
        receiver.change(replace(receiver.wanted, frequency_hz=100.1e6)).result(5).frequency_hz
        == 100.1e6
    )
    history = listen(receiver)
    assert [segment.center_frequency_hz for segment in history.segments] == [100e6, 100.1e6]
    for segment in history.segments:
        result = api.spectrum(history, range(segment.start, segment.stop))
        assert np.abs(result.frequencies_hz[result.max_dbfs > -30] - TONE_HZ).max() < 1500


def test_a_converter_moves_the_axis_and_not_the_radio(receive):
    history = listen(receive(frequency_hz=10.1e9, converter_hz=10e9))
    assert peak(history, range(50_000))[0] == pytest.approx(10e9 + TONE_HZ, abs=250)


def test_a_value_out_of_range_is_refused_and_capture_goes_on(receive):
    with pytest.raises(RadioError, match="200 kHz to 300 kHz, 900 kHz"):
        receive(sample_rate_hz=500e3)
    receiver = receive()
    with pytest.raises(RadioError, match="cannot take a frequency"):
        receiver.change(replace(receiver.wanted, frequency_hz=9e9)).result(5)
    assert listen(receiver).segments[-1].center_frequency_hz == 100e6


@pytest.mark.parametrize("fault", UNPLUGGED)
def test_a_lost_radio_closes_its_recording_and_resumes_as_it_was(receive, radio, tmp_path, fault):
    receiver = receive(frequency_hz=100.05e6, antenna="B", gains_db={"VGA": 6}, correction_ppm=3)
    before, recorder = receiver.settings, Recorder(receiver, tmp_path / "r", 0)
    radio.order(fault)
    with pytest.raises(RadioError, match="Radio lost"):
        recorder.finished.result(10)
    assert receiver.is_lost
    assert api.open_recording(tmp_path / "r").sample_count == receiver.history.written
    assert json.loads((tmp_path / "r.sigmf-meta").read_text())["captures"]
    radio.order("")
    history = listen(receiver)
    assert (receiver.is_lost, receiver.settings, len(history.segments)) == (False, before, 2)


@given(st.lists(st.integers(1, LONGEST_READ), min_size=1, max_size=30), st.data())
def test_history_gives_back_what_was_written_or_says_that_it_is_gone(reads, data):
    history = History.create("radio", 1e6, Datatype.parse("ri32"), 0)
    history.segments = [Segment(0, 0)]
    for count in reads:
        room = history.room()[:count]
        room[:, 0] = history.written + np.arange(len(room))
        history.commit(len(room), None)
    history.segments = [Segment(0, history.written)]
    start = data.draw(st.integers(0, history.written - 1))
    count = data.draw(st.integers(1, 500_000))
    if start < history.oldest:
        with pytest.raises(OverrunError):
            history.read_block(start, count)
    else:
        expected = np.arange(start, min(start + count, history.written))
        np.testing.assert_array_equal(history.read_block(start, count).values[:, 0], expected)
