"""Simulated examples, made by several processes and kept in files."""

from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from bandwatch.files import replacing
from bandwatch.progress import Progress
from bandwatch.simulate.waveforms import Rng

SHARD_WINDOWS = 2_000

Simulator = Callable[[Rng, int], NamedTuple]


def simulate_shards(
    simulate: Simulator, folder: Path, seed: int, windows: int, workers: int, progress: Progress
) -> list[Path]:
    """Those that an earlier run left in the folder are not made again."""
    paths, count = [], windows // SHARD_WINDOWS
    folder.mkdir(exist_ok=True)
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for path in pool.map(partial(_shard, simulate, folder, seed), range(count)):
            paths.append(path)
            progress("Simulating", len(paths) / count)
    return paths


def load_shards(paths: Sequence[Path]) -> dict[str, NDArray[Any]]:
    shards = [load_file(path) for path in paths]
    return {name: np.concatenate([s.pop(name) for s in shards]) for name in list(shards[0])}


def _shard(simulate: Simulator, folder: Path, seed: int, index: int) -> Path:
    path = folder / f"{seed}-{index}.safetensors"
    if not path.exists():
        rng = np.random.default_rng([seed, index, SHARD_WINDOWS])
        with replacing(path) as draft:
            save_file(simulate(rng, SHARD_WINDOWS)._asdict(), draft)
    return path
