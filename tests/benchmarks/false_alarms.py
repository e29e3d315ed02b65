"""False events as claimed and as measured, on each site; and accidents in a normal session.

python -m tests.benchmarks.false_alarms claims    # needs BANDWATCH_CORPUS
python -m tests.benchmarks.false_alarms hour
python -m tests.benchmarks.false_alarms accidents
"""

import os
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from bandwatch import api
from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.events.stage import EventStage
from bandwatch.anomaly.features.frames import read_frame
from bandwatch.parallel import ordered_map
from tests.benchmarks import bands, ism, trouble
from tests.benchmarks.baselines import batches
from tests.benchmarks.models import site_model

SLOTS_A_MINUTE = round(60 * ism.RATE_HZ / ism.SLOT)

app = typer.Typer()


def streamed(model, slots):
    """The events of any number of slots, which are never all in memory."""
    detector, stage = Detector(model), EventStage(model, model.threshold)

    def score(batch):
        frames = []
        for index, slot in batch:
            source = ism.source_of(ism.digitise(slot))
            frame = read_frame(source, (0, ism.SLOT), model.tuning.geometry)
            frames.append(replace(frame, start=index * ism.SLOT, stop=(index + 1) * ism.SLOT))
        return detector.score(frames)

    parts = map(detector.integrator(), ordered_map(score, batches(enumerate(slots))))
    return [event for scores in parts for event in stage.add(scores)] + stage.open_events()


def print_row(name, model, events, seconds):
    trial, count = model.profile.trial, sum(not event.reason.is_condition for event in events)
    print(
        f"| {name} | {trial.count(model.threshold)} in {trial.observed_s:.3g} s "
        f"| {trial.most_per_hour(model.threshold):,.0f} | {count} in {seconds:.4g} s "
        f"| {count * 3600 / seconds:,.0f} |",
        flush=True,
    )


def print_trial(name, normal, later):
    model = api.train(normal)
    events = [event for source in later for event in api.scan(source, model).events]
    print_row(name, model, events, sum(source.duration_s for source in later))


@app.command()
def claims():
    print("| Site | Held out | Claimed, at most | Later | Measured |\n|---|---|---|---|---|")
    for band in (*bands.real_bands(), *bands.real_bands(unseen=True)):
        print_trial(band.name, [bands.source(band.normal)], [bands.source(band.clean)])
    folder = Path(os.environ["BANDWATCH_CORPUS"]) / "site-433"
    captures = api.open_session([folder], api.Overrides(250e3, 433.92e6))
    print_trial("433 MHz", [c for i, c in enumerate(captures) if i % 3 != 2], captures[2::3])
    later = api.demo_site(interference=False, seconds=600, seed=5)
    print_trial("Demo", [api.demo_site(interference=False)], [later])
    rngs = np.random.default_rng(5).spawn(8)
    later = [trouble.digitised(trouble.site(rng, 15_000_000)) for rng in rngs]
    print_trial("UHF", [trouble.normal_session()], later)


@app.command()
def hour(site: int = 21, minutes: int = 60):
    model = site_model(site, slots=SLOTS_A_MINUTE)
    events = streamed(model, islice(ism.Site(site).slots(100 * site + 3), minutes * SLOTS_A_MINUTE))
    print_row(f"2.4 GHz site {site}", model, events, 60 * minutes)
    for event in events:
        print(f"{event.reason} at {event.start_s:.0f} s, score {event.score:.1f}")


@app.command()
def accidents(site: int = 21):
    def any_kind(rng):
        return rng.choice(list(ism.WEAKEST_DB))(rng)

    session = ism.Site(site).session(100 * site + 4, 600, any_kind, 0, share=0.02)
    session.labels = []
    model = api.train([session])
    for index, (kind, strength_db) in enumerate(ism.WEAKEST_DB.items()):
        source = ism.Site(site).session(100 * site + 30 + index, 120, kind, strength_db)
        graded = api.evaluate([api.scan(source, model)])
        print(
            f"With 2% accidents, {kind.__name__} at {strength_db} dB: AUC "
            f"{graded.rocs['score'].auc:.3f}. {graded.summary}"
        )


if __name__ == "__main__":
    app()
