"""The agent at work: searching a window or a recording for a target, and naming a signal."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bandwatch.arrays import Samples
from bandwatch.dsp.reblock import reblock
from bandwatch.errors import BandwatchError
from bandwatch.glimpse.features import PATCH_FEATURES
from bandwatch.glimpse.measuring import carrier_hz, symbol_rate_hz
from bandwatch.glimpse.naming.identify import identify
from bandwatch.glimpse.naming.network import Namer
from bandwatch.glimpse.network import Network, Policy, likeliest
from bandwatch.glimpse.results import (
    MIN_SAMPLES,
    TARGETS,
    WINDOW_SAMPLES,
    Glimpse,
    Identification,
    Search,
    View,
)
from bandwatch.glimpse.weights import SHIPPED_NAMER, SHIPPED_WEIGHTS, load_network
from bandwatch.glimpse.window import SearchWindow
from bandwatch.parallel import keep_blas_on_one_core

_BATCH_WINDOWS = 32


class Agent:
    """Takes complex64 IQ or float32 real samples. Deterministic; threads may share one."""

    def __init__(self, weights: Path = SHIPPED_WEIGHTS, namer: Path = SHIPPED_NAMER) -> None:
        torch.set_num_threads(1)  # its ops are too small to share out, and callers use every core
        keep_blas_on_one_core()
        self._network, self._namer_path = load_network(Network(), weights), namer

    @cached_property
    def _namer(self) -> Namer:
        return load_network(Namer(), self._namer_path)

    def search(self, samples: Samples, sample_rate_hz: float, target: str) -> Search:
        """Search for one target. Of more than a window, the likeliest window is returned."""
        searches = self.scan([samples], sample_rate_hz, target)
        return max(searches, key=lambda search: search.probability)

    def scan(
        self, blocks: Iterable[Samples], sample_rate_hz: float, target: str
    ) -> Iterator[Search]:
        """Search each window of 25,600 samples in turn, whatever the size of the blocks."""
        target = _known_target(target)
        pieces = _pieces(blocks)
        while batch := list(islice(pieces, _BATCH_WINDOWS)):
            windows = [SearchWindow(samples, sample_rate_hz) for *_, samples in batch]
            searches = self.search_windows(windows, [target] * len(windows))
            for (start, count, _), search in zip(batch, searches, strict=True):
                yield replace(search, start_sample=start, sample_count=count)

    def identify(
        self,
        samples: Samples,
        sample_rate_hz: float,
        at_hz: float | None = None,
        dc_hz: float = 0,
        is_clipped: bool = False,
    ) -> Identification:
        """Name the signal at `at_hz`, or else the strongest. The receiver was tuned to `dc_hz`."""
        _require_enough(len(samples))
        return identify(
            self._namer, self.search_for_all, samples, sample_rate_hz, at_hz, dc_hz, is_clipped
        )

    def search_for_all(self, views: Sequence[View]) -> list[list[Search]]:
        """Each view's search for each target. The searches of one view share its patches."""
        windows = [SearchWindow(view.samples, view.sample_rate_hz) for view in views]
        found = self.search_windows([w for w in windows for _ in TARGETS], TARGETS * len(views))
        return [found[at : at + len(TARGETS)] for at in range(0, len(found), len(TARGETS))]

    @torch.inference_mode()
    def search_windows(
        self, windows: Sequence[SearchWindow], targets: Sequence[str], policy: Policy = likeliest
    ) -> list[Search]:
        """Search each window for its own target, in one batch.

        Another `policy` replaces the learned choice of glimpses, to measure what that is worth.
        """
        encoder = self._network.value_encoder
        bands = torch.from_numpy(np.stack([window.band_features for window in windows]))
        edges = torch.from_numpy(np.stack([window.edges for window in windows]))

        def look(chosen: Tensor, seen: Tensor) -> Tensor:
            patches = np.zeros((len(windows), 2, PATCH_FEATURES), np.float32)
            indices = chosen.tolist()
            for row, plane in seen.nonzero().tolist():
                patches[row, plane] = windows[row].look(indices[row], bool(plane)).features
            features = bands[torch.arange(len(windows)), chosen]
            value: Tensor = encoder(features, torch.from_numpy(patches), seen)
            return value

        values = encoder.unseen(bands.flatten(0, 1)).view(*bands.shape[:2], -1)
        codes = torch.tensor([TARGETS.index(target) for target in targets])
        episode = self._network(values, edges, codes, look, policy)
        paths = zip(
            episode.bands.tolist(),
            episode.conjugate.tolist(),
            episode.logits.sigmoid().tolist(),
            episode.beliefs.gather(1, episode.bands).tolist(),
            strict=True,
        )
        return [_report(w, t, *path) for w, t, path in zip(windows, targets, paths, strict=True)]


def _report(
    window: SearchWindow,
    target: str,
    bands: list[int],
    planes: list[bool],
    probabilities: list[float],
    beliefs: list[float],
) -> Search:
    if window.is_silent:
        return Search(target, 0, window.sample_count, 0.0, None, None, (), 0.0)
    # Several outlines of one signal may have been seen. The surest of them speaks first.
    ranked = [band for _, band in sorted(zip(beliefs, bands, strict=True), reverse=True)]
    outlines = [band for band in dict.fromkeys(ranked) if window.overlap(band, ranked[0]) > 0.3]
    search = Search(
        target,
        start_sample=0,
        sample_count=window.sample_count,
        probability=probabilities[-1],
        frequency_hz=carrier_hz(window, ranked[0], target),
        symbol_rate_hz=None,
        glimpses=tuple(
            Glimpse(conjugate, *window.box_hz(band, conjugate), probability)
            for band, conjugate, probability in zip(bands, planes, probabilities, strict=True)
        ),
        plane_share=sum(window.plane_share(band) for band in bands),
    )
    if not search.detected:
        return search
    rates = (symbol_rate_hz(window, band, target) for band in outlines)
    return replace(search, symbol_rate_hz=next(filter(None, rates), None))


def _known_target(name: str) -> str:
    target = {each.upper(): each for each in TARGETS}.get(name.upper().removesuffix("-LIKE"))
    if target is None:
        raise BandwatchError(f"'{name}' is not a target. Choose one of {', '.join(TARGETS)}.")
    return target


def _require_enough(count: int) -> None:
    if count < MIN_SAMPLES:
        raise BandwatchError(
            f"Finding a modulation takes {MIN_SAMPLES:,} samples or more, and this has {count:,}. "
            "Select a longer time."
        )


def _pieces(blocks: Iterable[Samples]) -> Iterator[tuple[int, int, Samples]]:
    """Each window's start, length and samples. A very short tail borrows from the one before."""
    start = 0
    previous: Samples = np.zeros(0, np.float32)
    for samples in reblock(blocks, WINDOW_SAMPLES):
        count = len(samples)
        _require_enough(start + count)
        if count < MIN_SAMPLES:
            samples = np.concatenate([previous[count - MIN_SAMPLES :], samples])
        yield start, count, samples
        start, previous = start + count, samples
    _require_enough(start)
