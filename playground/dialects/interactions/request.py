"""Building an Interactions request."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from playground.core.kinds import Mode
from playground.core.reading import Call
from playground.core.schema import snake
from playground.core.settings import BUILTINS, THINKING_LEVELS
from playground.core.steps import Media, Prompt, Result
from playground.core.values import Json, JsonObject, as_text, compact
from playground.dialects.body_edits import put
from playground.dialects.interactions.survey import find_tool_changes
from playground.dialects.shared import as_function, differs
from playground.dialects.view import Setup, Spot

FIELDS: Mapping[str, Mapping[str, type]] = {
    "": {
        **dict.fromkeys(("generationConfig", "labels", "responseFormat", "cacheControl", "environment"), dict),
        **dict.fromkeys(("safetySettings", "cachedContent", "serviceTier", "responseMimeType"), object),
        "responseModalities": object,
    },
    "generationConfig": {
        **dict.fromkeys(("temperature", "topP", "seed", "maxOutputTokens"), Real),
        "stopSequences": list,
        **dict.fromkeys(("thinkingLevel", "thinkingSummaries"), object),
        **dict.fromkeys(("speechConfig", "imageConfig", "audioConfig", "videoConfig"), dict),
    },
}


def spelled(path: str) -> str:
    """This API writes its fields in snake_case. A label's name is the user's own."""
    return path if path.startswith("labels.") else snake(path)


def path(model: str, stream: bool, vertex: bool) -> str:
    return "/v1beta1/interactions" if vertex else "/v1beta/interactions"


def route(path: str, body: JsonObject) -> tuple[str, bool] | None:
    return (as_text(body.get("model")), body.get("stream") is True) if path.endswith("/interactions") else None


async def call_sdk(client: Any, model: str, stream: bool) -> None:
    await client.interactions.create(model=model, input="", automatic_continuation=False)


def _content(media: Media) -> JsonObject:
    kind = "image" if media.mime_type.startswith("image/") else "document"
    return {"type": kind, "mime_type": media.mime_type, "data": media.data}


def turn_items(role: str, parts: list[Json]) -> list[JsonObject]:
    return parts  # steps stand directly in the input


def prompt_items(prompt: Prompt, model: str = "") -> list[JsonObject]:
    text = [{"type": "text", "text": prompt.text}] if prompt.text or not prompt.media else []
    return [{"type": "user_input", "content": [*map(_content, prompt.media), *text]}]


def result_part(call: Call, result: Result) -> JsonObject:
    value: Json = result.response
    if result.media:
        value = [{"type": "text", "text": compact(result.response)}, *map(_content, result.media)]
    step = {"type": "function_result", "call_id": call.id, "name": call.name, "result": value}
    return step | {"is_error": True} if result.failed else step


def apply(body: JsonObject, old: Setup | None, new: Setup) -> JsonObject:
    """Rewrite the aspects that differ between the setups, and leave the rest of the body as it is."""
    if differs(old, new, "model"):
        body = put(body, "model", new.model)
    if differs(old, new, "system"):
        body = put(body, "system_instruction", new.system or None)
    if differs(old, new, "declarations", "builtins"):
        body = put(body, "tools", _tools(body, new) or None)
    if differs(old, new, "mode", "allowed", "builtins") or (old and bool(old.declarations) != bool(new.declarations)):
        body = put(body, "generation_config.tool_choice", _tool_choice(new))
    aspects = {
        "max_output": ("generation_config.max_output_tokens", new.max_output or None),
        "thinking": ("generation_config.thinking_level", new.thinking if new.thinking in THINKING_LEVELS else None),
        "thoughts": ("generation_config.thinking_summaries", "auto" if new.thoughts else None),
        "stream_args": ("generation_config.stream_function_call_arguments", new.stream_args or None),
        "stateful": ("store", new.stateful),
        "stream": ("stream", new.stream or None),
    }
    for aspect, (place, value) in aspects.items():
        if differs(old, new, aspect):
            body = put(body, place, value)
    return body


def _tools(body: JsonObject, setup: Setup) -> list[Json]:
    added_names = {
        tool.get("name").text for step in find_tool_changes(Spot(body)) for tool in step.get("addedTools").each()
    }
    top_level = (
        declaration for declaration in setup.declarations if as_text(declaration.get("name")) not in added_names
    )
    tools: list[Json] = [{"type": "function", **as_function(declaration)} for declaration in top_level]
    present = [(entry.get("type").text, entry.value) for entry in Spot(body).get("tools").each()]
    tools += [dict(present).get(name, {"type": name}) for name in setup.builtins]
    return tools + [entry for kind, entry in present if kind not in ("function", *BUILTINS)]


def _tool_choice(setup: Setup) -> Json:
    if not setup.declarations or (setup.builtins and setup.mode == Mode.AUTO):
        return None
    if setup.allowed:
        return {"allowed_tools": {"mode": setup.mode.lower(), "tools": list(setup.allowed)}}
    return setup.mode.lower()
