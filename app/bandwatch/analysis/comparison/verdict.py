"""The outcome of a comparison in one sentence, for someone who knows no RF."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bandwatch.analysis.comparison.change import Change, Kind, What

_LONG_SHARE = 0.1  # of the time, from which a signal that is undecided leaves the outcome open


@dataclass(frozen=True)
class Verdict:
    changes: Sequence[Change]
    undecided: Sequence[Change]
    gain_db: float
    is_gain_guessed: bool
    place: Callable[[float], str]

    def __str__(self) -> str:
        clauses = list(self._clauses())
        text = ", and ".join(filter(None, (", ".join(clauses[:-1]), *clauses[-1:])))
        if self.undecided:
            text = self._with_doubt(text)
        text = text or "no change was found between before and after"
        return f"{text[0].upper()}{text[1:]}."

    def _clauses(self) -> Iterator[str]:
        is_guess = self.is_gain_guessed and self.gain_db != 0
        if is_guess:
            yield (
                f"everything is {abs(self.gain_db):.0f} dB "
                f"{'higher' if self.gain_db > 0 else 'lower'}, which is either the receiver's gain "
                "or a change at the site"
            )
        plain = [each for each in self.changes if each.what in (What.STEADY, What.INTERMITTENT)]
        for kind in (Kind.GONE, Kind.WEAKER, Kind.NEW, Kind.STRONGER):
            if alike := [each for each in plain if each.change is kind]:
                yield self._of_a_kind(alike)
        if keyed := [each for each in self.changes if each.what is What.KEYED]:
            yield self._of_keyed(keyed)
        for floor in (each for each in self.changes if each.what is What.FLOOR):
            way = "rose" if floor.is_rise else "fell"
            yield f"the background noise {way} by {self._size_db(floor):.0f} dB"
        has_rise = any(each.is_rise for each in (*self.changes, *self.undecided))
        if self.changes and not has_rise and not is_guess:
            yield "nothing new has appeared"

    def _size_db(self, change: Change) -> float:
        return abs(change.change_db - self.gain_db)

    def _of_a_kind(self, changes: Sequence[Change]) -> str:
        top = max(changes, key=self._size_db)
        place, size = self.place(top.center_hz), f"{self._size_db(top):.0f} dB"
        one, several = {
            Kind.GONE: (f"the signal at {place} has gone", "have gone"),
            Kind.WEAKER: (f"the signal at {place} is still there but {size} weaker", "are weaker"),
            Kind.NEW: (f"a new signal has appeared at {place}", "are new"),
            Kind.STRONGER: (f"the signal at {place} is {size} stronger", "are stronger"),
        }[top.change]
        if len(changes) == 1:
            return one
        return f"{len(changes)} signals {several} (most of all at {place})"

    def _of_keyed(self, changes: Sequence[Change]) -> str:
        top = max(changes, key=self._size_db)
        how = "is now on all the time" if top.is_rise else "is still there, but now comes and goes"
        others = f" (and {len(changes) - 1} more have changed like it)" * (len(changes) > 1)
        return f"the signal at {self.place(top.center_hz)} {how}{others}"

    def _with_doubt(self, text: str) -> str:
        top = max(self.undecided, key=lambda each: (each.on_share, self._size_db(each)))
        others = f" (one of {len(self.undecided)} such)" * (len(self.undecided) > 1)
        doubt = (
            f"a signal at {self.place(top.center_hz)}{others} came only "
            f"{'afterwards' if top.is_rise else 'before'}, too few times to tell from chance"
        )
        if text:
            return f"{text}; {doubt}"
        if top.on_share >= _LONG_SHARE:
            return f"inconclusive: {doubt}"
        return f"no lasting change was found, but {doubt}"
