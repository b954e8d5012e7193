"""Naming the tools whose declarations could not be followed, so that they do not pass for checked."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from playground.core.schema import camel
from playground.core.wording import clip, names
from playground.doctor.cause import ERROR, HINT, Finding
from playground.doctor.program import (
    ARGUMENT,
    INVALID_FILE,
    OWN_OBJECT,
    REGISTERED,
    UNREAD_FILE,
    Program,
    options_of,
    path_of,
    within,
)
from playground.doctor.shown_values import Fields, Items, Unknown

_TAKES_TOOLS = re.compile(
    r"(?i)(?:generate_?content(?:_?stream|_async|config(?:dict)?)?|liveconnectconfig|generativemodel|start_?chat"
    r"|send_?message\w*|(?:chats|completions|interactions)\.create|a?completion|agent|(?:generate|stream)text)$"
)
_BINDS_TOOLS = re.compile(r"\.bind_?[tT]ools$")
_CREATES_AGENT = re.compile(r"\bcreate_\w*agent$")
_REQUEST_KEYS = {"model", "contents", "messages", "toolConfig", "systemInstruction"}
_DECLARATION_TYPES = ("", "Tool", "ToolDict", "FunctionDeclaration", "FunctionDeclarationDict", "Schema")
_SCHEMA_KEYS = ("parameters", "parametersJsonSchema", "inputSchema")
_BUILT_IN = re.compile(
    r"(?i)(?:google_?(?:search|maps)\w*|url_?context|\w*code_?execution|file_?search|exit_loop|agenttool)(?:\(\))?$"
)
_MAX_DEPTH = 8
_COMPUTED = "a value that is computed at run time"
_REGISTRY = "any that are added to a registry at run time"
_ITERATION_MODULES = ("itertools", "functools", "operator", "collections", "Object", "Array")
_CONTAINER_ACCESS = re.compile(r"\[|(?:^|\.)(?:values|items|keys|entries)\(\)")
_PARSE_ERROR_FIX = "Correct the file, so that its tools can be checked. JSON has no comments or trailing commas."
_FIX = "Run `playground check` on the module that defines them, or `playground check -- COMMAND` on the program."


class ToolsArgument(NamedTuple):
    """The tools that are given to a request, a config or an agent."""

    line: int
    value: Any


class Coverage(NamedTuple):
    hints: list[Finding]  # one for each line whose tools were not all followed; an error if their file is invalid
    complete_lines: set[int]  # the lines whose tools all were


def find_tools_arguments(program: Program) -> list[ToolsArgument]:
    objects = (made.value for made in program.made if isinstance(made.value, Fields))
    arguments = [argument for fields in objects for argument in _find_tools_in_object(fields)]
    for write in program.writes:
        if write.key == "tools" and path_of(write.target).endswith("Config()"):
            arguments.append(ToolsArgument(write.line, write.value))
    return arguments


def _find_tools_in_object(fields: Fields) -> Iterator[ToolsArgument]:
    if _BINDS_TOOLS.search(fields.callee) and fields.arguments:
        yield ToolsArgument(fields.line, fields.arguments[0])
    elif _CREATES_AGENT.search(fields.callee) and len(fields.arguments) > 1:
        yield ToolsArgument(fields.line, fields.arguments[1])
    elif _TAKES_TOOLS.search(fields.callee):
        yield from _find_tools_in_call(fields)
    elif "tools" in fields and not fields.callee and _REQUEST_KEYS & {*map(camel, fields)}:
        yield ToolsArgument(fields.lines["tools"], fields["tools"])
    elif fields.callee.endswith("Tool") or not fields.callee:
        for key in fields.keys() & {"function_declarations", "functionDeclarations"}:
            yield ToolsArgument(fields.lines[key], fields[key])


def _find_tools_in_call(call: Fields) -> Iterator[ToolsArgument]:
    """Python passes keywords, and JavaScript one object. Either may hold a config, which may hold the tools."""
    objects = (option for argument in call.arguments[:1] for option in options_of(argument))
    containers = [call, *(value for value in objects if isinstance(value, Fields) and not value.callee)]
    configs = [option for value in containers if "config" in value for option in options_of(value["config"])]
    containers += (config for config in configs if isinstance(config, Fields) and not config.callee)
    for container in containers:
        if "tools" in container:
            yield ToolsArgument(container.lines["tools"], container["tools"])
        elif container.is_partial and (container is not call or call.callee.endswith("Config")):
            configs += container.arguments  # what is spread into it
    if any("tools" in container for container in containers):
        return
    yield from (ToolsArgument(call.line, config) for config in configs if _is_external_config(config))


def _is_external_config(config: Any) -> bool:
    """Return whether a config comes from a module, a call or a file that was not followed."""
    path = path_of(config)
    is_built_here = bool(re.search(r"Config(?:Dict)?\(\)", path))
    return path.startswith(UNREAD_FILE) or ("." in path and not path.startswith("(") and not is_built_here)


def find_unfollowed_tools(program: Program) -> Coverage:
    labels: dict[int, dict[str, None]] = {}
    parse_errors: dict[int, str] = {}
    named_ids: set[int] = set()
    complete_lines = set()
    for argument in find_tools_arguments(program):
        unfollowed = [*_find_unfollowed(argument.value, 0)]
        if not unfollowed:
            complete_lines.add(argument.line)
        for value, label in unfollowed:
            if id(value) not in named_ids or not path_of(value):  # the innermost argument comes first
                labels.setdefault(argument.line, {})[label] = None
                if reason := _find_parse_error(value):
                    parse_errors[argument.line] = reason
            named_ids.add(id(value))
    hints = []
    for line, line_labels in labels.items():
        specific_labels = [label for label in line_labels if label != _COMPUTED] or [_COMPUTED]
        message = f"These tools could not be followed, so were not checked: {names(specific_labels, 50)}."
        hint = Finding(HINT, "", message, _FIX, cause="not-checked", line=line)
        if line in parse_errors:
            message = f"The program's JSON parser raises an error on these tools: {parse_errors[line]}."
            hint = hint._replace(severity=ERROR, message=message, fix=_PARSE_ERROR_FIX)
        hints.append(hint)
    return Coverage(hints, complete_lines - labels.keys())


def _find_parse_error(value: Any) -> str:
    origins = (item for item in within(value) if isinstance(item, Fields) and item.callee == INVALID_FILE)
    return next((str(origin["reason"]) for origin in origins), "")


def _find_unfollowed(value: Any, depth: int) -> Iterator[tuple[Any, str]]:
    for option in options_of(value) if depth < _MAX_DEPTH else ():
        if isinstance(option, Items):
            for item in {id(item): item for item in option}.values():
                yield from _find_unfollowed(item, depth + 3)
        elif isinstance(option, Fields) and option.callee.rpartition(".")[2] in _DECLARATION_TYPES:
            yield from _find_unfollowed_members(option, depth)
        elif isinstance(option, Unknown | Fields) and not _is_known_tool(option):
            yield option, _describe_value(option)


def _find_unfollowed_members(fields: Fields, depth: int) -> Iterator[tuple[Any, str]]:
    name = fields.get("name")
    for key, member in fields.items():
        if camel(key) == "functionDeclarations" and member == [] and member.line != fields.lines[key]:
            yield member, _REGISTRY  # a variable that no followed statement has filled
        elif camel(key) in ("functionDeclarations", "function"):
            yield from _find_unfollowed(member, depth + 1)
        elif camel(key) in _SCHEMA_KEYS:
            subject = f"the schema of `{clip(name)}`" if isinstance(name, str) else "a schema"
            if unfollowed := next(_find_unfollowed(member, 0 if isinstance(member, Unknown) else depth + 1), None):
                yield unfollowed[0], f"{subject}, from {unfollowed[1]}"
            elif isinstance(member, Unknown) and member.options:
                yield member, f"{subject}, which has several possible values"
    if fields.is_partial and "type" not in fields and not fields.keys() & {*_SCHEMA_KEYS}:
        unknown_spreads = [argument for argument in fields.arguments if isinstance(argument, Unknown)]
        yield from ((spread, _describe_value(spread)) for spread in unknown_spreads[:1])


def _is_known_tool(value: Unknown | Fields) -> bool:
    """Return whether it is a built-in tool, or a function of the program, alone or in a framework's wrapper."""
    if isinstance(value, Unknown):
        return bool(value.definition or _BUILT_IN.search(value.name))
    wrapped = (*value.arguments, *value.values())
    has_function = any(isinstance(item, Unknown) and item.definition for item in wrapped)
    is_wrapper = has_function and bool(re.search(r"Tool$|\.from_(?:callable|func|defaults)\w*$", value.callee))
    return is_wrapper or bool(_BUILT_IN.search(value.callee))


def _describe_value(value: Any) -> str:
    paths = [path for item in within(value) if (path := path_of(item))] or [""]
    if file := next((path for path in paths if path.startswith(UNREAD_FILE)), ""):
        return f"the file `{clip(file.removeprefix(UNREAD_FILE).partition(')')[0])}`, which could not be read"
    if paths[0].startswith(REGISTERED):
        return _REGISTRY
    if paths[0].startswith(ARGUMENT):
        return "an argument of the enclosing function"
    path = paths[0].partition(").")[2] if paths[0].startswith(OWN_OBJECT) else paths[0]
    name = _get_source_name(path)
    return f"`{clip(name)}`" if name else _COMPUTED


def _get_source_name(path: str) -> str:
    """Return the last call in `path`, or else its variable. An iteration helper does not identify a tool."""
    if path[:1] in ("", "(") or path.partition(".")[0] in _ITERATION_MODULES:
        return ""
    path = _CONTAINER_ACCESS.split(path)[0]
    name = f"{path.split('()')[-2]}()" if "()" in path else path
    return ".".join(name.lstrip(".").split(".")[-3:])
