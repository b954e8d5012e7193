"""Resolving the model that a framework's agent or call uses."""

from typing import Any

from playground.doctor.program import options_of
from playground.doctor.shown_values import Fields, as_many

_MAX_AGENT_DEPTH = 20


def is_live_model(model: str) -> bool:
    return "-live" in model or "-native-audio" in model


def get_model_name(value: Any) -> str:
    """Return the name in a string, or in a wrapper such as `Gemini(model=...)`. It is empty if it is not known."""
    if isinstance(value, Fields):
        value = value.get("model") or value.get("model_name") or next(iter(value.arguments), None)
        value = value.get("model") if isinstance(value, Fields) else value
    return value.rpartition("/")[2].rpartition(":")[2] if isinstance(value, str) else ""


def resolve_agent_model(agent: Fields, objects: list[Fields]) -> str:
    """Return the model of `agent`. One without a `model` inherits that of its parent among `objects`."""
    for _ in range(_MAX_AGENT_DEPTH):
        if "model" in agent:
            return get_model_name(agent["model"])
        parent = next((value for value in objects if _is_parent(value, agent)), None)
        if parent is None:
            break
        agent = parent
    return ""


def _is_parent(value: Fields, agent: Fields) -> bool:
    children = (child for listed in options_of(value.get("sub_agents")) for child in as_many(listed))
    return any(child is agent for child in children)
