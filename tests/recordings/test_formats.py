import csv
import io
import json
import struct
import tarfile
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.dsp.block import decibels
from bandwatch.errors import RecordingError
from bandwatch.recordings import Overrides, open_recording
from bandwatch.recordings.formats.names import read_name
from tests.signals import chunk, core, encode, noise, sigmf_document, tone, wav_bytes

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


@pytest.mark.parametrize(
    ("name", "rate_hz", "frequency_hz", "datatype"),
    [
        ("roof_top_gqrx_20240131_235959_433920000_2400000_fc (2).raw", 2.4e6, 433.92e6, "cf32"),
        ("sigdigger_20240131_235959Z_2400000_433920000_float32_iq.raw", 2.4e6, 433.92e6, "cf32"),
        ("sigdigger_2400000_433920000_float32_iq.raw", 2.4e6, 433.92e6, "cf32"),
        ("g001_433.92M_250k.cu8", 250e3, 433.92e6, "cu8"),
        ("doorbell g001_868M_1024k - Copy.CS16", 1024e3, 868e6, "ci16"),
        ("X-20240131_235959-433_92MHz-2MSps-2MHz.complex16s", 2e6, 433.92e6, "ci8"),
        ("RTL-SDR-20240131_235959-2_4GHz-1_5MSps.complex32s", 1.5e6, 2.4e9, "ci16"),
        ("baseband_433920000Hz_23-59-59_31-01-2024.wav", None, 433.92e6, None),
        ("HDSDR_20240131_235959Z_7100kHz_RF.wav", None, 7.1e6, None),
        ("SDRconnect_IQ_20250211_155243_98500000HZ.wav", None, 98.5e6, None),
        ("04-Jan-2023 210307.838 500.512MHz 000.wav", None, 500.512e6, None),
        ("gamutrf_recording1645570069_760000000Hz_20000000sps.raw", 20e6, 760e6, None),
        ("garage 433,92 MHz.cf32", None, 433.92e6, "cf32"),
        ("100MHz to 200MHz.cs8", None, None, "ci8"),
        ("antenna_2m_test.cu8", None, None, "cu8"),
        ("1461417987.gfile.cu8", None, None, "cu8"),
    ],
)
def test_names(name, rate_hz, frequency_hz, datatype):
    found = read_name(Path("folder_900MHz") / name)
    assert (found.sample_rate_hz, found.center_frequency_hz, found.datatype) == (
        rate_hz,
        frequency_hz,
        datatype,
    )


def test_only_a_true_utc_stamp_is_a_time():
    time = datetime(2024, 1, 31, 23, 59, 59, tzinfo=UTC)
    assert read_name(Path("SDRSharp_20240131_235959Z_433920000Hz_IQ.wav")).start_time == time
    assert read_name(Path("HackRF_20240131_235959Z_433920kHz_IQ.wav")).start_time is None


def test_a_rate_or_format_is_never_guessed(tmp_path):
    with pytest.raises(RecordingError, match=r"Add --rate \(such as --rate 250k\)\.$"):
        opened(tmp_path, "x.cu8", CI16)
    with pytest.raises(RecordingError, match="Add --format"):
        opened(tmp_path, "x.bin", CI16, RATE)
    recording = opened(tmp_path, "x.bin", CI16, Overrides(250e3, datatype="cs16"))
    assert_holds_samples(recording)
    assert recording.center_frequency_hz is None


def test_i_and_q_can_be_swapped(tmp_path):
    recording = opened(tmp_path, "x.cf32", SAMPLES.tobytes(), Overrides(250e3, swap_iq=True))
    np.testing.assert_array_equal(recording.read(0, 1000), 1j * SAMPLES.conj())


