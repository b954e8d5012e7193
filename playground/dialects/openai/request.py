"""Building a chat completions request."""

from collections.abc import Mapping
from numbers import Real

from playground.core.kinds import Mode
from playground.core.reading import Call
from playground.core.schema import snake
from playground.core.settings import thinking_budget
from playground.core.steps import Media, Prompt, Result
from playground.core.values import Json, JsonObject, as_list, as_text, compact
from playground.dialects.body_edits import put
from playground.dialects.openai.survey import CHOICES, preamble
from playground.dialects.shared import as_function, differs
from playground.dialects.view import Setup

FIELDS: Mapping[str, Mapping[str, type]] = {
    "": {
        **dict.fromkeys(("generationConfig", "responseFormat", "streamOptions", "extraBody"), dict),
        **dict.fromkeys(("temperature", "topP", "seed", "n", "presencePenalty", "frequencyPenalty"), Real),
        **dict.fromkeys(("stop", "user", "serviceTier", "parallelToolCalls"), object),
    },
    "generationConfig": dict.fromkeys(("temperature", "topP", "seed", "presencePenalty", "frequencyPenalty"), Real),
}
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mpeg": "mp3", "audio/mp3": "mp3"}


def spelled(path: str) -> str:
    """The sampling settings stand at the top here, in snake_case."""
    return snake(path.removeprefix("generationConfig."))


def path(model: str, stream: bool, vertex: bool) -> str:
    return "/v1beta/openai/chat/completions"


def route(path: str, body: JsonObject) -> tuple[str, bool] | None:
    return (as_text(body.get("model")), body.get("stream") is True) if path.endswith("/chat/completions") else None


def turn_items(role: str, parts: list[Json]) -> list[JsonObject]:
    """Each result is a message of its own."""
    is_content = bool(parts) and "role" not in parts[0]
    return [{"role": role, "content": parts}] if is_content else parts


def _content(media: Media, model: str) -> JsonObject:
    """Gemini refuses a `file` part and takes any media as an image's URL. With OpenAI it is the other way round."""
    url = f"data:{media.mime_type};base64,{media.data}"
    if audio := _AUDIO_FORMATS.get(media.mime_type):
        return {"type": "input_audio", "input_audio": {"data": media.data, "format": audio}}
    if media.mime_type.startswith("image/") or "gemini" in model:
        return {"type": "image_url", "image_url": {"url": url}}
    return {"type": "file", "file": {"filename": media.name or "attachment", "file_data": url}}


def prompt_items(prompt: Prompt, model: str = "") -> list[JsonObject]:
    text = [{"type": "text", "text": prompt.text}] if prompt.text else []
    media = [_content(each, model) for each in prompt.media]
    return [{"role": "user", "content": [*media, *text] if media else prompt.text}]


def result_part(call: Call, result: Result) -> JsonObject:
    """A result can only be text here, so any media beside it is left out."""
    return {"role": "tool", "tool_call_id": call.id, "content": compact(result.response)}


def apply(body: JsonObject, old: Setup | None, new: Setup) -> JsonObject:
    """Rewrite the aspects that differ between the setups, and leave the rest of the body as it is."""
    if differs(old, new, "model"):
        body = put(body, "model", new.model)
    if differs(old, new, "system"):
        rest = as_list(body.get("messages"))[len(preamble(body)) :]
        body = put(body, "messages", ([{"role": "system", "content": new.system}] if new.system else []) + rest or None)
    if differs(old, new, "declarations", "mode", "allowed", "local"):
        tools = _tools(new)
        body = put(put(body, "tools", tools or None), "tool_choice", _tool_choice(new) if tools else None)
    if differs(old, new, "thinking"):
        budget = thinking_budget(new.thinking)
        body = put(body, "reasoning_effort", "none" if budget == 0 else None if budget else new.thinking or None)
        body = put(body, "extra_body.google.thinking_config.thinking_budget", budget or None)
    if differs(old, new, "max_output"):
        key = "max_completion_tokens" if "max_completion_tokens" in body else "max_tokens"
        body = put(body, key, new.max_output or None)
    if differs(old, new, "stream"):
        body = put(body, "stream", new.stream or None)
        body = put(body, "stream_options", {"include_usage": True} if new.stream else None)
    return body


def _tools(setup: Setup) -> list[Json]:
    """`tool_choice` can name one function only, and Ollama ignores it. Then the choice is made by what is declared."""
    if setup.local and setup.mode == Mode.NONE:
        return []
    narrows = len(setup.allowed) > 1 or (setup.allowed and (setup.local or setup.mode != Mode.ANY))
    offered = (each for each in setup.declarations if not narrows or each.get("name") in setup.allowed)
    return [{"type": "function", "function": as_function(each)} for each in offered]


def _tool_choice(setup: Setup) -> Json:
    if setup.mode == Mode.ANY and len(setup.allowed) == 1:
        return {"type": "function", "function": {"name": setup.allowed[0]}}
    return next(choice for choice, mode in CHOICES.items() if mode == setup.mode)
