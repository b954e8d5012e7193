"""The OpenAI Agents SDK. Tools get a real ToolContext, with the bound `context` or a stand-in."""

from __future__ import annotations

import importlib
import inspect
import json
import typing
import uuid
from typing import Any

from ..annotation_values import get_signature
from ..bound_values import bindings, context_type, hint_for, value_or_missing
from ..coroutines import wait_for
from ..found import (
    RUNS_AN_AGENT,
    Findings,
    Found,
    NeedsProgram,
    OtherAgent,
    Supplied,
    called_through,
    calling_config,
    cannot_run,
    declare,
    derives_from,
    is_a,
)

_SAMPLING = ("temperature", "top_p", "frequency_penalty", "presence_penalty")


def _agents() -> Any:
    return importlib.import_module("agents")


def read(value: Any, module: Any) -> Findings:
    if not is_a(value, "agents", "Agent"):
        tool = _agents().function_tool(value) if inspect.isroutine(value) else value
        return Findings([_tool(tool, _bound_context([tool]))])
    findings, supplied = Findings(), _bound_context(value.tools)
    for tool in value.tools:
        if not is_a(tool, "agents", "FunctionTool"):
            findings.notes.append(f"{tool.name} is left out, since only OpenAI hosts it")
        elif tool.is_enabled is not False:
            findings.tools.append(_tool(tool, supplied))
            if getattr(tool, "_is_agent_tool", False):
                findings.other_agents.append(_get_other_agent(tool.name, getattr(tool, "_agent_instance", None)))
    for target in value.handoffs:
        handoff = _agents().handoff(target) if is_a(target, "agents", "Agent") else target
        declaration = declare(handoff.tool_name, handoff.tool_description, handoff.input_json_schema)
        findings.tools.append(Found(handoff.tool_name, declaration, cannot_run(RUNS_AN_AGENT)))
        agent_reference = getattr(handoff, "_agent_ref", None)
        findings.other_agents.append(_get_other_agent(handoff.agent_name, agent_reference and agent_reference()))
    if value.mcp_servers:
        reason = "they come from its MCP servers, which --mcp connects"
        findings.other_agents.append(OtherAgent(f"{value.name}.mcp_servers", unread_reason=reason))
        findings.differs("the tools of its MCP servers are left out. Connect them with --mcp")
    _add_differences(value, findings)
    findings.settings = _settings(value, findings, supplied)
    return findings


def _get_other_agent(name: str, agent: Any) -> OtherAgent:
    return OtherAgent(agent.name, agent) if agent else OtherAgent(name, unread_reason="it is chosen at run time")


def _add_differences(agent: Any, findings: Findings) -> None:
    if agent.handoffs:
        names = ", ".join(getattr(each, "agent_name", None) or each.name for each in agent.handoffs)
        paths = (f"handoffs.{position}" for position, each in enumerate(agent.handoffs) if getattr(each, "tools", None))
        findings.differs(f"a handoff ({names}) is not followed", "", tuple(paths))
    guardrails = [*agent.input_guardrails, *agent.output_guardrails]
    for tool in agent.tools:
        guardrails += [
            *(getattr(tool, "tool_input_guardrails", None) or ()),
            *(getattr(tool, "tool_output_guardrails", None) or ()),
        ]
    findings.not_run("guardrails", [each.get_name() for each in guardrails])
    findings.not_run("hooks", [type(agent.hooks).__name__] if agent.hooks else [])
    if agent.output_type not in (None, str):
        findings.differs("its output_type is not sent")
    if agent.model is None:
        findings.differs("its agent is given a model only when it runs", "model")


def _settings(agent: Any, findings: Findings, supplied: Supplied | None) -> dict[str, Any]:
    chosen = agent.model_settings
    settings = {name: getattr(chosen, name) for name in _SAMPLING}
    settings.update(model=str(getattr(agent.model, "model", agent.model or "")), maxOutputTokens=chosen.max_tokens)
    if isinstance(choice := chosen.tool_choice, str):
        settings["toolConfig"] = calling_config(choice)
        # The SDK goes back to auto after a forced call, unless it is told not to.
        settings["once"] = choice not in ("auto", "none") and agent.reset_tool_choice
    try:
        context = _agents().RunContextWrapper(value_or_missing(supplied, "ctx.context", "context"))
        settings["systemInstruction"] = wait_for(agent.get_system_prompt(context))
    except NeedsProgram as error:
        findings.differs(f"its instruction is left out: {error.with_advice()}", "system")
    return settings


def _bound_context(tools: list[Any]) -> Supplied | None:
    """Its type is the one that a tool's first parameter is hinted with."""
    functions = [function for tool in tools if (function := getattr(tool, "__wrapped__", None))]
    kinds = [
        context_type(each, name)
        for each in functions
        for name in get_signature(each).parameters
        if _is_context(each, name)
    ]
    return bindings().get("context", next(filter(None, kinds), None))


def _is_context(function: Any, name: str) -> bool:
    return derives_from(typing.get_origin(hint_for(function, name)), "agents", "RunContextWrapper")


def _tool(tool: Any, supplied: Supplied | None) -> Found:
    def run(args: dict[str, Any]) -> Any:
        text = json.dumps(args)
        make_context = importlib.import_module("agents.tool_context").ToolContext
        context = make_context(
            value_or_missing(supplied, "ctx.context", "context"),
            tool_name=tool.name,
            tool_call_id=uuid.uuid4().hex,
            tool_arguments=text,
        )
        return tool.on_invoke_tool(context, text)

    declaration = declare(tool.name, tool.description, tool.params_json_schema)
    is_agent = getattr(tool, "_is_agent_tool", False)
    function = getattr(tool, "__wrapped__", None)
    found = Found(tool.name, declaration, cannot_run(RUNS_AN_AGENT) if is_agent else run, function)
    return called_through("agents", tool, found, supplied={"<context>": supplied})