@pytest.mark.parametrize(
    ("datatype", "bits", "tag"),
    [("cu8", 8, 1), ("ci16_le", 16, 1), ("ci24_le", 24, 1), ("ci32_le", 32, 1), ("cf32_le", 32, 3)],
)
def test_wav_types(tmp_path, datatype, bits, tag):
    content = wav_bytes(
        encode(SAMPLES, datatype), bits=bits, tag=tag, before=chunk(b"JUNK", b"odd"),
        after=chunk(b"LIST", b"INFO"),
    )  # fmt: skip
    recording = opened(tmp_path, "x.WAV", content)
    assert_holds_samples(recording, atol=0.012 if bits == 8 else 1e-4)
    assert (recording.sample_rate_hz, recording.notices) == (48_000, [])


@pytest.mark.parametrize("size", [0, 400, 2000, 4400, 0xFFFFFFFF])
def test_a_wav_with_a_wrong_size_gives_all_its_samples(tmp_path, size):
    recording = opened(tmp_path, "x.wav", wav_bytes(CI16, size=size))
    assert_holds_samples(recording)
    assert "wrong length" in recording.notices[0]


def test_a_wav_past_4_gb_gives_all_its_samples(tmp_path):
    with (tmp_path / "x.wav").open("wb") as file:
        file.write(wav_bytes(CI16))
        file.seek(44 + (1 << 32))
        file.write(CI16 + chunk(b"LIST", b"INFO"))
    recording = open_recording(tmp_path / "x.wav")
    assert recording.sample_count == (1 << 30) + 1000
    np.testing.assert_allclose(recording.read(1 << 30, 1000), SAMPLES, atol=1e-4)


def test_rf64(tmp_path):
    sizes = chunk(b"ds64", struct.pack("<QQQI", 0, len(CI16), 1000, 0))
    content = wav_bytes(CI16, size=0xFFFFFFFF, before=sizes, after=chunk(b"LIST", b"INFO"))
    recording = opened(tmp_path, "x.wav", b"RF64" + content[4:])
    assert_holds_samples(recording)
    assert recording.notices == []


def test_the_header_beats_the_name_unless_it_has_wrapped(tmp_path):
    recording = opened(tmp_path, "a_7100kHz.wav", wav_bytes(CI16, before=binary_auxi(14_200_000)))
    assert (recording.center_frequency_hz, recording.origins["frequency"]) == (14.2e6, "the header")
    assert "The name says 7.1 MHz" in recording.notices[0]
    content = wav_bytes(CI16, before=binary_auxi(1_505_032_704))
    assert opened(tmp_path, "a_5800000000Hz.wav", content).center_frequency_hz == 5.8e9


def test_sdr_console(tmp_path):
    definition = '<Definition RadioCenterFreq="500512500" UTCSeconds="1672837387"/>'
    xml = f"<SDR-XML-Root>{definition}</SDR-XML-Root>"
    content = wav_bytes(CI16, before=chunk(b"auxi", xml.encode("utf-16-le")))
    recording = opened(tmp_path, "04-Jan-2023 210307.838 500.512MHz 000.wav", content)
    assert (recording.center_frequency_hz, recording.notices) == (500_512_500, [])
    assert recording.time_at(0) == datetime(2023, 1, 4, 13, 3, 7, tzinfo=UTC)


@pytest.mark.parametrize(("factor", "cause"), [(1 + 1j, "identical"), (1, "Q channel is zero")])
def test_one_signal_in_two_channels_is_real(tmp_path, factor, cause):
    samples = np.concatenate([np.zeros(40_000), SAMPLES.real]) * np.complex64(factor)
    recording = opened(tmp_path, "x.wav", wav_bytes(encode(samples, "ci16_le")))
    np.testing.assert_allclose(recording.read(40_000, 1000), SAMPLES.real, atol=1e-4)
    assert not recording.is_complex
    assert cause in recording.notices[0]


@pytest.mark.parametrize("tail", [SAMPLES, SAMPLES[:0]])
def test_silence_is_no_evidence_of_a_real_signal(tmp_path, tail):
    samples = np.concatenate([np.zeros(100_000, "c8"), tail])
    assert opened(tmp_path, "x.cu8", encode(samples, "cu8"), RATE).is_complex


