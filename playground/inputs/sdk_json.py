"""The SDK's own objects, dumped or printed, in the form in which it would send them."""

import copy

from playground.core.schema import camel
from playground.core.values import Json, JsonObject, as_object
from playground.doctor.shown_values import Fields

_USER_DATA = (
    *("args", "response", "labels", "partMetadata", "default", "example"),
    *("parametersJsonSchema", "responseJsonSchema", "inputSchema"),
)
_SCHEMAS_BY_NAME = ("properties", "defs", "$defs")
_TOP_LEVEL_CONFIG = ("tools", "toolConfig", "systemInstruction", "safetySettings", "cachedContent", "labels")
_CLIENT_CONFIG = ("httpOptions", "automaticFunctionCalling", "automaticContinuation", "shouldReturnHttpResponse")


def body_from_sdk(fields: JsonObject) -> JsonObject:
    """The body that the SDK would send for these contents and this config."""
    contents = fields["contents"] if isinstance(fields["contents"], list) else [fields["contents"]]
    turns = [{"role": "user", "parts": [{"text": each}]} if isinstance(each, str) else each for each in contents]
    body = {"contents": as_wire(turns)}
    beside_config = {key: fields[key] for key in fields if camel(key) in _TOP_LEVEL_CONFIG}
    config = as_wire(beside_config | as_object(fields["config"]))
    if isinstance(system := config.get("systemInstruction"), str):
        config["systemInstruction"] = {"parts": [{"text": system}]}
    generation = {key: value for key, value in config.items() if key not in _TOP_LEVEL_CONFIG + _CLIENT_CONFIG}
    body |= {key: value for key, value in config.items() if key in _TOP_LEVEL_CONFIG}
    return body | ({"generationConfig": generation} if generation else {})


def as_wire(value: Json, keys_are_names: bool = False) -> Json:
    """Respell the SDK's fields in camelCase, and drop its nulls. The user's own data and names stay as they are.

    A value that was read from a text keeps its lines.
    """
    converted = copy.copy(value)
    if isinstance(value, list):
        converted[:] = map(as_wire, value)
    elif isinstance(value, dict):
        spelled = {key: key if keys_are_names else camel(key.removesuffix("_")) for key in value}
        converted.clear()
        for key, item in value.items():
            field = "" if keys_are_names else spelled[key]
            if item is not None or keys_are_names:
                converted[spelled[key]] = item if field in _USER_DATA else as_wire(item, field in _SCHEMAS_BY_NAME)
        if isinstance(value, Fields):
            converted.lines = {spelled.get(key, key): line for key, line in value.lines.items()}
    return converted
