"""Checks on the content of the results that a program sent."""

import re
from collections.abc import Iterator, Mapping

from playground.core.reading import Call
from playground.core.values import Json, compact
from playground.core.wording import clip
from playground.drill.calls import value_texts, written
from playground.drill.faults import Fault
from playground.drill.records import Topic
from playground.drill.rounds import Round

type BaselineResults = Mapping[str, Json]  # the result of each call, by `written(call)`, when it was the only call

MAX_RESULT_CHARACTERS = 2000  # the length of a result's text that is searched
_CODING_ERROR = re.compile(
    r"\b(?:Type|Key|Attribute)Error[:(]|'NoneType' object|properties of (?:undefined|null)\b|Cannot destructure"
    r"|\[object (?:Promise|Object)\]|<coroutine object"
)


def check_results(round_: Round, baseline_results: BaselineResults) -> Iterator[Fault]:
    """Check the results of valid calls."""
    pairs = round_.pair_results()
    for call, result in pairs:
        if _CODING_ERROR.search(text := compact(result.payload.value)[:MAX_RESULT_CHARACTERS]):
            message = f"The result of `{call.name}` looks like a mistake in the code: {clip(text, 160)}"
            fix = "Check how the arguments reach the tool, and that its value is awaited and sent as JSON."
            yield Fault("result-is-coding-error", message, "tool-result-is-error", fix=fix, topic=Topic.OTHER)
    if len(pairs) == len(round_.calls) == 2:
        yield from _check_swapped_results(round_.calls, [result.payload.value for _, result in pairs], baseline_results)


def _check_swapped_results(calls: list[Call], results: list[Json], baseline: BaselineResults) -> Iterator[Fault]:
    """A result often repeats its call's arguments. A stub may always contain the other call's, so that is no proof."""
    distinct_values = [_get_distinct_values(call, other) for call, other in (calls, calls[::-1])]

    def match_calls(result: Json) -> list[bool]:
        return [any(value in compact(result) for value in values) for values in distinct_values]

    first, second = map(match_calls, results)
    are_swapped = (first, second) == ([False, True], [True, False])
    are_duplicated = results[0] == results[1] and first.count(True) == 1 and all(distinct_values)
    pairs = zip(map(written, calls), results, strict=True)
    comparisons = [(baseline[key], result) for key, result in pairs if key in baseline]
    has_changed = any(match_calls(expected) != match_calls(actual) for expected, actual in comparisons)
    if (are_swapped or are_duplicated) and (has_changed or not comparisons):
        message = "A call was given the result of the other call, to judge by the arguments that the results repeat."
        fix = "Keep each result with its own call, by id or else by position, and not by the tool's name."
        cause = "response-id-or-name-mismatch"
        yield Fault("results-swapped", message, cause, is_failure=has_changed, fix=fix, topic=Topic.OTHER)


def _get_distinct_values(call: Call, other: Call) -> list[str]:
    """Return the argument values of `call` that `other` lacks, as they would appear in a result."""
    return [text for text in value_texts(call) if call.name == other.name and text not in compact(other.args)]
