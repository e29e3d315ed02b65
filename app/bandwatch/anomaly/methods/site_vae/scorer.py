"""The default method. It scores noise attention in the patches that the VAE marks as foreign,
and how far the floor, pulses and fine lines lie from normal.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage, special

from bandwatch.anomaly.events.detection import Detection
from bandwatch.anomaly.events.integration import Integrator
from bandwatch.anomaly.features.floor import trust_in_floor
from bandwatch.anomaly.features.frames import is_mostly_blank
from bandwatch.anomaly.features.geometry import PATCH
from bandwatch.anomaly.features.measuring import FrameMeter
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.occupancy import NormalOccupancy
from bandwatch.anomaly.features.shapes import LevelsDb, RelativeCells, Statistics
from bandwatch.anomaly.features.transmissions import STRONG_SIGNAL
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods.attention import attention_and_error
from bandwatch.anomaly.methods.scorer import (
    Calibration,
    Features,
    OnStep,
    Rarity,
    Scorer,
)
from bandwatch.anomaly.methods.site_vae.locating import Locator
from bandwatch.anomaly.methods.site_vae.network import lifted
from bandwatch.anomaly.methods.site_vae.readings import NormalReadings
from bandwatch.anomaly.methods.site_vae.statistics import (
    FLOOR,
    LEVEL,
    NAMES,
    NORMAL_LOG_ODDS,
    PULSE,
    STRONG,
    SiteMaps,
    patch_means,
    pooled,
)
from bandwatch.anomaly.methods.site_vae.trained import TrainedVae
from bandwatch.anomaly.training.calibration import Tail, outliers, topped_up
from bandwatch.arrays import Bools, Floats
from bandwatch.dsp.kernel import kernel
from bandwatch.errors import ModelError

# The cap stops an error in rebuilding strong traffic from outweighing a faint signal.
_FULL_ATTENTION = 0.3
_SURE_LOG_ODDS = 1  # evidence grows with the log odds beyond this, and fades away under it
_MOST_LOG_AMPLITUDE, _MOST_POWER = 40, 1e30  # which keep float32 finite
# Two strong bursts that happen to meet look foreign, and are too rare for a short session to show.
# The more doubt the traffic leaves as a rule, the more such meetings there are, so the strong
# statistic's tail is given a scale of at least this share of its knee.
_COLLISION_SCALE = 0.4

# A frame is shown to the networks of additions only if the first has some doubt of it.
_DOUBTFUL_LOG_ODDS = -3

# Where the VAE is sure of every normal frame, its statistics are tiny and their tails far from
# exponential. These, one for each strength, are well over what bare noise reaches.
_LEAST_ALARMING = 1.6, 1.6, 1.0
# These two seldom see what no other does, and would often outrank a faint signal by chance.
_HANDICAPS = {FLOOR: 0.5, LEVEL: 0.7}
_MOST_ADDITIONS = 32
_COVERED_SCORE = 2.5  # that added frames are brought under, in each statistic
_LEAST_NEW_SHARE = 1 / 3  # of an addition's training frames, which hold what was new


class SiteVaeScorer(Scorer[SiteMaps]):
    """What is added to normal gets a network of its own, and a signal must be foreign to all."""

    def __init__(self, tuning: Tuning, floor: NormalFloor) -> None:
        super().__init__(tuning, floor)
        self._networks: list[TrainedVae] = []  # the first, and one for each addition
        self._readings: NormalReadings | None = None

    @property
    def statistic_names(self) -> tuple[str, ...]:
        return NAMES if self._readings else NAMES[:PULSE]

    def integrator(self) -> Integrator | None:
        if (normal := self._readings) is None:
            return None
        return Integrator(self._tuning, self._floor.floor_db, normal.lines, normal.occupancy)

    def weights(self) -> dict[str, Floats]:
        first, *additions = self._networks
        parts = {f"addition{number}": vae.weights for number, vae in enumerate(additions)}
        parts["readings"] = self._readings.arrays() if self._readings else {}
        named = {f"{part}/{name}": a for part, each in parts.items() for name, a in each.items()}
        return first.weights | named

    def load(self, weights: dict[str, Floats]) -> None:
        parts = defaultdict[str, dict[str, Floats]](dict)
        for key, array in weights.items():
            part, _, name = key.rpartition("/")
            parts[part][name] = array
        first = parts.pop("", {})
        if arrays := parts.pop("readings", None):
            self._readings = NormalReadings.from_arrays(
                arrays, self._tuning.geometry, self._floor.floor_db
            )
        additions = [parts[f"addition{n}"] for n in range(min(len(parts), _MOST_ADDITIONS))]
        self._networks = [TrainedVae(each) for each in (first, *additions)]

    def fit(self, normal: Features, continues: Bools, seed: int, on_step: OnStep) -> None:
        relative, geometry = self._relative(normal), self._tuning.geometry
        occupancy = NormalOccupancy.fit(
            normal.floors_db, normal.levels_db, continues, self._tuning.frame_s
        )
        self._readings = NormalReadings.fit(relative, normal, geometry, occupancy)
        self._networks = [self._trained(relative, continues, seed, on_step)]

    def add(
        self, normal: Features, tails: Sequence[Tail], seed: int, on_step: OnStep
    ) -> NormalFloor:
        relative = self._relative(normal)
        most = [tail.value_at(_COVERED_SCORE) for tail in tails]
        statistics = self.statistics(normal, np.arange(len(relative)))
        if len(new := np.flatnonzero((statistics[:, :FLOOR] > most[:FLOOR]).any(axis=1))):
            if len(self._networks) > _MOST_ADDITIONS:
                raise ModelError(
                    f"A model takes {_MOST_ADDITIONS} additions. Train one on all of them together."
                )
            repeats = int(_LEAST_NEW_SHARE * len(relative) / len(new))
            shown = np.concatenate([relative, relative[new].repeat(repeats, axis=0)])
            self._networks.append(self._trained(shown, np.zeros(len(shown), bool), seed, on_step))
        if self._readings:
            self._readings = self._readings.covering(relative, normal, most[PULSE:])
        self._floor = self._floor.covering(normal.floors_db, normal.cells, most[FLOOR])
        return self._floor

    def score(self, batch: Features) -> SiteMaps:
        cells, floors_db, levels_db, lines_db = batch
        relative = self._relative(batch)
        power = lifted(relative, self._tuning.geometry.cell_spread)
        rebuilt, log_odds = self._judge(np.log(power))
        amplitude, rebuilt = np.sqrt(power, out=power), _to_amplitude(rebuilt)
        attention, error = attention_and_error(amplitude, rebuilt)
        local = np.minimum(patch_means(attention), _FULL_ATTENTION)
        evidence = _softplus(log_odds - _SURE_LOG_ODDS) * local

        is_normal = (log_odds.max(axis=1).mean(axis=1) < NORMAL_LOG_ODDS).repeat(PATCH, 1)
        trust = trust_in_floor(cells, floors_db, self._tuning.geometry)
        floors_db = self._floor.without_traffic(floors_db, levels_db, is_normal)
        strays = np.abs(self._floor.deviations(floors_db, levels_db, trust)).max(axis=(1, 2))
        readings = self._readings
        residuals = readings.residuals(relative, batch) if readings else []
        highest = (each.max(axis=1) for each in residuals)
        return SiteMaps(
            amplitude,
            rebuilt,
            attention,
            error,
            np.column_stack([pooled(evidence), strays, np.abs(levels_db), *highest]),
            log_odds,
            evidence,
            floors_db,
            self._floor.trespass(relative, STRONG_SIGNAL),
            residuals,
            residuals[-1] * readings.lines.envelope.spread_db if readings else lines_db,
            lines=readings.frame_lines(residuals[-1], batch) if readings else None,
        )

    def calibrate(
        self, held_out: Statistics, learned: Statistics, levels_db: LevelsDb
    ) -> Calibration:
        statistics = topped_up(held_out, learned)
        accidents = outliers(np.delete(statistics, LEVEL, axis=1))
        tails = [Tail.fit(each) for each in statistics[~accidents].T]
        strong = tails[STRONG]
        tails[STRONG] = replace(strong, scale=max(strong.scale, _COLLISION_SCALE * strong.body[-1]))
        for statistic, least in enumerate(_LEAST_ALARMING):
            tails[statistic] = replace(tails[statistic], least_alarming=least)
        # Nothing is fitted to the level, so every frame counts. None is taken for an accident:
        # traffic as wide as the band moves it too.
        tails[LEVEL] = Tail.covering(np.abs(levels_db))
        for statistic, handicap in _HANDICAPS.items():
            tails[statistic] = replace(tails[statistic], handicap=handicap)
        return Calibration(tuple(tails), int(accidents[: len(held_out)].sum()))

    def rarity(self, batch: Features, maps: SiteMaps, tails: Sequence[Tail]) -> Rarity:
        pairs = zip(tails, maps.statistics.T, strict=True)
        scores = np.column_stack([tail.score(statistic) for tail, statistic in pairs])
        is_blank = is_mostly_blank(batch.cells)
        scores[is_blank, FLOOR:PULSE] = 0
        signals = np.delete(scores, LEVEL, axis=1)
        signal = signals.max(axis=1)
        if self._readings:  # as a harmonic mean of chances: several that are a little high add up
            others = np.sum(10 ** (signals - signal[:, None]) - 10 ** -signal[:, None], axis=1)
            signal += np.log10(others + 10**-signal)
        return Rarity(signal, scores[:, LEVEL], maps.trespass.any(axis=1) & ~is_blank)

    def _relative(self, batch: Features) -> RelativeCells:
        relative = self._floor.relative(batch.cells, batch.levels_db)
        _make_finite(relative.reshape(-1))
        return relative

    def _trained(
        self, relative: RelativeCells, continues: Bools, seed: int, on_step: OnStep
    ) -> TrainedVae:
        from bandwatch.anomaly.methods.site_vae.training import fit_to_site  # which loads torch

        return TrainedVae(fit_to_site(relative, continues, self._tuning.geometry, seed, on_step))

    def _judge(self, log_power: Floats) -> tuple[Floats, Floats]:
        """The frames rebuilt, and the log odds of a foreign signal."""
        (first, *additions), cell_spread = self._networks, self._tuning.geometry.cell_spread
        rebuilt, log_odds = first.judge(log_power, cell_spread)
        for vae in additions:
            if (doubted := log_odds.max(axis=(1, 2, 3)) > _DOUBTFUL_LOG_ODDS).any():
                also_rebuilt, also_log_odds = vae.judge(log_power[doubted], cell_spread)
                rebuilt[doubted] = np.maximum(rebuilt[doubted], also_rebuilt)
                log_odds[doubted] = np.minimum(log_odds[doubted], also_log_odds)
        return rebuilt, log_odds

    def locate(
        self, meter: FrameMeter, maps: SiteMaps, index: int, tails: Sequence[Tail]
    ) -> list[Detection]:
        meter.allow_for_traffic(maps.rebuilt[index] ** 2)
        return Locator(meter, maps, index, tails).detections()

    def weighted_attention(self, maps: SiteMaps, index: int) -> Floats:
        log_odds = maps.log_odds[index].max(axis=0)
        smooth = ndimage.zoom(log_odds, PATCH, order=1, mode="nearest", grid_mode=True)
        return np.asarray(maps.attention[index] * special.expit(smooth))


def _to_amplitude(log_power: Floats) -> Floats:
    """In place."""
    _halve(log_power.reshape(-1))
    return np.exp(log_power, out=log_power)


def _softplus(values: Floats) -> Floats:
    """`np.logaddexp` is not vectorised, and takes ten times as long."""
    return np.asarray(np.maximum(values, 0) + np.log(1 + np.exp(-np.abs(values))))


@kernel
def _halve(log_power: Floats) -> None:
    for i in range(len(log_power)):
        log_power[i] = min(log_power[i] / np.float32(2), np.float32(_MOST_LOG_AMPLITUDE))


@kernel
def _make_finite(relative: Floats) -> None:
    """A blank cell reads as noise."""
    for i in range(len(relative)):
        power = relative[i]
        relative[i] = min(power, np.float32(_MOST_POWER)) if power >= 0 else np.float32(1)
