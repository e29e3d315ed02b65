import csv
import struct
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.dsp.block import decibels
from bandwatch.errors import RecordingError
from bandwatch.recordings import Overrides, open_recording
from bandwatch.recordings.formats.names import DATATYPE_BY_SUFFIX, read_name
from bandwatch.recordings.writing import export_samples
from tests.recordings.files import (
    CI16,
    RATE,
    SAMPLES,
    assert_holds_samples,
    binary_auxi,
    blue_bytes,
    gnuradio_header,
    npy_bytes,
    opened,
    sdriq,
)
from tests.signals import chunk, encode, noise, tone, wav_bytes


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
        ("roof_10s_868_3mhz_2_4msps.cu8", 2.4e6, 868.3e6, "cu8"),
        ("x_433p92MHz_2,048Msps.cu8", 2.048e6, 433.92e6, "cu8"),
        ("433_92M_250k.cu8", 250e3, 433.92e6, "cu8"),
        ("gain30_868MHz_1_250ksps.cu8", 250e3, 868e6, "cu8"),
        ("433,920,000Hz_2.4e6sps_bw200kHz.cu8", 2.4e6, 433.92e6, "cu8"),
        ("a-f4.339200e+08-s1.000000e+06-t20240309102030.cfile", 1e6, 433.92e6, "cf32"),
        ("2024-03-09_10-20-30_6000000SPS_137500000Hz.s16", 6e6, 137.5e6, "ci16"),
        ("g001_433.92M_250k.am.s16", 250e3, 433.92e6, "ri16"),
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


def test_one_analyzers_three_number_formats_and_their_excerpts_give_one_level_in_dbm(
    corpus, tmp_path
):
    recordings = [open_recording(path) for path in (corpus / "formats").glob("*.siq")]
    excerpts = [export_samples(r, range(3500), tmp_path / r.name) for r in recordings]
    recordings += [open_recording(excerpt.meta_path) for excerpt in excerpts]
    levels = [decibels(np.mean(np.abs(r.read(0, 3500)) ** 2)) + r.dbm_offset_db for r in recordings]
    assert levels == pytest.approx([-60.85] * 6, abs=0.05)


@pytest.mark.parametrize(
    ("name", "ways"),
    [
        ("roof_2_4msps.cs16", "2.4 MS/s or 4 MS/s. Say which with --rate"),
        ("run-2_433mhz_250ksps.cs16", "2.433 MHz or 433 MHz. Say which with --frequency"),
        ("1 090 MHz 250ksps.cs16", "90 MHz or 1.09 GHz"),
        ("433-92MHz_2-4Msps.cs16", "2.4 MS/s or 4 MS/s, and as 92 MHz or 433.92 MHz"),
        ("run3.433MHz_.5Msps.cs16", "500 kS/s or 5 MS/s, and as 3.433 MHz or 433 MHz"),
        ("433,920kHz_250ksps.cs16", "433.92 kHz or 433.92 MHz"),
    ],
)
def test_a_name_with_two_readings_is_asked_about(tmp_path, name, ways):
    with pytest.raises(RecordingError, match=ways):
        opened(tmp_path, name, CI16)
    assert_holds_samples(open_recording(tmp_path / name, Overrides(1e6, 1e8)))


@pytest.mark.parametrize(("name", "expected_hz"), [("5.8GHz", 5.805e9), ("10.4GHz", 10.4e9)])
def test_32_bits_of_frequency_never_overrule_a_higher_name(tmp_path, name, expected_hz):
    content = wav_bytes(CI16, before=binary_auxi(5_805_000_000 % 2**32))
    assert opened(tmp_path, f"{name}.wav", content).center_frequency_hz == expected_hz


PAIRS = np.frombuffer(CI16, "<i2").reshape(-1, 2)
PERSEUS = chunk(b"rcvr", struct.pack("<III22x", 7_100_000, 1, 946_684_800))


@pytest.mark.parametrize(
    ("content", "frequency_hz"),
    [
        (wav_bytes(CI16, rate=250_000, before=PERSEUS), 7.1e6),
        (blue_bytes(CI16), 915e6),
        (blue_bytes(PAIRS.astype(">i2").tobytes(), ">"), 915e6),
        (gnuradio_header(len(CI16)) + CI16, 915e6),
        (gnuradio_header(0) + CI16, 915e6),
        (npy_bytes(SAMPLES.astype(">c16")), None),
        (npy_bytes(PAIRS), None),
        (npy_bytes(PAIRS.T), None),
        (npy_bytes(PAIRS.view([("re", "<i2"), ("im", "<i2")])), None),
    ],
    ids=lambda value: "",
)
def test_a_container_is_known_whatever_it_is_called(tmp_path, content, frequency_hz):
    recording = opened(tmp_path, "x_250ksps.cu8", content)
    assert_holds_samples(recording)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (250e3, frequency_hz)
    assert recording.notices == []


