"""The little statistics that we need."""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

_Z = 1.959964  # 95%
ONE_IN_FORTY = 0.025  # the chance of a false lead in one direction that we accept
_STEPS = 20  # a difference in rate is weighed in twentieths, which keeps the exact test quick

type Tally = tuple[int, int]  # the runs that passed, and those that were judged


def wilson(passed: float, total: float) -> tuple[float, float]:
    if not total:
        return 0.0, 1.0
    rate, spread = passed / total, _Z**2 / total
    centre = (rate + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(rate * (1 - rate) / total + spread / (4 * total)) / (1 + spread)
    return (max(0.0, centre - half) if passed else 0.0), (min(1.0, centre + half) if passed < total else 1.0)


def total_of(tallies: Iterable[Tally]) -> Tally:
    listed = list(tallies)
    return sum(passed for passed, _ in listed), sum(judged for _, judged in listed)


def interval_over_cases(tallies: Iterable[Tally]) -> tuple[float, float]:
    """Wilson's interval, with the runs counted for what they are worth: runs of one case that agree count as one."""
    cases = [each for each in tallies if each[1]]
    passed, judged = total_of(cases)
    if len(cases) < 2:
        return wilson(passed, judged)
    rate = passed / judged
    variance = sum((hits - rate * runs) ** 2 for hits, runs in cases) / judged**2 * len(cases) / (len(cases) - 1)
    if passed in (0, judged):
        worth = float(len(cases))
    else:
        worth = max(len(cases), min(judged, rate * (1 - rate) / variance)) if variance else judged
    return wilson(rate * worth, worth)


class Comparison(NamedTuple):
    """Two versions, case by case. A model may always answer one request alike, so a case counts only once."""

    better: int
    worse: int
    chance_of_gain: float  # of a lead this large if the change did nothing
    chance_of_loss: float

    @property
    def is_gain(self) -> bool:
        return self.chance_of_gain <= ONE_IN_FORTY

    @property
    def is_within_noise(self) -> bool:
        return min(self.chance_of_gain, self.chance_of_loss) > ONE_IN_FORTY


FEWEST_TO_PROVE = math.ceil(-math.log2(ONE_IN_FORTY))  # how many cases must differ, all in one direction


def compare(before: Iterable[Tally], after: Iterable[Tally]) -> Comparison:
    """The exact paired permutation test: if the change did nothing, each difference could as well be reversed."""
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if old[1] and new[1]]
    differences = [each for old, new in pairs if (each := new[0] / new[1] - old[0] / old[1])]
    weights = [max(round(abs(each) * _STEPS), 1) for each in differences]
    chances = [1.0]  # of each total weight of the cases that got better
    for weight in weights:
        halves, padding = [each / 2 for each in chances], [0.0] * weight
        chances = list(map(operator.add, halves + padding, padding + halves, strict=True))
    gains = [weight for weight, each in zip(weights, differences, strict=True) if each > 0]
    return Comparison(len(gains), len(weights) - len(gains), sum(chances[sum(gains) :]), sum(chances[: sum(gains) + 1]))


def differ(first: Tally, second: Tally) -> bool:
    """Whether Newcombe's 95% interval for the difference of two rates excludes zero."""
    if not (first[1] and second[1]):
        return False
    lower, higher = sorted((first, second), key=lambda each: each[0] / each[1])
    low_rate, high_rate = lower[0] / lower[1], higher[0] / higher[1]
    return high_rate - low_rate > math.hypot(high_rate - wilson(*higher)[0], wilson(*lower)[1] - low_rate)


def chance_of(better: Tally, baseline: Tally) -> float:
    """Fisher's exact test, one-sided: the chance of a lead this large if the change did nothing."""
    return chance_over_runs([(better, baseline)])


def chance_over_runs(pairs: list[tuple[Tally, Tally]]) -> float:
    """The same test over many cases, each a pair of tallies with the leader first.

    It takes every run as evidence, so it is fit to raise a suspicion but not to prove a gain.
    """
    chances = {0: 1.0}  # of each total of passes after, if in every case the passes fell to either side by chance
    for (passed, runs), (passed_before, runs_before) in pairs:
        hits, total = passed + passed_before, runs + runs_before
        shares = [
            math.comb(hits, k) * math.comb(total - hits, runs - k) / math.comb(total, runs) for k in range(runs + 1)
        ]
        combined = defaultdict[int, float](float)
        for so_far, chance in chances.items():
            for k, share in enumerate(shares):
                combined[so_far + k] += chance * share
        chances = combined
    observed = sum(passed for (passed, _), _ in pairs)
    return sum(chance for total, chance in chances.items() if total >= observed)


def percentile(values: list[float], share: float) -> float | None:
    """The percentile by nearest rank."""
    return sorted(values)[max(math.ceil(share * len(values)) - 1, 0)] if values else None


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
