"""Arguments and options that several commands share."""

import inspect
import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from bandwatch.cli.console import progress_bar
from bandwatch.errors import BandwatchError
from bandwatch.units import Levels, parse_hz

if TYPE_CHECKING:
    from bandwatch.anomaly.limits.line import LimitLine
    from bandwatch.recordings import Overrides
    from bandwatch.recordings.recording import Recording
    from bandwatch.recordings.sweeps.log import SweepLog
    from bandwatch.survey.notes import Details


def _hertz(text: str) -> float:
    try:
        return parse_hz(str(text))
    except BandwatchError as error:
        raise typer.BadParameter(str(error)) from error


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def _positive(text: str) -> float:
    if (value := _finite(text)) <= 0:
        raise typer.BadParameter("it must be more than 0.")
    return value


def hertz_option(help: str) -> Any:
    return typer.Option(parser=_hertz, metavar="HZ", help=help)


def number_option(unit: str, help: str, *, positive: bool = False) -> Any:
    return typer.Option(parser=_positive if positive else _finite, metavar=unit, help=help)


File = Annotated[Path, typer.Argument(help="A recording.")]
Samples = Annotated[Path, typer.Argument(help="A recording, or a run's folder for its clips.")]
Session = Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER", help="Recordings.")]
ModelPath = Annotated[Path, typer.Option("--model", "-m", help="A model made by `train`.")]
OptionalModel = Annotated[
    Path | None,
    typer.Option("--model", "-m", help="A model made by `train`. With --limit it can be left out."),
]
TrackLog = Annotated[
    Path | None, typer.Option("--track", help="An NMEA or GPX log of where the receiver was.")
]
Csv = Annotated[Path | None, typer.Option("--csv", help="Where to write the table.")]
Start = Annotated[float, number_option("S", "Seconds from the start.")]
Seconds = Annotated[float | None, number_option("S", "Seconds.", positive=True)]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

DEFAULT_LABELS = ["anomaly"]
AnomalyLabels = Annotated[
    list[str] | None,
    typer.Option("--anomaly-label", help="A label that marks anomalies, in place of 'anomaly'."),
]
FalseEvents = Annotated[
    float | None,
    number_option(
        "N", "Sensitivity: the false events an hour to aim at. [default: 2]", positive=True
    ),
]
Calibration = Annotated[float | None, number_option("DB", "What to add to dBFS to get dBm.")]
Rate = Annotated[float | None, hertz_option("The sample rate, such as 250k.")]
Frequency = Annotated[float | None, hertz_option("The centre frequency, such as 433.92M.")]
_Detail = Annotated[str, typer.Option(help="For the report.", show_default=False)]


class Reading(NamedTuple):
    """What a file does not say of itself, or says wrongly."""

    rate: Rate = None
    frequency: Frequency = None
    datatype: Annotated[
        str | None, typer.Option("--format", help="cu8, cs8, cs16, cf32, or a SigMF datatype.")
    ] = None
    swap_iq: Annotated[bool | None, typer.Option(help="Swap I and Q.")] = None
    channel: Annotated[int | None, typer.Option(min=0, help="Of a file with several, from 0.")] = (
        None
    )

    def overrides(self) -> Overrides:
        from bandwatch.recordings import Overrides

        return Overrides(*self)

    def recording(self, path: Path) -> Recording | SweepLog:
        from bandwatch.recordings import open_source

        with progress_bar() as progress:
            return open_source(path, self.overrides(), progress)

    def session(self, paths: list[Path], labels: Path | None = None) -> list[Recording | SweepLog]:
        from bandwatch.recordings import open_session

        with progress_bar() as progress:
            return open_session(paths, self.overrides(), labels, progress)


class Limiting(NamedTuple):
    limit: Annotated[
        str | None,
        typer.Option(
            metavar="LEVEL|FILE",
            help="A limit line: a level such as -60 or -90dBm, or a CSV of frequency and level.",
        ),
    ] = None
    margin: Annotated[
        float | None, number_option("DB", "Take that file as a reference, and allow so much more.")
    ] = None
    limit_detector: Annotated[
        str | None, typer.Option(help="peak, or mean over each frame. [default: peak]")
    ] = None
    limit_rbw: Annotated[float | None, hertz_option("The RBW that the limit holds for.")] = None

    @property
    def path(self) -> Path | None:
        return Path(self.limit) if self.limit and Path(self.limit).is_file() else None

    def line(self, levels: Levels) -> LimitLine | None:
        from bandwatch.job.limits import limit_line

        if self.limit is not None:
            detector = self.limit_detector and self.limit_detector.lower()
            return limit_line(
                self.limit, self.margin, levels=levels, detector=detector, rbw_hz=self.limit_rbw
            )
        if self != Limiting():
            raise BandwatchError("A margin, detector or RBW is that of a limit. Give --limit too.")
        return None


class Reporting(NamedTuple):
    operator: _Detail = ""
    site: _Detail = ""
    position: _Detail = ""
    receiver: _Detail = ""
    antenna: _Detail = ""
    notes: _Detail = ""
    calibration: Calibration = None

    def details(self) -> Details:
        from bandwatch.survey.notes import Details

        return Details(*self)


def with_groups(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Let a command take a named tuple of options as one parameter, which typer cannot."""
    own = inspect.signature(command).parameters
    groups = {name: p.annotation for name, p in own.items() if hasattr(p.annotation, "_fields")}
    flat = [parameter for name, parameter in own.items() if name not in groups]
    for group in groups.values():
        flat += inspect.signature(group).parameters.values()

    def run(**given: Any) -> int | None:
        made = {name: group(*map(given.pop, group._fields)) for name, group in groups.items()}
        return command(**given, **made)

    run.__doc__, run.__annotations__ = command.__doc__, {p.name: p.annotation for p in flat}
    vars(run)["__signature__"] = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])
    return run
