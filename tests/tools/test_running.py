import asyncio
import shlex
import socket
import subprocess
import sys
from copy import replace
from pathlib import Path

import pytest

from playground.core.steps import Approve, Declare, Start, Tool
from playground.tools.toolbox import Toolbox
from tests.loopback import calls
from tests.support import KEY, PNG, ROOT, received

UNRULY = f"""
import ctypes, os, sqlite3, sys, threading, time
READ_ONLY = ["meet", "crash", "fine", "flaky", "prints"]
_both, _log, _db = threading.Barrier(2), [], sqlite3.connect(":memory:")
def fine(): time.sleep(0.05); return "fine"
def prints(): print("out"); print("err", file=sys.stderr); return _db.execute("select 1").fetchone()
def raises(): raise ValueError("no")
def exits(): sys.exit(3)
async def exits_async(): sys.exit(3)
def crash(): os._exit(9)
def forks(): os.fork() or time.sleep(20); os._exit(4)
class Unprintable(Exception): __str__ = None
def unprintable(): raise Unprintable
def segfault(): ctypes.string_at(0)
def hangs(): time.sleep(60)
def asks(): return input()
def not_json(): return object()
def nan(): return float("nan")
def huge(): return "x" * 17_000_000
def leaks(): return os.environ["GEMINI_API_KEY"]
def chart(): return {{"image": {PNG!r}}}
def meet(n: int): return _both.wait(5) >= 0
def log(n: int): time.sleep(0.05 * (3 - n)); _log.append(n); return list(_log)
def flaky(): _log.append(0); return 1 / (len(_log) > 2)
"""
NOTES = shlex.join([sys.executable, str(ROOT / "sample_tools/servers/notes.py")])


async def run(engine, *named):
    engine.loop.prompt("Go")
    engine.calls.receive(received(calls(*named)))
    for call in engine.state.turn.waiting:
        engine.calls.approve(call)
    await engine.runner.run_approved()
    return [call.result for call in engine.state.turn.calls]


async def test_whatever_a_tool_does_becomes_a_result_and_the_next_call_runs(make_engine):
    engine = await make_engine(UNRULY, tool_timeout=1.5)
    expected = {
        "raises": "raised",
        "exits": "exited",
        "exits_async": "exited",
        "crash": "crashed",
        "forks": "crashed",
        "unprintable": "raised",
        "segfault": "crashed",
        "hangs": "timeout",
        "asks": "raised",
        "not_json": "not-json",
        "nan": "not-json",
        "huge": "too-large",
    }
    *failures, last = await run(engine, *((name, {}) for name in (*expected, "prints")))
    assert [each.origin for each in failures] == list(expected.values())
    assert all(list(each.response) == ["error"] for each in failures)
    assert "in raises" in failures[0].trace
    assert (last.response, last.printed) == ({"output": [1]}, "out\nerr\n")


async def test_reads_meet_and_writes_keep_their_order(make_engine):
    engine = await make_engine(UNRULY)
    found = await run(engine, ("meet", {"n": 1}), ("meet", {"n": 2}), ("log", {"n": 1}), ("log", {"n": 2}))
    assert [each.response["output"] for each in found] == [True, True, [1], [1, 2]]


async def test_reads_on_a_connection_of_the_main_thread_still_work(make_engine):
    assert [each.response for each in await run(await make_engine(UNRULY), *[("prints", {})] * 2)] == [
        {"output": [1]}
    ] * 2


async def test_a_crash_is_blamed_on_the_right_read(make_engine):
    assert [each.origin for each in await run(await make_engine(UNRULY), ("fine", {}), ("crash", {}))] == [
        "ran",
        "crashed",
    ]


@pytest.mark.parametrize(("read_only", "attempts"), [(True, 3), (False, 1)])
async def test_only_a_read_only_tool_is_retried(make_engine, read_only, attempts):
    engine = await make_engine(UNRULY)
    engine.session.append(Declare((replace(engine.state.tools["flaky"], retries=5, read_only=read_only),)))
    (result,) = await run(engine, ("flaky", {}))
    assert (result.attempts, result.failed) == (attempts, not read_only)


async def test_media_is_split_off_and_a_key_is_removed(server, make_engine):
    chart, leak = await run(await make_engine(UNRULY), ("chart", {}), ("leaks", {}))
    assert chart.response == {"image": "attachment 1 (image/png)"}
    assert str(chart.media[0]) == "image/png · 1.0 kB"
    assert KEY not in leak.response["output"]


