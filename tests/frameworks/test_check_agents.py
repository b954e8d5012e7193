"""`check` reads the tools of every agent that a framework's agent can reach."""

import pytest

from tests.frameworks.test_frameworks import PYTHON
from tests.support import cli, cli_json, write

FUNCTIONS = '''
def pay():
    """Pay the bill of the shop."""
def ship():
    """Send the parcel to the customer."""
def refund():
    """Return the money to the customer."""
'''
PROGRAMS = {
    "ADK sub-agents": """
from google.adk.agents import Agent, SequentialAgent
from google.adk.tools.agent_tool import AgentTool
def build():
    returns = Agent(name="returns", model="gemini-3.8-flash", description="Handles returns.", tools=[refund])
    steps = SequentialAgent(name="steps", sub_agents=[Agent(name="shipping", tools=[ship, AgentTool(returns)])])
    return Agent(name="desk", model="gemini-3.8-flash", tools=[pay], sub_agents=[steps])
root_agent = build()
""",
    "ADK workflow": """
from google.adk import Agent, Workflow
steps = [Agent(name=tool.__name__, model="gemini-3.8-flash", tools=[tool]) for tool in (pay, ship, refund)]
root_agent = Workflow(name="desk", edges=[("START", *steps)])
""",
    "openai-agents": """
from agents import Agent, function_tool, handoff
def build():
    returns = Agent(name="returns", tools=[function_tool(refund)])
    shipping = Agent(name="shipping", tools=[function_tool(ship), returns.as_tool("ask_returns", "Ask about returns.")])
    desk = Agent(name="desk", tools=[function_tool(pay)], handoffs=[handoff(shipping)])
    shipping.handoffs.append(desk)
    return desk
agent = build()
""",
    "pydantic-ai": """
from pydantic_ai import Agent
returns, shipping, agent = (Agent("google:gemini-3.8-flash", tools=[tool]) for tool in (refund, ship, pay))
""",
    "LangGraph subgraphs": """
from langchain.agents import create_agent
from langchain_google_genai import ChatGoogleGenerativeAI
from langgraph.graph import START, MessagesState, StateGraph
builder = StateGraph(MessagesState)
for function in (pay, ship, refund):
    builder.add_node(function.__name__, create_agent(ChatGoogleGenerativeAI(model="gemini-3.8-flash"), [function]))
    builder.add_edge(START, function.__name__)
graph = builder.compile()
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_tools_of_every_agent_are_checked(name):
    write("desk.py", FUNCTIONS + PROGRAMS[name])
    output = cli_json("check", "desk.py", "--python", PYTHON)
    tool_names = [tool["name"] for tool in output["tools"]]
    assert [tool_names.count(name) for name in ("pay", "ship", "refund")] == [1, 1, 1]
    assert [finding for finding in output["findings"] if finding["cause"] == "not-checked"] == []


def test_a_fault_in_a_sub_agent_fails_the_check_and_names_the_agent():
    write("desk.py", FUNCTIONS + 'refund.__name__ = "re fund"\n' + PROGRAMS["ADK sub-agents"])
    printed = cli("check", "desk.py", "--python", PYTHON, status=1).stdout
    assert "returns › re fund" in printed
    assert "The tool is declared by returns." in printed


@pytest.mark.parametrize(
    ("agents", "suffix"),
    [
        ("root_agent = returns", "in one request."),
        (
            'root_agent = Agent(name="desk", model="gemini-3.8-flash", tools=[refund], sub_agents=[returns])',
            "by returns.",
        ),
    ],
)
def test_a_built_in_tool_with_functions_is_checked_against_its_agents_model(agents, suffix):
    imports = "from google.adk.agents import Agent\nfrom google.adk.tools import google_search\n"
    returns = 'returns = Agent(name="returns", model="gemini-2.5-flash-lite", tools=[google_search, refund])\n'
    write("desk.py", imports + FUNCTIONS + returns + agents)
    findings = cli_json("check", "desk.py", "--python", PYTHON, status=1)["findings"]
    (error,) = (finding for finding in findings if finding["severity"] == "error")
    assert (error["cause"], error["file"]) == ("builtin-with-functions", "desk.py")
    assert error["message"].endswith(suffix)


def test_a_pipeline_without_tools_is_reported_once():
    pipeline = 'root_agent = SequentialAgent(name="steps", sub_agents=[Agent(name="first")])'
    write("desk.py", f"from google.adk.agents import Agent, SequentialAgent\n{pipeline}\n")
    assert cli("check", "desk.py", "--python", PYTHON, status=2).stderr.count("only runs other agents") == 1
