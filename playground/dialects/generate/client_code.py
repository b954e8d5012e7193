"""An exported program builds the SDK's own types for generateContent. Only what the SDK has no field for stays raw."""

import base64
import enum
import warnings
from typing import Any

import pydantic
from google.genai import types

from playground.core.literals import Name, call_of, literal
from playground.core.reading import Reading
from playground.core.schema import snake
from playground.core.state import Turn
from playground.core.values import Json, JsonObject, as_list, as_object
from playground.dialects.client_code import Arguments, ClientCode, one_on_each_line

# The SDK has these fields, but refuses to send them to the Developer API.
_VERTEX_ONLY = {"labels", "model_armor_config", "routing_config", "model_selection_config", "audio_timestamp"}
_FIRST = ("name", "description")  # the SDK orders its fields otherwise


class Code(ClientCode):
    request_error = "errors.APIError"
    can_stream = True
    config_annotation = injected_annotation = ""
    sdk_method, reply_type = "models.generate_content", "types.GenerateContentResponse"

    def arguments(self, envelope: JsonObject) -> Arguments:
        """Turn each field into one of the SDK's objects, or leave it in `extra_body` if the SDK has no type for it."""
        fields = [([key], value) for key, value in envelope.items() if key not in ("model", "generationConfig")]
        fields += [
            (["generationConfig", key], each) for key, each in as_object(envelope.get("generationConfig")).items()
        ]
        named, extra_body = arguments = Arguments({}, {})
        for (*parents, key), value in fields:
            name = snake(key)
            if name == "tool_config":
                value = _without_streamed_arguments(value)
            typed = _validated(types.GenerateContentConfig, {name: value}) if name != "http_options" else None
            if typed and (self.vertex or name not in _VERTEX_ONLY):
                named[name] = getattr(typed, name)
            else:
                (extra_body.setdefault(parents[0], {}) if parents else extra_body)[key] = value
        return arguments

    def recorded(self, reading: Reading) -> str:
        content = f'{{"role": "model", "parts": {one_on_each_line(_parts_of(list(reading.items)))}}}'
        return f'{{"candidates": [{{"finishReason": {literal(reading.finish or "STOP")}, "content": {content}}}]}}'

    def source_of(self, value: Any) -> Any:
        if isinstance(value, pydantic.BaseModel):
            names = (name for name in (*_FIRST, *type(value).model_fields) if name in value.model_fields_set)
            members = {name: self.source_of(getattr(value, name)) for name in names}
            return call_of(f"types.{type(value).__name__}", members)
        if isinstance(value, enum.Enum):
            return Name(f"types.{type(value).__name__}.{value.name}")
        if isinstance(value, bytes):
            return Name(f'base64.b64decode("{base64.b64encode(value).decode()}")')
        return super().source_of(value)

    def history(self, items: list[Json]) -> list[Any]:
        """An item stays a dict if the SDK's types cannot hold it."""
        contents = (_validated(types.Content, item) if isinstance(item, dict) else None for item in items)
        return [item if each is None else self.source_of(each) for item, each in zip(items, contents, strict=True)]

    def history_type(self, items: list[Any]) -> str:
        return "list[types.Content]" if all(isinstance(item, Name) for item in items) else "list[Any]"

    def injected(self, items: list[Json]) -> Any:
        return self.history(items)[0]

    def loses_fields(self, items: list[Json]) -> bool:
        return any(_validated(types.Part, part) is None for part in _parts_of(items))

    def declarations(self, arguments: Arguments) -> list[Json]:
        return next(filter(None, map(_declarations_of, arguments.named.get("tools") or ())), [])

    def written(self, arguments: Arguments, declarations: list[Json]) -> dict[str, Any]:
        written: dict[str, Any] = self.source_of(arguments.named)
        for position, tool in enumerate(arguments.named.get("tools") or ()):
            if tool.model_fields_set == {"function_declarations"} and _declarations_of(tool) == declarations:
                written["tools"][position] = Name("types.Tool(function_declarations=DECLARATIONS)")
        if arguments.extra_body:
            written["http_options"] = call_of("types.HttpOptions", {"extra_body": arguments.extra_body})
        return written

    def config(self, written: dict[str, Any]) -> Any:
        by_hand = Name("types.AutomaticFunctionCallingConfig(disable=True)")
        extras = {"automatic_function_calling": by_hand, "automatic_continuation": False}
        return call_of("types.GenerateContentConfig", written | extras)

    def changed_config(self, changes: dict[str, Any], whole: dict[str, Any]) -> str:
        return f"CONFIG.model_copy(update={literal(changes)})"

    def config_data(self, envelope: JsonObject) -> JsonObject:
        named, extra_body = self.arguments(envelope)
        typed = types.GenerateContentConfig(**named, automatic_continuation=False)
        typed.automatic_function_calling = types.AutomaticFunctionCallingConfig(disable=True)
        typed.http_options = types.HttpOptions(extra_body=extra_body) if extra_body else None
        return typed.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_defaults=True)

    def finishes(self, turns: list[Turn]) -> list[str]:
        """The finish reasons that the script accepts. With any other, the calls of a reply must not run."""
        return list(dict.fromkeys(["STOP", *filter(None, (turn.reply.reading.finish for turn in turns))]))

    def joins_text(self, turns: list[Turn]) -> bool:
        """Whether text that arrived in pieces was sent back, since the session joined it first."""
        return any(_text_parts(turn.reply.events) > _text_parts([turn.reply.reading.body]) for turn in turns[:-1])


def _validated(kind: type[pydantic.BaseModel], value: Json) -> Any:
    """Returns None if the SDK would refuse it, or warn of an unknown value."""
    with warnings.catch_warnings(action="error"):
        try:
            return kind.model_validate(value)
        except ValueError, TypeError, AttributeError, UserWarning:
            return None


def _declarations_of(tool: types.Tool) -> list[Json]:
    """The tool's declarations, as dicts in the form that the SDK's documentation uses."""
    dumped = (each.model_dump(mode="json", exclude_unset=True) for each in tool.function_declarations or ())
    return [{key: fields[key] for key in _FIRST if key in fields} | fields for fields in dumped]


def _without_streamed_arguments(tool_config: Json) -> Json:
    """Switch streamed arguments off, since a short script should not have to join them. The call is the same."""
    calling = as_object(as_object(tool_config).get("functionCallingConfig"))
    kept = {key: value for key, value in calling.items() if key != "streamFunctionCallArguments"}
    return tool_config | {"functionCallingConfig": kept} if calling else tool_config


def _parts_of(contents: list[Json]) -> list[Json]:
    return [part for content in contents for part in as_list(as_object(content).get("parts"))]


def _text_parts(bodies: list[Json] | None) -> int:
    candidates = (each for body in bodies or () for each in as_list(as_object(body).get("candidates"))[:1])
    parts = _parts_of([as_object(each).get("content") for each in candidates])
    return sum(bool(as_object(part).get("text")) for part in parts)
