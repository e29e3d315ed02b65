"""The command that sweeps."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import progress_bar, show
from bandwatch.cli.options import hertz_option
from bandwatch.cli.radio import Device, Duration, RadioOptions, stopping, tell
from bandwatch.dsp.bands import Band
from bandwatch.errors import RadioError
from bandwatch.units import counted, format_seconds


def sweep(
    device: Device,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The log: NAME.sweeps, or rtl_power's NAME.csv.")
    ],
    start: Annotated[float | None, hertz_option("The lowest frequency.")] = None,
    stop: Annotated[float | None, hertz_option("The highest.")] = None,
    span: Annotated[float | None, hertz_option("Or this much around --frequency.")] = None,
    band: Annotated[
        list[str] | None, typer.Option(help="Or a band of the band plan, by name.")
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="HZ-HZ", help="Or these, such as 400M-470M."),
    ] = None,
    rbw: Annotated[
        float | None, hertz_option("The resolution. By default it suits the span.")
    ] = None,
    detector: Annotated[str, typer.Option(help="mean or peak.")] = "mean",
    duration: Duration = None,
    *,
    radio: RadioOptions,
) -> None:
    """Sweep a band wider than the radio, and log each sweep. Ctrl-C stops."""
    from bandwatch.job import sweeping
    from bandwatch.radio.hops import SweepRequest, parse_ranges
    from bandwatch.recordings.band_plan import band_named

    ranges_hz: list[Band] = [each for text in ranges or () for each in parse_ranges(text)]
    ranges_hz += [each for name in band or () for each in band_named(name)]
    if start is not None and stop is not None:
        ranges_hz.append((start, stop))
    if span is not None and radio.frequency is not None:
        ranges_hz.append((radio.frequency - span / 2, radio.frequency + span / 2))
    halves = (start, stop), (span, radio.frequency)
    if not ranges_hz or any(pair.count(None) == 1 for pair in halves):
        raise RadioError("Give --start and --stop, --frequency and --span, --band or --range.")
    request = SweepRequest(ranges_hz, rbw, detector.lower())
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
