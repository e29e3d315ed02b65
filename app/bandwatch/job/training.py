"""Learning what is normal, from recordings or from a radio."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.normal_session import NormalSession, read_normal_session
from bandwatch.job.scanning import scannable
from bandwatch.live.listening import listen
from bandwatch.progress import Progress, silent
from bandwatch.radio.history import History
from bandwatch.sources.labels import ANOMALY
from bandwatch.sources.source import Source

OnLoss = Callable[[float], None]


def train(
    sources: Sequence[Source],
    *,
    method: Method = Method.DEFAULT,
    seed: int = 0,
    span: Span | None = None,
    anomaly_labels: Collection[str] = (ANOMALY,),
    site: str = "",
    progress: Progress = silent,
    on_loss: OnLoss = lambda loss: None,
) -> Model:
    """Learn what is normal from the sources, or from one `span` of samples in each."""
    with ThreadPoolExecutor(1) as pool:  # torch takes as long to load as a session does to read
        pool.submit(import_module, "torch")
        session = read_normal_session([*map(scannable, sources)], span, anomaly_labels, progress)
    return _fit(session, Method(method), seed, site, progress, on_loss)


def learn(
    history: History, seconds: float, site: str, progress: Progress, on_loss: OnLoss
) -> Model:
    """Listen to a radio from now on, and train on what was heard."""
    return _fit(listen(history, seconds, progress), Method.DEFAULT, 0, site, progress, on_loss)


def _fit(
    session: NormalSession,
    method: Method,
    seed: int,
    site: str,
    progress: Progress,
    on_loss: OnLoss,
) -> Model:
    from bandwatch.anomaly.training.fitting import fit_model

    model = fit_model(session, method, seed, progress, on_loss)
    return replace(model, profile=replace(model.profile, site=site.strip()))
