"""Reading and composing an Interactions response."""

from playground.core.reading import Call, Piece, Reading, Usage
from playground.core.values import Json, JsonObject, as_count, compact
from playground.dialects.body_edits import merge_at
from playground.dialects.dialect import Draft
from playground.dialects.shared import describe_media
from playground.dialects.view import Spot

_USAGE = ("total_input", "total_output", "total_thought", "total_cached", "total")


def read(body: Json) -> Reading:
    root = Spot(body)
    steps, status = root.get("steps").each(), root.get("status")
    contents = [content for step in steps for content in step.get("content").each()]
    notes = [note for content in contents for note in content.get("annotations").each()]
    sources = (f"{(note.get('title') or note.get('name')).text} {note.get('url').text}".strip() for note in notes)
    errors = root.get("errors").each() + [step.get("error") for step in steps]
    return Reading(
        body=body,
        items=tuple(step.value for step in steps),
        pieces=tuple(piece for step in steps for piece in _pieces(step)),
        finish=status.text,
        finish_where=status.where,
        finish_message=" ".join(filter(None, (error.get("message").text for error in errors))),
        content_where=root.get("steps").where or status.where,
        usage=Usage(*(as_count(root.get("usage").get(f"{name}_tokens").value) for name in _USAGE)),
        model=root.get("model").text,
        response_id=root.get("id").text,
        sources=tuple(dict.fromkeys(filter(None, sources))),
    )


def _pieces(step: Spot) -> list[Piece]:
    kind, signature = step.get("type").text, step.get("signature").text
    if kind == "function_call":
        args = step.get("arguments")
        whole = not isinstance(args.value, str)  # the joiner leaves unfinished arguments as text
        call = Call(step.get("name").text, args.value if args else {}, step.get("id").text or None, signature, whole)
        return [Piece("call", step.where, call.name, signature, call, step.get("name").where)]
    if kind == "thought":
        summary = "".join(content.get("text").text for content in step.get("summary").each())
        return [Piece("thought", step.where, summary, signature)]
    if kind == "model_output":
        return [_content(content) for content in step.get("content").each()]
    if kind.endswith(("_call", "_result")):
        detail = step.get("arguments") or step.get("result") or step
        return [Piece("server", step.where, f"{kind} {compact(detail.value)}", signature)]
    return [Piece("unknown", step.where, compact(step.value), signature)]


def _content(content: Spot) -> Piece:
    if content.get("type").text == "text":
        return Piece("text", content.where, content.get("text").text)
    if mime_type := content.get("mimeType"):
        described = content.get("uri").text or describe_media(mime_type.value, content.get("data").value)
        return Piece("media", content.where, described)
    return Piece("unknown", content.where, compact(content.value))


def compose(draft: Draft) -> JsonObject:
    """The draft's finish reason becomes this API's nearest status."""
    steps: list[JsonObject] = []
    if draft.thought or (draft.signature and draft.calls):
        summary = {"summary": [{"type": "text", "text": draft.thought}]} if draft.thought else {}
        steps.append({"type": "thought", **({"signature": draft.signature} if draft.signature else {}), **summary})
    if draft.text:
        steps.append({"type": "model_output", "content": [{"type": "text", "text": draft.text}]})
    steps += [
        {"type": "function_call", "id": call.id, "name": call.name, "arguments": call.args} for call in draft.calls
    ]
    statuses = {
        "STOP": "requires_action" if draft.calls else "completed",
        "MAX_TOKENS": "incomplete",
        "CONTINUATION": "requires_continuation",
    }
    metadata = {key: value for key, value in (("id", draft.response_id), ("model", draft.model)) if value}
    body = {**metadata, "object": "interaction", "status": statuses.get(draft.finish, "failed"), "steps": steps}
    return (
        body
        if draft.finish in statuses
        else body | {"errors": [{"code": draft.finish.lower(), "message": draft.finish}]}
    )


def revise_call(body: Json, where: str, args: JsonObject) -> Json:
    """The response with other arguments in one call, and everything else as it was."""
    return merge_at(body, where, {"arguments": args})
