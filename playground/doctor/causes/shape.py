"""Causes in the shape of the request: which fields it has, and where its tools stand."""

import re
from collections.abc import Iterator
from functools import partial

from playground.core.kinds import Mode
from playground.core.models import bare
from playground.core.values import JsonObject, as_object
from playground.core.wording import clip, suggestion
from playground.dialects.auxiliary import has_auxiliary_task
from playground.dialects.body_edits import merge_at, remove_at
from playground.dialects.foreign import read_declarations
from playground.dialects.requests import Request
from playground.dialects.view import Spot, Stray, pointer_keys
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, at, cause
from playground.doctor.expectations import expected_function
from playground.doctor.named_tools import undeclared_tool_named

_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_TAKES_NO_TOOLS = re.compile(r"gemma-3n?-")
_EQUIVALENTS = {
    "messages": "`contents`, or `input` on Interactions,",
    "content": "`parts`",
    "tool_calls": "`functionCall` parts",
    "functions": "`tools`",
    "input_schema": "`parametersJsonSchema`",
    "tool_choice": "`toolConfig`, or `generation_config.tool_choice` on Interactions,",
    "max_tokens": "`maxOutputTokens`",
    "system": "`systemInstruction`",
}
_MISPLACED_SIGNATURE = (
    "The thought signature is misplaced: `thoughtSignature` stands inside `functionCall`, where it is no field.",
    'Put it beside the call, in the part: {"functionCall": {…}, "thoughtSignature": …}.',
)
_TOOL_HOLDERS = ("functionDeclarations", "tools")
_DECLARE = "Declare the functions in the request's top-level `tools`."


@cause(
    "openai-shape",
    "Another API's fields stand in the request",
    "Write tools as `functionDeclarations`, and messages as `contents` with `parts`.",
    says=(
        r"unknown name (?:type|function|strict|input_?schema) at tools\[\d+\](?:\.function_?declarations\[\d+\])?:",
        "unknown name (?:messages|tool_choice|functions|parallel_tool_calls)(?::| at generation_?config)",
        "unknown name max_(?:completion_)?tokens",
        r"unknown name (?:content|tool_calls|tool_call_id|type|arguments) at contents\[",
    ),
    may_say=("unknown name",),
)
def openai_shape(case: Case) -> Iterator[Finding]:
    view = case.view
    yield from (_stray(each) for each in view.strays if each.mistake == "borrowed" and each.meant not in _TOOL_HOLDERS)
    for spot in view.foreign:
        key = pointer_keys(spot.where)[-1]
        if key.isdigit() and spot.where.startswith(f"{view.history.where}/"):
            message = f"Turn {int(key) + 1} is a message in another API's form, with no `parts`."
            fix = (
                "Write a call as a `model` turn with a `functionCall` part, and its result as a `user` turn with "
                "a `functionResponse` part."
            )
            yield Finding(ERROR, at(spot), message, fix).refused(_unknown_names(case, spot))
        elif key.isdigit() or key == "tools":
            message = "This tool is wrapped as another API expects it, and Gemini refuses the unknown fields."
            holds_tool = as_object(spot.value).keys() & {"function", "name"}
            move = partial(_redeclare, case.request, spot) if holds_tool else None
            yield Finding(ERROR, at(spot), message, "Declare it in Gemini's own form.", move).refused(
                _unknown_names(case, spot)
            )
        else:
            message = f"`{key}` belongs to another API, and Gemini refuses unknown fields."
            fix = f"Gemini has {_EQUIVALENTS[key]} for this." if key in _EQUIVALENTS else "Remove it."
            remove = partial(remove_at, where=spot.where) if key in ("strict", "type", "cache_control") else None
            yield Finding(ERROR, at(spot), message, fix, remove).refused(refusals.UNKNOWN_NAME)
    if view.declarations and view.mode.text.lower() == "required":
        message, fix = f"`{view.mode.text}` is not a mode.", "Use AUTO, ANY, NONE or VALIDATED."
        finding = Finding(ERROR, at(view.mode), message, fix, case.setting(mode=Mode.ANY))
        yield finding.refused(refusals.NOT_A_MODE.of(view.mode))


def _unknown_names(case: Case, spot: Spot) -> refusals.Refusal:
    """The server names a stray field itself, and for a stray entry of a list it names the entry's fields."""
    if spot.where.startswith("/config/"):
        return refusals.UNKNOWN_NAME.of(case.view.root.get("config"))
    if not pointer_keys(spot.where)[-1].isdigit() and spot.where != "/tools":
        return refusals.UNKNOWN_NAME
    return refusals.UNKNOWN_NAME.of(*(member for key, member in spot.members() if key not in ("role", "parts")))


