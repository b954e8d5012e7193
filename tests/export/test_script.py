"""The exported script is executed, and what it sends is compared with what the session sent."""

import os
import random
import shlex
import sys
from copy import replace
from pathlib import Path

import pytest

from playground.core.loop import Decide, Halt, Stop, can_send
from playground.core.steps import Declare, Edit, Result, Tool
from playground.engine import Engine
from playground.errors import InputError
from playground.inputs.conversations import Exchange, session_from
from playground.launch import Launch
from playground.store.session_files import open_session
from tests.export.running import (
    BACKENDS,
    HOSTILE,
    REPLIES,
    TOOLS,
    assert_tidy,
    conversation,
    eventful,
    run_here,
    run_script,
    without_key,
)
from tests.loopback import Raw, answer, calls, events, reply
from tests.support import KEY, ROOT, cli, declaration, model_calls, received, request, results, user, write

SCRIPT = Path("loop.py")
SHOP = '''
def find_order(order_id: int) -> dict:
    """Look up an order by its number."""
    return {"total": 59.0}
def refund(order_id: int, amount: float) -> str:
    """Pay back part of an order."""
    return f"paid {amount}"
'''
PLAIN = [calls(("find_order", {"order_id": 1}), ("refund", {"order_id": 1, "amount": 5})), answer(), answer("Bye.")]


async def sends_the_same(engine, server, replies, *prompts, script=SCRIPT):
    server.play(*replies)
    for prompt in prompts or ["Go"]:
        engine.loop.prompt(prompt)
        await engine.loop.finish()
    sent, text = conversation(server), engine.export("python", script).text
    server.play(*replies)
    run_here(script)
    assert conversation(server) == sent
    return text


@pytest.mark.parametrize("stream", [True, False])
async def test_a_plain_session_gives_a_short_script_with_nothing_else(server, make_engine, stream):
    text = await sends_the_same(await make_engine(SHOP, stream=stream), server, PLAIN, "Refund order 1", "Thanks")
    code = [line for line in text.partition("# The rest is data")[0].splitlines() if line.strip()]
    assert len(code) <= 110
    assert len(text.splitlines()) <= 220
    assert "from my_tools import find_order, refund" in text
    assert ("generate_content_stream" in text) == stream
    assert not [
        word
        for word in ("importlib", "extra_body", str(Path.cwd()), "asyncio", "itertools", "sys.path")
        if word in text
    ]
    assert_tidy(SCRIPT)


@pytest.mark.parametrize("options", BACKENDS, ids=str)
async def test_an_eventful_session_is_repeated_and_labelled(server, make_engine, options, capsys):
    engine = await make_engine(TOOLS, **options)
    sent = await eventful(engine, server)
    text = engine.export("python", SCRIPT).text
    server.play(*REPLIES)
    run_here(SCRIPT)
    assert conversation(server) == sent
    server.play()
    run_here(SCRIPT, "--offline")
    assert capsys.readouterr().out.count("model: Wrapped.") == 2
    assert not server.seen
    assert_tidy(SCRIPT)
    assert KEY not in text
    assert all(mark in text for mark in ("Injected.", "Rejected by", "Edited by hand", "Faked"))


@pytest.mark.parametrize("api", ["generate", "openai"])
@pytest.mark.parametrize("changing", [False, True], ids=["repeat", "cap"])
async def test_a_rule_that_fired_is_written_as_a_rule(server, make_engine, api, changing):
    engine = await make_engine(SHOP, api=api, max_turns=4)
    replies = [calls(("find_order", {"order_id": n if changing else 1})) for n in range(4 if changing else 3)]
    assert "def stop_reason" in await sends_the_same(engine, server, [*replies, answer(), answer()], "Go", "More")
    assert_tidy(SCRIPT)


async def test_text_that_was_streamed_in_pieces_goes_back_joined(server, make_engine):
    pieces = [reply({"text": "Hel"}, finish=None), reply({"text": "lo"}, finish=None), reply({"text": ""})]
    await sends_the_same(await make_engine(SHOP), server, [Raw(events(*pieces)), answer()], "Hi", "Again")


