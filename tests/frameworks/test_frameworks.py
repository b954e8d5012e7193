"""The real frameworks, in the environment that `make test-frameworks` builds."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from playground.core.schema import camel
from playground.errors import InputError
from playground.tools.toolbox import Toolbox
from tests.loopback import calls
from tests.support import ROOT, SHARED, cli, cli_json, needs_shared

PYTHON = str(ROOT / ".venv-frameworks/bin/python")
PROJECTS = Path(__file__).parent / "projects"
SAMPLES = SHARED / "frameworks/tools"


def enter(project, monkeypatch):
    monkeypatch.chdir(shutil.copytree(project, Path.cwd() / "checkout"))


def run(spec, server, *named):
    server.play(calls(*named))
    return [each["response"] for each in cli_json("run", "Hello", "--tools", spec, "--python", PYTHON)["calls"]]


def what_was_asked(seen):
    body = seen.body
    declared = [each for tool in body["tools"] for each in tool["functionDeclarations"]]
    sampling = {key: body["generationConfig"].get(key) for key in ("temperature", "topP")}
    return {
        "model": seen.path.split("/")[-1].split(":")[0],
        "declarations": [{camel(key): value for key, value in each.items()} for each in declared],
        "instruction": "\n\n".join(part["text"] for part in body["systemInstruction"]["parts"]),
        "mode": seen.mode or "AUTO",
        **sampling,
    }


@pytest.mark.parametrize(
    ("project", "module"),
    [
        ("clinic", "clinic.assistant"),
        ("library", "library.agent"),
        ("garage", "garage.agent"),
        ("bakery", "app.agent"),
        ("harbour", "graph"),
    ],
)
def test_we_ask_what_the_framework_itself_asks(project, module, server, monkeypatch):
    enter(PROJECTS / project, monkeypatch)
    program = [PYTHON, "-c", f"from {module} import main; main()"]
    subprocess.run(program, env=os.environ | {"PYTHONPATH": "src"}, check=True, capture_output=True, timeout=120)
    cli("run", "Hello", "--tools", module, "--python", PYTHON)
    theirs, ours = server.seen
    assert what_was_asked(ours) == what_was_asked(theirs)


def test_genai_methods_get_typed_arguments_and_share_their_instance(server, monkeypatch):
    enter(PROJECTS / "clinic", monkeypatch)
    bookings = [("book", {"patient": {"name": name, "animal": "cat"}}) for name in ("Tom", "Kit")]
    assert run("src/clinic/assistant.py:config", server, *bookings)[1] == {"booked": ["Tom", "Kit"], "animal": "CAT"}


def test_langchain_tools_run_unless_the_graph_fills_them_in(server, monkeypatch):
    enter(PROJECTS / "library", monkeypatch)
    named = ("lend", {"isbn": "1"}), ("shelf", {"subject": "Art"}), ("fines", {"year": 2026})
    lent, shelf, fines = run("library.agent:agent", server, *named)
    assert (lent, shelf) == ({"isbn": "1", "weeks": 2}, {"output": "Art is upstairs"})
    assert "runtime" in fines["error"]
    assert "Fake its result" in fines["error"]


@pytest.mark.parametrize("spec", ["garage", "garage:agent.root_agent", "garage/tools.py"])
def test_adk_tools_share_a_session_and_the_importing_thread(spec, server, monkeypatch):
    enter(PROJECTS / "garage", monkeypatch)
    named = ("quote", {"job": "oil", "hours": 2}), ("note_car", {"plate": "A"}), ("note_car", {"plate": "B"})
    assert run(spec, server, *named)[::2] == [{"job": "oil", "euros": 160}, {"cars": ["A", "B"]}]


def test_an_agent_used_as_a_tool_sends_no_hidden_request(server, monkeypatch):
    enter(PROJECTS / "garage", monkeypatch)
    assert "another agent" in run("garage.agent", server, ("mechanic", {"request": "Why?"}))[0]["error"]
    assert len(server.seen) == 2


def test_pydantic_ai_tools_run_unless_they_touch_their_deps(server, monkeypatch):
    enter(PROJECTS / "bakery", monkeypatch)
    price, address = run("app/agent.py", server, ("price", {"lines": [{"loaf": "rye", "count": 2}]}), ("address", {}))
    assert price == {"output": 7.0}
    assert "ctx.deps (Shop)" in address["error"]


@pytest.mark.parametrize(("project", "spec", "line"), [("bakery", "app.agent", 5), ("library", "library.agent", 6)])
def test_an_agent_that_needs_a_key_says_where_to_put_it(project, spec, line, monkeypatch):
    enter(PROJECTS / project, monkeypatch)
    assert cli_json("tools", spec, "--python", PYTHON)  # it calls no tool, so a placeholder will do
    run_arguments = ("run", "Hello", "--offline", "--tools", spec, "--python", PYTHON)
    said = cli(*run_arguments, status=2).stderr
    assert f"agent.py, line {line}" in said
    assert "put the key in .env" in said
    Path(".env").write_text("GOOGLE_API_KEY=dummy-key-in-a-file")
    assert cli_json(*run_arguments)


@pytest.mark.parametrize(
    ("module", "parameters", "named", "results"),
    [
        (
            "with_openai_agents",
            {"convert": ["amount", "to"], "balance": ["account"]},
            [("convert", {"amount": 2, "to": "GBP"}), ("balance", {"account": "a"})],
            [{"GBP": 4}, "ctx.context"],
        ),
        (
            "with_llama_index",
            {"multiply": ["a", "b"], "recall": ["key"]},
            [("multiply", {"a": 4}), ("recall", {"key": "a"})],
            [{"output": 8}, "Context"],
        ),
        (
            "with_smolagents",
            {"distance": ["start", "end"], "shout": ["text"]},
            [("distance", {"start": "a"}), ("shout", {"text": "hi"})],
            [{"output": 42}, {"output": "HI"}],
        ),
        (
            "with_fastmcp",
            {"high_tide": ["port"], "flood": []},
            [("high_tide", {"port": "Cobh"}), ("flood", {})],
            [{"port": "Cobh", "at": "06:12"}, "too deep"],
        ),
    ],
)
async def test_the_other_frameworks(module, parameters, named, results, monkeypatch):
    enter(PROJECTS / "others", monkeypatch)
    async with Toolbox(PYTHON) as toolbox:
        tools = {tool.name: tool for tool in (await toolbox.load([module])).tools}
        assert {name: list(tool.schema["properties"]) for name, tool in tools.items()} == parameters
        for (name, args), expected in zip(named, results, strict=True):
            response = (await toolbox.run(0, tools[name], args, 30, False)).response
            assert expected in response["error"] if isinstance(expected, str) else response == expected
        assert toolbox.place_of(tools[named[0][0]]).line > 0


async def test_an_openai_agent_gives_its_settings(monkeypatch):
    enter(PROJECTS / "others", monkeypatch)
    async with Toolbox(PYTHON) as toolbox:
        (offer,) = (await toolbox.load(["with_openai_agents:agent"])).offers.values()
    forced = {"mode": "ANY", "allowed": ["convert"], "once": True}
    assert offer.settings == {"system": "You are Bank.", "model": "gemini-3.5-flash", "temperature": 0.5, **forced}


async def test_saving_a_module_or_an_instruction_file_reloads_an_adk_agent(monkeypatch):
    enter(PROJECTS / "garage", monkeypatch)
    async with Toolbox(PYTHON) as toolbox:
        await toolbox.load(["garage.agent"])
        Path("garage/instruction.md").write_text("Serve {customer}.")
        Path("garage/tools.py").write_text(Path("garage/tools.py").read_text().replace("Price a", "Quote a"))
        await toolbox.refresh()
        offer = toolbox.offers["module:garage.agent"]
        assert offer.settings["system"].startswith("Serve {customer}.")
        assert "unfilled" in offer.differences[0].text
        assert next(tool for tool in offer.tools if tool.name == "quote").description.startswith("Quote a job.")
        with pytest.raises(InputError, match="Did you mean root_agent"):
            await toolbox.load(["garage.agent:rootagent"])


def test_a_schema_that_langchain_cannot_convert_is_reported():
    source = 'from typing import Literal\nfrom langchain.tools import tool\n@tool\ndef f(n: Literal[1, 2]): "Picks."'
    Path("t.py").write_text(source)
    assert "LangChain itself cannot declare f" in cli("tools", "t.py", "--python", PYTHON).stderr


BOUND = """
from langchain_core.prompts import ChatPromptTemplate
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain.tools import tool
from pydantic import BaseModel
@tool
def stock(item: str) -> int:
    "Counts."
    return 3