def test_blue_with_its_samples_detached(tmp_path):
    (tmp_path / "x.tmp").write_bytes(blue_bytes(CI16, is_detached=True))
    recording = opened(tmp_path, "x.det", CI16)
    assert_holds_samples(recording)
    assert recording.time_at(0) == datetime(2000, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("is_detached", [False, True])
def test_gnu_radios_headers_give_its_gaps_and_retunes(tmp_path, is_detached):
    times = [(0, 915e6), (0.001, 915e6), (0.012, 915e6), (0.012, 868e6)]
    headers = [gnuradio_header(1000, *each) for each in times]
    runs = [CI16[start : start + 1000] for start in range(0, 4000, 1000)]
    if is_detached:
        (tmp_path / "x.dat.hdr").write_bytes(b"".join(headers))
    content = CI16 if is_detached else b"".join(map(bytes.__add__, headers, runs, strict=True))
    recording = opened(tmp_path, "x.dat", content)
    assert_holds_samples(recording)
    segments = [(s.start, s.lost_before, s.center_frequency_hz) for s in recording.segments]
    assert segments == [(0, 0, 915e6), (500, 2500, 915e6), (750, 0, 868e6)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<!DOCTYPE html>\n<p>A file</p>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"i,q\n0.1,0.2\n" * 999, "text, and not samples"),
        (b"fLaC\0" + CI16, "Convert it to WAV"),
        (npy_bytes(PAIRS.T.copy()), "several ways"),
        (npy_bytes(np.array([None])), "object values"),
        (wav_bytes(CI16, tag=2), "compressed or damaged"),
    ],
    ids=lambda value: "",
)
def test_a_refusal_never_advises_reading_a_header_as_samples(tmp_path, content, cause):
    with pytest.raises(RecordingError, match=cause) as refusal:
        opened(tmp_path, "x.bin", content)
    assert "--" not in str(refusal.value)


SIGNALS = [noise(40_000, -30), noise(40_000, -40) + tone(40_000, 0.11), noise(40_000, -12)]


@pytest.mark.parametrize("samples", SIGNALS, ids=["quiet", "tone", "loud"])
@pytest.mark.parametrize(
    ("true", "suffix"),
    [
        ("ci8", "cu8"), ("cu8", "cs8"), ("cu16_le", "cs16"), ("ci16_be", "cs16"),
        ("ci16_le", "cu8"), ("cf32_le", "cs16"), ("cf32_le", "cu8"), ("cf32_le", "cf64"),
        ("cf64_le", "cf32"), ("cf32_be", "cf32"),
    ],
)  # fmt: skip
def test_samples_of_another_type_are_told_as_such(tmp_path, samples, true, suffix):
    with pytest.raises(RecordingError, match=f"add --format {true}"):
        opened(tmp_path, f"x.{suffix}", encode(samples, true), RATE)
    assert open_recording(tmp_path / f"x.{suffix}", Overrides(1e6, datatype=true)).notices == []


@given(
    st.sampled_from(["cu8", "ci8", "ci16_le", "cu16_le", "ci32_le", "cf32_le", "cf64_le"]),
    st.integers(-70, 10),
    st.sampled_from([0, 0.01, 0.5, 0.7, 0.99, 1.5, 8]),
    st.sampled_from([0, 0.0013, 0.11, 0.125, 0.25]),
)
def test_sound_samples_are_never_doubted(tmp_path, datatype, noise_dbfs, amplitude, cycles):
    samples = noise(20_000, noise_dbfs) + tone(20_000, cycles, amplitude) * np.exp(0.7j)
    name = f"x.{datatype.removesuffix('_le')}"
    assert opened(tmp_path, name, encode(samples, datatype), RATE).sample_count == 20_000


def test_pairs_under_a_real_types_name_are_asked_about(tmp_path):
    with pytest.raises(RecordingError, match="I and Q in turn"):
        opened(tmp_path, "x.s16", encode(SIGNALS[1], "ci16_le"), RATE)
    assert not opened(tmp_path, "x.s16", encode(SIGNALS[1], "ri16_le"), RATE).is_complex


def test_no_real_recording_is_doubted(corpus):
    with (corpus / "MANIFEST.tsv").open() as file:
        paths = [corpus / row["path"] for row in csv.DictReader(file, delimiter="\t")]
    recordings = [open_recording(path, RATE) for path in paths if path.suffix in DATATYPE_BY_SUFFIX]
    assert len(recordings) > 100
