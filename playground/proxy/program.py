"""The user's program, started so that its requests for Gemini come to the proxy."""

import asyncio
import os
import re
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from playground.errors import InputError
from playground.host.environment import read_project_environment
from playground.host.process_tree import GRACE_SECONDS, POLL_SECONDS
from playground.host.secret_detection import is_secret_prompt
from playground.host.secrets import remember_environment_secrets, scrub
from playground.host.watchdog import Watchdog
lazy from playground.proxy.run_log import RunLog

# What uvicorn, Flask, Django, Python's threading and asyncio, and Go's net/http log when the process survives it.
UNHANDLED_EXCEPTION = re.compile(
    r"Exception in ASGI application|Exception on /\S* \[|Internal Server Error: /|Exception in thread"
    r"|Exception occurred during processing of request|Task exception was never retrieved|http: panic serving"
)
_STANDARD_ERROR = 2
_KEPT_OUTPUT = 200_000
_SHOWN_LINES, _SHOWN_OUTPUT = 8, 1500


class Streams(Enum):
    SHARED = auto()  # it has our terminal
    ASIDE = auto()  # it reads our input, and prints to standard error, since our output is a result
    PIPED = auto()  # both go through us


class Program:
    def __init__(
        self,
        command: tuple[str, ...],
        variables: dict[str, str],
        log: RunLog | None = None,
        folder: Path | None = None,
    ) -> None:
        self.command, self.folder = command, folder or Path.cwd().resolve()
        self.on_output: Callable[[], None] = lambda: None
        self.on_stop: Callable[[], None] = lambda: None  # called just before we send it a signal
        self.was_stopped = False
        self._watchdog: Watchdog | None = None
        self._environment, self._log = os.environ | variables, log
        remember_environment_secrets(os.environ)  # a program may print them, or put them in a result
        read_project_environment(self.folder)  # for its secrets, likewise
        self._output = b""
        self._process: asyncio.subprocess.Process | None = None
        self._is_over = self._ends_in_an_echo = False

    @property
    def output(self) -> str:
        return scrub(self._output.decode(errors="replace"))

    def take_output(self) -> str:
        """What it has printed since this was last asked."""
        output, self._output = self.output, b""
        return output

    @property
    def last_output(self) -> str:
        # It is cut after the keys are removed, since half a key would not be known for one.
        return scrub(self._output[-2 * _SHOWN_OUTPUT :].decode(errors="replace"))[-_SHOWN_OUTPUT:]

    @property
    def last_line(self) -> str:
        """Most likely its question, if it waits for input."""
        if self._ends_in_an_echo:
            return ""
        return self.last_output[-500:].strip().rpartition("\n")[2]

    @property
    def status(self) -> int | None:
        return self._process.returncode if self._process else None

    @property
    def failure(self) -> str:
        """How it ended, if that was badly, with the last of its output if that came to us."""
        if not self.status or self.was_stopped:
            return ""
        ending = f"was ended by signal {-self.status}" if self.status < 0 else f"failed with status {self.status}"
        last = [line[:300] for line in self.output.strip().splitlines()[-_SHOWN_LINES:]]
        return "\n".join([f"The program {ending}.", *last])

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.returncode is None

    def measure_cpu_seconds(self) -> float:
        return self._watchdog.tree.measure_cpu_seconds() if self._watchdog else 0.0

    def type(self, line: str) -> None:
        if self._process and self._process.stdin:
            if self._process.stdin.is_closing():
                raise InputError("The program's input has ended.")
            question, typed = self.last_line, f"{line}\n".encode(errors="replace")
            if self._log:
                self._log.read(line, question)
            self._process.stdin.write(typed)
            self._output += b"\n" if is_secret_prompt(question) else typed  # as a terminal would echo it
            self._ends_in_an_echo = True

    def end_input(self) -> None:
        if self._process and self._process.stdin and not self._process.stdin.is_closing():
            if self._log:
                self._log.read("", self.last_line, is_end=True)
            self._process.stdin.close()

    async def run(self, streams: Streams, whole_input: str | None = None) -> int:
        """Its exit status. A piped program that is given its `whole_input` can be typed into no more."""
        pipe, is_piped = asyncio.subprocess.PIPE, streams is Streams.PIPED
        # A program that shares the terminal must stay in our group, to get ctrl+c and to ask for a password.
        has_own_group = streams is not Streams.SHARED and os.name != "nt"
        if self._log:
            self._log.started(self.command, self.folder, has_own_input=not is_piped)
        watchdog = self._watchdog = Watchdog()
        try:
            process = self._process = await asyncio.create_subprocess_exec(
                *self.command,
                cwd=self.folder,
                env=self._environment | watchdog.variables | ({"PYTHONUNBUFFERED": "1"} if is_piped else {}),
                stdin=pipe if is_piped else None,
                stdout={Streams.PIPED: pipe, Streams.ASIDE: _STANDARD_ERROR}.get(streams),
                stderr=asyncio.subprocess.STDOUT if is_piped else None,
                start_new_session=has_own_group,
            )
        except OSError as error:
            watchdog.close()
            where = "" if self.folder.is_dir() else f" in {self.folder}"
            raise InputError(f"{self.command[0]} cannot be started{where}: {error.strerror}") from None
        watchdog.set_root_pid(process.pid)
        if whole_input is not None and process.stdin:
            process.stdin.write(whole_input.encode(errors="replace"))
            process.stdin.close()
        try:
            while process.stdout and (data := await process.stdout.read(65536)):
                self._output = (self._output + data)[-_KEPT_OUTPUT:]
                self._ends_in_an_echo = False
                self.on_output()
            status = await process.wait()
        except asyncio.CancelledError:
            if not self.was_stopped:
                self.on_stop()
                watchdog.tree.terminate()
            raise
        self._is_over = True
        if not self.was_stopped:  # otherwise `stop` is still ending its descendants
            watchdog.close()
            if self._log:
                self._log.ended(status)
        return status

    async def stop(self, delay_seconds: float = 0) -> None:
        """End the program and its descendants, unless it has exited by itself.

        It gets `delay_seconds` to exit, then SIGTERM, and SIGKILL after GRACE_SECONDS more.
        """
        if not self._watchdog or self.was_stopped or self._is_over:
            return
        self.was_stopped, tree = True, self._watchdog.tree
        try:
            await _wait_while(lambda: self.is_running, delay_seconds)
            self.on_stop()
            tree.terminate()
            await _wait_while(lambda: self.is_running or tree.is_terminating, GRACE_SECONDS)
        finally:
            self.on_stop()
            tree.kill()
            self._watchdog.close()

    async def end_all(self) -> None:
        """Like `stop`, but also kill the descendants of a program that has exited by itself."""
        if self.is_running and not self.was_stopped:
            await self.stop()  # it may have a lock file to remove
        elif self._watchdog:
            self._watchdog.tree.kill()
            self._watchdog.close()


async def _wait_while(condition: Callable[[], bool], timeout: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            while condition():
                await asyncio.sleep(POLL_SECONDS)
