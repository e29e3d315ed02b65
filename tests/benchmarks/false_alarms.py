"""False events in ten streamed minutes, and a normal session with anomalies in it by accident.

python -m tests.benchmarks.false_alarms
"""

from dataclasses import replace
from itertools import islice

import numpy as np
import typer

from bandwatch import api
from bandwatch.anomaly.detector import Detector
from bandwatch.anomaly.events.stage import EventStage
from bandwatch.anomaly.features.frames import read_frame
from bandwatch.parallel import ordered_map
from tests.benchmarks import ism
from tests.benchmarks.baselines import batches
from tests.benchmarks.models import kept, site_model

SLOTS_A_MINUTE = round(60 * ism.RATE_HZ / ism.SLOT)


def stream(site, minutes):
    model = site_model(site, slots=SLOTS_A_MINUTE)
    detector, flagged = Detector(model), 0
    stage = EventStage(model, model.threshold)

    def read(batch):
        frames = []
        for index, slot in batch:
            frame = read_frame(
                ism.source_of(ism.digitise(slot)), (0, ism.SLOT), model.tuning.geometry
            )
            frames.append(replace(frame, start=index * ism.SLOT, stop=(index + 1) * ism.SLOT))
        return detector.score(frames)

    slots = islice(ism.Site(site).slots(100 * site + 3), minutes * SLOTS_A_MINUTE)
    for scores in ordered_map(read, batches(enumerate(slots))):
        stage.add(scores)
        flagged += np.sum(scores.frames["score"] >= model.threshold)
    print(
        f"Trained on 60 s: {len(stage.events())} false events and {flagged} flagged frames in "
        f"{minutes} minutes"
    )


def accidents(site):
    def any_kind(rng):
        return rng.choice(list(ism.WEAKEST_DB))(rng)

    def train():
        session = ism.Site(site).session(100 * site + 4, 600, any_kind, 0, share=0.02)
        session.labels = []
        return api.train([session])

    model = kept(f"site{site}-accidents", train)
    for index, (kind, strength_db) in enumerate(ism.WEAKEST_DB.items()):
        source = ism.Site(site).session(100 * site + 30 + index, 120, kind, strength_db)
        graded = api.evaluate([api.scan(source, model)])
        print(
            f"With 2% accidents, {kind.__name__} at {strength_db} dB: AUC "
            f"{graded.rocs['score'].auc:.3f}. {graded.summary}"
        )


def main(site: int = 21, minutes: int = 10):
    accidents(site)
    stream(site, minutes)


if __name__ == "__main__":
    typer.run(main)
