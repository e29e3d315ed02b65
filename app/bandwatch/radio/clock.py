"""The host's two clocks."""

import time

# Linux's CLOCK_MONOTONIC stops while the machine sleeps. That of macOS goes on, as Windows' does.
_THROUGH_SLEEP = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))
_UNINTERRUPTED_S = 0.001


def steady_s() -> float:
    """Seconds that never step, go on through sleep, and are the same in every process."""
    return time.monotonic() if _THROUGH_SLEEP is None else time.clock_gettime(_THROUGH_SLEEP)


def read_clocks() -> tuple[float, float]:
    """Steady seconds, and what to add to them to get Unix time."""
    while True:
        before_s, unix_s, after_s = steady_s(), time.time(), steady_s()
        if after_s - before_s < _UNINTERRUPTED_S:  # a pause in between would look like a step
            return after_s, unix_s - after_s
