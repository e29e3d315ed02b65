"""Arguments and options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from bandwatch.errors import BandwatchError
from bandwatch.units import parse_hz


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
Session = Annotated[list[Path], typer.Argument(metavar="FILE_OR_FOLDER...", help="Recordings.")]
ModelPath = Annotated[Path, typer.Option("--model", "-m", help="A model made by `train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]

Rate = Annotated[float | None, hertz_option("The sample rate, such as 250k.")]
Frequency = Annotated[float | None, hertz_option("The centre frequency, such as 433.92M.")]
Format = Annotated[
    str | None, typer.Option("--format", help="cu8, cs8, cs16, cf32, or a SigMF datatype.")
]
Swap = Annotated[bool | None, typer.Option("--swap-iq/--no-swap-iq", help="Swap I and Q.")]
Channel = Annotated[int | None, typer.Option(min=0, help="Of a file with several, from 0.")]

AnomalyLabels = Annotated[
    list[str] | None,
    typer.Option("--anomaly-label", help="A label that marks anomalies, in place of 'anomaly'."),
]
FalseEvents = Annotated[
    float | None,
    number_option("N", "Sensitivity, as false events an hour. [default: 2]", positive=True),
]
Calibration = Annotated[float | None, number_option("DB", "What to add to dBFS to get dBm.")]
Detail = Annotated[str, typer.Option(help="For the report.", show_default=False)]
