"""The command that sweeps."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import progress_bar, show, stopping, tell
from bandwatch.cli.radio_options import Device, Duration, RadioOptions, SweepOptions
from bandwatch.errors import RadioError
from bandwatch.units import counted, format_seconds


def sweep(
    device: Device,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The log: NAME.sweeps, or rtl_power's NAME.csv.")
    ],
    duration: Duration = None,
    *,
    span: SweepOptions,
    radio: RadioOptions,
) -> None:
    """Sweep a band wider than the radio, and log each sweep. Ctrl-C stops."""
    from bandwatch.job import sweeping

    request = span.request(radio.frequency)
    with stopping() as stopped, progress_bar() as progress:
        swept = sweeping.sweep(
            device,
            request,
            output,
            duration,
            radio.settings(),
            stop=stopped,
            on_notice=tell,
            progress=progress,
        )
    speed_hz_s = len(swept.grid.swept) * swept.grid.bin_hz / swept.sweep_s
    show(
        f"{swept.path}: {counted(swept.sweep_count, 'sweep')} of {swept.grid}, each of "
        f"{format_seconds(swept.sweep_s)} ({speed_hz_s / 1e6:,.0f} MHz/s), with "
        f"{counted(swept.gap_count + swept.is_radio_lost, 'gap')}"
    )
    if swept.is_radio_lost:
        raise RadioError("Radio lost when the sweep ended. Check its cable.")
