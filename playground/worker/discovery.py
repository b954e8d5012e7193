"""Finding the tools in a module or an object. Either may hold the other."""

from __future__ import annotations

import ast
import difflib
import inspect
import types
from typing import Any

from . import adapters
from .adapters.genai import read_tools
from .bound_values import SCHEMA_KEYS
from .call_sites import CallSites, Kind, Site
from .found import Findings, OtherAgent, UnreadCode, Unusable, is_a, plain_function
from .functions import from_declaration, from_function, public_methods
from .lazy_imports import resolve_project_imports, uses_package
from .mappings import DICT_TYPES
from .roles import class_with_own_tools, functions_that_are_no_tools
from .site_settings import add_late_settings, add_model, add_settings
from .static_values import UNREAD

COLLECTIONS = (list, tuple, set, frozenset)
_LIKELY_NAMES = ("root_agent", "agent", "config", "mcp")


def discover(module: types.ModuleType, member: str = "") -> Findings:
    findings = _from_member(module, member) if member else _from_module(module)
    names = get_read_only_names(module)
    for tool in findings.tools:
        tool.read_only = tool.read_only or tool.name in names
    unknown = names - {tool.name for tool in findings.tools} - set(vars(module))
    findings.notes += [f"READ_ONLY names {name}, which is not defined" for name in sorted(unknown) if not member]
    return findings


def get_read_only_names(module: types.ModuleType | None) -> set[str]:
    """Return the names in the module's READ_ONLY. Of a mapping, those are the keys with a true value."""
    marked: Any = getattr(module, "READ_ONLY", ())
    if isinstance(marked, DICT_TYPES):
        marked = [key for key, value in marked.items() if value]
    items = marked if isinstance(marked, COLLECTIONS) else [marked]
    return {str(getattr(item, "__name__", getattr(item, "name", item))) for item in items}


def _from_member(module: types.ModuleType, member: str) -> Findings:
    value: Any = module
    for name in member.split("."):
        if name.isdigit() and isinstance(value, (list, tuple)) and int(name) < len(value):
            value = value[int(name)]
        elif hasattr(value, name):
            value = getattr(value, name)
        else:
            return _held_tool(module, member)
    findings = _as_the_module_sends(value, member, CallSites(module), module)
    if not findings.has_tools:
        raise Unusable(" ".join(findings.notes) or f"{member} holds no tools")
    return findings


