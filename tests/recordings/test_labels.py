import json
import multiprocessing
import os
from dataclasses import replace
from datetime import UTC, datetime, time

import numpy as np
import openpyxl
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from bandwatch.errors import BandwatchError, RecordingError
from bandwatch.recordings import Overrides, open_recording
from bandwatch.recordings.annotating import save_answers, save_labels
from bandwatch.recordings.band_plan import read_band_plan
from bandwatch.recordings.label_sheet import export_labels, import_labels
from bandwatch.recordings.trace_sheet import read_trace
from bandwatch.recordings.writing import export_samples
from bandwatch.sources.labels import Label, anomalies, touched
from bandwatch.sources.source import Segment
from bandwatch.sources.stored_spectra import MemorySpectra
from tests.recordings import files
from tests.signals import chunk, core, encode, noise, source_of, wav_bytes, write_sigmf

SAMPLES = noise(2000, -15)
LABEL = Label(100, 300, "anomaly", (-1000.0, 2000.0), "a note")
EXPECTED = [Label(1500, 62_250, "Anomaly", (-200.0, 300.0))]


@pytest.fixture
def source():
    source = source_of(noise(100_000), 1000, 433.92e6)
    source.segments = [Segment(0, 100_000, 433.92e6, datetime(2024, 2, 1, 11, 59, tzinfo=UTC))]
    return source


def read(tmp_path, source, text):
    (tmp_path / "labels.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return import_labels(tmp_path / "labels.csv", [source])[0]


@pytest.mark.parametrize(
    "text",
    [
        "start_s,end_s,low_hz,high_hz,label\n1.5,62.25,433919800,433920300,Anomaly\n",
        "\ufeffSite survey;;\r\n\r\nSTART;END;LOW (MHz);HIGH (MHz);LABEL\r\n;;;;\r\n"
        "1,5;62,25;433,9198;433,9203;Anomaly\r\n",
        "Label\tStart time\tDuration (ms)\tCentre\tBandwidth\r"
        "Anomaly\t00:01.5\t60750\t433.92005 MHz\t500\r",
        "start, stop, f_low, f_high, label\n"
        '0:00:01.5, 0:01:02.25, "433,919,800", "433,920,300", Anomaly',
        "from|to|start freq|stop freq|type\n11:59:01.5|12:00:02.25|433919.8k|433920.3k|Anomaly",
        "start;end;low;high;label\n"
        "01/02/2024 11:59:01.5;2/1/2024 12:00:02.25 PM;433.919.800;4,339203E+08;Anomaly",
        "Start (samples);End (samples);f1_hz;f2_hz;Art\n1.500;62.250;433919800;433920300;Anomaly",
        "Start\tEnd\tLow\tHigh\tEvent type\r\n1.5\t62.25\t433919800\t433920300\tAnomaly".encode(
            "utf-16"
        ),
        "Start (msec),Duration,Low (MHz),High,Label\n1500,60750,433.9198,433.9203,Anomaly",
        "start_sample,sample_count,low,high,label\n1500,60750,433919800,433920300,Anomaly",
        "start,end,low,high,label\n"
        "2024-02-01T12:59:01.5+01:00,2024-02-01 12:00:02.25Z,433919800,433920300,Anomaly",
    ],
)
def test_sheets_as_people_save_them(tmp_path, source, text):
    assert read(tmp_path, source, text) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,anomaly\n", "no header row"),
        ("start,end\n1,5,2,5\n", "line 2 .* more cells"),
        ('start,end\n"1,500",20\n', "thousands or a decimal"),
        ("start,end\n\n1,soon\n", "line 3 .* 'soon' is not a time"),
        ('start,end,note\n1,2,"3 dish\n4,5,ok\n', "line 2 has a quote"),
        ("start,end,is_anomaly\n1,2,0\n", "line 1 .* 'is_anomaly' may say"),
        ("start,end,Art\n1,2,gut\n3,4,Störung\n", "'Art' may say"),
        ("start_ms;end_ms\n1.500;2.500\n", "line 2 .* thousands or a decimal"),
        ("start,end,freq,carrier_hz,f\n1,2,3,4,5\n", "several frequencies"),
        pytest.param("start,end\n" + "1,2\n" * 200_001, "more than 200,000 rows", id="rows"),
        pytest.param("start,end\n" + "1,2\n" * 2_000_000, "more than 1,048,576 lines", id="lines"),
        ("start,end\n5,4\n", "ends before it starts"),
        ("start,end\n500,600\n", "outside the recording"),
        ("start,end\n14:00:00,14:00:05\n", "starts at 2024-02-01 11:59:00 UTC"),
        ("start,end,low,high\n1,2,433.9,433.95\n", "unit in the heading"),
        ("file,start,end\nother.wav,1,2\n", "names none of these"),
    ],
)
def test_a_sheet_that_cannot_be_read_says_why(tmp_path, source, text, cause):
    with pytest.raises(RecordingError, match=cause):
        read(tmp_path, source, text)


