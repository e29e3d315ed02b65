"""Adding sweeps to a model's normal."""

from collections.abc import Sequence

import numpy as np

from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.sweeps.detector import SweepDetector
from bandwatch.anomaly.sweeps.pooling import ALARMING_Z, CONTEXT
from bandwatch.arrays import Bools, Floats
from bandwatch.progress import Progress
from bandwatch.sources.grid import to_db
from bandwatch.sources.stored_spectra import sweeps_of

_HEADROOM = 1.4  # over the most that was added


def widened(
    scans: Sequence[Scan], usable: Sequence[Bools], progress: Progress
) -> dict[str, Floats]:
    """The model's weights, with spreads widened only where those sweeps need it."""
    model = scans[0].model
    scorer, spreads_db = SweepDetector(model).scorer, model.weights["spreads_db"].copy()
    size = scorer.batch_sweeps
    for scan, is_usable in zip(scans, usable, strict=True):
        rows = scan.frames["start"][is_usable]
        for run in np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1):
            for at in range(0, len(run), size):
                progress("Learning", at / len(run))
                batch = run[max(0, at - CONTEXT) : at + size]
                levels = sweeps_of(scan.source).read_sweeps(int(batch[0]), len(batch))["levels"]
                highest_db = [
                    each.max(axis=0) for each in scorer.pooled_db(scorer.maps(to_db(levels)))
                ]
                np.maximum(
                    spreads_db, np.multiply(highest_db, _HEADROOM / ALARMING_Z), out=spreads_db
                )
    return model.weights | {"spreads_db": spreads_db}
