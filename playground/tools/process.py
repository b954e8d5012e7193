"""Our end of a worker process."""

import asyncio
import itertools
import json
import logging
import os
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from playground.core.values import JsonObject, as_object, parse_json
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.host.terminal import free_terminal, lent_to
from playground.host.watchdog import Watchdog

_LAUNCH = Path(__file__).parent.parent / "worker" / "launch.py"
MAX_SOURCES = 256_000_000  # the longest line from a worker is the text of all the modules that it imported


class WorkerProcess:
    def __init__(
        self, process: asyncio.subprocess.Process, watchdog: Watchdog, on_files: Callable[[JsonObject], None]
    ) -> None:
        self._on_files = on_files  # told of each project file that the worker reads
        self.ended = False
        self._process, self._watchdog = process, watchdog
        self._ids = itertools.count()
        self._waiting: dict[int, asyncio.Future[JsonObject]] = {}
        self._timeouts: dict[asyncio.Timeout, float] = {}  # each with the seconds that it had left at the last pause
        self._is_paused = False
        self._terminal, self._terminal_path = ExitStack(), ""  # while a debugger has it
        self._stray_output = b""  # written past Python's streams: by C code, a subprocess or a crash
        self._draining = asyncio.create_task(self._drain())
        self._reading = asyncio.create_task(self._read())

    @classmethod
    async def start(
        cls, python: str, variables: Mapping[str, str], folder: Path, on_files: Callable[[JsonObject], None]
    ) -> WorkerProcess:
        pipe, watchdog = asyncio.subprocess.PIPE, Watchdog()
        try:
            process = await asyncio.create_subprocess_exec(
                *(python, "-u", "-X", "faulthandler", str(_LAUNCH)),
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                env={**variables, **watchdog.variables},
                cwd=folder,
                limit=MAX_SOURCES,
                start_new_session=True,
            )
        except OSError as error:
            watchdog.close()
            raise InputError(f"{python} cannot be started: {error.strerror}. Choose another with --python.") from None
        except asyncio.CancelledError:
            watchdog.close()
            raise
        logging.getLogger(__name__).debug("started a worker, process %d of %s", process.pid, python)
        watchdog.set_root_pid(process.pid)
        return cls(process, watchdog, on_files)

    async def ask(self, request: JsonObject, timeout: float) -> JsonObject:
        number = next(self._ids)
        future = self._waiting[number] = asyncio.get_running_loop().create_future()
        if self._reading.done():
            future.set_result(self._crash())
        else:
            self._send(request | {"id": number})
        limit = asyncio.timeout(None if self._is_paused else timeout)
        self._timeouts[limit] = timeout
        try:
            async with limit:
                answer: JsonObject = await future
        except TimeoutError:
            self._kill()
            answer = {"origin": "timeout", "error": f"The tool timed out after {timeout:g} s and was stopped."}
        except asyncio.CancelledError:
            self._kill()
            raise
        finally:
            del self._waiting[number], self._timeouts[limit]
        stray, self._stray_output = scrub(self._stray_output.decode(errors="replace")), b""
        return answer | {"printed": answer.get("printed", "") + stray}

    def _send(self, message: JsonObject) -> None:
        assert self._process.stdin
        self._process.stdin.write(json.dumps(message).encode() + b"\n")

    def _heed_debugger(self, word: str) -> None:
        """It says `pause` before each prompt, `resume` when the tool goes on, and `end` to give the terminal back."""
        if word == "pause":
            if not self._terminal_path and (path := free_terminal()):
                self._terminal.enter_context(lent_to(self._process.pid))
                self._terminal_path = path
            self._send({"terminal": self._terminal_path})
        elif word == "end":
            self._take_terminal_back()
        self._pause_timeouts(word == "pause" and bool(self._terminal_path))

    def _take_terminal_back(self) -> None:
        self._terminal_path = ""
        self._terminal.close()

    def _pause_timeouts(self, pause: bool) -> None:
        """Those of every call, since one that ran out would end the process under the debugger."""
        if pause == self._is_paused:
            return
        now, self._is_paused = asyncio.get_running_loop().time(), pause
        for limit in (each for each in self._timeouts if not each.expired()):
            if pause:
                self._timeouts[limit] = (limit.when() or now) - now
                limit.reschedule(None)
            else:
                limit.reschedule(now + self._timeouts[limit])

    async def stop(self) -> None:
        self._kill()
        await asyncio.wait([self._reading], timeout=2)
        self._reading.cancel()
        self._draining.cancel()

    def _kill(self) -> None:
        if self.ended:
            return
        self.ended = True
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)  # with whatever the tool started
        self._watchdog.close()
        self._take_terminal_back()

    async def _drain(self) -> None:
        assert self._process.stderr
        while data := await self._process.stderr.read(65536):
            self._stray_output = (self._stray_output + data)[-8000:]

    async def _read(self) -> None:
        assert self._process.stdout
        while (line := await self._process.stdout.readline()).endswith(b"\n"):
            number, _, text = line.decode(errors="replace").partition(" ")
            if number == "files":
                self._on_files(json.loads(text))
            elif number == "debugger" and not self.ended:
                self._heed_debugger(text.strip())
            future = self._waiting.get(int(number)) if number.isdecimal() else None
            if future and not future.done():
                try:
                    future.set_result(as_object(parse_json(text)))
                except InputError as error:
                    future.set_result({"origin": "too-large", "error": f"The tool's result was refused: {error}."})
        await asyncio.wait([self._draining], timeout=0.5)
        self._kill()
        await self._process.wait()
        for future in self._waiting.values():
            if not future.done():
                future.set_result(self._crash())

    def _crash(self) -> JsonObject:
        code = self._process.returncode or 0
        how = f"exit status {code}" if code >= 0 else signal.strsignal(-code) or f"signal {-code}"
        return {"origin": "crashed", "error": f"The tool's process crashed ({how})."}