def test_a_last_part_of_a_sample_is_dropped(tmp_path):
    assert_holds_samples(opened(tmp_path, "x.cs16", CI16 + b"abc", RATE))


@pytest.mark.parametrize(
    ("content", "cause"),
    [(np.random.default_rng(0).bytes(80_000), "make no sense as floats"), (b"", "no samples")],
    ids=["random", "empty"],
)
def test_what_is_not_samples_is_refused(tmp_path, content, cause):
    with pytest.raises(RecordingError, match=cause):
        opened(tmp_path, "x.cf32", content, RATE)


@pytest.mark.parametrize(
    ("bits", "data"), [(16, CI16), (24, encode(SAMPLES / 256, "ci32_le"))], ids=["16", "24"]
)
def test_sdrangel(tmp_path, bits, data):
    recording = opened(tmp_path, "x.sdriq", sdriq(bits, data))
    assert_holds_samples(recording)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (2e6, 5.8e9)
    assert recording.time_at(0).timestamp() == 1_700_000_000.5


def test_signal_hound(tmp_path):
    (tmp_path / "x.xml").write_text(
        "<SignalHoundIQFile><DataType>Complex Short</DataType><SampleRate>4e7</SampleRate>"
        "<CenterFrequency>2.44e9</CenterFrequency></SignalHoundIQFile>"
    )
    for recording in (opened(tmp_path, "x.iq", CI16), open_recording(tmp_path / "x.xml")):
        assert_holds_samples(recording)
        assert (recording.sample_rate_hz, recording.center_frequency_hz) == (40e6, 2.44e9)


def test_portapack(tmp_path):
    (tmp_path / "X.txt").write_bytes(b"center_frequency=433920000\r\nsample_rate=500000\r\n")
    recording = opened(tmp_path, "X.C16", CI16)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (500e3, 433.92e6)


def test_real_files_match_their_manifest(corpus):
    with (corpus / "MANIFEST.tsv").open() as file:
        rows = [
            row for row in csv.DictReader(file, delimiter="\t") if row["path"].startswith("formats")
        ]
    described = [
        row
        for row in rows
        if Path(row["path"]).suffix in (".wav", ".tar", ".siq", ".C16", ".sigmf-data")
    ]
    assert len(described) >= 14
    for row in described:
        recording = open_recording(corpus / row["path"])
        frequency_hz = float(row["centre_hz"].replace("unknown", "0"))
        duration_s = float(row["duration_s"]) * (2 if "declares half" in row["notes"] else 1)
        assert recording.sample_rate_hz == float(row["sample_rate_hz"]), row["path"]
        assert recording.segments[0].origin_hz == pytest.approx(frequency_hz, rel=1e-5), row["path"]
        assert recording.duration_s == pytest.approx(duration_s, rel=1e-4), row["path"]
    assert not open_recording(corpus / "formats/delfic3.wav").is_complex


def test_one_analyzers_three_number_formats_give_one_level_in_dbm(corpus):
    recordings = [open_recording(path) for path in (corpus / "formats").glob("*.siq")]
    levels = [decibels(np.mean(np.abs(r.read(0, 3500)) ** 2)) + r.dbm_offset_db for r in recordings]
    assert levels == pytest.approx([-60.85] * 3, abs=0.05)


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
    "x.iq.tar": tar_bytes(
        {
            "x.xml": b"<R><Clock>1e3</Clock><Format>complex</Format><DataType>int16</DataType>"
            b"<NumberOfChannels>1</NumberOfChannels><DataFilename>d</DataFilename></R>",
            "d": CI16[:64],
        }
    )[:2048],
}


def read_all_or_refuse(folder, name, content):
    with suppress(RecordingError):
        recording = opened(folder, name, content)
        assert len(recording.read(0, 10**6)) == recording.sample_count > 0
        assert 0 < recording.duration_s < np.inf
        recording.time_at(recording.sample_count)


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
