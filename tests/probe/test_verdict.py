"""The case, and not the run, is the unit of evidence."""

import itertools
import math

import pytest

from playground.core.state import State
from playground.core.steps import Reply, Tool
from playground.dialects import with_reading
from playground.probe.cases import Expected, ExpectedStep, ProbeCase
from playground.probe.maths import compare, interval_over_cases, wilson
from playground.probe.runs import start_runs
from playground.probe.scores import CaseScore, VariantScore
from playground.probe.suite import Variant
from playground.probe.verdict import harm
from tests.loopback import answer, calls
from tests.support import declaration

NEVER, ALWAYS = (0, 10), (10, 10)
TOOLS = {name: Tool(declaration(name)) for name in ("rain", "news")}


def scores(expected, fired, *times, prompt=None):
    """A case for each of `times`, in which a tool fired so many times out of ten."""
    hit, miss = (with_reading(Reply(status=200, body=body)) for body in (calls((fired, {})), answer()))
    steps, made = (ExpectedStep((Expected(expected),) if expected else ()),), []
    for number, hits in enumerate(times):
        case = ProbeCase(prompt or f"Case {number}", steps)
        made.append(CaseScore(case, start_runs(Variant("", State(tools=TOOLS)), case, 10, str)))
        for position, run in enumerate(made[-1].runs):
            run.take(hit if position < hits else miss)
    return made


def test_the_chance_is_the_share_of_reversals_that_lead_as_far():
    differences = [7, 3, -2, 5, 1, -1, 4, 0]
    comparison = compare([(2, 10)] * 8, [(2 + each, 10) for each in differences])
    totals = [
        sum(map(math.prod, zip(signs, differences, strict=True))) for signs in itertools.product((1, -1), repeat=8)
    ]
    assert (comparison.better, comparison.worse) == (5, 2)
    assert comparison.chance_of_gain == sum(total >= sum(differences) for total in totals) / 256
    assert comparison.chance_of_loss == sum(total <= sum(differences) for total in totals) / 256


@pytest.mark.parametrize("cases", range(1, 11))
def test_on_a_steady_model_at_most_one_outcome_in_forty_is_a_gain(cases):
    gains = sum(
        math.comb(cases, up)
        * compare([NEVER] * up + [ALWAYS] * (cases - up), [ALWAYS] * up + [NEVER] * (cases - up)).is_gain
        for up in range(cases + 1)
    )
    assert gains / 2**cases <= 1 / 40
    assert bool(gains) == (cases >= 6)


def test_runs_that_agree_do_not_narrow_an_interval():
    assert interval_over_cases([ALWAYS] * 3 + [NEVER] * 3) == wilson(3, 6)
    assert interval_over_cases([ALWAYS] * 3) == wilson(3, 3)
    assert interval_over_cases([(5, 10)] * 6) == wilson(30, 60)


@pytest.mark.parametrize(
    ("before", "after", "prompt", "within_noise"),
    [
        ([0] * 5, [10] * 5, None, True),
        ([0] * 6, [10] * 6, None, False),
        ([9] * 6, [2] * 6, None, False),
        ([0] * 6, [10] * 6, "One prompt, six times", True),
    ],
)
def test_a_variant_differs_only_if_enough_different_cases_do(before, after, prompt, within_noise):
    first, second = (VariantScore("", TOOLS, scores("rain", "rain", *each, prompt=prompt)) for each in (before, after))
    assert second.as_json(first)["within_noise"] is within_noise


@pytest.mark.parametrize(
    ("expected", "fired", "before", "after", "problem"),
    [
        ("", "rain", [0, 0, 0], [3, 4, 2], "rain now fires"),
        ("", "rain", [0, 9, 9], [10, 2, 2], "rain now fires"),
        ("news", "news", [10, 9, 10], [6, 5, 7], "news now misses"),
        ("news", "news", [10, 1, 1], [0, 8, 8], "news now misses"),
        ("rain", "rain", [10, 1, 1], [0, 8, 8], ""),
        ("news", "news", [9, 8, 9], [8, 9, 8], ""),
    ],
)
def test_harm_is_a_drift_over_cases_or_one_case_that_flipped(expected, fired, before, after, problem):
    found = harm(scores(expected, fired, *before), scores(expected, fired, *after), TOOLS, ["rain"])
    assert found.startswith(problem)
    assert bool(found) == bool(problem)
