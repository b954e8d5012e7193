"""Faults in the functions and objects that a program gives to a library as tools."""

from collections.abc import Iterator

from playground.doctor.cause import HINT, Finding
from playground.doctor.program import OWN_OBJECT, path_of
from playground.doctor.shown_values import Definition, Fields, Unknown
from playground.doctor.source.tracing import Traces, suspected

_DICTS = ("dict", "frozendict", "typing.Dict", "typing.Mapping", "collections.abc.Mapping")
_ONLY_QUALIFIES = ("", "typing", "typing.Optional", "typing.Annotated")


def undeclarable_functions(traces: Traces) -> Iterator[Finding]:
    given = [each for request in traces.pieces.requests for each in request.callables]
    for call in (each.value for each in traces.calls_of(r"FunctionDeclaration\.from_(?:callable|func)")):
        given += (*call.arguments, *call.values())
    is_changed = any(each.key in ("__doc__", "__signature__", "__annotations__") for each in traces.program.writes)
    for function in dict.fromkeys(each.definition for each in given if isinstance(each, Unknown) and each.definition):
        if not (function.decorators or function.is_script or is_changed):  # a decorator may make anything of it
            yield from _undeclarable(function)


def _undeclarable(function: Definition) -> Iterator[Finding]:
    name = function.name or "<lambda>"
    bare = [key for key, hint in function.hints.items() if not hint and key != "tool_context"]
    if function.takes_any_keyword and not function.hints:
        message = (
            f"`{name}` takes only `**kwargs`. The SDK makes the declaration from the function itself, so the model "
            f"sees a tool called `{name}` that has no parameters."
        )
        fix = "Write a `FunctionDeclaration` with the real tool's name, description and `parameters_json_schema`."
        yield suspected("callable-not-convertible", function.line, message, fix)
    elif bare:
        message = f"The parameter `{bare[0]}` of `{name}` has no type hint, so the SDK cannot declare it."
        yield suspected("callable-not-convertible", function.line, message)
    elif not function.has_docstring:
        message = f"`{name}` has no docstring, so the model is told nothing about it."
        yield suspected("vague-declaration", function.line, message)


def never_invoked(traces: Traces) -> Iterator[Finding]:
    """The Python SDK checks each argument with `isinstance`, and gives the model the error in place of a result."""
    imports = traces.program.imports
    automatic = (each for request in traces.pieces.requests if request.calls_by_itself for each in request.callables)
    has_strings = "__future__.annotations" in imports
    for function in (each.definition for each in automatic if each.definition and "google.genai" in imports):
        kinds = ("typing.Literal",) if has_strings else ("typing.Literal", "typing.Annotated")
        unchecked = [
            (key, path_of(each)) for key, hint in function.hints.items() for each in hint if path_of(each) in kinds
        ]
        if unchecked and not function.decorators:
            key, kind = unchecked[0]
            message = f"Automatic calling cannot check `{key}` against `{kind}`, so it never runs `{function.name}`."
            fix = "Use a plain type or an `Enum`, or run the calls yourself. Release 3.12.0 of google-genai has this."
            yield suspected("tool-result-is-error", function.line, message, fix)._replace(tool=function.name)
        elif has_strings and function.hints:
            message = (
                f"With `from __future__ import annotations`, older releases of the SDK never run `{function.name}`."
            )
            fix = "Take that import out, or upgrade google-genai. Release 1.10.0 has this fault, and 3.12.0 does not."
            yield Finding(HINT, "", message, fix, cause="tool-result-is-error", line=function.line, tool=function.name)


def dicts_sent_as_strings(traces: Traces) -> Iterator[Finding]:
    """Seen with langchain-google-genai 4.6.0. A `dict` that is itself a parameter stays an object."""
    if not any(each.startswith("langchain_google_genai") for each in traces.program.imports):
        return
    for tool in traces.program.definitions:
        if not any(each.startswith("langchain") and each.endswith(".tool") for each in tool.decorators):
            continue
        for model, field in _dict_fields(tool):
            message = (
                f"`{field}` of `{model.name}` is a `dict` with no properties, inside a parameter of `{tool.name}`. "
                "langchain-google-genai declares that as a STRING, so the model sends JSON text for it."
            )
            fix = f"Give `{field}` a pydantic model with its fields, or parse the text in a validator."
            yield suspected("schema-empty", model.line, message, fix)._replace(tool=tool.name)


def _dict_fields(tool: Definition) -> Iterator[tuple[Definition, str]]:
    waiting, seen = [tool], {tool}
    while waiting:
        owner = waiting.pop()
        for field, hint in owner.hints.items():
            named = [path for path in map(path_of, hint) if path not in _ONLY_QUALIFIES]
            if owner is not tool and named and named[0] in _DICTS:
                yield owner, field
            classes = (each for each in hint if isinstance(each, Fields) and each.callee.startswith(OWN_OBJECT))
            unseen = {each.arguments[0].definition for each in classes} - seen
            waiting, seen = [*waiting, *unseen], seen | unseen


def callable_tools(traces: Traces) -> Iterator[Finding]:
    """Whether one is run depends on the release, which the source does not show."""
    tools = [each.value for each in traces.objects if {"tool", "callTool"} <= each.value.keys()]
    if tools and traces.calls_of(r"models\.generateContent$"):
        message = "@google/genai 1.3.0 to 1.10.0 never run the `callTool` of a `CallableTool` in `generateContent`."
        fix = "Use 1.11.0 or later, or run `response.functionCalls` by hand."
        yield Finding(HINT, "", message, fix, cause="call-made-not-run", line=tools[0].lines["callTool"])


CHECKS = (undeclarable_functions, never_invoked, dicts_sent_as_strings, callable_tools)
