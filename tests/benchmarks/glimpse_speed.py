"""The time for a window of 25,600 samples on one core, from samples to decision.

python -m tests.benchmarks.glimpse_speed
"""

import timeit

import numpy as np

from bandwatch.dsp.scf_plane import scf_plane
from bandwatch.dsp.tuning import tune
from bandwatch.glimpse.agent import Agent
from bandwatch.simulate import targets
from tests.benchmarks.glimpse_baselines import cnn, cnn_detects

RATE_HZ = 2.4e6


def milliseconds(job, count=1):
    job()
    return np.median(timeit.repeat(job, number=1, repeat=5)) / count * 1e3


def main():
    agent, network = Agent(), cnn().eval().requires_grad_(False)  # untrained takes as long
    windows = [scene.samples for scene in targets.scenes("III", 320, 4_200, "BPSK", 0)]
    few, recording = windows[:32], np.concatenate(windows[:80])
    scanned = milliseconds(lambda: list(agent.scan(windows, RATE_HZ, "BPSK")), len(windows))
    full = milliseconds(lambda: cnn_detects(network, few, "BPSK"), len(few))
    print(f"Agent, scanning: {scanned:.2f} ms, {1e3 / scanned:.0f} windows a second")
    print(f"Full SCF and CNN: {full:.1f} ms, {full / scanned:.1f} times as long")
    for title, job in {
        "One search alone": lambda x: agent.search(x, RATE_HZ, "BPSK"),
        "Identifying": lambda x: agent.identify(x, RATE_HZ),
        "One plane for display": lambda x: scf_plane(x, RATE_HZ),
    }.items():
        print(f"{title}: {milliseconds(lambda job=job: list(map(job, few)), len(few)):.1f} ms")
    tuning = milliseconds(lambda: tune([recording], RATE_HZ, (1e5, 1.14e5), len(recording)))
    print(f"Tuning to 14 kHz: {len(recording) / tuning / 1e3:.0f} MS/s")


if __name__ == "__main__":
    main()
