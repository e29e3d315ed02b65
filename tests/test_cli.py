import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from bandwatch import api
from bandwatch.cli import main
from bandwatch.simulate import waveforms
from tests.signals import FRAME, core, encode, noise, quiet_band, tone, write_sigmf


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def labelled(tmp_path, quiet_model):
    api.save_model(quiet_model, tmp_path / "model")
    samples = quiet_band(40 * FRAME + 100, seed=1)
    samples[10 * FRAME : 14 * FRAME] += tone(4 * FRAME, -0.2, 0.03)
    note = core(sample_start=10 * FRAME, sample_count=4 * FRAME, label="Anomaly")
    return write_sigmf(
        tmp_path / "day", samples, captures=[core(frequency=100e6)], annotations=[note]
    )


def table(name):
    with Path(name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_info_and_spectrum(run):
    Path("x.bin").write_bytes(encode(tone(50_000, 0.1), "ci16_le"))
    facts = json.loads(run("info x.bin --rate 250k --format cs16 --json").out)
    assert list(facts)[:4] == ["sample_rate_hz", "center_frequency_hz", "samples", "datatype"]
    assert list(facts.values())[:4] == [250e3, None, 50_000, "ci16_le"]
    run("spectrum x.bin --rate 250k --format cs16 --frequency 433.92M --csv s.csv --start 0.05")
    peak = max(table("s.csv"), key=lambda row: float(row["mean_dbfs"]))
    assert float(peak["frequency_hz"]) == pytest.approx(433.945e6, abs=125)
    assert float(peak["max_dbfs"]) == pytest.approx(-6.02, abs=0.05)


def test_train_on_a_folder(run, monkeypatch):
    monkeypatch.setattr("bandwatch.anomaly.methods.site_vae.training.STEPS", 20)
    Path("site").mkdir()
    for seed in range(4):
        Path(f"site/{seed}.CU8").write_bytes(encode(quiet_band(25 * FRAME, seed), "cu8"))
    assert "and 3 other files" in run("train site -o m --rate 250k").out
    assert api.load_model("m").profile.provenance.frame_count == 100


def test_scan_writes_frames_events_and_a_report(run, labelled, tmp_path):
    run(f"scan {labelled} -m model --frames f.csv --events e.csv --report r.html")
    frames, (event,) = table("f.csv"), table("e.csv")
    assert ",".join(frames[0]) == (
        "file,start_sample,sample_count,score,noise_attention,reconstruction_error,flagged"
    )
    assert sum(int(frame["sample_count"]) for frame in frames) == 40 * FRAME + 100
    assert [index for index, frame in enumerate(frames) if frame["flagged"] == "1"] == [
        10,
        11,
        12,
        13,
    ]
    assert ",".join(event).startswith(
        "file,start_s,duration_s,center_hz,bandwidth_hz,peak_dbfs,score"
    )
    assert float(event["center_hz"]) == pytest.approx(99.95e6, abs=1e3)
    assert tmp_path.name not in Path("r.html").read_text("utf-8")


def test_a_report_on_a_folder_leads_with_what_has_no_scan(run, labelled):
    write_sigmf(Path("other"), quiet_band(FRAME), captures=[core(frequency=100e6)])
    run(f"emitters {labelled} -m model")
    assert "other.sigmf-data has no saved scan" in run("report . -o r.html").out
    page = Path("r.html").read_text("utf-8")
    assert "1 of 2 recordings went unscanned, and this is of the rest. 1 anomalous event" in page


def test_one_bad_file_is_reported_and_the_rest_go_on(run, labelled):
    Path("bad_100M_250k.cf32").write_bytes(np.random.default_rng(0).bytes(80_000))
    assert "bad_100M_250k.cf32" in run("scan . -m model --events e.csv --report r.html", 1).err
    assert "Not scanned: bad_100M_250k.cf32" in Path("r.html").read_text("utf-8")
    assert len(table("e.csv")) == 1


def test_evaluate_with_stored_labels_and_with_a_sheet(run, labelled):
    grades = json.loads(run(f"evaluate {labelled} -m model --json").out)
    assert list(grades["auc"]) == ["score", "noise_attention", "reconstruction_error"]
    assert (grades["auc"]["score"], grades["recall"]) == (1, 1)
    Path("l.csv").write_text("Start;Duration\n2,0;0,2\n")
    assert json.loads(run(f"evaluate {labelled} -m model --json --labels l.csv").out)["recall"] == 0


def test_emitters_are_listed_merged_and_split_across_files(run, labelled, tmp_path):
    samples = quiet_band(40 * FRAME, seed=2)
    for frame, cycles, amplitude in [(5, -0.2, 0.03), (15, 0.3, 0.1), (30, 0.3, 0.1)]:
        samples[frame * FRAME : (frame + 4) * FRAME] += tone(4 * FRAME, cycles, amplitude)
    write_sigmf(tmp_path / "night", samples, captures=[core(frequency=100e6)])

    def listed(options=""):
        lines = run(f"emitters day.sigmf-meta night.sigmf-meta -m model {options}").out.splitlines()
        return [line.split("\t")[3:] for line in lines]

    first, second = ["-20 dBFS", "2 events"], ["-30 dBFS", "2 events"]
    assert listed() == [[*first, "new carrier"], [*second, "new carrier"]]
    assert listed("--emitter 2 --name Pump") == listed() == [listed()[0], [*second, "Pump"]]
    assert listed("--emitter 1 --emitter 2 --name Mast") == [["-20 dBFS", "4 events", "Mast"]]
    split = listed("--emitter 1 --start 1.5 --name Gate")
    assert sorted(row[1:] for row in split) == [["1 event", "Gate"], ["3 events", "Mast"]]


def test_emitters_keep_their_numbers_for_the_next_command(run, labelled):
    listed = run(f"emitters {labelled} -m model").out
    assert run(f"emitters {labelled}").out == listed
    named = run(f"emitters {labelled} --emitter 1 --name Pump").out
    assert named == listed.replace("new carrier", "Pump") != listed


def test_a_report_counts_each_unscanned_recording_of_one_name(run, labelled):
    for folder in map(Path, "ab"):
        folder.mkdir()
        write_sigmf(folder / "r", noise(FRAME), captures=[core(frequency=200e6)])
    run("scan a b day.sigmf-meta -m model --report r.html", 1)
    assert "Not scanned: a/r." in Path("r.html").read_text("utf-8")


def test_a_reports_table_replaces_only_an_earlier_one(run, labelled, tmp_path):
    Path("r-events.csv").write_text("mine")
    assert "something else" in run(f"scan {labelled} -m model --report r.html", 1).err
    assert (Path("r-events.csv").read_text(), Path("r.html").exists()) == ("mine", False)
    run(f"scan {labelled} -m model --report s.html")
    assert len(table("s-events.csv")) == 1
    write_sigmf(tmp_path / "clean", quiet_band(9 * FRAME, 3), captures=[core(frequency=100e6)])
    run("scan clean.sigmf-meta -m model --report s.html")
    assert table("s-events.csv") == []


def test_no_part_of_a_recording_is_overwritten(run):
    Path("Q5.C16").write_bytes(encode(noise(5000), "ci16_le"))
    Path("Q5.TXT").write_text("sample_rate=500000\n")
    assert "never overwritten" in run("spectrum Q5.C16 --csv Q5.TXT", 1).err
    assert Path("Q5.TXT").read_text() == "sample_rate=500000\n"


def test_a_name_that_is_not_utf_8_goes_all_the_way(run, brief):
    name = os.fsdecode(b"T\xfcr")
    Path(name).mkdir()
    Path(name, f"{name}_250k.cu8").write_bytes(encode(quiet_band(40 * FRAME), "cu8"))
    Path(name, name).touch()
    assert "T\ufffdr_250k.cu8" in run(f"train {name} -o {name}.model").out
    run(f"scan {name} -m {name}.model --frames f.csv --report {name}.pdf")
    run(f"scan {name} -m {name}.model --report {name}.html")
    job = api.open_job(Path(name, f"{name}_250k.cu8"))
    job.save_scan(api.scan(job.source, api.load_model(f"{name}.model")))
    assert api.open_job(job.save_labels([])).survey.scan.source.sample_count == 40 * FRAME
    assert table("f.csv")[0]["file"] == "T\ufffdr_250k.cu8"


def test_find(run, tmp_path):
    samples = noise(4 * 25_600)
    bpsk = waveforms.psk(np.random.default_rng(0), 25_600, 0.05, 2)
    samples[25_600:51_200] += bpsk * tone(25_600, 0.2, 0.01)
    run(f"find {write_sigmf(tmp_path / 'x', samples)} --target bpsk --csv w.csv")
    rows = table("w.csv")
    assert [row["detected"] for row in rows] == ["0", "1", "0", "0"]
    assert (int(rows[1]["start_sample"]), float(rows[1]["frequency_hz"])) == pytest.approx(
        (25_600, 433.97e6), abs=500
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("info missing.cu8", "No such file"),
        ("info model", "it is a model"),
        ("info day.sigmf-meta --rate fast", "write it like 250k"),
        ("info day.sigmf-meta --rate 0", "sample rate"),
        ("info day.sigmf-meta --format cs12", "not a sample format"),
        ("spectrum day.sigmf-meta --csv day.sigmf-data", "never overwritten"),
        ("spectrum day.sigmf-meta --csv nowhere/s.csv", "folder that exists"),
        ("spectrum day.sigmf-meta --start nan", "--start"),
        ("train short.cu8 -o m --rate 250k", "too short"),
        ("scan day.sigmf-meta -m day.sigmf-meta", "not a Bandwatch model"),
        ("scan day.sigmf-meta -m model --frames model", "never overwritten"),
        ("scan day.sigmf-meta -m model --frequency 1G", "trained at 100 MHz"),
        ("scan day.sigmf-meta -m model --report r.docx", "HTML or PDF"),
        ("scan day.sigmf-meta", "--model"),
        ("find day.sigmf-meta --target LoRa", "Choose one of BPSK"),
        ("emitters day.sigmf-meta", "no saved scan"),
        ("emitters day.sigmf-meta -m model --emitter 1", "both --emitter and --name"),
        ("emitters day.sigmf-meta -m model --emitter 2 --name Pump", "has 1 emitter"),
        ("scan day.sigmf-meta -m model --frames x.csv --events ./X.csv", "Two results"),
        ("scan day.sigmf-meta -m model --frames r-events.csv --report r.pdf", "Two results"),
        ("scan day.sigmf-meta -m model --events /proc/e.csv", "Cannot write"),
        ("train day.sigmf-meta --labels model -o model", "never overwritten"),
        ("spectrum day.sigmf-meta --csv model", "is a model"),
        ("scna day.sigmf-meta", "No such command"),
    ],
)
def test_a_mistake_gets_one_line(labelled, tmp_path, monkeypatch, capsys, line, cause):
    monkeypatch.chdir(tmp_path)
    Path("short.cu8").write_bytes(encode(quiet_band(9 * FRAME), "cu8"))
    assert main(line.split()) != 0
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


def test_help_and_info_import_nothing_slow(labelled):
    script = (
        "import sys; from bandwatch.cli import main; main(['--help']); main(['info', "
        f"'{labelled}']);"
        "print(sorted({'torch', 'numba', 'scipy', 'matplotlib', 'PyQt6'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("[]\n")


def test_a_scan_does_not_wait_for_torch(quiet_model, tmp_path):
    api.save_model(quiet_model, model := tmp_path / "model")
    samples = quiet_band(8 * FRAME, seed=1) + tone(8 * FRAME, -0.2, 0.03)
    path = write_sigmf(tmp_path / "day", samples, captures=[core(sample_start=0, frequency=100e6)])
    script = (
        f"import sys; from bandwatch.cli import main; main(['scan', '{path}', '-m', '{model}']);"
        "print('torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "1 event from 1 emitter" in output
    assert output.endswith("False\n")
