"""Naming things in a notice, however many there are."""

from collections.abc import Sequence


def few(names: Sequence[str], most: int = 5) -> str:
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most:,} more" if len(names) > most else listed
