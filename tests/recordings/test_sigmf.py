import json
import os
import tarfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.errors import RecordingError
from bandwatch.recordings import Overrides, open_recording, open_session
from bandwatch.recordings.annotating import save_labels
from bandwatch.sources.labels import Label
from tests.signals import core, encode, noise, sigmf_document, write_sigmf

SAMPLES = noise(2000, -12)


@given(
    st.lists(st.tuples(st.integers(1, 400), st.integers(0, 33)), min_size=1, max_size=5), st.data()
)
def test_any_read_gives_the_samples_whatever_lies_between_them(tmp_path, runs, data):
    stored, captures, count = b"", [], 0
    for length, header in runs:
        captures.append(core(sample_start=count, header_bytes=header))
        stored += b"\xff" * header + SAMPLES[count : count + length].tobytes()
        count += length
    meta = write_sigmf(tmp_path / "r", stored + b"tail", captures=captures, trailing_bytes=4)
    recording = open_recording(meta)
    start, size = data.draw(st.integers(0, count)), data.draw(st.integers(0, 3000))
    assert recording.sample_count == count
    np.testing.assert_array_equal(
        recording.read(start, size), SAMPLES[:count][start : start + size]
    )


def test_a_channel_can_be_chosen(tmp_path):
    meta = write_sigmf(tmp_path / "r", SAMPLES, num_channels=2)
    assert "first of 2 channels" in open_recording(meta).notices[0]
    np.testing.assert_array_equal(
        open_recording(meta, Overrides(channel=1)).read(3, 9), SAMPLES[7:25:2]
    )
    with pytest.raises(RecordingError, match="no channel 2"):
        open_recording(meta, Overrides(channel=2))


@pytest.mark.parametrize("capture_start", [0, 1_000_000])
def test_the_offset_is_taken_off_annotations(tmp_path, capture_start):
    note = core(sample_start=1_000_500, sample_count=10)
    captures = [core(sample_start=capture_start)]
    meta = write_sigmf(
        tmp_path / "r", SAMPLES, offset=1_000_000, captures=captures, annotations=[note]
    )
    recording = open_recording(meta)
    assert (recording.labels[0].start, recording.labels[0].stop, recording.sample_count) == (
        500,
        510,
        2000,
    )


def test_annotations_of_every_shape_are_labels(tmp_path):
    notes = [
        core(sample_start=1, sample_count=5, label="a", freq_lower_edge=1e6, freq_upper_edge=1.1e6),
        core(sample_start=2, sample_count=5, description="b"),
        core(sample_start=3),
        core(sample_start=1500),
    ]
    captures = [core(sample_start=0, frequency=1e6), core(sample_start=1000)]
    recording = open_recording(
        write_sigmf(tmp_path / "r", SAMPLES, captures=captures, annotations=notes)
    )
    found = [(label.start, label.stop, label.text, label.offsets_hz) for label in recording.labels]
    assert found == [
        (1, 6, "a", (0, 1e5)),
        (2, 7, "b", None),
        (3, 1000, "", None),
        (1500, 2000, "", None),
    ]
    assert [segment.center_frequency_hz for segment in recording.segments] == [1e6, None]