async def test_a_cancelled_tool_is_answered(make_engine):
    engine = await make_engine(UNRULY)
    running = asyncio.create_task(run(engine, ("hangs", {})))
    await asyncio.sleep(0.2)
    running.cancel()
    await asyncio.wait([running])
    assert engine.state.turn.calls[0].result.origin == "cancelled"
    assert (await run(engine, ("fine", {})))[0].response == {"output": "fine"}


async def test_continue_runs_reads_and_pauses_at_writes_and_breakpoints(server, make_engine):
    engine = await make_engine(UNRULY, breakpoints=["arg n=2", "error"])
    server.play(calls(("fine", {})), calls(("log", {"n": 2})), calls(("crash", {})))
    engine.loop.prompt("Go")
    assert await engine.loop.keep_going() == "arg n=2"
    assert await engine.loop.keep_going() == ""
    assert not engine.state.turn.calls[0].started
    engine.calls.approve(engine.state.turn.calls[0])
    assert await engine.loop.keep_going() == "error"
    assert await engine.loop.keep_going() == ""
    assert engine.action.reason == "answered"


@pytest.mark.parametrize(("name", "origin"), [("fine", "ran"), ("raises", "cancelled")])
async def test_finishing_after_a_kill_runs_a_read_again_but_not_a_write(make_engine, name, origin):
    engine = await make_engine(UNRULY)
    engine.loop.prompt("Go")
    engine.session.extend([received(calls((name, {}))), Approve(0), Start(0)])
    async with asyncio.timeout(20):
        assert (await engine.loop.finish()).reason == "answered"
    assert engine.state.turn.previous.calls[0].result.origin == origin


async def test_code_that_the_user_never_named_does_not_run():
    Path("evil.py").write_text("open('ran', 'w').close()\ndef f(): ...")
    async with Toolbox() as toolbox:
        result = await toolbox.run(0, Tool({"name": "f"}, str(Path.cwd() / "evil.py"), "f"), {}, 5, False)
    assert "not agreed" in result.response["error"]
    assert not Path("ran").exists()


async def test_mcp_tools_run_like_any_other(make_engine):
    engine = await make_engine("def read_note(): return 'ours'", mcp=(NOTES,))
    assert [(name, tool.read_only) for name, tool in engine.state.tools.items()] == [
        ("read_note", False),
        ("mcp_notes_read_note", True),
        ("write_note", False),
        ("note_colour", True),
    ]
    read = "mcp_notes_read_note"
    found = await run(
        engine,
        ("write_note", {"title": "a", "text": "b"}),
        (read, {"title": "a"}),
        (read, {"title": "z"}),
        ("note_colour", {}),
    )
    assert found[1].response == {"title": "a", "text": "b"}
    assert "No note is titled z" in found[2].response["error"]
    assert found[3].media[0].mime_type == "image/png"


PAGED = """
import json, os, sys
SCHEMA = {"type": "object", "additionalProperties": False, "properties": {"a": {"oneOf": [{"const": 1}]}}}
for line in sys.stdin:
    message = json.loads(line)
    method, params, answer = message["method"], message.get("params") or {}, {"error": {"code": -32601, "message": "no"}}
    if method == "initialize":
        answer = {"result": {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}}
    elif method == "tools/list":
        page = {"tools": [{"name": "1 fine", "inputSchema": SCHEMA}]} if params.get("cursor") else {"tools": [{"name": "die", "inputSchema": SCHEMA}], "nextCursor": "2"}
        answer = {"result": page}
    elif method == "tools/call":
        answer = os._exit(1) if params["name"] == "die" else {"result": {"content": [{"type": "text", "text": "ok"}]}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""


async def test_an_mcp_server_is_paged_through_and_restarted_when_it_dies(make_engine):
    Path("paged.py").write_text(PAGED)
    engine = await make_engine(mcp=(shlex.join([sys.executable, "paged.py"]),))
    assert engine.state.tools["die"].schema["properties"] == {"a": {"oneOf": [{"const": 1}]}}
    died, fine = await run(engine, ("die", {}), ("_1_fine", {}))
    assert (died.origin, fine.response) == ("crashed", {"output": "ok"})


@pytest.fixture
def notes_over_http():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with subprocess.Popen(
        [*shlex.split(NOTES), str(port)], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
    ) as process:
        next(line for line in process.stderr if b"running on" in line)
        yield f"http://127.0.0.1:{port}/mcp"
        process.kill()


async def test_mcp_over_streamable_http(notes_over_http, make_engine):
    (result,) = await run(await make_engine(mcp=(notes_over_http,)), ("read_note", {"title": "welcome"}))
    assert result.response["title"] == "welcome"
