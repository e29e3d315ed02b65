"""The command that demodulates."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import Reading, Samples, Seconds, Start, hertz_option, number_option
from bandwatch.units import format_seconds


def listen(
    file: Samples,
    mode: Annotated[str, typer.Option(help="am, nfm, wfm, usb, lsb or cw.")],
    at: Annotated[float, hertz_option("The carrier, or the suppressed carrier.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The WAV file to write.")],
    bandwidth: Annotated[float | None, hertz_option("By default it suits the mode.")] = None,
    squelch: Annotated[float | None, number_option("DBFS", "Silence under this power.")] = None,
    start: Start = 0,
    duration: Seconds = None,
    *,
    reading: Reading,
) -> None:
    """Demodulate one signal to mono sound."""
    from bandwatch.analysis.spectrum import sample_range
    from bandwatch.job import listening
    from bandwatch.job.opening import open_with_levels

    check_outputs([output], [file])
    with progress_bar() as progress:
        source, _ = open_with_levels(file, reading.overrides(), progress)
        notify(source.notices, source.name)
        length_s = listening.listen(
            source,
            mode,
            at,
            output,
            sample_range(source, start, duration),
            bandwidth_hz=bandwidth,
            squelch_dbfs=squelch,
            progress=progress,
        )
    print(f"{output}: {format_seconds(length_s)} of sound")
