"""What the replies of a probe add up to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from playground.core.endings import ending_of
from playground.core.steps import Reply, Tool
from playground.core.validation import call_problem
from playground.core.values import JsonObject, as_object, compact
from playground.probe.cases import ExpectedStep, ProbeCase
from playground.probe.departures import Departure, Way
from playground.probe.maths import Tally, compare, interval_over_cases, percentile, ratio, total_of, wilson
from playground.probe.runs import Run, is_failure

NO_CALL = "(no call)"


@dataclass
class Spread:
    """How often each function fired for one request, and with what."""

    replies: list[Reply] = field(default_factory=list)

    @property
    def judged(self) -> list[Reply]:
        return [reply for reply in self.replies if not is_failure(reply)]

    @property
    def errors(self) -> int:
        return len(self.replies) - len(self.judged)

    @property
    def fired(self) -> Counter[str]:
        called = (dict.fromkeys(call.name for call in reply.reading.calls) or [NO_CALL] for reply in self.judged)
        return Counter(name for each in called for name in each)

    def arguments(self, name: str) -> dict[str, Counter[str]]:
        values: dict[str, Counter[str]] = {}
        for call in (call for reply in self.judged for call in reply.reading.calls if call.name == name):
            for key, value in as_object(call.args).items():
                values.setdefault(key, Counter())[compact(value)] += 1
        return values


class StepScore(NamedTuple):
    expected: ExpectedStep
    replies: list[Reply]  # of the runs that got this far
    departures: list[Departure]

    @property
    def tally(self) -> Tally:
        return len(self.replies) - len(self.departures), len(self.replies)

    def as_json(self) -> JsonObject:
        passed, reached = self.tally
        ways = Counter(self.departures).most_common()
        left = [{"how": each.way, "detail": each.detail, "runs": runs} for each, runs in ways]
        return {"expect": self.expected.names, "reached": reached, "passed": passed, "left": left}


@dataclass
class CaseScore:
    case: ProbeCase
    runs: list[Run]

    @property
    def judged(self) -> list[Run]:
        """The runs that are over, and in which no request failed."""
        return [run for run in self.runs if not (run.due or run.failure)]

    @property
    def failed(self) -> list[Run]:
        return [run for run in self.runs if run.failure]

    @property
    def missed(self) -> list[Run]:
        return [run for run in self.runs if run.departure]

    @property
    def tally(self) -> Tally:
        judged = len(self.judged)
        return judged - len(self.missed), judged

    @property
    def steps(self) -> list[StepScore]:
        steps = [StepScore(expected, [], []) for expected in self.case.steps]
        for run in self.judged:
            for step, reply in zip(steps, run.replies, strict=False):
                step.replies.append(reply)
            if run.departure:
                steps[run.departure.step - 1].departures.append(run.departure)
        return steps

    def shortfall(self, min_rate: float) -> tuple[str, str] | None:
        """JUnit's word for why this case is not good enough, and the reason."""
        passed, judged = self.tally
        if judged <= len(self.failed):
            return "error", f"only {judged} of {judged + len(self.failed)} runs had no failed request"
        if passed / judged >= min_rate:
            return None
        commonest, _ = Counter(run.departure for run in self.missed).most_common(1)[0]
        return "failure", f"{passed} of {judged} passed; the least is {min_rate:.0%}. Most often, at {commonest}"

    def as_json(self) -> JsonObject:
        passed, judged = self.tally
        return {
            "prompt": self.case.prompt,
            "runs": judged + len(self.failed),
            "passed": passed,
            "errors": len(self.failed),
            "rate": ratio(passed, judged),
            "interval": wilson(passed, judged),
            "kind": self.case.kind or None,
            "steps": [{"step": number} | step.as_json() for number, step in enumerate(self.steps, 1)],
        }


def tallies_of(scores: Iterable[CaseScore]) -> list[Tally]:
    """One for each different case, since a copy of a case is no further evidence."""
    by_case = defaultdict[str, list[Tally]](list)
    for score in scores:
        by_case[score.case.identity].append(score.tally)
    return [total_of(each) for each in by_case.values()]


def _rate_of(scores: Iterable[CaseScore]) -> JsonObject:
    tallies = tallies_of(scores)
    return {"rate": ratio(*total_of(tallies)), "interval": interval_over_cases(tallies)}


@dataclass
class VariantScore:
    name: str
    tools: Mapping[str, Tool]
    cases: list[CaseScore]

    def as_json(self, baseline: VariantScore) -> JsonObject:
        steps = [step for score in self.cases for step in score.steps]
        replies = [reply for step in steps for reply in step.replies]
        calls = [call for reply in replies for call in reply.reading.calls]
        ways = Counter(each.way for step in steps for each in step.departures)
        seconds = [reply.seconds for reply in replies]
        failures = Counter(ending_of(run.failure).why for score in self.cases for run in score.runs if run.failure)
        comparison = None if baseline is self else compare(tallies_of(baseline.cases), tallies_of(self.cases))
        return {
            "name": self.name,
            "cases": [case.as_json() for case in self.cases],
            **self._by_function(steps),
            **_rate_of(self.cases),
            "kinds": self._by_kind(),
            "within_noise": comparison and comparison.is_within_noise,
            "better_cases": comparison and comparison.better,
            "worse_cases": comparison and comparison.worse,
            "validation_failures": sum(bool(call_problem(call.name, call.args, self.tools)) for call in calls),
            "replies": len(replies),
            "malformed_rate": ratio(ways[Way.MALFORMED_CALL], len(replies)),
            "empty_rate": ratio(ways[Way.EMPTY], len(replies)),
            "request_errors": [{"message": why, "runs": runs} for why, runs in failures.most_common()],
            "latency": {"median": percentile(seconds, 0.5), "p95": percentile(seconds, 0.95)},
        }

    def _by_kind(self) -> JsonObject:
        kinds = defaultdict[str, list[CaseScore]](list)
        for score in self.cases:
            kinds[score.case.kind].append(score)
        return {kind: {"cases": len(scores), **_rate_of(scores)} for kind, scores in kinds.items() if kind}

    def _by_function(self, steps: list[StepScore]) -> JsonObject:
        hits, fired, wanted, confused = Counter[str](), Counter[str](), Counter[str](), Counter[tuple[str, str]]()
        for step in steps:
            expected = set(step.expected.names)
            for reply in step.replies:
                called = {call.name for call in reply.reading.calls}
                hits.update(called & expected)
                fired.update(called)
                wanted.update(expected)
                if called != expected:
                    missing, extra = expected - called or {NO_CALL}, called - expected or {NO_CALL}
                    confused.update((one, other) for one in sorted(missing) for other in sorted(extra))
        return {
            "functions": {
                name: {"precision": ratio(hits[name], fired[name]), "recall": ratio(hits[name], wanted[name])}
                for name in dict.fromkeys([*self.tools, *fired])
            },
            "confused": [
                {"expected": one, "called": other, "runs": runs} for (one, other), runs in confused.most_common()
            ],
        }
