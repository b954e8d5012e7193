"""Building a generateContent request."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import Any

from playground.core.kinds import Mode
from playground.core.models import bare
from playground.core.reading import Call
from playground.core.schema import camel
from playground.core.settings import BUILTINS, thinking_budget
from playground.core.steps import Media, Prompt, Result
from playground.core.values import Json, JsonObject
from playground.dialects.body_edits import put
from playground.dialects.shared import differs
from playground.dialects.view import Setup, Spot

_OURS = {"functionDeclarations", *map(camel, BUILTINS)}
FIELDS: Mapping[str, Mapping[str, type]] = {
    "": {
        **dict.fromkeys(("generationConfig", "toolConfig", "labels", "modelArmorConfig", "cacheControl"), dict),
        **dict.fromkeys(("safetySettings", "cachedContent", "serviceTier", "store"), object),
    },
    "generationConfig": {
        **dict.fromkeys(("temperature", "topP", "topK", "seed", "candidateCount", "maxOutputTokens"), Real),
        **dict.fromkeys(("presencePenalty", "frequencyPenalty", "logprobs"), Real),
        **dict.fromkeys(("responseLogprobs", "responseMimeType", "mediaResolution"), object),
        **dict.fromkeys(("stopSequences", "responseModalities"), list),
        **dict.fromkeys(("audioTimestamp", "enableEnhancedCivicAnswers"), object),
        **dict.fromkeys(("thinkingConfig", "responseSchema", "responseJsonSchema", "responseFormat"), dict),
        **dict.fromkeys(("speechConfig", "imageConfig", "routingConfig", "modelSelectionConfig"), dict),
    },
    "generationConfig.thinkingConfig": dict.fromkeys(("includeThoughts", "thinkingBudget", "thinkingLevel"), object),
    "toolConfig": {"retrievalConfig": dict, "includeServerSideToolInvocations": object},
}


def path(model: str, stream: bool, vertex: bool) -> str:
    prefix = "/v1beta1/publishers/google" if vertex else "/v1beta"
    return f"{prefix}/models/{bare(model)}:" + ("streamGenerateContent?alt=sse" if stream else "generateContent")


def route(path: str, body: JsonObject) -> tuple[str, bool] | None:
    found = re.search(r"/([^/:]+):(generateContent|streamGenerateContent)$", path)
    return (found[1], found[2].startswith("stream")) if found else None


async def call_sdk(client: Any, model: str, stream: bool) -> None:
    config = {"automatic_function_calling": {"disable": True}, "automatic_continuation": False}
    if not stream:
        await client.models.generate_content(model=model, contents="", config=config)
        return
    async for _ in await client.models.generate_content_stream(model=model, contents="", config=config):
        pass


def _inline(media: Media) -> JsonObject:
    return {"inlineData": {"mimeType": media.mime_type, "data": media.data}}


def turn_items(role: str, parts: list[Json]) -> list[JsonObject]:
    return [{"role": role, "parts": parts}] if parts else []


def prompt_items(prompt: Prompt, model: str = "") -> list[JsonObject]:
    text = [{"text": prompt.text}] if prompt.text or not prompt.media else []
    return turn_items("user", [*map(_inline, prompt.media), *text])


def result_part(call: Call, result: Result) -> JsonObject:
    response: JsonObject = {} if call.id is None else {"id": call.id}
    response |= {"name": call.name, "response": result.response}
    if result.media:
        response["parts"] = [_inline(media) for media in result.media]
    return {"functionResponse": response}


def apply(body: JsonObject, old: Setup | None, new: Setup) -> JsonObject:
    """Rewrite the aspects that differ between the setups, and leave the rest of the body as it is."""
    if differs(old, new, "system"):
        body = put(body, "systemInstruction", {"parts": [{"text": new.system}]} if new.system else None)
    if differs(old, new, "declarations", "builtins"):
        body = _with_tools(body, new)
    if differs(old, new, "mode", "allowed", "stream_args", "builtins") or (
        old and bool(old.declarations) != bool(new.declarations)
    ):
        body = put(body, "toolConfig.functionCallingConfig", _calling_config(new))
    if differs(old, new, "max_output"):
        body = put(body, "generationConfig.maxOutputTokens", new.max_output or None)
    if differs(old, new, "thinking"):
        budget = thinking_budget(new.thinking)
        level = new.thinking.upper() if new.thinking and budget is None else None
        body = put(body, "generationConfig.thinkingConfig.thinkingBudget", budget)
        body = put(body, "generationConfig.thinkingConfig.thinkingLevel", level)
    if differs(old, new, "thoughts"):
        body = put(body, "generationConfig.thinkingConfig.includeThoughts", new.thoughts or None)
    return body


def _with_tools(body: JsonObject, setup: Setup) -> JsonObject:
    tools: list[JsonObject] = [{"functionDeclarations": list(setup.declarations)}] if setup.declarations else []
    present = [member for entry in Spot(body).get("tools").each() for member in entry.members()]
    options = {camel(key): spot.value for key, spot in present}
    tools += [{camel(name): options.get(camel(name), {})} for name in setup.builtins]
    tools += [{key: spot.value} for key, spot in present if camel(key) not in _OURS]
    mixed = bool(setup.declarations) and len(tools) > 1
    return put(put(body, "tools", tools or None), "toolConfig.includeServerSideToolInvocations", mixed or None)


def _calling_config(setup: Setup) -> JsonObject | None:
    if not setup.declarations:
        return None
    # Beside built-in tools AUTO is unsupported, and the server's own default takes its place.
    config: JsonObject = {} if setup.builtins and setup.mode == Mode.AUTO else {"mode": setup.mode}
    if setup.allowed:
        config["allowedFunctionNames"] = list(setup.allowed)
    if setup.stream_args:
        config["streamFunctionCallArguments"] = True
    return config or None
