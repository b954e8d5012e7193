"""Drills on a command, which is started once for each."""

import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from playground.core.kinds import Severity
from playground.core.values import JsonObject
from playground.dialects.requests import Request
from playground.drill.baseline import depends_on_baseline
from playground.drill.ending import Ending
from playground.drill.judge import Evaluation
from playground.drill.outcome import PROCESS_FAILURE
from playground.drill.program_output import create_excerpt, truncate_output
from playground.drill.records import Drill, Grade, Named, RunNote, Verdict
from playground.drill.rounds import iter_rounds
from playground.drill.run import NO_TOOLS, DrillRun
from playground.drill.secret_input import find_secret_lines
from playground.drill.server import GLANCE, to_no_trial
from playground.drill.trial import Trial
from playground.drill.valid import BASELINE_DRILL
from playground.errors import InputError
from playground.host.secret_detection import has_secret_prompt
from playground.host.secrets import remember
from playground.proxy.program import Program, Streams

DEFAULT_TIMEOUT = 30.0
_TO_SETTLE = 2.0  # seconds, for a program that is known not to exit
_TURNS_TO_READ = 8  # of the event loop, in which what is in the pipe reaches us. A request may overtake it
_ASK_EACH_TIME = "Each drill starts the program afresh, so it must ask each time. Turn off any cache or saved state."
_BASELINE_FAILURE = f"The program was also run with the valid replies of `{BASELINE_DRILL.name}`."
_NEEDS_INPUT = "If it reads a prompt first, give it one with --input. For a server, leave the command out."


