"""Opening recordings, sessions, earlier runs and the demo site, each with the work saved for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bandwatch.anomaly.model_file import load_model
from bandwatch.anomaly.scan import Scan
from bandwatch.errors import BandwatchError
from bandwatch.job.job import Job
from bandwatch.progress import Progress, silent
from bandwatch.recordings import Overrides, open_recording, open_source
from bandwatch.recordings.annotating import save_answers
from bandwatch.recordings.questions import MissingDetailError, Question
from bandwatch.recordings.recording import Recording
from bandwatch.recordings.session import list_session
from bandwatch.recordings.sweeps.log import SweepLog
from bandwatch.shipped import shipped
from bandwatch.simulate.demo import demo_site
from bandwatch.simulate.wide_site import demo_sweeps
from bandwatch.sources.source import Source
from bandwatch.store.job_file import SUFFIX, JobFile
from bandwatch.store.run import is_run, open_run


@dataclass
class Opened:
    jobs: list[Job] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    question: Question | None = None  # with one, nothing was opened


def open_job(
    path: Path | str, overrides: Overrides | None = None, progress: Progress = silent
) -> Job:
    """A recording or a run's folder, with any scan, verdicts and notes that were saved for it."""
    if is_run(Path(path)):
        source, file = open_run(Path(path))
        job = Job(source, file, file.notes())
        job.take_scan(file.scan(source))
        return job
    return _recording_job(open_source(_recording_path(Path(path)), overrides, progress))


def open_scanned(path: Path | str, overrides: Overrides | None = None) -> Job:
    job = open_job(path, overrides)
    if job.survey is None:
        raise BandwatchError(f"{job.source.name} has no saved scan. Use `scan --report` instead.")
    return job


def open_jobs(
    paths: Sequence[Path],
    given: Overrides,
    answers: Overrides | None = None,
    progress: Progress = silent,
) -> Opened:
    """`given` holds for every file, and `answers` for those that cannot do without."""
    if is_run(paths[0]):
        return Opened([open_job(paths[0])])
    opened, listing = Opened(), list_session(map(_recording_path, paths), progress)
    is_first_question = True
    for index, path in enumerate(listing.paths):
        progress("Opening", index / len(listing.paths))
        try:
            try:
                recording = open_source(path, given, progress)
            except MissingDetailError as error:
                if answers is None:
                    return Opened(question=error.question)
                was_asked, is_first_question = is_first_question, False
                if not (was_asked or error.question.is_answered_by(answers)):
                    raise
                recording = correct(path, error.question.known.updated(answers))
            opened.jobs.append(_viewable_job(recording))
        except BandwatchError as error:
            opened.problems.append(str(error))
    for first in opened.jobs[:1]:
        first.source.notices += listing.notices
    return opened


def demo_job() -> Job:
    return Job(demo_site(), model=load_model(shipped("models/demo-site.safetensors")))


def demo_sweep_job() -> Job:
    return Job(demo_sweeps())


def correct(path: Path, answers: Overrides) -> Recording:
    """Open a file as the user says that it is, and remember that."""
    recording = open_recording(path, answers)
    save_answers(recording, answers)
    return recording


def job_file_of(source: Source) -> JobFile | None:
    return JobFile.beside(source.path, source.segments[0].origin_hz) if source.path else None


def _recording_path(path: Path) -> Path:
    return path.with_suffix("") if path.suffix == SUFFIX else path


def _viewable_job(recording: Recording | SweepLog) -> Job:
    """The samples are worth seeing even if the job file cannot be used."""
    try:
        return _recording_job(recording)
    except BandwatchError as error:
        recording.notices.append(f"{error} Until then, verdicts and notes cannot be made.")
        return Job(recording, job_file_of(recording), recording=recording)


def _recording_job(recording: Recording | SweepLog) -> Job:
    file = job_file_of(recording)
    assert file is not None
    job = Job(recording, file, file.notes(), recording)
    if scan := _stored_scan(recording, file):
        job.take_scan(scan)
    return job


def _stored_scan(recording: Recording | SweepLog, file: JobFile) -> Scan | None:
    """The last scan of a recording, unless its samples or its tuning have changed since."""
    scanned = file.scanned()
    if scanned is None or scanned.fingerprint != recording.fingerprint():
        return None
    was = scanned.sample_rate_hz, scanned.datatype, file.segments()
    datatype = recording.datatype if isinstance(recording, Recording) else None
    is_same = was == (recording.sample_rate_hz, datatype, recording.segments)
    return file.scan(recording) if is_same else None
