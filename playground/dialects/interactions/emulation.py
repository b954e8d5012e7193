"""An Interactions reply as the recordings show it."""

import json

from playground.core.values import Json, JsonObject
from playground.dialects.dialect import Draft, Style
from playground.dialects.interactions.reply import compose
from playground.dialects.shared import text_chunks
from playground.dialects.view import Spot

_CODES = {
    400: "invalid_request",
    401: "authentication",
    402: "payment_required",
    403: "permission_denied",
    404: "not_found",
    429: "rate_limit_exceeded",
    503: "service_unavailable",
    504: "deadline_exceeded",
}


def reply(draft: Draft, style: Style) -> JsonObject:
    body, usage = compose(draft._replace(response_id=draft.response_id and f"v1_{draft.response_id}")), style.usage
    if draft.continuation_token:
        body["continuation_token"] = draft.continuation_token
    if draft.signature and draft.text and not (draft.calls or draft.thought):
        body["steps"].insert(0, {"type": "thought", "signature": draft.signature})
    counts = {
        "total_tokens": usage.total,
        "total_input_tokens": usage.prompt,
        "input_tokens_by_modality": [{"modality": "text", "tokens": usage.prompt}],
        "total_cached_tokens": 0,
        "total_output_tokens": usage.output,
        "total_tool_use_tokens": 0,
        "total_thought_tokens": usage.thoughts,
        "initial_input_tokens": usage.prompt,
    }
    created = f"{style.created:%Y-%m-%dT%H:%M:%SZ}"
    return body | {"usage": counts, "created": created, "updated": created, "service_tier": "standard"}


def events(body: JsonObject, style: Style, request: JsonObject) -> list[Json]:
    opening = {key: body[key] for key in ("id", "model", "object") if key in body}
    identity = {"interaction_id": body["id"]} if "id" in body else {}
    splits_arguments = Spot(request).get("generationConfig").get("streamFunctionCallArguments").value is True
    stream: list[Json] = [
        {"event_type": "interaction.created", "interaction": opening},
        {"event_type": "interaction.status_update", **identity, "status": "in_progress"},
    ]
    for index, step in enumerate(body["steps"]):
        start = step | {"arguments": {}} if step["type"] == "function_call" else {"type": step["type"]}
        stream.append({"event_type": "step.start", "index": index, "step": start})
        deltas = _deltas(step, splits_arguments)
        stream += [{"event_type": "step.delta", "index": index, "delta": delta} for delta in deltas]
        stream.append({"event_type": "step.stop", "index": index})
    summary = {key: value for key, value in body.items() if key != "steps"}
    return [*stream, {"event_type": "interaction.completed", "interaction": summary}]


def _deltas(step: JsonObject, splits_arguments: bool) -> list[JsonObject]:
    if step["type"] == "function_call":
        arguments = json.dumps(step["arguments"], separators=(",", ":"))
        fragments = [*text_chunks(arguments[:-1]), arguments[-1]] if splits_arguments else [arguments]
        return [{"type": "arguments_delta", "arguments": fragment} for fragment in fragments]
    if step["type"] == "model_output":
        return [{"type": "text", "text": text} for text in text_chunks(step["content"][0]["text"])]
    summaries = [{"type": "thought_summary", "content": content} for content in step.get("summary", ())]
    return summaries + ([{"type": "thought_signature", "signature": step["signature"]}] if "signature" in step else [])


def error(body: JsonObject) -> Json:
    status, message = body["error"]["code"], body["error"]["message"]
    code = _CODES.get(status, "api_error" if status >= 500 else "invalid_request")
    if "Unknown name" in message:
        code = "parameter_unknown"
    elif status == 404 and "model" in message:
        code = "model_not_found"
    return {"error": {"code": code, "message": message}}
