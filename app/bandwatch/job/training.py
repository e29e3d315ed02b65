"""Learning what is normal, from recordings or from a radio."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from importlib import import_module

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.training.normal_session import NormalSession, read_normal_session
from bandwatch.errors import ModelError
from bandwatch.job.scanning import scannable
from bandwatch.live.listening import listen, wait_for_sweeps
from bandwatch.progress import Progress, silent
from bandwatch.radio.history import History, Live
from bandwatch.radio.sweep_history import SweepHistory
from bandwatch.sources.labels import ANOMALY
from bandwatch.sources.samples import samples_of
from bandwatch.sources.source import Source
from bandwatch.sources.stored_spectra import sweeps_of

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
    if sources and not sources[0].has_samples:
        if Method(method) is not Method.DEFAULT:
            raise ModelError("The paper's methods need samples. Train on sweeps with the default.")
        from bandwatch.anomaly.sweeps.fitting import fit_sweeps

        logs = [sweeps_of(scannable(source)) for source in sources]
        return _at(site, fit_sweeps(logs, span, anomaly_labels, seed, progress, on_loss))
    with ThreadPoolExecutor(1) as pool:  # torch takes as long to load as a session does to read
        pool.submit(import_module, "torch")
        recordings = [samples_of(scannable(source)) for source in sources]
        session = read_normal_session(recordings, span, anomaly_labels, progress)
    return _fit(session, Method(method), seed, site, progress, on_loss)


def learn(history: Live, seconds: float, site: str, progress: Progress, on_loss: OnLoss) -> Model:
    """Listen to a radio from now on, and train on what was heard."""
    if isinstance(history, SweepHistory):
        span = wait_for_sweeps(history, seconds, progress)
        return train([history], span=span, site=site, progress=progress, on_loss=on_loss)
    assert isinstance(history, History)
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

    return _at(site, fit_model(session, method, seed, progress, on_loss))


def _at(site: str, model: Model) -> Model:
    return replace(model, profile=replace(model.profile, site=site.strip()))
