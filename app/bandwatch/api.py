"""Bandwatch's jobs as Python calls. The command line and the window use the same ones.

torch and matplotlib take seconds to import, so each call imports them only if it needs them.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from bandwatch.analysis.channel import measure_channel
from bandwatch.analysis.spectrum import sample_range, spectrum
from bandwatch.anomaly.evaluation import evaluate
from bandwatch.anomaly.features.frames import Span
from bandwatch.anomaly.methods import Method
from bandwatch.anomaly.model import Model
from bandwatch.anomaly.model_file import load_model, save_model
from bandwatch.anomaly.scan import Scan
from bandwatch.anomaly.training.allow_rules import teach
from bandwatch.dsp.resolution import Resolution, Window
from bandwatch.errors import BandwatchError
from bandwatch.glimpse import Identification, Search
from bandwatch.progress import Progress, silent
from bandwatch.recordings import Overrides, open_recording, open_session
from bandwatch.reports.tables import write_events, write_frames
from bandwatch.simulate.demo import demo_site
from bandwatch.sources.labels import ANOMALY
from bandwatch.sources.memory import MemorySource
from bandwatch.sources.source import Source
from bandwatch.store.job_file import JobFile
from bandwatch.store.run import is_run, open_run, stored_scan
from bandwatch.survey.notes import Details, Notes
from bandwatch.survey.survey import Survey

__all__ = [
    "BandwatchError", "Details", "MemorySource", "Method", "Overrides", "Resolution", "Window",
    "demo_site", "evaluate", "find", "identify", "identify_events",
    "load_model", "measure_channel", "open_recording",
    "open_session", "reopen", "report", "sample_range", "save_model", "scan", "spectrum", "survey",
    "teach", "train", "write_events", "write_frames",
]  # fmt: skip


def train(
    sources: Sequence[Source],
    *,
    method: Method = Method.DEFAULT,
    seed: int = 0,
    span: Span | None = None,
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
    on_loss: Callable[[float], None] = lambda loss: None,
) -> Model:
    """Learn what is normal from the sources, or from one `span` of samples in each."""
    from bandwatch.anomaly.training.normal_session import read_normal_session

    session = read_normal_session(sources, span, anomaly_labels, progress)
    from bandwatch.anomaly.training.fitting import fit_model

    return fit_model(session, Method(method), seed, progress, on_loss)


def scan(
    source: Source, model: Model, threshold: float | None = None, progress: Progress = silent
) -> Scan:
    """Score every frame, and merge those over the threshold (the model's own) into events."""
    model.check(source)
    from bandwatch.anomaly import scanning
    from bandwatch.anomaly.detector import detector_for

    return scanning.scan(source, detector_for(model), threshold, progress)


def survey(scan: Scan, details: Details | None = None) -> Survey:
    """A scan, with the verdicts and notes that were saved for its recording."""
    notes = JobFile.beside(scan.source.path).notes() if scan.source.path else Notes()
    notes.details = notes.details.updated(details or Details())
    return Survey(scan, notes)


def reopen(path: Path | str, overrides: Overrides | None = None) -> Survey:
    """The folder of a live run, or a recording that was scanned in the window."""
    if is_run(Path(path)):
        return open_run(Path(path))[0]
    recording = open_recording(path, overrides)
    stored = stored_scan(recording, JobFile.beside(recording.path))
    if stored is None:
        raise BandwatchError(f"{recording.name} has no saved scan. Use `scan --report` instead.")
    return survey(stored)


def report(
    surveys: Sequence[Survey],
    path: Path | str,
    events_path: Path | None = None,
    anomaly_labels: Collection[str] = (ANOMALY,),
    progress: Progress = silent,
    unscanned: Sequence[str] = (),
) -> None:
    """Write HTML, or PDF if the name ends so, and every event to a table beside it.

    `unscanned` names the recordings of the session that the report has to leave out.
    """
    from bandwatch.reports.report import write_report

    write_report(surveys, Path(path), events_path, anomaly_labels, progress, unscanned)


def find(source: Source, target: str, progress: Progress = silent) -> Iterable[Search]:
    """Search each window of 25,600 samples for BPSK, QPSK, 2FSK or 4FSK."""
    from bandwatch.survey import modulation

    return modulation.find(source, target, progress)


def identify_events(survey: Survey) -> None:
    """Fill in `survey.modulations` for up to 200 events, each emitter's clearest first."""
    from bandwatch.survey import modulation

    modulation.identify_events(survey)


def identify(
    source: Source, samples: range, band_hz: tuple[float, float] | None = None
) -> Identification:
    """Name the modulation in these samples, and in this band if one is given."""
    from bandwatch.survey import modulation

    origin_hz = source.segment_at(samples.start).origin_hz
    band = (band_hz[0] - origin_hz, band_hz[1] - origin_hz) if band_hz else None
    return modulation.examine(source, modulation.Question(samples, band)).identification
