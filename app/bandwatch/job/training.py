"""Learning what is normal, from recordings or from a radio."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from pathlib import Path

import platformdirs

from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import save_model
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
    progress: Progress = silent,
    on_loss: OnLoss = lambda loss: None,
) -> Model:
    """Learn what is normal from the sources, or from one `span` of samples in each."""
    session = read_normal_session([*map(scannable, sources)], span, anomaly_labels, progress)
    return _fit(session, Method(method), seed, progress, on_loss)


def learn(history: History, seconds: float, progress: Progress, on_loss: OnLoss) -> Model:
    """Listen to a radio from now on, and train on what was heard."""
    return _fit(listen(history, seconds, progress), Method.DEFAULT, 0, progress, on_loss)


def models_folder() -> Path:
    return platformdirs.user_data_path("bandwatch") / "models"


def keep_model(model: Model) -> Path:
    """Save a model that nobody has named, under a name that no other has."""
    name = re.sub(r"\W+", "-", Path(model.profile.provenance.origin.names[0]).stem)[:40]
    stamp = f"{datetime.now():%Y%m%d-%H%M%S}-r{model.profile.revision}"
    models_folder().mkdir(parents=True, exist_ok=True)
    save_model(model, path := models_folder() / f"{name}-{stamp}.safetensors")
    return path


def _fit(
    session: NormalSession, method: Method, seed: int, progress: Progress, on_loss: OnLoss
) -> Model:
    from bandwatch.anomaly.training.fitting import fit_model

    return fit_model(session, method, seed, progress, on_loss)
