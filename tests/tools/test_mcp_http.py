import asyncio
import json
import queue
import threading

import pytest

from playground.errors import InputError
from playground.tools.mcp_config import ServerConfig
from playground.tools.mcp_server import McpServer
from tests.loopback import Raw
from tests.support import until, write

TOKEN = "tok1"  # too short to be scrubbed, so a message has to leave it out by itself
ENDPOINT = "event: endpoint\ndata: /messages\n\n"
JSON = {"content-type": "application/json"}


class Till:
    """A server with sessions, over streamable HTTP. `before` may answer in its place."""

    def __init__(self):
        self.session, self.status_of_unknown_session, self.paid = "1", 404, []
        self.tools = [{"name": "pay", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object"}}]
        self.before = lambda message: None

    def restart(self):
        self.session += "1"

    def __call__(self, seen):
        if not seen.raw:
            return Raw([], 405)
        message, result = seen.body, {"tools": self.tools}
        if early := self.before(message):
            return early
        if message["method"] == "initialize":
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "s", "version": "1"}}
        elif seen.headers.get("mcp-session-id") != self.session:
            return Raw([], self.status_of_unknown_session if "mcp-session-id" in seen.headers else 400)
        elif "id" not in message:
            return Raw([], 202)
        elif message["method"] == "tools/call":
            self.paid.append(message["params"]["arguments"])
            result = {"content": [], "structuredContent": message["params"]["arguments"]}
        answer = json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result})
        return Raw([answer], 200, JSON | {"mcp-session-id": self.session})


def config(**entry):
    return write("mcp.json", json.dumps({"mcpServers": {"till": entry}}))


@pytest.fixture
async def till(server, toolbox):
    server.model = till = Till()
    (tool,) = (await toolbox.load([config(url=server.url)])).tools

    async def pay(euros):
        return (await toolbox.run(0, tool, {"euros": euros}, 5, False)).response

    till.pay = pay
    return till


def on_calls(answer):
    return lambda message: answer(message) if message["method"] == "tools/call" else None


async def test_a_call_after_a_restart_runs_once_in_a_new_session(till):
    till.restart()
    assert await till.pay(1) == {"euros": 1}
    assert till.paid == [{"euros": 1}]


async def test_the_tools_are_listed_again_after_a_restart(server):
    server.model = till = Till()
    mcp = McpServer(ServerConfig(url=server.url), {})
    await mcp.list_tools("till")
    till.restart()
    assert [tool.name for tool in (await mcp.list_tools("till")).tools] == ["pay"]
    await mcp.close()


async def test_a_new_session_does_not_cut_off_a_call_in_the_old_one(till):
    arrived, released = threading.Event(), threading.Event()

    def hold_the_first(message):
        if not arrived.is_set():
            arrived.set()
            released.wait(5)

    till.before = on_calls(hold_the_first)
    first = asyncio.create_task(till.pay(1))
    await until(arrived.is_set)
    till.restart()
    assert await till.pay(2) == {"euros": 2}
    released.set()
    assert await first == {"euros": 1}
    assert till.paid == [{"euros": 2}, {"euros": 1}]


async def test_a_server_that_keeps_no_session_is_asked_only_twice(till):
    till.before = on_calls(lambda message: till.restart())
    assert "session" in (await till.pay(1))["error"].lower()
    assert till.session == "111"


async def test_a_session_that_ends_after_the_call_ran_does_not_run_it_again(till):
    """The SDK would list the tools after this call, to look for its output schema."""
    till.restart()
    till.tools = []
    till.before = lambda message: Raw([], 404) if till.paid and message["method"] == "tools/list" else None
    assert await till.pay(1) == {"euros": 1}
    assert till.paid == [{"euros": 1}]


async def test_a_result_is_still_checked_in_a_new_session(till):
    till.restart()
    till.tools[0]["outputSchema"]["required"] = ["receipt"]
    assert "outputSchema" in (await till.pay(1))["error"]


@pytest.mark.parametrize("failure", [Raw([], 500), Raw([], 400), Raw(["{"], 200, JSON, drop=True)])
async def test_a_call_that_may_have_run_is_not_sent_again(till, failure):
    till.before = on_calls(lambda message: till.paid.append("ran") or failure)
    assert "error" in await till.pay(1)
    assert till.paid == ["ran"]


async def test_a_server_that_answers_400_to_a_lost_session_works_from_the_next_call(till):
    till.status_of_unknown_session = 400
    till.restart()
    assert "next call starts a new session" in (await till.pay(1))["error"]
    assert await till.pay(2) == {"euros": 2}


@pytest.mark.parametrize(
    ("status", "entry", "said"),
    [
        (401, {}, r'wants a token \(HTTP 401\).*"headers"'),
        (401, {"type": "sse"}, r'wants a token \(HTTP 401\).*"headers"'),
        (401, {"headers": {"Authorization": f"Bearer {TOKEN}"}}, r"did not accept .*Authorization.*HTTP 401.*expired"),
        (403, {"headers": {"X-Key": TOKEN}}, r"forbids this \(HTTP 403\)"),
        (502, {"type": "sse"}, "did not start: it answered with HTTP 502"),
    ],
)
async def test_a_refusal_says_what_to_do_and_shows_no_token(server, toolbox, status, entry, said):
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32000, "message": f"{TOKEN} is no good"}}
    server.model = lambda seen: Raw([json.dumps(body)], status, JSON)
    with pytest.raises(InputError, match=said) as raised:
        await toolbox.load([config(url=f"{server.url}/?token={TOKEN}", **entry)])
    assert TOKEN not in str(raised.value)


async def test_a_refusal_does_not_repeat_a_token_in_the_url_of_the_option(server, make_engine):
    server.model = lambda seen: Raw([], 401)
    url = server.url.replace("//", f"//ann:{TOKEN}@")
    with pytest.raises(InputError, match=f"mcp:{server.url}/till: .*HTTP 401") as raised:
        await make_engine(mcp=(f"{url}/till?token={TOKEN}",))
    assert TOKEN not in str(raised.value)


async def test_a_token_that_expires_later_is_named_as_the_cause(till):
    till.before = on_calls(lambda message: Raw([], 401))
    assert "HTTP 401" in (await till.pay(1))["error"]


async def test_a_refused_message_over_sse_does_not_wait_for_an_answer(server, toolbox):
    released = threading.Event()
    stream = Raw([ENDPOINT, lambda: released.wait(5)])
    server.model = lambda seen: Raw([], 401) if seen.raw else stream
    with pytest.raises(InputError, match="HTTP 401"):
        await asyncio.wait_for(toolbox.load([config(url=server.url, type="sse")]), 3)
    released.set()


async def test_an_sse_server_that_hung_up_costs_no_call(server):
    till, answers = Till(), queue.Queue()

    def over_sse(seen):
        if not seen.raw:  # It ends after the answers to the probe, the greeting, the list and one call.
            return Raw([ENDPOINT, *[lambda: answers.get(timeout=5)] * 4])
        seen.headers["mcp-session-id"] = till.session
        for answer in till(seen).chunks:
            answers.put(f"data: {answer}\n\n".encode())
        return Raw([], 202)

    server.model = over_sse
    mcp = McpServer(ServerConfig(url=server.url, transports=("sse",)), {})
    assert (await mcp.call("pay", {"euros": 1}, 5))["value"] == {"euros": 1}
    await until(lambda: mcp._current.is_over)
    assert (await mcp.call("pay", {"euros": 2}, 5))["value"] == {"euros": 2}
    await mcp.close()
