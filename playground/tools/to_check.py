"""Loaded tools as `check` needs them: where each is written, which route it takes, and what an adapter was given."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from playground.apis import DEFAULT_API
from playground.core.models import family
from playground.core.schema import camel
from playground.core.sources import Offer, Place, Source, SourceKind
from playground.core.steps import Tool
from playground.core.values import JsonObject, as_list, as_object, as_text
from playground.dialects.requests import Request
from playground.doctor import inspect_case
from playground.doctor.case import Case
from playground.doctor.cause import HINT, Finding
from playground.doctor.declarations import Declared, Omissions, Route, route_of
from playground.doctor.source.agents import is_live_model
from playground.errors import InputError
from playground.host.files import read_text
from playground.tools.declarations import PythonOffer
from playground.tools.mentions import in_other_text
from playground.tools.toolbox import Toolbox

_FOREIGN_ROUTES = {"parameters": Route.OPENAI, "inputSchema": None}


def to_check(tools: Iterable[Tool], toolbox: Toolbox) -> list[Declared]:
    """Return `tools`, the duplicates that the loader dropped, the other agents' tools, and findings on each source."""
    duplicates = [tool for offer in toolbox.offers.values() for tool in _repeated(offer)]
    declared = [_declared(tool, toolbox.offers.get(tool.source, Offer())) for tool in (*tools, *duplicates)]
    for source, offer in toolbox.offers.items():
        if not isinstance(offer, PythonOffer):
            continue
        file, _ = _file_and_line(Place(str(toolbox.project.path_of(Source.parse(source)) or "")), "")
        findings = [*_check_builtin_tools(offer, "", file), *_report_unread_code(offer, file)]
        for agent in offer.other_agents:
            declarations = [tool.declaration for tool in declared]  # a shared tool is checked once
            new_tools = (tool for tool in agent.offer.tools if tool.declaration not in declarations)
            declared += (_declared(tool, agent.offer)._replace(agent=agent.name) for tool in new_tools)
            findings += _check_builtin_tools(agent.offer, agent.name, file)
            if agent.unread_reason or agent.offer.notes:
                omissions = Omissions(agent.unread_reason, agent.offer.notes)
                declared.append(Declared({}, file=file, agent=agent.name, omissions=omissions))
        if findings:
            declared.append(Declared({}, findings=findings))
    return declared


def _check_builtin_tools(offer: Offer, agent_name: str, file: str) -> Iterator[Finding]:
    """A model that can combine built-in tools with functions needs a flag, which a framework may set at run time."""
    model, builtins = as_text(offer.settings.get("model")), as_list(offer.settings.get("builtins"))
    if not model or family(model).mixes_tools or is_live_model(model):
        return
    tools: list[JsonObject] = [{camel(name): {}} for name in builtins]
    tools.append({"functionDeclarations": [tool.declaration for tool in offer.tools]})
    for finding in (
        inspect_case(Case(Request(DEFAULT_API, model, {"contents": [], "tools": tools}))) if builtins else ()
    ):
        if finding.cause == "builtin-with-functions":
            message = finding.message + (f" They are declared by {agent_name}." if agent_name else "")
            yield finding._replace(message=message, where="", file=file, routes=tuple(Route))


def _report_unread_code(offer: PythonOffer, source_file: str) -> Iterator[Finding]:
    for reason, place in offer.unread_code:
        file, line = _file_and_line(place, "")
        message = f"Some tools may not have been checked: {reason}."
        fix = "Run `playground check` on the object that holds them, or `playground check -- COMMAND` on the program."
        yield Finding(
            HINT, "", message, fix, cause="not-checked", file=file or source_file, line=line, routes=tuple(Route)
        )


def _repeated(offer: Offer) -> Iterable[Tool]:
    seen = Counter[str]()
    for tool in offer.tools:
        seen[tool.name] += 1
        if seen[tool.name] > 1:
            yield tool


def _declared(tool: Tool, offer: Offer) -> Declared:
    source = Source.parse(tool.source)
    file, line = _file_and_line(offer.places.get(tool.key), tool.name)
    server = _server_of(tool, source)
    route = None if server else _FOREIGN_ROUTES.get(offer.foreign_keys.get(tool.name, ""), route_of(tool.declaration))
    if any(f"LangChain itself cannot declare {tool.name}," in note for note in offer.notes):
        route = Route.PARAMETERS  # so the loader has kept the form that LangChain failed on
    declared = Declared(tool.declaration, route, offer.written.get(tool.key), server, file, line, not source.is_python)
    return declared._replace(name_on_server=tool.function.removeprefix(f"{server}/")) if server else declared


def _server_of(tool: Tool, source: Source) -> str:
    if source.kind is SourceKind.MCP:
        return source.location
    if as_object(tool.usage).get("framework") == "fastmcp":
        return source.label
    return "" if source.is_python else tool.function.rpartition("/")[0].partition("/")[0]


def _file_and_line(place: Place | None, name: str) -> tuple[str, int]:
    """The file from the working folder, and the line. A data file's is looked for by the tool's name."""
    if not (place and place.file):
        return "", 0
    line = place.line
    with suppress(InputError, OSError):
        if name and not line:
            line = next((mention.line for mention in in_other_text(read_text(Path(place.file)), name)), 0)
    return Path(os.path.relpath(place.file)).as_posix(), line
