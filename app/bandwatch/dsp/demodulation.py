"""From samples to sound: AM, FM, single sideband and CW, as a stream."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from itertools import chain
from typing import NamedTuple

import numpy as np
import scipy

from bandwatch.arrays import Complexes, Floats, Samples
from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.block import decibels
from bandwatch.dsp.tuning import Tuner
from bandwatch.errors import BandwatchError

AUDIO_RATE_HZ = 48_000
NARROWEST_HZ, WIDEST_HZ = 100.0, 300e3

_LEAST_CHANNEL_HZ = 24e3  # that is tuned, so that the rate leaves room for any sound
_STOPBAND_DB, _SKIRT_SHARE, _LEAST_SKIRT_HZ = 70, 0.1, 200
_SIDEBAND_FROM_HZ, _PITCH_HZ = 250, 700
_LOWEST_HZ = 30  # under mains hum, by which much interference is known
_DE_EMPHASIS_S = 75e-6
_LOUDNESS = 0.7  # of full scale
_RECOVERY_DB_S = 12  # of the gain, after a strong signal
_SQUELCH_S = 0.01


class Mode(StrEnum):
    AM = "am"
    NFM = "nfm"
    WFM = "wfm"
    USB = "usb"
    LSB = "lsb"
    CW = "cw"

    @property
    def usual_bandwidth_hz(self) -> float:
        return {Mode.AM: 9e3, Mode.NFM: 15e3, Mode.WFM: 200e3, Mode.CW: 500.0}.get(self, 2800.0)

    @classmethod
    def _missing_(cls, value: object) -> None:
        raise BandwatchError(f"A mode is one of: {', '.join(cls)}.")


@dataclass(frozen=True)
class Station:
    mode: Mode
    carrier_hz: float  # absolute; of a single sideband, the suppressed one
    bandwidth_hz: float | None = None

    def __post_init__(self) -> None:
        if self.bandwidth_hz is not None and not NARROWEST_HZ <= self.bandwidth_hz <= WIDEST_HZ:
            raise BandwatchError("A bandwidth to listen in is from 100 Hz to 300 kHz.")

    @property
    def passband_hz(self) -> Band:
        """From the carrier."""
        width_hz = self.bandwidth_hz or self.mode.usual_bandwidth_hz
        if self.mode in (Mode.USB, Mode.LSB):
            near_hz, far_hz = _SIDEBAND_FROM_HZ, _SIDEBAND_FROM_HZ + width_hz
            return (near_hz, far_hz) if self.mode is Mode.USB else (-far_hz, -near_hz)
        return -width_hz / 2, width_hz / 2


class Sound(NamedTuple):
    """At AUDIO_RATE_HZ, within full scale."""

    samples: Floats
    power_dbfs: Floats  # in the channel, at each of them

    def squelched(self, least_dbfs: float | None) -> Floats:
        """It opens over one decibel, which spares a click."""
        if least_dbfs is None:
            return self.samples
        return np.asarray(self.samples * np.clip(self.power_dbfs - least_dbfs + 0.5, 0, 1))


def demodulate(
    blocks: Iterable[Samples], count: int, sample_rate_hz: float, origin_hz: float, station: Station
) -> Iterator[Sound]:
    """Of unbroken samples, `count` at most, tuned to `origin_hz`. The sound keeps their timing."""
    import soxr

    offset_hz, passband_hz = station.carrier_hz - origin_hz, station.passband_hz
    reach_hz = max(_LEAST_CHANNEL_HZ / 2, *np.abs(passband_hz))
    channel_hz = offset_hz - reach_hz, offset_hz + reach_hz
    tuner = Tuner(
        sample_rate_hz, channel_hz, Tuner.decimation_for(sample_rate_hz, channel_hz, count)
    )
    rate_hz = sample_rate_hz / tuner.decimation
    mixer = _Mixer((tuner.center_hz - offset_hz) / rate_hz)
    channel = _filtered(map(mixer.mix, tuner.stream(blocks, count)), passband_hz, rate_hz)
    detector = _Detector(station, rate_hz)
    meter = _Filter(scipy.signal.butter(1, 1 / (2 * np.pi * _SQUELCH_S), output="sos", fs=rate_hz))
    resampler = soxr.ResampleStream(rate_hz, AUDIO_RATE_HZ, 2, quality="MQ")
    for piece in chain((piece for piece in channel if len(piece)), [None]):
        both = np.zeros((0, 2), np.float32)
        if piece is not None:
            both = np.column_stack([detector.detect(piece), meter.filter(np.abs(piece) ** 2)])
        sound, power = resampler.resample_chunk(both.astype(np.float32), last=piece is None).T
        if len(sound):
            yield Sound(np.clip(sound, -1, 1), decibels(power))


def _filtered(pieces: Iterator[Complexes], band_hz: Band, rate_hz: float) -> Iterator[Complexes]:
    """Flat over the band, and with linear phase, since an uneven delay distorts FM."""
    skirt_hz = max(_LEAST_SKIRT_HZ, _SKIRT_SHARE * width(band_hz))
    if (cutoff_hz := (width(band_hz) + skirt_hz) / 2) >= rate_hz / 2:
        yield from pieces
        return
    count, beta = scipy.signal.kaiserord(_STOPBAND_DB, min(1, 2 * skirt_hz / rate_hz))
    half = count // 2
    taps = scipy.signal.firwin(2 * half + 1, cutoff_hz, window=("kaiser", beta), fs=rate_hz)
    taps = taps * np.exp(1j * np.pi * sum(band_hz) / rate_hz * np.arange(-half, half + 1))
    held = silence = np.zeros(half, np.complex64)
    for piece in chain(pieces, [silence]):
        if len(held := np.concatenate([held, piece])) > 2 * half:
            yield scipy.signal.fftconvolve(held, taps, "valid")
            held = held[-2 * half :]


class _Mixer:
    def __init__(self, cycles_per_sample: float) -> None:
        self._step, self._cycles = cycles_per_sample, 0.0

    def mix(self, samples: Complexes) -> Complexes:
        cycles = self._cycles + self._step * np.arange(len(samples) + 1)
        self._cycles = cycles[-1] % 1
        return np.asarray(samples * np.exp(2j * np.pi * cycles[:-1]))


class _Filter:
    def __init__(self, sections: Floats) -> None:
        self._sections, self._state = sections.astype(np.float64), np.zeros((len(sections), 2))

    def filter(self, samples: Floats) -> Floats:
        filtered, self._state = scipy.signal.sosfilt(self._sections, samples, zi=self._state)
        return np.asarray(filtered)


class _Detector:
    def __init__(self, station: Station, rate_hz: float) -> None:
        self._mode, self._rate_hz = station.mode, rate_hz
        self._reach_hz = float(np.abs(station.passband_hz).max())
        self._beat = _Mixer(_PITCH_HZ / rate_hz * (station.mode is Mode.CW))
        self._last, self._held_db = 0j, -math.inf
        sections = [scipy.signal.butter(2, _LOWEST_HZ, "highpass", output="sos", fs=rate_hz)]
        highest_hz = {Mode.NFM: 4e3, Mode.WFM: 15e3}.get(station.mode, math.inf)
        if highest_hz < rate_hz / 2:  # steep enough to take out stereo's pilot at 19 kHz
            sections.append(scipy.signal.ellip(8, 0.2, 70, highest_hz, output="sos", fs=rate_hz))
        if station.mode is Mode.WFM:
            pole = math.exp(-1 / (_DE_EMPHASIS_S * rate_hz))
            sections.append(np.array([[1 - pole, 0, 0, 1, -pole, 0]]))
        self._audio = _Filter(np.concatenate(sections))

    def detect(self, channel: Complexes) -> Floats:
        if self._mode in (Mode.NFM, Mode.WFM):
            turns = channel * np.append(self._last, channel[:-1]).conj()
            self._last = channel[-1]
            raw = np.angle(turns) * (self._rate_hz / (2 * np.pi) / self._reach_hz)
        elif self._mode is Mode.AM:
            raw = np.abs(self._levelled(channel))
        else:
            raw = self._beat.mix(self._levelled(channel)).real
        return _LOUDNESS * self._audio.filter(raw)

    def _levelled(self, channel: Complexes) -> Complexes:
        """Over a peak that is held, and let go too slowly to distort."""
        fall_db = np.arange(1, len(channel) + 1) * (_RECOVERY_DB_S / self._rate_hz)
        peaks_db = np.maximum.accumulate(decibels(np.abs(channel) ** 2) + fall_db)
        held_db = np.maximum(peaks_db, self._held_db) - fall_db
        self._held_db = held_db[-1]
        return np.asarray(channel * 10 ** (-held_db / 20))
