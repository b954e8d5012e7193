"""The daily loop on real frameworks, with no key: step, fix a description, ask again, and keep the fix in a test."""

import shutil
from pathlib import Path

import pytest

from playground.core.session import Session
from playground.core.steps import Prompt
from playground.emulator.emulator import Emulator
from playground.emulator.scripted import ScriptFile
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver
from playground.store.session_files import open_session
from tests.frameworks.test_clients import command_for
from tests.live_server import live_server
from tests.processes import python
from tests.support import cli, cli_json, write
from tests.ui.driver import playground

AGENTS = Path(__file__).parent / "agents"
REFUND = "- calls: [{name: refund_course, args: {course: Pottery}}]\n- text: Refunded.\n"
TRANSFER = "- calls: [{name: transfer_to_agent, args: {agent_name: orders}}]\n"
VAGUE, FIXED = "Give the money back.", "Refund a course that a student has paid for."


def command(file, monkeypatch, *arguments):
    *start, file = map(str, command_for(Path(shutil.copy(AGENTS / file, ".")), monkeypatch))
    return (*start, *(["--import", "tsx"] if file.endswith(".ts") else []), file, *arguments)


@pytest.mark.parametrize(
    ("file", "argument", "script"),
    [
        ("adk_school.py", "transfer", TRANSFER + REFUND),
        ("langgraph_school.py", "single", REFUND),
        ("school.ts", "", REFUND),
    ],
)
async def test_a_fixed_description_is_kept_by_the_exported_test(file, argument, script, monkeypatch):
    saver = Saver(Session())
    proxy = Proxy(Interceptor(saver.session), "", 0, Emulator(ScriptFile(Path(write("replies.yaml", script))), True))
    proxy.interceptor.rules.steps = True
    proxy.set_program(command(file, monkeypatch, argument))

    async def step_to_the_answer(user):
        while "Refunded." not in proxy.program.output:
            await user.until(lambda: proxy.interceptor.shown_hold or "Refunded." in proxy.program.output, seconds=90)
            await user.pilot.pause(0.1)
            if hold := proxy.interceptor.shown_hold:
                await user.press("a" if hold.replied else "n")

    async with playground((160, 50), saver, proxy=proxy) as user:
        await user.until(lambda: "You:" in proxy.program.output, seconds=90)
        await user.send("Refund my course")
        await step_to_the_answer(user)
        write(file, Path(file).read_text().replace(VAGUE, FIXED))
        first = proxy.program
        await user.press("ctrl+r")
        await user.choose("Restart it")
        await user.until(lambda: proxy.program is not first)
        await step_to_the_answer(user)
        await user.sees("{+Refund a course")
        assert len(user.app.timeline.model.cells) == 1
        user.app.engine.export("pytest", Path("test_school.py"))
    assert "1 passed" in python("-m", "pytest", "test_school.py").stdout
    write(file, Path(file).read_text().replace(FIXED, VAGUE))
    failure = python("-m", "pytest", "test_school.py").stdout
    assert ("1 failed" in failure, "refund_course" in failure) == (True, True)


@pytest.mark.parametrize(
    ("file", "argument", "agents"),
    [
        ("adk_school.py", "tool", 2),
        ("adk_school.py", "loop", 2),
        ("adk_school.py", "parallel", 3),
        ("langgraph_school.py", "tool", 2),
        ("langgraph_school.py", "pipeline", 3),
    ],
)
def test_a_prompt_is_one_cell_however_many_agents_work_on_it(file, argument, agents, monkeypatch):
    tool = "orders" if "adk" in file else "ask_orders"
    delegate = f"my course:\n- calls: [{{name: {tool}, args: {{request: Pay it back}}}}]\n- text: Done.\n"
    write(
        "replies.yaml", delegate * (argument == "tool") + '"":\n' + "- text: We have paid the money back to you.\n" * 9
    )
    words = command(file, monkeypatch, argument)
    cli(
        "proxy", "--headless", "--script", "replies.yaml", "--save", "s.jsonl", "--", *words, stdin="Refund my course\n"
    )
    session = open_session(Path("s.jsonl")).session
    assert len(session.branches) == 1
    prompts = [node.step.text for node in session.nodes if isinstance(node.step, Prompt) and node.step.is_users]
    assert prompts == ["Refund my course"]
    assert len({node.state.agent for node in session.nodes if node.state.turn}) == agents


LIVE_CLIENTS = {
    "sdk.mjs": """
import { GoogleGenAI } from "@google/genai";
const onmessage = ({ toolCall, serverContent }) => {
  for (const { id, name } of toolCall?.functionCalls ?? [])
    session.sendToolResponse({ functionResponses: [{ id, name, response: { sky: "clear" } }] });
  if (serverContent?.turnComplete) session.close();
};
const session = await new GoogleGenAI({}).live.connect({ model: "gemini-3.8-live", callbacks: { onmessage } });
session.sendRealtimeInput({ text: "Weather in Oslo?" });
""",
    "raw.mjs": """
import WebSocket from "ws";
const socket = new WebSocket("wss://generativelanguage.googleapis.com/ws/a.BidiGenerateContent?key=dummy");
const result = { toolResponse: { functionResponses: [{ id: "c1", name: "get_weather", response: { sky: "clear" } }] } };
const replies = [{ realtimeInput: { text: "Oslo?" } }, result];
socket.on("open", () => socket.send('{"setup": {}}'));
socket.on("message", (data) => String(data).includes("turnComplete") ? socket.close() : replies.length && socket.send(JSON.stringify(replies.shift())));
""",
}


@pytest.mark.parametrize("name", LIVE_CLIENTS)
def test_a_live_session_in_javascript_passes(name, monkeypatch):
    words = command_for(Path(write(name, LIVE_CLIENTS[name])), monkeypatch)
    with live_server() as server:
        cli("proxy", "--headless", "--upstream", server.url, "--save", "s.jsonl", "--", *words)
    shown = cli_json("show", "s.jsonl")
    assert (shown["text"], shown["calls"][0]["response"], shown["live"]["close"]["from"]) == (
        "It is clear.",
        {"sky": "clear"},
        "client",
    )
    assert "dummy" not in Path("s.jsonl").read_text()
