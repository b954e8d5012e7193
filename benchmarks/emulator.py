"""`playground serve`, against a bare Starlette app."""

import http.client
import json
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import HERE, PLAYGROUND, Figure, medians

ROUTE = "/v1beta/models/gemini-3.8-flash:generateContent"
BARE = [sys.executable, str(HERE / "baselines.py"), "server"]
STAND_IN = [*PLAYGROUND, "serve", "--port"]
SCRIPTED = [*PLAYGROUND, "serve", "--script", "replies.yaml", "--port"]
SCHEMA = {"type": "object", "properties": {"n": {"type": "integer", "description": "Which one."}}, "required": ["n"]}
TOOLS = [{"name": name, "description": f"Does a {name}.", "parameters": SCHEMA} for name in ("count", "find", "send")]


class Server(NamedTuple):
    port: int
    process: subprocess.Popen
    seconds_to_listen: float


@contextmanager
def running(command: list[str]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    started = time.perf_counter()
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not answers(port):
                assert process.poll() is None
                time.sleep(0.002)
            yield Server(port, process, time.perf_counter() - started)
        finally:
            process.terminate()


def answers(port: int) -> bool:
    """An open port is not enough, since a server may open it before it can reply."""
    with suppress(ConnectionError):
        connection = http.client.HTTPConnection("127.0.0.1", port)
        connection.request("GET", "/v1beta/models")
        return bool(connection.getresponse().read())
    return False


def post(connection: http.client.HTTPConnection, body: bytes, route: str = ROUTE) -> dict:
    connection.request("POST", route, body, {"content-type": "application/json"})
    response = connection.getresponse()
    assert response.status == 200, response.read()
    return json.loads(response.read())


def converse(port: int, prompt: str) -> tuple[list[bytes], str]:
    """Each request of a whole conversation, and its answer."""
    connection, sent = http.client.HTTPConnection("127.0.0.1", port), []
    history = [{"role": "user", "parts": [{"text": prompt}]}]
    while True:
        sent.append(json.dumps({"contents": history, "tools": [{"functionDeclarations": TOOLS}]}).encode())
        content = post(connection, sent[-1])["candidates"][0]["content"]
        if not (call := content["parts"][0].get("functionCall")):
            return sent, content["parts"][0]["text"]
        result = {"id": call["id"], "name": call["name"], "response": call["args"]}
        history += [content, {"role": "user", "parts": [{"functionResponse": result}]}]


def write_script(prompts: dict[str, int]) -> None:
    """Each prompt gets that many calls, and then itself for an answer."""
    script = {
        prompt: [*({"calls": [{"name": "count", "args": {"n": n}}]} for n in range(calls)), {"text": prompt}]
        for prompt, calls in prompts.items()
    }
    Path("replies.yaml").write_text(json.dumps(script, indent=1))


def start() -> Iterator[Figure]:
    def timer(command: list[str]):
        def seconds() -> float:
            with running(command) as server:
                return server.seconds_to_listen

        return seconds

    write_script({"Go": 3})
    bare, stand_in, scripted = medians(*map(timer, (BARE, STAND_IN, SCRIPTED)), times=15)
    yield Figure("`serve` listening, against a bare Starlette app", stand_in, bare, "s", 1.5)
    yield Figure("The same with a script", scripted, bare, "s", 1.5)


def latency() -> Figure:
    def timer(server: Server):
        connection = http.client.HTTPConnection("127.0.0.1", server.port)

        def milliseconds() -> float:
            times = []
            for _ in range(100):
                started = time.perf_counter()
                post(connection, body)
                times.append(time.perf_counter() - started)
            return 1000 * statistics.median(times)

        return milliseconds

    write_script({"Go": 11})
    with running(SCRIPTED) as ours, running(BARE) as bare:
        body = converse(ours.port, "Go")[0][10]
        scripted, baseline = medians(timer(ours), timer(bare), times=15)
    return Figure("A scripted request after ten turns, against that app", scripted, baseline, "ms", 3)


def crowd() -> Figure:
    prompts = [f"Client {number}." for number in range(50)]
    write_script({prompt: 1 + number % 5 for number, prompt in enumerate(prompts)})
    with running(SCRIPTED) as server, ThreadPoolExecutor(50) as clients:
        done = list(clients.map(lambda prompt: converse(server.port, prompt), prompts * 10))
    right = sum(answer == prompts[n % 50] and len(sent) == 2 + n % 5 for n, (sent, answer) in enumerate(done))
    return Figure("Conversations of 50 clients at once, against those with the right replies", len(done), right, "", 1)


def memory() -> Figure:
    """Every request is a new conversation, and every other one is an interaction, which the server stores."""
    write_script({"Go": 1})
    megabytes = []
    with running(SCRIPTED) as server:
        connection = http.client.HTTPConnection("127.0.0.1", server.port)
        functions = [{"type": "function", **tool} for tool in TOOLS]
        for number in range(1, 10_001):
            generate = {"contents": [{"parts": [{"text": f"Go {number}"}]}], "tools": [{"functionDeclarations": TOOLS}]}
            interaction = {"model": "gemini-3.8-flash", "input": f"Go {number}", "tools": functions}
            post(connection, json.dumps(generate).encode())
            post(connection, json.dumps(interaction).encode(), "/v1beta/interactions")
            if number in (1000, 10_000):
                status = Path(f"/proc/{server.process.pid}/status").read_text()
                megabytes.append(int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024)
    return Figure("Memory of `serve`, 20,000 requests against 2,000", megabytes[1], megabytes[0], "MiB", 1.05)


def figures() -> Iterator[Figure]:
    yield from start()
    yield from (latency(), crowd(), memory())
