"""Timing a radio's samples, with a simulated host clock."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.radio.history import History
from bandwatch.radio.pacing import Arrival, Pacer, Timestamps
from bandwatch.radio.publishing import Publisher
from bandwatch.radio.settings import RadioSettings
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause

UNIX_S = 1.8e9


class Bench:
    """A radio whose buffers arrive a little late, and the true time of each."""

    def __init__(self, rate_hz=250e3, buffer=4096, ppm=0):
        self.history = History.create("radio", rate_hz, Datatype.parse("ci8"), 0)
        self.pacer = Pacer(rate_hz, buffer)
        self.publisher = Publisher(self.history, RadioSettings(100e6), 0)
        self.rng = np.random.default_rng(0)
        self.buffers = self.rng.integers(-9, 9, (2, buffer, 2), np.int8)
        self.buffer_s = buffer / rate_hz / (1 + ppm / 1e6)
        self.sampled_s = self.read_s = 100.0
        self.unix_offset_s, self.count, self.truth = UNIX_S, 0, {}

    def run(self, seconds, gap=None, stamped_gap_s=0.0):
        for delay_s in self.rng.exponential(0.002, max(1, round(seconds / self.buffer_s))).tolist():
            values = self.buffers[self.count % 2]
            self.truth[self.count * len(values)] = self.sampled_s + self.unix_offset_s
            self.count, self.sampled_s = self.count + 1, self.sampled_s + self.buffer_s
            self.read_s = max(self.read_s + self.buffer_s / 10, self.sampled_s + delay_s)
            self.pacer.add(Arrival(values, self.read_s, gap, stamped_gap_s))
            gap, stamped_gap_s = None, 0.0
            for block in self.pacer.take(self.read_s):
                self.publisher.publish(block, self.unix_offset_s)
        self.history.refresh()
        return self

    def lose(self, seconds):
        self.sampled_s += seconds

    @property
    def gaps(self):
        return list(self.history.gaps(range(self.history.sample_count)))

    def worst_error_s(self, since=0):
        known = [
            item for item in self.truth.items() if since <= item[0] < self.history.sample_count
        ]
        return max(
            abs(self.history.time_at(sample).timestamp() - true_s)
            for sample, true_s in known[:: len(known) // 2000 + 1]
        )


@pytest.mark.parametrize("ppm", [-50, 50, 150])
def test_times_hold_through_a_day_with_a_crystal_that_is_off(ppm):
    bench = Bench(rate_hz=8000, buffer=2000, ppm=ppm).run(86_400)
    assert bench.worst_error_s() < 0.06
    assert bench.gaps == []
    assert all(len(segment) % (1 << 20) == 0 for segment in bench.history.segments[:-1])
    assert bench.history.end_s(bench.history.sample_count) == pytest.approx(86_400, abs=0.4)


@pytest.mark.parametrize("step_s", [3600, -3600, 0.2])
def test_times_follow_a_step_of_the_hosts_clock_and_no_time_is_missed(step_s):
    bench = Bench().run(2)
    bench.unix_offset_s += step_s
    before = bench.history.written
    bench.run(2)
    assert bench.worst_error_s(since=before + 3 * 4096) < 0.01
    assert bench.gaps == []
    assert bench.history.end_s(bench.history.sample_count) == pytest.approx(4, abs=0.05)


def test_a_sleep_is_a_gap_of_its_length():
    bench = Bench().run(2)
    bench.lose(7200)
    (gap,) = bench.run(2).gaps
    assert gap.duration_s == pytest.approx(7200, abs=0.005)
    assert bench.worst_error_s() < 0.01


@pytest.mark.parametrize("stall_s", [0.05, 0.4, 1.9])
def test_a_busy_host_that_catches_up_has_missed_nothing(stall_s):
    bench = Bench().run(1)
    bench.read_s += stall_s
    assert bench.run(4).gaps == []
    assert bench.worst_error_s() < 0.01


@given(st.lists(st.tuples(st.integers(1, 40), st.floats(0.5, 1.5), st.booleans()), max_size=5))
def test_each_loss_is_found_where_it_was_with_its_length(losses):
    bench, expected = Bench().run(1), []
    for buffers, then_s, is_told in losses:
        bench.lose(buffers * bench.buffer_s)
        cause = Cause.OVERFLOW if is_told else Cause.DROPPED
        expected.append(
            (bench.count * 4096, pytest.approx(buffers * bench.buffer_s, abs=0.003), cause)
        )
        bench.run(then_s, Cause.OVERFLOW if is_told else None)
    assert [(gap.start, gap.duration_s, gap.cause) for gap in bench.gaps] == expected


def test_losses_too_small_to_see_one_by_one_are_counted_together():
    bench = Bench().run(1)
    for _ in range(400):
        bench.lose(0.001)
        bench.run(0.05)
    assert sum(gap.duration_s for gap in bench.run(1).gaps) == pytest.approx(0.4, abs=0.02)
    assert bench.worst_error_s() < 0.05


def test_a_timestamp_counts_only_where_the_hosts_clock_agrees():
    bench = Bench().run(1).run(1, stamped_gap_s=5)
    assert bench.gaps == []
    bench.lose(0.1004)
    (gap,) = bench.run(1, stamped_gap_s=0.1004).gaps
    assert gap.duration_s == 0.1004


def test_timestamps_that_count_bytes_are_never_believed():
    honest, doubled = Timestamps(1e6), Timestamps(1e6)
    starts = [0, 1, 2, 3, 4, 5, 9, 10]
    assert [honest.jump_s(ms * 10**6, 1000) for ms in starts] == [0] * 6 + [0.003, 0]
    assert not any(doubled.jump_s(2 * ms * 10**6, 1000) for ms in starts)


def test_a_buffer_that_is_partly_zeros_is_left_out_whole():
    bench = Bench().run(1)
    whole, bench.buffers = bench.buffers, bench.buffers.copy()
    bench.buffers[:, 1000:1600] = 0
    bench.run(0)
    bench.buffers = whole
    (gap,) = bench.run(1).gaps
    assert (gap.cause, gap.duration_s) == (Cause.DEAD, 4096 / 250e3)
