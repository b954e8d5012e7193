"""Running a program only as far as its first request with tools, which is never answered, so no tool runs."""

import asyncio
from typing import Any

from playground.core.steps import Reply
from playground.dialects.requests import Request
from playground.emulator.emulator import Emulator
from playground.emulator.stand_in import StandIn
from playground.errors import InputError
from playground.proxy.emulator_server import EmulatorServer
from playground.proxy.incoming import Incoming
from playground.proxy.program import Program, Streams

_NEEDS_INPUT = "If it reads a prompt first, give it one: echo Hello | playground …"


class _UpToTools(EmulatorServer):
    def __init__(self, takes_faulty: bool) -> None:
        super().__init__(Emulator(StandIn(), strict=True), 0)
        self._takes_faulty = takes_faulty
        self.found = asyncio.Future[Request]()

    async def reply_to(self, incoming: Incoming, request: Request) -> Reply | None:
        view = request.view
        if not (view.setup.declarations or (self._takes_faulty and (view.foreign or view.misplaced))):
            return await super().reply_to(incoming, request)
        if not self.found.done():
            self.found.set_result(request)
        await incoming.gone
        return None


async def first_request_with_tools(command: tuple[str, ...], takes_faulty: bool = False) -> Request:
    """A faulty one has its tools in the wrong form or place."""
    server = _UpToTools(takes_faulty)
    program = server.program = Program(command, server.variables.for_a_program)
    server.start()
    running = asyncio.ensure_future(program.run(Streams.ASIDE))
    try:
        either: list[asyncio.Future[Any]] = [running, server.found]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if server.found.done():
            return server.found.result()
        running.result()  # it may never have started
        if missed := server.missed_everything:
            raise InputError(f"{missed} {_NEEDS_INPUT}")
        raise InputError("The program asked Gemini, but none of its requests declared a function.")
    finally:
        await program.stop()
        await server.stop()
