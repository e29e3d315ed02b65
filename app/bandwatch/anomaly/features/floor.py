"""The floor: what is left in each bin when the bursts are taken away.

It holds the noise and every steady signal. Averaging a whole frame makes it exact enough to show
a carrier or a jammer far too weak to see in any one cell.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them

from bandwatch.anomaly.features.frames import Frame, to_columns
from bandwatch.anomaly.features.geometry import COLUMNS, ROWS, Geometry
from bandwatch.anomaly.training.calibration import DRIFT_DB
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.block import decibels
from bandwatch.dsp.kernel import kernel

# Deviations are averaged over these shares of the band, to suit signals of any width.
_WIDTHS = (1 / 1024, 1 / 256, 1 / 64, 1 / 16, 1 / 4)
_LEVEL_WIDTH = 1 / 16
_LEAST_QUIET_ROWS = 11
_OCCASIONS = 24
_SIGMAS_AT_TAIL, _TAIL = 1.75, 0.04  # wide enough to pass over a few stray anomalies


def measure_floor_db(frame: Frame, geometry: Geometry) -> Floats:
    floor = _quiet_mean(frame.power, frame.cells, geometry.cell_spread)
    # A strong burst near 0 Hz upsets the removal of DC, and leaves a line there.
    centre = len(floor) // 2 * geometry.is_complex
    floor[max(0, centre - 1) : centre + 2] = floor[[abs(centre - 2), centre + 2]].mean()
    return decibels(floor)


def trust_in_floor(cells: Floats, floors_db: Floats, geometry: Geometry) -> Floats:
    """By frame and bin. Under heavy traffic few rows are quiet, and faint bursts leak in."""
    floors = to_columns(10 ** (floors_db / 10))
    busy_share = np.mean(
        cells > floors[:, None] * np.float32(geometry.noise_top), axis=1, dtype=np.float32
    )
    return np.repeat(1 / (1 + (3 * busy_share) ** 2), geometry.bins_per_column, axis=1)


def headroom_db(cells: Floats, floors_db: Floats) -> Floats:
    """How far each frame's strongest cell stands above the middle of its floor."""
    strongest = np.fmax.reduce(cells.reshape(len(cells), -1), axis=1)
    return np.asarray(decibels(strongest) - np.median(floors_db, axis=1))


