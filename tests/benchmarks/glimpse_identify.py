"""What `identify` names real recordings and simulated captures, with no hint.

python -m tests.benchmarks.glimpse_identify real [--development]
python -m tests.benchmarks.glimpse_identify simulated

The baseline is the agent's five glimpses alone: the likeliest target of the same window.
"""

import os
import time
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from bandwatch import api
from bandwatch.glimpse import TARGETS
from bandwatch.glimpse.agent import Agent
from bandwatch.simulate.captures import capture
from bandwatch.simulate.transmitters import TRANSMITTERS

# A pattern, the names that are right, the symbol rate if it is known, and what the file leaves out.
GFSK, AUDIO, DONGLE = ("2FSK", "MSK"), api.Overrides(48e3), api.Overrides(250e3)
HELD_OUT = [
    *((f"bpsk/{name}.wav", ("BPSK",), 1_200, None) for name in ("kr01", "pwsat2")),
    ("bpsk/[efiuz]*.wav", ("BPSK",), 9_600, None),
    ("bpsk/picsat_9k6.wav", ("BPSK",), 9_600, None),
    ("not-bpsk/aausat*", ("MSK",), None, None),
    ("not-bpsk/dmr*-meta", ("4FSK",), 4_800, None),
    ("not-bpsk/lucky7*", GFSK, None, AUDIO),
    ("not-bpsk/meteor*", ("QPSK",), 72e3, None),
    ("not-bpsk/nxdn*", ("4FSK",), 2_400, AUDIO),
    ("not-bpsk/orbicraft*", ("2FSK",), 9_600, None),
    ("not-bpsk/p25p1_c4fm*", ("4FSK",), 4_800, AUDIO),
    ("not-bpsk/p25p1_cqpsk*", ("QPSK",), 4_800, AUDIO),
    ("intruders-433/[Tb]*.cu8", ("OOK",), None, DONGLE),
    ("intruders-433/[eo]*.cu8", ("2FSK",), None, DONGLE),
    ("voice-nfm*", ("FM",), None, None),
]
# These were looked at while the simulated captures and the measurements were designed.
DEVELOPMENT = [
    ("formats/adsb*-meta", ("OOK",), None, None),
    ("formats/Q5.C16", ("OOK",), None, None),
    ("formats/delfic3.wav", ("BPSK",), 1_200, None),
    ("formats/is7spino.wav", ("2FSK",), 9_600, None),
    ("formats/*.complex*", ("2FSK",), None, api.Overrides(2e6)),
    ("formats/rtlsdr_868*", ("2FSK",), None, api.Overrides(2.4e6)),
    ("formats/dot11n*", ("OFDM",), 250e3, api.Overrides(20e6, datatype="cs16")),
    ("formats/f806*", ("OFDM",), 14e3, api.Overrides(19.2e6, datatype="cs8")),
    ("formats/mavic*", ("OFDM",), None, api.Overrides(50e6, datatype="cf32")),
    ("bands/lte-[tw]*", ("OFDM",), 14e3, api.Overrides(1.92e6)),
    ("bands/lte-fdd*", ("OFDM",), 14e3, api.Overrides(19.2e6)),
    ("bands/satcom.wav", ("QPSK",), None, None),
    ("bands/gnss*", ("noise", "CW"), None, api.Overrides(4e6)),
]

commands = typer.Typer()


def outcome(name, right):
    return "unsure" if name not in TARGETS else "right" if name in right else "wrong"


def by_glimpses_alone(agent, found):
    best = max(agent.search_for_all([found.view])[0], key=lambda search: search.probability)
    return best.target if best.detected else None


def shares(outcomes):
    counts = Counter(outcomes)
    return ", ".join(
        f"{kind} {counts[kind]} ({counts[kind] / counts.total():.1%})"
        for kind in ("right", "unsure", "wrong")
    )


@commands.command()
def real(development: bool = False):
    agent, corpus, named, alone, rates, times_s = (
        Agent(),
        Path(os.environ["BANDWATCH_CORPUS"]),
        [],
        [],
        [],
        [],
    )
    for pattern, right, baud, overrides in DEVELOPMENT if development else HELD_OUT:
        for path in sorted(corpus.glob(pattern)):
            recording, began_s = api.open_recording(path, overrides), time.perf_counter()
            found = api.identify(recording)
            times_s.append(time.perf_counter() - began_s)
            named.append(outcome(found.modulation, right))
            alone.append(outcome(by_glimpses_alone(agent, found), right))
            if baud and found.symbol_rate_hz:
                rates.append(abs(found.symbol_rate_hz / baud - 1) < 0.01)
            print(f"  {named[-1]:7}{path.name}: {found.account}")
    print(f"Named: {shares(named)}\nGlimpses alone: {shares(alone)}")
    print(
        f"Symbol rates within 1%: {sum(rates)} of {len(rates)}; median {np.median(times_s):.2f} s"
    )


@commands.command()
def simulated(captures: int = 100, seed: int = 4_300):
    agent, rng, rows = Agent(), np.random.default_rng(seed), {}
    for sent in TRANSMITTERS:
        names, right = Counter(), GFSK if sent == "MSK" else (sent,)
        for _ in range(captures):
            made = capture(rng, sent)
            found = agent.identify(made.samples, made.sample_rate_hz)
            names[found.modulation] += 1
            pair = outcome(found.modulation, right), outcome(by_glimpses_alone(agent, found), right)
            rows.setdefault(sent in TARGETS, []).append(pair)
        print(f"  {sent}: {dict(names.most_common())}")
    for is_target, pairs in rows.items():
        named, alone = zip(*pairs, strict=True)
        print(f"{'Targets' if is_target else 'Others'}: {shares(named)}; glimpses: {shares(alone)}")


if __name__ == "__main__":
    commands()
