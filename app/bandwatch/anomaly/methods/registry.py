"""Each method's scorer."""

from typing import Any

from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.scorer import Scorer
from bandwatch.anomaly.methods.site_vae.scorer import SiteVaeScorer


def make_scorer(method: Method, tuning: Tuning, floor: NormalFloor) -> Scorer[Any]:
    if method is Method.DEFAULT:
        return SiteVaeScorer(tuning, floor)
    from bandwatch.anomaly.methods.paper import scorer as paper  # which loads torch

    kind = paper.ConvolutionalScorer if method is Method.PAPER_CONV else paper.DenseScorer
    return kind(tuning, floor)
