"""The commands that make the shipped weights: `python -m bandwatch.glimpse.train`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import rich.progress
import torch
import typer

from bandwatch.glimpse import examples
from bandwatch.glimpse.naming import examples as naming_examples
from bandwatch.glimpse.naming.network import Namer
from bandwatch.glimpse.network import Network
from bandwatch.glimpse.shards import SHARD_WINDOWS, load_shards, simulate_shards
from bandwatch.glimpse.training import train_namer, train_policy, train_value_encoder
from bandwatch.glimpse.weights import SHIPPED_WEIGHTS, save_network
from bandwatch.progress import Progress

_POLICY_SHARE = 0.2  # of the windows, which the value encoder never sees

Output = Annotated[Path, typer.Argument(help="The weights to write.")]
Windows = Annotated[int, typer.Option(min=2 * SHARD_WINDOWS)]
Steps = Annotated[int, typer.Option(min=100)]
Workers = Annotated[int, typer.Option(min=1, help="Processes that simulate.")]
Keep = Annotated[
    Path | None, typer.Option(file_okay=False, help="A folder to keep and reuse the windows in.")
]

commands = typer.Typer()


@commands.command()
def agent(
    output: Output,
    seed: int = 0,
    windows: Windows = 180_000,
    band_steps: Steps = 26_000,
    policy_steps: Steps = 7_000,
    workers: Workers = 2,
    keep: Keep = None,
) -> None:
    """Train the attention agent on simulated windows."""
    with _training(seed, keep) as (folder, progress):
        network = Network()
        paths = simulate_shards(examples.simulate, folder, seed, windows, workers, progress)
        held_out = max(1, round(len(paths) * _POLICY_SHARE))
        for_bands = examples.Examples(**load_shards(paths[held_out:]))
        train_value_encoder(network.value_encoder, for_bands, band_steps, progress)
        for_policy = examples.Examples(**load_shards(paths[:held_out]))
        train_policy(network, for_policy, policy_steps, progress)
    options = {"windows": windows, "band_steps": band_steps, "policy_steps": policy_steps}
    save_network(network, output, {"seed": seed, **options})


@commands.command()
def namer(
    output: Output,
    agent: Annotated[Path, typer.Option(help="The agent that it listens to.")] = SHIPPED_WEIGHTS,
    seed: int = 0,
    windows: Windows = 64_000,
    steps: Steps = 7_000,
    workers: Workers = 2,
    keep: Keep = None,
) -> None:
    """Train the namer on simulated captures."""
    with _training(seed, keep) as (folder, progress):
        network, simulate = Namer(), partial(naming_examples.simulate, agent)
        paths = simulate_shards(simulate, folder, seed, windows, workers, progress)
        train_namer(network, naming_examples.Examples(**load_shards(paths)), steps, progress)
    save_network(network, output, {"seed": seed, "windows": windows, "steps": steps})


@contextmanager
def _training(seed: int, keep: Path | None) -> Iterator[tuple[Path, Progress]]:
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # sums then add up in one order, and a seed gives the same weights
    with TemporaryDirectory() as scratch, rich.progress.Progress() as bar:
        task = bar.add_task("Simulating", total=1)
        yield (
            keep or Path(scratch),
            lambda stage, share: bar.update(task, description=stage, completed=share),
        )


if __name__ == "__main__":
    commands()
