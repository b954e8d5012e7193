"""Requests through the proxy while the screen shows them: the last of 3,000 against the first."""

import asyncio
import http.client
import json
import statistics
import time
from collections.abc import Iterator

from benchmarks.emulator import BARE, post, running
from benchmarks.harness import Figure
from playground.core.session import Session, replies_of
from playground.host.process import claim_process
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver
from tests.support import request, user
from tests.ui.driver import playground

REQUESTS, COMPARED = 3000, 500


def chat(port: int, length: int) -> list[float]:
    """The time of each request, in conversations of this length from a client that sends its last nine messages."""
    connection, history, times = http.client.HTTPConnection("127.0.0.1", port), [], []
    for number in range(REQUESTS):
        history = [*(history[-8:] if number % length else ()), user(f"What is the weather in city {number}?")]
        body, started = json.dumps(request(*history).body).encode(), time.perf_counter()
        history.append(post(connection, body)["candidates"][0]["content"])
        times.append(1000 * (time.perf_counter() - started))
    return times


async def watched(what: str, length: int, upstream: str) -> Figure:
    session = Session()
    proxy = Proxy(Interceptor(session), upstream, 0)
    async with playground((160, 45), Saver(session), proxy=proxy) as screen:
        await screen.sees("Waiting for your program")
        await screen.pilot.pause(1)
        times = await asyncio.to_thread(chat, proxy.port, length)
        await screen.sees(f"city {REQUESTS - 1}?")
    assert len(replies_of(session.nodes)) >= REQUESTS, "an exchange was lost"
    last, first = statistics.mean(times[-COMPARED:]), statistics.mean(times[:COMPARED])
    return Figure(
        f"Through the proxy with the screen open, the last requests against the first, {what}", last, first, "ms", 1.2
    )


def figures() -> Iterator[Figure]:
    claim_process()  # as the command does
    with running(BARE) as upstream:
        for what, length in (("short conversations", 5), ("one conversation", REQUESTS)):
            runs = [asyncio.run(watched(what, length, f"http://127.0.0.1:{upstream.port}")) for _ in range(5)]
            yield sorted(runs, key=lambda each: each.ours / each.baseline)[2]