@dataclass(frozen=True)
class NormalFloor:
    """A site's floor, and how far it strays. The last three fields have a row for each width."""

    floor_db: Floats
    line_share: Floats  # of each bin's power that is a steady signal and not noise
    busiest_db: Floats  # for each column, the most that traffic added to it over a frame
    usual_db: Floats
    rise_db: Floats
    fall_db: Floats

    @classmethod
    def fit(cls, floors_db: Floats, cells: Floats) -> Self:
        typical_db = np.median(floors_db, axis=0)
        shapes_db = floors_db - np.median(floors_db - typical_db, axis=1, keepdims=True)
        floor_db = np.median(shapes_db, axis=0)
        levels_db = _level_db(floors_db - floor_db)
        strays_db = _smoothed(floors_db - floor_db - levels_db[:, None])
        low, usual, high = np.quantile(strays_db, [_TAIL, 0.5, 1 - _TAIL], axis=0)
        high = np.maximum(high, usual + (_recurring_db(strays_db) - usual) / 2)

        def spread(distance_db: Floats) -> Floats:
            # A few frames can make a bin look steadier than noise allows, so none is trusted to
            # be steadier than most. The least of all is for recordings with no noise.
            least = np.maximum(np.median(distance_db, axis=1, keepdims=True), 0.01)
            widened = np.maximum(distance_db, _smooth(distance_db, 1 / 128))
            return np.asarray(np.maximum(widened, least) / _SIGMAS_AT_TAIL)

        noise_db = _running_median(floor_db, len(floor_db) // 8)
        line_share = np.clip(1 - 10 ** ((noise_db - floor_db) / 10), 0, 1)
        columns_db = decibels(cells.mean(axis=1) / to_columns(10 ** (floor_db[None] / 10)))
        busiest_db = np.max(columns_db - levels_db[:, None], axis=0)
        arrays = floor_db, line_share, busiest_db, usual, spread(high - usual), spread(usual - low)
        return cls(*(array.astype(np.float32) for array in arrays))

    @cached_property
    def median_db(self) -> float:
        return float(np.sort(self.floor_db)[len(self.floor_db) // 2])

    def arrays(self) -> dict[str, Floats]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def has_bins(self, bins: int) -> bool:
        shapes = [array.shape for array in self.arrays().values()]
        return shapes == [(bins,), (bins,), (COLUMNS,)] + [(len(_WIDTHS), bins)] * 3

    def power_at(self, rbw_ratio: float) -> Floats:
        """The floor in another RBW. Noise scales with it, and a lone carrier does not."""
        broad_share = np.minimum(1, 10 ** ((self._broad_db - self.floor_db) / 10))
        return np.asarray(10 ** (self.floor_db / 10) * (1 + broad_share * (rbw_ratio - 1)))

    @cached_property
    def _broad_db(self) -> Floats:
        return _running_median(self.floor_db, 4)

    def width_bins(self, index: int) -> int:
        return max(1, round(_WIDTHS[index] * len(self.floor_db)))

    def level_db(self, floors_db: Floats) -> Floats:
        """How far each frame's whole band lies above normal."""
        return _level_db(floors_db - self.floor_db)

    def relative(self, cells: Floats, levels_db: Floats) -> Floats:
        """Frames' cells over the normal floor at each frame's own level, so that noise is 1."""
        # Noise that drifts down need not take the steady signals with it.
        lag = 10 ** (np.clip(-levels_db[:, None], 0, DRIFT_DB) / 10)
        floor = 10 ** ((self.floor_db + levels_db[:, None]) / 10)
        columns = to_columns(floor * (1 + self.line_share * (lag - 1)))
        return np.asarray(cells / columns[:, None])

    def without_traffic(self, floors_db: Floats, levels_db: Floats, is_normal: Bools) -> Floats:
        """Put the normal floor back under traffic that fills a frame and so passes for floor.

        `is_normal` says, by frame and column, where the VAE sees nothing foreign. That counts only
        for a signal strong enough that it could not have missed it, where there is traffic at all.
        """
        expected_db = self.floor_db + levels_db[:, None]
        rise = to_columns(10 ** ((floors_db - expected_db) / 10))
        traffic = is_normal & (rise > 2) & (self.busiest_db > 3)
        if not traffic.any():
            return floors_db
        beside = np.array([[0, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
        skirts = scipy.ndimage.binary_propagation(traffic, beside, is_normal & (rise > 1.1))
        covered = scipy.ndimage.binary_dilation(skirts, beside, 2).repeat(
            len(self.floor_db) // COLUMNS, 1
        )
        return np.where(covered, expected_db, floors_db)

    def deviations(self, floors_db: Floats, levels_db: Floats, trust: Floats) -> Floats:
        """Signed z-scores by frame, width and bin, once the whole band's level is taken off."""
        strays_db = _smoothed((floors_db - self.floor_db - levels_db[:, None]) * trust)
        strays_db, levels_db = strays_db - self.usual_db, levels_db[:, None, None]
        # Gain moves steady signals with the floor and a warming receiver does not; neither moves
        # the band's edges quite as it moves the middle. Both are forgiven.
        lag_db = -levels_db * _smoothed(self.line_share[None])
        slack_db = 0.05 * np.abs(levels_db)
        rise = np.maximum(strays_db - np.maximum(lag_db, 0) - slack_db, 0) / self.rise_db
        fall = np.minimum(strays_db - np.minimum(lag_db, 0) + slack_db, 0) / self.fall_db
        return np.asarray(rise + fall, np.float32)


def _level_db(strays_db: Floats) -> Floats:
    """The quiet end of the band sets the level, so that a wide jammer stands above it.

    A wide signal that has vanished would drag that end down, and then the middle is nearer 0.
    """
    step = strays_db.shape[-1] // 128
    ranked = np.sort(_smooth(strays_db, _LEVEL_WIDTH)[:, ::step], axis=1)
    quiet, middle = ranked[:, 12], ranked[:, 64]
    return np.where((middle - quiet > 1) & (np.abs(middle) < np.abs(quiet)), middle, quiet)


def _recurring_db(strays_db: Floats) -> Floats:
    """What each place reached on three separate occasions: a channel that is seldom used.

    Frames with a rise over much of the band are left out, since accidents that wide all overlap.
    """
    widest_db = strays_db[:, -1].max(axis=1)
    local = strays_db[widest_db <= np.quantile(widest_db, 1 - _TAIL)]
    highest_db = [block.max(axis=0) for block in np.array_split(local, _OCCASIONS)]
    return np.asarray(np.sort(highest_db, axis=0)[-3])


def _running_median(floor_db: Floats, reach: int) -> Floats:
    """The floor without any signal narrower than `reach` bins."""
    padded = np.pad(floor_db, reach, mode="reflect")
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1)
    return np.asarray(np.median(windows, axis=1))


def _smoothed(values: Floats) -> Floats:
    return np.stack([_smooth(values, width) for width in _WIDTHS], axis=1)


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


@kernel
def _quiet_mean(power: Floats, cells: Floats, cell_spread: float) -> Floats:
    """Each bin's mean over the rows in which its neighbourhood is quiet.

    A fixed share of the quietest rows would read higher whenever the band is busier. Instead, a
    level climbs from the quietest rows until it has taken in the noise and no more.
    """
    columns = cells.shape[1]
    reach = 2 if cell_spread < 0.3 else 5
    nearby = np.zeros((ROWS, columns), np.float32)
    padded = np.empty(columns + 2 * reach, np.float32)
    lowest = np.full((_LEAST_QUIET_ROWS, columns), np.inf, np.float32)
    for row in range(ROWS):
        padded[:reach], padded[-reach:] = cells[row, :reach], cells[row, -reach:]
        padded[reach:-reach] = cells[row]
        for offset in range(2 * reach + 1):
            for c in range(columns):
                nearby[row, c] += padded[c + offset]
        least = lowest[row % _LEAST_QUIET_ROWS]
        for c in range(columns):
            least[c] = nearby[row, c] if nearby[row, c] < least[c] else least[c]
    # The highest of several interleaved minima: a row or two of quiet do not make a floor.
    level = np.zeros(columns, np.float32)
    for least in lowest:
        for c in range(columns):
            level[c] = least[c] if level[c] < least[c] < np.inf else level[c]

    margin = np.float32(1 + 3.5 * cell_spread / np.sqrt(2 * reach + 1))
    for _ in range(4):
        total, count = np.zeros(columns, np.float32), np.zeros(columns, np.float32)
        for row in range(ROWS):
            for c in range(columns):
                quiet = nearby[row, c] <= level[c] * margin
                total[c] += nearby[row, c] if quiet else np.float32(0)
                count[c] += np.float32(quiet)
        level = total / count

    width = power.shape[1] // columns
    floor, count = np.zeros((columns, width), np.float32), np.zeros((columns, 1), np.float32)
    for row in range(ROWS):
        for c in range(columns):
            if nearby[row, c] <= level[c] * margin:
                count[c, 0] += 1
                for offset in range(width):
                    floor[c, offset] += power[row, c * width + offset]
    return (floor / count).reshape(-1)
