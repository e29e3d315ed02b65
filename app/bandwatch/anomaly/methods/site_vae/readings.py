"""The two readings that give the VAE the time scale and the resolution that it lacks."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bandwatch.anomaly.features.envelope import Envelope
from bandwatch.anomaly.features.geometry import COLUMNS, Geometry
from bandwatch.anomaly.features.normal_lines import NormalLines
from bandwatch.anomaly.features.occupancy import ENDLESS_FRAMES, NormalOccupancy, occupied
from bandwatch.anomaly.features.pulses import WIDTHS, pulse_readings_db
from bandwatch.anomaly.features.shapes import FloorDb, RelativeCells, Residuals
from bandwatch.anomaly.methods.scorer import Features
from bandwatch.anomaly.scores import FrameLines
from bandwatch.arrays import Floats

_PULSES_ALIKE = 1 / 32  # of the band


@dataclass(frozen=True)
class NormalReadings:
    """Blank cells must be 1 in every `relative`."""

    geometry: Geometry
    pulses: Envelope
    lines: NormalLines
    occupancy: NormalOccupancy

    @classmethod
    def fit(
        cls,
        relative: RelativeCells,
        normal: Features,
        geometry: Geometry,
        occupancy: NormalOccupancy,
    ) -> Self:
        pulses = Envelope.fit(pulse_readings_db(relative), _PULSES_ALIKE)
        return cls(geometry, pulses, NormalLines.fit(normal.lines_db, geometry), occupancy)

    @classmethod
    def from_arrays(cls, arrays: dict[str, Floats], geometry: Geometry, floor_db: FloorDb) -> Self:
        """Raises ValueError for an array of the wrong size."""
        pulses = Envelope(*arrays["pulses"].reshape(2, len(WIDTHS) * COLUMNS))
        usual_db, spread_db, wander = arrays["lines"].reshape(3, geometry.line_bins)
        lines = NormalLines(Envelope(usual_db, spread_db), wander)
        # A model that did not measure these raises nothing by length.
        longest_frames = arrays.get("longest", np.full(COLUMNS, ENDLESS_FRAMES, np.float32))
        idle_db = arrays.get("idle", floor_db).reshape(geometry.bins)
        return cls(
            geometry, pulses, lines, NormalOccupancy(idle_db, longest_frames.reshape(COLUMNS))
        )

    def arrays(self) -> dict[str, Floats]:
        pulses, lines = self.pulses, self.lines.envelope
        return {
            "pulses": np.stack([pulses.usual_db, pulses.spread_db]),
            "lines": np.stack([lines.usual_db, lines.spread_db, self.lines.wander]),
            "idle": self.occupancy.idle_db,
            "longest": self.occupancy.longest_frames,
        }

    def residuals(self, relative: RelativeCells, batch: Features) -> list[Residuals]:
        return [
            self.pulses.residuals(pulse_readings_db(relative)),
            self.lines.residuals(batch.lines_db, batch.levels_db, self.geometry),
        ]

    def frame_lines(self, residuals: Residuals, batch: Features) -> FrameLines:
        occupancy = occupied(batch.floors_db, batch.levels_db, self.occupancy.idle_db)
        return FrameLines(residuals, batch.floors_db, occupancy)

    def covering(self, relative: RelativeCells, added: Features, most: list[float]) -> Self:
        """So that none of these frames has a residual over `most`, which is one for each."""
        pulses = self.pulses.covering(pulse_readings_db(relative), most[0])
        lines = self.lines.covering(added.lines_db, most[1], self.geometry)
        return replace(self, pulses=pulses, lines=lines)
