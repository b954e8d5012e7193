"""The emulator's server during drills. It hands each request to the trial that it belongs to."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request
from playground.dialects.responses import response_for
from playground.drill.clients import Client, client_of
from playground.drill.trial import Trial, plain_answer
from playground.emulator.emulator import Emulator
from playground.emulator.source import Asked, ReplySource
from playground.emulator.stored import StoredInteractions
from playground.proxy.emulator_server import EmulatorServer
from playground.proxy.incoming import Incoming

# From a request with its whole history: its trial if it has one, and whether the request is the drill's own.
type Router = Callable[[Request], tuple[Trial | None, bool]]
GLANCE = 0.1  # seconds between looks at what no request announces, such as a timeout


def to_no_trial(request: Request) -> tuple[None, bool]:
    return None, False


class _PlainAnswers(ReplySource):
    name, label = "the drill", "drilled"
    takes_any_model = True

    async def reply_to(self, asked: Asked) -> Draft:
        return plain_answer(asked.whole.view)


class DrillServer(EmulatorServer):
    def __init__(self, port: int) -> None:
        self.stored = StoredInteractions()
        super().__init__(Emulator(_PlainAnswers(), stored=self.stored), port)
        self.route: Router = to_no_trial
        self.printed: Callable[[], Awaitable[int]] | None = None  # how much the program has printed, if we can see it
        self.client = Client()
        self.declared: dict[str, Request] = {}  # the first request that declared each tool
        self.was_asked = asyncio.Event()

    @property
    def declarations(self) -> list[JsonObject]:
        """Those of one request. There must have been one with tools."""
        return list(next(iter(self.declared.values())).view.setup.declarations)

    async def wait_a_glance(self) -> None:
        """Or less, if a request is answered."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self.was_asked.wait(), GLANCE)
        self.was_asked.clear()

    async def answer_model_request(self, incoming: Incoming, request: Request) -> None:
        printed = await self.printed() if self.printed else 0
        whole = self.stored.whole(request) or request
        is_first_with_tools = bool(whole.view.names) and not self.declared
        self.declared = dict.fromkeys(whole.view.names, whole) | self.declared
        trial, is_drilled = self.route(whole)
        if is_first_with_tools or (trial and is_drilled and not trial.drilled):  # a program may use several clients
            self.client = client_of(f"{incoming.header('user-agent')} {incoming.header('x-goog-api-client')}")
        reply: Reply | None
        if trial:
            reply = await trial.answer(request, whole, incoming.target, is_drilled, printed)
        else:
            reply = await self.emulator.answer(request, incoming.target)
        self.was_asked.set()
        if reply is None:
            await incoming.gone
            return
        response = response_for(reply, request, incoming.target)
        if reply.status == 200 and reply.reading.incomplete and request.dialect.stream_end:
            response.chunks.pop()  # a stream that was cut does not say that it is done
        await incoming.respond(response, self.emulator.source.label)
