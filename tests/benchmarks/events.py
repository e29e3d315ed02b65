"""Events on the 2.4 GHz site: how well they are boxed, and what a misbehaving receiver raises.

python -m tests.benchmarks.events
"""

from collections import Counter

import numpy as np
import typer

from bandwatch.api import scan
from bandwatch.dsp.bands import overlap, shifted, width
from tests.benchmarks import ism
from tests.benchmarks.models import site_model


def fits(event, label, bin_hz):
    times = (event.start, event.stop), (label.start, label.stop)
    shared, band_hz = max(0, overlap(*times)), shifted(label.offsets_hz, ism.CENTER_HZ)
    if width(label.offsets_hz) < bin_hz:  # a carrier
        is_near = abs(sum(event.band_hz) - sum(band_hz)) / 2 <= 2 * bin_hz
        return is_near and shared / (sum(map(width, times)) - shared) >= 0.5
    shared *= max(0, overlap(event.band_hz, band_hz))
    areas = width(times[0]) * width(event.band_hz) + width(times[1]) * width(label.offsets_hz)
    return shared / (areas - shared) >= 0.5


def boxes(site, model, seed):
    bin_hz, good, total = model.tuning.bin_hz, 0, 0
    for index, kind in enumerate(ism.WEAKEST_DB):
        source = site.session(seed + index, 120, kind, -10)
        events = scan(source, model).events
        boxed = sum(any(fits(event, label, bin_hz) for label in source.labels) for event in events)
        good, total = good + boxed, total + len(events)
        print(
            f"{kind.__name__:8} {len(source.labels)} sent, {len(events)} events, {boxed} boxed",
            reasons(events),
        )
    print(f"Boxed with an IoU of 0.5 or more: {good / total:.1%}")


def receiver(site, model, seed):
    wobble = np.random.default_rng(seed).uniform(-9, 3, 40).repeat(3)
    trials = {
        "drift of 2 dB up": {"gain_db": lambda index: index / 60},
        "drift of 2 dB down": {"gain_db": lambda index: -index / 60},
        "gain +6 dB": {"gain_db": lambda index: 6 * (index > 40)},
        "gain -10 dB": {"gain_db": lambda index: -10 * (index > 40)},
        "gain +18 dB, clipping": {"gain_db": lambda index: 18 * (index > 40)},
        "AGC": {"gain_db": wobble.__getitem__},
        "gain +6 dB and 6 jammers": {"gain_db": lambda _: 6, "kind": ism.jammer, "share": 0.05},
        "noise over the whole band": {"kind": ism.everywhere, "strength_db": 5, "share": 1},
        "6 links at +30 dB": {"kind": ism.link, "strength_db": 30, "share": 0.05},
    }
    for name, options in trials.items():
        print(f"{name:28}", reasons(scan(site.session(seed, 120, **options), model).events))


def reasons(events):
    return dict(Counter(str(event.reason) for event in events))


def main(site: int = 21):
    model = site_model(site)
    boxes(ism.Site(site), model, 100 * site + 10)
    receiver(ism.Site(site), model, 100 * site + 20)


if __name__ == "__main__":
    typer.run(main)
