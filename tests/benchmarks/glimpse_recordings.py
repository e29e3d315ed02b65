"""The BPSK agent on real recordings, which the folder BANDWATCH_CORPUS holds.

python -m tests.benchmarks.glimpse_recordings
"""

import os
from pathlib import Path

import numpy as np

from bandwatch.glimpse.agent import Agent
from bandwatch.recordings import Overrides, open_recording

HEADERLESS_RATE_HZ = 48_000


def scan_folder(agent, folder):
    """Each recording's searches."""
    for path in sorted(folder.iterdir()):
        if path.suffix == ".sigmf-data":
            continue
        rate_hz = HEADERLESS_RATE_HZ if path.suffix in (".cu8", ".cf32") else None
        recording = open_recording(path, Overrides(rate_hz))
        samples, rate_hz = recording.read(0, recording.sample_count), recording.sample_rate_hz
        searches = list(agent.scan([samples], rate_hz, "BPSK"))
        rates = [search.symbol_rate_hz for search in searches if search.symbol_rate_hz]
        print(
            f"  {path.name}: BPSK in {sum(s.detected for s in searches)} of {len(searches)}"
            + (f" at {np.median(rates):.0f} Bd" if rates else "")
        )
        yield [search.detected for search in searches]


def main():
    if "BANDWATCH_CORPUS" not in os.environ:
        print("Skipped: BANDWATCH_CORPUS does not name a folder of recordings.")
        return
    agent, corpus = Agent(), Path(os.environ["BANDWATCH_CORPUS"])
    found = [any(hits) for hits in scan_folder(agent, corpus / "bpsk")]
    print(f"Files in which BPSK is found: {sum(found)} of {len(found)}")
    false = np.concatenate(list(scan_folder(agent, corpus / "not-bpsk")))
    print(f"Other windows called BPSK: {false.sum()} of {len(false)}, {false.mean():.1%}")


if __name__ == "__main__":
    main()
