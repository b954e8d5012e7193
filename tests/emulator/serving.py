"""An emulator on loopback, and the requests that tests send to it."""

import json
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx2

from playground.core.steps import Reply, Result
from playground.dialects import with_reading
from playground.dialects.requests import build_request
from playground.dialects.sse import read_events
from playground.emulator.emulator import Emulator
from playground.emulator.script import parse_script
from playground.emulator.scripted import Scripted
from playground.proxy.emulator_server import EmulatorServer
from tests.support import started

ROUTE = "/v1beta/models/gemini-3.8-flash:generateContent"
READ, WRITE = {"name": "read", "args": {"city": "Oslo"}}, {"name": "write", "args": {"city": "Lima"}}
CHAIN = [{"calls": [READ, READ | {"args": {"city": "Rome"}}]}, {"calls": [WRITE]}, {"text": "It is warm in all three."}]


@asynccontextmanager
async def serving(source):
    emulator = Emulator(Scripted(parse_script(source)) if isinstance(source, list | dict) else source)
    server, complaints = EmulatorServer(emulator, 0), []
    emulator.on_complaint = complaints.append
    server.start()
    async with httpx2.AsyncClient(base_url=server.url, trust_env=False) as client:
        yield SimpleNamespace(client=client, emulator=emulator, complaints=complaints, port=server.port)
    await server.stop()


async def send(client, request, vertex=False):
    response = await client.post(request.dialect.path(request.model, request.stream, vertex), json=request.body)
    assert response.headers["x-playground"]
    if "event-stream" in response.headers["content-type"]:
        return with_reading(Reply(request.api, events=read_events(response.text)[0]))
    return with_reading(Reply(request.api, status=response.status_code, body=json.loads(response.text)))


async def converse(client, prompt="Weather?", vertex=False, **settings):
    """Our own loop, to its first reply with no call. Returns the session and its replies."""
    session, replies = started(prompt, **settings), []
    while not replies or replies[-1].reading.calls:
        replies.append(await send(client, build_request(session.state), vertex))
        session.append(replies[-1])
        session.extend(Result(index, {"celsius": 20}) for index in range(len(replies[-1].reading.calls)))
    return session, replies
