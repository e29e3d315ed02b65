import os
import pickle
import time

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from bandwatch import api
from bandwatch.errors import RadioError
from bandwatch.radio import recorder as recording_module
from bandwatch.radio import soapy
from bandwatch.radio.arguments import USB_DRIVERS
from bandwatch.radio.discovery import find_radios
from bandwatch.radio.history import LONGEST_BLOCK, History, Mark, OverrunError
from bandwatch.radio.receiver import Receiver
from bandwatch.radio.recorder import Recorder
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause
from tests.radio.bench import UNPLUGGED, children, listen, peak, wait_for

TONE_HZ = 100.03125e6


@pytest.fixture
def receive(radio, start_receiver):
    return lambda extra="", **settings: start_receiver(radio.arguments + extra, **settings)


def test_only_the_named_drivers_are_searched(driver):
    assert find_radios(["test"]) == ([("Test radio", "driver=test")], [])
    assert find_radios(USB_DRIVERS).radios == []
    with pytest.raises(RadioError, match="names no driver"):
        Receiver("serial=1", RadioSettings()).wait_until_started()


def test_a_search_outlives_a_driver_that_aborts(radio):
    radio.order("abort")
    radios, notices = find_radios([radio.arguments + ",search=1", "test"])
    assert radios == [("Test radio", "driver=test")]
    assert "crashed" in notices[0]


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
    Recorder(receiver.history, tmp_path / "r", 0, 0.123457).finished.result(10)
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


@pytest.mark.parametrize(
    ("order", "cause"), [("overflow", Cause.OVERFLOW), ("drop", Cause.DROPPED)]
)
@pytest.mark.parametrize(("timestamps", "within"), [(1, 0), (0, 5000)])
def test_a_loss_is_a_measured_gap_whether_or_not_the_driver_tells(
    receive, radio, tmp_path, order, cause, timestamps, within
):
    receiver = receive(f",timestamps={timestamps}")
    recorder = Recorder(receiver.history, tmp_path / "r", 0, 1.6)
    radio.order(order)
    recorder.finished.result(10)
    recording = api.open_recording(tmp_path / "r")
    assert [segment.gap for segment in recording.segments] == [None, cause]
    assert recording.lost_samples == pytest.approx(50_000, abs=within)
    assert recording.end_s(recording.sample_count) == pytest.approx(1.6, abs=0.02)


@pytest.mark.parametrize("order", ["silent", "nan", "repeat"])
def test_dead_samples_are_a_gap_and_then_a_lost_radio(receive, radio, order):
    receiver = receive(",format=CF32")
    radio.order(order)
    time.sleep(0.6)
    radio.order("")
    wait_for(lambda: len(listen(receiver, 1).segments) == 2)
    (gap,) = receiver.history.gaps(range(receiver.history.sample_count))
    assert (gap.cause, gap.duration_s) == (Cause.DEAD, pytest.approx(0.55, abs=0.25))
    radio.order(order)
    wait_for(lambda: receiver.fault)
    assert "only zeros, NaN or one buffer" in receiver.fault


def test_no_sample_from_before_a_retune_is_given_the_new_frequency(receive):
    receiver = receive()
    receiver.change(RadioSettings(100.1e6)).result(5)
    wait_for(lambda: len(listen(receiver, 1).segments) == 2)
    history = listen(receiver)
    assert [segment.center_frequency_hz for segment in history.segments] == [100e6, 100.1e6]
    for segment in history.segments:
        result = api.spectrum(history, range(segment.start, segment.stop))
        assert np.abs(result.frequencies_hz[result.max_dbfs > -30] - TONE_HZ).max() < 1500


def test_a_converter_moves_the_axis_and_not_the_radio(receive):
    history = listen(receive(frequency_hz=10.1e9, converter_hz=10e9))
    assert peak(history, range(50_000))[0] == pytest.approx(10e9 + TONE_HZ, abs=250)


