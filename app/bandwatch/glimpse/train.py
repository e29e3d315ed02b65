"""The command that makes the shipped weights: `python -m bandwatch.glimpse.train`."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import rich.progress
import torch
import typer

from bandwatch.glimpse.examples import SHARD_WINDOWS, load, shard
from bandwatch.glimpse.network import Network
from bandwatch.glimpse.training import train_policy, train_value_encoder
from bandwatch.glimpse.weights import save_network

_POLICY_SHARE = 0.2  # of the windows, which the value encoder never sees


def main(
    output: Annotated[Path, typer.Argument(help="The weights to write.")],
    seed: int = 0,
    windows: Annotated[int, typer.Option(min=2 * SHARD_WINDOWS)] = 150_000,
    band_steps: Annotated[int, typer.Option(min=100)] = 18_000,
    policy_steps: Annotated[int, typer.Option(min=100)] = 4_000,
    workers: Annotated[int, typer.Option(min=1, help="Processes that simulate.")] = 2,
    keep: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="A folder to keep and reuse the windows in."
        ),
    ] = None,
) -> None:
    """Train the attention agent on simulated windows."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # sums then add up in one order, and a seed gives the same weights
    network, shard_count = Network(), windows // SHARD_WINDOWS
    with TemporaryDirectory() as scratch, rich.progress.Progress() as bar:
        task = bar.add_task("Simulating", total=1)

        def progress(stage: str, share: float) -> None:
            bar.update(task, description=stage, completed=share)

        paths = []
        with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
            for path in pool.map(partial(shard, keep or Path(scratch), seed), range(shard_count)):
                paths.append(path)
                progress("Simulating", len(paths) / shard_count)
        held_out = max(1, round(shard_count * _POLICY_SHARE))
        train_value_encoder(network.value_encoder, load(paths[held_out:]), band_steps, progress)
        train_policy(network, load(paths[:held_out]), policy_steps, progress)
    steps = {"band_steps": band_steps, "policy_steps": policy_steps}
    save_network(network, output, {"seed": seed, "windows": windows, **steps})


if __name__ == "__main__":
    typer.run(main)
