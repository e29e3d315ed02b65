"""A chart for other programs' maps: GeoJSON and KML."""

import json
import math
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

import matplotlib
import numpy as np

from bandwatch.analysis.locating.chart import Chart
from bandwatch.arrays import Floats, Ints
from bandwatch.units import rounded_time

_KML = "http://www.opengis.net/kml/2.2"
_SHADES = 16
_AREA_COLOUR = "40005ed5"  # the reports' orange, as KML has it: opacity, blue, green, red


class _Feature(NamedTuple):
    shape: str  # as both formats name it
    places_deg: Floats  # (points, 2)
    facts: dict[str, Any]

    @property
    def points(self) -> list[list[float]]:
        """Both formats have longitude first."""
        points: list[list[float]] = self.places_deg[:, ::-1].round(7).tolist()
        return points


def write_geojson(chart: Chart, path: Path) -> None:
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": each.shape,
                "coordinates": {"Point": each.points[0], "Polygon": [each.points]}.get(
                    each.shape, each.points
                ),
            },
            "properties": each.facts,
        }
        for each in _features(chart)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")


def write_kml(chart: Chart, path: Path) -> None:
    root = Element("kml", xmlns=_KML)
    document, levels_db = SubElement(root, "Document"), chart.trail.levels_db
    for shade, rgb in enumerate(matplotlib.colormaps["viridis"](np.linspace(0, 1, _SHADES))[:, :3]):
        style = SubElement(document, "Style", id=f"level{shade}")
        blue_first = "".join(f"{round(255 * part):02x}" for part in rgb[::-1])
        SubElement(SubElement(style, "IconStyle"), "color").text = f"ff{blue_first}"
    style = SubElement(document, "Style", id="area")
    SubElement(SubElement(style, "PolyStyle"), "color").text = _AREA_COLOUR
    ends_db = np.fmin.reduce(levels_db, initial=np.inf), np.fmax.reduce(levels_db, initial=-np.inf)
    for feature in _features(chart):
        mark, facts = SubElement(document, "Placemark"), feature.facts
        if facts["kind"] != "reading":
            SubElement(mark, "name").text = facts["kind"]
        if "time_utc" in facts:
            SubElement(SubElement(mark, "TimeStamp"), "when").text = facts["time_utc"]
        if "level_db" in facts:
            shade = round(np.interp(facts["level_db"], ends_db, (0, _SHADES - 1)))
            SubElement(mark, "styleUrl").text = f"#level{shade}"
        elif feature.shape == "Polygon":
            SubElement(mark, "styleUrl").text = "#area"
        extended = SubElement(mark, "ExtendedData")
        for name, value in facts.items():
            SubElement(SubElement(extended, "Data", name=name), "value").text = str(value)
        shape = SubElement(mark, feature.shape)
        if feature.shape == "Polygon":
            shape = SubElement(SubElement(shape, "outerBoundaryIs"), "LinearRing")
        SubElement(shape, "coordinates").text = " ".join(f"{x},{y}" for x, y in feature.points)
    path.write_bytes(tostring(root, "utf-8", xml_declaration=True))


def _stays(places_deg: Floats) -> list[Ints]:
    """The indices of each run of readings from one place, such as a position that was typed."""
    moves = np.flatnonzero((places_deg[1:] != places_deg[:-1]).any(axis=1)) + 1
    return np.split(np.arange(len(places_deg)), moves) if len(places_deg) else []


def _features(chart: Chart) -> Iterator[_Feature]:
    trail, is_placed = chart.trail, chart.trail.is_placed
    for stretch in trail.stretches_deg:
        if len(stays := _stays(stretch)) > 1:
            yield _Feature("LineString", stretch[[stay[0] for stay in stays]], {"kind": "track"})
    ranks_db = np.nan_to_num(trail.levels_db, nan=-np.inf)
    for stay in (each for each in _stays(trail.places_deg) if is_placed[each[0]]):
        index = stay[ranks_db[stay].argmax()]  # the highest, as in the picture and the findings
        facts: dict[str, Any] = {"kind": "reading"}
        if trail.is_dated:
            time = rounded_time(datetime.fromtimestamp(trail.times_s[index], UTC), 3)
            facts["time_utc"] = f"{time:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z"
        if math.isfinite(level_db := float(trail.levels_db[index])):
            facts |= {"level_db": round(level_db, 2), "unit": trail.unit}
        yield _Feature("Point", trail.places_deg[index : index + 1], facts)
    for bearing, ray in zip(chart.bearings, chart.rays_deg, strict=True):
        facts = {"azimuth_deg": bearing.azimuth_deg, "error_deg": bearing.error_deg}
        yield _Feature("LineString", ray, {"kind": "bearing", **facts})
    if crossing := chart.crossing:
        facts = {"kind": "crossing", "description": str(crossing)}
        yield _Feature("Point", np.array([crossing.position]), facts)
        ring = np.concatenate([crossing.outline_deg[:-1], crossing.outline_deg[:1]])
        yield _Feature("Polygon", ring, {"kind": "95% area"})
