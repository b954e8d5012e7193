"""Running a program against its own recording, to see whether it still sends what it did."""

import asyncio
import re
import time
from collections.abc import Container, Sequence
from contextlib import suppress
from copy import replace
from itertools import islice
from pathlib import Path

from playground.core.kinds import Service
from playground.core.steps import Input, Reply
from playground.core.values import Json, as_object
from playground.core.wording import count
from playground.dialects.differences import Expected, setup_changes
from playground.dialects.requests import Request
from playground.dialects.runs import Asked as Waiting
from playground.dialects.runs import ProgramRun, Served, run_at
from playground.emulator.emulator import Emulator
from playground.emulator.recording import redact_request
from playground.emulator.source import Asked, NoReplyError, ReplySource
from playground.errors import InputError
from playground.host.secrets import REMOVED
from playground.proxy.emulator_server import EmulatorServer
from playground.proxy.incoming import Incoming
from playground.proxy.program import UNHANDLED_EXCEPTION, Program, Streams
from playground.proxy.typist import QUIET, type_again
from playground.store.session_files import Opened

DEFAULT_TIMEOUT_SECONDS = 120
_VARIES = "…"
_POLL_SECONDS = 0.1
_INPUT_DELAY_SECONDS = 1.0
_IDLE_CPU_SECONDS = 0.1  # an event loop uses some CPU time even while it waits


class _SameRequests(ReplySource):
    """It answers only what the recorded run asked, and each of those once."""

    name, label, backend, takes_any_model = "a recording", "replayed", Service.REPLAY, True

    def __init__(self, run: ProgramRun, varying: Sequence[re.Pattern[str]]) -> None:
        self._varying, self.difference, self.served = varying, "", 0
        self.expected = Expected[Served | Waiting]([*run.served, *run.waiting], lambda each: self._masked(each.request))
        pieces = (piece for each in run.served for piece in each.reply.reading.pieces)
        self.signatures = tuple(piece.signature for piece in pieces if piece.signature)

    async def reply_to(self, asked: Asked) -> Reply:
        request = self._masked(asked.sent)
        if isinstance(served := self.take(request, Served), Served):
            self.served += 1
            return replace(served.reply, backend=Service.REPLAY, seconds=0.0)
        if not self.expected.left:
            raise NoReplyError("The program sent a request after the last one that was recorded.")
        changes = "".join(f"\n  {each}" for each in self.expected.changes(request))
        self.difference = self.difference or f"What has changed, as [-recorded-] {{+now+}}:{changes}"
        raise NoReplyError("A request differs from the recording.")

    def take(self, request: Request, kind: type) -> Served | Waiting | None:
        def is_it(each: Served | Waiting) -> bool:
            return isinstance(each, kind) and not setup_changes(self._masked(each.request), request)

        return self.expected.take(request, is_it)

    def is_left_waiting(self, request: Request) -> bool:
        """Whether the recording ends with this request, which then gets no reply."""
        request = self._masked(request)
        # The same request may have been answered first, with an error.
        served = (each for each in islice(self.expected.left.values(), 1) if isinstance(each, Served))
        is_next_served = any(self._masked(each.request).body == request.body for each in served)
        return not is_next_served and self.take(request, Waiting) is not None

    def _masked(self, request: Request) -> Request:
        request = redact_request(request)
        return replace(request, body=as_object(self.mask_varying(request.body))) if self._varying else request

    def mask_varying(self, value: Json) -> Json:
        if isinstance(value, dict):
            return {key: self.mask_varying(each) for key, each in value.items()}
        if isinstance(value, list):
            return [*map(self.mask_varying, value)]
        text = str(value)
        for pattern in self._varying:
            text = pattern.sub(_VARIES, text)
        return value if text == str(value) else text


