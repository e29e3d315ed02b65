"""What the user has picked out on the waterfall."""

from dataclasses import dataclass
from typing import Self

from bandwatch.anomaly.events.event import Event
from bandwatch.dsp.bands import Band, shifted
from bandwatch.sources.labels import Label
from bandwatch.sources.source import Source


@dataclass(frozen=True)
class Selection:
    """A time and a band, and the event or label that it was taken from."""

    samples: range
    band_hz: Band | None = None  # absolute; None for the whole span
    event: Event | None = None
    label: Label | None = None
    is_drawn: bool = False  # dragged out by the user

    @classmethod
    def of_event(cls, event: Event) -> Self:
        return cls(range(event.start, event.stop), event.band_hz, event=event)

    @classmethod
    def of_label(cls, label: Label, source: Source) -> Self:
        origin_hz = source.segment_at(label.start).origin_hz
        band_hz = label.offsets_hz and shifted(label.offsets_hz, origin_hz)
        return cls(range(label.start, label.stop), band_hz, label=label)

    def offsets_hz(self, source: Source) -> Band | None:
        """Its band as a label holds it: from the tuning at its start."""
        return self.band_hz and shifted(
            self.band_hz, -source.segment_at(self.samples.start).origin_hz
        )
