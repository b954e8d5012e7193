"""How an agent differs from its program is said, and what the program would supply can be bound."""

import shlex
import subprocess
from pathlib import Path

import pytest

import playground
from playground.host.project import Project
from tests.frameworks.test_exports import assert_exports_work
from tests.frameworks.test_frameworks import PROJECTS, PYTHON, enter
from tests.loopback import answer, calls
from tests.support import cli, cli_json, write

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # the API gives its notes as warnings

BOUND_IN_NODE = ("with_tools.invoke(", 'llm.bind_tools([tide, moor, fees], tool_choice="any").invoke(')


@pytest.mark.parametrize("edit", [("", ""), BOUND_IN_NODE])
def test_a_graph_sends_what_its_model_is_bound_to(edit, server, monkeypatch):
    enter(PROJECTS / "harbour", monkeypatch)
    write("graph.py", Path("graph.py").read_text().replace(*edit))
    server.play(answer())
    said = cli("run", "Hi", "--tools", "graph.py", "--python", PYTHON).stderr
    (seen,) = server.seen
    assert (list(seen.descriptions), seen.mode, seen.system) == (["tide", "moor", "fees"], "ANY", "You run a harbour.")
    assert "gemini-3.5-flash" in seen.path
    assert "the ToolNode has dredge" in said


@pytest.mark.parametrize(
    ("spec", "difference"), [("desk/agent.py", "before_model_callback"), ("desk.agent:steps", "without two")]
)
def test_a_suggested_sub_agent_opens_when_it_is_pasted(spec, difference, monkeypatch):
    enter(PROJECTS / "hotel", monkeypatch)
    said = cli("tools", spec, "--python", PYTHON).stderr
    (command,) = [line.partition("Open one with: playground ")[2] for line in said.splitlines() if "Open one" in line]
    assert difference in said
    assert ("--bind state.guest=VALUE" in said) == ("steps" not in spec)
    assert "order_meal" in [each["name"] for each in cli_json("tools", *shlex.split(command))]


AGENTS = """
import agents, pydantic_ai
from langchain.agents import create_agent
from langchain.agents.middleware import dynamic_prompt
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.prebuilt import create_react_agent
from pydantic_ai.capabilities import Hooks

def rain() -> str: "Rain."

@dynamic_prompt
def today(request): return "Hi."

@agents.input_guardrail
def polite(context, agent, text): ...

llm = ChatGoogleGenerativeAI(model="gemini-3.5-flash")
with_middleware = create_agent(llm, [rain], middleware=[today])
react = create_react_agent(llm, [rain], prompt="Be dry.")
guarded = agents.Agent(name="a", model="gpt-6", tools=[agents.function_tool(rain)], input_guardrails=[polite])
typed = pydantic_ai.Agent(tools=[rain], output_type=int, capabilities=[Hooks()])
def ask(): typed.run_sync("Hi", instructions="Be dry.")
"""


async def test_what_does_not_run_here_is_said(toolbox, server):
    toolbox.python = PYTHON
    write("t.py", AGENTS)
    for member, expected in {
        "with_middleware": ["middleware"],
        "guarded": ["guardrails do not run here (polite)", "gpt-6"],
        "typed": ["a model only when it runs", "output_type", "Hooks", "(instructions)"],
        "react": [],
    }.items():
        (offer,) = (await toolbox.load([f"t.py:{member}"])).offers.values()
        assert len(offer.differences) == len(expected), offer.differences
        assert all(words in each.text for words, each in zip(expected, offer.differences, strict=True))
    assert offer.settings == {"model": "gemini-3.5-flash", "system": "Be dry."}


