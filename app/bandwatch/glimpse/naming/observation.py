"""All that is measured of one window of a signal, before the agent glimpses it."""

from dataclasses import dataclass

import numpy as np

from bandwatch.arrays import Floats
from bandwatch.glimpse.naming.excerpt import Excerpt, strongest_windows
from bandwatch.glimpse.naming.lines import Echo, echo
from bandwatch.glimpse.naming.outlines import Outline
from bandwatch.glimpse.naming.traits import Traits, traits_of
from bandwatch.glimpse.results import View

_ONLY_A_CARRIER = 0.8  # of the power


@dataclass(frozen=True)
class Observation:
    whole_view: View
    whole: Traits
    core_view: View
    core: Traits
    echo: Echo  # over all of the excerpt, at the rate of `whole_view`
    context: Floats

    @property
    def features(self) -> Floats:
        lag, prominence, correlation, recurrence, *_ = self.echo
        zoom = self.whole_view.width_hz / self.core_view.width_hz
        offset = (
            abs(self.core_view.center_hz - self.whole_view.center_hz) / self.whole_view.width_hz
        )
        # Real OFDM has longer symbols than are worth simulating, so these stop growing.
        echoes = np.log(
            np.minimum([lag, prominence + 1, recurrence.prominence + 1], (600, 300, 100))
        )
        own = [*echoes, correlation, np.log(zoom), offset]
        return np.concatenate(
            [self.whole.features, self.core.features, self.context, own], dtype="f4"
        )

    @property
    def glimpsed(self) -> View:
        """A core that is only a carrier has no spectral correlation to speak of."""
        return self.whole_view if self.core.carrier.coherence > _ONLY_A_CARRIER else self.core_view


def observe(outline: Outline, excerpt: Excerpt, most: int) -> list[Observation]:
    """Of so many windows at most. A view that has fewer than the other lends its own again."""
    wholes, cores = (
        [(view, traits_of(view.samples)) for view in strongest_windows(each, most)]
        for each in (excerpt.whole, excerpt.core)
    )
    found = echo(excerpt.whole.samples)
    return [
        Observation(*wholes[i % len(wholes)], *cores[i % len(cores)], found, outline.context)
        for i in range(max(len(wholes), len(cores)))
    ]
