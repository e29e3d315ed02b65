"""The agent's training data: simulated windows, with every patch that it could ask for."""

from typing import NamedTuple

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.glimpse.bands import BAND_COUNT
from bandwatch.glimpse.network import CLASSES
from bandwatch.glimpse.results import TARGETS, WINDOW_SAMPLES
from bandwatch.glimpse.window import SearchWindow
from bandwatch.simulate import on_air, targets
from bandwatch.simulate.waveforms import Rng

# The agent sees half the bins of a real window, so short complex windows stand for those too.
_LENGTHS = (1_024, 1_536, 2_048, 3_072, 4_096, 6_144, 8_192, 12_800, 18_000, WINDOW_SAMPLES)
_LENGTH_ODDS = (0.05, 0.05, 0.12, 0.1, 0.16, 0.09, 0.08, 0.13, 0.03, 0.19)
_LINE_SHARE = 0.003  # of the span: the narrowest bands are about this wide


class Examples(NamedTuple):
    """Each array has a row for each window; all but `present` then have one for each band."""

    band_features: Floats
    patch_features: Floats  # ordinary, then conjugate
    edges: Floats
    plane_shares: Floats
    classes: Floats  # how far the band is each of `CLASSES`
    present: Floats  # whether each target is anywhere in the window


def training_scene(rng: Rng) -> targets.Scene:
    count, kind = int(rng.choice(_LENGTHS, p=_LENGTH_ODDS)), rng.random()
    if kind < 0.42:
        return on_air.channel_scene(rng, count)
    if kind < 0.8:
        return on_air.band_scene(rng, count)
    count = WINDOW_SAMPLES if rng.random() < 0.4 else max(count, 4_096)
    lowest_snr_db = -7 if count == WINDOW_SAMPLES else 0
    scenario, target = "III" if kind < 0.98 else "II", str(rng.choice(targets.PAPER_MODULATIONS))
    return targets.scene(rng, scenario, target, True, rng.uniform(lowest_snr_db, 8), count)


def simulate(rng: Rng, count: int) -> Examples:
    made = [_example(training_scene(rng)) for _ in range(count)]
    return Examples(*(np.stack(column) for column in zip(*made, strict=True)))


def _example(scene: targets.Scene) -> Examples:
    window, bands = SearchWindow(scene.samples, 1.0), range(BAND_COUNT)
    patches = [[window.look(band, plane).features for plane in (False, True)] for band in bands]
    return Examples(
        window.band_features.astype(np.float16),
        np.array(patches, np.float16),
        window.edges,
        np.array([window.plane_share(band) for band in bands], np.float32),
        _classes(window, scene.signals),
        np.array([scene.holds(target) for target in TARGETS], np.float32),
    )


def _classes(window: SearchWindow, signals: list[targets.Signal]) -> Floats:
    """A band is a signal to the degree that it outlines it as well as any band does."""
    low, high = window.spectrum.first_hz + np.transpose(window.bands) * window.spectrum.bin_hz
    classes = np.zeros((BAND_COUNT, len(CLASSES)), np.float32)
    line_width = _LINE_SHARE * max(1, 4_096 / window.sample_count)
    for signal in signals:
        if signal.modulation in CLASSES:
            width = line_width if signal.modulation == "CW" else signal.width
            start, stop = signal.carrier - width / 2, signal.carrier + width / 2
            shared = np.minimum(high, stop) - np.maximum(low, start)
            overlap = shared / (np.maximum(high, stop) - np.minimum(low, start))
            fit = np.interp(overlap / max(overlap.max(), 0.4), (0.4, 0.65), (0, 1))
            classes[:, CLASSES.index(signal.modulation)] += fit
    classes[:, -1] = np.maximum(0, 1 - classes.sum(axis=1))
    return np.asarray(classes / classes.sum(axis=1, keepdims=True))
