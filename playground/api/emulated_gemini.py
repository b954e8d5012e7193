"""The emulator behind the pytest fixtures, for the Gemini clients of this process and of any that it starts."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any
from unittest import mock

from playground.api.arguments import as_json, as_path
from playground.api.bridge import Bridge
from playground.apis import APIS
from playground.core.steps import Reply
from playground.core.values import Json, JsonObject
from playground.dialects import dialect_of
from playground.dialects.routes import is_model_route
from playground.dialects.view import PartView
from playground.doctor.case import Case
from playground.doctor.history import pair_results
from playground.emulator.emulator import Complaint, Emulator, Gravity
from playground.emulator.recording import Recording
from playground.emulator.script import parse_script, read_script
from playground.emulator.scripted import Scripted
from playground.emulator.source import Asked
from playground.host.secrets import scrub
from playground.proxy.emulator_server import EmulatorServer
from playground.report.complaints import complaint_items
from playground.report.lines import plain
from playground.store.session_files import open_session
from playground.worker.http_clients import redirect


class _Response(dict[str, Any]):
    """A result as it was sent. Clients wrap what a tool returns, so a key that is not here is looked for inside."""

    def __missing__(self, key: str) -> Any:
        for wrapper in ("result", "output", "content", "return_value"):
            if isinstance(inner := super().get(wrapper), dict):
                return _Response(inner)[key]
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        try:
            return self[key]
        except KeyError:
            return default


@dataclass
class ServedCall:
    name: str
    args: Json
    id: str | None
    response: Json = None  # until the program has sent its result

    def is_echoed_by(self, part: PartView) -> bool:
        has_same_id = self.id and self.id == part.id.text
        return self.name == part.name.text and bool(has_same_id or self.args == (part.payload.value or {}))


class Gemini:
    """What a fixture returns."""

    def __init__(self, url: str, strict: bool) -> None:
        self.url, self._strict = url, strict
        self.requests: list[JsonObject] = []
        self.calls: list[ServedCall] = []
        self.refusals: list[str] = []  # each fails the test, unless the test takes it out
        self.warnings: list[str] = []

    def note_exchange(self, asked: Asked, reply: Reply) -> None:
        self.requests.append(asked.sent.body)
        for run, after in Case(asked.whole).rounds[-1:]:
            waiting = [each for each in self.calls if each.response is None]
            for part, result in zip(run.calls, pair_results(run.calls, after.results), strict=True):
                # A framework may drop the ids, and then the first call that is otherwise the same must do.
                echoed = sorted(
                    (each for each in waiting if each.is_echoed_by(part)), key=lambda each: each.id != part.id.text
                )
                if result and echoed:
                    value = result.payload.value
                    echoed[0].response = _Response(value) if isinstance(value, dict) else value
                    waiting = [each for each in waiting if each is not echoed[0]]
        self.calls += [ServedCall(call.name, call.args, call.id) for call in reply.reading.calls]

    def note_complaint(self, complaint: Complaint) -> None:
        fails = self._strict and complaint.gravity is Gravity.REFUSED
        (self.refusals if fails else self.warnings).append(scrub("\n".join(map(plain, complaint_items(complaint)))))


def scripted(script: object) -> Emulator:
    if isinstance(script, str | os.PathLike):
        return Emulator(Scripted(read_script(as_path(script, "The script"))))
    return Emulator(Scripted(parse_script(as_json(script, "The script"))))


def replaying(session: object, strict: bool) -> Emulator:
    return Emulator(Recording(open_session(as_path(session, "The session")).session), strict)


@contextmanager
def logging_kept() -> Iterator[None]:
    """Our server silences uvicorn's loggers, which the user's tests may rely on."""
    with ExitStack() as stack:
        for name in ("uvicorn.error", "uvicorn.access", "uvicorn.asgi"):
            logger = logging.getLogger(name)
            stack.callback(logger.setLevel, logger.level)
            stack.enter_context(mock.patch.multiple(logger, handlers=logger.handlers, propagate=logger.propagate))
        yield


@contextmanager
def in_geminis_place(emulator: Emulator, set_variable: Callable[[str, str], None]) -> Iterator[Gemini]:
    for api in APIS:
        dialect_of(api)  # imported now, since the name `playground` may soon mean a module of the project's

    async def start() -> None:
        server.start()
        await asyncio.sleep(0)

    with ExitStack() as stack:
        stack.enter_context(logging_kept())
        server, bridge = EmulatorServer(emulator, 0), Bridge()
        gemini = Gemini(server.url, emulator.strict)
        emulator.on_exchange, emulator.on_complaint = gemini.note_exchange, gemini.note_complaint
        bridge.wait(start())
        stack.callback(lambda: bridge.wait(server.stop()))
        for name, value in server.variables.for_a_program.items():
            set_variable(name, value)

        def replace(owner: Any, name: str, value: Any) -> None:
            stack.enter_context(mock.patch.object(owner, name, value))

        strictness = "strict" if emulator.strict else "lenient"
        # A client that a module made when it was imported has read its base URL already, which may be a gateway's.
        stack.callback(sys.meta_path.remove, redirect(server.url, strictness, replace, is_model_route))
        yield gemini
