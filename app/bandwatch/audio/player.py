"""Playing a station through the default sound device.

PortAudio aborts on some broken set-ups, so this belongs in a process that can be lost.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from bandwatch.arrays import Samples
from bandwatch.audio.controls import Controls
from bandwatch.audio.drift import DriftCorrector
from bandwatch.audio.sound import can_hear, silence, sound_of
from bandwatch.dsp.demodulation import AUDIO_RATE_HZ, Sound, Station, demodulate
from bandwatch.errors import BandwatchError
from bandwatch.radio.history import History, OverrunError
from bandwatch.sources.source import Source

NO_DEVICE = "No sound device can be used. All else works, and sound can be saved as WAV."

_DEVICE_S, _TONE_DEVICE_S = 0.12, 0.06  # that the device can hold
_CUSHION_S = 0.07  # of silence ahead of the sound, which late samples can use up
_MOST_BEHIND_S = 0.15  # beyond which it skips to a radio's present
_TONE_LOUDNESS = 0.2
_WRITE_S, _POLL_S = 0.02, 0.003


def play(
    source: Source, samples: range, controls: Controls, should_stop: Callable[[], bool]
) -> None:
    """A radio's present, or else these samples."""
    with _device(_DEVICE_S) as device:
        player = _Player(device, controls, should_stop)
        if isinstance(source, History):
            player.follow(source)
        else:
            player.replay(source, samples)


def play_tone(controls: Controls, should_stop: Callable[[], bool]) -> None:
    """At the controls' pitch, gliding as that changes. At 0 Hz it is silent."""
    size, cycles, pitch_hz = round(_WRITE_S * AUDIO_RATE_HZ), 0.0, 0.0
    with _device(_TONE_DEVICE_S) as device:
        while not should_stop():
            was_hz, pitch_hz = pitch_hz, float(controls.values["pitch_hz"])
            steps = np.linspace(was_hz or pitch_hz, pitch_hz or was_hz, size) / AUDIO_RATE_HZ
            loudness = _TONE_LOUDNESS * np.linspace(bool(was_hz), bool(pitch_hz), size)
            device.write(
                (loudness * np.sin(2 * np.pi * (cycles + steps.cumsum()))).astype(np.float32)
            )
            cycles = (cycles + steps.sum()) % 1


@contextmanager
def _device(latency_s: float) -> Iterator[Any]:
    try:
        import sounddevice
    except OSError as error:
        raise BandwatchError("Sound needs PortAudio. Install libportaudio2.") from error
    try:
        with sounddevice.OutputStream(AUDIO_RATE_HZ, channels=1, latency=latency_s) as device:
            yield device
    except sounddevice.PortAudioError as error:
        raise BandwatchError(NO_DEVICE) from error


class _Player:
    def __init__(self, device: Any, controls: Controls, should_stop: Callable[[], bool]) -> None:
        self._device, self._controls, self._should_stop = device, controls, should_stop

    def replay(self, source: Source, samples: range) -> None:
        """Another station goes on from about where the last one had got to."""
        while samples:
            station = self._controls.station
            played_s = self._write(sound_of(source, samples, station), station)
            is_over = station == self._controls.station
            samples = samples[
                len(samples) if is_over else round(played_s * source.sample_rate_hz) :
            ]

    def follow(self, history: History) -> None:
        """It begins afresh after an outage, a retune or a change of station."""
        while not (self._should_stop() or history.is_closed):
            history.refresh()
            start, station = history.sample_count, self._controls.station
            if history.is_lost or not can_hear(history, start, station):
                self._controls.values["power_dbfs"] = -math.inf
                time.sleep(_WRITE_S)
                continue
            origin_hz, blocks = history.segment_at(start).origin_hz, self._arriving(history, start)
            with suppress(OverrunError):
                self._write(
                    demodulate(blocks, 1 << 62, history.sample_rate_hz, origin_hz, station), station
                )

    def _write(self, sounds: Iterator[Sound], station: Station) -> float:
        """Until they end, or are no longer wanted. It gives the seconds played."""
        values, size = self._controls.values, round(_WRITE_S * AUDIO_RATE_HZ)
        played, is_dry, drift = 0, True, DriftCorrector()
        for sound in sounds:
            for first in range(0, len(sound.samples), size):
                if self._should_stop() or station != self._controls.station:
                    return played / AUDIO_RATE_HZ
                if is_dry:
                    self._device.write(silence(round(_CUSHION_S * AUDIO_RATE_HZ)).samples)
                piece = Sound(*(each[first : first + size] for each in sound))
                heard = piece.squelched(float(values["squelch_dbfs"])) * float(values["volume"])
                fitted = drift.fit(heard, self._device.write_available)
                is_dry = self._device.write(fitted.astype(np.float32))
                values["power_dbfs"] = piece.power_dbfs.max()
                values["dropout_count"] += is_dry
                played += len(heard)
        return played / AUDIO_RATE_HZ

    def _arriving(self, history: History, start: int) -> Iterator[Samples]:
        origin_hz = history.segment_at(start).origin_hz
        while not (self._should_stop() or history.is_lost or history.is_closed):
            history.refresh()
            stop = history.sample_count
            if history.segment_at(stop).origin_hz != origin_hz:
                return
            if start < stop <= start + _MOST_BEHIND_S * history.sample_rate_hz:
                yield history.read(start, stop - start)
            else:
                time.sleep(_POLL_S)
            start = stop