def test_a_clock_time_in_a_gap_labels_nothing_beyond_the_gap(tmp_path, source):
    resumed = datetime(2024, 2, 1, 12, 0, tzinfo=UTC)
    source.segments = [
        replace(source.segments[0], stop=10_000),
        Segment(10_000, 100_000, 433.92e6, resumed),
    ]
    text = "start,end\n11:59:05,11:59:40\n11:59:50,12:00:03\n"
    assert read(tmp_path, source, text) == [Label(5000, 10_000), Label(10_000, 13_000)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end\n5,602",
        "start,end\n0:05,10:02",
        "start,end\n12:00:05,12:10:02",
        "start,duration\n5,597",
        "start,duration\n0:05,9:57",
    ],
)
def test_every_way_to_write_a_time_counts_the_gaps_of_a_sweep_log(tmp_path, text):
    times_s, noon = [*range(10), *range(600, 610)], datetime(2024, 2, 1, 12, tzinfo=UTC)
    log = MemorySpectra.of(np.zeros((20, 2)), [1e8, 2e8], times_s, noon)
    assert read(tmp_path, log, text) == [Label(5, 12)]


def test_exported_labels_come_back_and_are_never_formulas(tmp_path, source):
    source.labels = [Label(1, 9, "=1+1", (-5.0, 5.0), '\'@x, "y"'), Label(1234, 5678)]
    export_labels(tmp_path / "out.csv", source)
    assert ",'=1+1," in (tmp_path / "out.csv").read_text()
    assert import_labels(tmp_path / "out.csv", [source]) == [source.labels]


def test_anomaly_is_matched_in_any_case():
    labels = [Label(0, 1, text) for text in ("ANOMALY", " Anomaly.", "wifi")]
    assert anomalies(labels) == labels[:2]
    assert anomalies(labels, ["WiFi"]) == labels[2:]


@given(st.lists(st.tuples(st.integers(0, 120), st.integers(1, 40)), max_size=5))
def test_touched_agrees_with_checking_each_pair(runs):
    starts = np.array([0, 10, 20, 50, 60])
    labels = [Label(start, start + length) for start, length in runs]
    expected = [any(label.start < s + 10 and label.stop > s for label in labels) for s in starts]
    assert touched(starts, starts + 10, labels).tolist() == expected


def test_saving_labels_keeps_every_other_key(tmp_path):
    theirs = core(sample_start=1_000_500, description="theirs") | {"vendor:snr": 3}
    captures = [core(sample_start=1_000_000, frequency=1e8)]
    meta = write_sigmf(
        tmp_path / "r",
        SAMPLES,
        offset=1_000_000,
        author="someone",
        captures=captures,
        annotations=[theirs],
    )
    before, recording = json.loads(meta.read_text()), open_recording(meta)
    save_labels(recording, [*recording.labels, LABEL])
    after = json.loads(meta.read_text())
    assert after["annotations"][0]["core:freq_lower_edge"] == 1e8 - 1000
    assert after | {"annotations": after["annotations"][1:]} == before
    save_labels(recording, [replace(recording.labels[0], text="anomaly", edited=True)])
    assert json.loads(meta.read_text())["annotations"][0]["vendor:snr"] == 3
    assert open_recording(meta).labels == [Label(500, 2000, "anomaly")]