class CommandRun(DrillRun):
    def __init__(
        self,
        drills: Sequence[Drill],
        command: tuple[str, ...],
        typed: Sequence[str] = (),
        timeout: float = DEFAULT_TIMEOUT,
        folder: Path | None = None,
        port: int = 0,
    ) -> None:
        """`typed` is its input, all at once, as from a pipe."""
        super().__init__(drills, port, timeout)
        self.command, self.typed, self.folder = command, typed, folder or Path.cwd().resolve()
        self.baseline.prompts |= {line.strip() for line in typed}
        self.baseline.has_input = bool(typed)
        self.secret_lines: set[str] = set()  # those of `typed` that may be passwords
        self._asks_for_secret = False
        self._output = ""

    async def declarations(self) -> list[JsonObject]:
        server, began = self.server, time.monotonic()
        ending = await self._run_program(
            self.typed, lambda: bool(server.declared), lambda: time.monotonic() - began > self.timeout
        )
        if not server.declared:
            self._redact_secret_input(ending, [])
            raise InputError(self._why_nothing_came(ending))
        return server.declarations

    async def play(self, named: Named) -> None:
        for drill in self.drills:
            if not self._skips(drill, named):
                self.current = drill
                self.on_change()
                await self._run_drill(drill, named)
        self.current = None

    async def _run_drill(self, drill: Drill, named: Named) -> None:
        trial, ending = await self._run_trial(drill, named, self.typed)
        if trial.drilled:
            evaluation = self._evaluate(trial, ending)
            if self._needs_baseline(trial, ending, evaluation):
                await self._establish_baseline(trial, ending)
                evaluation = self._evaluate(trial, ending)
            self._record(trial, ending, evaluation)
        elif not self.trials:
            raise InputError(self._never_declared(named) if self.server.declared else self._why_nothing_came(ending))
        else:
            message = f"This time the program sent no request with that tool. {_how_it_ended_early(ending)}".strip()
            output, excerpt = truncate_output(ending.output, 0), create_excerpt(ending.output)
            self._add(Verdict(drill, Grade.INCONCLUSIVE, message, "", _ASK_EACH_TIME, output, excerpt))

    def _needs_baseline(self, trial: Trial, ending: Ending, evaluation: Evaluation) -> bool:
        if self.baseline.has_run:
            return False
        if trial.drill is BASELINE_DRILL:  # it is repeated only to detect a result that waits for the next prompt
            return trial.awaits_results and evaluation.verdict.grade is Grade.FAILED and not ending.hung_for
        return depends_on_baseline(trial, ending)

    async def _establish_baseline(self, trial: Trial, ending: Ending) -> None:
        """Run the baseline drill without reporting it, unless `trial` is that drill."""
        if trial.drill is not BASELINE_DRILL:
            trial, ending = await self._run_trial(BASELINE_DRILL, trial.named, self.typed)
            if not trial.drilled:
                self.baseline.has_run = True
                return
            evaluation = self._evaluate(trial, ending)
            self.baseline.update(trial, ending)
            self._add_known_faults(BASELINE_DRILL, evaluation.faults)
            self._add_notes(evaluation.notes)
            for fault in (fault for fault in evaluation.faults if fault.code == PROCESS_FAILURE):
                self._add_notes([RunNote(Severity.WARNING, "", f"{_BASELINE_FAILURE} {fault.message}", fault.fix)])
        # Only another prompt shows whether the program ignored the call, or sends its result with that prompt.
        prompt = trial.drilled[0].whole.view.prompt
        line = next((line for line in reversed(self.typed) if line.strip() and line.strip() in prompt), None)
        if trial.awaits_results and not ending.has_failed and line is not None and line == self.typed[-1]:
            retrial, _ = await self._run_trial(BASELINE_DRILL, trial.named, [*self.typed, line])
            self.baseline.defers_results = any(round_.pair_results() for round_ in iter_rounds(retrial))

    async def _run_trial(self, drill: Drill, named: Named, input_lines: Sequence[str]) -> tuple[Trial, Ending]:
        trial, problem = Trial(drill, named, self.server.stored), ""
        trial.is_user_prompt = self.baseline.prompts.__contains__

        def route(request: Request) -> tuple[Trial, bool]:
            nonlocal problem
            if trial.drilled:
                return trial, trial.goes_on_in(request.view)
            if trial.opens_with(request.view):
                problem = trial.skipped_for = self._problem_with(named, request)
            return trial, trial.opens_with(request.view)

        def has_hung() -> bool:
            is_settled = self.baseline.keeps_running and trial.has_answered
            return time.monotonic() - trial.last_heard > (min(_TO_SETTLE, self.timeout) if is_settled else self.timeout)

        self.server.route, self.server.printed = route, self._mark_output
        ending = await self._run_program(input_lines, lambda: trial.is_over, has_hung)
        self._redact_secret_input(ending, [*self.trials.values(), trial])
        if problem:
            raise InputError(problem)
        return trial, ending

    def _redact_secret_input(self, ending: Ending, trials: list[Trial]) -> None:
        """Update `secret_lines`. The program's output may quote one, and verdicts and reports quote that output."""
        self._asks_for_secret |= has_secret_prompt(ending.output)  # a later run may ask nothing, or print too much
        self.secret_lines = find_secret_lines(self.typed, self._asks_for_secret, trials)
        for line in self.secret_lines:
            if " " not in line or line in ending.output:  # a sentence may be a prompt that only a later drill reaches
                remember(line, ignores_context=True)

    async def _mark_output(self) -> int:
        """The length of the output so far. The program itself keeps only the end of it."""
        for _ in range(_TURNS_TO_READ):
            await asyncio.sleep(0)
        if self.server.program:
            self._output += self.server.program.take_output()
        return len(self._output)

    async def _run_program(
        self, input_lines: Sequence[str], is_over: Callable[[], bool], has_hung: Callable[[], bool]
    ) -> Ending:
        server, self._output = self.server, ""
        program = server.program = Program(self.command, server.variables.for_a_program, folder=self.folder)
        running = asyncio.ensure_future(program.run(Streams.PIPED, "".join(f"{line}\n" for line in input_lines)))
        running.add_done_callback(lambda _: server.was_asked.set())
        try:
            # Its status comes before its output ends if it has left a child behind.
            while not (running.done() or program.status is not None or is_over() or has_hung()):
                await server.wait_a_glance()
            await self._mark_output()
            status = program.status
            hung_for = self.timeout if status is None and not is_over() else 0
        finally:
            server.route = to_no_trial  # what it does as it is being stopped is not judged
            await program.end_all()
            await asyncio.wait([running], timeout=GLANCE)
            running.cancel()
        if running.done() and not running.cancelled():
            running.result()  # it may never have started
        return Ending(status, self._output + ("" if status is None else program.output), hung_for)

    def _why_nothing_came(self, ending: Ending) -> str:
        how = _how_it_ended_early(ending)
        if self.server.has_been_asked:
            return f"{NO_TOOLS} {how}".strip()
        return f"No model request came. {how or self.server.missed_everything} {_NEEDS_INPUT}"


def _how_it_ended_early(ending: Ending) -> str:
    if ending.hung_for:
        return f"It was stopped after {ending.hung_for:g} seconds."
    return f"It {ending.describe_failure()}" if ending.status else ""
