"""How often the agent is right on simulated windows, beside other ways of deciding.

python -m tests.benchmarks.glimpse_accuracy [--cnn CNN.safetensors]
"""

from itertools import islice
from pathlib import Path

import numpy as np
import torch
import typer

from bandwatch.glimpse import TARGETS, WINDOW_SAMPLES
from bandwatch.glimpse.agent import Agent
from bandwatch.glimpse.network import likeliest
from bandwatch.glimpse.weights import SHIPPED_WEIGHTS
from bandwatch.glimpse.window import SearchWindow
from bandwatch.simulate import on_air, targets
from tests.benchmarks.glimpse_baselines import (
    cnn_detects,
    load_cnn,
    random_glimpses,
    strongest_first,
)

POLICIES = {
    "agent": lambda windows: likeliest,
    "random": random_glimpses,
    "strongest first": strongest_first,
}
# Scenario, target, SNR in dB, samples kept.
TESTS = [
    ("I", "BPSK", 5, WINDOW_SAMPLES),
    ("II", "BPSK", 5, WINDOW_SAMPLES),
    ("III", "BPSK", 0, WINDOW_SAMPLES),
    ("III", "BPSK", -5, WINDOW_SAMPLES),
    *(("III", target, 5, WINDOW_SAMPLES) for target in targets.PAPER_MODULATIONS[1:]),
    ("III", "BPSK", 5, 4_096),
]


def on_air_scenes(count, seed, target):
    """Impaired stretches of band, half of which hold the target."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        while (scene := on_air.band_scene(rng, WINDOW_SAMPLES)).holds(target) != index % 2:
            pass
        yield scene


def score(title, agent, cnn, scenes, target, kept=WINDOW_SAMPLES):
    signals, searches, by_cnn = [], {name: [] for name in POLICIES}, []
    while batch := list(islice(scenes, 50)):
        signals += [scene.signals for scene in batch]
        samples = [scene.samples[:kept] for scene in batch]
        windows = [SearchWindow(x, 1.0) for x in samples]
        for name, policy in POLICIES.items():
            searches[name] += agent.search_windows(windows, [target] * len(batch), policy(windows))
        by_cnn += cnn_detects(cnn, samples, target) if cnn else []
    wanted = [[signal for signal in group if signal.modulation == target] for group in signals]
    present = np.array([bool(group) for group in wanted])
    right = {name: present == [s.detected for s in found] for name, found in searches.items()}
    right |= {"CNN": present == by_cnn} if cnn else {}
    print(f"{title}:", ", ".join(f"{name} {hits.mean():.1%}" for name, hits in right.items()))
    if "Scenario I," in title or "Scenario II," in title:
        for carrier in targets.PAPER_CARRIERS:
            # The windows with the target there, and those without it that use that carrier.
            there = [
                any(s.carrier == carrier for s in w or g)
                for w, g in zip(wanted, signals, strict=True)
            ]
            print(f"  on {carrier * 1e3:.0f} MHz: {right['agent'][there].mean():.1%}")
    describe_measurements(searches["agent"], wanted)


def describe_measurements(searches, wanted):
    hits = [
        (search, min(group, key=lambda signal: abs(signal.carrier - search.frequency_hz)))
        for search, group in zip(searches, wanted, strict=True)
        if search.detected and group
    ]
    near = [abs(s.frequency_hz - sent.carrier) < 0.1 * sent.width for s, sent in hits]
    rates = [
        abs(s.symbol_rate_hz / sent.baud - 1) < 0.02
        for s, sent in hits
        if s.symbol_rate_hz and sent.baud
    ]
    print(
        f"  share of the plane {np.mean([search.plane_share for search in searches]):.1%}; "
        f"carrier within a tenth of the width {np.mean(near):.1%}; "
        f"symbol rate given {len(rates) / len(hits):.0%}, "
        f"and then within 2% {np.mean(rates or [np.nan]):.1%}"
    )


def main(
    cnn: Path | None = None,
    windows: int = 1_000,
    seed: int = 4_100,
    weights: Path = SHIPPED_WEIGHTS,
):
    torch.manual_seed(seed)
    agent, network = Agent(weights), load_cnn(cnn) if cnn else None
    for index, (scenario, target, snr_db, kept) in enumerate(TESTS):
        scenes = targets.scenes(scenario, windows, seed + index, target, snr_db)
        title = f"Scenario {scenario}, {target}, {snr_db} dB, {kept:,} samples"
        score(title, agent, network, scenes, target, kept)
    # The CNN is not trained on impaired signals, so it is left out here.
    for index, target in enumerate(TARGETS, len(TESTS)):
        score(
            f"On air, {target}", agent, None, on_air_scenes(windows, seed + index, target), target
        )


if __name__ == "__main__":
    typer.run(main)
