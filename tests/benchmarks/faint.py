"""How faint a steady carrier can be on the 2.4 GHz site: in one frame, and after ten seconds.

python -m tests.benchmarks.faint

Levels are over the noise in one bin of the detector, 73 kHz. The whole band has 28.3 dB more.
"""

from itertools import islice

import numpy as np
import typer

from bandwatch import api
from bandwatch.simulate import waveforms as w
from tests.benchmarks import ism
from tests.benchmarks.baselines import print_table
from tests.benchmarks.false_alarms import streamed
from tests.benchmarks.models import site_model

BAND_OVER_BIN_DB = 10 * np.log10(1024 / 1.5)
CARRIERS, SLOTS = 12, round(10 * ism.RATE_HZ / ism.SLOT)


def flagged_share(site, model, level_db):
    source = ism.Site(site).session(100 * site + 7, 48, ism.carrier, level_db - BAND_OVER_BIN_DB, 1)
    return api.scan(source, model).flagged.mean()


def found_share(site, model, level_db):
    """Carriers far enough apart not to help one another, each a whole number of cycles a slot."""
    rng = np.random.default_rng([site, 100 + level_db])
    places = (np.arange(CARRIERS) + rng.uniform(0.1, 0.9, CARRIERS)) / CARRIERS * 0.84 - 0.42
    places = np.round(places * ism.SLOT) / ism.SLOT
    carriers = sum(w.from_cycles(place * np.arange(ism.SLOT)) for place in places)
    carriers *= ism.amplitude(level_db - BAND_OVER_BIN_DB)
    slots = islice(ism.Site(site).slots(100 * site + 8), SLOTS)
    centers_hz = np.array([e.center_hz for e in streamed(model, (s + carriers for s in slots))])
    apart_hz = np.abs(centers_hz[:, None] - ism.CENTER_HZ - places * ism.RATE_HZ)
    return np.any(apart_hz < 2 * model.tuning.bin_hz, axis=0).mean()


def main(site: int = 21):
    model = site_model(site)
    rows = {f"{db:+} dB": [flagged_share(site, model, db)] for db in range(-5, 0)}
    print_table("One frame", ["flagged"], rows)
    rows = {f"{db:+} dB": [found_share(site, model, db)] for db in range(-17, -11)}
    print_table("Ten seconds", ["found"], rows)


if __name__ == "__main__":
    typer.run(main)
