"""A rule on built-in tools applies to the API and the model that each request or agent really uses."""

from pathlib import Path

import pytest

import playground
from tests.support import write

HEADER = """\
import json
from google import genai
from google.genai import types
client = genai.Client()
LIGHTS = {"name": "turn_on_lights", "description": "Turn on the lights in the room."}
TOOLS = [{"google_search": {}}, {"function_declarations": [LIGHTS]}]
"""
CONNECT = 'client.aio.live.connect(model="gemini-3.1-flash-live-preview", config={})'
AGENT_HEADER = '''\
from google.adk.agents import Agent
from google.adk.models import Gemini
from google.adk.tools import google_search
def refund(order_id: int) -> dict:
    """Refund an order by its id."""
'''
OLD_MODEL, NEW_MODEL = '"gemini-2.5-flash-lite"', '"gemini-3.8-flash"'


def find_cause(source, cause="builtin-with-functions"):
    write("app.py", source)
    return [finding for finding in playground.diagnose(Path()) if finding.cause == cause]


@pytest.mark.parametrize(
    "source",
    [
        CONNECT.format('{"tools": TOOLS}'),
        CONNECT.format("types.LiveConnectConfig(tools=TOOLS)"),
        f"def run(config):\n    {CONNECT.format('BASE | (config or {})')}\nrun({{'tools': TOOLS}})",
        f"def run(tools):\n    {CONNECT.format('dict(tools=tools)')}\n" + "run([])\n" * 12 + "run(TOOLS)",
        'socket.send(json.dumps({"setup": {"model": MODEL, "tools": TOOLS}}))',
    ],
)
def test_live_accepts_a_built_in_tool_with_functions(source):
    assert find_cause(HEADER + source) == []


def test_tools_that_also_go_to_generate_content_are_rejected():
    send = f'client.models.generate_content(model={NEW_MODEL}, contents="Hi", config=config)'
    (finding,) = find_cause(f"{HEADER}config = {{'tools': TOOLS}}\n{CONNECT.format('config')}\n{send}")
    assert finding.severity == "error"


def test_the_declarations_of_a_live_session_are_still_checked():
    source = HEADER.replace("turn_on_lights", "turn on") + CONNECT.format('{"tools": TOOLS}')
    assert len(find_cause(source, "bad-function-name")) == 1


@pytest.mark.parametrize(("argument", "finding_count"), [("identify(call, result)", 0), ("result", 1)])
def test_a_live_result_may_be_completed_by_a_function_that_is_not_followed(argument, finding_count):
    source = f"""{HEADER}from vendor import identify
result = types.FunctionResponse(response={{"state": "on"}})
session.send_tool_response(function_responses=[{argument}])
"""
    assert len(find_cause(source, "response-id-or-name-mismatch")) == finding_count


@pytest.mark.parametrize(
    ("child_model", "root_model", "is_rejected"),
    [
        (OLD_MODEL, NEW_MODEL, True),
        (f"Gemini(model={OLD_MODEL})", NEW_MODEL, True),
        (None, OLD_MODEL, True),
        (NEW_MODEL, OLD_MODEL, False),
        (None, NEW_MODEL, False),
        ('"gemini-2.5-flash-native-audio-latest"', OLD_MODEL, False),
    ],
)
def test_a_sub_agent_is_checked_against_its_own_model(child_model, root_model, is_rejected):
    model_argument = f"model={child_model}, " if child_model else ""
    source = f"""{AGENT_HEADER}child = Agent(name="child", {model_argument}tools=[google_search, refund])
root_agent = Agent(name="root", model={root_model}, tools=[refund], sub_agents=[child])
"""
    findings = find_cause(source)
    assert [(finding.line, "gemini-2.5-flash-lite" in finding.message) for finding in findings] == [
        (6, True)
    ] * is_rejected


@pytest.mark.parametrize(("models", "line"), [((OLD_MODEL, NEW_MODEL), 2), ((NEW_MODEL, OLD_MODEL), 3)])
def test_each_binding_is_checked_against_its_own_model(models, line):
    bindings = [
        f'ChatGoogleGenerativeAI(model={model}).bind_tools([{{"google_search": {{}}}}, refund])' for model in models
    ]
    findings = find_cause("\n".join(["from shop import refund", *bindings]))
    assert [finding.line for finding in findings] == [line]
