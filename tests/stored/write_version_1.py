"""Writes `version-1/` as commit 6618c5b stored things. It runs only in a checkout of that commit.

PYTHONPATH=app:. python PATH/TO/write_version_1.py FOLDER

`manual.md` and `options.json` there are copied from that commit's docs and commands.
"""

import json
import lzma
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import torch
from bandwatch.job.job_file import JobFile
from bandwatch.job.notes import Review, Verdict
from bandwatch.recordings.labels import Label

from bandwatch import api
from bandwatch.anomaly import fitting
from bandwatch.gui.settings import Settings
from bandwatch.radio import device
from bandwatch.recordings.annotating import save_labels
from tests.radio.bench import Radio, install_driver
from tests.signals import FRAME, core, quiet_band, source_of, tone, write_sigmf

fit_paper_vae = fitting.fit_paper_vae


def fit_and_prune(vae, *arguments):
    """The paper's networks are 12 and 36 MB. Mostly zeros, they pack small, and still calibrate."""
    fit_paper_vae(vae, *arguments)
    with torch.no_grad():
        for weight in vae.parameters():
            if weight.numel() > 10_000:
                weight.mul_(weight.abs() > weight.abs().quantile(0.998)).add_(0.0)


def write_models(folder):
    fitting.fit_paper_vae, fitting.PAPER_STEPS = fit_and_prune, 100
    normal = source_of(quiet_band(100 * FRAME), center_hz=100e6)
    models = {str(method): api.train([normal], method=method) for method in api.Method}
    for name, model in models.items():
        api.save_model(model, folder / "model")
        (folder / f"{name}.safetensors.xz").write_bytes(
            lzma.compress((folder / "model").read_bytes())
        )
    (folder / "model").unlink()
    return models


def write_recording(folder, models):
    samples = quiet_band(12 * FRAME, seed=1)
    samples[FRAME : 3 * FRAME] += tone(2 * FRAME, -0.3, 0.2)
    samples[5 * FRAME + 4000 : 5 * FRAME + 9000] += tone(5000, 0.3, 0.2)
    samples[9 * FRAME : 11 * FRAME] += tone(2 * FRAME, -0.1, 0.1)
    captures = [core(sample_start=0, frequency=100e6, datetime="2026-12-01T10:00:00Z")]
    recording = api.open_recording(write_sigmf(folder / "site", samples, "ci8", captures=captures))
    save_labels(recording, [Label(FRAME, 3 * FRAME, "anomaly", (-76e3, -74e3), "door bell")])
    scans = {name: api.scan(recording, model) for name, model in models.items()}
    scan, job = scans["default"], JobFile.beside(recording.path)
    job.save_scan(scan)
    first, second, _ = scan.events
    job.add_reviews(
        [(first, Review(Verdict.CONFIRMED, "Tür 3")), (second, Review(Verdict.DISMISSED))]
    )
    job.set_ignored_bands([(-27e3, -23e3)])
    job.set_details(api.Details("Ada", "Roof", "52.5 N, 13.4 E", "Dongle", "Whip", "Dry", -30.0))
    api.write_events([api.reopen(recording.path)], folder / "site-events.csv")
    api.save_model(api.teach(scan, [first]), folder / "taught.safetensors")
    expected = {
        name: {
            "frames": {column: each.frames[column].tolist() for column in each.frames.dtype.names},
            "events": list(map(asdict, each.events)),
        }
        for name, each in scans.items()
    }
    (folder / "scans.json").write_text(json.dumps(expected))


def write_run(folder, model, scratch):
    install_driver(scratch)
    radio = Radio(scratch)
    api.save_model(model, scratch / "model")
    options = "--device", f"{radio.arguments},tone=0.1", "-m", scratch / "model", "--duration", "6"
    process = subprocess.Popen(
        [sys.executable, "-m", "bandwatch", "monitor", *options, "-o", folder / "run"]
    )
    for word, seconds in (("", 3), ("overflow", 1.5), ("carrier", 0.3), ("", 0)):
        radio.order(word)
        time.sleep(seconds)
    assert process.wait() == 0


def write_settings(folder, scratch):
    os.environ["XDG_CONFIG_HOME"] = str(scratch)
    dongle = device.Settings(868.3e6, 1.024e6, None, "RX", 5e223, {"TUNER": 20.7}, False, 41.0, 0.0)
    Settings(
        theme="light", colour_map="magma", geometry=b"\x01\xff", docks=b"\x00\x02",
        recent=["site.sigmf-meta"], model="site.safetensors", anomaly_labels=["anomaly", "jammer"],
        details=api.Details("Ada", "Roof"), radio="driver=rtlsdr,serial=00000001",
        radio_settings={"driver=rtlsdr,serial=00000001": dongle}, runs_folder="Runs", history_mb=64,
        clip_budget_mb=100, listen_s=20, sound=True,
    ).save()  # fmt: skip
    shutil.copy(scratch / "bandwatch" / "settings.json", folder)


if __name__ == "__main__":
    out = Path(sys.argv[1])
    out.mkdir()
    trained = write_models(out)
    write_recording(out, trained)
    with tempfile.TemporaryDirectory() as name:
        write_run(out, trained["default"], Path(name))
        write_settings(out, Path(name))