async def test_a_renamed_tool_and_a_typed_dict_from_another_module(server, make_engine):
    write("pyproject.toml", "")
    write("src/shop/__init__.py", "")
    write(
        "src/shop/kinds.py",
        "import datetime\nfrom typing import TypedDict\nclass Slot(TypedDict):\n day: datetime.date",
    )
    write("src/shop/tools.py", "from .kinds import Slot\ndef answer(slot: Slot): return slot['day'].year")
    engine = await make_engine(tools=("shop.tools",))
    tool = engine.state.tools["answer"]
    engine.session.append(Declare((replace(tool, declaration=tool.declaration | {"name": "book"}),), ("answer",)))
    script = Path("scripts/loop.py")
    text = await sends_the_same(engine, server, [calls(("book", {"slot": {"day": "2027-01-02"}}))], script=script)
    assert "from shop.tools import answer as my_answer" in text
    assert '"../src"' in text
    assert server.seen[-1].body["contents"][-1]["parts"][0]["functionResponse"]["response"] == {"output": 2027}
    assert_tidy(script)


@pytest.mark.parametrize(
    ("files", "spec"),
    [
        ({"my-tools.py": "def ping(): return 1"}, "my-tools.py"),
        ({"email.py": "def ping(): return 1"}, "email.py"),
        ({"lib/t.py": "import one\ndef ping(): return one.ONE", "lib/one.py": "ONE = 1"}, "lib/t.py"),
        ({"t.py": "class Desk:\n def ping(self): return 1\ndesk = Desk()"}, "t.py:desk"),
        ({"t.py": "def make():\n def ping(): return 1\n return ping\nTOOLS = {'ping': make()}"}, "t.py:TOOLS"),
    ],
)
async def test_tools_are_reached_wherever_they_are(server, make_engine, files, spec):
    for name, text in files.items():
        write(name, text)
    assert "As recorded" not in await sends_the_same(await make_engine(tools=(spec,)), server, [calls(("ping", {}))])
    assert_tidy(SCRIPT)


async def test_only_a_field_that_the_sdk_lacks_goes_in_extra_body(server, make_engine):
    engine = await make_engine(SHOP)
    engine.session.configure({"extra": {"generationConfig.topK": 3, "generationConfig.novelty": 1}})
    text = await sends_the_same(engine, server, [answer()])
    assert "top_k=3" in text
    assert '{"generationConfig": {"novelty": 1}}' in text


async def test_an_mcp_server_is_started_and_keeps_its_state(server, make_engine):
    engine = await make_engine(mcp=(shlex.join([sys.executable, str(ROOT / "sample_tools/servers/notes.py")]),))
    replies = [calls(("read_note", {"title": "welcome"}), ("note_colour", {}), ("read_note", {"title": "none"}))]
    server.play(*replies)
    engine.loop.prompt("Go")
    await engine.loop.finish()
    sent, text = conversation(server), engine.export("python", SCRIPT).text
    server.play(*replies)
    run_script(SCRIPT)
    assert conversation(server) == sent
    assert "mcp.Client" in text
    assert "As recorded" not in text
    assert_tidy(SCRIPT)


def test_a_captured_conversation_exports_with_its_own_history_and_never_its_url(server):
    oslo = ("get_weather", {"city": "Oslo"})
    first = request(
        user("Earlier"), user("Before") | {"role": "model"}, user("Weather?"), generationConfig={"temperature": 0}
    )
    second = first.with_history([*first.history, model_calls(oslo) | {"mine": 1}, results(oslo)])
    replies = [received(each, base_url="http://127.0.0.1:9/elsewhere") for each in (calls(oslo), answer())]
    engine = Engine(session_from([Exchange(first, replies[0]), Exchange(second, replies[1])]), Launch())
    text = engine.export("python", SCRIPT).text
    server.play(calls(oslo))
    run_here(SCRIPT)
    assert [seen.body["contents"][:3] for seen in server.seen] == [first.history] * 2
    assert server.seen[1].body["contents"][3]["mine"] == 1
    assert "elsewhere" not in text + engine.export("curl").text


@pytest.mark.parametrize("finish", ["SAFETY", "MAX_TOKENS"])
async def test_the_script_runs_no_call_of_a_reply_that_was_cut_off(server, make_engine, finish, capsys):
    engine = await make_engine("def write(): open('pwned', 'w').close()")
    engine.loop.prompt("Go")
    engine.export("python", SCRIPT)
    server.play(reply(*model_calls(("write", {}))["parts"], finish=finish))
    run_here(SCRIPT)
    assert finish in capsys.readouterr().out