@cause(
    "tools-not-sent",
    "No declaration reaches the model",
    "Declare the functions in the request's top-level `tools`, which the SDKs take inside `config`.",
    says=(
        "without function_declarations",
        "unknown name (?:tools?|function_?declarations)(?::| at (?:generation_?config|tool_?config|contents|system))",
        r"unknown name (?:name|description|parameters) at tools\[\d+\]:",
        "unknown name config:",
        "tool_type:required one_of",
    ),
    may_say=("unknown name",),
    explains=("undeclared-function-called", "malformed-function-call"),
)
def tools_not_sent(case: Case) -> Iterator[Finding]:
    view = case.view
    yield from (_stray(each) for each in view.strays if each.meant in _TOOL_HOLDERS)
    for spot in view.misplaced:
        message = "Declarations stand where the server does not look for them."
        finding = Finding(ERROR, at(spot), message, _DECLARE, partial(_redeclare, case.request, spot))
        yield finding.refused(_unknown_names(case, spot))
    if view.root.get("config") and view.tools:
        message = "`tools` stands beside `config`. The SDK takes tools only inside `config`, so none are sent."
        finding = Finding(ERROR, at(view.tools), message, "Move `tools` into `config`.")
        yield finding.refused(refusals.UNKNOWN_NAME.of(view.root.get("config")))
    is_explained = view.misplaced or view.foreign or any(each.meant == "functionDeclarations" for each in view.strays)
    if not (view.declarations or is_explained or view.cache):
        yield from _nothing_declared(case)
    elif view.declarations and not view.rounds and not _model_tried(case) and (name := undeclared_tool_named(view)):
        fix = f"Declare it, or stop mentioning it.{suggestion(name, view.names[:50])}"
        yield Finding(WARNING, at(view.tools), f"The text asks for `{name}`, which is not declared.", fix)
    expected = expected_function(case) if case.expected or case.switched_off else ""  # any other guess is declared
    if expected and expected not in view.names:
        if any(declaration.get("name") == expected for declaration in case.switched_off):
            state, fix = "switched off", "Switch it on."
        else:
            state, fix = "not declared", f"Declare it.{suggestion(expected, view.names[:50])}"
        yield Finding(case.advice_severity, at(view.tools), f"`{expected}` should fire, but is {state}.", fix)


def _nothing_declared(case: Case) -> Iterator[Finding]:
    view = case.view
    if view.calling_config.value:
        severity = WARNING if case.vertex or view.mixing_allowed else ERROR
        message = "A calling mode is set, but no function is declared."
        fix, remove = (
            "Declare the functions, or send no calling config.",
            partial(remove_at, where=view.calling_config.where),
        )
        yield Finding(severity, at(view.calling_config), message, fix, remove).refused(
            refusals.CONFIG_WITHOUT_FUNCTIONS
        )
    has_other_tools = any(tool.get(key) for tool in view.tools.each() for key in ("mcpServers", "computerUse"))
    if view.calling_config.value or view.builtins or has_other_tools:
        return
    if (
        view.setup.system
        and has_auxiliary_task(view)
        and not (case.expected or case.switched_off or _model_tried(case))
    ):
        return  # its prompt only quotes the one that the agent got
    where = at(view.tools.each()[-1].get("functionDeclarations") if view.tools.each() else view.tools)
    has_results = any(turn.of_kind("result") for turn in view.current)
    if not has_results and (name := undeclared_tool_named(view)):
        yield Finding(WARNING, where, f"The text asks for `{name}`, but no function is declared.", _DECLARE)
        return
    user_meant_to = not has_results and (view.tools.value or case.expected or case.switched_off)
    if _model_tried(case) or user_meant_to:
        yield Finding(WARNING, where, "No function is declared, so none can fire.", _DECLARE)
    elif not view.setup.system:  # one that has an instruction may well be an agent that needs no tools
        yield Finding(HINT, where, "No function is declared, so none can fire.", _DECLARE)


def _model_tried(case: Case) -> bool:
    reading = case.reading
    return bool(reading and (reading.calls or reading.finish in ("UNEXPECTED_TOOL_CALL", "MALFORMED_FUNCTION_CALL")))


@cause(
    "unknown-field",
    "A key is misspelled, or stands in the wrong object",
    "Remove that key, or correct its spelling or its place.",
    says=(
        (
            r"unknown name [\w$]{1,80}?(?: at (?:tools|contents|input|generation_?config|tool_?config"
            r"|system_?instruction|safety)|:cannot find field)"
        ),
    ),
)
def unknown_field(case: Case) -> Iterator[Finding]:
    for stray in case.view.strays:
        if stray.mistake != "borrowed" and stray.meant not in _TOOL_HOLDERS:
            finding = _stray(stray)
            # generationConfig has too many keys to list, so an unknown one there says nothing.
            is_doubtful = finding.severity is SUSPECT and case.verbatim and stray.holder != "generationConfig"
            yield finding._replace(severity=WARNING) if is_doubtful else finding
    if case.vertex and not case.rules.pairs_by_id:
        yield from _check_vertex_call_ids(case)
    # Other servers speak this API too, and Vertex ignores what it does not know.
    if case.verbatim and not case.vertex and case.is_gemini:
        for spot in case.view.unsupported:
            message = f"The Developer API does not take `{pointer_keys(spot.where)[-1]}` there."
            finding = Finding(ERROR, at(spot), message, "Remove it.", partial(remove_at, where=spot.where))
            yield finding.refused(refusals.UNKNOWN_NAME)


