"""The commands, the probe and the proxy, against a loopback server."""

import asyncio
import http.client
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.harness import HERE, PLAYGROUND, Figure, medians, python_figure, wall_time
from playground.backends.backend import Backend
from playground.backends.connection import connect
from playground.core.session import replies_of
from playground.probe.sampler import Sampler
from playground.store.session_files import open_session
from tests.loopback import Loopback, answer, calls
from tests.support import KEY, request, results, user

_PEAK_MEMORY = """
import atexit, re, sys
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
atexit.register(lambda: print(peak(), file=sys.stderr))
from playground.cli import main
main()
"""
_RUN = ("run", "Go", "--tools", "count.py", "--max-turns", "0")


def startup() -> Iterator[Figure]:
    Path("request.json").write_text(json.dumps(request().body))
    sdk, importing, helping, doctor = medians(
        lambda: wall_time(sys.executable, "-c", "import google.genai"),
        lambda: wall_time(sys.executable, "-c", "import playground"),
        lambda: wall_time(*PLAYGROUND, "--help"),
        lambda: wall_time(*PLAYGROUND, "doctor", "request.json"),
        times=9,
    )
    yield Figure("`import playground`, against importing the SDK", importing, sdk, "s", 0.1)
    yield Figure("`--help`, against the same", helping, sdk, "s", 0.35)
    yield Figure("`doctor` on one request, against the same", doctor, sdk, "s", 0.35)


def counting_to(turns: int):
    return lambda seen: calls(("count", {"n": done})) if (done := seen.raw.count(b'"model"')) < turns else answer()


def loops(server: Loopback) -> Iterator[Figure]:
    Path("count.py").write_text('READ_ONLY = ["count"]\ndef count(n: int):\n    """Counts."""\n    return {"n": n}')
    for turns, target, times in ((200, 0.2, 3), (50, 0.6, 5)):
        server.model = counting_to(turns)
        server.play()
        ours, theirs = medians(
            lambda: wall_time(*PLAYGROUND, *_RUN),
            lambda: wall_time(sys.executable, HERE / "baselines.py", "loop"),
            times=times,
        )
        assert len(server.seen) == 2 * times * (turns + 1)
        yield Figure(f"`run`, {turns} turns, against a hand-written SDK loop", ours, theirs, "s", target)
    yield Figure("Peak memory of `run`, 50 turns", python_figure(_PEAK_MEMORY, *_RUN), 90, "MiB", 1)


async def probe(server: Loopback) -> Figure:
    server.model, server.delay = lambda seen: answer(), 0.2
    backend = Backend(connect())
    await backend.send(request())
    started = time.perf_counter()
    await Sampler(backend, lambda *_: None, concurrency=16).run((n, request()) for n in range(400))
    taken, ideal, server.delay = time.perf_counter() - started, 400 / 16 * server.delay, 0
    return Figure("A probe of 400 runs at 200 ms each, against the ideal", taken, ideal, "s", 1.3)


def converse(url: str, name: str) -> list[float]:
    """The time of each request in a conversation of five turns."""
    connection, history, times = http.client.HTTPConnection(url.removeprefix("http://")), [user(name)], []
    for n in range(5):
        body, started = json.dumps(request(*history).body).encode(), time.perf_counter()
        connection.request("POST", "/v1beta/models/gemini-3.8-flash:generateContent", body)
        reply = json.load(connection.getresponse())
        times.append(1000 * (time.perf_counter() - started))
        history += [reply["candidates"][0]["content"], results(("get_weather", {"n": n}))]
    return times


def proxy(server: Loopback) -> Figure:
    server.model = lambda seen: calls(("get_weather", {"city": str(len(seen.raw))}))
    command = [*PLAYGROUND, "proxy", "--headless", "--port", "0", "--upstream", server.url, "--save", "proxy.jsonl"]
    with open("proxy.log", "w") as log, subprocess.Popen(command, stdout=log, stderr=subprocess.DEVNULL) as process:
        while "\n" not in (printed := Path("proxy.log").read_text()):
            time.sleep(0.05)
        url = printed.split("=")[1].strip()
        direct, through = [], []
        for n in range(60):
            direct += converse(server.url, f"Alone {n}")
            through += converse(url, f"Alone {n}")
        with ThreadPoolExecutor(20) as clients:
            list(clients.map(converse, [url] * 20, [f"Together {n}" for n in range(20)]))
        process.terminate()
    session = open_session(Path("proxy.jsonl")).session
    assert [len(replies_of(session.path(branch))) for branch in session.branches] == [5] * 80, "an exchange was lost"
    return Figure("Added by the proxy, median", statistics.median(through) - statistics.median(direct), 5, "ms", 1)


def figures() -> Iterator[Figure]:
    yield from startup()
    server = Loopback()
    os.environ.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=server.url)
    yield from loops(server)
    yield asyncio.run(probe(server))
    yield proxy(server)
