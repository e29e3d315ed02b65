"""The attention agent: finds or names a modulation from five glimpses of the spectral correlation.

This package gives the result types, which are quick to import. The agent itself loads torch:

    from bandwatch.glimpse.agent import Agent

    search = Agent().search(samples, sample_rate_hz, "BPSK")
"""

from bandwatch.glimpse.results import (
    MIN_SAMPLES,
    NONE_OF_THESE,
    TARGETS,
    UNSURE,
    WINDOW_SAMPLES,
    Glimpse,
    Identification,
    Search,
)

__all__ = [
    "MIN_SAMPLES",
    "NONE_OF_THESE",
    "TARGETS",
    "UNSURE",
    "WINDOW_SAMPLES",
    "Glimpse",
    "Identification",
    "Search",
]
