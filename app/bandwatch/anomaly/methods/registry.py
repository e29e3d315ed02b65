"""Each method's scorer."""

from collections.abc import Callable
from typing import Any

from bandwatch.anomaly.features.normal_floor import NormalFloor
from bandwatch.anomaly.features.tuning import Tuning
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.methods.paper.scorer import ConvolutionalScorer, DenseScorer
from bandwatch.anomaly.methods.scorer import Scorer
from bandwatch.anomaly.methods.site_vae.scorer import SiteVaeScorer

SCORERS: dict[Method, Callable[[Tuning, NormalFloor], Scorer[Any]]] = {
    Method.DEFAULT: SiteVaeScorer,
    Method.PAPER_CONV: ConvolutionalScorer,
    Method.PAPER_DENSE: DenseScorer,
}
