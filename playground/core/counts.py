"""What the stop rules count. Each turn's counts share their past with the turn before, so none is made twice."""

from collections.abc import Iterable
from typing import NamedTuple

from rpds import HashTrieMap, HashTrieSet


class Repeats(NamedTuple):
    turns: int = 0
    times: HashTrieMap[str, int] = HashTrieMap()  # how many turns made each call

    def after(self, calls: Iterable[str]) -> Repeats:
        return Repeats(self.turns + 1, self.times.update({call: self.times.get(call, 0) + 1 for call in calls}))


class Learning(NamedTuple):
    known: HashTrieSet[str] = HashTrieSet()
    stalls: int = 0  # how many turns in a row only read known facts

    def after(self, found: set[str]) -> Learning:
        is_stall = bool(found) and all(fact in self.known for fact in found)
        return self._replace(stalls=self.stalls + 1) if is_stall else Learning(self.known.update(found))
