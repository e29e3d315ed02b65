"""What simulated bursts in a wide recording are named, once tuned to as events are.

python -m tests.benchmarks.glimpse_identify
"""

from collections import Counter
from pathlib import Path

import numpy as np
import torch
import typer

from bandwatch.dsp.tuning import tune
from bandwatch.glimpse import NONE_OF_THESE, TARGETS, UNSURE
from bandwatch.glimpse.agent import Agent
from bandwatch.glimpse.weights import SHIPPED_WEIGHTS
from bandwatch.simulate import waveforms as w
from bandwatch.simulate.transmitters import TRANSMITTERS, log_uniform

RATE_HZ = 2.4e6


def name_burst(agent, rng, modulation):
    """A burst 10 to 200 kHz wide at 5 to 25 dB, in a box drawn a little too small or too large."""
    width = log_uniform(rng, 10e3, 200e3) / RATE_HZ
    count, carrier = int(log_uniform(rng, 200, 1_500) / width), rng.uniform(-0.4, 0.4)
    sent = w.shift(rng, TRANSMITTERS[modulation](rng, count, width)[0], carrier)
    x = np.pad(
        sent * (width * 10 ** rng.uniform(0.5, 2.5)) ** 0.5, rng.integers(count // 4, size=2)
    )
    x += w.noise(rng, len(x))
    low, high = (carrier + width * rng.uniform(0.35, 0.9, 2) * (-1, 1)) * RATE_HZ
    tuned = tune([x], RATE_HZ, (low, high), len(x))
    return agent.identify(tuned.samples, tuned.sample_rate_hz).modulation


def main(bursts: int = 100, seed: int = 4_300, weights: Path = SHIPPED_WEIGHTS):
    torch.set_num_threads(1)
    agent, rng = Agent(weights), np.random.default_rng(seed)
    rows = {name: Counter() for name in (*TARGETS, "others")}
    for modulation in TRANSMITTERS:
        is_target = modulation in TARGETS
        names = Counter(name_burst(agent, rng, modulation) for _ in range(bursts * (1 + is_target)))
        rows[modulation if is_target else "others"] += names
        print(f"  {modulation}: {dict(names.most_common())}")
    for sent, names in rows.items():
        columns = ("BPSK", "QPSK-like", "2FSK", "4FSK", UNSURE, NONE_OF_THESE)
        print(
            f"{sent}:", ", ".join(f"{name} {names[name] / names.total():.1%}" for name in columns)
        )


if __name__ == "__main__":
    typer.run(main)
