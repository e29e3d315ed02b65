import numpy as np
import pytest

from bandwatch.audio.drift import DriftCorrector


@pytest.mark.parametrize("error_ppm", [-200, 0, 200])
def test_a_cards_queue_stays_as_it_began_through_twenty_minutes(error_ppm):
    """Left alone, it would gain or lose 240 ms."""
    drift, piece, queued, rng = DriftCorrector(), np.zeros(960), 3_360.0, np.random.default_rng(0)
    lengths = []
    for jitter in rng.integers(-900, 900, 60_000).tolist():
        lengths.append(len(drift.fit(piece, round(5_760 - queued) + jitter)))
        queued += lengths[-1] - 960 * (1 + error_ppm / 1e6)
        assert abs(queued - 3_360) < 960
    assert (set(lengths) == {960}) == (error_ppm == 0)
