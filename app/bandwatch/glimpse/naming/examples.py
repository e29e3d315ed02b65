"""The namer's training data: simulated captures, outlined and observed as real ones are."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.arrays import Floats, Ints
from bandwatch.glimpse.agent import Agent
from bandwatch.glimpse.naming.excerpt import Excerpt, cut_out
from bandwatch.glimpse.naming.network import beliefs
from bandwatch.glimpse.naming.observation import Observation, observe
from bandwatch.glimpse.naming.outlines import Outline, outlines
from bandwatch.glimpse.network import CLASSES
from bandwatch.glimpse.results import View
from bandwatch.simulate.captures import Capture, Emission, capture
from bandwatch.simulate.waveforms import Rng

_BATCH = 20  # observations that the agent searches at once
_SPARE_ODDS = 0.4  # of keeping an outline that is not one signal, of which there are many
_PASSBAND = 0.63  # of a view's width, on each side
_LEAST_SNR, _MOST_RIVALRY, _LEAST_SIDEBANDS = 0.1, 0.3, 0.002
# The share of a signal that must be in view for it to be named. Part of some is as good as all.
_LEAST_SHARES = {"OFDM": 0.1, "noise": 0.0, "OOK": 0.4, "AM": 0.3}


class Examples(NamedTuple):
    features: Floats
    beliefs: Floats  # the agent's, after its five glimpses for each target
    classes: Ints


def simulate(weights: Path, rng: Rng, count: int) -> Examples:
    agent, labelled, batches = Agent(weights), _labelled(rng), []
    for _ in range(count // _BATCH):
        observations, classes = zip(*(next(labelled) for _ in range(_BATCH)), strict=True)
        searches = agent.search_for_all([each.glimpsed for each in observations])
        features = [each.features for each in observations]
        batches.append((np.array(features, np.float16), beliefs(searches), np.array(classes)))
    return Examples(*(np.concatenate(column) for column in zip(*batches, strict=True)))


def _labelled(rng: Rng) -> Iterator[tuple[Observation, int]]:
    while True:
        made = capture(rng)
        for outline in outlines(made.samples, made.sample_rate_hz):
            if outline.is_backdrop and rng.random() > _SPARE_ODDS:
                continue
            excerpt = cut_out(made.samples, made.sample_rate_hz, outline)
            name = true_name(made, outline, excerpt)
            if name != CLASSES[-1] or rng.random() < 2 * _SPARE_ODDS:
                yield observe(outline, excerpt, 1)[0], CLASSES.index(name)


def true_name(made: Capture, outline: Outline, excerpt: Excerpt) -> str:
    """That of the one signal in view: not of a mixture, nor of a fragment."""
    rate_hz, held = made.sample_rate_hz, slice(excerpt.samples.start, excerpt.samples.stop)
    size = scipy.fft.next_fast_len(len(excerpt.samples))
    offsets_hz = scipy.fft.fftfreq(size, 1 / rate_hz)

    def power_in(view: View, spectrum: Floats) -> float:
        return float(
            spectrum[np.abs(offsets_hz - view.center_hz) < _PASSBAND * view.width_hz].sum()
        )

    def spectrum_of(emission: Emission) -> Floats:
        return np.asarray(np.abs(scipy.fft.fft(emission.samples[held], size) / size) ** 2)

    heard = [(each, spectrum_of(each)) for each in made.emissions]
    if outline.is_backdrop:
        heard = [pair for pair in heard if pair[0].width * rate_hz > excerpt.whole.width_hz / 4]
    powers = [power_in(excerpt.core, spectrum) for _, spectrum in heard]
    if max(powers, default=0) < _LEAST_SNR * excerpt.core.width_hz / rate_hz:
        return "noise"
    emission, spectrum = heard[int(np.argmax(powers))]
    name, width_hz = emission.modulation, emission.width * rate_hz
    if name in ("AM", "FM", "PM"):  # which are told from a plain carrier by their sidebands
        sidebands = spectrum * (
            np.abs(offsets_hz - offsets_hz[spectrum.argmax()]) > 0.02 * width_hz
        )
        if sidebands.sum() < max(_LEAST_SNR * emission.width, _LEAST_SIDEBANDS * spectrum.sum()):
            name = "CW"
        elif name == "AM":
            spectrum = sidebands
    is_whole = power_in(excerpt.whole, spectrum) >= (_LEAST_SHARES.get(name, 0.75) * spectrum.sum())
    is_alone = sum(powers) < (1 + _MOST_RIVALRY) * max(powers)
    is_named = is_whole and is_alone and name in CLASSES
    return name if is_named else CLASSES[-1]
