"""From samples to a name: each outline is tried in turn, until one is a single signal."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import scipy  # its subpackages load on first use, and the window starts without them
import torch

from bandwatch.arrays import Floats, Samples
from bandwatch.dsp.scf import to_full_scale
from bandwatch.glimpse.naming.evidence import evidence, symbol_rate_hz
from bandwatch.glimpse.naming.excerpt import cut_out
from bandwatch.glimpse.naming.lines import SIGNIFICANT, clock
from bandwatch.glimpse.naming.network import Namer, beliefs
from bandwatch.glimpse.naming.observation import observe
from bandwatch.glimpse.naming.outlines import Outline, outlines
from bandwatch.glimpse.results import NONE_OF_THESE, TARGETS, UNSURE, Identification, Search, View

_WINDOWS = 4
_SURE = 0.7
_SURE_OF_BACKDROP = 0.9
_VOICE_HZ = 10e3
_LEAST_PULSING = 0.25  # of a band's power, in the line at its pulses' rate

Searcher = Callable[[Sequence[View]], list[list[Search]]]


def identify(
    namer: Namer,
    search_for_all: Searcher,
    samples: Samples,
    sample_rate_hz: float,
    at_hz: float | None,
    dc_hz: float,
    is_clipped: bool,
) -> Identification:
    samples, peak = to_full_scale(samples)
    if not peak:
        view = View(samples, sample_rate_hz, 0.0, sample_rate_hz)
        search = Search(TARGETS[0], 0, len(samples), 0.0, None, None, (), 0.0)
        return Identification(NONE_OF_THESE, 1.0, dict.fromkeys(TARGETS, 0.0), view, search)
    answers, backdrops = list[Identification](), list[Identification]()
    remaining = outlines(samples, sample_rate_hz, at_hz, dc_hz)
    name = partial(_name, namer, search_for_all, samples, sample_rate_hz)
    while remaining:
        answer = name(outline := remaining.pop(0))
        # A carrier at the very centre, and little over the noise of the span, is the receiver's.
        if backdrops and answer.modulation == "CW" and outline.is_at_dc:
            return backdrops[0]
        is_signal = answer.is_named and answer.modulation != "noise"
        if is_signal and not (outline.is_backdrop and answer.confidence < _SURE_OF_BACKDROP):
            # Clipping's products carry the signal's keying too, so they fit in its outline.
            narrower = map(name, remaining[::-1] if is_clipped else [])
            return next((each for each in narrower if each.modulation == answer.modulation), answer)
        (backdrops if outline.is_backdrop else answers).append(answer)
    return max(answers, key=lambda each: (each.is_named, max(each.probabilities.values())))


def verdict(probabilities: dict[str, float]) -> tuple[str, float]:
    """A name and the confidence in it. What the probabilities lack of 1 is none of the targets."""
    best = max(probabilities, key=probabilities.__getitem__)
    binary = probabilities["2FSK"] + probabilities["MSK"]
    other = 1 - sum(probabilities.values())
    # MSK is 2FSK with one particular shift, so doubt between the two is no doubt about 2FSK. And
    # a bare line beside others may be part of them, but the outline of them all has been tried.
    line = probabilities["CW"] + min(other, probabilities["CW"])
    names = (best, probabilities[best]), ("2FSK", binary), ("CW", line), (NONE_OF_THESE, other)
    for name, chance in names:
        if chance >= _SURE:
            return name, chance
    return UNSURE, probabilities[best]


@torch.inference_mode()
def _name(
    namer: Namer, search_for_all: Searcher, samples: Samples, rate_hz: float, outline: Outline
) -> Identification:
    excerpt = cut_out(samples, rate_hz, outline)
    seen = observe(outline, excerpt, _WINDOWS)
    searches = search_for_all([each.glimpsed for each in seen])
    features = torch.from_numpy(np.stack([each.features for each in seen]))
    logs = namer(features, torch.from_numpy(beliefs(searches)))
    # A window that rules a name out counts for more than one that allows it, as a pause in
    # speech allows a plain carrier. The members are then heard equally.
    chances = logs.mean(1).softmax(1).mean(0).tolist()
    probabilities = dict(zip(TARGETS, chances, strict=False))
    name, confidence = verdict(probabilities)
    if name == "OFDM" and seen[0].echo.sharpness < SIGNIFICANT:  # nothing else tells it from noise
        name, confidence = UNSURE, min(confidence, 0.5)
    target = TARGETS.index(name) if name in TARGETS else int(np.argmax(chances[:-1]))
    clearest = int(logs[..., target].mean(0).argmax())
    own = [row[target] for row in searches]
    baud_hz = symbol_rate_hz(name, seen, own)
    pulsing = clock(outline.powers, np.ones_like(outline.powers))
    is_pulsed = pulsing.is_significant and pulsing.coherence > _LEAST_PULSING
    pulse_rate_hz = pulsing.frequency * rate_hz / outline.step_samples if is_pulsed else None
    width_hz = excerpt.core.width_hz
    if name in ("AM", "FM"):  # whose carrier may hold nearly all of the power
        width_hz = max(width_hz, min(excerpt.whole.width_hz, _VOICE_HZ))
    return Identification(
        name,
        confidence,
        probabilities,
        seen[clearest].glimpsed,
        own[clearest],
        frequency_hz=excerpt.core.center_hz,
        bandwidth_hz=width_hz,
        symbol_rate_hz=baud_hz,
        duty=_duty(outline.powers),
        pulse_rate_hz=pulse_rate_hz,
        lines_hz=tuple(outline.lines_hz),
        evidence=tuple(evidence(name, seen[clearest], baud_hz, pulse_rate_hz)),
    )


def _duty(powers: Floats) -> float:
    smooth = scipy.ndimage.uniform_filter1d(powers.astype(float), 4)
    return float(np.mean(smooth * smooth.sum() > 0.2 * (smooth @ smooth)))
