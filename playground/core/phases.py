"""Phases: named sets of tools, of which one is declared at a time."""

from collections.abc import Collection, Iterable, Mapping
from copy import replace

from playground.core.steps import Tool
from playground.core.values import Json, JsonObject
from playground.core.wording import clip, not_declared
from playground.errors import InputError


def read_phases(written: Json) -> JsonObject:
    """From a table, or from texts as `--phase` takes them. The tools may be a list, or names with commas between."""
    pairs = (
        written.items()
        if isinstance(written, dict)
        else map(_pair, written if isinstance(written, list) else [written])
    )
    phases: JsonObject = {}
    for name, tools in pairs:
        if name in phases:
            raise InputError(f"the phase {name} is named twice")
        phases[name] = tools.replace(",", " ").split() if isinstance(tools, str) else tools
    return phases


def _pair(text: Json) -> tuple[str, str]:
    name, equals, tools = str(text).partition("=")
    if not equals:
        raise InputError(f"write a phase as NAME=TOOL,TOOL, and not as {clip(str(text), 60)}")
    return name.strip(), tools


def check_form(phases: JsonObject) -> None:
    for name, tools in phases.items():
        if not name.strip() or not isinstance(tools, list) or not all(isinstance(each, str) for each in tools):
            raise InputError("phases: each needs a name, and a list of the names of its tools")


def check_tools(phases: JsonObject, declared: Collection[str]) -> None:
    for name, tools in phases.items():
        if unknown := [each for each in tools if each not in declared]:
            raise InputError(f"In the phase {name}, {not_declared(unknown[0], declared)}")


def switched_to(members: Collection[str] | None, tools: Iterable[Tool]) -> Mapping[str, Tool]:
    """The tools, with the members of a phase on and the others off. With no phase, all are on."""
    return {tool.name: replace(tool, enabled=members is None or tool.name in members) for tool in tools}
