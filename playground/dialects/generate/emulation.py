"""A generateContent reply as the recordings show it."""

from playground.core.values import Json, JsonObject
from playground.dialects.dialect import Draft, Style
from playground.dialects.generate.reply import compose
from playground.dialects.shared import text_chunks

_FINAL_CHUNK_KEYS = ("finishReason", "finishMessage", "continuationToken")


def reply(draft: Draft, style: Style) -> JsonObject:
    body, usage = compose(draft), style.usage
    candidate = body["candidates"][0]
    if draft.text and draft.signature and not draft.calls:
        candidate["content"]["parts"][-1]["thoughtSignature"] = draft.signature
    if draft.finish == "MAX_TOKENS" and style.is_gemini_4:
        candidate["content"].setdefault("parts", [{"text": ""}])
    if draft.continuation_token:
        candidate["continuationToken"] = draft.continuation_token
    counts = {
        "promptTokenCount": usage.prompt,
        "candidatesTokenCount": usage.output,
        "totalTokenCount": usage.total,
        "promptTokensDetails": [{"modality": "TEXT", "tokenCount": usage.prompt}],
        "thoughtsTokenCount": usage.thoughts,
    }
    if usage.output and (style.vertex or style.is_gemini_4):
        counts["candidatesTokensDetails"] = [{"modality": "TEXT", "tokenCount": usage.output}]
    counts = {key: value for key, value in counts.items() if value}
    if style.vertex:
        created = f"{style.created:%Y-%m-%dT%H:%M:%S.%fZ}"
        return body | {"usageMetadata": counts | {"trafficType": "ON_DEMAND"}, "createTime": created}
    candidate["index"] = 0
    if draft.calls and draft.finish == "STOP":
        candidate["finishMessage"] = "Model generated function call(s)."
    return body | {"usageMetadata": counts | {"serviceTier": "standard"}}


def events(body: JsonObject, style: Style, request: JsonObject) -> list[Json]:
    """Split `body` into chunks. Each call arrives whole, and Gemini 3 closes the stream with an empty text."""
    candidate = body["candidates"][0]
    parts = candidate["content"].get("parts")
    if not parts or parts == [{"text": ""}]:
        return [body]
    calls = [part for part in parts if "text" not in part]
    texts = [part["text"] for part in parts if "text" in part and not part.get("thought")]
    text_parts = [{"text": chunk} for text in texts for chunk in text_chunks(text)]
    signature = {key: value for key, value in parts[-1].items() if key == "thoughtSignature" and not calls}
    if text_parts and not style.is_gemini_3:
        text_parts[0] |= signature
    chunks = [[part] for part in (*(part for part in parts if part.get("thought")), *text_parts)]
    if style.is_gemini_3 or style.vertex:
        chunks += [[call] for call in calls]
    elif calls:
        chunks.append(calls)
    if style.is_gemini_3:
        chunks.append([{"text": "", **signature}])
        candidate = {key: value for key, value in candidate.items() if key != "finishMessage"}
    unfinished = {key: value for key, value in candidate.items() if key not in _FINAL_CHUNK_KEYS}
    return [
        body | {"candidates": [(candidate if chunk is chunks[-1] else unfinished) | _content(chunk)]}
        for chunk in chunks
    ]


def _content(parts: list[Json]) -> JsonObject:
    return {"content": {"parts": parts, "role": "model"}}
