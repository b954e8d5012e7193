"""The schemas with which exported code validates calls, since it cannot depend on a JSON Schema library."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from playground.core.kinds import Mode, Origin
from playground.core.state import State
from playground.core.steps import Tool
from playground.core.validation import close_schema
from playground.core.values import Json, JsonObject, as_list, as_object, as_text, canonical
from playground.export.plan import Plan

_NUMBER = 'kind in ("int", "float")'
# For each keyword: the type of its `rule`, and the exported condition under which `value` violates it.
_ASSERTIONS: dict[str, tuple[type | tuple[type, ...], str]] = {
    "type": ((str, list), "kind not in rule"),
    "enum": (list, "value not in rule"),
    "required": (list, 'kind == "dict" and set(rule) - set(value)'),
    "minimum": ((int, float), f"{_NUMBER} and value < rule"),
    "maximum": ((int, float), f"{_NUMBER} and value > rule"),
    "exclusiveMinimum": ((int, float), f"{_NUMBER} and value <= rule"),
    "exclusiveMaximum": ((int, float), f"{_NUMBER} and value >= rule"),
    "multipleOf": ((int, float), f"{_NUMBER} and (not rule or value / rule % 1)"),
    "minLength": ((int, float), 'kind == "str" and len(value) < rule'),
    "maxLength": ((int, float), 'kind == "str" and len(value) > rule'),
    "pattern": (str, 'kind == "str" and not re.search(rule, value)'),
    "minItems": ((int, float), 'kind == "list" and len(value) < rule'),
    "maxItems": ((int, float), 'kind == "list" and len(value) > rule'),
    "uniqueItems": (bool, 'kind == "list" and rule and any(value.count(item) > 1 for item in value)'),
    "minProperties": ((int, float), 'kind == "dict" and len(value) < rule'),
    "maxProperties": ((int, float), 'kind == "dict" and len(value) > rule'),
    "anyOf": (list, "all(any(find_errors(value, option, path)) for option in rule)"),
    "oneOf": (list, "sum(not any(find_errors(value, option, path)) for option in rule) != 1"),
    "not": ((dict, bool), "not any(find_errors(value, rule, path))"),
}
_SCHEMA_KEYWORDS = ("items", "additionalProperties", "propertyNames", "not", "if", "then", "else")
_LIST_KEYWORDS = ("anyOf", "oneOf", "allOf", "prefixItems")
_UNSUPPORTED_KEYWORDS = (
    *("unevaluatedProperties", "unevaluatedItems", "dependentRequired", "dependentSchemas"),
    *("contains", "$dynamicRef"),
)
_PYTHON_TYPES = {
    "object": ["dict"],
    "array": ["list"],
    "string": ["str"],
    "integer": ["int"],
    "number": ["int", "float"],
    "boolean": ["bool"],
    "null": ["NoneType"],
}


class CallSchemas:
    """The functions that may be called at each turn, by the rules of `core.validation.call_problem`."""

    def __init__(self, plan: Plan, stops_by_rules: bool) -> None:
        self.keywords: set[str] = set()  # those that the exported validator must implement
        self.definitions: dict[str, Json] = {}  # the targets of "$ref"
        self.unsupported_tools: set[str] = set()  # their schemas reject any value that cannot be validated
        self.by_first_turn: dict[int, JsonObject] = {}
        self._definition_names: dict[tuple[str, str], str] = {}
        self._converted: dict[tuple[str, str], Json] = {}
        # The repeated last request ends the exemption of an injected last response.
        for turn_number, state in enumerate([*plan.requests, *plan.requests[-1:]], 1):
            is_injected = turn_number <= len(plan.turns) and plan.turns[turn_number - 1].reply.origin != Origin.SERVER
            tools = [] if state.wrapping_up and not stops_by_rules else _list_callable_tools(state, is_injected)
            schemas = {tool.name: self._convert_tool(tool) for tool in tools}
            if schemas != next(reversed(self.by_first_turn.values()), None):
                self.by_first_turn[turn_number] = schemas

    @property
    def varies_by_turn(self) -> bool:
        return len(self.by_first_turn) > 1

    @property
    def conditions(self) -> dict[str, str]:
        used_keywords = self.keywords | {"type"}
        return {keyword: condition for keyword, (_, condition) in _ASSERTIONS.items() if keyword in used_keywords}

    def is_callable(self, name: str, turn_number: int) -> bool:
        return name in self.by_first_turn[max(first for first in self.by_first_turn if first <= turn_number)]

    def _convert_tool(self, tool: Tool) -> Json:
        key = (tool.name, canonical(tool.schema))
        if key not in self._converted:
            root = close_schema(tool.schema, root=True)
            schema = self._convert(root, root, tool.name)
            self._converted[key] = schema | {"type": ["dict"]} if isinstance(schema, dict) else schema
        return self._converted[key]

    def _convert(self, schema: Json, root: Json, tool_name: str) -> Json:
        """Return only the assertions of `schema`, with Python's names for types. False matches no value."""
        if isinstance(schema, bool):
            return {} if schema else False
        if not _is_supported(schema, root):
            self.unsupported_tools.add(tool_name)
            return False
        converted = {keyword: rule for keyword, rule in schema.items() if keyword in _ASSERTIONS}
        for keyword, rule in schema.items():
            if keyword in _SCHEMA_KEYWORDS:
                converted[keyword] = self._convert(rule, root, tool_name)
            elif keyword in _LIST_KEYWORDS:
                converted[keyword] = [self._convert(option, root, tool_name) for option in as_list(rule)]
            elif keyword in ("properties", "patternProperties"):
                converted[keyword] = {key: self._convert(child, root, tool_name) for key, child in rule.items()}
            elif keyword == "$ref":
                converted[keyword] = self._add_definition(rule, root, tool_name)
        if "const" in schema:
            converted["enum"] = [value for value in schema.get("enum", [schema["const"]]) if value == schema["const"]]
        if "type" in schema:
            converted["type"] = [kind for name in _list_types(schema) for kind in _PYTHON_TYPES[name]]
        elif "enum" in converted:  # Python considers True equal to 1
            converted["type"] = sorted({_get_kind(value) for value in converted["enum"]})
        self.keywords.update(converted)
        return converted

    def _add_definition(self, reference: str, root: Json, tool_name: str) -> str:
        key = (canonical(root), reference)
        if key not in self._definition_names:
            name = self._definition_names[key] = f"{reference.rpartition('/')[2]} {len(self._definition_names) + 1}"
            self.definitions[name] = self._convert(_resolve_reference(reference, root), root, tool_name)
        return self._definition_names[key]


