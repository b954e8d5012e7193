"""Which suspect is likeliest to make a call fire only sometimes, from one noisy trial after another."""

from playground.probe.changes import Suspects

type Guess = tuple[int, frozenset[int]]  # a group, and what to remove from it


class Guesser:
    """Bayes' rule over the guesses that one suspect, or else one whole group, is the cause."""

    def __init__(self, groups: list[Suspects], usual_rate: float) -> None:
        self._groups = groups
        self._low = min(max(usual_rate, 0.05), 0.8)
        self._high = max(0.85, (1 + self._low) / 2)  # how often the call fires once the cause is removed
        self._beliefs: dict[Guess, float] = {}
        for number, group in enumerate(groups):
            self._beliefs |= {(number, frozenset([each])): 0.85 / len(group.names) for each in group.everything}
            whole = (number, group.everything)
            self._beliefs[whole] = self._beliefs.get(whole, 0) + 0.15
        self._normalise()

    @property
    def best(self) -> tuple[Guess, float]:
        return max(self._beliefs.items(), key=lambda each: each[1])

    def next_trial(self) -> Guess:
        """A removal that about half of the belief expects to help, since that teaches most."""
        mass: dict[int, float] = {}
        for (group, _), belief in self._beliefs.items():
            mass[group] = mass.get(group, 0) + belief
        likeliest = max(mass, key=lambda group: mass[group])
        singles = {each: self._beliefs[likeliest, frozenset([each])] for each in self._groups[likeliest].everything}
        if mass[likeliest] < 0.6:
            return likeliest, frozenset(singles)
        # The group stands out, and only a part of it can tell its members apart.
        removed, taken, half = frozenset[int](), 0.0, 0.45 * sum(singles.values())
        for member in sorted(singles, key=lambda each: -singles[each]):
            if not removed or taken < half:
                removed, taken = removed | {member}, taken + singles[member]
        return likeliest, removed

    def learn(self, trial: Guess, fired: bool) -> None:
        for group, members in self._beliefs:
            rate = self._high if group == trial[0] and members <= trial[1] else self._low
            self._beliefs[group, members] *= rate if fired else 1 - rate
        self._normalise()

    def _normalise(self) -> None:
        total = sum(self._beliefs.values())
        self._beliefs = {guess: belief / total for guess, belief in self._beliefs.items()}