class Escalate(BaseModel):
    "Calls a person."
    reason: str
model = ChatGoogleGenerativeAI(model="gemini-3.5-flash", api_key="dummy").bind_tools([stock, Escalate], tool_choice="any")
chain = ChatPromptTemplate([("system", "Count."), ("user", "{q}")]) | model
"""
PREPARED = """
from pydantic_ai import Agent
agent = Agent(deps_type=str, instructions="Count.")
async def admins(ctx, definition): return definition if ctx.deps == "admin" else None
@agent.tool_plain(prepare=admins)
def wipe(): ...
@agent.tool_plain
def stock(): ...
"""
PIPELINE = """
from google.adk.agents import Agent, SequentialAgent
from google.adk.tools import google_search
def stock(): ...
steps = [Agent(name="a", model="gemini-3.8-flash", tools=[google_search]), Agent(name="b", tools=[stock])]
root_agent = SequentialAgent(name="pipe", sub_agents=steps)
"""


@pytest.mark.parametrize(
    ("source", "member", "tools", "settings"),
    [
        (
            BOUND,
            "",
            {"stock": "stock", "Escalate": ""},
            {"mode": "ANY", "model": "gemini-3.5-flash", "system": "Count."},
        ),
        (PREPARED, "", {"wipe": "wipe", "stock": "stock"}, {"system": "Count."}),
        (PIPELINE, "", {}, {"builtins": ["google_search"]}),
        (PIPELINE, ":root_agent.sub_agents.1", {"stock": "stock"}, {}),
    ],
    ids=["bound", "prepared", "pipeline", "step"],
)
async def test_less_tidy_set_ups(source, member, tools, settings):
    Path("t.py").write_text(source)
    async with Toolbox(PYTHON) as toolbox:
        (offer,) = (await toolbox.load([f"t.py{member}"])).offers.values()
    assert {tool.name: tool.function for tool in offer.tools} == tools
    assert offer.settings.items() >= settings.items()


def samples():
    return json.loads((SAMPLES / "expected.json").read_text()) if SAMPLES.is_dir() else {}


@needs_shared
@pytest.mark.parametrize("name_the_object", [True, False])
@pytest.mark.parametrize("file", samples())
async def test_the_shared_samples(file, name_the_object, monkeypatch):
    expected = samples()[file]
    monkeypatch.chdir(SAMPLES)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    async with Toolbox(PYTHON) as toolbox:
        loaded = await toolbox.load(
            [f"{file}:{expected['object']}" if name_the_object and expected["object"] else file]
        )
        tools, (offer,) = {tool.name: tool for tool in loaded.tools}, loaded.offers.values()
        assert {name: list(tool.schema["properties"]) for name, tool in tools.items()} == expected["tools"]
        assert (expected["system_contains"] or "") in offer.settings.get("system", "")
        if call := expected["call"]:
            result = await toolbox.run(0, tools[call["name"]], call["args"], 30, False)
            assert call["result_contains"] in json.dumps(result.response)


def test_check_shows_what_langchains_adapter_loses():
    Path("routes.py").write_text(
        "from langchain_core.tools import tool\nfrom pydantic import BaseModel, Field\n"
        "class Stop(BaseModel):\n    extras: dict\n    minutes: int = Field(gt=0)\n"
        '@tool\ndef save_stop(stop: Stop) -> str:\n    """Save one stop of a route."""\n'
    )
    output = cli_json("check", "routes.py", "--python", PYTHON)
    changed = next(each for each in output["findings"] if each["cause"] == "declaration-changed")
    assert (
        "`stop.extras` is sent as string, and not object; `stop.minutes` loses `exclusiveMinimum`" in changed["message"]
    )
    assert output["tools"][0]["written"]["properties"]["stop"]["properties"]["extras"]["type"] == "object"


@needs_shared
@pytest.mark.parametrize("name", ["adk_agent.py", "langchain_tools.py", "pydantic_ai_agent.py", "genai_config.py"])
def test_check_passes_sound_tools(name):
    cli("check", str(SAMPLES / name), "--python", PYTHON, "--strict")
