"""The command that lists, names, merges and splits emitters."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import notify, progress_bar
from bandwatch.cli.options import Reading, Session, number_option
from bandwatch.errors import BandwatchError
from bandwatch.units import counted, format_frequency, format_hz


def emitters(
    paths: Session,
    model_path: Annotated[
        Path | None,
        typer.Option("--model", "-m", help="Scan with this, and save that in place of any other."),
    ] = None,
    numbers: Annotated[
        list[int] | None,
        typer.Option("--emitter", min=1, help="One to name, by its number. Several are merged."),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call it.")] = None,
    start: Annotated[float, number_option("S", "Split off its events from this time on.")] = 0,
    duration: Annotated[
        float | None, number_option("S", "And only for so long.", positive=True)
    ] = None,
    *,
    reading: Reading,
) -> None:
    """List the emitters of a run or of recordings; or name, merge or split them."""
    from bandwatch import api
    from bandwatch.job.emitters import assign_emitters, scanned_jobs
    from bandwatch.survey.survey import owners, ranked_emitters, rhythm_of

    if bool(numbers) != (name is not None) or ((start or duration) and not numbers):
        raise BandwatchError("Give both --emitter and --name, or neither to see the numbers.")
    model = api.load_model(model_path) if model_path else None
    with progress_bar() as progress:
        jobs = scanned_jobs(paths, reading.overrides(), model, progress)
    if numbers and name is not None:
        assign_emitters(jobs, numbers, name, (start, start + (duration or float("inf"))))
    surveys = [job.survey for job in jobs if job.survey]
    for survey in surveys:
        notify([*survey.scan.source.notices, *survey.scan.notices], survey.scan.source.name)
    ranked, owner = ranked_emitters(surveys), owners(surveys)
    for number, emitter in enumerate(ranked, 1):
        bin_hz = owner(emitter.clearest).scan.model.tuning.bin_hz
        print(
            number,
            " to ".join(format_frequency(hz, bin_hz) for hz in emitter.centers_hz),
            f"{format_hz(emitter.clearest.bandwidth_hz, digits=3)} wide",
            owner(emitter.clearest).levels.format(emitter.peak_dbfs, 0),
            counted(len(emitter.events), "event") + rhythm_of(emitter, owner),
            emitter.name or emitter.clearest.reason,
            sep="\t",
        )
    notify([] if ranked else ["There are no emitters."])
