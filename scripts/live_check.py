"""Checks our assumptions against the real service, in eight requests. It needs GEMINI_API_KEY."""

import asyncio
import sys

from playground.backends.backend import Backend
from playground.backends.connection import connect
from playground.core.endings import ending_of
from playground.core.models import DEFAULT_MODEL, drift
from playground.core.session import Session
from playground.core.signatures import PLACEHOLDER
from playground.core.steps import Declare, Prompt, Reply, Result, Tool
from playground.dialects.body_edits import remove_at, set_at
from playground.dialects.requests import Request, build_request
from playground.errors import InputError

MODEL = sys.argv[1] if len(sys.argv) > 1 else DEFAULT_MODEL
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}, "additionalProperties": False}
WEATHER = Tool({"name": "get_weather", "description": "Current weather for one city.", "parametersJsonSchema": SCHEMA})
failures: list[str] = []


def check(assumption: str, holds: object, reply: Reply) -> bool:
    print("ok  " if holds else "FAIL", assumption, "" if holds else f"({ending_of(reply).why})")
    failures.extend([] if holds else [assumption])
    return bool(holds)


async def round_trip(backend: Backend, api: str) -> Request | None:
    """A forced call and its result. Returns the request that carried the result."""
    session = Session()
    session.configure({"model": MODEL, "api": api, "mode": "ANY", "allowed": ["get_weather"], "once": True})
    session.append(Declare((WEATHER,)))
    session.append(Prompt("What is the weather in Oslo?"))
    reply = await backend.send(build_request(session.state))
    calls = reply.reading.calls
    if not check(
        f"{api}: ANY streams a whole call with an id", calls and calls[0].id and ending_of(reply).usable, reply
    ):
        return None
    check(f"{api}: the reply is signed", any(piece.signature for piece in reply.reading.pieces), reply)
    check(f"{api}: the model asked for answers", not drift(MODEL, reply.reading.model), reply)
    session.append(reply)
    for position in range(len(calls)):
        session.append(Result(position, {"celsius": -3}))
    request = build_request(session.state)
    reply = await backend.send(request)
    check(f"{api}: the turn is accepted back untouched", ending_of(reply).usable, reply)
    return request


async def main() -> None:
    backend = Backend(connect())
    backend.connection.require_real("The live check")
    print(f"Sending at most 8 requests to {MODEL} on the {backend.connection.label}.")
    if request := await round_trip(backend, "generate"):
        signature = request.view.turns[1].of_kind("call")[0].signature
        if signature:
            reply = await backend.send(request.with_body(remove_at(request.body, signature.where)))
            check("a call without its signature is refused", reply.status == 400, reply)
            reply = await backend.send(request.with_body(set_at(request.body, signature.where, PLACEHOLDER)))
            check("the placeholder signature is accepted", ending_of(reply).usable, reply)
        reply = await backend.send(request.with_setup(allowed=("get_weather",)))
        check("allowed names with AUTO are refused", reply.status == 400, reply)
        reply = await backend.send(request.with_history(request.history[:1]).with_setup(mode="NONE", stream=False))
        check("NONE answers in words", ending_of(reply).kind == "answered", reply)
    await round_trip(backend, "interactions")


try:
    asyncio.run(main())
except InputError as error:
    sys.exit(str(error))
sys.exit(1 if failures else 0)
