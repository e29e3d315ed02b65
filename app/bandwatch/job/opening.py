"""Opening recordings, sessions, earlier runs and the demo site, each with the work saved for it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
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
from bandwatch.survey.notes import Details
from bandwatch.survey.survey import Survey
from bandwatch.units import Levels


@dataclass
class Opened:
    jobs: list[Job] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    question: Question | None = None  # with one, nothing was opened
    eventless: Scan | None = None  # of a run, which can be shown before `with_events` has run


def open_job(
    path: Path | str, overrides: Overrides | None = None, progress: Progress = silent
) -> Job:
    """A recording or a run's folder, with any scan, verdicts and notes that were saved for it."""
    if is_run(Path(path)):
        job, scan = _run_job(Path(path))
        job.survey = with_events(job, scan)
        return job
    return _recording_job(open_source(_recording_path(Path(path)), overrides, progress))


def session_jobs(paths: Sequence[Path], overrides: Overrides, progress: Progress) -> list[Job]:
    """Of runs, or of recordings and folders of them. The first that cannot be opened raises."""
    if all(map(is_run, paths)):
        return [open_job(path) for path in paths]
    listing = list_session(map(_recording_path, paths), progress)
    jobs = [open_job(path, overrides, progress) for path in listing.paths]
    jobs[0].source.notices += listing.notices
    return jobs


def with_events(job: Job, scan: Scan) -> Survey:
    """A long run has so many that they take a moment."""
    assert job.file is not None
    return Survey(replace(scan, events=job.file.events(scan.samples)), job.notes).prepared()


def open_with_levels(
    path: Path, overrides: Overrides, progress: Progress, calibration_db: float | None = None
) -> tuple[Source, Levels]:
    """A recording, a sweep log or a run, to be measured and nothing more."""
    given = Details(calibration_db=calibration_db)
    if is_run(path):
        source, file = open_run(path)
        return source, file.details().updated(given).levels(source)
    source = open_source(path, overrides, progress)
    return source, given.levels(source)


def reopen(path: Path | str, overrides: Overrides | None = None) -> Survey:
    """The folder of a live run, or a recording whose scan was saved."""
    job = open_job(path, overrides)
    if job.survey is None:
        raise BandwatchError(f"{job.source.name} has no saved scan. Use `scan --report` instead.")
    return job.survey


def open_jobs(
    paths: Sequence[Path],
    given: Overrides,
    answers: Overrides | None = None,
    progress: Progress = silent,
) -> Opened:
    """`given` holds for every file, and `answers` for those that cannot do without."""
    if is_run(paths[0]):
        job, scan = _run_job(paths[0])
        return Opened([job], eventless=scan)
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


def _run_job(path: Path) -> tuple[Job, Scan]:
    source, file = open_run(path)
    job, scan = Job(source, file, file.notes()), file.scan(source, has_events=False)
    job.take_scores(scan)
    return job, scan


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
    if len(track := file.track()):
        recording.track = track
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
