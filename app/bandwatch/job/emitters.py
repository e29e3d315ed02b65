"""Naming the emitters of a whole session, by the numbers that its report gives them."""

from collections.abc import Collection, Sequence
from pathlib import Path

from bandwatch.anomaly.model import Model
from bandwatch.errors import BandwatchError
from bandwatch.job.job import Job
from bandwatch.job.opening import session_jobs
from bandwatch.job.scanning import scan
from bandwatch.progress import Progress
from bandwatch.recordings import Overrides
from bandwatch.survey.survey import ranked_emitters
from bandwatch.units import counted


def scanned_jobs(
    paths: Sequence[Path], overrides: Overrides, model: Model | None, progress: Progress
) -> list[Job]:
    """Each with its saved scan, or else with one by `model`, which takes its place."""
    jobs = session_jobs(paths, overrides, progress)
    if model:  # all are scanned first, so that a failure leaves no session of two models
        scans = [scan(job.source, model, progress=progress) for job in jobs]
        for job, each in zip(jobs, scans, strict=True):
            job.save_scan(each)
    for job in jobs:
        if job.survey is None:
            raise BandwatchError(f"{job.source.name} has no saved scan. Give a model with -m.")
    return jobs


def assign_emitters(
    jobs: Sequence[Job], numbers: Collection[int], name: str, span_s: tuple[float, float]
) -> None:
    """Make one emitter of these ones' events that start within `span_s` of their recording."""
    ranked = ranked_emitters([job.survey for job in jobs if job.survey])
    if max(numbers) > len(ranked):
        raise BandwatchError(
            f"There is no emitter {max(numbers)}: the scan has {counted(len(ranked), 'emitter')}."
        )
    chosen = {id(event) for number in numbers for event in ranked[number - 1].events}
    shares = [
        (job, own, [e for e in own if span_s[0] <= job.survey.scan.start_s(e) < span_s[1]])
        for job in jobs
        if job.survey and (own := [e for e in job.survey.events if id(e) in chosen])
    ]
    if not any(events for *_, events in shares):
        raise BandwatchError("None of that emitter's events starts in that stretch.")
    for job, own, events in shares:
        job.assign(events, name, among=own)
