"""Known signals, and files of them written without the product's help."""

import json
import struct
from datetime import UTC, datetime

import numpy as np

from bandwatch.sources.memory import MemorySource
from bandwatch.sources.stored_spectra import MemorySpectra

FRAME = 1 << 14  # at 250 kS/s
QUIET_DBFS = -30.9


def tone(count, cycles_per_sample, amplitude=0.5):
    return (amplitude * np.exp(2j * np.pi * cycles_per_sample * np.arange(count))).astype("c8")


def noise(count, dbfs=-40, seed=0):
    values = np.random.default_rng(seed).standard_normal(2 * count, np.float32)
    return values.view("c8") * np.float32(10 ** (dbfs / 20) / 2**0.5)


def quiet_band(count, seed=0):
    """What the test radio plays with `tone=0.1`: noise, and a tone at an eighth of the rate."""
    return noise(count, QUIET_DBFS, seed) + tone(count, 0.125, 0.1)


def source_of(samples, rate_hz=250e3, center_hz=433.92e6):
    return MemorySource.of(samples, rate_hz, center_hz)


def encode(samples, datatype):
    """Bytes in a SigMF datatype."""
    kind, _, order = datatype[1:].partition("_")
    values = samples.astype("c16").view("f8") if datatype[0] == "c" else samples.real.astype("f8")
    bits = int(kind[1:])
    if kind[0] != "f":
        half = 2.0 ** (bits - 1)
        values = np.clip(np.rint(values * half), -half, half - 1) + half * (kind[0] == "u")
    if bits == 24:
        return values.astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()
    return values.astype(f"{'>' if order == 'be' else '<'}{kind[0]}{bits // 8}").tobytes()


def sigmf_document(datatype="cf32_le", rate_hz=250e3, captures=None, annotations=(), **info):
    return {
        "global": {"core:datatype": datatype, "core:sample_rate": rate_hz, "core:version": "1.2.0"}
        | core(**info),
        "captures": captures or [core(sample_start=0, frequency=433.92e6)],
        "annotations": list(annotations),
    }


def write_sigmf(stem, samples, datatype="cf32_le", **metadata):
    data = samples if isinstance(samples, bytes) else encode(samples, datatype)
    stem.with_name(stem.name + ".sigmf-data").write_bytes(data)
    meta = stem.with_name(stem.name + ".sigmf-meta")
    meta.write_text(json.dumps(sigmf_document(datatype, **metadata)))
    return meta


def core(**fields):
    return {f"core:{name}": value for name, value in fields.items()}


def chunk(name, body, size=None):
    return (
        name
        + struct.pack("<I", len(body) if size is None else size)
        + body
        + b"\0" * (len(body) % 2)
    )


def wav_bytes(data, *, channels=2, bits=16, tag=1, rate=48_000, size=None, before=b"", after=b""):
    stride = channels * bits // 8
    form = struct.pack("<HHIIHH", tag, channels, rate, rate * stride, stride, bits)
    return chunk(
        b"RIFF", b"WAVE" + chunk(b"fmt ", form) + before + chunk(b"data", data, size) + after
    )


def sweeps(count=600):
    """Rows 2 s apart over 400 to 470 MHz, with -40 dB at 446 MHz in the second half."""
    frequencies_hz = 400e6 + 10e3 * np.arange(7000)
    levels_db = -90 + np.random.default_rng(0).normal(0, 0.3, (count, 7000))
    levels_db[count // 2 :, 4600] = -40
    began = datetime(2027, 1, 1, tzinfo=UTC)
    return MemorySpectra.of(levels_db, frequencies_hz, 2.0 * np.arange(count), began, name="Sweeps")
