"""Commands that add to a model, and list those that are kept."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli import options
from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import ModelPath, Reading, Session, number_option
from bandwatch.errors import BandwatchError

_LISTED_EVENTS = 50  # of each recording


def add_normal(
    paths: Session,
    model_path: ModelPath,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="Where to write the revision. Without it, only look."),
    ] = None,
    start: Annotated[float | None, number_option("S", "Of a stretch to add.")] = None,
    duration: Annotated[float | None, number_option("S", "Of that stretch.", positive=True)] = None,
    check: Annotated[
        list[Path] | None, typer.Option(help="Another recording in which to see what would go.")
    ] = None,
    anomaly_labels: options.AnomalyLabels = None,
    *,
    reading: Reading,
) -> None:
    """Add recordings, or a stretch of one, to a model's normal, and list the events that go."""
    from bandwatch import api

    check_outputs([], [*paths, *(check or [])], output)
    if output and output.exists() and output.samefile(model_path):
        raise BandwatchError("Give the revision another name, so that it can be undone.")
    model, recordings = api.load_model(model_path), reading.session(paths)
    checked, span = reading.session(check) if check else [], None
    if start is not None or duration is not None:
        if len(recordings) > 1:
            raise BandwatchError("A stretch is of one recording. Name only that.")
        samples = api.sample_range(recordings[0], start or 0, duration)
        checked, span = [*recordings, *checked], (samples.start, samples.stop)
    for recording in recordings:
        notify(recording.notices, recording.name)
        if not span and recording.fingerprint() in model.fingerprints:
            notify(["The model has learned from it already."], recording.name)
    with progress_bar() as progress:
        proposal = api.add_to_normal(
            model,
            recordings,
            span=span,
            check=[api.scan(recording, model, progress=progress) for recording in checked],
            anomaly_labels=anomaly_labels or options.DEFAULT_LABELS,
            progress=progress,
        )
    for change in proposal.changes:
        for word, events in (("Goes", change.gone), ("Stays", change.staying)):
            for event in events[:_LISTED_EVENTS]:
                print(f"{word}: {proposal.describe(change, event)}")
            if more := len(events[_LISTED_EVENTS:]):
                print(f"{word}: {more:,} more in {change.name}")
    print(proposal.summary)
    if output is None:
        print("Nothing was changed. Give --output to write the revision.")
        return
    api.save_model(proposal.model, output)
    print(proposal.model.describe(), proposal.model.expectation, sep="\n")


def models(
    file: Annotated[Path | None, typer.Argument(help="List only those that fit this.")] = None,
    folder: Annotated[
        Path | None,
        typer.Option(exists=True, file_okay=False, help="In place of the window's own."),
    ] = None,
    *,
    reading: Reading,
) -> None:
    """List the models that the window has kept, newest first."""
    from bandwatch.job.library import list_models, models_folder

    source = reading.recording(file) if file else None
    kept = [each for each in list_models(folder) if source is None or each.fits(source)]
    for each in kept:
        profile = each.profile
        print(
            each.site,
            profile.tuning,
            each.date,
            each.heard,
            f"revision {profile.revision}",
            each.path,
            sep="\t",
        )
    if not kept:
        fitting = f" that fits {source.name}" if source else ""
        notify([f"{folder or models_folder()} has no model{fitting}."])
