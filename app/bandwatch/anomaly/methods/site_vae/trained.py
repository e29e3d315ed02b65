"""The default VAE on BLAS. It scores sooner than on torch, which takes over a second to import."""

import numpy as np

from bandwatch.anomaly.methods.site_vae.network import (
    CONVOLUTIONS,
    FREQUENCY_SHAPE,
    LATENT,
    SiteVae,
)
from bandwatch.arrays import Floats
from bandwatch.dsp.kernel import kernel
from bandwatch.parallel import keep_blas_on_one_core


class TrainedVae(SiteVae):
    def __init__(self, weights: dict[str, Floats]) -> None:
        """Raises ValueError unless the weights are this network's."""
        shapes = {"frequency": FREQUENCY_SHAPE} | {
            f"{name}.{part}": shape
            for name, layer in CONVOLUTIONS.items()
            for part, shape in (("weight", layer.weight_shape), ("bias", (layer.outputs,)))
        }
        if {name: each.shape for name, each in weights.items()} != shapes:
            raise ValueError("These are not the weights of the default VAE.")
        keep_blas_on_one_core()
        self.weights = weights
        self._products = {name: _as_product(weights, name) for name in CONVOLUTIONS}
        matrix, biases = self._products["patches"]
        self._products["patches"] = (
            matrix,
            np.ascontiguousarray(biases + weights["frequency"][:, 0].T, np.float32),
        )

    def judge(self, log_power: Floats, cell_spread: float) -> tuple[Floats, Floats]:
        """As `decode`, from the latent's mean."""
        return self.decode(self.encode(log_power, cell_spread)[..., :LATENT].copy())

    def _embed(self, patches: Floats) -> Floats:
        return _convolved(patches, *self._products["patches"], 1, 1, 0, 0, 1, 1, True)

    def _convolve(self, name: str, hidden: Floats) -> Floats:
        layer = CONVOLUTIONS[name]
        steps = *layer.size, *layer.padding, layer.stride, layer.dilation
        return _convolved(hidden, *self._products[name], *steps, layer.is_rectified)

    @staticmethod
    @kernel
    def _means(hidden: Floats) -> tuple[Floats, Floats]:
        frames, rows, columns, channels = hidden.shape
        down = np.zeros((frames, 1, columns, channels), np.float32)
        across = np.zeros((frames, rows, 1, channels), np.float32)
        for frame in range(frames):
            for row in range(rows):
                for column in range(columns):
                    for c in range(channels):
                        down[frame, 0, column, c] += hidden[frame, row, column, c]
                        across[frame, row, 0, c] += hidden[frame, row, column, c]
        return down / np.float32(rows), across / np.float32(columns)

    @staticmethod
    @kernel
    def _add_context(hidden: Floats, local: Floats, columns: Floats, rows: Floats) -> Floats:
        for frame in range(len(hidden)):
            for row in range(hidden.shape[1]):
                for column in range(hidden.shape[2]):
                    for c in range(hidden.shape[3]):
                        total = local[frame, row, column, c] + columns[frame, 0, column, c]
                        hidden[frame, row, column, c] += max(
                            total + rows[frame, row, 0, c], np.float32(0)
                        )
        return hidden

    @staticmethod
    @kernel
    def _unfold(hidden: Floats, side: int) -> Floats:
        frames, rows, columns, channels = hidden.shape
        out = np.empty((frames, channels // side**2, rows * side, columns * side), np.float32)
        for frame in range(frames):
            for row in range(rows):
                for line in range(channels // side):
                    target = out[frame, line // side, row * side + line % side]
                    for i in range(side):
                        # An unsigned index spares the check for a negative one.
                        channel = np.uint64(line * side + i)
                        for column in range(columns):
                            target[np.uint64(column * side + i)] = hidden[
                                frame, row, column, channel
                            ]
        return out


def _as_product(weights: dict[str, Floats], name: str) -> tuple[Floats, Floats]:
    """A matrix from the channels of each place in a window, and a row of biases."""
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    matrix = weight.transpose(2, 3, 1, 0).reshape(-1, len(bias))
    return np.array(matrix, np.float32, order="C"), np.array(bias[None], np.float32)


@kernel
def _convolved(
    hidden: Floats,
    matrix: Floats,
    biases: Floats,
    height: int,
    width: int,
    row_padding: int,
    column_padding: int,
    stride: int,
    dilation: int,
    is_rectified: bool,
) -> Floats:
    """One product for each frame, whose windows then stay in the cache.

    `biases` has one row, or one for each column.
    """
    frames, rows, columns, channels = hidden.shape
    out_rows = (rows + 2 * row_padding - dilation * (height - 1) - 1) // stride + 1
    out_columns = (columns + 2 * column_padding - dilation * (width - 1) - 1) // stride + 1
    places, least = out_rows * out_columns, np.float32(0 if is_rectified else -np.inf)
    out = np.empty((frames, places, matrix.shape[1]), np.float32)
    row_biases = (np.zeros((out_columns, 1), np.float32) + biases).reshape(-1)
    is_single = height * width == 1  # so that each place is its own window
    padded_shape = rows + 2 * row_padding, (columns + 2 * column_padding) * channels
    padded = np.zeros((0, 0) if is_single else padded_shape, np.float32)
    windows = np.empty((0 if is_single else places, len(matrix)), np.float32)
    # Undilated, each row of a window is one run of values.
    runs, run = (1, width * channels) if dilation == 1 else (width, channels)
    for frame in range(frames):
        if is_single:
            np.dot(hidden[frame].reshape(places, channels), matrix, out[frame])
        else:
            for row in range(rows):
                given, inner = (
                    hidden[frame, row].reshape(-1),
                    padded[row + row_padding][column_padding * channels :],
                )
                for i in range(len(given)):
                    inner[i] = given[i]
            for out_row in range(out_rows):
                for down in range(height):
                    given = padded[out_row * stride + down * dilation]
                    for out_column in range(out_columns):
                        window = windows[out_row * out_columns + out_column]
                        for along in range(runs):
                            source = np.uint64((out_column * stride + along * dilation) * channels)
                            target = np.uint64((down * runs + along) * run)
                            for i in range(np.uint64(run)):
                                window[target + i] = given[source + i]
            np.dot(windows, matrix, out[frame])
        for line in out[frame].reshape(out_rows, -1):
            for i in range(len(line)):
                line[i] = max(line[i] + row_biases[i], least)
    return out.reshape(frames, out_rows, out_columns, -1)
