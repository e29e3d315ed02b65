"""Bringing what an earlier Bandwatch stored up to date, one version at a time."""

from collections.abc import Callable, Sequence

from bandwatch.errors import BandwatchError


class LaterVersionError(BandwatchError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} was made by a later Bandwatch. Upgrade to open it.")


def latest_version(steps: Sequence[object]) -> int:
    return len(steps) + 1


def migrate[Stored](
    stored: Stored, version: int, steps: Sequence[Callable[[Stored], None]], name: str
) -> None:
    """`steps[0]` takes version 1 to 2, in place. A released step is never changed."""
    if version > latest_version(steps):
        raise LaterVersionError(name)
    if version < 1:
        raise ValueError(f"there is no version {version}")
    for step in steps[version - 1 :]:
        step(stored)
