"""Model requests in OTLP JSON traces: in the GenAI conventions, in OpenInference's, or as ADK writes them.

A trace describes a request, and is not one. Each is rebuilt for generateContent, and what it lacks is noted.
"""

import re

from playground.core.signatures import PLACEHOLDER
from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.core.wording import clip
from playground.dialects.shared import error_body
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.inputs.agent_spans import completed
from playground.inputs.archives import Recorded
from playground.inputs.sdk_json import as_wire, body_from_sdk
from playground.inputs.span_messages import from_messages
from playground.inputs.spans import Span, nested, read_spans, structured

_UNDESCRIBED = "The trace does not hold the description of this function."
_NO_CONTENT = (
    "its spans hold no messages. Record it again with OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY "
    "and OTEL_SEMCONV_STABILITY_OPT_IN=gen_ai_latest_experimental, or for pydantic-ai with include_content=True."
)
_STATUS = re.compile(r"(?:^|(?<!port)[ \[(])([45]\d\d)(?![\w-]|\.\d)")
_UNANSWERED = re.compile(r"(?i)time.?out|timed out|connect|cancel|unreachable|dropped|hung-up")
_LACKS = {
    "signatures": "The trace has no thought signatures, so they were not checked. The placeholder stands in for them.",
    "declarations": "The trace lacks the tools' descriptions and schemas, so they were not checked.",
    "settings": "A trace of this kind does not say which calling mode or allowed names were sent.",
    "content": "Some model spans of the trace hold no messages, and were skipped.",
    "history": "Some model spans lack their history, so it was taken from the span of the agent's run.",
    "parts": "Media and the work of built-in tools are left out of a trace's messages.",
}


def is_trace(text: str) -> bool:
    return '"resourceSpans"' in text[:200] or '"resourceLogs"' in text[:200]


def read_trace(text: str, notes: list[str]) -> list[Recorded]:
    """`notes` gains what the trace lacks."""
    spans = sorted(read_spans(text), key=lambda span: span.start)
    whole = {span.id for span in spans if structured(span.attributes.get("gcp.vertex.agent.llm_request"))}
    # ADK describes each request twice, in a span and in that span's child.
    requests = [span for span in spans if span.id in whole or (_is_model_span(span) and span.parent not in whole)]
    lacks: dict[str, None] = {}  # keys of `_LACKS`, or whole notes
    recorded = [each for span in completed(requests, spans, lacks) if (each := _recorded(span, lacks))]
    if not recorded:
        raise InputError(_NO_CONTENT if requests else "this trace has no span of a model request")
    notes += (_LACKS.get(each, each) for each in lacks)
    return recorded


def _is_model_span(span: Span) -> bool:
    attributes = span.attributes
    is_adks = "gcp.vertex.agent.llm_request" in attributes and "gcp.vertex.agent.tool_call_args" not in attributes
    is_genai = attributes.get("gen_ai.operation.name") in ("generate_content", "chat")
    return is_genai or is_adks or attributes.get("openinference.span.kind") == "LLM"


def _recorded(span: Span, lacks: dict[str, None]) -> Recorded | None:
    attributes = span.attributes
    model = as_text(attributes.get("gen_ai.request.model") or attributes.get("llm.model_name"))
    if dump := as_object(structured(attributes.get("gcp.vertex.agent.llm_request"))):
        body, model = body_from_sdk({"contents": [], "config": {}} | dump), as_text(dump.get("model")) or model
        answer = as_object(as_wire(structured(attributes.get("gcp.vertex.agent.llm_response"))))
        shown = {key: answer[key] for key in ("content", "finishReason") if key in answer}
        candidate = {"finishReason": "STOP"} | shown if answer else {}
    else:
        body, candidate = from_messages(attributes, lacks)
    if not body["contents"]:
        failure = f"A request failed, and was skipped because its span holds no messages: {_said(span)}"
        lacks[failure if span.error else "content"] = None
        return None
    _fill_in([*body["contents"], candidate.get("content")], body, lacks)
    provider = as_text(attributes.get("gen_ai.provider.name") or attributes.get("gen_ai.system"))
    prefix = (
        "/v1beta1/publishers/google" if provider.endswith(("vertex_ai", "google-vertex", "google-cloud")) else "/v1beta"
    )
    url = f"{prefix}/models/{model.rpartition('/')[2]}:generateContent" if model else ""
    return Recorded(url, body, *_response(span, candidate, lacks))


def _response(span: Span, candidate: JsonObject, lacks: dict[str, None]) -> tuple[int, Json]:
    """A span fails alike for a refusal, for a reply that ended badly, and for no reply at all."""
    if not span.error or candidate.get("finishReason") in ("MAX_TOKENS", "SAFETY"):
        return 200, {"candidates": [candidate]} if candidate else None
    kind = str(span.attributes.get("error.type", ""))
    failure = f"{kind} {span.error[:200]}"
    status = _STATUS.search(failure)
    if not status and candidate and kind.isupper():
        return 200, {"candidates": [candidate | {"finishReason": kind}]}
    if not status and _UNANSWERED.search(failure):
        lacks[f"A request got no reply: {_said(span)}"] = None
        return 0, None
    code = int(status[1]) if status else 400
    return code, error_body(code, span.error)


def _said(span: Span) -> str:
    return clip(scrub(span.error), 200)


def _fill_in(contents: list[Json], body: JsonObject, lacks: dict[str, None]) -> None:
    """What a trace leaves out must not be taken for a fault of the program."""
    called: dict[str, None] = {}
    for content in map(as_object, contents):
        calls = [part for part in map(as_object, as_list(content.get("parts"))) if "functionCall" in part]
        called |= dict.fromkeys(as_text(as_object(part["functionCall"]).get("name")) for part in calls)
        if calls and not any(part.get("thoughtSignature") for part in calls):
            calls[0]["thoughtSignature"], lacks["signatures"] = PLACEHOLDER, None
    if called and not body.get("tools"):
        body["tools"] = [{"functionDeclarations": [{"name": name} for name in called]}]
    for declaration in nested([body], "tools", "functionDeclarations"):
        if declaration.keys() == {"name"}:
            declaration["description"], lacks["declarations"] = _UNDESCRIBED, None