def test_a_value_out_of_range_is_refused_and_capture_goes_on(receive):
    with pytest.raises(RadioError, match="200 kS/s to 300 kS/s, 900 kS/s"):
        receive(sample_rate_hz=500e3)
    receiver = receive()
    with pytest.raises(RadioError, match="cannot take a frequency"):
        receiver.change(RadioSettings(9e9)).result(5)
    assert listen(receiver).segments[-1].center_frequency_hz == 100e6


def test_gain_rises_with_the_number_where_the_driver_counts_reductions(radio, start_receiver):
    receiver = start_receiver(f"driver=sdrplay,control={radio.control}", gain_db=60)
    reductions = [float(radio.control.with_suffix(f".{n}").read_text()) for n in ("LNA", "VGA")]
    assert (receiver.settings.gain_db, reductions) == (60, [10, 10])


def test_agc_reads_as_on_where_the_driver_cannot_be_asked(receive):
    settings = receive(agc=True).settings
    assert (settings.agc, settings.gain_db) == (True, None)


@pytest.mark.parametrize("fault", [*UNPLUGGED, "hang", "abort"])
def test_a_lost_radio_is_an_outage_in_one_recording_and_resumes_as_it_was(
    receive, radio, tmp_path, fault
):
    others = children(os.getpid())
    receiver = receive(frequency_hz=100.05e6, antenna="B", gain_db=46, correction_ppm=3)
    before, recorder = receiver.settings, Recorder(receiver.history, tmp_path / "r", 0)
    radio.order(fault)
    lost_at = time.time()
    wait_for(lambda: receiver.fault)
    radio.order("")
    wait_for(lambda: not receiver.fault)
    assert [news.split(".")[0][:13] for news in receiver.news()] == ["Radio lost", "Radio is back"]
    assert receiver.settings == before
    recorder.stop()
    stopped_at = time.time()
    recorder.finished.result(10)
    recording = api.open_recording(tmp_path / "r")
    first, second = recording.segments
    assert second.gap is Cause.OUTAGE
    assert recording.time_at(first.stop - 1).timestamp() == pytest.approx(lost_at, abs=0.2)
    assert recording.time_at(second.stop).timestamp() == pytest.approx(stopped_at, abs=0.1)
    receiver.stop()
    assert children(os.getpid()) <= others


def test_a_change_made_while_the_radio_is_lost_holds_when_it_returns(receive, radio):
    receiver = receive()
    radio.order("abort")
    wait_for(lambda: receiver.fault)
    receiver.change(RadioSettings(101e6)).result(10)
    radio.order("")
    assert listen(receiver).segments[-1].center_frequency_hz == 101e6


def test_a_recording_with_too_many_gaps_goes_on_in_another_file(tmp_path, monkeypatch):
    monkeypatch.setattr(recording_module, "MAX_CAPTURES", 4)
    history = History.create("radio", 1e3, Datatype.parse("ci8"), 0)
    for index in range(10):
        history.append(np.ones((100, 2), np.int8), Mark(index + 1, 1e9, gap_s=0.9))
    history.close()
    Recorder(history, tmp_path / "r", 0).finished.result(10)
    assert [len(each.segments) for each in api.open_session([tmp_path])] == [4, 2, 4]


@given(st.lists(st.integers(1, LONGEST_BLOCK), min_size=1, max_size=30), st.data())
def test_history_gives_back_what_was_written_or_says_that_it_is_gone(reads, data):
    writer = History.create("radio", 1e6, Datatype.parse("ri32"), 0)
    history = pickle.loads(pickle.dumps(writer))
    for count in reads:
        values = writer.written + np.arange(count, dtype=np.int32)[:, None]
        writer.append(values, None if writer.written else Mark(1, 0))
    history.refresh()
    start = data.draw(st.integers(0, history.written - 1))
    count = data.draw(st.integers(1, 500_000))
    if start < history.written + LONGEST_BLOCK - history.capacity:
        with pytest.raises(OverrunError):
            history.read_block(start, count)
    else:
        expected = np.arange(start, min(start + count, history.written))
        np.testing.assert_array_equal(history.read_block(start, count).values[:, 0], expected)
