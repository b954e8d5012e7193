"""The emulator over HTTP, for `serve` and the pytest fixtures."""

from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.core.wording import clip
from playground.dialects.requests import Request
from playground.dialects.responses import json_response, response_for
from playground.dialects.routes import is_model_route, request_at
from playground.dialects.shared import error_body
from playground.emulator.emulator import Emulator
from playground.emulator.interaction_routes import build_pending_response, handle_interaction_route
from playground.emulator.other_routes import EMULATED, counted_tokens, other_response
from playground.errors import InputError, TooLargeError
from playground.host.secrets import scrub
from playground.proxy.incoming import ContentEncodingError, Incoming, error_response
from playground.proxy.listener import NO_PATH, Listener
from playground.proxy.program import Program
from playground.proxy.variables import EmulatorVariables

_NO_LIVE = "playground does not emulate the Live API. Run the program under `playground proxy`, with a key."
_POLICY_VIOLATION = 1008


class EmulatorServer(Listener):
    def __init__(self, emulator: Emulator, port: int) -> None:
        super().__init__(port)
        self.emulator = emulator
        self.variables = EmulatorVariables(self.url, emulator.strict, has_fixed_port=port != 0)
        self.paste_line = self.variables.paste_line

    def set_program(self, command: tuple[str, ...]) -> None:
        self.program = Program(command, self.variables.for_a_program) if command else None

    async def stop(self) -> None:
        await super().stop()
        await self.emulator.close()
        self.variables.close()

    async def answer_model_request(self, incoming: Incoming, request: Request) -> None:
        if reply := await self.reply_to(incoming, request):
            self.emulator.record_delivery(request, reply)
            response = build_pending_response(reply, request) or response_for(reply, request, incoming.target)
            await incoming.respond(response, self.emulator.get_label(request, reply))

    async def reply_to(self, incoming: Incoming, request: Request) -> Reply | None:
        answering = self.emulator.answer(request, incoming.target)
        # Only a real model takes long enough for a client to give up, and Ollama would keep the next one waiting.
        is_slow = self.emulator.source.backend is Service.LOCAL
        return await (incoming.while_connected(answering) if is_slow else answering)

    async def answer_other(self, incoming: Incoming) -> None:
        await answer_other_route(incoming, self.emulator)

    async def answer_socket(self, incoming: Incoming) -> None:
        await refuse_socket(incoming, self.emulator)

    async def answer_problem(self, incoming: Incoming, status: int, problem: str) -> None:
        await refuse(incoming, self.emulator, problem, status)


async def answer_other_route(incoming: Incoming, emulator: Emulator) -> None:
    is_post, path = incoming.method == "POST", incoming.path
    counts_tokens = path.endswith((":countTokens", "%3AcountTokens"))
    if is_post and (counts_tokens or is_model_route(path)):
        try:
            body = incoming.json()
        except ContentEncodingError as error:
            return await refuse(incoming, emulator, f"The request cannot be read: {error}.")
        except InputError as error:
            problem = "Message too deep." if isinstance(error, TooLargeError) else "Unexpected token."
            return await refuse(incoming, emulator, f"Invalid JSON payload received. {problem}\n{error}")
        if counts_tokens:
            return await incoming.respond(counted_tokens(body), "estimated")
    if is_post and path == "/":
        return await refuse(incoming, emulator, NO_PATH)
    if response := handle_interaction_route(incoming.method, incoming.target, emulator.stored):
        return await incoming.respond(response, emulator.source.label)
    if response := other_response(incoming.method, incoming.target):
        return await incoming.respond(response, "simulated")
    message = f"playground does not emulate {incoming.method} {clip(path, 200)}. {EMULATED}"
    emulator.warn(message)
    return await incoming.respond(error_response(404, message), "not-emulated")


async def refuse(incoming: Incoming, emulator: Emulator, message: str, status: int = 400) -> None:
    status = 400 if status == 413 else status  # as Gemini answers a request that is too large
    emulator.refuse(message)
    body = request_at(incoming.path, {}).dialect.emulation.error(error_body(status, scrub(message)))
    await incoming.respond(json_response(status, body), "refused")


async def refuse_socket(incoming: Incoming, emulator: Emulator) -> None:
    """Gemini refuses a session by closing it once the set-up has come, so a client shows the reason that way."""
    emulator.refuse(_NO_LIVE)
    await incoming.receive()
    await incoming.send({"type": "websocket.accept"})
    await incoming.receive()
    await incoming.close_socket(_POLICY_VIOLATION, _NO_LIVE)
