"""The tools of smolagents, and those of its agents."""

from __future__ import annotations

import importlib
from typing import Any

from ..found import Findings, Found, OtherAgent, called_through, declare, is_a


def read(value: Any, module: Any) -> Findings:
    if not is_a(value, "smolagents", "MultiStepAgent"):
        return Findings([_tool(value)])
    # final_answer belongs to the agent's own loop. Here the model answers in text.
    tools = [_tool(tool) for name, tool in value.tools.items() if name != "final_answer"]
    findings = Findings(tools, {"systemInstruction": value.instructions, "model": getattr(value.model, "model_id", "")})
    findings.differs("the long system prompt of smolagents, its final_answer tool and its mode are left out")
    findings.not_run("managed agents", list(value.managed_agents or ()))
    findings.other_agents = [OtherAgent(name, agent) for name, agent in (value.managed_agents or {}).items()]
    return findings


def _tool(tool: Any) -> Found:
    described = importlib.import_module("smolagents.models").get_tool_json_schema(tool)["function"]
    declaration = declare(tool.name, described["description"], described["parameters"])
    return called_through("smolagents", tool, Found(tool.name, declaration, lambda args: tool(**args), tool.forward))