@pytest.mark.parametrize(
    ("project", "spec", "binds", "named", "results"),
    [
        (
            "hotel",
            "desk/agent.py",
            ['state={"nights": 1}', "state.guest=Ada"],
            [("book_room", {"nights": 2, "state": "Utah"})],
            [{"guest": "Ada", "nights": 3, "state": "Utah"}],
        ),
        (
            "harbour",
            "graph.py",
            ["state.boat=Tern", "ledger=graph:LEDGER", 'config={"configurable": {"skipper": "Ada"}}'],
            [("moor", {"berth": 4}), ("fees", {})],
            [{"berth": 4, "boat": "Tern", "skipper": "Ada"}, {"owed": 12}],
        ),
        ("bakery", "app/agent.py", ['deps={"town": "Cork"}'], [("address", {})], [{"output": "Cork"}]),
        ("others", "with_context:librarian", ['context={"name": "Ada"}'], [("reader", {})], [{"output": "Ada"}]),
        ("others", "with_context:banker", ['context={"name": "Ada"}'], [("holder", {})], [{"output": "Ada"}]),
    ],
)
def test_what_is_bound_reaches_the_tools_here_and_in_an_export(
    project, spec, binds, named, results, server, monkeypatch
):
    enter(PROJECTS / project, monkeypatch)
    options = [word for each in binds for word in ("--bind", each)]
    assert assert_exports_work(spec, named, server, monkeypatch, *options, "--mode", "AUTO") == results


async def test_adk_state_is_asked_for_by_key_and_fills_the_instruction(make_engine, front_end, server, monkeypatch):
    enter(PROJECTS / "hotel", monkeypatch)
    engine = await make_engine()
    await engine.sources.move_to(Project.around(), PYTHON)
    await engine.sources.load(["desk/agent.py"])

    async def supply(name, reason):
        await engine.sources.bind(name, "Ada")
        return name == "state.guest"

    front_end.supplies = supply
    server.play(calls(("book_room", {"nights": 2, "state": "Utah"})), answer())
    engine.loop.prompt("Book")
    await engine.loop.finish()
    assert [seen.system[:10] for seen in server.seen] == ["Serve {gue", "Serve Ada."]
    assert b'"nights":2,"state":"Utah"}}' in server.seen[1].raw.replace(b" ", b"").partition(b"functionResponse")[2]


def test_adk_state_follows_the_branch_and_is_there_when_the_session_is_reopened(server, monkeypatch):
    enter(PROJECTS / "hotel", monkeypatch)
    write("desk/agent.py", Path("desk/agent.py").read_text().replace("Serve {guest}.", "{nights} so far."))
    server.play(*[calls(("book_room", {"nights": 2, "state": "Utah"})), answer()] * 3)
    with playground.start("desk/agent.py", python=PYTHON, bind={"state": {"guest": "Ada", "nights": 0}}) as session:
        session.run("Book").ask_again().run().save("s.jsonl")
    with playground.open("s.jsonl") as session:
        assert [call.response["nights"] for call in session.run("Again").calls] == [2, 4]
    assert [seen.system[0] for seen in server.seen] == list("020224")


COMMANDS = """
from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langchain_core.messages import ToolMessage
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.types import Command, interrupt

@tool
def set_name(name: str, runtime: ToolRuntime):
    "Set."
    return Command(update={"name": name, "messages": [ToolMessage("Saved", tool_call_id=runtime.tool_call_id)]})

@tool
def get_name(runtime: ToolRuntime):
    "Get."
    return runtime.state["name"]

@tool
def confirm():
    "Ask."
    return interrupt("Sure?")

agent = create_agent(ChatGoogleGenerativeAI(model="gemini-3.5-flash"), [set_name, get_name, confirm])
"""


def test_a_command_gives_its_message_and_updates_the_state(server):
    server.play(calls(("set_name", {"name": "Ada"})), calls(("get_name", {}), ("confirm", {})), answer())
    with playground.start(write("t.py", COMMANDS), python=PYTHON) as session:
        saved, name, asked = (call.response for call in session.run("Go").calls)
        session.export(path="loop.py")
    assert (saved, name) == ({"output": "Saved"}, {"output": "Ada"})
    assert "only in your graph" in asked["error"]
    assert "Ada" in subprocess.run([PYTHON, "loop.py", "--offline"], capture_output=True, text=True, check=True).stdout
