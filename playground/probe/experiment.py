"""Finding a cause by sending the request again with one thing changed. No tool runs."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass

from playground.backends.backend import Backend
from playground.core.endings import ending_of, failure_reason
from playground.core.loop import LONGEST_WAIT
from playground.core.values import JsonObject, canonical
from playground.core.wording import count, not_declared
from playground.dialects.requests import Request
from playground.doctor.expectations import likeliest
from playground.errors import InputError
from playground.probe import changes
from playground.probe.changes import Suspects
from playground.probe.guesser import Guesser
from playground.probe.job import Job
from playground.probe.maths import chance_of
from playground.probe.runs import is_failure

DEFAULT_BUDGET = 20
_CONVINCING = 0.02  # four of four against none of four just passes
_MOST_CONFIRMATIONS = 10
_SURE_ENOUGH = 0.99


@dataclass
class Trial:
    change: str
    request: Request
    runs: int = 0
    good: int = 0  # the call fired, or the request was accepted
    errors: int = 0

    @property
    def tally(self) -> tuple[int, int]:
        return self.good, self.runs - self.errors


@dataclass
class Verdict:
    summary: str
    kind: str = ""
    name: str | None = None
    cure: Request | None = None
    failed: bool = False  # nothing could be learned


class _Stopped(Exception):
    pass


class _Spent(_Stopped):
    pass


class _Failing(_Stopped):
    pass


class Experiment(Job[Verdict]):
    title = "Experiment"

    def __init__(self, request: Request, backend: Backend, expected: str = "", budget: int = DEFAULT_BUDGET) -> None:
        backend.connection.require_real("An experiment")
        if expected and expected not in request.view.names:
            raise InputError(not_declared(expected, request.view.names))
        backend.connection.check(request)
        self.request = request.with_setup(stream=False, stream_args=False)
        self.backend, self.expected, self.budget = backend, expected, budget
        self._spared = expected or likeliest(request.view.prompt, request.view.setup.declarations)  # never removed
        self.refused = False  # the question is a 400, not a missing call
        self._coarse: Verdict | None = None  # proven, but not narrowed to one thing
        self._trials: dict[str, Trial] = {}

    @property
    def trials(self) -> list[Trial]:
        return [trial for trial in self._trials.values() if trial.runs]

    @property
    def notice(self) -> str:
        return f"This sends up to {count(self.budget, 'request')} to {self.request.model}, and runs no tools."

    def as_json(self, verdict: Verdict) -> JsonObject:
        outcome = "accepted" if self.refused else "fired"
        return {
            "culprit": {"kind": verdict.kind, "name": verdict.name} if verdict.kind else None,
            "requests": self.requests,
            "trials": [{"change": t.change, "runs": t.runs, outcome: t.good, "errors": t.errors} for t in self.trials],
            "summary": verdict.summary,
        }

    async def run(self) -> Verdict:
        baseline = self._trial("no change", self.request)
        try:
            await self._attempt(baseline)
            await self._attempt(baseline)
            if self.refused and not baseline.good:
                return await self._search(baseline)
            await self._measure(baseline)
            if not baseline.good:
                return await self._search(baseline)
            if self.refused or baseline.good == baseline.tally[1]:
                what = "is accepted" if self.refused else "fires"
                return Verdict(f"Inconclusive: unchanged, it {what} in {_of(baseline)} runs, so no fault was seen.")
            return await self._intermittent(baseline)
        except _Stopped as stop:
            return self._coarse or Verdict(f"Inconclusive: {stop}", failed=isinstance(stop, _Failing))

    async def _measure(self, baseline: Trial) -> None:
        """A small budget is saved for the search while the call has never fired. Good luck needs a longer look."""
        usual = min(self.budget // 12, 20)
        while baseline.tally[1] < (max(usual, 6) if baseline.good else usual) and self.requests < self.budget:
            await self._attempt(baseline)
        while baseline.good == baseline.tally[1] < min(self.budget // 2, 20):
            await self._attempt(baseline)

    async def _intermittent(self, baseline: Trial) -> Verdict:
        """Guess the cause with up to half of the budget, and test that one guess on runs that had no part in it."""
        groups = list(changes.for_missing_call(self.request, self._spared))
        with suppress(_Spent):
            if groups:
                guesser, until = Guesser(groups, baseline.good / baseline.tally[1]), (self.requests + self.budget) // 2
                while guesser.best[1] < _SURE_ENOUGH and self.requests < until:
                    group, removed = trial = guesser.next_trial()
                    guesser.learn(trial, await self._attempt(self._without(groups[group], removed)))
                (group, removed), _ = guesser.best
                await self._prove(self._without(groups[group], removed), baseline)
                return self._verdict(groups[group], removed, baseline)
        advice = "A larger --budget may find one." if groups else "Try `playground tune`."
        return Verdict(
            f"Inconclusive: intermittent, no cause proved. Unchanged, it fires in {_of(baseline)} runs. {advice}"
        )

    async def _prove(self, trial: Trial, baseline: Trial) -> None:
        """Return once the lead is real. Each look is a chance to be fooled, so the looks are few and strict."""
        pairs = (self.budget - self.requests) // 2
        looks, fired, fired_unchanged = {10, 16, 25, 40, 64, pairs}, 0, 0
        for runs in itertools.count(1):
            fired += await self._attempt(trial)
            fired_unchanged += await self._attempt(baseline)
            if runs in looks and chance_of((fired, runs), (fired_unchanged, runs)) <= _CONVINCING / 2:
                return

    async def _search(self, baseline: Trial) -> Verdict:
        request, spared = self.request, self._spared
        groups = list(changes.for_refusal(request) if self.refused else changes.for_missing_call(request, spared))
        # A refusal is the same every time. A call may need a second chance.
        for suspects in groups if self.refused else groups * 2:
            whole = self._without(suspects, suspects.everything)
            if await self._attempt(whole) and await self._confirm(whole, baseline):
                verdict = self._verdict(suspects, await self._smallest(suspects), baseline)
                if verdict.name or not self.refused:
                    return verdict
                self._coarse = self._coarse or verdict  # removing every tool also removes the mode, for one
        if self.refused or not request.view.declarations:
            return self._coarse or Verdict("Inconclusive: no single change got the request accepted.")
        for last_resort in changes.last_resorts(request, spared, self.expected):
            others_failed = not any(trial.good for trial in self.trials)
            if others_failed and await self._confirm(self._without(last_resort, last_resort.everything), baseline):
                verdict = self._verdict(last_resort, last_resort.everything, baseline)
                if verdict.name == "ANY":
                    verdict.summary += " Nothing else helped, so the tool may not seem to fit: sharpen its description."
                return verdict
        return Verdict("Inconclusive: no single change made a difference beyond chance.")

    async def _smallest(self, suspects: Suspects) -> frozenset[int]:
        """The one suspect whose removal is enough, if the budget finds one. Removing them all is proven."""
        with suppress(_Stopped):
            for _ in range(1 if self.refused else 2):
                removed = await self._narrow(suspects)
                trial = self._without(suspects, removed)
                for _ in range(3):
                    if trial.good < 2 and trial.tally[1] - trial.good < 2:
                        await self._attempt(trial)
                if trial.good >= 2 and trial.good * 3 >= trial.tally[1] * 2:
                    return removed
        return suspects.everything

    async def _narrow(self, suspects: Suspects) -> frozenset[int]:
        """Halve to one suspect, by keeping half of those that are left and removing all the others."""
        left = sorted(suspects.everything)
        while len(left) > 1:
            kept, others = left[: len(left) // 2], left[len(left) // 2 :]
            trial = self._without(suspects, suspects.everything.difference(kept))
            # One miss may be chance, so it is tried again while the budget allows.
            spare = self.budget - self.requests > len(left).bit_length() + 3 and not self.refused
            innocent = await self._attempt(trial) or (spare and await self._attempt(trial))
            left = others if innocent else kept
        return frozenset(left)

    async def _confirm(self, trial: Trial, baseline: Trial) -> bool:
        """Repeat both until the lead is beyond chance, or is plainly no lead."""
        while trial.tally[1] < 2 or (not self.refused and chance_of(trial.tally, baseline.tally) > _CONVINCING):
            good, judged = trial.tally
            if judged - good > max(good, 1) or judged >= _MOST_CONFIRMATIONS:
                return False
            await self._attempt(trial if judged <= baseline.tally[1] or judged < 2 else baseline)
        return trial.good == trial.tally[1] or not self.refused

    def _verdict(self, suspects: Suspects, removed: frozenset[int], baseline: Trial) -> Verdict:
        trial, one = self._without(suspects, removed), len(removed) == 1
        outcome = "The request is accepted" if self.refused else "The call fires"
        summary = (
            f"{outcome} if you {suspects.describe(removed)}: {_of(trial)} runs, against {_of(baseline)} unchanged."
        )
        summary += "" if one else " It could not be narrowed to one of them."
        return Verdict(summary, suspects.kind, suspects.names[min(removed)] if one else None, trial.request)

    def _without(self, suspects: Suspects, removed: frozenset[int]) -> Trial:
        return self._trial(suspects.describe(removed), suspects.without(removed))

    def _trial(self, change: str, request: Request) -> Trial:
        return self._trials.setdefault(canonical(request.body), Trial(change, request))

    async def _attempt(self, trial: Trial) -> bool:
        """Run the trial once, and say whether it went well. A transient failure costs budget, and is tried again."""
        while True:
            if self.requests >= self.budget:
                raise _Spent(f"the budget of {count(self.budget, 'request')} ran out. Raise it with --budget.")
            self.requests += 1
            reply = await self.backend.send(trial.request)
            trial.runs += 1
            error, ending = reply.reading.error, ending_of(reply)
            refusal = error is not None and not failure_reason(error)
            self.refused |= refusal and trial.request is self.request and trial.tally[1] == 1
            if refusal or not is_failure(reply):
                fired = any(self.expected in ("", call.name) for call in reply.reading.calls)
                good = not refusal and (self.refused or fired)
                trial.good += good
                self.on_progress()
                return good
            trial.errors += 1
            self.on_progress()
            if not ending.transient or sum(each.errors for each in self.trials) > max(3, self.requests // 2):
                raise _Failing(f"requests are failing. {ending.why} {ending.move}")
            await asyncio.sleep(min(error.retry_delay if error and error.retry_delay is not None else 1, LONGEST_WAIT))


def _of(trial: Trial) -> str:
    return "{} of {}".format(*trial.tally)
