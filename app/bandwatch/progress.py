"""How long jobs report on themselves, and how they are cancelled."""

from collections.abc import Callable

# Takes what is being done and the share of it that is finished. To cancel the job, it raises.
Progress = Callable[[str, float], None]


def silent(stage: str, share: float) -> None:
    """Progress that nobody is watching."""
