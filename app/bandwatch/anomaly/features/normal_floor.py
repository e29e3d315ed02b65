"""A site's normal floor, and how far a frame's floor and level lie from it."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.envelope import recurring
from bandwatch.anomaly.features.frames import to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, HANN_NOISE_BINS
from bandwatch.anomaly.features.shapes import (
    Cells,
    FloorDb,
    FloorsDb,
    LevelsDb,
    RelativeCells,
)
from bandwatch.arrays import Bools, Floats, Ints
from bandwatch.dsp.block import decibels, from_decibels
from bandwatch.dsp.kernel import kernel

DRIFT_DB = 2.5  # the whole band may move this far without an alarm, as a warming receiver's does

# Deviations are averaged over these shares of the band, to suit signals of any width.
_WIDTHS = (1 / 1024, 1 / 256, 1 / 64, 1 / 16, 1 / 4)
# A bin's spread is read this far out in its tail, which passes over a few stray anomalies. For a
# normal distribution that is so many standard deviations.
_TAIL, _SIGMAS_AT_TAIL = 0.04, 1.75
_SPREAD_WIDTH = 1 / 128  # of the band: a bin is taken to stray as far as its neighbours do
_LEAST_SPREAD_DB = 0.01  # for recordings with no noise
_NOISE_REACH = 8  # a median over an eighth of the band each way leaves only noise
_LINE_REACH_BINS = 4  # and one over this many bins takes out a lone carrier

# Shares of a bin's power that is a steady signal: too much to read the noise there, and enough to
# read the gain.
_LINE_SHARE, _PLAIN_LINE_SHARE = 0.4, 0.8
_LEAST_GAIN, _MOST_LAG_DB = 1e-3, 15  # against the noise; a signal that fell further has vanished

_SIGNAL_FROM = (4, 10)  # times the floor: from where a cell may be a signal to where it surely is
_CHANNEL_EDGE_DB = 10
_OVER_BUSIEST = 1.5
_UNLIKE_WIDTH, _UNLIKE_DB = 1 / 32, 1.5

_LEVEL_WIDTH = 1 / 16  # of the band: narrower signals do not move the level
_QUIET_RANK, _MIDDLE_RANK = 12, 64  # of 128 places, from the lowest
_VANISHED_DB = 1  # a quiet end this far under the middle may be a signal that has gone
_RESHAPED_DB = 5  # by which the shape of a real floor can change with no signal at all
_EDGE_SLACK = 0.05  # of a change of level: the band's edges do not move quite as its middle does

_BUSY_COLUMN_DB = 3  # traffic that once added this much to a column is expected there again
_PLAIN_RISE, _SKIRT_RISE = 2, 1.1  # power ratios: one that the VAE cannot miss, and its skirts
_SKIRT_COLUMNS = 2


@dataclass(frozen=True)
class NormalFloor:
    """A site's floor, and how far it strays."""

    floor_db: FloorDb
    line_share: Floats  # (bins,) of the power that is a steady signal and not noise
    busiest_db: Floats  # (COLUMNS,) the most that traffic added over a frame
    usual_db: Floats  # (widths, bins) the median stray from `floor_db`
    rise_db: Floats  # (widths, bins) the standard deviation of strays upward
    fall_db: Floats  # and downward

    @classmethod
    def fit(cls, floors_db: FloorsDb, cells: Cells) -> Self:
        typical_db = np.median(floors_db, axis=0)
        shapes_db = floors_db - np.median(floors_db - typical_db, axis=1, keepdims=True)
        floor_db = np.median(shapes_db, axis=0)
        noise_db = _running_median(floor_db, len(floor_db) // _NOISE_REACH)
        line_share = np.clip(1 - 10 ** ((noise_db - floor_db) / 10), 0, 1)
        levels_db = _level_db(floors_db, floor_db, line_share < _LINE_SHARE)
        strays_db = _smoothed(floors_db - floor_db - levels_db[:, None])
        low, usual, high = np.quantile(strays_db, [_TAIL, 0.5, 1 - _TAIL], axis=0)
        high = np.maximum(high, usual + (_recurring_db(strays_db) - usual) / 2)

        def spread(distance_db: Floats) -> Floats:
            # A few frames can make a bin look steadier than noise allows, so none is trusted to
            # be steadier than most.
            least = np.maximum(np.median(distance_db, axis=1, keepdims=True), _LEAST_SPREAD_DB)
            widened = np.maximum(distance_db, _smooth(distance_db, _SPREAD_WIDTH))
            return np.asarray(np.maximum(widened, least) / _SIGMAS_AT_TAIL)

        busiest_db = _busiest_db(cells, floor_db, levels_db)
        arrays = floor_db, line_share, busiest_db, usual, spread(high - usual), spread(usual - low)
        return cls(*(array.astype(np.float32) for array in arrays))

    @classmethod
    def of_trace(cls, floor_db: FloorDb) -> Self:
        """A sweep's. Its model keeps its spreads for itself."""
        return cls(floor_db, *[np.zeros(0, np.float32)] * (len(fields(cls)) - 1))

    def covering(self, floors_db: FloorsDb, cells: Cells, most: float) -> Self:
        """Widened where these frames stray by more than `most` z-scores, and nowhere else."""
        levels_db = self.level_db(floors_db)
        deviations = self.deviations(floors_db, levels_db, np.ones_like(floors_db))
        rise, fall = (
            scipy.ndimage.maximum_filter1d(np.maximum(1, (sign * deviations).max(axis=0) / most), 3)
            for sign in (1, -1)
        )
        busiest_db = np.maximum(self.busiest_db, _busiest_db(cells, self.floor_db, levels_db))
        return replace(
            self, busiest_db=busiest_db, rise_db=self.rise_db * rise, fall_db=self.fall_db * fall
        )

    @cached_property
    def median_db(self) -> float:
        return float(np.sort(self.floor_db)[len(self.floor_db) // 2])

    @cached_property
    def power_dbfs(self) -> float:
        """Of the noise in the whole band."""
        return self.median_db + float(decibels(len(self.floor_db) / HANN_NOISE_BINS))

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def has_bins(self, bins: int) -> bool:
        shapes = [array.shape for array in self.arrays().values()]
        return shapes == [(bins,), (bins,), (COLUMNS,)] + [(len(_WIDTHS), bins)] * 3

    def power_at(self, rbw_ratio: float) -> Floats:
        """(bins,): the floor in another RBW. Noise scales with it, and a lone carrier does not."""
        return np.asarray(10 ** (self.floor_db / 10) * (1 + self.broad_share * (rbw_ratio - 1)))

    @cached_property
    def broad_share(self) -> Floats:
        """(bins,) of the power that is not a lone carrier's."""
        broad_db = _running_median(self.floor_db, _LINE_REACH_BINS)
        return np.asarray(np.minimum(1, 10 ** ((broad_db - self.floor_db) / 10)))

    def width_bins(self, index: int) -> int:
        return max(1, round(_WIDTHS[index] * len(self.floor_db)))

    def level_db(self, floors_db: FloorsDb) -> LevelsDb:
        """How far each frame's whole band lies above normal."""
        return _level_db(floors_db, self.floor_db, self.line_share < _LINE_SHARE)

    def gain_db(self, floors_db: FloorsDb, levels_db: LevelsDb) -> LevelsDb:
        """How far the site's steady signals lie above normal, or NaN if it has none.

        Gain moves them with the noise, and a jammer does not.
        """
        lines = self.lines
        if not len(lines):
            return np.full(len(levels_db), np.nan, np.float32)
        share, noise = self.line_share[lines], 10 ** (levels_db[:, None] / 10)
        heard = 10 ** ((floors_db[:, lines] - self.floor_db[lines]) / 10)
        gains = np.median((heard - (1 - share) * noise) / share, axis=1)
        return decibels(np.maximum(gains, _LEAST_GAIN * noise[:, 0]))

    @cached_property
    def _smoothed_line_share(self) -> Floats:
        return _smoothed(self.line_share[None])

    def unlike_share(self, floors_db: FloorsDb, levels_db: LevelsDb) -> Floats:
        """(frames,): the share of the band that is off normal, once the level is taken off."""
        strays_db = _smooth(floors_db - self.floor_db - levels_db[:, None], _UNLIKE_WIDTH)
        return np.asarray(np.mean(np.abs(strays_db) > _UNLIKE_DB, axis=1))

    @cached_property
    def lines(self) -> Ints:
        """The bins of the site's plain steady signals."""
        return np.flatnonzero(self.line_share > _PLAIN_LINE_SHARE)

    def restored(
        self, cells: Cells, floors_db: FloorsDb, levels_db: LevelsDb, gains_db: LevelsDb
    ) -> tuple[Cells, FloorsDb]:
        """With signals lifted as high over the noise as they would be without a jammer.

        Otherwise the site's steady signals would seem to vanish, and its traffic look foreign.
        """
        lags_db = np.clip(np.nan_to_num(levels_db - gains_db), 0, _MOST_LAG_DB)
        lags_db[(np.abs(levels_db) <= DRIFT_DB) | (lags_db <= DRIFT_DB)] = 0
        if not lags_db.any():
            return cells, floors_db
        lags = 10 ** (lags_db[:, None] / 10)
        lines = np.asarray(1 / (1 + self.line_share * (1 / lags - 1)), np.float32)
        cells = cells * to_columns(lines)[:, None]
        nearby = scipy.ndimage.uniform_filter1d(
            np.nan_to_num(self.relative(cells, levels_db)), 3, 1
        )
        is_signal = np.interp(nearby, _SIGNAL_FROM, (0, 1)).astype(np.float32)
        return cells * (1 + is_signal * (lags[:, None] - 1)), floors_db + decibels(lines)

    def trespass(self, relative: RelativeCells, strong: float) -> Bools:
        """(frames, COLUMNS): where strong cells add more than anything did in the normal session.

        Only columns with no traffic count.
        """
        return np.asarray(_strong_means(relative, np.float32(strong)) > self._trespass_limits)

    @cached_property
    def _trespass_limits(self) -> Floats:
        busiest_db = scipy.ndimage.maximum_filter1d(self.busiest_db, 3)
        limits = _OVER_BUSIEST * (10 ** (np.maximum(busiest_db, _LEAST_SPREAD_DB) / 10) - 1)
        return np.where(busiest_db > _BUSY_COLUMN_DB, np.inf, limits)

    def has_signal(self, bins: slice) -> bool:
        """Whether anything is there that could vanish. A wide signal passes for the noise."""
        is_wide = bins.stop - bins.start >= _LEVEL_WIDTH * len(self.floor_db)
        return bool(is_wide or self.line_share[bins].max() > _LINE_SHARE / 2)

    def has_line(self, bins: slice) -> bool:
        return bool(self.broad_share[bins].min() < 1 - _LINE_SHARE)

    def is_channel(self, columns: slice) -> bool:
        """Whether the site's traffic fills these columns, and not much more than them."""
        busiest_db = self.busiest_db
        middle = (columns.start + columns.stop) // 2
        edge_db = float(busiest_db[columns].max()) - _CHANNEL_EDGE_DB
        is_used = busiest_db > max(_BUSY_COLUMN_DB, edge_db)
        used = run_around(is_used, middle)
        edges = used.start - columns.start, used.stop - columns.stop
        return bool(is_used[middle] and max(map(abs, edges)) <= 1 + (used.stop - used.start) // 4)

    def relative(self, cells: Cells, levels_db: LevelsDb) -> RelativeCells:
        """Frames' cells over the normal floor at each frame's own level, so that noise is 1."""
        # Noise that drifts down need not take the steady signals with it.
        lag = 10 ** (np.clip(-levels_db[:, None], 0, DRIFT_DB) / 10)
        floor = from_decibels(self.floor_db + levels_db[:, None])
        columns = to_columns(floor * (1 + self.line_share * (lag - 1)))
        return np.asarray(cells / columns[:, None])

    def without_traffic(
        self, floors_db: FloorsDb, levels_db: LevelsDb, is_normal: Bools
    ) -> FloorsDb:
        """Put the normal floor back under traffic that fills a frame and so passes for floor.

        `is_normal`, (frames, COLUMNS), says where the VAE sees nothing foreign. That counts only
        for a signal strong enough that it could not have missed it, where there is traffic at all.
        """
        expected_db = self.floor_db + levels_db[:, None]
        rise = to_columns(from_decibels(floors_db - expected_db))
        traffic = is_normal & (rise > _PLAIN_RISE) & (self.busiest_db > _BUSY_COLUMN_DB)
        if not traffic.any():
            return floors_db
        beside = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
        skirts = scipy.ndimage.binary_propagation(traffic, beside, is_normal & (rise > _SKIRT_RISE))
        covered = scipy.ndimage.binary_dilation(skirts, beside, _SKIRT_COLUMNS).repeat(
            len(self.floor_db) // COLUMNS, 1
        )
        return np.where(covered, expected_db, floors_db)

    def deviations(self, floors_db: FloorsDb, levels_db: LevelsDb, trust: Floats) -> Floats:
        """(frames, widths, bins) of signed z-scores, once the whole band's level is taken off."""
        strays_db = _smoothed((floors_db - self.floor_db - levels_db[:, None]) * trust)
        strays_db, levels_db = strays_db - self.usual_db, levels_db[:, None, None]
        # Gain moves steady signals with the floor, and a warming receiver does not.
        lag_db = -levels_db * self._smoothed_line_share
        slack_db = _EDGE_SLACK * np.abs(levels_db)
        rise = np.maximum(strays_db - np.maximum(lag_db, 0) - slack_db, 0) / self.rise_db
        fall = np.minimum(strays_db - np.minimum(lag_db, 0) + slack_db, 0) / self.fall_db
        return np.asarray(rise + fall, np.float32)


def run_around(held: Bools, centre: int) -> slice:
    breaks = np.flatnonzero(~held)
    before, after = breaks[breaks < centre], breaks[breaks > centre]
    return slice(before[-1] + 1 if len(before) else 0, after[0] if len(after) else len(held))


def _level_db(floors_db: FloorsDb, normal_db: FloorDb, is_noise: Bools) -> LevelsDb:
    """The quiet end of the band sets the level, so that a wide jammer stands above it.

    A wide signal that has vanished would drag that end down, and then the middle is nearer 0.
    A deep fall can only be so where the normal floor is high enough to have held one.
    """
    bins = np.flatnonzero(is_noise)
    places = np.arange(COLUMNS) * len(bins) // COLUMNS
    strays_db = _smooth((floors_db - normal_db).take(bins, axis=1), _LEVEL_WIDTH)[:, places]
    order, heights_db = np.argsort(strays_db, axis=1), normal_db[bins[places]]
    quiet, middle = np.take_along_axis(strays_db, order[:, [_QUIET_RANK, _MIDDLE_RANK]], axis=1).T
    room_db = heights_db[order[:, :_QUIET_RANK]].mean(axis=1) - np.sort(heights_db)[_QUIET_RANK]
    fall_db = middle - quiet
    is_possible = (room_db > fall_db / 2) | (fall_db < _RESHAPED_DB)
    has_vanished = (fall_db > _VANISHED_DB) & is_possible & (abs(middle) < abs(quiet))
    return np.asarray(np.where(has_vanished, middle, quiet))


def _busiest_db(cells: Cells, floor_db: FloorDb, levels_db: LevelsDb) -> Floats:
    columns_db = decibels(cells.mean(axis=1) / to_columns(10 ** (floor_db[None] / 10)))
    return np.asarray(np.max(columns_db - levels_db[:, None], axis=0), np.float32)


def _recurring_db(strays_db: Floats) -> Floats:
    """(widths, bins): the rise that recurs.

    Frames with a rise over much of the band are left out, since accidents that wide all overlap.
    """
    widest_db = strays_db[:, -1].max(axis=1)
    return recurring(strays_db[widest_db <= np.quantile(widest_db, 1 - _TAIL)])


def _running_median(floor_db: FloorDb, reach: int) -> FloorDb:
    """The floor without any signal narrower than `reach` bins."""
    padded = np.pad(floor_db, reach, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def _smoothed(values: Floats) -> Floats:
    """(n, bins), smoothed over each of the widths, as (n, widths, bins)."""
    return np.stack([_smooth(values, width) for width in _WIDTHS], axis=1)


@kernel
def _strong_means(relative: RelativeCells, strong: np.float32) -> Floats:
    """(frames, COLUMNS), in which a cell that is not strong counts as 0."""
    totals = np.zeros((len(relative), COLUMNS), np.float32)
    for frame in range(len(relative)):
        total = totals[frame]
        for row in relative[frame]:
            for c in range(COLUMNS):
                total[c] += row[c] if row[c] > strong else np.float32(0)
    return totals / np.float32(relative.shape[1])


@kernel
def _smooth(values: Floats, share: float) -> Floats:
    """A running mean along each row, over a share of its length. It narrows toward the ends."""
    count = values.shape[1]
    reach = int(share * count / 2)
    smooth, totals = np.empty(values.shape, np.float32), np.zeros(count + 1)
    for row in range(len(values)):
        for i in range(count):
            totals[i + 1] = totals[i] + values[row, i]
        for i in range(count):
            low, high = max(0, i - reach), min(count, i + reach + 1)
            smooth[row, i] = (totals[high] - totals[low]) / (high - low)
    return smooth
