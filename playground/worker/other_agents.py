"""Reading the tools of the agents and requests other than the one that a module or an object gives first."""

from __future__ import annotations

import os
import types
from typing import NamedTuple

from .discovery import from_object
from .found import Findings, OtherAgent, Unusable
from .load_modes import ALL_AGENTS_VARIABLE
from .project_modules import describe_import_error

_MAX_AGENTS = 200


class AgentTools(NamedTuple):
    name: str
    findings: Findings
    unread_reason: str = ""


def read_other_agents(root: Findings, module: types.ModuleType) -> list[AgentTools]:
    """Return each agent that is reachable from `root`, once. Unless `check` asked for them, they are only named."""
    agents: list[AgentTools] = []
    pending, visited_ids = list(root.other_agents), {id(root.agent)}
    for agent in pending:  # the list grows with each agent's own sub-agents
        if agent.value is not None and id(agent.value) in visited_ids:
            continue
        visited_ids.add(id(agent.value))
        if len(agents) >= _MAX_AGENTS:
            agents.append(AgentTools(agent.name, Findings(), f"only the first {_MAX_AGENTS} agents are read"))
            continue
        agents.append(_read_agent(agent, module))
        pending += agents[-1].findings.other_agents
    return agents


def _read_agent(agent: OtherAgent, module: types.ModuleType) -> AgentTools:
    if agent.unread_reason:
        return AgentTools(agent.name, Findings(), agent.unread_reason)
    if isinstance(agent.value, Findings):
        return AgentTools(agent.name, agent.value)
    if not os.environ.get(ALL_AGENTS_VARIABLE):
        return AgentTools(agent.name, Findings(), "only the command `playground check` loads other agents")
    try:
        return AgentTools(agent.name, from_object(agent.value, agent.name, module))
    except Unusable as error:
        return AgentTools(agent.name, Findings(), str(error))
    except Exception as error:  # noqa: BLE001 - one agent's toolset must not hide the other agents' tools
        return AgentTools(agent.name, Findings(), describe_import_error(error))
