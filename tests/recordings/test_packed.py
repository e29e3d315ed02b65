"""Compressed files, archives and folders."""

import bz2
import gzip
import lzma
import shutil
from types import SimpleNamespace

import numpy as np
import pytest

from bandwatch.errors import RecordingError
from bandwatch.recordings import open_recording, open_session, unpacking
from bandwatch.recordings.annotating import save_labels
from bandwatch.sources.labels import Label
from tests.recordings.files import (
    CI16,
    SAMPLES,
    assert_holds_samples,
    opened,
    sigmf_members,
    tar_bytes,
    zip_bytes,
)
from tests.signals import encode, noise, wav_bytes

NAME = "g_433.92M_250k"
PACKERS = {
    ".gz": gzip.compress,
    ".bz2": bz2.compress,
    ".xz": lzma.compress,
    ".zst": unpacking.zstd.compress,
    "": gzip.compress,
}


@pytest.mark.parametrize("packing", PACKERS)
@pytest.mark.parametrize(
    ("name", "content"),
    [
        (f"{NAME}.cs16", CI16),
        (f"{NAME}.wav", wav_bytes(CI16, rate=250_000)),
        ("x.sigmf", tar_bytes(sigmf_members("x"))),
        ("x.zip", zip_bytes(sigmf_members("deep/x") | {"__MACOSX/deep/._x.sigmf-data": b"1"})),
        (f"{NAME}.zip", zip_bytes({"../../capture.cs16": CI16})),
        (f"{NAME}.coco", tar_bytes({"tmp/tmpk3_a": SAMPLES.tobytes()})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_format_opens_from_any_packing_and_keeps_its_labels(tmp_path, name, content, packing):
    recording = opened(tmp_path, name + packing, PACKERS[packing](content))
    assert_holds_samples(recording)
    assert (recording.sample_rate_hz, recording.center_frequency_hz) == (250e3, 433.92e6)
    sidecar = save_labels(recording, [Label(5, 9)])
    for again in (open_recording(sidecar), *open_session(tmp_path)):
        assert_holds_samples(again)
        assert (again.labels, again.notices) == ([Label(5, 9)], [])


@pytest.mark.parametrize("packed", [["data"], ["data", "meta"]])
def test_the_halves_of_a_pair_may_be_compressed(tmp_path, packed):
    for name, content in sigmf_members("x").items():
        is_packed = name[-4:] in packed
        (tmp_path / (name + ".gz" * is_packed)).write_bytes(
            gzip.compress(content) if is_packed else content
        )
    (recording,) = open_session(tmp_path)
    for each in (recording, *map(open_recording, tmp_path.iterdir())):
        assert_holds_samples(each)


@pytest.mark.parametrize("pack", [tar_bytes, zip_bytes])
def test_every_recording_of_an_archive_opens_with_its_own_labels(tmp_path, pack):
    members = sigmf_members("a/day") | sigmf_members("b/day", CI16[:400]) | sigmf_members("night")
    assert "first of 3" in opened(tmp_path, "all.sigmf", pack(members)).notices[0]
    for index, recording in enumerate(open_session(tmp_path / "all.sigmf")):
        save_labels(recording, [Label(index, 9)])
    assert [(r.name, r.sample_count, r.labels, r.notices) for r in open_session(tmp_path)] == [
        ("all.sigmf#a+day" + ".sigmf-data" * (pack is zip_bytes), 1000, [Label(0, 9)], []),
        ("all.sigmf#b+day" + ".sigmf-data" * (pack is zip_bytes), 100, [Label(1, 9)], []),
        ("all.sigmf#night" + ".sigmf-data" * (pack is zip_bytes), 1000, [Label(2, 9)], []),
    ]
    assert open_recording(tmp_path / "all.sigmf").labels == [Label(0, 9)]


def test_a_stream_that_is_cut_gives_what_it_has_and_a_damaged_one_nothing(tmp_path):
    content = gzip.compress(encode(noise(100_000), "ci16_le"))
    recording = opened(tmp_path, f"{NAME}.cs16.gz", content[: len(content) // 2])
    assert recording.sample_count == pytest.approx(50_000, rel=0.05)
    assert "cut short" in recording.notices[0]
    with pytest.raises(RecordingError, match="cannot be unpacked"):
        opened(tmp_path, f"{NAME}.cs16.gz", content[:-8] + bytes(8))


def cached_bytes():
    return sum(p.stat().st_size for p in unpacking.cache_folder().rglob("*") if p.is_file())


def test_the_cache_keeps_to_its_limit_and_what_it_drops_comes_back(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "MAX_CACHE_BYTES", 10_000)
    monkeypatch.setattr(unpacking, "_SPARE_BYTES", 0)
    recordings = [opened(tmp_path, f"{n}_1Msps.cs16.gz", gzip.compress(CI16)) for n in "abcde"]
    for recording in recordings:
        assert_holds_samples(recording)
        assert cached_bytes() == 8000
    with pytest.raises(RecordingError, match="over the limit"):
        opened(tmp_path, f"{NAME}.cs16.gz", gzip.compress(CI16 * 3))


def test_unpacking_minds_the_disk_and_can_be_cancelled(tmp_path, monkeypatch):
    def cancel(stage, share):
        raise KeyboardInterrupt

    (path := tmp_path / f"{NAME}.cs16.gz").write_bytes(gzip.compress(CI16))
    with pytest.raises(KeyboardInterrupt):
        open_recording(path, progress=cancel)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    with pytest.raises(RecordingError, match="no room"):
        open_recording(path)
    assert list(unpacking.cache_folder().iterdir()) == []


def test_packing_has_a_limit_of_depth(tmp_path):
    content = CI16
    for _ in range(5):
        content = gzip.compress(content)
    with pytest.raises(RecordingError, match="more than 4 layers"):
        opened(tmp_path, f"{NAME}.cs16.gz", content)


def test_a_folder_says_what_it_leaves_out(tmp_path):
    files = {
        "ensemble.sdr": wav_bytes(CI16),
        "Q.C16": CI16,
        "Q.TXT": b"sample_rate=500000\n",
        "labels.xlsx": zip_bytes({"[Content_Types].xml": b""}),
        "lone.sigmf-meta": b"{}",
        "take.001": CI16,
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    (tmp_path / "old").mkdir()
    first, second = open_session(tmp_path)
    assert (first.name, second.name) == ("Q.C16", "ensemble.sdr")
    assert first.notices[0].endswith(": labels.xlsx, lone.sigmf-meta, old/, take.001.")


def test_an_archive_loses_none_of_its_recordings(tmp_path):
    members = sigmf_members("x") | {"a.wav": wav_bytes(CI16), "notes.txt": b"1\n"}
    (tmp_path / "all.tar").write_bytes(tar_bytes(members))
    first, second = open_session(tmp_path)
    assert (first.name, second.name) == ("all.tar#x.sigmf-data", "all.tar#a.wav")
    assert "notes.txt" in first.notices[0]
    np.savez(tmp_path / "x_1Msps.npz", fs=1e6, iq=SAMPLES)
    assert_holds_samples(open_recording(tmp_path / "x_1Msps.npz"))


def test_data_after_a_stream_is_not_dropped_in_silence(tmp_path):
    stream = lzma.compress(encode(noise(100_000), "ci16_le"))
    with pytest.raises(RecordingError, match="more data follows"):
        opened(tmp_path, f"{NAME}.cs16.xz", stream + bytes(4) + stream)