class Rerun(EmulatorServer):
    """Runs one program against `recorded`. A rejected request goes to `emulator.on_complaint`."""

    def __init__(self, recorded: ProgramRun, varying: Sequence[str] = ()) -> None:
        """`varying` are regular expressions for text that may differ from the recording."""
        self._recorded, self._source = recorded, _SameRequests(recorded, [*map(_compile_pattern, varying)])
        super().__init__(Emulator(self._source), 0)
        self._is_decided = asyncio.Event()

    @property
    def matched_count(self) -> int:
        """The number of recorded requests that the program has sent again."""
        return len(self._recorded.served) + len(self._recorded.waiting) - len(self._source.expected.left)

    @property
    def _allows_more_requests(self) -> bool:
        """Whether the recorded run may have been about to send another request when it failed or was stopped."""
        run = self._recorded
        if run.status == 0:
            return False
        last_reply = run.served[-1].reply if run.served else None
        has_final_text = last_reply is not None and last_reply.status == 200 and not last_reply.reading.calls
        return not (has_final_text and run.typed and not run.command.has_own_input)

    async def reply_to(self, incoming: Incoming, request: Request) -> Reply | None:
        source, has_waiting = self._source, bool(self._recorded.waiting)
        is_after_recording = not source.expected.left and self._allows_more_requests
        gets_no_reply = is_after_recording or (has_waiting and source.is_left_waiting(request))
        reply = None if gets_no_reply else await super().reply_to(incoming, request)
        if self.emulator.refusals or is_after_recording or (has_waiting and not source.expected.left):
            self._is_decided.set()
        elif reply:
            if self.program and not source.expected.left:
                self.program.take_output()  # what remains is what it prints after its last response
            return reply
        await incoming.gone
        return None

    async def run(
        self,
        command: tuple[str, ...],
        directory: Path,
        stdin_lines: Sequence[str],
        timeout: float,
        expected_status: int = 0,
    ) -> str:
        """Run `command`, and return how it differs from the recording, or an empty string."""
        if not command or any(REMOVED in text for text in (*command, *stdin_lines)):
            raise InputError(
                "Write the program's command and its input into the test, with any secret that was left out."
            )
        # Guessed input lacks the line that ended the recorded run, so the program may rightly wait for one.
        must_exit = expected_status != 0 or (self._recorded.status == 0 and not self._recorded.command.has_own_input)
        program = self.program = Program(command, self.variables.for_a_program, folder=directory)
        self.start()
        running = asyncio.ensure_future(program.run(Streams.PIPED))
        driving = asyncio.ensure_future(self._drive_program(program, stdin_lines, must_exit))
        decided = asyncio.ensure_future(self._is_decided.wait())
        try:
            await asyncio.wait([running, decided], timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            status = running.result() if running.done() else program.status
        finally:
            await program.stop()
            for task in (running, driving, decided):
                task.cancel()
            await self.stop()
        if self.emulator.refusals:
            return self._source.difference
        is_stopped_by_us = self._is_decided.is_set() and status is None
        problem = "" if is_stopped_by_us else self._describe_failure(status, expected_status, timeout)
        if not problem and UNHANDLED_EXCEPTION.search(self._source.mask_varying(program.output)):
            problem = "A thread, a task or a request handler of the program raised an exception that nothing handled."
        return f"{problem} Its output ends with:\n{program.last_output}" if problem and program.output else problem

    async def _drive_program(self, program: Program, stdin_lines: Sequence[str], must_exit: bool) -> None:
        """Write the input. Unless `must_exit`, end the test once the program has handled its last response."""
        recorded = self._recorded.typed
        if self._recorded.command.has_own_input:
            await self._write_guessed_input(program, stdin_lines)
        else:
            await self._write_recorded_input(program, stdin_lines)
        while self._source.expected.left:
            await asyncio.sleep(_POLL_SECONDS)
        if not must_exit:
            has_open_stdin = not any(line.is_end for line in recorded)
            input_prompts = {line.question for line in recorded if line.question and has_open_stdin}
            await _wait_until_idle(program, QUIET, input_prompts)
            self._is_decided.set()

    async def _write_recorded_input(self, program: Program, stdin_lines: Sequence[str]) -> None:
        """Write each line when the program asks for the recorded line of the same index."""
        recorded = [line for line in self._recorded.typed if not line.is_end]
        lines = [
            replace(recorded[index], text=text) if index < len(recorded) else Input(0, text)
            for index, text in enumerate(stdin_lines)
        ]
        ends = [line for line in self._recorded.typed if line.is_end]
        await type_again(program, [*lines, *ends], lambda: self._source.served)

    async def _write_guessed_input(self, program: Program, stdin_lines: Sequence[str]) -> None:
        """Write each line when the program is idle. Skip a prompt that it has sent without reading it."""
        guesses, previous_guess = list(self._recorded.typed), None
        for text in stdin_lines:
            guess = next((line for line in guesses if line.text == text), None)
            if guess:
                guesses.remove(guess)
            if not (guess and previous_guess and guess.after == previous_guess.after):  # lines of one prompt
                await _wait_until_idle(program, _INPUT_DELAY_SECONDS)
            if not (guess and self._source.served > guess.after):
                with suppress(InputError):  # it has closed its stdin
                    program.type(text)
            previous_guess = guess
        if not self._source.served:
            await _wait_until_idle(program, QUIET)
            if not self._source.served:
                program.end_input()  # it may read all its input before its first request

    def _describe_failure(self, status: int | None, expected_status: int, timeout: float) -> str:
        request_count = self.matched_count + len(self._source.expected.left)
        sent = f"It had sent {self.matched_count} of the {count(request_count, 'recorded request')}."
        if status is None:
            return f"The program was still running after {timeout:g} seconds. {sent} It may be waiting for input."
        if self._source.expected.left:
            return f"The program ended early, with status {status}. {sent}"
        if status == expected_status:
            return ""
        same = " The recorded run did the same." if status == self._recorded.status else ""
        return f"The program exited with status {status} after its last response: expected {expected_status}.{same}"


def get_program_run(opened: Opened) -> ProgramRun:
    """Return the program's run that the session's current branch belongs to."""
    run = run_at(opened.session, opened.session.tip)
    if not (run and (run.served or run.waiting)):
        raise InputError(f"{opened.path} holds no run of a program. Record one with `playground proxy -- COMMAND`.")
    return run


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.PatternError as error:
        raise InputError(f"Invalid regular expression {pattern!r}: {error}.") from None


async def _wait_until_idle(program: Program, idle_seconds: float, input_prompts: Container[str] = ()) -> None:
    """Return once `program` prints one of `input_prompts`, or prints and computes nothing for `idle_seconds`."""
    output, cpu_seconds, active_at = program.last_output, program.measure_cpu_seconds(), time.monotonic()
    while time.monotonic() - active_at < idle_seconds:
        await asyncio.sleep(_POLL_SECONDS)
        if program.last_line in input_prompts:
            return
        current_cpu_seconds = program.measure_cpu_seconds()
        if program.last_output != output or abs(current_cpu_seconds - cpu_seconds) > _IDLE_CPU_SECONDS:
            output, cpu_seconds, active_at = program.last_output, current_cpu_seconds, time.monotonic()
