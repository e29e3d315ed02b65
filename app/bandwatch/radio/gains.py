"""A radio's gain stages, and sharing one overall gain among them."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    low_db: float
    high_db: float
    steps_db: tuple[float, ...] = ()  # ascending; none where they are not known

    def admits(self, gain_db: float) -> bool:
        return self.low_db <= gain_db <= self.high_db

    def step_for(self, gain_db: float) -> float:
        """The first step at or over the whole decibels asked for, as an RTL-SDR takes it."""
        gain_db = min(max(gain_db, self.low_db), self.high_db)
        if gain_db in self.steps_db:
            return gain_db
        return next((step for step in self.steps_db if step >= math.floor(gain_db)), gain_db)


def share(gain_db: float, stages: dict[str, Stage]) -> dict[str, float]:
    """Each stage takes about its part of the whole range, and the finest makes up the rest.

    Drivers' own sharing ignores the steps, so that what they report is not what they set.
    """
    *coarse, finest = sorted(stages, key=lambda name: len(stages[name].steps_db))
    left_db, reach_db, gains_db = gain_db, sum(stage.high_db for stage in stages.values()), {}
    for name in coarse:
        part_db = left_db * stages[name].high_db / reach_db
        gains_db[name] = min(stages[name].steps_db, key=lambda step: abs(step - part_db))
        left_db, reach_db = left_db - gains_db[name], reach_db - stages[name].high_db
    return gains_db | {finest: stages[finest].step_for(left_db)}
