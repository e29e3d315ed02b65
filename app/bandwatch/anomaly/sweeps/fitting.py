"""From normal sweeps to a calibrated model."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

import numpy as np
import scipy

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model import Model, Origin, Provenance, ReceiverBaseline, SweepProfile
from bandwatch.anomaly.sweeps.features import NormalTrace
from bandwatch.anomaly.sweeps.network import TileVae
from bandwatch.anomaly.sweeps.pooling import (
    ALARMING_Z,
    STATISTICS,
    by_statistic,
    median_of_three,
    spreads_db,
)
from bandwatch.anomaly.sweeps.scorer import SweepScorer
from bandwatch.anomaly.sweeps.tuning import SweepTuning
from bandwatch.anomaly.training import calibration
from bandwatch.anomaly.training.calibration import LOWEST_THRESHOLD, Tail, fuse
from bandwatch.anomaly.training.normal_session import origin_of
from bandwatch.anomaly.training.trial import Trial
from bandwatch.arrays import Bools, Floats
from bandwatch.errors import ModelError
from bandwatch.progress import Progress
from bandwatch.sources.grid import Sweeps, to_db
from bandwatch.sources.labels import anomalies, touched
from bandwatch.sources.stored_spectra import SpectraSource
from bandwatch.units import counted

MIN_SWEEPS = 50
MAX_SWEEPS, MAX_LEVELS = 4096, 12_000_000  # from more, runs spread evenly over them are taken
_RUN_SWEEPS, _CHUNK_VALUES = 12, 1_500_000
_LEAST_HOP_STEP_DB = 1.5
_FADING_DB, _FADING_BINS = 4.0, 2  # by which the site's own signals may rise, in so many bins
_WANDER, _MOST_WANDER_DB = 0.6, 0.8  # the least spread, as a share of that without the VAE


def fit_sweeps(
    sources: Sequence[SpectraSource],
    span: Span | None,
    anomaly_labels: Collection[str],
    seed: int,
    progress: Progress,
    on_loss: Callable[[float], None],
) -> Model:
    def on_step(share: float, loss: float) -> None:
        on_loss(loss)
        progress("Training", share)

    tuning = SweepTuning.of_sweeps(sources[0])
    sweeps, origin = _read(sources, tuning, span, anomaly_labels, progress)
    levels_db, is_held_out = to_db(sweeps["levels"]), calibration.held_out(len(sweeps))
    normal = NormalTrace(tuning.grid, _median_trace(levels_db))
    strays_db, whole_db, *_ = normal.strays(levels_db)
    hop_levels_db = np.median(normal.hop_levels_db(strays_db), axis=2)
    recurring_db = [calibration.over_recurring(each) for each in np.abs(hop_levels_db).T]
    hop_steps_db = np.maximum(_LEAST_HOP_STEP_DB, recurring_db)
    strays_db = normal.strays(levels_db[~is_held_out], hop_steps_db).db
    scorer = SweepScorer(normal, TileVae.fit(strays_db, seed, on_step), hop_steps_db)

    progress("Calibrating", 0)
    spreads, statistics, unseen = _spreads_db(scorer, levels_db, is_held_out)
    is_outlier = calibration.outliers(statistics)
    tails = tuple(_tail(each) for each in statistics[~is_outlier].T)

    weights = scorer.vae.arrays() | {"spreads_db": spreads, "hop_steps_db": hop_steps_db}
    count, clipped = len(unseen), float(np.quantile(sweeps["clipped"].max(axis=1), 0.97))
    profile = SweepProfile(
        Method.DEFAULT,
        tuning,
        Provenance(origin, len(sweeps), count, int(is_outlier[is_held_out].sum()), seed),
        ReceiverBaseline(calibration.least_step_db(whole_db), 0, clipped),
        tails,
        Trial(count * tuning.frame_s, ()).plus(0, _false_event_scores(tails, unseen)),
    )
    arrays = {name: np.asarray(each, np.float32) for name, each in weights.items()}
    return Model(profile, NormalFloor.of_trace(normal.floor_db), arrays)


def _read(
    sources: Sequence[SpectraSource],
    tuning: SweepTuning,
    span: Span | None,
    anomaly_labels: Collection[str],
    progress: Progress,
) -> tuple[Sweeps, Origin]:
    places, labelled = list[tuple[SpectraSource, int]](), 0
    for source in sources:
        if source.grid.record != tuning.grid.record or not tuning.fits(source, source.segments[0]):
            raise ModelError(f"{source.name} sweeps {source.grid}, and the first log {tuning}.")
        rows = np.arange(*(span or (0, source.sample_count)))
        rows = rows[(rows >= source.oldest) & (rows < source.sample_count)]
        is_labelled = touched(rows, rows + 1, anomalies(source.labels, anomaly_labels))
        places += [(source, row) for row in rows[~is_labelled].tolist()]
        labelled += int(is_labelled.sum())
    if len(places) < MIN_SWEEPS:
        raise ModelError(
            f"Training needs {MIN_SWEEPS} normal sweeps or more, and there are {len(places)}"
            f"{' outside the labelled anomalies' * bool(labelled)}. Sweep for longer."
        )
    most = min(MAX_SWEEPS, max(MIN_SWEEPS + _RUN_SWEEPS, MAX_LEVELS // len(tuning.grid.swept)))
    if len(places) > most:
        firsts = np.linspace(0, len(places) - _RUN_SWEEPS, most // _RUN_SWEEPS).astype(int)
        places = [place for first in firsts for place in places[first : first + _RUN_SWEEPS]]
    sweeps = np.zeros(len(places), tuning.grid.record)
    for index, (source, row) in enumerate(places):
        progress("Reading", index / len(places))
        sweeps[index] = source.read_sweeps(row, 1)[0]
    notices = (f"{counted(labelled, 'sweep')} labelled as anomalies were left out.",)
    return sweeps, origin_of(sources, notices * bool(labelled))


def _spreads_db(
    scorer: SweepScorer, levels_db: Floats, is_held_out: Bools
) -> tuple[Floats, Floats, Floats]:
    """(statistics, tiles), and each sweep's statistics against them.

    Last come the held-out sweeps' statistics, against spreads that have not seen those.
    """
    maps, tiling = scorer.maps(levels_db), scorer.tiling
    (rises_db, falls_db), strays_db = scorer.tiled_db(maps), tiling.pooled(maps.strays.db)
    del maps
    least_db, size = _least_db(scorer), max(1, _CHUNK_VALUES // len(levels_db))
    spreads = np.zeros(least_db.shape, np.float32)
    seen, unseen = np.zeros((2, len(levels_db), len(STATISTICS)))
    for tiles in (slice(first, first + size) for first in range(0, len(tiling.widths), size)):
        # What has wandered far will wander further than the VAE has seen it do.
        wander_db = _WANDER * median_of_three(strays_db[:, tiles]).std(axis=0)
        lowest_db = np.maximum(least_db[:, tiles], np.minimum(wander_db, _MOST_WANDER_DB))
        for index, pooled_db in enumerate(by_statistic(rises_db[:, tiles], falls_db[:, tiles])):
            for highest, sweeps in ((unseen, ~is_held_out), (seen, slice(None))):
                own_db = np.maximum(
                    spreads_db(pooled_db[sweeps], tiling.widths[tiles]), lowest_db[index]
                )
                highest[:, index] = np.maximum(highest[:, index], (pooled_db / own_db).max(axis=1))
            spreads[index, tiles] = own_db
    return spreads, seen, unseen[is_held_out]


def _least_db(scorer: SweepScorer) -> Floats:
    """(statistics, tiles): the spreads at which the least change that is news would be flagged."""
    tiling, normal = scorer.tiling, scorer.normal
    is_on_signal = tiling.pooled(normal.is_signal[None].astype(np.float32))[0] > 0
    fading_db = is_on_signal * _FADING_DB * np.minimum(1, _FADING_BINS / tiling.widths)
    vanishing_db = np.pad(normal.vanishing_db, (0, len(fading_db) - tiling.bin_count))
    changes_db = [
        np.maximum(each.least_db, fading_db if each.sign > 0 else vanishing_db)
        for each in STATISTICS
    ]
    return np.asarray(np.divide(changes_db, ALARMING_Z))


def _median_trace(levels_db: Floats) -> Floats:
    """Of the levels that are there. A bin that never had one is given the lowest of the rest."""
    ranked = np.sort(levels_db.T, axis=1)
    middles = np.isfinite(ranked).sum(axis=1, keepdims=True) // 2
    trace_db = np.take_along_axis(ranked, middles, 1)[:, 0]
    if np.isnan(trace_db).all():
        raise ModelError("These sweeps hold no levels. Check the radio, and sweep again.")
    return np.asarray(np.nan_to_num(trace_db, nan=float(np.nanmin(trace_db))))


def _tail(values: Floats) -> Tail:
    """However quiet the site, no tile is flagged under `ALARMING_Z`."""
    least = calibration.least_alarming(ALARMING_Z, len(STATISTICS))
    return replace(Tail.fit(values), least_alarming=least)


def _false_event_scores(tails: Sequence[Tail], statistics: Floats) -> list[float]:
    each = [tail.score(values) for tail, values in zip(tails, statistics.T, strict=True)]
    scores = fuse(np.max(each, axis=0), len(tails))
    runs, count = scipy.ndimage.label(scores >= LOWEST_THRESHOLD)
    return [float(scores[runs == run].max()) for run in range(1, count + 1)]
