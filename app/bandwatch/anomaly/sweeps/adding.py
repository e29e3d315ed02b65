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

_HEADROOM, _MOST_HEADROOM_DB = 0.4, 3  # of the most that was added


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
                pooled_db = scorer.pooled_db(scorer.maps(to_db(levels)))
                highest_db = np.array([each.max(axis=0) for each in pooled_db])
                highest_db += np.minimum(_HEADROOM * highest_db, _MOST_HEADROOM_DB)
                np.maximum(spreads_db, highest_db / ALARMING_Z, out=spreads_db)
    return model.weights | {"spreads_db": spreads_db}