def test_other_files_get_a_valid_sidecar_each(tmp_path):
    data = encode(SAMPLES, "ci16_le")
    (tmp_path / "x_100MHz.wav").write_bytes(wav_bytes(data))
    (tmp_path / "x_100MHz.bin").write_bytes(data)
    answers = Overrides(1e6, 5e6, "cs16", swap_iq=True)
    save_labels(open_recording(tmp_path / "x_100MHz.wav"), [LABEL])
    path = save_answers(open_recording(tmp_path / "x_100MHz.bin", answers), answers)
    assert open_recording(tmp_path / "x_100MHz.wav").labels == [LABEL]
    again = open_recording(tmp_path / "x_100MHz.bin")
    assert (again.sample_rate_hz, again.center_frequency_hz, again.swap_iq, again.labels) == (
        1e6,
        5e6,
        True,
        [],
    )
    for meta in (path, tmp_path / "x_100MHz.sigmf-meta"):
        sigmf.validate.validate(json.loads(meta.read_text()))


def test_labels_for_a_read_only_folder_are_kept_elsewhere(tmp_path, monkeypatch):
    meta = write_sigmf(tmp_path / "r", SAMPLES)
    before = meta.read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(tmp_path)))
    assert not save_labels(open_recording(meta), [LABEL]).is_relative_to(tmp_path)
    assert meta.read_bytes() == before
    assert (
        open_recording(meta).labels == open_recording(tmp_path / "r.sigmf-data").labels == [LABEL]
    )


def test_a_selection_is_exported_as_valid_sigmf_and_never_overwritten(tmp_path):
    captures = [
        core(sample_start=0, frequency=1e8, datetime="2024-01-01T00:00:00Z"),
        core(sample_start=1000, frequency=2e8),
    ]
    recording = open_recording(write_sigmf(tmp_path / "r", SAMPLES, "ci16_le", captures=captures))
    recording.labels = [LABEL]
    written = export_samples(recording, range(250, 1500), tmp_path / "433.92M")
    sigmf.fromfile(str(written.meta_path)).validate()
    clip = open_recording(written.meta_path)
    np.testing.assert_array_equal(clip.read(0, 9999), recording.read(250, 1250))
    assert [(s.start, s.center_frequency_hz) for s in clip.segments] == [(0, 1e8), (750, 2e8)]
    assert (clip.time_at(0), clip.labels) == (
        recording.time_at(250),
        [replace(LABEL, start=0, stop=50)],
    )
    with pytest.raises(BandwatchError, match="never overwritten"):
        export_samples(recording, range(10), tmp_path / "433.92M")


def test_an_exported_label_keeps_its_frequency_after_a_retune(tmp_path, source):
    source.segments = [Segment(0, 50, 1e8), Segment(50, 100_000, 2e8)]
    written = export_samples(source, range(1000), tmp_path / "r", labels=[LABEL])
    assert open_recording(written.meta_path).labels == [LABEL]


def test_exported_labels_stay_on_their_samples_where_some_are_not_held(tmp_path, source):
    held = (100, 400), (700, 1000)
    source.spans = lambda start, stop: (
        (max(start, a), min(stop, b)) for a, b in held if a < stop and b > start
    )
    source.labels = [Label(150, 200), Label(450, 600), Label(650, 800)]
    written = export_samples(source, range(1000), tmp_path / "r")
    assert open_recording(written.meta_path).labels == [Label(50, 100), Label(300, 400)]


