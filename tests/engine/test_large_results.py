"""Trimming and summarizing results, in a session and in its exports."""

import asyncio
import json
import sys
import threading
from pathlib import Path

import pytest

import playground
from playground.core.trimming import size_of
from tests.export.running import assert_tidy, conversation, run_here
from tests.loopback import Raw, answer, calls, error
from tests.support import cli, until, write
from tests.ui import driver

TOOLS = """
READ_ONLY = ["orders", "broken"]
def orders(count: int = 200):
    "Lists."
    return {"orders": [{"id": n, "note": "é {x}"} for n in range(count)]}
def broken():
    "Fails."
    raise ValueError("x" * 3000)
"""
BIG = calls(("orders", {"count": 200}))


@pytest.fixture(autouse=True)
def tools():
    write("t.py", TOOLS)


def results_in(seen):
    parts = (part for content in seen.body["contents"] for part in content["parts"])
    return [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]


def test_run_trims_and_the_session_keeps_the_whole(server):
    server.play(calls(("orders", {}), ("orders", {"count": 1})), answer())
    done = cli("run", "Go", "--tools=t.py", "--oversize=trim", "--max-result-kb=1", "--save=s.jsonl", "--json")
    large, small = results_in(server.seen[1])
    assert (size_of(large) <= 1000, "items of orders" in large["trimmed"], "trimmed" in small) == (True, True, False)
    assert "is trimmed to" in done.stderr
    call = json.loads(done.stdout)["calls"][0]
    assert (call["response"], call["shortened"], len(call["whole_response"]["orders"])) == (large, "trim", 200)
    with playground.open("s.jsonl") as session:
        assert (session.request, len(session.calls[0].whole_response["orders"])) == (server.seen[1].body, 200)
    assert "No difference" in cli("replay", "s.jsonl").stdout


def test_a_summary_is_a_request_of_its_own_with_no_tools_and_an_error_is_only_trimmed(server):
    server.play(calls(("orders", {}), ("broken", {})), answer("200 orders."), answer())
    done = cli("run", "How many?", "--tools=t.py", "--oversize=summarize", "--max-result-kb=1", "--save=s.jsonl")
    _, asked, last = server.seen
    assert (asked.declared, b"How many?" in asked.raw, b"199" in asked.raw) == ([], True, True)
    summary, failure = results_in(last)
    assert (summary["summary"], "summary of it" in summary["note"]) == ("200 orders.", True)
    assert failure.keys() == {"error", "trimmed"}
    assert "by a request of its own" in done.stderr
    assert "by a request of its own" in cli("show", "s.jsonl").stdout
    assert cli("export", "s.jsonl", "--format=otlp").stdout.count('"name": "generate_content') == len(server.seen) == 3


@pytest.mark.parametrize(
    ("reply", "key"), [(error(503), "trimmed"), (answer(" "), "trimmed"), (answer("y" * 5000), "summary")]
)
def test_a_failed_or_long_summary_still_fits_and_is_not_asked_for_again(server, reply, key):
    server.play(BIG, reply, answer())
    with playground.start("t.py", oversize="summarize", max_result_kb=1) as session:
        assert session.run("Go").stop == "answered"
    (result,) = results_in(server.seen[2])
    assert (key in result, size_of(result) <= 1000, len(server.seen)) == (True, True, 3)


@pytest.mark.parametrize("how", ["edited", "tampered", "proxied"])
async def test_what_the_user_or_a_program_has_settled_is_not_trimmed(server, make_engine, mark_intercepted, how):
    server.play(BIG)
    engine = await make_engine(TOOLS, max_result_kb=1)
    engine.loop.prompt("Go")
    await engine.loop.send()
    (call,) = engine.state.turn.calls
    (engine.controller.edit_result if how == "edited" else engine.controller.fake_result)(call, "x" * 2000)
    engine.session.configure({"oversize": "trim"})
    if how == "tampered":
        engine.overrides.tamper_like("drop")
    if how == "proxied":
        mark_intercepted(engine)
    await engine.loop.send()
    assert results_in(server.seen[1]) == [{"output": "x" * 2000}]


def test_the_summarizer_is_not_sent_a_huge_result_whole(server):
    server.play(BIG)
    playground.start("t.py", oversize="summarize", fake={"orders": "x" * 10**6}).run("Go")
    assert (len(server.seen[1].raw) < 402_000, b"Left out" in server.seen[1].raw) == (True, True)


async def test_a_cancelled_summary_is_recorded(server, make_engine):
    released = threading.Event()
    server.play(BIG, Raw([lambda: released.wait(10)]))
    engine = await make_engine(TOOLS, oversize="summarize", max_result_kb=1)
    engine.loop.prompt("Go")
    running = asyncio.create_task(engine.loop.finish())
    await until(lambda: len(server.seen) == 2)
    running.cancel()
    await asyncio.wait([running])
    released.set()
    assert engine.session.tip.step.reply.fault == "cancelled"
    assert "1 request to summarize" in engine.action.why


async def test_on_the_screen_a_waiting_result_follows_the_setting_and_the_summary_can_be_inspected(server):
    server.play(BIG, answer("200 orders."), answer())
    async with driver.playground(size=(160, 40), tools=("t.py",), settings={"max_result_kb": 1}) as user:
        await user.send("Go")
        await user.press("a")
        for choice, shown in (("Trim", "trimmed to"), ("Warn", "z shortens"), ("summarize", "1 request to summarize")):
            await user.press("L")
            await user.choose(choice)
            await user.fill()
            await user.sees(shown)
        await user.press("n")
        await user.sees("summarized to", "30 tokens")
        assert len(server.seen) == 2
        await user.select("step", -1)
        await user.press("2")
        await user.sees('"text": "An assist')
        await user.press("3")
        await user.sees('"text": "200 orders."')


@pytest.mark.parametrize("api", ["generate", "interactions", "openai"])
def test_an_export_does_what_the_session_did(server, api):
    replies = [BIG, calls(("orders", {"count": 201})), calls(("orders", {"count": 202}), ("broken", {}))]
    replies += [answer("202 orders."), answer()]
    server.play(*replies)
    with playground.start("t.py", api=api, max_result_kb=1) as session:
        session.send("Go {0}")
        for how in ("warn", "trim", "summarize"):
            for call in session.configure(oversize=how).pending:
                call.approve()
            session.step()
        session.export("python", "script.py")
        notebook = json.loads(session.export("notebook", offline=True))
    sent = conversation(server)
    server.play(*replies)
    run_here("script.py")
    assert conversation(server) == sent
    assert_tidy("script.py")
    cells = ["".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code"]
    write("cells.py", "\n".join(cells) + "\nassert not RECORDED and '202 orders.' in str(history)")
    write("offline.py", Path("script.py").read_text() + "\nassert not RECORDED and '202 orders.' in str(history)")
    run_here("cells.py")
    run_here("offline.py", "--offline")


def test_a_script_of_replies_answers_the_summary_too(server):
    server.play(BIG, answer("200 orders."), answer("All done."))
    with playground.start("t.py", oversize="summarize", max_result_kb=1) as session:
        session.run("Go").export("script", "replies.yaml")
        session.export("python", "script.py")
    assert "200 orders." in cli("serve", "--script=replies.yaml", "--", sys.executable, "script.py").stdout
