"""A long watch on a simulated clock, through the real watcher, event stage and job file.

Only the radio and the detector are made up: they give frames' scores and spectra, and no samples.
"""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from unittest import mock

import numpy as np

from bandwatch import api
from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.scores import FRAME_FIELDS, FrameScores
from bandwatch.dsp.spectrogram import Rows
from bandwatch.job.watching import open_watch
from bandwatch.live import watcher
from bandwatch.live.update import WatchPlan
from bandwatch.radio.history import History, Mark
from bandwatch.sources.datatype import Datatype
from bandwatch.sources.lapse import Cause
from bandwatch.survey.notes import Notes

RATE_HZ, CENTER_HZ, FRAME, BINS = 2.4e6, 434e6, 65_536, 1024
BEGAN = datetime(2026, 3, 2, tzinfo=UTC)
FLOOR_DBFS, INTRUDER_HZ, INTRUDER_DBFS, BURST_DBFS = -70.0, 434.3e6, -40.0, -35.0
NIGHT_HZ, NIGHT_HOURS = 433.4e6, range(1, 4)  # one emitter is heard only then, by UTC
_DRAWN = 4096  # rows of noise, which are drawn once


def bin_of(frequency_hz):
    return round((frequency_hz - CENTER_HZ) / RATE_HZ * BINS) + BINS // 2


def model():
    """Any learned one at this tuning will do, since it scores nothing."""
    noise = np.random.default_rng(0).normal(0, 0.005, (2, 100 * FRAME)).astype(np.float32)
    with mock.patch("bandwatch.anomaly.methods.site_vae.training.STEPS", 10):
        return api.train([api.MemorySource.of(noise[0] + 1j * noise[1], RATE_HZ, CENTER_HZ)])


@dataclass
class Site:
    """Noise, a steady intruder, and bursts of 1 ms on 40 channels."""

    model: object
    burst_every_frames: int
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(1))

    def __post_init__(self):
        floor = 10 ** (FLOOR_DBFS / 10)
        self.means = (floor * self.rng.gamma(120, 1 / 120, (_DRAWN, BINS))).astype(np.float32)
        self.peaks = (floor * self.rng.gumbel(np.log(120), 1, (_DRAWN, BINS))).astype(np.float32)

    def integrator(self):
        return lambda scores: scores

    def watch(self, history, spans):
        frames, rng = np.zeros(len(spans), FRAME_FIELDS), self.rng
        frames["start"], frames["stop"] = np.transpose(spans)
        frames["follows_gap"][0] = any(history.gaps(range(max(0, spans[0][0] - 1), spans[0][1])))
        frames["score"] = rng.normal(40, 2, len(spans))
        for name in ("noise_attention", "reconstruction_error"):
            frames[name] = rng.normal(4000, 30, len(spans))
        for name in ("level_db", "gain_db"):
            frames[name] = rng.normal(0, 0.03, len(spans))
        drawn = rng.integers(_DRAWN, size=len(spans))
        spectra, found = Rows(self.means[drawn], self.peaks[drawn]), []
        for power in spectra:
            power[:, bin_of(INTRUDER_HZ)] = 10 ** (INTRUDER_DBFS / 10)
        for index, ((start, stop), score) in enumerate(
            zip(spans, frames["score"].tolist(), strict=True)
        ):
            found.append(_detection(start, stop, INTRUDER_HZ, INTRUDER_DBFS, score))
            if start // FRAME % self.burst_every_frames == 1:
                is_night = history.time_at(start).hour in NIGHT_HOURS and rng.random() < 0.5
                hz = NIGHT_HZ if is_night else 433.5e6 + 18_750 * int(rng.integers(40))
                spectra.peak[index, bin_of(hz)] = 10 ** (BURST_DBFS / 10)
                spectra.mean[index, bin_of(hz)] += 10 ** (BURST_DBFS / 10) * 2400 / FRAME
                found.append(_detection(start + 999, start + 3399, hz, BURST_DBFS, score / 2))
        return FrameScores(frames, found), spectra


def _detection(start, stop, hz, dbfs, score):
    band_hz, is_steady = (hz - 4e3, hz + 4e3), stop - start == FRAME
    dbfs, hz = dbfs + score % 0.1, hz + score  # as measurements differ
    return Detection(
        start, stop, *[band_hz] * 3, is_steady, dbfs, dbfs - FLOOR_DBFS, score, hz, dbfs
    )


def watch(folder, model, seconds, events_per_week=100_000, on_update=lambda update: None):
    """Half-way through, the radio is lost for a hundredth of the time."""
    history = History.create("Simulated radio", RATE_HZ, Datatype.parse("cu8"), 0)
    mark = Mark(1000, BEGAN.timestamp() - 1000, CENTER_HZ, 30.0)
    history.append(np.zeros((1, 2), np.uint8), mark)
    history.refresh()
    site = Site(model, round(7 * 86_400 * RATE_HZ / FRAME / events_per_week))
    plan, step = WatchPlan(model.threshold, clip_budget_bytes=0), 512
    with (
        mock.patch.object(watcher, "detector_for", return_value=site),
        mock.patch.object(watcher, "BATCH_FRAMES", step),
        mock.patch.object(History, "oldest", 0),
        mock.patch.object(History, "age_s", property(lambda self: self.end_s(self.written))),
        mock.patch("bandwatch.live.metering.datetime") as clock,
    ):
        clock.now = lambda zone: history.time_at(history.written)
        watching = watcher._Watcher(
            history, model, open_watch(history, model, folder, Notes()), plan
        )
        steps = range(1, int(0.99 * seconds * RATE_HZ / FRAME / step) + 1)
        for number in steps:
            history._state["written"] = written = number * step * FRAME
            history.refresh()
            if number % 43 == 0 or number == len(steps) // 2:  # its clock is set every 10 minutes
                gap_s = seconds / 100 * (number == len(steps) // 2)
                now_s = 1000 + history.end_s(written) + gap_s
                cause = Cause.OUTAGE if gap_s else Cause.CLOCK
                history._add_mark(written, mark._replace(steady_s=now_s, gap=cause, gap_s=gap_s))
            on_update(watching.step(np.inf, to_end=True))  # so that a gap begins a batch
        watching.finish(history.end_s(history.written))
        watching.log.close()