def test_a_second_answer_keeps_the_first(tmp_path):
    meta = write_sigmf(tmp_path / "r", SAMPLES)
    for answers in (Overrides(2e6), Overrides(swap_iq=True)):
        save_answers(open_recording(meta), answers)
    assert (open_recording(meta).sample_rate_hz, open_recording(meta).swap_iq) == (2e6, True)


def test_two_windows_keep_each_others_labels(tmp_path):
    meta = write_sigmf(tmp_path / "r", SAMPLES)
    one, other = open_recording(meta), open_recording(meta)
    save_labels(one, [LABEL])
    save_labels(other, [Label(5, 9)])
    assert open_recording(meta).labels == [Label(5, 9), LABEL]
    save_labels(other, [])
    assert open_recording(meta).labels == [LABEL]


def test_deleting_a_label_does_not_move_the_others(tmp_path):
    notes = [core(sample_start=start, sample_count=5) for start in (500, 1500)]
    recording = open_recording(write_sigmf(tmp_path / "r", SAMPLES, offset=1000, annotations=notes))
    save_labels(recording, recording.labels[1:])
    assert [label.start for label in open_recording(recording.path).labels] == [1500]


def test_labels_kept_elsewhere_do_not_pass_to_another_recording(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: not str(path).startswith(str(tmp_path)))
    save_labels(open_recording(write_sigmf(tmp_path / "r", SAMPLES)), [LABEL])
    assert open_recording(write_sigmf(tmp_path / "r", SAMPLES / 2)).labels == []


def test_rows_find_their_file_among_namesakes(tmp_path):
    for day in ("one", "two"):
        (tmp_path / day).mkdir()
    sources = [open_recording(write_sigmf(tmp_path / day / "c", SAMPLES)) for day in ("one", "two")]
    (tmp_path / "l.csv").write_text("file,start_sample,end_sample\none/c,1,2\ntwo\\c,3,4\ntypo,5,6")
    assert import_labels(tmp_path / "l.csv", sources) == [[Label(1, 2)], [Label(3, 4)]]
    assert "'typo' match no recording" in sources[0].notices[0]
    (tmp_path / "l.csv").write_text("file,start,end\nc,0,0.001")
    with pytest.raises(RecordingError, match="Add its folder"):
        import_labels(tmp_path / "l.csv", sources)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("note", ["Tür", "é", "señal près de l'entrée, 20 °C", "±3 µs", "€5"])
def test_a_sheet_keeps_its_words_however_excel_saves_it(tmp_path, source, encoding, note):
    text = f"Start;End;Event type;Note\r\n1;2;normal;{note}\r\n"
    assert read(tmp_path, source, text.encode(encoding)) == [
        Label(1000, 2000, "normal", None, note)
    ]


def test_a_workbook_is_read_from_the_sheet_that_has_the_header(tmp_path, source):
    book = openpyxl.Workbook()
    sheet = book.create_sheet()
    sheet.append(["Survey"])
    sheet.append(["Start", "End", "Low (MHz)", "High (MHz)", "Label"])
    sheet.append([time(0, 0, 1, 500_000), 62.25, 433.9198, 433.9203, "Anomaly"])
    sheet.append([1.125, datetime(2024, 2, 1, 11, 59, 3), None, None, "normal"])
    sheet["XFD9000"] = "stray"
    book.save(tmp_path / "l.xlsx")
    expected = [*EXPECTED, Label(1125, 3000, "normal")]
    assert import_labels(tmp_path / "l.xlsx", [source]) == [expected]


def test_a_band_plan_as_excel_saves_it(tmp_path):
    text = "Low (MHz);High (MHz);Name\r\n433,050;434,790;Funkgeräte\r\n"
    (tmp_path / "p.csv").write_text(text, "cp1252")
    assert read_band_plan(tmp_path / "p.csv") == [(433.05e6, 434.79e6, "Funkgeräte")]