def test_lost_samples_are_counted(tmp_path):
    captures = [core(sample_start=0), core(sample_start=1000, global_index=1750)]
    assert (
        open_recording(write_sigmf(tmp_path / "r", SAMPLES, captures=captures)).lost_samples == 750
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_from_a_windows_editor_opens(tmp_path, encoding):
    meta = write_sigmf(tmp_path / "r", SAMPLES)
    meta.write_text(
        json.dumps(sigmf_document(hw="Empfänger"), indent=1, ensure_ascii=False),
        encoding,
        newline="\r\n",
    )
    assert open_recording(meta).hardware == "Empfänger"


def test_an_archive_is_read_in_place(tmp_path):
    write_sigmf(tmp_path / "r", SAMPLES)
    with tarfile.open(tmp_path / "all.sigmf", "w") as archive:
        for name in ("r.sigmf-meta", "r.sigmf-data"):
            archive.add(tmp_path / name, f"deep/{name}")
    np.testing.assert_array_equal(open_recording(tmp_path / "all.sigmf").read(0, 9999), SAMPLES)


def test_a_foreign_data_file_opens_by_either_name(tmp_path):
    (tmp_path / "r.bin").write_bytes(encode(SAMPLES, "ci16_le"))
    (tmp_path / "r.sigmf-meta").write_text(json.dumps(sigmf_document("ci16_le", dataset="r.bin")))
    for name in ("r.bin", "r.sigmf-meta"):
        np.testing.assert_allclose(
            open_recording(tmp_path / name).read(0, 2000), SAMPLES, atol=1e-4
        )
    assert len(open_session(tmp_path.iterdir())) == len(open_session([tmp_path])) == 1


def test_a_data_file_outside_the_folder_is_not_followed(tmp_path):
    (tmp_path / "secret").write_bytes(SAMPLES.tobytes())
    (tmp_path / "in").mkdir()
    (tmp_path / "in/r.sigmf-meta").write_text(json.dumps(sigmf_document(dataset="../secret")))
    with pytest.raises(RecordingError, match="samples are missing"):
        open_recording(tmp_path / "in/r.sigmf-meta")


def test_sdrangels_24_bit_samples_have_the_right_level(tmp_path):
    meta = write_sigmf(tmp_path / "r", SAMPLES / 256, "ci32_le")
    meta.write_text(meta.read_text().replace('"global": {', '"global": {"sdrangel:rx_bits": 24, '))
    np.testing.assert_allclose(open_recording(meta).read(0, 2000), SAMPLES, atol=1e-6)


@pytest.mark.parametrize(
    ("lost", "kept", "cause"), [("data", "meta", "samples are"), ("meta", "data", "metadata is")]
)
def test_a_missing_half_is_named(tmp_path, lost, kept, cause):
    write_sigmf(tmp_path / "r", SAMPLES)
    (tmp_path / f"r.sigmf-{lost}").unlink()
    with pytest.raises(RecordingError, match=f"{cause} missing. Put r.sigmf-{lost}"):
        open_recording(tmp_path / f"r.sigmf-{kept}")


def test_a_file_that_shrinks_or_vanishes_gives_a_message(tmp_path):
    recording = open_recording(write_sigmf(tmp_path / "r", SAMPLES))
    os.truncate(recording.path, 800)
    with pytest.raises(RecordingError, match="shrunk"):
        recording.read(0, 2000)
    recording.path.unlink()
    with pytest.raises(RecordingError, match="no longer be read"):
        recording.read(0, 10)


def test_limits_are_enforced(tmp_path):
    meta = write_sigmf(tmp_path / "r", SAMPLES, annotations=[{}] * 200_001)
    with pytest.raises(RecordingError, match="more than 200,000 annotations"):
        open_recording(meta)
    meta.write_text("[" * 100_000)
    with pytest.raises(RecordingError, match="not valid"):
        open_recording(meta)
    os.truncate(meta, 65 << 20)
    with pytest.raises(RecordingError, match="limit of 64 MB"):
        open_recording(meta)
    with tarfile.open(tmp_path / "many.sigmf", "w") as archive:
        for index in range(1001):
            archive.addfile(tarfile.TarInfo(str(index)))
    with pytest.raises(RecordingError, match="more than 1,000 members"):
        open_recording(tmp_path / "many.sigmf")


def test_a_bad_optional_field_costs_only_itself(tmp_path):
    notes = [core(sample_start=1, sample_count=5, label=7), core(sample_start="soon"), "text"]
    captures = [core(sample_start=0, frequency=1e8, datetime=1_700_000_000)]
    extensions = [{"name": "antenna", "optional": False}]
    meta = write_sigmf(
        tmp_path / "r", SAMPLES, captures=captures, annotations=notes, hw=[], extensions=extensions
    )
    recording = open_recording(meta)
    assert (recording.center_frequency_hz, recording.labels) == (1e8, [Label(1, 6, "")])
    assert "core:label, annotation 2, annotation 3, core:datetime, core:hw" in recording.notices[0]
    assert "'antenna'" in recording.notices[1]
    save_labels(recording, [])
    assert json.loads(meta.read_text())["annotations"] == notes[1:]


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({"num_channels": "two"}, "num_channels"),
        ({"extensions": [{"name": "packed-12", "optional": False}]}, "may change its samples"),
    ],
)
def test_what_may_move_the_samples_is_not_passed_over(tmp_path, info, cause):
    with pytest.raises(RecordingError, match=cause):
        open_recording(write_sigmf(tmp_path / "r", SAMPLES, **info))
