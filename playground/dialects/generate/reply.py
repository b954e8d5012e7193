"""Reading and composing a generateContent response."""

from playground.core.reading import Call, Piece, Reading, Usage
from playground.core.values import Json, JsonObject, as_count, as_object, compact
from playground.dialects.body_edits import change_at
from playground.dialects.dialect import Draft
from playground.dialects.shared import describe_media
from playground.dialects.view import NOWHERE, Spot

_USAGE = ("prompt", "candidates", "thoughts", "cachedContent", "total")
_SERVER_WORK = {
    "toolCall": "called",
    "toolResponse": "got",
    "executableCode": "ran code",
    "codeExecutionResult": "code gave",
}


def read(body: Json) -> Reading:
    root = Spot(body)
    candidate = next(iter(root.get("candidates").each()), NOWHERE)
    content, feedback, usage = candidate.get("content"), root.get("promptFeedback"), root.get("usageMetadata")
    pieces = tuple(map(_piece, content.get("parts").each()))
    blocked = feedback.get("blockReason")
    finish = blocked or candidate.get("finishReason")
    message = feedback.get("blockReasonMessage") if blocked else candidate.get("finishMessage")
    # Without its role, a content would go back as the user's.
    item = content.value if content.get("role") else as_object(content.value) | {"role": "model"}
    return Reading(
        body=body,
        items=(item,) if pieces else (),
        pieces=pieces,
        finish=finish.text,
        finish_where=finish.where,
        finish_message=message.text,
        prompt_blocked=bool(blocked),
        content_where=candidate.where,
        usage=Usage(*(as_count(usage.get(f"{name}TokenCount").value) for name in _USAGE)),
        model=root.get("modelVersion").text,
        response_id=root.get("responseId").text,
        sources=_sources(candidate),
    )


def _piece(part: Spot) -> Piece:
    signature = part.get("thoughtSignature").text
    if found := part.get("functionCall"):
        args = found.get("args")
        whole = not found.get("willContinue").value
        call = Call(found.get("name").text, args.value if args else {}, found.get("id").text or None, signature, whole)
        return Piece("call", part.where, call.name, signature, call, found.get("name").where)
    if text := part.get("text"):
        return Piece("thought" if part.get("thought").value else "text", part.where, text.text, signature)
    if media := part.get("inlineData") or part.get("fileData"):
        described = media.get("fileUri").text or describe_media(media.get("mimeType").value, media.get("data").value)
        return Piece("media", part.where, described, signature)
    for key, verb in _SERVER_WORK.items():
        if work := part.get(key):
            detail = work.get("args") or work.get("response") or work.get("code") or work.get("output") or work
            words = (work.get("toolType").text, verb, detail.text or compact(detail.value))
            return Piece("server", part.where, " ".join(filter(None, words)), signature)
    return Piece("unknown", part.where, compact(part.value), signature)


def _sources(candidate: Spot) -> tuple[str, ...]:
    chunks = candidate.get("groundingMetadata").get("groundingChunks").each()
    citations = candidate.get("citationMetadata")
    found = [source for chunk in chunks for _, source in chunk.members()]
    found += citations.get("citations").each() + citations.get("citationSources").each()
    found += candidate.get("urlContextMetadata").get("urlMetadata").each()
    lines = (f"{each.get('title').text} {(each.get('uri') or each.get('retrievedUrl')).text}" for each in found)
    return tuple(dict.fromkeys(line.strip() for line in lines if line.strip()))


def compose(draft: Draft) -> JsonObject:
    parts: list[JsonObject] = [{"text": draft.thought, "thought": True}] if draft.thought else []
    parts += [{"text": draft.text}] if draft.text else []
    for position, call in enumerate(draft.calls):
        identity = {} if call.id is None else {"id": call.id}
        signed = {"thoughtSignature": draft.signature} if draft.signature and position == 0 else {}
        parts.append({"functionCall": identity | {"name": call.name, "args": call.args}, **signed})
    content = {"role": "model", "parts": parts} if parts else {"role": "model"}
    metadata = {"modelVersion": draft.model, "responseId": draft.response_id}
    candidates = [{"content": content, "finishReason": draft.finish}]
    return {"candidates": candidates} | {key: value for key, value in metadata.items() if value}


def revise_call(body: Json, where: str, args: JsonObject) -> Json:
    """The response with other arguments in one call, and everything else as it was."""

    def revise(part: JsonObject) -> JsonObject:
        key = "functionCall" if part.get("functionCall") is not None else "function_call"
        return part | {key: as_object(part[key]) | {"args": args}}

    return change_at(body, where, revise)
