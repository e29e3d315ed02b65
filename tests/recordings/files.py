"""Files of each format, written without the product's help."""

import io
import json
import struct
import tarfile
import zipfile
import zlib

import numpy as np

from bandwatch.recordings import Overrides, open_recording
from tests.signals import chunk, encode, noise, sigmf_document

SAMPLES = noise(1000, -15)
CI16 = encode(SAMPLES, "ci16_le")
RATE = Overrides(sample_rate_hz=250e3)


def opened(folder, name, content, overrides=None):
    (folder / name).write_bytes(content)
    return open_recording(folder / name, overrides)


def assert_holds_samples(recording, atol=1e-4):
    np.testing.assert_allclose(recording.read(0, 10**6), SAMPLES, atol=atol)


def sdriq(bits, data):
    head = struct.pack("<IQQII", 2_000_000, 5_800_000_000, 1_700_000_000_500, bits, 0)
    return head + struct.pack("<I", zlib.crc32(head)) + data


def binary_auxi(frequency_hz):
    return chunk(b"auxi", struct.pack("<16HI", *[2024, 1, 3, 31, 0, 0, 0, 0] * 2, frequency_hz))


def tar_bytes(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def zip_bytes(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def npy_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def sigmf_members(stem, data=CI16, **metadata):
    document = json.dumps(sigmf_document("ci16_le", **metadata)).encode()
    return {f"{stem}.sigmf-meta": document, f"{stem}.sigmf-data": data}


def blue_bytes(data, order="<", *, is_detached=False):
    """At 250 kS/s and 915 MHz, from the first second of 2000."""
    head, name = bytearray(512), b"EEEI" if order == "<" else b"IEEE"
    body = b"" if is_detached else data.ljust(-(-len(data) // 512) * 512, b"\0")
    keyword = struct.pack(f"{order}ihbcd8s", 24, 16, 7, b"D", 915e6, b"RF_FREQ")
    place = is_detached, 1 + len(body) // 512, 24, 0 if is_detached else 512, len(data)
    fields = b"BLUE" + name * 2, *place, 1000, b"CI", 18262 * 86400
    struct.pack_into(f"{order}12si8xiiddi2s2xd", head, 0, *fields)
    struct.pack_into(f"{order}ddi", head, 256, 0, 4e-6, 1)
    return bytes(head) + body + keyword


def gnuradio_header(size, time_s=0.0, frequency_hz=915e6):
    """Of complex shorts at 250 kS/s, as GNU Radio 3.10 writes it."""

    def table(**entries):
        keys = (b"\x09\x07\x02" + struct.pack(">H", len(key)) + key.encode() for key in entries)
        return b"".join(map(bytes.__add__, keys, entries.values(), strict=True)) + b"\x06"

    taps = struct.pack(">BBIBx3f", 10, 8, 3, 1, 1, 2, 3)
    extra = table(taps=taps, rx_freq=struct.pack(">Bd", 4, frequency_hz))
    fixed = table(
        version=struct.pack(">Bi", 3, 0),
        rx_rate=struct.pack(">Bd", 4, 250e3),
        rx_time=struct.pack(">BIBQBd", 12, 2, 11, 1_700_000_000, 4, time_s),
        size=struct.pack(">Bi", 3, 4),
        type=struct.pack(">Bi", 3, 1),
        cplx=b"\0",
        strt=struct.pack(">BQ", 11, 149 + len(extra)),
        bytes=struct.pack(">BQ", 11, size),
    )
    return fixed + extra
