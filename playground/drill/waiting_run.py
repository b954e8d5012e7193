"""Drills on a program that the user runs, such as a web app. Each new conversation gets the next drill."""

import time
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from playground.core.values import JsonObject
from playground.dialects.requests import Request
from playground.dialects.view import RequestView
from playground.drill.records import Drill, Grade, Named, Verdict
from playground.drill.run import DrillRun
from playground.drill.trial import Trial, first_prompt
from playground.errors import InputError

WAITING_TIMEOUT = 10.0
_AMBIGUOUS = "The same prompt came again, but it has opened other conversations too, so that may not be a retry."
_NEW_PROMPT_FIX = "Start each conversation with a new prompt."


class WaitingRun(DrillRun):
    def __init__(self, drills: Sequence[Drill], port: int, timeout: float = WAITING_TIMEOUT) -> None:
        super().__init__(drills, port, timeout)
        self._left = list(drills)
        self._open: list[Trial] = []
        self._named: Named = ()
        self._problem = ""
        self._prompt_counts = Counter[str]()  # how many trials each prompt has opened

    async def declarations(self) -> list[JsonObject]:
        while not self.server.declared:
            await self.server.wait_a_glance()
        return self.server.declarations

    async def play(self, named: Named) -> None:
        self._named, self.server.route = named, self._route
        while self._next_drill() or self._open:
            await self.server.wait_a_glance()
            if self._problem:
                raise InputError(self._problem)
            for trial in [each for each in self._open if self._is_settled(each)]:
                self._close(trial)

    def _next_drill(self) -> Drill | None:
        while self._left and self._skips(self._left[0], self._named):
            del self._left[0]
        if (drill := next(iter(self._left), None)) is not self.current:
            self.current = drill
            self.on_change()
        return drill

    def _route(self, request: Request) -> tuple[Trial | None, bool]:
        view = request.view
        if claimants := [each for each in reversed(self._open) if _claim(each, view)]:
            return max(claimants, key=lambda each: _claim(each, view)), True
        is_new = all(turn.role != "model" for turn in view.turns) or not view.rounds
        if not (is_new and self._named[0].name in view.names):
            return None, False
        self._problem = self._problem_with(self._named, request)
        self._opening = request
        if self._problem or not (drill := self._next_drill()):
            return None, False
        trial = Trial(drill, self._named, self.server.stored, holds_at_the_end=False)
        if not trial.opens_with(view):
            return None, False
        del self._left[0]
        trial.is_user_prompt = lambda prompt: True  # the app's own retry text cannot be told from its user's prompt
        self._prompt_counts[view.prompt] += 1
        self._open.append(trial)
        return trial, True

    def _is_settled(self, trial: Trial) -> bool:
        is_quiet = time.monotonic() - trial.last_heard > self.timeout
        if self._left and self._prompt_counts.total() == 1 and _has_repeated_opening(trial):
            return is_quiet  # the next conversation will show whether the user repeats prompts
        return is_quiet or trial.is_over or trial.has_answered or trial.drilled[-1].rejection is not None

    def _close(self, trial: Trial) -> None:
        self._open.remove(trial)
        evaluation = self._evaluate(trial, None)
        is_prompt_reused = self._prompt_counts[trial.drilled[0].whole.view.prompt] > 1
        if is_prompt_reused and _has_repeated_opening(trial) and evaluation.verdict.grade is not Grade.SKIPPED:
            verdict = Verdict(trial.drill, Grade.INCONCLUSIVE, f"{trial.drill.reply} {_AMBIGUOUS}", fix=_NEW_PROMPT_FIX)
            evaluation = evaluation._replace(verdict=verdict)
        self._record(trial, None, evaluation)


def _has_repeated_opening(trial: Trial) -> bool:
    """Whether a faulty response was followed by the first request again: a retry, or the user's next conversation."""
    turn_count = len(trial.drilled[0].whole.view.turns)
    return any(
        before.is_faulty and len(after.whole.view.turns) == turn_count for before, after in pairwise(trial.drilled)
    )


def _claim(trial: Trial, view: RequestView) -> int:
    """How surely the request goes on from this trial. Users of one app may well type the same prompt."""
    last = trial.drilled[-1]
    marks = {mark for call in last.reply.reading.calls for mark in (call.id, call.signature[-40:]) if mark}
    if any(marks & {part.id.text, part.signature.text[-40:]} for part in view.parts):
        return 2
    has_failed = last.is_faulty and not last.reply.reading.calls
    is_longer = len(view.turns) > len(last.whole.view.turns)
    is_same_opening = first_prompt(view) == first_prompt(last.whole.view)
    return int(is_same_opening and trial.goes_on_in(view) and (is_longer or has_failed))
