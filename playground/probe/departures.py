"""How a reply leaves the path that its case expects."""

from collections import Counter
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from playground.core.endings import ending_of
from playground.core.kinds import StopReason
from playground.core.reading import Call
from playground.core.steps import Reply, Tool
from playground.core.stop_rules import call_key
from playground.core.validation import call_problem
from playground.core.values import as_object, preview
from playground.core.wording import clip, names
from playground.probe.cases import ExpectedStep, ProbeCase


class Way(StrEnum):
    """A member's value is what the JSON report calls it."""

    NO_CALL = "no-call"
    STOPPED_EARLY = "stopped-early"
    REPEATED = "repeated"
    OTHER_CALL = "other-call"
    MISSING_CALL = "missing-call"
    WRONG_ARGUMENTS = "wrong-arguments"
    INVALID_CALL = "invalid-call"
    MALFORMED_CALL = StopReason.MALFORMED_CALL.value
    EMPTY = StopReason.EMPTY.value
    BLOCKED = StopReason.BLOCKED.value
    MAX_TOKENS = StopReason.MAX_TOKENS.value


class Departure(NamedTuple):
    step: int  # from 1
    way: Way
    detail: str  # what the model did

    def __str__(self) -> str:
        return f"step {self.step}: {self.detail}"


_UNUSABLE = {
    Way.MALFORMED_CALL: "gave a malformed call",
    Way.EMPTY: "gave an empty reply",
    Way.BLOCKED: "got a blocked reply",
    Way.MAX_TOKENS: "reached the output limit",
}


def departure_of(case: ProbeCase, earlier: list[Reply], reply: Reply, tools: Mapping[str, Tool]) -> Departure | None:
    """None if the reply is as expected. `earlier` are the replies that came before it in this run."""
    number, ending, calls = len(earlier) + 1, ending_of(reply), reply.reading.calls
    if not ending.usable:  # it has no call either, but is no pass for a step that needs none
        way = Way(str(ending.kind))
        return Departure(number, way, _UNUSABLE[way])
    if case.steps[len(earlier)].paired_with(calls) is None:
        made_before = [call for each in earlier for call in each.reading.calls]
        return Departure(number, *_mismatch(case.steps[len(earlier)], calls, made_before))
    problems = (call_problem(call.name, call.args, tools) for call in calls)
    problem = next(filter(None, problems), "")
    return Departure(number, Way.INVALID_CALL, f"made an invalid call ({clip(problem, 200)})") if problem else None


def _mismatch(step: ExpectedStep, calls: list[Call], made_before: list[Call]) -> tuple[Way, str]:
    if not calls:
        return (Way.STOPPED_EARLY, "stopped early, with an answer") if made_before else (Way.NO_CALL, "made no call")
    unexpected = [call for call in calls if not any(each.matches(call) for each in step.calls)]
    keys_before = {call_key(call.name, call.args) for call in made_before}
    if repeated := [call.name for call in unexpected if call_key(call.name, call.args) in keys_before]:
        return Way.REPEATED, f"repeated an earlier call to {_listed(repeated)}"
    if others := [call.name for call in unexpected if call.name not in step.names]:
        return Way.OTHER_CALL, f"called {_listed(others)}"
    unmade = [each for each in step.calls if not any(map(each.matches, calls))]
    surplus = Counter(call.name for call in calls) - Counter(step.names)
    if not unexpected and not unmade and surplus:
        return Way.REPEATED, f"called {_listed(list(surplus))} more often than expected in one reply"
    if not unexpected:
        return Way.MISSING_CALL, f"left out a call to {_listed([each.name for each in unmade or step.calls])}"
    call, given = unexpected[0], as_object(unexpected[0].args)
    wanted = next(each for each in (*unmade, *step.calls) if each.name == call.name).args
    key = next(key for key in wanted if key not in given or call_key("", [given[key]]) != call_key("", [wanted[key]]))
    instead = f"{key}={preview(given[key], 40)}" if key in given else f"no {key}"
    return Way.WRONG_ARGUMENTS, f"called {call.name} with {instead}, not {preview(wanted[key], 40)}"


def _listed(functions: list[str]) -> str:
    return names(sorted({clip(name) for name in functions}))
