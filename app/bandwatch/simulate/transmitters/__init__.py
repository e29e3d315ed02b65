"""Transmitters as they are met on the air: each modulation in its many shapes.

Every maker takes a sample count and the width to fill, in cycles per sample, and returns a
unit-power waveform with its symbol rate (0 where it has none).
"""

from collections.abc import Callable

from bandwatch.simulate.transmitters import analogue, keyed, wideband
from bandwatch.simulate.waveforms import Rng, Sent

TRANSMITTERS: dict[str, Callable[[Rng, int, float], Sent]] = {
    "BPSK": keyed.bpsk,
    "QPSK": keyed.qpsk,
    "2FSK": keyed.fsk2,
    "4FSK": keyed.fsk4,
    "MSK": keyed.msk,
    "OOK": keyed.ook,
    "CW": analogue.carrier,
    "AM": analogue.am,
    "FM": analogue.fm,
    "OFDM": wideband.ofdm,
    "chirp": wideband.chirp,
    "noise": wideband.noise,
    # These have no name in Bandwatch, and must not be given one of the others.
    "QAM": keyed.qam,
    "MFSK": keyed.many_tones,
    "PM": keyed.residual_carrier,
    "SSB": analogue.ssb,
    "pulses": wideband.pulses,
}