def _list_callable_tools(state: State, is_injected: bool) -> list[Tool]:
    settings, tools = state.settings, list(state.enabled_tools.values())
    if is_injected:  # an injected call need not obey the mode
        return tools
    if settings.mode == Mode.NONE:
        return []
    is_restricted = settings.mode.takes_names and settings.allowed
    return [tool for tool in tools if not is_restricted or tool.name in settings.allowed]


def _is_supported(schema: Json, root: Json) -> bool:
    if not isinstance(schema, dict) or schema.keys() & _UNSUPPORTED_KEYWORDS:
        return False
    if not all(isinstance(schema[keyword], _ASSERTIONS[keyword][0]) for keyword in schema.keys() & _ASSERTIONS):
        return False
    try:
        for pattern in _list_patterns(schema):
            re.compile(pattern)
    except re.PatternError:  # the session uses the regex package, which has more syntax
        return False
    return (
        all(as_text(name) in _PYTHON_TYPES for name in _list_types(schema))
        and all(isinstance(name, str) for name in schema.get("required", ()))
        and all(isinstance(schema.get(keyword, {}), dict) for keyword in ("properties", "patternProperties"))
        and ("$ref" not in schema or _resolve_reference(as_text(schema["$ref"]), root) is not None)
    )


def _list_patterns(schema: JsonObject) -> Iterator[str]:
    yield schema.get("pattern", "")
    yield from as_object(schema.get("patternProperties"))


def _list_types(schema: JsonObject) -> list[Json]:
    names = schema.get("type", [])
    return [names] if isinstance(names, str) else list(names)


def _get_kind(value: Json) -> str:
    return "int" if isinstance(value, float) and value.is_integer() else type(value).__name__


def _resolve_reference(reference: str, root: Json) -> Json:
    """Return the target of a JSON Pointer into `root`, or None."""
    prefix, *segments = unquote(reference).split("/")
    target = root if prefix == "#" else None
    for segment in segments:
        children = {str(index): item for index, item in enumerate(as_list(target))} or as_object(target)
        target = children.get(segment.replace("~1", "/").replace("~0", "~"))
    return target
