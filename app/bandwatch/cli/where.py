"""The command that maps."""

from pathlib import Path
from typing import Annotated

import typer

from bandwatch.cli.console import check_outputs, notify, progress_bar
from bandwatch.cli.options import Reading, TrackLog, hertz_option


def where(
    path: Annotated[Path | None, typer.Argument(help="A run's folder, or a recording.")] = None,
    track: TrackLog = None,
    at: Annotated[float | None, hertz_option("The signal. By default, the whole span.")] = None,
    bandwidth: Annotated[float, hertz_option("Around --at.")] = 12.5e3,
    bearings: Annotated[
        list[str] | None,
        typer.Option("--bearing", help="From true north, such as '75+-5 from 52.3702, 4.8952'."),
    ] = None,
    outputs: Annotated[
        list[Path] | None, typer.Option("--output", "-o", help="A .geojson, .kml or .png to write.")
    ] = None,
    *,
    reading: Reading,
) -> None:
    """Map a signal's level along a track, and find where bearings cross."""
    from bandwatch import api
    from bandwatch.job.mapping import check_map_name, require_places

    for output in outputs or ():
        check_map_name(output)
    check_outputs(outputs or [], [path, track])
    if not bandwidth > 0:
        raise typer.BadParameter("--bandwidth must be more than 0.")
    given = [api.Bearing.parse(text) for text in bearings or ()]
    log = api.read_position_log(track) if track else None
    chart = api.Chart(api.Trail.of_log(log) if log else api.Trail(), given)
    if path:
        with progress_bar() as progress:
            job = api.open_job(path, reading.overrides(), progress)
            notify(job.source.notices, job.source.name)
            if log:
                job.source.track = api.track_from(log, job.source)
            band_hz = None if at is None else (at - bandwidth / 2, at + bandwidth / 2)
            chart = api.chart(job, band_hz, given, progress)
    require_places(chart)
    print(*chart.findings or [f"The track starts at {chart.ground.origin}."], sep="\n")
    for output in outputs or ():
        api.write_map(chart, output)
