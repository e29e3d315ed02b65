"""The sound of a station in a source, and the mode that suits a signal."""

import wave
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bandwatch.dsp.bands import Band, width
from bandwatch.dsp.demodulation import AUDIO_RATE_HZ, Mode, Sound, Station, demodulate
from bandwatch.errors import BandwatchError
from bandwatch.files import replacing
from bandwatch.progress import Progress, silent
from bandwatch.recordings.outputs import SOUND_MARK, check_outputs
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Source

LONGEST_S = 12 * 3600  # that a WAV file can hold

_READ_SAMPLES = 1 << 17
_BROADCAST_HZ = 60e3  # from which FM is wide
_MORSE_HZ = 1e3  # under which keying is heard as a note
_MODES = {"CW": Mode.CW, "AM": Mode.AM, "OOK": Mode.AM, "BPSK": Mode.USB, "noise": Mode.AM}


def mode_for(modulation: str, band_hz: Band) -> Mode:
    """`modulation` begins with a name that a signal was given, or is empty."""
    name = modulation.partition(" ")[0]
    if width(band_hz) < _MORSE_HZ and name in ("OOK", "2FSK", "MSK"):
        return Mode.CW
    return _MODES.get(name) or (Mode.WFM if width(band_hz) >= _BROADCAST_HZ else Mode.NFM)


def can_hear(source: Source, sample: int, station: Station) -> bool:
    low_hz, high_hz = source.band_hz(sample)
    return low_hz <= station.carrier_hz <= high_hz


def heard_spans(source: Source, samples: range, station: Station) -> list[tuple[int, int]]:
    samples_of(source).require_frequency(samples, station.carrier_hz)
    return list(source.spans(samples.start, samples.stop))


def sound_of(source: Source, samples: range, station: Station) -> Iterator[Sound]:
    """Gaps are left out, as they are among the samples. Time at another tuning is silent."""
    source, rate_hz = samples_of(source), source.sample_rate_hz
    for start, stop in heard_spans(source, samples, station):
        if can_hear(source, start, station):
            blocks = (block.samples() for block in source.blocks(start, stop, _READ_SAMPLES))
            origin_hz = source.segment_at(start).origin_hz
            yield from demodulate(blocks, stop - start, rate_hz, origin_hz, station)
        else:
            count = round((stop - start) / rate_hz * AUDIO_RATE_HZ)
            for first in range(0, count, AUDIO_RATE_HZ):
                yield silence(min(AUDIO_RATE_HZ, count - first))


def silence(count: int) -> Sound:
    return Sound(np.zeros(count, np.float32), np.full(count, -np.inf, np.float32))


def write_sound(
    source: Source,
    samples: range,
    station: Station,
    path: Path | str,
    squelch_dbfs: float | None = None,
    progress: Progress = silent,
) -> float:
    """As 16-bit mono WAV. It gives the seconds written."""
    check_outputs([path := Path(path)], [source.path])
    held = sum(stop - start for start, stop in heard_spans(source, samples, station))
    if (length_s := held / source.sample_rate_hz) > LONGEST_S:
        raise BandwatchError(
            f"A WAV file holds {LONGEST_S // 3600} hours. Choose a shorter stretch."
        )
    with replacing(path) as draft, draft.open("wb") as raw:
        if not raw.seekable():
            raise BandwatchError("A WAV file cannot be written to a pipe. Give a file's name.")
        highest_dbfs = -np.inf
        with wave.open(raw, "wb") as file:
            file.setparams((1, 2, AUDIO_RATE_HZ, 0, "NONE", ""))
            for sound in sound_of(source, samples, station):
                counts = np.rint(sound.squelched(squelch_dbfs) * 32767).astype(np.int16)
                file.writeframesraw(counts.tobytes())
                highest_dbfs = float(sound.power_dbfs.max(initial=highest_dbfs))
                progress("Demodulating", file.tell() / AUDIO_RATE_HZ / length_s)
        if squelch_dbfs is not None and highest_dbfs < squelch_dbfs:
            raise BandwatchError(
                f"The squelch never opened: the channel reaches {highest_dbfs:.0f} dBFS. Lower it."
            )
        riff_bytes = raw.tell() + raw.write(SOUND_MARK) - 8
        raw.seek(4)
        raw.write(riff_bytes.to_bytes(4, "little"))
    return length_s
