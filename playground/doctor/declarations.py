"""Checking declarations on each route by which they could reach Gemini."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import product
from typing import NamedTuple

from playground.apis import DEFAULT_API
from playground.core.kinds import Service, Severity
from playground.core.models import tokens_in_characters
from playground.core.schema import schema_of
from playground.core.values import JsonObject, as_text, compact
from playground.core.wording import clip
from playground.dialects.requests import Request
from playground.dialects.view import pointer_keys
from playground.doctor import inspect_case
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode
from playground.doctor.causes import CAUSES
from playground.doctor.causes.schemas import suggests_json_schema
from playground.doctor.losses import losses

_CLIENTS_STRIP = ("/$schema", "/additionalProperties", "/additional_properties")
_STRIPPED, _KEPT = "stripped", "kept"
_MOST_LOSSES = 8
_CHANGE_IT = "Give what the message names a simpler type, or write the declaration by hand."
_DECLARATION = re.compile(r"/request/tools/0/functionDeclarations/(\d+)")
_SCHEMA_KEYS = ("parameters", "parametersJsonSchema")
# The loader mends or leaves out what these notes are about, and the user's own program would not.
_NOTED_FAULTS = {
    "callable-not-convertible": re.compile(r"itself cannot declare (\w+)|(\w+) cannot be declared"),
    "bad-function-name": re.compile(
        r"(\S+) is left out, because .* declares it|: (.+) is declared as \S+, a name that"
    ),
}


class Route(StrEnum):
    PARAMETERS = "parameters"
    JSON_SCHEMA = "json-schema"
    OPENAI = "openai"


class Omissions(NamedTuple):
    """What the loader could not read of another agent."""

    unread_reason: str  # if none of its tools was read
    notes: Sequence[str]


class Declared(NamedTuple):
    declaration: JsonObject  # as it is sent, in generateContent's form
    route: Route | None = None  # the one that it takes, unless that is up to whoever loads it
    written: JsonObject | None = None  # its JSON Schema before an adapter converted it
    server: str = ""  # of MCP
    file: str = ""
    line: int = 0
    may_be_converted: bool = False  # its route is only how a file spells it
    name_on_server: str = ""  # which differs from `name` if two servers use it
    agent: str = ""  # the sub-agent or second request that declares it; empty for the first agent
    omissions: Omissions | None = None  # if set, this entry describes `agent` and has no declaration
    findings: Sequence[Finding] = ()  # if set, this entry has no declaration, and holds findings on its whole source

    @property
    def name(self) -> str:
        return as_text(self.declaration.get("name"))

    def known_to_take(self, route: Route) -> Declared:
        return self._replace(route=route, may_be_converted=False)

    @property
    def tokens(self) -> int:
        return tokens_in_characters(len(compact(self.declaration)))

    @property
    def losses(self) -> list[str]:
        described = as_text(self.declaration.get("description"))
        return losses(self.written, schema_of(self.declaration), described) if self.written else []


class Checked(NamedTuple):
    tools: list[Declared]
    findings: list[Finding]
    # By a tool's index and a route. The first holds a refusal whether or not the tool takes that route.
    refused: set[tuple[int, Route]]
    severities: dict[tuple[int, Route], set[Severity]]


def route_of(declaration: JsonObject) -> Route:
    return Route.PARAMETERS if "parameters" in declaration else Route.JSON_SCHEMA


def check(
    tools: list[Declared],
    model: str,
    vertex: bool,
    notes: Sequence[str] = (),
    failures: Sequence[str] = (),
    others: Sequence[Finding] = (),
) -> Checked:
    """`notes` are the loader's, and `failures` say what it could not load. Each agent's tools form one request."""
    entries, tools = tools, [tool for tool in tools if not (tool.omissions or tool.findings)]
    indexes = {id(tool): index for index, tool in enumerate(tools)}
    faults: dict[tuple[object, ...], dict[Route, tuple[Finding, Declared | None]]] = {}
    refused: set[tuple[int, Route]] = set()
    for agent, route in product(dict.fromkeys(tool.agent for tool in tools), Route):
        for finding, tool in _on_route(route, [tool for tool in tools if tool.agent == agent], model, vertex):
            key = (finding.cause, indexes.get(id(tool)), _kind_of(finding) if tool else finding.message)
            if tool and finding.severity == ERROR:
                refused.add((indexes[id(tool)], route))
            faults.setdefault(key, {}).setdefault(route, (finding, tool))
    notes = [*notes, *(note for entry in entries if entry.omissions for note in entry.omissions.notes)]
    indexed: list[tuple[object, Finding]] = [*_in_notes(notes, tools), *((None, finding) for finding in others)]
    # The finding on a keyword that clients keep names the others too.
    indexed += [
        (index, _merged(on_routes))
        for (cause, index, kind), on_routes in faults.items()
        if kind != _STRIPPED or (cause, index, _KEPT) not in faults
    ]
    indexed += _changed(tools)
    severities = {
        (index, route): {finding.severity for owner, finding in indexed if owner == index and route in finding.routes}
        for index, route in product(range(len(tools)), Route)
    }
    findings = [finding for _, finding in indexed]
    fix = "Make it load, or switch it off."
    findings += [Finding(ERROR, "", failure, fix, cause="not-checked", routes=tuple(Route)) for failure in failures]
    findings += _report_unread_agents(entries)
    findings += (finding for entry in entries for finding in entry.findings)
    return Checked(tools, sorted(findings, key=lambda finding: finding.severity.rank), refused, severities)


def _report_unread_agents(entries: list[Declared]) -> Iterator[Finding]:
    for entry in entries:
        if entry.omissions and entry.omissions.unread_reason:
            message = f"Any tools of {entry.agent} were not checked: {entry.omissions.unread_reason.rstrip('.')}."
            fix = "Run `playground check` on the object or the MCP server that defines them."
            yield Finding(HINT, "", message, fix, cause="not-checked", file=entry.file, routes=tuple(Route))


def _on_route(
    route: Route, tools: list[Declared], model: str, vertex: bool
) -> Iterator[tuple[Finding, Declared | None]]:
    """Vertex reads the schema of a chat completion as it does `parameters`. The Developer API's rules are not known."""
    takes_subset = route is Route.PARAMETERS or (route is Route.OPENAI and vertex)
    declarations = [_in_form(each.declaration, takes_subset) for each in tools]
    body = {"contents": [{"role": "user", "parts": [{"text": "."}]}], "tools": [{"functionDeclarations": declarations}]}
    case = Case(Request(DEFAULT_API, model, body), backend=Service.VERTEX if vertex else Service.DEVELOPER)
    for finding in (each for each in inspect_case(case) if each.severity != SUSPECT and tools):
        index = _DECLARATION.match(finding.where)
        is_unsure = route is Route.OPENAI and vertex and finding.severity == ERROR and "/parameters" in finding.where
        yield finding._replace(severity=WARNING) if is_unsure else finding, tools[int(index[1])] if index else None


