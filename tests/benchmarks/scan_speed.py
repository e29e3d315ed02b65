"""`scan` beside GNU Radio's bare spectrogram of the same ci8 file. Run it on an idle machine.

    python -m tests.benchmarks.scan_speed

It needs Debian's `gnuradio`. Each side may use every core, and says how many it kept busy.
"""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from bandwatch import api
from tests.benchmarks import ism, trouble
from tests.benchmarks.speed import SITE, command
from tests.signals import encode, write_sigmf

GNU_RADIO = """
import sys, time
from gnuradio import blocks, fft, gr
graph = gr.top_block()
graph.connect(
    blocks.file_source(gr.sizeof_char, sys.argv[1]),
    blocks.interleaved_char_to_complex(),
    blocks.stream_to_vector(gr.sizeof_gr_complex, 1024),
    fft.fft_vcc(1024, True, fft.window.hann(1024), True),
    blocks.complex_to_mag_squared(1024),
    blocks.integrate_ff(16, 1024),
    blocks.null_sink(4 * 1024),
)
began, used = time.perf_counter(), time.process_time()
graph.run()
print(time.perf_counter() - began, time.process_time() - used)
"""


def sessions(rate_hz):
    """The bytes of a normal session, and of a later one that is played four times over."""
    if rate_hz < 10e6:
        rng = np.random.default_rng(SITE)
        made = (
            [encode(8 * trouble.site(rng, 2_400_000, 8), "ci8") for _ in range(8)] for _ in "ab"
        )
        normal, later = map(b"".join, made)
    else:
        normal, later = (ism.Site(SITE).session(seed, 80).block.values.tobytes() for seed in (1, 2))
    return normal, later * 4


def ours(recording, model):
    began, used = time.perf_counter(), time.process_time()
    api.scan(recording, model)
    return time.perf_counter() - began, time.process_time() - used


def theirs(recording):
    data = recording.path.with_suffix(".sigmf-data")
    return list(
        map(float, subprocess.check_output(["/usr/bin/python3", "-c", GNU_RADIO, data]).split())
    )


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for rate_hz in (2.4e6, 20e6, 50e6):
            normal, later = sessions(rate_hz)
            first, recording = (
                api.open_recording(write_sigmf(folder / stem, data, "ci8", rate_hz=rate_hz))
                for stem, data in (("normal", normal), ("later", later))
            )
            model = api.train([first])
            runs = [[*ours(recording, model), *theirs(recording)] for _ in range(3)]
            our_s, our_used_s, their_s, their_used_s = np.median(runs, axis=0)
            count = recording.sample_count / 1e6
            api.save_model(model, folder / "model")
            second = write_sigmf(
                folder / "second", later[: 2 * int(rate_hz)], "ci8", rate_hz=rate_hz
            )
            short_s = np.median([command("scan", second, "-m", folder / "model")[0] for _ in "abc"])
            print(
                f"{rate_hz / 1e6:g} MS/s: {count / our_s:.0f} on {our_used_s / our_s:.1f} cores, "
                f"GNU Radio {count / their_s:.0f} on {their_used_s / their_s:.1f}, "
                f"{their_s / our_s:.2f} times; one second by command line {short_s:.1f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
