"""Comparing the tools that a program sends with those that were loaded, however its client renames them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product, starmap
from typing import NamedTuple

from playground.core.kinds import Service
from playground.core.schema import schema_of
from playground.core.values import JsonObject, as_list, as_object, as_text
from playground.core.wording import names
from playground.dialects.requests import Request
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.cause import HINT, WARNING, Finding
from playground.doctor.declarations import Declared, Route, locate_finding, route_of
from playground.doctor.paths import tool_at

_MIN_DESCRIPTION_LENGTH = 20  # a shorter description does not identify a tool
_FRAGMENT_LENGTH = 4


class SentTools(NamedTuple):
    tools: list[Declared]  # as sent, followed by the other agents' tools as loaded
    findings: list[Finding]  # on the rest of the request, and on the tools that it omits


def compare_with_request(request: Request, vertex: bool, loaded_tools: list[Declared]) -> SentTools:
    declarations = request.view.setup.declarations
    source_findings = [finding for entry in loaded_tools for finding in entry.findings]
    loaded_tools = [entry for entry in loaded_tools if not entry.findings]
    matches = match_tools([*declarations], loaded_tools)
    tools = []
    for index, declaration in enumerate(declarations):
        tool = Declared(declaration, _get_route(request, declaration))
        if index in matches:
            loaded = loaded_tools[matches[index]]
            written = loaded.written or schema_of(loaded.declaration)
            tool = loaded._replace(declaration=declaration, route=tool.route, written=written, may_be_converted=False)
            tool = tool._replace(agent="")
        tools.append(tool)
    omitted = [tool for index, tool in enumerate(loaded_tools) if index not in matches.values()]
    case = Case(request, backend=Service.VERTEX if vertex else Service.DEVELOPER)
    findings = [found for found in diagnose(case) if found.severity != HINT and not tool_at(case.view, found.where)]
    request_causes = {finding.cause for finding in findings}
    findings += (finding for finding in source_findings if finding.cause not in request_causes)
    for tool in omitted:
        if not tool.agent:
            message = f"`{tool.name}` is not in the program's first request with tools."
            fix = "Unless it is meant for another agent, find out why the client drops it."
            findings.append(locate_finding(tool, Finding(WARNING, "", message, fix, cause="tools-not-sent")))
    other_agents_tools = [tool for tool in omitted if tool.agent]
    findings.append(_report_later_requests([] if other_agents_tools else [*_find_transfer_targets([*declarations])]))
    routes = (_get_route(request, next(iter(declarations), {})),)
    return SentTools([*tools, *other_agents_tools], [finding._replace(routes=routes) for finding in findings])


def _report_later_requests(unchecked_agents: list[str]) -> Finding:
    if unchecked_agents:
        message = f"Only the first request with tools was checked, and not the tools of {names(unchecked_agents, 50)}."
        fix = "Name the module that defines those agents before `--`, or in place of the command."
    else:
        message = "Only the first request with tools was checked. The program was stopped there."
        fix = "If a later request declares other tools, name their module before `--`, or run `playground doctor .`."
    return Finding(HINT, "", message, fix, cause="not-checked")


class _Affixes(NamedTuple):
    """What a client adds around a tool's name, including the separators."""

    prefix: str
    suffix: str


class _MatchRank(NamedTuple):
    """The evidence that a sent declaration is a loaded tool, strongest first. Ranks compare as tuples."""

    has_description: bool
    has_whole_name: bool  # alone or with affixes, as opposed to truncated
    has_server_name: bool
    has_identical_name: bool
    name_length: int  # `mcp_code_search` is more likely `code_search` than `search`
    is_first_agents_tool: bool


def _find_affixes(sent_name: str, own_name: str) -> _Affixes | None:
    """Return the affixes if the words of `own_name` occur in `sent_name`. Both names are normalized."""
    index = f"_{sent_name}_".rfind(f"_{own_name}_")
    return _Affixes(sent_name[:index], sent_name[index + len(own_name) :]) if own_name and index >= 0 else None


def _get_own_name(tool: Declared) -> str:
    return _normalize_name(tool.name_on_server or tool.name)


def _rank_match(declaration: JsonObject, tool: Declared, affix_counts: Counter[_Affixes | None]) -> _MatchRank | None:
    """Return None if `declaration` is not `tool`. `affix_counts` has the number of name pairs with each affix."""
    sent_name, own_name = _normalize_name(as_text(declaration.get("name"))), _get_own_name(tool)
    description, server = _normalize_description(tool.declaration), _normalize_name(tool.server)
    affixes = _find_affixes(sent_name, own_name)
    has_identical_name = declaration.get("name") == tool.name
    has_description = bool(description) and description in _normalize_description(declaration)
    has_server_name = bool(server) and any(f"_{server}_" in f"_{affix}_" for affix in affixes or ())
    # An affix alone proves nothing: a client's own `web_search` is not a server's `search`.
    is_affixed = affixes is not None and (has_server_name or has_description or affix_counts[affixes] > 1)
    has_whole_name = has_identical_name or sent_name == own_name or is_affixed
    # A client shortens a long name in the middle, or replaces its end with a hash.
    has_fragment = sent_name.endswith(own_name[-_FRAGMENT_LENGTH:]) or own_name[:_FRAGMENT_LENGTH] in sent_name
    is_truncated = has_fragment and has_description and len(description) >= _MIN_DESCRIPTION_LENGTH
    if not (has_whole_name or is_truncated):
        return None
    return _MatchRank(
        has_description, has_whole_name, has_server_name, has_identical_name, len(own_name), not tool.agent
    )


def match_tools(declarations: list[JsonObject], loaded_tools: list[Declared]) -> dict[int, int]:
    """Return the index in `loaded_tools` for each index in `declarations` that has a match. The best pairs go first."""
    sent_names = {_normalize_name(as_text(declaration.get("name"))) for declaration in declarations}
    affix_counts = Counter(starmap(_find_affixes, product(sent_names, {*map(_get_own_name, loaded_tools)})))
    ranked = [
        (rank, index, tool_index)
        for tool_index, tool in enumerate(loaded_tools)
        for index, declaration in enumerate(declarations)
        if (rank := _rank_match(declaration, tool, affix_counts))
    ]
    matches: dict[int, int] = {}
    for _, index, tool_index in sorted(ranked, key=lambda pair: pair[0], reverse=True):
        if index not in matches and tool_index not in matches.values():
            matches[index] = tool_index
    return matches


def _normalize_name(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name.lower())


def _normalize_description(declaration: JsonObject) -> str:
    return " ".join(as_text(declaration.get("description")).split())


def _find_transfer_targets(declarations: list[JsonObject]) -> Iterator[str]:
    """ADK and gemini-cli take an `agent_name` argument. Other frameworks declare a `transfer_to_NAME` for each."""
    for declaration in declarations:
        name = as_text(declaration.get("name"))
        if name in ("transfer_to_agent", "invoke_agent"):
            agent_name = as_object(as_object(schema_of(declaration).get("properties")).get("agent_name"))
            yield from [f"`{target}`" for target in as_list(agent_name.get("enum"))] or ["its sub-agents"]
        elif name.startswith("transfer_to_"):
            yield f"`{name.removeprefix('transfer_to_')}`"


def _get_route(request: Request, declaration: JsonObject) -> Route:
    return Route.OPENAI if request.dialect.rules.history_is_messages else route_of(declaration)