@pytest.mark.parametrize(
    "text",
    [
        'frequency,level\n"1,000 MHz",-40.5\n"2,400 MHz",-40.5',
        "frequency;level\n1.000 MHz;-40,5\n2,4 GHz;-40,5",
    ],
)
def test_a_traces_thousands_mark_is_no_decimal_mark(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    assert read_trace(tmp_path / "t.csv").frequencies_hz.tolist() == [1e9, 2.4e9]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.wav", wav_bytes(files.CI16, after=chunk(b"LIST", b"INFO"))),
        ("x.sdriq", files.sdriq(24, encode(files.SAMPLES / 256, "ci32_le"))),
        ("x.sigmf", files.tar_bytes(files.sigmf_members("x"))),
        ("x.tmp", files.blue_bytes(files.CI16)),
        ("x_1Msps.cs16", files.CI16 + b"a"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sigmf_python_reads_the_same_samples_through_our_sidecar(tmp_path, name, content):
    for _ in range(2):
        meta = save_labels(files.opened(tmp_path, name, content), [LABEL])
        theirs = sigmf.fromfile(str(meta))
        theirs.validate()
        np.testing.assert_allclose(theirs.read_samples(), files.SAMPLES, atol=1e-4)
        files.assert_holds_samples(open_recording(meta))


def test_a_sidecar_offers_no_samples_that_sigmf_cannot_describe(tmp_path):
    content = wav_bytes(encode(files.SAMPLES, "ci24_le"), bits=24)
    meta = save_labels(files.opened(tmp_path, "x.wav", content), [LABEL])
    theirs = sigmf.fromfile(str(meta))
    theirs.validate()
    assert (theirs.data_file, len(theirs.get_annotations())) == (None, 1)
    files.assert_holds_samples(open_recording(meta))


def test_a_replaced_recording_starts_afresh_and_the_old_labels_are_kept(tmp_path):
    old = files.opened(tmp_path, "x_1Msps.cs16", files.CI16)
    save_labels(old, [LABEL])
    new = files.opened(tmp_path, "x_1Msps.cs16", files.CI16[400:])
    assert (new.labels, "earlier file" in new.notices[0]) == ([], True)
    with pytest.raises(RecordingError, match="has been replaced"):
        save_labels(old, [LABEL])
    save_labels(new, [Label(1, 2)])
    assert open_recording(new.path).labels == [Label(1, 2)]
    assert files.opened(tmp_path, "x_1Msps.cs16", files.CI16).labels == [LABEL]


def save_some(path, first):
    recording = open_recording(path)
    for start in range(first, first + 25):
        recording.labels = [*recording.labels, Label(start, start + 1)]
        save_labels(recording, recording.labels)


def test_processes_that_save_at_once_lose_no_label(tmp_path):
    path = files.opened(tmp_path, "x_1Msps.cs16", files.CI16).path
    context = multiprocessing.get_context("spawn")
    savers = [context.Process(target=save_some, args=(path, first)) for first in (0, 25, 50)]
    for step in ("start", "join"):
        for saver in savers:
            getattr(saver, step)()
    assert [label.start for label in open_recording(path).labels] == list(range(75))


def test_recordings_that_begin_with_the_same_silence_are_told_apart(tmp_path):
    save_labels(files.opened(tmp_path, "x_1Msps.cs16", bytes(1 << 20) + files.CI16), [LABEL])
    assert files.opened(tmp_path, "x_1Msps.cs16", bytes(4000 + (1 << 20))).labels == []


def test_a_workbook_that_may_say_more_than_is_read_is_refused(tmp_path, source):
    book = openpyxl.Workbook()
    for row in (["start", "end", "label"], [1, 2, "normal"], [3, 4]):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    for cause in ("line 3 .* merged", "several of its worksheets"):
        book.save(tmp_path / "l.xlsx")
        with pytest.raises(RecordingError, match=cause):
            import_labels(tmp_path / "l.xlsx", [source])
        book.copy_worksheet(book.active)
