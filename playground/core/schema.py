"""Gemini's two schema languages: JSON Schema, and the OpenAPI subset under `parameters`."""

import re
from collections.abc import Callable
from functools import lru_cache

from playground.core.values import Json, JsonObject, as_list, as_object, as_text

SCHEMA_MAPS = ("properties", "$defs", "definitions", "patternProperties")
SCHEMA_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")
SCHEMA_CHILDREN = ("items", "additionalProperties")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_NUMBER = re.compile(r"-?\d{1,18}(\.\d+)?")


@lru_cache(maxsize=1024)
def camel(key: str) -> str:
    return re.sub(r"(?<=[a-z0-9])_([a-z])", lambda match: match[1].upper(), key)


@lru_cache(maxsize=1024)
def snake(key: str) -> str:
    return re.sub(r"[A-Z]", lambda match: "_" + match[0].lower(), key)


def to_json_schema(schema: Json) -> Json:
    """The same constraints as a `parameters` schema, in JSON Schema."""
    if not isinstance(schema, dict):
        return schema
    converted: JsonObject = {}
    for spelled, value in schema.items():
        key = {"ref": "$ref", "defs": "$defs"}.get(spelled) or camel(spelled)
        if (value is None and key != "const") or key in ("nullable", "propertyOrdering"):
            continue
        if key in SCHEMA_MAPS:
            value = {name: to_json_schema(child) for name, child in as_object(value).items()}
        elif key in SCHEMA_LISTS:
            value = [to_json_schema(child) for child in as_list(value)]
        elif key in SCHEMA_CHILDREN:
            value = to_json_schema(value)
        elif key == "type":
            value = [as_text(name).lower() for name in value] if isinstance(value, list) else str(value).lower()
        elif key == "$ref":
            value = as_text(value).replace("#/defs/", "#/$defs/")
        elif key in _COUNTS:
            value = _number(value)  # 64-bit integers travel as text
        converted[key] = value
    if converted.get("type") in ("integer", "number") and "enum" in converted:
        converted["enum"] = [_number(member) for member in as_list(converted["enum"])]
    if schema.get("nullable") is True:
        for key, null in (("enum", None), ("anyOf", {"type": "null"})):
            if key in converted:
                converted[key] = [*as_list(converted[key]), null]
        if isinstance(converted.get("type"), str):
            converted["type"] = [converted["type"], "null"]
    return converted


def _number(value: Json) -> Json:
    if isinstance(value, str) and (match := _NUMBER.fullmatch(value)):
        return float(value) if match[1] else int(value)
    return value


def schema_of(declaration: JsonObject) -> JsonObject:
    """The JSON Schema of a declaration's arguments."""
    if declaration.get("parametersJsonSchema") is not None:
        return as_object(declaration["parametersJsonSchema"])
    return as_object(to_json_schema(declaration.get("parameters"))) or {"type": "object", "properties": {}}


type Pick = Callable[[str, JsonObject, bool], Json]  # given a field's name, its schema and whether it is required


def example(schema: Json, pick: Pick = lambda *_: None) -> Json:
    """What `pick` finds, or else a plain value of the right type, choice and bounds. Patterns are not solved."""
    return _Example(as_object(schema), pick).of(schema, "example", 0)


class _Example:
    _FORMATS = (
        ("date", "2027-01-01"),
        ("date-time", "2027-01-01T12:00:00Z"),
        ("time", "12:00:00"),
        ("email", "user@example.com"),
        ("uri", "https://example.com"),
        ("uuid", "00000000-0000-4000-8000-000000000000"),
    )

    def __init__(self, root: JsonObject, pick: Pick) -> None:
        self._root, self._pick = root, pick
        self._budget = 2000  # a schema may refer to itself

    def of(self, schema: Json, name: str, depth: int, is_required: bool = True) -> Json:
        """None for an optional field for which nothing was picked."""
        schema = as_object(schema)
        self._budget -= 1
        if depth > 20 or self._budget < 0:
            return None
        if "const" not in schema and (picked := self._pick(name, schema, is_required)) is not None:
            return picked
        if is_required and ("const" in schema or schema.get("default") is not None):
            return schema.get("const", schema.get("default"))
        if is_required and (listed := as_list(schema.get("enum")) or as_list(schema.get("examples"))):
            return listed[0]
        if reference := as_text(schema.get("$ref")):
            target = self._root
            for key in reference.split("/")[1:]:
                target = as_object(target.get(key))
            return self.of(target, name, depth + 1, is_required)
        choices = as_list(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"))
        if choices and "properties" not in schema:
            return self.of(choices[0], name, depth + 1, is_required)
        if not is_required:
            return None
        kind = next(iter(as_list(schema.get("type"))), schema.get("type"))
        if kind == "object" or "properties" in schema:
            required = as_list(schema.get("required"))
            properties = as_object(schema.get("properties")).items()
            values = {key: self.of(child, key, depth + 1, key in required) for key, child in properties}
            return {key: value for key, value in values.items() if key in required or value is not None}
        if kind == "array":
            length = min(int(self._bound(schema, "minItems", 1 if depth < 6 else 0)), 100)
            items = as_list(schema.get("prefixItems")) or [schema.get("items")] * length
            return [self.of(item, name, depth + 1) for item in items]
        if kind in ("integer", "number"):
            return self._number(schema, whole=kind == "integer")
        if kind in ("boolean", "null"):
            return False if kind == "boolean" else None
        text = next((sample for form, sample in self._FORMATS if form == schema.get("format")), name)
        text = text.ljust(min(int(self._bound(schema, "minLength", 0)), 1000), "x")
        return text[: int(self._bound(schema, "maxLength", 1000))]

    def _number(self, schema: JsonObject, whole: bool) -> float:
        gap = 1 if whole else 0.001
        low = self._bound(schema, "minimum", self._bound(schema, "exclusiveMinimum", -1e9) + gap)
        high = self._bound(schema, "maximum", self._bound(schema, "exclusiveMaximum", 1e9) - gap)
        value = min(max(self._bound(schema, "multipleOf", 1), low), high)
        return int(value) if whole else value

    @staticmethod
    def _bound(schema: JsonObject, key: str, default: float) -> float:
        value = schema.get(key)
        return value if isinstance(value, int | float) and abs(value) < 1e18 else default
