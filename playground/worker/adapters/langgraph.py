"""A compiled LangGraph graph. What is sent is up to the model that a node calls, and its ToolNode only runs calls."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from ..call_sites import CallSites, Kind
from ..found import Findings, OtherAgent, closed_over, is_a, plain_function
from ..lazy_imports import resolve_project_imports
from ..project_modules import is_project_file
from ..site_settings import add_system_message
from .langchain import add_model, binds_tools, read_chain, tool_found


def read(value: Any, module: Any) -> Findings:
    nodes = {name: node.bound for name, node in getattr(value, "nodes", {}).items() if not name.startswith("__")}
    runners = {name: node for name, node in (nodes or {"tools": value}).items() if hasattr(node, "tools_by_name")}
    tools = [tool for node in runners.values() for tool in node.tools_by_name.values()]
    others = {name: node for name, node in nodes.items() if name not in runners}
    for name, node in others.items():
        if findings := _read_model_node(node, tools):
            if any(tool.needs_its_graph for tool in findings.tools):
                findings.differs(
                    "a Command's update replaces keys of the state, with no reducer, and its goto is not followed"
                )
            findings.not_run("other nodes", [other for other in others if other != name])
            findings.other_agents += _list_other_agents({key: others[key] for key in others if key != name}, tools)
            return findings
    findings = Findings()
    findings.tools = [tool_found(tool, findings.notes) for tool in tools]
    findings.other_agents = _list_other_agents(others, tools)
    for index, subgraph in enumerate([] if tools else findings.other_agents):
        if is_a(subgraph.value, "langgraph", "Pregel") and (first := read(subgraph.value, module)).tools:
            first.other_agents += findings.other_agents[:index] + findings.other_agents[index + 1 :]
            first.differs(f"its graph only runs other graphs, so this is the node {subgraph.name}")
            return first
    if nodes:
        findings.differs(
            "the model that its graph calls was not found, so these are the ToolNode's tools, with no settings"
        )
        findings.differs("its model was not read", "model")
    return findings


def _list_other_agents(nodes: dict[str, Any], tools: list[Any]) -> list[OtherAgent]:
    """Return the nodes that are subgraphs, that invoke one, or that call a model with tools."""
    other_agents = []
    for name, node in nodes.items():
        callee = getattr(node, "func", None) or getattr(node, "afunc", None)
        function = plain_function(callee)
        values = [node, *(_within_reach(callee, function).values() if function else ())]
        other_agents += [OtherAgent(name, value) for value in values if is_a(value, "langgraph", "Pregel")]
        if findings := _read_model_node(node, tools):
            findings.notes = []  # they compare one node's tools with those of the whole graph
            other_agents.append(OtherAgent(name, findings))
    return other_agents


def _read_model_node(node: Any, tools: list[Any]) -> Findings | None:
    callee = getattr(node, "func", None) or getattr(node, "afunc", None)
    function = plain_function(callee) or plain_function(getattr(callee, "__call__", None))  # noqa: B004
    variables = _within_reach(callee, function) if function else {"node": node}
    if "system_message" in variables and "default_tools" in variables:
        return _read_create_agent(variables, tools)
    is_users = function and is_project_file(function.__code__.co_filename)
    home = sys.modules.get(function.__module__) if is_users else None
    models = [each for each in variables.values() if binds_tools(each)]
    if home and not models:
        lines = _lines_of(function.__code__)
        bindings = [site for site in CallSites(home).with_tools if site.kind is Kind.BINDING and site.line in lines]
        models = [site.whole for site in bindings if binds_tools(site.whole)]
    if not models:
        return None
    findings = read_chain(models[0], home, tools)
    if home and "systemInstruction" not in findings.settings:
        add_system_message(findings, CallSites(home), function.__qualname__.partition(".")[0])
    declared = {tool.name for tool in findings.tools}
    if unsent := [tool.name for tool in tools if tool.name not in declared]:
        findings.notes.append(f"the ToolNode has {', '.join(unsent)}, which the model is not given")
    if tools and (stranded := sorted(declared - {tool.name for tool in tools})):
        findings.differs(f"its ToolNode could not run {', '.join(stranded)}, which the model is given")
    return findings


def _lines_of(code: Any) -> range:
    return range(code.co_firstlineno, code.co_firstlineno + len(inspect.getsourcelines(code)[0]))


def _within_reach(callee: Any, function: Any) -> dict[str, Any]:
    """The values that a node's code names: of its closure, its module, its instance, or a partial."""
    names = function.__code__.co_names
    instance = getattr(callee, "__self__", None if plain_function(callee) else callee)
    nearby = {**function.__globals__, **getattr(instance, "__dict__", {})}
    named = {name: _resolve_quietly(nearby, name) for name in names if name in nearby}
    return {**named, **closed_over(function), **getattr(callee, "keywords", {})}


def _resolve_quietly(variables: dict[str, Any], name: str) -> Any:
    """Run a lazy import of a project module, which may hold the model. If it fails, the proxy is returned."""
    selected = {name: variables[name]}
    resolve_project_imports(selected)
    return selected[name]


def _read_create_agent(variables: dict[str, Any], tools: list[Any]) -> Findings:
    """`create_agent` keeps its model and its system prompt only in the closure of its model node."""
    findings = Findings()
    findings.tools = [tool_found(tool, findings.notes) for tool in tools]
    if message := variables["system_message"]:
        findings.settings["systemInstruction"] = str(message.text)
    add_model(findings, variables.get("model"))
    if variables.get("wrap_model_call_handler"):
        findings.differs("its middleware does not run here, and may change the model, the instruction or the tools")
    if variables.get("initial_response_format"):
        findings.differs("its response_format is left out, with the tool and the mode that LangChain may send for it")
    return findings