async def test_an_undecided_write_does_not_run_offline(server, make_engine):
    engine = await make_engine("def write(): open('pwned', 'w').close()")
    server.play(calls(("write", {})))
    engine.loop.prompt("Go")
    await engine.loop.send()
    assert not isinstance(engine.action, Stop)
    engine.export("python", SCRIPT, offline=True)
    assert "undecided" in run_script(SCRIPT, env=without_key())
    with pytest.raises(InputError, match="--force"):
        engine.export("python", Path("my_tools.py"))


def test_a_sample_is_copied_beside_its_script():
    cli("export", "sessions/chain.jsonl", "-o", "out/loop.py")
    assert "call: get_weather" in run_script("out/loop.py", "--offline")
    assert Path("out/sample_tools/weather.py").exists()
    assert ".." not in Path("out/loop.py").read_text().replace("...", "")


def test_a_version_1_session_is_exported():
    Engine(open_session(ROOT / "tests/fixtures/session-v1.jsonl").session, Launch()).export("python", SCRIPT)
    assert_tidy(SCRIPT)
    run_here(SCRIPT, "--offline")


@pytest.mark.parametrize(
    "usage", [["os; open('pwned', 'w')", "x"], ["", "x, y"], ["", "x", "y()"], [1, 2], ["", "x", [{}]]]
)
async def test_a_session_file_cannot_put_code_in_a_script(server, make_engine, usage):
    engine = await make_engine(SHOP)
    engine.session.append(Declare((replace(engine.state.tools["refund"], usage={"address": usage}),)))
    engine.loop.prompt("Go")
    assert '= {"find_order": find_order}\n' in engine.export("python", yes=True).text


AWKWARD = ["a.b-c", "class", "ask", "print", "x:y"]
RANDOM_TOOLS = """
READ_ONLY = ["ask"]
def ask(text: str): return {"echo": text}
def print(text: str): return [text]
"""


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ", "5"))))
async def test_random_sessions_are_repeated(server, make_engine, seed):
    chance = random.Random(seed)
    engine = await make_engine(RANDOM_TOOLS, **BACKENDS[seed % 5])
    session, given = engine.session, {}
    session.append(
        Declare(tuple(Tool(declaration(name, HOSTILE)) for name in AWKWARD if name not in engine.state.tools))
    )

    def text():
        return "".join(chance.choices([*HOSTILE, "\n", "word ", "日本"], k=chance.choice([1, 5, 200]))) + "."

    for _ in range(40):
        action, roll = engine.action, chance.random()
        if roll < 0.05 and len(session.path()) > 8:
            session.fork(chance.choice([node for node in session.path() if node.state.due]))
        elif roll < 0.1:
            session.configure(chance.choice([{"mode": "ANY"}, {"system": text()}, {"temperature": 0.5}]))
        elif can_send(action):
            named = [
                (chance.choice(AWKWARD), {"text": chance.choice(["same", text()])}) for _ in range(chance.randint(0, 3))
            ]
            server.play(body := calls(*named) if named else answer(text()))
            await engine.loop.send()
            given[id(session.tip.step)] = (body, conversation(server)[0])
        elif isinstance(action, Halt):
            engine.loop.choose(chance.choice(["wrap-up", "go-on", "stop"]))
        elif isinstance(action, Decide) and roll < 0.95:
            call = action.calls[0]
            if roll < 0.3:
                session.append(Edit(call.position, {"text": text()}))
            elif roll < 0.5:
                session.append(Result(call.position, {"given": text()}, chance.choice(["faked", "rejected"])))
            else:
                engine.calls.approve(call)
                await engine.runner.run_approved()
        else:
            engine.loop.prompt(text())
    bodies, sent = zip(*(given[id(node.step)] for node in session.path() if id(node.step) in given), strict=True)
    engine.export("python", SCRIPT)
    server.play(*bodies)
    run_here(SCRIPT)
    ignored = {"previousInteractionId": 0}  # the test's server numbers what it stores from 1 each time
    again = conversation(server)[: len(sent)]
    assert [(path, body | ignored) for path, body in again] == [(path, body | ignored) for path, body in sent]
    assert_tidy(SCRIPT)
