"""The keys that each object of a generateContent request takes, to tell a stray one from a new one.

`tests/dialects/test_sdk_fields.py` derives the same keys from the installed SDK, and fails if one is missing here.
"""

import difflib
from functools import cache, lru_cache

from playground.core.schema import camel, snake
from playground.core.values import as_object
from playground.dialects.view import Spot, Stray

SERVER_TOOLS = (
    *("googleSearch", "googleMaps", "urlContext", "codeExecution", "fileSearch", "googleSearchRetrieval"),
    *("retrieval", "enterpriseWebSearch", "parallelAiSearch", "exaAiSearch"),
)
_KEYS = {
    "the request": (
        *("contents", "tools", "toolConfig", "systemInstruction", "generationConfig", "safetySettings"),
        *("cachedContent", "labels", "model", "serviceTier", "store", "modelArmorConfig", "cacheControl"),
        *("continuationToken", "outputConfig"),
    ),
    "a tool": ("functionDeclarations", "computerUse", "mcpServers", *SERVER_TOOLS),
    "a declaration": (
        *("name", "description", "parameters", "parametersJsonSchema", "response", "responseJsonSchema", "behavior"),
    ),
    "toolConfig": ("functionCallingConfig", "retrievalConfig", "includeServerSideToolInvocations"),
    "functionCallingConfig": ("mode", "allowedFunctionNames", "streamFunctionCallArguments"),
    "a part": (
        *("text", "thought", "thoughtSignature", "functionCall", "functionResponse", "inlineData", "fileData"),
        *("toolCall", "toolResponse", "executableCode", "codeExecutionResult", "partMetadata", "videoMetadata"),
        *("audioMetadata", "imageMetadata", "speechMetadata", "documentMetadata", "mediaResolution"),
        *("audioTranscription", "mediaProcessing", "spreadsheetMetadata"),
    ),
    "functionCall": ("id", "name", "args", "partialArgs", "willContinue"),
    "functionResponse": ("id", "name", "response", "parts", "willContinue", "scheduling"),
}
# Where a key of another object is often put by mistake. generationConfig has too many keys of its own to list.
_CONFUSED_WITH = {
    "the request": ("toolConfig", "functionCallingConfig"),
    "generationConfig": ("the request", "toolConfig"),
    "toolConfig": ("functionCallingConfig",),
    "a part": ("functionCall", "functionResponse"),
    "functionCall": ("a part",),
}
# What other APIs call them.
_BORROWED = {
    ("a tool", "functions"): "functionDeclarations",
    ("a part", "type"): "",
    ("functionCall", "arguments"): "args",
    ("functionCall", "parameters"): "args",
    ("functionResponse", "content"): "response",
    ("functionResponse", "result"): "response",
    ("functionResponse", "output"): "response",
    ("functionResponse", "toolCallId"): "id",
}


@lru_cache(maxsize=1024)
def _judge(holder: str, key: str) -> tuple[str, str]:
    """What kind of mistake the key is, if we can tell, and what was meant."""
    if (holder, key) in _BORROWED:
        return "borrowed", _BORROWED[holder, key]
    if home := next((other for other in _CONFUSED_WITH.get(holder, ()) if key in _KEYS[other]), ""):
        return "misplaced", home
    close = difflib.get_close_matches(key[:100], _KEYS.get(holder, ()), n=1, cutoff=0.88)
    return ("misspelled", close[0]) if close else ("unknown", "")


@cache
def _spellings(holder: str) -> frozenset[str]:
    return frozenset(spelled for key in _KEYS.get(holder, ()) for spelled in (key, snake(key)))


def strays(holder: str, spot: Spot) -> list[Stray]:
    if _spellings(holder).issuperset(as_object(spot.value)):
        return []
    unknown = ((key, member) for key, member in spot.members() if camel(key) not in _KEYS.get(holder, ()))
    return [Stray(member, key, holder, *_judge(holder, camel(key))) for key, member in unknown]
