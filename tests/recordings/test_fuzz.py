"""Any input gives a recording or one line of our own."""

import gzip
import json
import lzma
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.errors import RecordingError
from bandwatch.recordings.label_sheet import import_labels
from tests.recordings.files import (
    CI16,
    SAMPLES,
    binary_auxi,
    blue_bytes,
    gnuradio_header,
    npy_bytes,
    opened,
    sdriq,
    sigmf_members,
    tar_bytes,
    zip_bytes,
)
from tests.signals import core, sigmf_document, source_of, tone, wav_bytes

SOUND = {
    "x.wav": wav_bytes(CI16[:64], before=binary_auxi(7_100_000)),
    "x.sdriq": sdriq(16, CI16[:64]),
    "x.siq": b"RSASIQHT:128,1\nSampleRate:3500.0\nNumberFormat:IQ-Int16\nDataScale:1E-7\n".ljust(
        128
    )
    + CI16[:64],
    "x.sigmf": tar_bytes(
        {
            "x.sigmf-meta": json.dumps(sigmf_document()).encode(),
            "x.sigmf-data": tone(8, 0.1).tobytes(),
        }
    )[:2048],
    "x.tmp": blue_bytes(CI16[:64]),
    "x.dat": (gnuradio_header(64) + CI16[:64]) * 2,
    "1Msps.npy": npy_bytes(SAMPLES[:8]),
    "x.wav.gz": gzip.compress(wav_bytes(CI16[:64]), mtime=0),
    "x.wav.xz": lzma.compress(wav_bytes(CI16[:64])),
    "x.zip": zip_bytes(sigmf_members("x", CI16[:64])),
    "x.iq.tar": tar_bytes(
        {
            "x.xml": b"<R><Clock>1e3</Clock><Format>complex</Format><DataType>int16</DataType>"
            b"<NumberOfChannels>1</NumberOfChannels><DataFilename>d</DataFilename></R>",
            "d": CI16[:64],
        }
    )[:2048],
}


def read_all_or_refuse(folder, name, content):
    tracemalloc.start()
    try:
        recording = opened(folder, name, content)
        assert len(recording.read(0, 10**6)) == recording.sample_count > 0
        assert 0 < recording.duration_s < np.inf
        recording.time_at(recording.sample_count)
    except RecordingError as error:
        lines = str(error).splitlines()
    else:
        lines = [name]
    finally:
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert (len(lines), peak_bytes < 200e6) == (1, True)


@pytest.mark.parametrize("name", SOUND)
@given(data=st.data())
def test_any_bytes_give_a_recording_or_our_own_error(tmp_path, name, data):
    assert opened(tmp_path, name, SOUND[name]).sample_count >= 8
    content = bytearray(SOUND[name])
    places = st.integers(0, len(content) - 1)
    for place, patch in data.draw(st.lists(st.tuples(places, st.binary(max_size=6)), max_size=6)):
        content[place : place + len(patch)] = patch
    read_all_or_refuse(tmp_path, name, content)
    read_all_or_refuse(tmp_path, name, content[: data.draw(places)])


VALUES = (
    st.none()
    | st.booleans()
    | st.integers(-5, 200)
    | st.integers()
    | st.floats()
    | st.text(max_size=9)
)


def fields(*names):
    return st.dictionaries(st.sampled_from(list(core(**dict.fromkeys(names)))), VALUES, max_size=2)


@given(
    fields("datatype", "sample_rate", "offset", "num_channels", "trailing_bytes", "dataset"),
    st.lists(fields("sample_start", "frequency", "datetime", "header_bytes"), max_size=3),
    st.lists(fields("sample_start", "sample_count", "freq_lower_edge", "label"), max_size=3),
)
def test_any_sigmf_fields_give_a_recording_or_our_own_error(tmp_path, info, captures, notes):
    document = sigmf_document("ci16_le", captures=captures, annotations=notes)
    document["global"] |= info
    (tmp_path / "x.sigmf-data").write_bytes(CI16)
    read_all_or_refuse(tmp_path, "x.sigmf-meta", json.dumps(document).encode())


@given(st.lists(st.sampled_from([*"0019_.,pe-+ kMG#", "Hz", "sps", "433", "bw"]), max_size=25))
def test_any_name_gives_a_recording_or_our_own_error(tmp_path, parts):
    read_all_or_refuse(tmp_path, f"x{''.join(parts)}.cs16", CI16)


@given(
    st.lists(st.sampled_from([*'0012.,;:"\n\n-e\0', "9" * 30, "ms", "MHz", "e999"]), max_size=30)
)
def test_any_sheet_gives_labels_or_our_own_error(tmp_path, parts):
    source = source_of(SAMPLES, 10, 1)
    for header in ("start,end,low,high\n", "start;duration;centre\n1;2;", "start,end\n1,"):
        (tmp_path / "l.csv").write_text(header + "".join(parts))
        with suppress(RecordingError):
            assert all(
                0 <= b.start < b.stop for b in import_labels(tmp_path / "l.csv", [source])[0]
            )
