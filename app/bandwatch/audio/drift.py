"""Keeping a sound card in step with a radio, whose crystal runs at a slightly different rate."""

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.dsp.demodulation import AUDIO_RATE_HZ

_WATCHED_SAMPLES = 4 * AUDIO_RATE_HZ  # over which the card's room is averaged
_TOLERANCE_SAMPLES = AUDIO_RATE_HZ // 80
_STRETCH = 5e-4  # more than any two crystals differ, and under a hundredth of a semitone


class DriftCorrector:
    """Stretches or squeezes sound for as long as the card has more or less room than at first."""

    def __init__(self) -> None:
        self._usual_room: float | None = None
        self._total, self._count, self._direction, self._owed = 0.0, 0, 0, 0.0

    def fit(self, sound: Floats, room_samples: int) -> Floats:
        self._total, self._count = self._total + room_samples * len(sound), self._count + len(sound)
        if self._count >= _WATCHED_SAMPLES:
            room, self._total, self._count = self._total / self._count, 0.0, 0
            self._usual_room = room if self._usual_room is None else self._usual_room
            error = room - self._usual_room
            self._direction = int(np.sign(error)) if abs(error) > _TOLERANCE_SAMPLES else 0
        self._owed += self._direction * _STRETCH * len(sound)
        extra = int(self._owed)
        if not extra or len(sound) < 2:
            return sound
        self._owed -= extra
        places = np.linspace(0, len(sound) - 1, len(sound) + extra)
        return np.asarray(np.interp(places, np.arange(len(sound)), sound))