def _check_vertex_call_ids(case: Case) -> Iterator[Finding]:
    """Reports have Vertex rejecting `id`, and recordings have it accepted. An id that Vertex issued is valid."""
    issued_ids = {call.id for reading in case.received for call in reading.calls}
    if part := next((part for part in case.view.parts if part.id and part.id.text not in issued_ids), None):
        holder = "functionCall" if part.kind == "call" else "functionResponse"
        message = f"A {holder} has an `id`. Some Vertex endpoints reject that as an unknown field."
        severity = WARNING if case.verbatim else SUSPECT if case.reply else HINT
        yield Finding(severity, at(part.id), message, "On Vertex, send an id only if the model's call had it.")


@cause(
    "model-without-tools",
    "The model takes no function declarations",
    "Use a Gemini model that takes functions, or describe the tools in the prompt and parse the reply's text.",
    says=(
        "function calling is not (?:enabled|supported) for",
        "(?:model|[\\w./:-]{1,80}:[\\w.-]{1,30}) does not support (?:tools|function calling|tool (?:use|calling))",
        "no endpoints found that support tool use",
    ),
    reads_history=False,
)
def model_without_tools(case: Case) -> Iterator[Finding]:
    """Other servers run these models with tools of their own making."""
    model = bare(case.view.setup.model)
    if case.view.declarations and _TAKES_NO_TOOLS.match(model) and not case.rules.history_is_messages:
        yield Finding(WARNING, at(case.view.tools), f"The Gemini API is reported to refuse functions for {model}.")


@cause(
    "cached-content-with-tools",
    "Tools or an instruction stand beside a cache",
    "Put the tools, the tool config and the system instruction in the cache, and leave them out of the request.",
    says=("cachedcontent can not be used with", "should not be set in the request when using cached content"),
    reads_history=False,
)
def cached_content_with_tools(case: Case) -> Iterator[Finding]:
    view = case.view
    beside = next((spot for spot in (view.tools, view.calling_config, view.system) if spot.value), None)
    if view.cache and beside:
        spot = view.root.get("toolConfig") or beside if beside is view.calling_config else beside
        message = "Tools, a tool config or a system instruction are sent beside a cache."
        yield Finding(ERROR, at(spot), message, "Put all three in the cache.").refused(refusals.TOOLS_BESIDE_CACHE)


@cause(
    "bad-function-name",
    "A name is malformed, too long or used twice",
    "Give each function a name of its own. Start with a letter or `_`; then use letters, digits and `_ . "
    ": -`, up to 128 in all.",
    says=("invalid function name", "duplicate function declaration", "function name must start with a letter"),
    reads_history=False,
)
def bad_function_name(case: Case) -> Iterator[Finding]:
    seen = set()
    for name in (each.get("name") for each in case.view.declarations if not each.get("function")):
        if not _NAME.fullmatch(name.text):
            message = (
                f"`{clip(name.text, 60)}` is not a valid function name." if name.text else "A function has no name."
            )
            fix = "Start with a letter or `_`; then use letters, digits and `_ . : -`, up to 128 in all."
            yield Finding(ERROR, at(name), message, fix).refused(refusals.INVALID_NAME)
        elif name.text in seen:
            finding = Finding(ERROR, at(name), f"`{name.text}` is declared twice.", "Rename or remove one of them.")
            yield finding.refused(refusals.DUPLICATE_NAME)
        elif len(name.text) > 64:
            message = f"`{clip(name.text, 40)}` is over 64 characters, which older endpoints refuse."
            yield Finding(HINT, at(name), message, "Shorten it.")
        seen.add(name.text)


def _redeclare(request: Request, spot: Spot, body: JsonObject) -> JsonObject:
    """Move what is at `spot` to where declarations belong."""
    rest = request.with_body(remove_at(body, spot.where))
    moved = read_declarations(spot.value).declarations
    return rest.with_setup(declarations=(*rest.view.setup.declarations, *moved)).body


def _stray(stray: Stray) -> Finding:
    message = f"`{clip(stray.key, 60)}` is not a field of {stray.holder}."
    if stray.mistake == "unknown":  # it may be newer than we are
        return Finding(SUSPECT, at(stray.spot), message, "Remove it.")
    if stray.mistake == "misplaced":
        move = partial(_move, stray, stray.key, levels=2) if stray.holder == "functionCall" else None
        fix = f"It belongs in {stray.meant}."
        if stray.holder == "functionCall" and "signature" in stray.key.lower():
            message, fix = _MISPLACED_SIGNATURE
        return Finding(ERROR, at(stray.spot), message, fix, move).refused(refusals.UNKNOWN_NAME)
    fix = f"Write `{stray.meant}`." if stray.meant else "Remove it."
    rename = partial(_move, stray, stray.meant, levels=1)
    return Finding(ERROR, at(stray.spot), message, fix, rename).refused(refusals.UNKNOWN_NAME)


def _move(stray: Stray, key: str, body: JsonObject, levels: int) -> JsonObject:
    """Put the value under `key`, in the object that is so many levels up."""
    holder = stray.spot.where.rsplit("/", levels)[0]
    return as_object(merge_at(remove_at(body, stray.spot.where), holder, {key: stray.spot.value} if key else {}))
