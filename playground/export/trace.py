"""A session as OpenTelemetry spans, in the GenAI conventions and OTLP's JSON form.

A session records how long each step took, but not when. So the spans are laid end to end, up to the present.
"""

import time
from collections.abc import Iterable
from importlib.metadata import version

from playground.core.endings import ending_of
from playground.core.kinds import Origin, Service
from playground.core.reading import Reading
from playground.core.session import Node
from playground.core.state import State
from playground.core.steps import Prompt, Reply, Result, Shorten
from playground.core.values import Json, JsonObject, canonical, sha256_hex
from playground.dialects.requests import Request, build_request
from playground.dialects.shared import as_function
from playground.dialects.text_requests import writing_request
from playground.dialects.view import PartView, TurnView
from playground.errors import InputError
from playground.export import NOTHING_YET
from playground.export.otlp import encode_attributes

_INTERNAL, _CLIENT, _FAILED = 1, 3, 2
_PROVIDERS = {Service.VERTEX: "gcp.vertex_ai", Service.LOCAL: "ollama"}
_FINISHES = {"max-tokens": "length", "blocked": "content_filter"}


def trace(nodes: Iterable[Node]) -> JsonObject:
    """One trace for each prompt, with a span for each model request and each tool call beneath its root."""
    traces: list[list[tuple[JsonObject, float]]] = []
    state = State()
    for node in nodes:
        step, state = node.step, node.state
        if (isinstance(step, Prompt) and not step.is_relayed) or not traces:
            traces.append([])
        if isinstance(step, Reply) and step.origin != Origin.HISTORY:
            traces[-1].append((_request_span(build_request(node.before), step), step.seconds))
        elif isinstance(step, Shorten) and step.reply:
            request = writing_request(state.settings, step.prompt)
            traces[-1].append((_request_span(request, step.reply), step.reply.seconds))
        elif isinstance(step, Result):
            traces[-1].append((_tool_span(node, step), step.seconds))
    if not any(traces):
        state.refuse_if_live("make a trace of")
        raise InputError(NOTHING_YET)
    clock = time.time_ns() - sum(_nanoseconds(seconds) for each in traces for _, seconds in each)
    spans = []
    for children in filter(None, traces):
        trace_id, start = sha256_hex(f"{clock}{canonical(children)}".encode())[:32], clock
        root = {"traceId": trace_id, "spanId": trace_id[:16], "name": "invoke_agent playground", "kind": _INTERNAL}
        for number, (span, seconds) in enumerate(children, 1):
            ids = {"traceId": trace_id, "spanId": f"{trace_id[16:24]}{number:08x}", "parentSpanId": root["spanId"]}
            spans.append(ids | span | _times(clock, clock := clock + _nanoseconds(seconds)))
        named = encode_attributes({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "playground"})
        spans.append(root | _times(start, clock) | {"attributes": named})
    scope = {"name": "playground", "version": version("gemini-tool-playground")}
    resource = {"attributes": encode_attributes({"service.name": "playground"})}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": scope, "spans": spans}]}]}


def _nanoseconds(seconds: float) -> int:
    return max(int(min(seconds, 10**6) * 10**9), 1000)


def _times(start: int, end: int) -> JsonObject:
    return {"startTimeUnixNano": str(start), "endTimeUnixNano": str(end)}


def _request_span(request: Request, reply: Reply) -> JsonObject:
    reading, ending = reply.reading, ending_of(reply)
    failure = None if ending.usable else ending
    setup, usage = request.view.setup, reading.usage
    operation = "chat" if request.dialect.rules.history_is_messages else "generate_content"
    finish = _FINISHES.get(str(failure.kind), "error") if failure else "tool_call" if reading.calls else "stop"
    tools = [{"type": "function"} | as_function(each) for each in setup.declarations]
    error = reading.error.code if reading.error else reply.fault or reading.finish or "error"
    attributes = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": _PROVIDERS.get(reply.backend, "gcp.gemini"),
        "gen_ai.request.model": request.model,
        "gen_ai.response.model": reading.model,
        "gen_ai.response.id": reading.response_id,
        "gen_ai.response.finish_reasons": [finish],
        "gen_ai.system_instructions": setup.system and [{"type": "text", "content": setup.system}],
        "gen_ai.input.messages": [*map(_message, request.view.turns)],
        "gen_ai.output.messages": reading.pieces and [_output(reading, finish)],
        "gen_ai.tool.definitions": tools,
        "gen_ai.usage.input_tokens": usage.prompt,
        "gen_ai.usage.output_tokens": usage.output + usage.thoughts,
        "gen_ai.usage.reasoning.output_tokens": usage.thoughts,
        "gen_ai.usage.cache_read.input_tokens": usage.cached,
        "error.type": failure and str(error),
        "playground.mode": setup.mode,
        "playground.simulated": reply.simulated,
    }
    status = {"status": {"code": _FAILED, "message": failure.why}} if failure else {}
    return {
        "name": f"{operation} {request.model}",
        "kind": _CLIENT,
        "attributes": encode_attributes(attributes),
        **status,
    }


def _tool_span(node: Node, result: Result) -> JsonObject:
    assert node.state.unsent_turn
    state = node.state.unsent_turn.calls[result.call]
    tool = node.state.tools.get(state.call.name)
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": state.call.name,
        "gen_ai.tool.type": "function",
        "gen_ai.tool.description": tool and tool.description,
        "gen_ai.tool.call.id": state.call.id,
        "gen_ai.tool.call.arguments": state.args,
        "gen_ai.tool.call.result": result.response,
        "error.type": result.failed and str(result.origin),
        "playground.origin": result.origin,
        "playground.arguments_edited": state.edited_args is not None,
    }
    status = {"status": {"code": _FAILED, "message": str(result.response["error"])[:500]}} if result.failed else {}
    name = f"execute_tool {state.call.name}"
    return {"name": name, "kind": _INTERNAL, "attributes": encode_attributes(attributes), **status}


def _message(turn: TurnView) -> JsonObject:
    role = "assistant" if turn.role == "model" else "tool" if turn.of_kind("result") else "user"
    return {"role": role, "parts": [*filter(None, map(_part, turn.parts))]}


def _part(part: PartView) -> JsonObject | None:
    if part.kind == "call":
        return _call(part.name.text, part.id.text, part.payload.value, part.signature.text)
    if part.kind == "result":
        return {"type": "tool_call_response", **_given(id=part.id.text), "response": part.payload.value}
    return {"type": "media"} if part.kind == "media" else _text(part.kind, part.text)


def _output(reading: Reading, finish: str) -> JsonObject:
    parts = (
        _call(each.call.name, each.call.id or "", each.call.args, each.signature)
        if each.call
        else _text(each.kind, each.text)
        for each in reading.pieces
    )
    return {"role": "assistant", "parts": [*filter(None, parts)], "finish_reason": finish}


def _call(name: str, id: str, arguments: Json, signature: str) -> JsonObject:
    """The conventions have no field for a signature, but they allow further keys."""
    return {"type": "tool_call", "name": name, "arguments": arguments, **_given(id=id, thought_signature=signature)}


def _given(**fields: str) -> JsonObject:
    return {key: value for key, value in fields.items() if value}


def _text(kind: str, text: str) -> JsonObject | None:
    part_type = {"text": "text", "thought": "reasoning"}.get(kind)
    return {"type": part_type, "content": text} if text and part_type else None
