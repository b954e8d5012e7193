"""Rewriting descriptions until the right calls fire, and proving the gain on cases that played no part in it.

docs/tuning.md gives the method. Every step follows from the replies so far, so an interrupted run resumes by taking
the same steps with the replies in its journal.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from copy import replace
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from playground.backends.backend import Backend
from playground.core.endings import ending_of
from playground.core.steps import Reply
from playground.core.values import JsonObject, compact
from playground.core.wording import count
from playground.dialects.requests import Request
from playground.dialects.text_requests import without_fence, writing_request
from playground.errors import InputError
from playground.probe.cases import ProbeCase
from playground.probe.job import Job
from playground.probe.journal import Journal, digest
from playground.probe.maths import FEWEST_TO_PROVE, Tally, compare, interval_over_cases, ratio, total_of
from playground.probe.runs import Due, is_failure, start_runs
from playground.probe.sampler import CONCURRENCY, Sampler
from playground.probe.scores import CaseScore
from playground.probe.suite import Suite, Variant
from playground.probe.verdict import doubt, harm, paired_steps, wrong_calls

DEFAULT_BUDGET = 400
FEWEST_CASES = 8
LEAST_BUDGET = 26
_FEWEST_USED = 4  # of the seen cases, and of the unseen
_MOST_TOOLS, _CANDIDATES, _LONGEST_DESCRIPTION = 3, 3, 2000
_ANGLES = ("Say what it does and when to call it.", "Say when to call it, and when not to.", "Be concrete and brief.")

type Descriptions = dict[str, str]


class Change(NamedTuple):
    tool: str
    before: str
    after: str

    def as_json(self) -> JsonObject:
        return {"tool": self.tool, "before": self.before, "after": self.after}


@dataclass
class TuningResult:
    summary: str
    improved: bool = False
    before: list[Tally] = field(default_factory=list)  # of each unseen case
    after: list[Tally] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # those that were put to the test
    stopped: bool = False


INTERRUPTED = TuningResult("Interrupted. The replies so far are kept: run it again to go on.", stopped=True)


class _Stopped(Exception):
    pass


def split(cases: list[ProbeCase]) -> tuple[list[ProbeCase], list[ProbeCase]]:
    """The cases that the rewriter may see, and the unseen, two in three of those that expect the same calls."""
    kinds = defaultdict[str, list[ProbeCase]](list)
    unique = {case.identity: case for case in reversed(cases)}  # or a twin would be seen
    for _, case in sorted(unique.items(), key=lambda each: digest(each[0])):
        kinds[compact(sorted(each.name for each in case.expected_calls))].append(case)
    seen, unseen = list[tuple[int, ProbeCase]](), list[tuple[int, ProbeCase]]()
    for kind in sorted(kinds):
        for position, case in enumerate(kinds[kind]):
            is_seen = position % 3 == 1 if len(kinds[kind]) > 1 else 2 * len(seen) + 1 < len(unseen)
            (seen if is_seen else unseen).append((position, case))
    seen.sort(key=lambda each: each[0])
    unseen.sort(key=lambda each: each[0])
    return [case for _, case in seen], [case for _, case in unseen]


class Tuning(Job[TuningResult]):
    title = "Tuning"

    def __init__(
        self, suite: Suite, path: Path, backend: Backend, budget: int = DEFAULT_BUDGET, concurrency: int = CONCURRENCY
    ) -> None:
        self.suite, self._variant, self._backend, self._concurrency = suite, suite.variants[0], backend, concurrency
        seen, unseen = split(suite.cases)
        if len(seen) + len(unseen) < FEWEST_CASES or sum(bool(case.expected_calls) for case in unseen) < 2:
            raise InputError(
                "too few cases for a verdict, so nothing was sent. Most are kept unseen, and that takes "
                f"{FEWEST_CASES} different prompts, at least 4 of which expect a call. `playground suite` drafts more."
            )
        # The fewest cases are run twice to try one rewrite, and twice on each side for the verdict.
        least = max(2 * _cost(seen[:_FEWEST_USED]) + 2 + 4 * _cost(unseen[:_FEWEST_USED]), LEAST_BUDGET)
        if budget < least:
            raise InputError(
                f"a budget of {budget} is too small for a verdict, so nothing was sent. The least is {least}."
            )
        # Up to two thirds of the budget go to the verdict. A suite that is too large for it is used in part.
        self.seen, self.unseen = _within(seen, budget // 12), _within(unseen, budget // 6)
        self._final_runs = max(min(budget // (4 * _cost(self.unseen)), max(suite.runs, 5), 20), 2)
        self._seen_runs = min(max(budget // (12 * _cost(self.seen)), 1), 3)
        self._reserved = 2 * self._final_runs * _cost(self.unseen)
        search = _cost(self.seen) * self._seen_runs * (1 + _MOST_TOOLS * _CANDIDATES) + _MOST_TOOLS * _CANDIDATES
        self.budget = min(budget, self._reserved + search + 10)  # the ten are for requests that fail
        self._last_failure = ""
        self._journal = Journal(path, "-tune")
        self._kept = self._journal.replies()
        self._resumed = sum(map(len, self._kept.values()))
        self._used = Counter[str]()  # how many replies to each request the steps so far have drawn on

    @property
    def notice(self) -> str:
        resumed = f"Resuming: {self._resumed} replies are kept from before. " if self._resumed else ""
        warning = f" That is too few to prove a gain, which takes {FEWEST_TO_PROVE}: add prompts, or raise the budget."
        return (
            f"{resumed}This sends at most {count(self.budget, 'request')} to "
            f"{replace(self.suite, variants=[self._variant]).destination}, and runs no tool. "
            f"The rewriter sees {len(self.seen)} cases, and the verdict rests on {len(self.unseen)} others."
            f"{warning if len(self.unseen) < FEWEST_TO_PROVE else ''}"
        )

    def as_json(self, outcome: TuningResult) -> JsonObject:
        return {
            "improved": outcome.improved,
            "before": ratio(*total_of(outcome.before)),
            "after": ratio(*total_of(outcome.after)),
            "changes": [change.as_json() for change in outcome.changes if outcome.improved],
            "requests": self.requests,
            "intervals": {"before": interval_over_cases(outcome.before), "after": interval_over_cases(outcome.after)},
            "summary": outcome.summary,
        }

    async def run(self) -> TuningResult:
        try:
            outcome = await self._verdict(await self._search())
        except _Stopped as stop:
            return TuningResult(f"{stop} The replies so far are kept: run it again to go on.", stopped=True)
        self._journal.clear()
        return outcome

    async def _search(self) -> Descriptions:
        self.stage = "Measuring the seen cases"
        best: Descriptions = {}
        scores = await self._measure(best, self.seen, self._seen_runs)
        tried: set[str] = set()
        while len(tried) < _MOST_TOOLS and (name := self._most_to_blame(scores, tried)):
            tried.add(name)
            for attempt in range(1, _CANDIDATES + 1):
                # The failing cases are tried first, and only once, so that a weak candidate costs little.
                failing = [each for each in scores if name in _blamed(each)]
                if not failing or not self._can_afford(1 + _cost(self.seen)):
                    break
                self.stage = f"Trying description {attempt} for {name}"
                text = await self._rewrite(name, scores, attempt)
                candidate = best | {name: text}
                retried = await self._measure(candidate, [each.case for each in failing], 1) if text else failing
                if _rate(retried) <= _rate(failing):
                    continue
                runs = self._seen_runs if self._can_afford(_cost(self.seen) * self._seen_runs) else 1
                measured = await self._measure(candidate, self.seen, runs)
                if _rate(measured) > _rate(scores) and not _misfires_more(name, scores, measured):
                    best, scores = candidate, measured
        return best

    def _most_to_blame(self, scores: list[CaseScore], tried: set[str]) -> str:
        blame = Counter(name for each in scores for name in _blamed(each))
        untried = self._variant.state.tools.keys() - tried
        return next((name for name, _ in blame.most_common() if name in untried), "")

    def _can_afford(self, requests: int) -> bool:
        return self._used.total() + requests + self._reserved <= self.budget

    async def _rewrite(self, name: str, scores: list[CaseScore], attempt: int) -> str:
        state = self._variant.state
        prompt = _rewriter_prompt(self._variant, name, scores, attempt)
        request = writing_request(state.settings, prompt)
        key = self._key_of(request)
        if not self._kept[key]:
            await self._obtain([Due(key, request)])
        self._used[key] = 1
        text = without_fence(self._kept[key][0].reading.text)
        text = text[1:-1] if text.startswith('"') and text.endswith('"') and text.count('"') == 2 else text
        return text if len(text) <= _LONGEST_DESCRIPTION and text != state.tools[name].description else ""

    async def _verdict(self, best: Descriptions) -> TuningResult:
        self.stage = "Measuring the unseen cases"
        before = await self._measure({}, self.unseen, self._final_runs if best else 1)
        if not best:
            why = "No rewritten description did better on the seen cases, or none of those cases failed."
            return TuningResult(f"Not improved. {why}", False, _tallies(before), _tallies(before))
        after = await self._measure(best, self.unseen, self._final_runs)
        changes = [Change(name, self._variant.state.tools[name].description, text) for name, text in best.items()]
        comparison = compare(_tallies(before), _tallies(after))
        problem = harm(before, after, self._variant.state.tools, best) or doubt(comparison)
        proof = f"Improved, beyond chance: {comparison.better} unseen cases got better and {comparison.worse} worse."
        summary = f"Not improved: {problem}" if problem else proof
        return TuningResult(summary, not problem, _tallies(before), _tallies(after), changes)

    async def _measure(self, descriptions: Descriptions, cases: list[ProbeCase], runs: int) -> list[CaseScore]:
        tools = dict(self._variant.state.tools)
        tools |= {name: tools[name].declaring(description=text) for name, text in descriptions.items()}
        variant = Variant("", replace(self._variant.state, tools=tools))
        while True:
            # The runs are made afresh from the journal in each round, just as they would be after an interruption.
            scores, drawn = (
                [CaseScore(case, start_runs(variant, case, runs, self._key_of)) for case in cases],
                Counter[str](),
            )
            every_run = [run for score in scores for run in score.runs]
            for run in every_run:
                run.catch_up(self._kept, drawn)
            if not (due := [run.due for run in every_run if run.due]):
                self._used |= drawn
                return scores
            await self._obtain(due)

    def _key_of(self, request: Request) -> str:
        return digest(request.model, request.body, self._backend.connection.backend)

    async def _obtain(self, due: list[Due]) -> None:
        """Add a reply to the journal for each of these requests."""
        requests = dict(due)
        wanted = {key: len(self._kept[key]) + times for key, times in Counter(each.key for each in due).items()}
        for _ in range(3):
            jobs = [(key, requests[key]) for key, total in wanted.items() for _ in range(total - len(self._kept[key]))]
            sampler: Sampler[str] = Sampler(self._backend, self._keep, self._concurrency, self.budget - self.requests)
            sampler.on_send = self._count_one
            await sampler.run(jobs)
            if sampler.gave_up:
                raise _Stopped(sampler.gave_up)
        if any(len(self._kept[key]) < total for key, total in wanted.items()):
            raise _Stopped(f"Requests keep failing. {self._last_failure}")

    def _count_one(self) -> None:
        self.requests += 1

    def _keep(self, key: str, reply: Reply) -> None:
        if is_failure(reply):
            self._last_failure = ending_of(reply).why
        else:
            self._kept[key].append(reply)
            self._journal.keep(key, reply)
        self.on_progress()


def _cost(cases: Iterable[ProbeCase]) -> int:
    """The most requests that one run of each takes."""
    return sum(len(case.steps) for case in cases)


def _within(cases: list[ProbeCase], requests: int) -> list[ProbeCase]:
    affordable = sum(total <= requests for total in accumulate(len(case.steps) for case in cases))
    return cases[: max(affordable, _FEWEST_USED)]


def _blamed(score: CaseScore) -> list[str]:
    """For each run that failed, the tools that should have fired at that step, and those that fired in their place."""
    blamed: list[str] = []
    for run in score.missed:
        expected = score.case.steps[len(run.replies) - 1].names
        blamed += dict.fromkeys([*expected, *(call.name for call in run.replies[-1].reading.calls)])
    return blamed


def _tallies(scores: list[CaseScore]) -> list[Tally]:
    return [each.tally for each in scores]


def _rate(scores: list[CaseScore]) -> float:
    return ratio(*total_of(_tallies(scores))) or 0.0


def _misfires_more(name: str, before: list[CaseScore], after: list[CaseScore]) -> bool:
    pairs = paired_steps(before, after)
    old_rate = ratio(*total_of(wrong_calls(old, name) for old, _ in pairs)) or 0.0
    new_rate = ratio(*total_of(wrong_calls(new, name) for _, new in pairs)) or 0.0
    return new_rate > old_rate


def _remarks(score: CaseScore, name: str) -> str:
    """What the rewriter needs to know of a case besides its prompt."""
    went_wrong = name in _blamed(score)
    if len(score.case.steps) == 1:
        return " (it went wrong here)" if went_wrong else ""
    path = ", then ".join(map(str, score.case.steps))
    return f" (the right steps are: {path}" + (
        f"; it went wrong at {score.missed[0].departure})" if went_wrong else ")"
    )


def _rewriter_prompt(variant: Variant, name: str, scores: list[CaseScore], attempt: int) -> str:
    tools = variant.state.tools
    wanted = [each for each in scores if any(call.name == name for call in each.case.expected_calls)]
    unwanted = [each for each in scores if each not in wanted]

    def listed(cases: list[CaseScore]) -> str:
        worst = sorted(cases, key=lambda each: name not in _blamed(each))[:6]
        return "\n".join(f"- {each.case.prompt[:300]}{_remarks(each, name)}" for each in worst)

    others = "\n".join(
        f"- {each.name}: {each.description[:200]}" for each in list(tools.values())[:30] if each.name != name
    )
    angle = _ANGLES[attempt - 1]
    paragraphs = (
        f"Rewrite the description of the function {name}, so that an assistant calls it at the right times.",
        f"Its description now: {tools[name].description or '(none)'}\nIts parameters: {compact(tools[name].schema)}",
        f"It must be called for messages like these:\n{listed(wanted)}" if wanted else "",
        f"It must not be called for messages like these:\n{listed(unwanted)}" if unwanted else "",
        f"The assistant's other functions:\n{others}" if others else "",
        f"{angle} Do not quote the messages. Reply with the new description only, in one or two sentences.",
    )
    return "\n\n".join(filter(None, paragraphs))