def _held_tool(module: types.ModuleType, name: str) -> Findings:
    """A tool that has no variable of its own, as when a decorator renamed it."""
    held = _from_module(module).tools
    if chosen := [tool for tool in held if tool.name == name]:
        return Findings(chosen)
    holders = [key for key, value in vars(module).items() if adapters.is_holder(value)]
    known = list(dict.fromkeys([*holders, *(tool.name for tool in held)]))
    close = difflib.get_close_matches(name, [*known, *(key for key in vars(module) if key[0] != "_")], n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise Unusable(f"there is no function or object {name}. It has: {', '.join(known[:12]) or 'none'}.{hint}")


def _as_the_module_sends(value: Any, member: str, sites: CallSites, module: types.ModuleType) -> Findings:
    """The object's tools, with the settings of the module's request that passes it."""
    is_config = is_a(value, "google.genai", "GenerateContentConfig") or (type(value) in DICT_TYPES and "tools" in value)
    passing = [site for site in sites.with_tools if _is_just(site.fields["tools"], value)]
    if passing and (type(value) is list or is_a(value, "google.genai", "Tool")):
        return _from_sites(passing, sites, module)
    findings = from_object(value, member.rpartition(".")[2], module).inside(member)
    if is_config and "model" not in findings.settings:
        add_model(findings, sites, value)
    elif adapters.is_holder(value):
        add_late_settings(findings, sites, member)
    return findings


def _is_just(tools: Any, value: Any) -> bool:
    return tools is value or (type(tools) is list and len(tools) == 1 and tools[0] is value)


def _from_module(module: types.ModuleType) -> Findings:
    """The module's own agent, config or server; else what it passes to a model; else what looks like tools."""
    sites = CallSites(module)
    imported = {
        each.asname or each.name for node in sites.tree.body if isinstance(node, ast.ImportFrom) for each in node.names
    }
    public = _get_public_variables(module)
    own = {name: value for name, value in public.items() if name not in imported}
    held = _from_holders(own, sites, module)
    if held.has_tools:
        # An agent may be called from a tool or a plain function, where no framework records it.
        held.other_agents += [OtherAgent(name, value) for name, value in public.items() if _is_agent(value)]
        return held
    readable = [site for site in sites.with_tools if site.fields["tools"] is not UNREAD]
    findings = _from_sites(readable, sites, module)
    if findings.has_tools:
        unread_lines = dict.fromkeys(site.line for site in sites.with_tools if site.fields["tools"] is UNREAD)
        for line in unread_lines:
            description = f"the request at line {line} computes its tools at run time"
            findings.unread_code.append(UnreadCode(description, module.__file__ or "", line))
    else:
        findings = _likely_tools(own, public, sites, module)
        unread = [site for site in sites.with_tools if site.fields["tools"] is UNREAD]
        findings.certainty = int(bool(unread)) if sites.with_tools else min(findings.certainty, 1)
        for site in (unread or readable)[:1] if findings.tools else ():
            if unread:
                findings.differs(f"line {site.line} picks its tools when it runs, so it may pass others than these")
            else:
                findings.differs(f"line {site.line} passes no tools, unless it adds them when it runs")
            add_settings(findings, site, sites)
    findings.notes += [note for note in held.notes if note not in findings.notes]  # both may read one agent
    return findings


def _is_agent(value: Any) -> bool:
    """Return whether `value` is an agent, a config or a server, as opposed to a chain that may bind no tools."""
    return adapters.is_holder(value) and not is_a(value, "langchain_core", "RunnableSequence")


def _get_public_variables(module: types.ModuleType) -> dict[str, Any]:
    return {name: value for name, value in vars(module).items() if not name.startswith("_")}


def _from_sites(chosen: list[Site], sites: CallSites, module: types.ModuleType) -> Findings:
    """The first that has tools. Two requests are not merged into one that the program never sends."""
    findings, first = Findings(), None
    for site in chosen:
        found = _from_site(site, sites, module)
        if first is None and found.has_tools:
            findings, first = found, site
        elif first and found.has_tools and _request_of(found) != _request_of(findings):
            names = ", ".join(tool.name for tool in found.tools)
            findings.differs(f"line {site.line} sends another request, with {names}. This is that of line {first.line}")
            findings.other_agents.append(OtherAgent(f"line {site.line}", found))
    return findings


def _request_of(findings: Findings) -> object:
    return [tool.name for tool in findings.tools], findings.settings


def _from_site(site: Site, sites: CallSites, module: types.ModuleType) -> Findings:
    if site.kind is Kind.BINDING and site.whole is not UNREAD:
        return from_object(site.whole, "a model", module)
    tools = site.fields["tools"]
    tools = list(tools) if isinstance(tools, (*COLLECTIONS, type({}.values()))) else [tools] if tools else []
    # As a config's, they are declared in the SDK's own way.
    findings = from_object({"tools": tools} if site.kind is Kind.SDK else tools, "tools", module)
    add_settings(findings, site, sites)
    return findings


def _likely_tools(own: dict[str, Any], public: dict[str, Any], sites: CallSites, module: types.ModuleType) -> Findings:
    """A variable named `tools`, a framework's tools and declarations come before the module's functions."""
    listed = [(name, value) for name, value in own.items() if name.lower() == "tools" and type(value) in (list, tuple)]
    tables = [(name, value) for name, value in own.items() if name.lower() == "tools" and type(value) in DICT_TYPES]
    declared = [each for each in own.items() if _holds_framework_tools(each[1]) or _holds_declarations(each[1], public)]
    # A list of plain functions that stands beside declarations is only the dispatcher's.
    is_for_dispatch = declared and all(plain_function(item) for _, items in listed for item in items)
    for candidates in ([] if is_for_dispatch else listed, declared, tables):
        if (findings := from_each(candidates, module)).tools:
            return findings
    no_tools = functions_that_are_no_tools(sites, public)
    functions = [
        (name, value)
        for name, value in public.items()
        if name != "main" and getattr(plain_function(value), "__module__", None) == module.__name__
    ]
    if owner := class_with_own_tools(sites):
        raise Unusable(f"{owner} gives its own methods to a model. Name them after a colon, as in instance.method")
    findings = from_each([each for each in functions if each[0] not in no_tools], module)
    findings.certainty = 0
    if not findings.tools:
        findings.notes += resolve_project_imports(vars(module), (*_LIKELY_NAMES, "tools", "TOOLS"))
        findings.add(_from_leftovers(_get_public_variables(module), sites, module))
    for reason in dict.fromkeys(no_tools[name] for name, _ in functions if name in no_tools):
        names = ", ".join(name for name, _ in functions if no_tools.get(name) == reason)
        findings.notes.append(f"a function that {reason} is no tool: {names}")
    return findings


def _holds_declarations(value: Any, variables: dict[str, Any]) -> bool:
    """As opposed to data, such as products, that has names and descriptions too."""

    def declares(item: dict[Any, Any]) -> bool:
        if item.keys() & {"function_declarations", "functionDeclarations"}:
            return True
        if not is_declaration(item):
            return False
        has_schema = bool(item.keys() & {*SCHEMA_KEYS, "function"})
        if has_schema or "description" not in item:
            return has_schema
        candidate = {item["name"]: variables.get(item["name"])}
        resolve_project_imports(candidate)
        return plain_function(candidate[item["name"]]) is not None

    return any(
        type(item) in DICT_TYPES and declares(item) for item in (value if type(value) in (list, tuple) else [value])
    )


def _from_holders(variables: dict[str, Any], sites: CallSites, module: types.ModuleType) -> Findings:
    """One agent, config or server: that with the usual name, or else the last, which builds on the others."""
    names = [name for name, value in reversed(variables.items()) if adapters.is_holder(value)]
    names.sort(key=lambda name: _LIKELY_NAMES.index(name) if name in _LIKELY_NAMES else len(_LIKELY_NAMES))
    names.sort(key=lambda name: not is_a(variables[name], "google.adk", "App"))  # ADK prefers it too
    notes = []
    for name in names:
        try:
            findings = _as_the_module_sends(variables[name], name, sites, module)
        except Unusable as error:
            findings = Findings(notes=[str(error)])
        if findings.has_tools:
            if others := [other for other in names if variables[other] is not variables[name]]:
                findings.notes.append(f"using {name}. To use another, name it after a colon: {', '.join(others)}")
            return findings
        notes += findings.notes
    return Findings(notes=notes)


def _holds_framework_tools(value: Any) -> bool:
    return any(map(adapters.is_tool, value if type(value) in (list, tuple) else [value]))


def _from_leftovers(public: dict[str, Any], sites: CallSites, module: types.ModuleType) -> Findings:
    """A module with no tools of its own, such as a package's __init__.py, gives what it gathers."""
    findings = _from_holders(public, sites, module)
    if findings.tools:
        return findings
    for name, value in public.items():
        if name == "agent" and isinstance(value, types.ModuleType):  # ADK's `from . import agent`
            return discover(value).inside(name)
        items = value if type(value) in (list, tuple) else [value]
        declares = any(is_declaration(item) and item.keys() & {"description", "function"} for item in items)
        if declares or _holds_framework_tools(value) or name.lower() == "tools" and items is value:
            findings.add(from_each([(name, value)], module))
    if not findings.tools:
        instances = [(name, value) for name, value in public.items() if type(value).__module__ == module.__name__]
        findings.tools = from_each(instances, module).tools
    if not findings.tools and hasattr(module, "__path__"):
        exported = [(name, value) for name, value in public.items() if inspect.isfunction(value) and name != "main"]
        prefix = f"{module.__name__}."
        findings.add(from_each([each for each in exported if each[1].__module__.startswith(prefix)], module))
    return findings


def from_object(value: Any, name: str, module: types.ModuleType | None) -> Findings:
    """`module` is where the functions behind bare declarations are looked for."""
    if adapter := adapters.for_value(value):
        return adapter.read(value, module, lambda other: from_object(other, "a tool", module))
    if isinstance(value, types.ModuleType):
        return discover(value)
    if isinstance(value, DICT_TYPES):
        return _from_dict(value, name, module)
    if isinstance(value, COLLECTIONS):
        return from_each([(_own_name(item), item) for item in value], module)
    if isinstance(value, type):
        raise Unusable(f"{name} is a class. Name an instance of it, whose public methods become the tools")
    if plain_function(value):
        return from_function(value, name)
    if not adapters.is_of_a_framework(value) and (methods := public_methods(value)):
        return from_each(list(methods.items()), module)
    raise Unusable(f"{name} is a {type(value).__name__}, which holds no tools. Name an agent, a config or a tool")


def _own_name(value: Any) -> str:
    return str(getattr(value, "__name__", None) or getattr(plain_function(value), "__name__", "an item"))


def from_each(named: list[tuple[str, Any]], module: types.ModuleType | None) -> Findings:
    findings = Findings()
    for name, value in named:
        try:
            findings.add(from_object(value, name, module))
        except Unusable as error:
            findings.notes.append(str(error))
    return findings


def _from_dict(value: dict[Any, Any], name: str, module: types.ModuleType | None) -> Findings:
    if "tools" in value:  # the SDK takes a config as a dict too
        if uses_package(vars(module) if module else {}, "google.genai"):
            findings = read_tools(value["tools"], lambda tool: from_object(tool, "a tool", module))
        else:
            findings = from_object(value["tools"], name, module)
        findings.settings.update({key: item for key, item in value.items() if key != "tools"})
        return findings
    if listed := value.get("function_declarations") or value.get("functionDeclarations"):
        return from_object(listed, name, module)
    if is_declaration(value):
        return from_declaration(value, module)
    return from_each([(str(key), item) for key, item in value.items()], module)


def is_declaration(value: Any) -> bool:
    if not isinstance(value, DICT_TYPES):
        return False
    fields = value["function"] if isinstance(value.get("function"), DICT_TYPES) else value
    return isinstance(fields.get("name"), str)