def _in_form(declaration: JsonObject, takes_subset: bool) -> JsonObject:
    if takes_subset == ("parameters" in declaration) or not declaration.keys() & _SCHEMA_KEYS:
        return declaration
    rest = {key: value for key, value in declaration.items() if key not in _SCHEMA_KEYS}
    return rest | {"parameters" if takes_subset else "parametersJsonSchema": schema_of(declaration)}


def _kind_of(finding: Finding) -> object:
    """A message on one unknown keyword names the others too, so one of them is enough."""
    if finding.code is FindingCode.UNKNOWN_KEYWORD:
        return _STRIPPED if _is_stripped(finding) else _KEPT
    return tuple(pointer_keys(finding.where)[6:])


def _is_stripped(finding: Finding) -> bool:
    return finding.cause == "schema-unsupported" and finding.where.endswith(_CLIENTS_STRIP)


def _merged(on_routes: dict[Route, tuple[Finding, Declared | None]]) -> Finding:
    worst, tool = min(on_routes.values(), key=lambda each: each[0].severity.rank)
    routes = tuple(route for route, (each, _) in on_routes.items() if each.severity != HINT or worst.severity == HINT)
    if tool is None:
        return worst._replace(where="", repair=None, routes=routes)
    if tool.route and tool.route in routes:
        severity = on_routes[tool.route][0].severity
    else:
        # It is one step milder for each doubt: the tool is written for another route, and most clients strip it.
        doubts = bool(tool.route) + _is_stripped(worst)
        is_moot = tool.route and not tool.may_be_converted
        severity = HINT if is_moot else list(Severity)[min(worst.severity.rank + doubts, HINT.rank)]
    return locate_finding(tool, worst._replace(severity=severity, routes=routes, fix=_fix_for(worst, tool, routes)))


def _fix_for(finding: Finding, tool: Declared, routes: tuple[Route, ...]) -> str:
    if tool.route and tool.route not in routes:
        return f"It takes the {tool.route} route here, so this matters only if a client sends it by another."
    if suggests_json_schema(finding) and tool.route is not Route.PARAMETERS:
        return "Take that out of the tool's schema, or use it only with clients that send `parametersJsonSchema`."
    return finding.fix


def locate_finding(tool: Declared, finding: Finding) -> Finding:
    of_server = f" The tool is from the MCP server `{clip(tool.server)}`." if tool.server else ""
    of_agent = f" The tool is declared by {tool.agent}." if tool.agent else ""
    message = finding.message + of_server + of_agent
    return finding._replace(message=message, where="", repair=None, tool=tool.name, file=tool.file, line=tool.line)


def _changed(tools: list[Declared]) -> Iterator[tuple[int, Finding]]:
    for index, tool in enumerate(tools):
        if lost := tool.losses:
            more = f"; and {len(lost) - _MOST_LOSSES} more" if len(lost) > _MOST_LOSSES else ""
            message = f"An adapter changed `{tool.name}`: {'; '.join(lost[:_MOST_LOSSES])}{more}."
            fix = "Say in a description what was lost, and check the arguments in the tool."
            routes = (tool.route or route_of(tool.declaration),)
            yield (
                index,
                locate_finding(tool, Finding(WARNING, "", message, fix, cause="declaration-changed", routes=routes)),
            )


def _in_notes(notes: Sequence[str], tools: list[Declared]) -> Iterator[tuple[int | None, Finding]]:
    for note in dict.fromkeys(notes):
        for cause, words in _NOTED_FAULTS.items():
            if found := words.search(note):
                name = found[1] or found[2]
                fix = _CHANGE_IT if cause == "callable-not-convertible" else CAUSES[cause].fix
                index = next((index for index, tool in enumerate(tools) if tool.name == name), None)
                tool = Declared({"name": name}) if index is None else tools[index]
                yield index, locate_finding(tool, Finding(ERROR, "", note, fix, cause=cause, routes=tuple(Route)))
