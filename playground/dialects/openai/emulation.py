"""A chat completions reply as Gemini's endpoint is reported to write it."""

from playground.core.values import Json, JsonObject, as_object
from playground.dialects.dialect import Draft, Style
from playground.dialects.openai.reply import compose
from playground.dialects.shared import text_chunks


def reply(draft: Draft, style: Style) -> JsonObject:
    usage = style.usage  # Gemini counts thinking in the total alone
    counts = {"completion_tokens": usage.output, "prompt_tokens": usage.prompt, "total_tokens": usage.total}
    return compose(draft) | {"created": int(style.created.timestamp()), "usage": counts}


def events(body: JsonObject, style: Style, request: JsonObject) -> list[Json]:
    """Each call comes whole."""
    choice = body["choices"][0]
    text, calls = choice["message"].get("content"), choice["message"].get("tool_calls")
    deltas: list[JsonObject] = [{"content": chunk} for chunk in text_chunks(text)] if text else []
    deltas += [{"tool_calls": [call | {"index": index} for index, call in enumerate(calls)]}] if calls else []
    head = {key: value for key, value in body.items() if key != "usage"} | {"object": "chat.completion.chunk"}
    stream: list[Json] = [
        head | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]} for delta in deltas or [{}]
    ]
    stream[-1]["choices"][0]["finish_reason"] = choice["finish_reason"]
    if as_object(request.get("stream_options")).get("include_usage"):
        stream[-1]["usage"] = body["usage"]
    return stream
