"""Reading and composing a chat completions response."""

import re
from contextlib import suppress

from playground.core.endings import FINISH_REASONS
from playground.core.reading import Call, Piece, Reading, Usage
from playground.core.values import Json, JsonObject, as_count, as_object, canonical, compact, parse_json, sha256_hex
from playground.dialects.body_edits import merge_at
from playground.dialects.dialect import Draft
from playground.dialects.view import NOWHERE, Spot
from playground.errors import InputError

_THOUGHT = re.compile(r"\s*<thought>(.*?)(?:</thought>|\Z)", re.DOTALL)
_FINISHES = {"MAX_TOKENS": "length", "SAFETY": "content_filter"}


def signed(signature: str) -> JsonObject:
    return {"extra_content": {"google": {"thought_signature": signature}}}


def signature_of(holder: Spot, message: Spot = NOWHERE) -> Spot:
    """Where Google puts it, or else LiteLLM, or else OpenRouter."""
    id, details = holder.get("id").value, message.get("reasoningDetails").each()
    in_id = holder.get("id").text.partition("__thought__")[2]
    return (
        holder.get("extraContent").get("google").get("thoughtSignature")
        or holder.get("providerSpecificFields").get("thoughtSignature")
        or next((each.get("data") for each in details if each.get("id").value == id and each.get("data")), NOWHERE)
        or Spot(in_id or None, holder.get("id").where if in_id else holder.where)
    )


def decoded(text: Spot) -> Spot:
    """Arguments and results are JSON text. What is not valid JSON stays text."""
    with suppress(InputError):
        if isinstance(text.value, str):
            return Spot(parse_json(text.value) if text.value.strip() else {}, text.where)
    return text


def read(body: Json) -> Reading:
    root = Spot(body)
    choice = next(iter(root.get("choices").each()), NOWHERE)
    message, finish, usage = choice.get("message"), choice.get("finishReason"), root.get("usage")
    calls = list(zip(message.get("toolCalls").each(), _ids(message, root.get("id").text), strict=True))
    pieces = [*_words(message), *(_call(each, message, id) for each, id in calls)]
    item = {"role": "assistant"} | as_object(message.value)
    if calls:
        item["tool_calls"] = [as_object(each.value) | {"id": id} for each, id in calls]
    prompt, output, total = (as_count(usage.get(f"{name}_tokens").value) for name in ("prompt", "completion", "total"))
    cached = as_count(usage.get("promptTokensDetails").get("cachedTokens").value)
    # Google's own reason can come inside free text, as in "function_call_filter: MALFORMED_FUNCTION_CALL".
    inner = finish.text.rpartition(" ")[2]
    return Reading(
        body=body,
        items=(item,) if pieces else (),
        pieces=tuple(pieces),
        finish=inner if inner in FINISH_REASONS else finish.text,
        finish_where=finish.where,
        finish_message=message.get("refusal").text,
        content_where=choice.where,
        usage=Usage(prompt, output, max(total - prompt - output, 0), cached, total),
        model=root.get("model").text,
        response_id=root.get("id").text,
    )


def _ids(message: Spot, response_id: str) -> list[str]:
    """A result must name its call, so a call with no id of its own is given one, which says that it was made."""
    ids: dict[str, None] = {}
    for position, call in enumerate(message.get("toolCalls").each()):
        id = call.get("id").text
        if not id or id in ids:
            id = f"made_{sha256_hex(canonical([response_id, position, call.value]).encode())[:8]}"
        ids[id] = None
    return list(ids)


def _words(message: Spot) -> list[Piece]:
    content, reasoning = message.get("content"), message.get("reasoning") or message.get("reasoningContent")
    text = content.text or "".join(each.get("text").text for each in content.each())
    pieces = [Piece("thought", reasoning.where, reasoning.text)] if reasoning.text else []
    if thought := _THOUGHT.match(text):
        pieces.append(Piece("thought", content.where, thought[1]))
        text = text[thought.end() :]
    return [*pieces, Piece("text", content.where, text, signature_of(message).text)] if text else pieces


def _call(spot: Spot, message: Spot, id: str) -> Piece:
    function, signature = spot.get("function"), signature_of(spot, message).text
    args = decoded(function.get("arguments"))
    call = Call(function.get("name").text, args.value if args else {}, id, signature)
    return Piece("call", spot.where, call.name, signature, call, function.get("name").where)


def compose(draft: Draft) -> JsonObject:
    text = (f"<thought>{draft.thought}</thought>" if draft.thought else "") + draft.text
    calls = [
        {"id": call.id or "", "type": "function", "function": {"name": call.name, "arguments": compact(call.args)}}
        | (signed(draft.signature) if draft.signature and position == 0 else {})
        for position, call in enumerate(draft.calls)
    ]
    message = {"role": "assistant", **({"content": text} if text else {}), **({"tool_calls": calls} if calls else {})}
    finishes = _FINISHES | {"STOP": "tool_calls" if calls else "stop"}
    finish = finishes.get(draft.finish, f"function_call_filter: {draft.finish}")
    choice = {"index": 0, "message": message, "finish_reason": finish}
    metadata = {key: value for key, value in (("id", draft.response_id), ("model", draft.model)) if value}
    return {**metadata, "object": "chat.completion", "choices": [choice]}


def revise_call(body: Json, where: str, args: JsonObject) -> Json:
    """The response with other arguments in one call, and everything else as it was."""
    return merge_at(body, f"{where}/function", {"arguments": compact(args)})
