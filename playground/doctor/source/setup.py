"""Faults in how a program gives the model its tools and its mode."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from playground.core.models import family
from playground.core.values import as_object
from playground.dialects.view import Spot
from playground.doctor.cause import ERROR, HINT, Finding
from playground.doctor.causes.modes import is_finishing
from playground.doctor.evidence import ShownRequest
from playground.doctor.program import options_of, within
from playground.doctor.shown_values import Fields, Items, Unknown, declarations_in
from playground.doctor.source.agents import get_model_name, is_live_model, resolve_agent_model
from playground.doctor.source.tracing import CALL, Traces, constant, get, given_to, suspected

_BINDS = r"\.bind_?[tT]ools$"
_INVOKES = r"\.a?(?:invoke|stream)$"
_TAKES_TOOLS_IN_A_FRAMEWORK = re.compile(r"(?:(?:generate|stream)Text|Agent)$")
_TAKES_TOOLS_IN_GOOGLES_SDK = ("models.generate", "chats.create", "GenerativeModel")


def tools_beside_config(traces: Traces) -> Iterator[Finding]:
    for request in (each for each in traces.sent if each.tools_beside_config):
        message = "`tools` stands beside `config`. The SDK takes tools only inside `config`, so none are sent."
        fix = "Move `tools` into `config`."
        yield Finding(ERROR, "", message, fix, cause="tools-not-sent", line=request.tools_beside_config)


def binding_unused(traces: Traces) -> Iterator[Finding]:
    if not (bindings := traces.calls_of(_BINDS)):
        return
    held = [*traces.program.given_away, *(each.value for each in traces.program.writes)]
    for made in traces.program.made:
        held += [made.receiver, *(made.value.values() if isinstance(made.value, Fields) else made.value)]
    used = {id(option) for each in held for option in options_of(each)}
    invoked = [each.receiver for each in traces.calls_of(_INVOKES)]
    for bound in bindings:
        is_unused = id(bound.value) not in used and not traces.is_handed_over(bound.value)
        if is_unused and any(_is_same(each, bound.receiver) for each in invoked):
            message = "`bind_tools` returns a new model that has the tools, and that model is never used."
            yield suspected("tools-not-sent", bound.value.line, message, "Invoke the model that it returns.")


def _is_same(one: Any, other: Any) -> bool:
    return one is other or (isinstance(one, Unknown) and bool(one.name) and one == other)


def tools_left_out(traces: Traces) -> Iterator[Finding]:
    takers = [
        each
        for each in traces.sent
        if not each.callee or any(name in each.callee for name in _TAKES_TOOLS_IN_GOOGLES_SDK)
    ]
    if not takers or any(not each.shows_config or "tools" in each.body for each in traces.sent):
        return
    are_set_later = any(each.key == "tools" for each in traces.program.writes)
    others = (each.value for each in traces.calls if not each.value.callee.endswith("Config"))
    if are_set_later or any("tools" in given_to(each) for each in others) or traces.touches("cachedContent"):
        return
    if any(get(each, "functionDeclarations") or get(each, "parameters") for each in within(traces.handed_over)):
        return
    names = _declared([*(each.body.get("tools") for each in traces.pieces.requests), *traces.pieces.tool_lists])
    if traces.reads(rf"generate_?content.*{CALL}|send_?message.*{CALL}"):  # so it expects calls
        idle = (each for each in traces.program.definitions if not (each.is_used or each.is_entry or each.decorators))
        names += [each.name for each in idle if each.has_docstring and not each.name.startswith("_")]
    if names:
        message = f"`{names[0]}` is defined as a tool, but this request gets no `tools`, in its `config` or elsewhere."
        yield suspected("tools-not-sent", takers[0].line, message, "Pass them: `config` takes `tools`.")


def _declared(tool_lists: Iterable[Any]) -> list[str]:
    return [each.get("name").text for each in declarations_in(*tool_lists)]


def always_forced(traces: Traces) -> Iterator[Finding]:
    requests = [each for each in traces.pieces.requests if each.body.get("tools") or "models." in each.callee]
    if not (line := _forced_in_the_sdk(traces, requests) or _forced_in_a_framework(traces)):
        return
    names = _declared([*(each.body.get("tools") for each in requests), *traces.pieces.tool_lists])
    names += (each.name for request in requests for each in request.callables)
    names += (each.name for each in traces.program.definitions if each.decorators)
    names += (key for each in traces.calls for key in as_object(given_to(each.value).get("tools")))
    if not any(map(is_finishing, names)):
        message = "Mode ANY (a required `toolChoice`) holds for every request, so each result draws another call."
        yield suspected("any-mode-loop", line, f"{message} The model can never answer.")


def _forced_in_the_sdk(traces: Traces, requests: list[ShownRequest]) -> int:
    configs = [Spot(each.body).get("toolConfig").get("functionCallingConfig") for each in requests]
    if not configs or any(each.get("mode").text.upper() != "ANY" for each in configs):
        return 0
    if any(not each.shows_config for each in traces.sent):  # a chat's message may have a config of its own
        return 0
    awaits_text = traces.reads(r"\.text$") and not traces.reads(CALL)  # so the tools that are not shown are functions
    automatic = (tool for each in requests if each.calls_by_itself for tool in each.callables)
    is_automatic = any(tool.definition or awaits_text for tool in automatic)
    is_automatic = is_automatic or any("callTool" in each.value for each in traces.objects)
    is_looped = traces.results and any(each.loops for each in traces.sends)
    config = configs[0].value
    return config.lines["mode"] if (is_automatic or is_looped) and isinstance(config, Fields) else 0


def _forced_in_a_framework(traces: Traces) -> int:
    takers = traces.calls_of(rf"{_BINDS}|completions\.create$|(?:generate|stream)Text$")
    choices = (_tool_choice(each.value) for each in takers)
    if not takers or any(each not in ("ANY", "REQUIRED") for each in choices):
        return 0
    call, given = takers[0].value, given_to(takers[0].value)
    has_steps = given.keys() & {"stopWhen", "maxSteps"} and "prepareStep" not in given
    is_looped = takers[0].loops or any(each.loops and each.receiver is call for each in traces.calls_of(_INVOKES))
    answers = traces.calls_of("ToolMessage$") or any(each.value.get("role") == "tool" for each in traces.objects)
    return int(call.line) if has_steps or (is_looped and answers) else 0


def _tool_choice(call: Fields) -> str:
    return "".join(constant(get(each, "toolChoice")) for each in (call, *call.arguments))


def mixed_in_a_framework(traces: Traces) -> Iterator[Finding]:
    """What 2.x models do not take beside functions."""
    parents = [made.value for made in traces.calls if "sub_agents" in made.value]
    for made in traces.calls:
        call, given = made.value, given_to(made.value)
        tools = given.get("tools") if _TAKES_TOOLS_IN_A_FRAMEWORK.search(call.callee) else None
        tools = next(iter(call.arguments), None) if re.search(_BINDS, call.callee) else tools
        listed = [*tools.values()] if isinstance(tools, Fields) else tools if isinstance(tools, Items) else []
        if not listed:
            continue
        own_model = get_model_name(made.receiver) or resolve_agent_model(given, parents)
        model = own_model or traces.model
        if family(model).mixes_tools or is_live_model(model) or (own_model and "gemini" not in own_model):
            continue
        searches = [*filter(None, map(_search_in, (*listed, given.get("model"))))]
        if searches and not all(map(_search_in, listed)):
            message = f"`{searches[0]}` stands beside functions. {model} takes only one kind in a request."
            yield suspected("builtin-with-functions", call.line, message, "Split the request, or use a 3.x model.")
        if "output_schema" in given and call.callee.endswith("Agent"):
            message = f"With `output_schema` beside tools, {model} is reported to call without end on Vertex."
            yield Finding(HINT, "", message, cause="json-mode-with-tools", line=given.lines["output_schema"])


def _search_in(value: Any) -> str:
    holders = (each for each in (value, *getattr(value, "arguments", ())) if isinstance(each, Fields))
    names = (
        name for each in holders for name in (each.callee.rpartition(".")[2], *each) if each.get(name) is not False
    )
    return next((name for name in names if name in ("useSearchGrounding", "googleSearch", "google_search")), "")


CHECKS = (tools_beside_config, binding_unused, tools_left_out, always_forced, mixed_in_a_framework)
