"""Times every feature through the API, the command line and the window. Run it on an idle machine.

    python -m tests.benchmarks.speed

The window needs a display.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import signal

from bandwatch import api
from bandwatch.recordings.writing import export_samples
from tests.benchmarks import ism, window_speed
from tests.benchmarks.models import normal_session, site_model
from tests.signals import encode, noise, write_sigmf

SITE = 21


def seconds(work, repeats=3):
    """The median of a few runs."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def command(*arguments):
    """The seconds and the peak megabytes of one run of the command line."""
    began = time.perf_counter()
    line = [sys.executable, "-m", "bandwatch", *map(str, arguments)]
    # The peak is inherited over a fork, so a small process stands between.
    probe = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], stdout=-3, check=True)"
    probe += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    megabytes = float(subprocess.check_output([sys.executable, "-S", "-c", probe, *line]))
    return time.perf_counter() - began, megabytes


def saved(source, stem, count=None):
    return export_samples(source, range(count or source.sample_count), stem).meta_path


def rate(source, work):
    return source.sample_count / seconds(lambda: work(source)) / 1e6


def against_others(normal, busy, model):
    recording = api.open_recording(normal)
    for name, path in (("quiet band", normal), ("an event in every other frame", busy)):
        ours = rate(api.open_recording(path), lambda source: api.scan(source, model))
        print(f"scan, {name}: {ours:.0f} MS/s")
    samples = recording.read(0, 1 << 25)
    options = {"window": "flattop", "nperseg": 1024, "detrend": False, "return_onesided": False}
    ours = rate(recording, lambda source: api.spectrum(source, api.sample_range(source)))
    for overlap in (512, 0):
        theirs = (
            len(samples)
            / 1e6
            / seconds(lambda n=overlap: signal.spectrogram(samples, noverlap=n, **options))
        )
        print(f"spectrum: {ours:.0f} MS/s, {ours / theirs:.1f} times SciPy with overlap {overlap}")


def datatypes_and_rates(folder, model):
    samples = api.open_recording(folder / "normal").read(0, 48 << 20)
    for datatype in ("cu8", "ci16_le", "cf32_le"):
        tuning = {"rate_hz": ism.RATE_HZ, "captures": [{"core:frequency": ism.CENTER_HZ}]}
        source = api.open_recording(
            write_sigmf(folder / "typed", encode(samples, datatype), datatype, **tuning)
        )
        print(f"scan, {datatype}: {rate(source, lambda source: api.scan(source, model)):.0f} MS/s")
    demo = api.load_model("models/demo-site.safetensors")
    source = api.open_recording(saved(api.demo_site(), folder / "demo"))
    print(
        f"scan, the demo site at 2.048 MS/s: {rate(source, lambda s: api.scan(s, demo)):.0f} MS/s"
    )
    print(
        "find, the demo site: "
        f"{source.sample_count / 25_600 / seconds(lambda: list(api.find(source, 'BPSK')), 1):.0f} "
        "windows a second"
    )
    audio = api.MemorySource.of(noise(48_000 * 60), 48_000)
    began = time.perf_counter()
    slow = api.train([audio])
    print(f"train, 60 s at 48 kS/s: {time.perf_counter() - began:.1f} s")
    print(f"scan, 48 kS/s: {rate(audio, lambda source: api.scan(source, slow)):.1f} MS/s")


def reports(folder, busy, model):
    scan = api.scan(api.open_recording(busy), model)
    many = [
        replace(event, number=n, band_hz=(ism.CENTER_HZ + hz, ism.CENTER_HZ + hz + 1e5))
        for n, event in enumerate(scan.events * (10_000 // len(scan.events) + 1))
        for hz in [n % 200 * 2e5 - 2e7]
    ][:10_000]
    survey = api.survey(replace(scan, events=sorted(many, key=lambda event: event.start)))
    for name in ("report.html", "report.pdf"):
        print(
            f"{name}, 10,000 events: "
            f"{seconds(lambda n=name: api.report([survey], folder / n), 1):.1f} s"
        )


def command_line(folder, normal, short, model_path):
    for line in (["--help"], ["info", short], ["spectrum", short]):
        print(f"bandwatch {line[0]}: {np.median([command(*line)[0] for _ in range(3)]):.2f} s")
    for slots, path in ((60, short), (600, normal)):
        print(
            "bandwatch scan, {} slots: {:.1f} s, {:.0f} MB".format(
                slots, *command("scan", path, "-m", model_path)
            )
        )
    print(
        "bandwatch train, 600 slots: {:.1f} s, {:.0f} MB".format(
            *command("train", normal, "-o", folder / "m")
        )
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder, model = Path(name), site_model(SITE)
        os.environ.update(XDG_CONFIG_HOME=name, XDG_DATA_HOME=name)
        session = normal_session(SITE, 600)
        normal = saved(session, folder / "normal")
        short = saved(session, folder / "short", 60 << 20)
        busy = saved(ism.Site(SITE).session(100 * SITE + 5, 200, ism.link, -10), folder / "busy")
        api.save_model(model, model_path := folder / "model")
        os.sync()
        against_others(normal, busy, model)
        datatypes_and_rates(folder, model)
        reports(folder, busy, model)
        command_line(folder, normal, short, model_path)
        subprocess.run([sys.executable, "-m", window_speed.__name__, normal, busy], check=True)


if __name__ == "__main__":
    main()
