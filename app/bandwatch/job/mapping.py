"""Charting a job, and writing the chart."""

from collections.abc import Sequence
from pathlib import Path

from bandwatch.analysis.locating.bearings import Bearing, bearings_on
from bandwatch.analysis.locating.chart import Chart, Trail
from bandwatch.dsp.bands import Band
from bandwatch.errors import BandwatchError
from bandwatch.files import replacing
from bandwatch.job.job import Job
from bandwatch.progress import Progress, silent
from bandwatch.recordings.outputs import check_outputs

MAP_KINDS = {".geojson": "GeoJSON", ".kml": "KML", ".png": "Picture"}


def chart(
    job: Job,
    band_hz: Band | None = None,
    bearings: Sequence[Bearing] = (),
    progress: Progress = silent,
) -> Chart:
    """The power in that band, or the whole span, along its track; with its bearings and these."""
    source, details, trail = job.source, job.notes.details, Trail()
    if len(track := details.track(source)):
        trail = Trail.measured(
            source, job.samples, track, band_hz, details.levels(source), progress
        )
    return Chart(trail, [*bearings_on(job.notes.bearings, band_hz), *bearings])


def check_map_name(path: Path) -> None:
    if path.suffix.lower() not in MAP_KINDS:
        raise BandwatchError(f"A map's name ends in one of {', '.join(MAP_KINDS)}.")


def require_places(chart: Chart) -> None:
    if not len(chart.places_deg):
        raise BandwatchError("There is no position to show. Give a track, a position or bearings.")


def write_map(chart: Chart, path: Path | str) -> None:
    """GeoJSON, KML or PNG, as the name ends."""
    from bandwatch.reports import map_files
    from bandwatch.reports.map import picture

    check_map_name(path := Path(path))
    check_outputs([path])
    require_places(chart)
    with replacing(path) as draft:
        match path.suffix.lower():
            case ".geojson":
                map_files.write_geojson(chart, draft)
            case ".kml":
                map_files.write_kml(chart, draft)
            case _:
                draft.write_bytes(picture(chart))
