"""The default VAE: it rebuilds a frame as the site would normally look.

Its latent is a 16 x 16 map, so it keeps where things are. It trains on frames with synthetic
anomalies added and has to rebuild them without, so a foreign signal is what it leaves out. A second
head gives the odds that a patch holds one, which say where noise attention deserves weight.

Only its wiring is here, for arrays of either kind: torch's in training, and NumPy's in scoring.
"""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from bandwatch.anomaly.features.geometry import COLUMNS, PATCH, ROWS
from bandwatch.anomaly.features.shapes import RelativeCells
from bandwatch.anomaly.methods.site_vae.synthesizer import STRENGTHS_DB
from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel

LATENT = 8  # channels
_VIEWS, _PATCH_WIDTH, _WIDTH = 3, 16, 32  # likewise
_SIDE = 2 * PATCH  # cells along the square that each place in the latent stands for
_PRIOR_LOG_ODDS = -4  # foreign signals are rare
_NOISE_SIGMA = 0.7  # what one standard deviation of noise reads in the sharp view
_SHARP_LIMIT, _RIDGE_LIMIT = 3, 4  # beyond which the whole-range view takes over
_CONTEXTS = {"context.0": 1, "context.1": 2}  # and the dilation of each


class Convolution(NamedTuple):
    inputs: int
    outputs: int
    size: tuple[int, int] = 1, 1
    padding: tuple[int, int] = 0, 0
    stride: int = 1
    dilation: int = 1
    is_rectified: bool = False

    @property
    def weight_shape(self) -> tuple[int, ...]:
        return self.outputs, self.inputs, *self.size


def _context(name: str, dilation: int) -> dict[str, Convolution]:
    return {
        f"{name}.nearby": Convolution(_WIDTH, _WIDTH, (3, 3), (dilation, dilation), 1, dilation),
        f"{name}.columns": Convolution(_WIDTH, _WIDTH, (1, 3), (0, 1)),
        f"{name}.rows": Convolution(_WIDTH, _WIDTH, (3, 1), (1, 0)),
    }


# By the names that their weights have in a model's file.
CONVOLUTIONS = {
    "patches": Convolution(_VIEWS, _PATCH_WIDTH, (PATCH, PATCH), stride=PATCH, is_rectified=True),
    "reduce": Convolution(_PATCH_WIDTH, _WIDTH, (4, 4), (1, 1), 2, is_rectified=True),
    **{name: each for context in _CONTEXTS.items() for name, each in _context(*context).items()},
    "posterior": Convolution(_WIDTH, 2 * LATENT),
    "expand": Convolution(LATENT, _WIDTH, (3, 3), (1, 1), is_rectified=True),
    "rebuild": Convolution(_WIDTH, _SIDE**2),
    "judge": Convolution(_WIDTH, 4 * len(STRENGTHS_DB)),
}
# What is normal depends on frequency, which a convolution cannot otherwise see.
FREQUENCY_SHAPE = _PATCH_WIDTH, 1, COLUMNS // PATCH


@kernel
def lifted(relative: RelativeCells, cell_spread: float) -> RelativeCells:
    """With noise's own spread added, or its deep nulls would swamp equation 9."""
    given, out = relative.ravel(), np.empty(relative.size, np.float32)
    for i in range(len(out)):
        out[i] = (given[i] + np.float32(cell_spread)) / np.float32(1 + cell_spread)
    return out.reshape(relative.shape)


class SiteVae(ABC):
    """Each hidden map is (frames, rows, columns, channels)."""

    def encode(self, log_power: Floats, cell_spread: float) -> Any:
        """The latent's mean, and then its log variance."""
        hidden = self._embed(_views(log_power, _NOISE_SIGMA * (1 + cell_spread) / cell_spread))
        hidden = self._convolve("reduce", hidden)
        for name in _CONTEXTS:  # what lies nearby, and what the whole of each row and column holds
            local = self._convolve(f"{name}.nearby", hidden)
            down, across = self._means(local)
            columns = self._convolve(f"{name}.columns", down)
            hidden = self._add_context(
                hidden, local, columns, self._convolve(f"{name}.rows", across)
            )
        return self._convolve("posterior", hidden)

    def decode(self, latent: Any) -> tuple[Any, Any]:
        """The rebuilt log power, (frames, ROWS, COLUMNS); and the log odds of a foreign signal,
        (frames, strengths, patch rows, patch columns).
        """
        hidden = self._convolve("expand", latent)
        rebuilt = self._unfold(self._convolve("rebuild", hidden), _SIDE)[:, 0]
        return rebuilt, self._unfold(self._convolve("judge", hidden), 2) + _PRIOR_LOG_ODDS

    @abstractmethod
    def _embed(self, patches: Floats) -> Any:
        """The first convolution, with `frequency` in its bias. The patches come ready cut."""

    @abstractmethod
    def _convolve(self, name: str, hidden: Any) -> Any: ...

    @abstractmethod
    def _means(self, hidden: Any) -> tuple[Any, Any]:
        """Down each column and across each row, as maps of one row and of one column."""

    @abstractmethod
    def _add_context(self, hidden: Any, local: Any, columns: Any, rows: Any) -> Any:
        """The first map, plus the rectified sum of the others."""

    @abstractmethod
    def _unfold(self, hidden: Any, side: int) -> Any:
        """(frames, maps, rows x side, columns x side): a square from each place's channels."""


@kernel
def _views(log_power: Floats, sharpness: float) -> Floats:
    """Each patch's cells in three views: all levels; those just around the noise; thin ridges."""
    views = np.empty(
        (len(log_power), ROWS // PATCH, COLUMNS // PATCH, PATCH, 3 * PATCH), np.float32
    )
    out = np.empty((COLUMNS, 3), np.float32)
    line = out.reshape(COLUMNS // PATCH, 3 * PATCH)
    sharp, zero = np.empty(COLUMNS + 4, np.float32), np.float32(0)
    for frame in range(len(log_power)):
        for row in range(ROWS):
            levels, patches = log_power[frame, row], views[frame, row // PATCH]
            for c in range(COLUMNS):
                sharp[c + 2] = levels[c] * np.float32(sharpness)
            sharp[:2], sharp[-2:] = sharp[2], sharp[-3]
            for c in range(COLUMNS):
                ridge = sharp[c + 2] - max(sharp[c], sharp[c + 4], zero)
                out[c, 0] = levels[c] / np.float32(2)
                out[c, 1] = min(
                    max(sharp[c + 2], np.float32(-_SHARP_LIMIT)), np.float32(_SHARP_LIMIT)
                )
                out[c, 2] = min(max(ridge, zero), np.float32(_RIDGE_LIMIT))
            for patch in range(COLUMNS // PATCH):
                for i in range(3 * PATCH):
                    patches[patch, row % PATCH, i] = line[patch, i]
    return views.reshape(len(log_power), ROWS // PATCH, COLUMNS // PATCH, -1)
