"""Checking a call before it runs, in words that the model can act on."""

from collections.abc import Iterator, Mapping
from functools import cache
from itertools import islice
from typing import Any

lazy import regex  # unlike re it has a timeout, and an innocent pattern can backtrack for hours
lazy from jsonschema import Draft202012Validator, ValidationError, validators
lazy from referencing import Registry

from playground.core.kinds import Mode
from playground.core.schema import SCHEMA_CHILDREN, SCHEMA_MAPS
from playground.core.settings import Settings
from playground.core.steps import Tool
from playground.core.values import Json, JsonObject, as_list, as_object
from playground.core.wording import clip, names, suggestion

_OPENERS = ("additionalProperties", "patternProperties", "unevaluatedProperties", "allOf", "anyOf", "oneOf", "$ref")


def call_problem(name: str, args: Json, tools: Mapping[str, Tool], settings: Settings | None = None) -> str:
    """Why this call must not run, if it must not. With `settings`, the mode and allowed names count too."""
    declared = [tool.name for tool in tools.values() if tool.enabled]
    if name not in declared:
        return (
            f"Unknown function {clip(name, 128)}. The functions are: {names(declared, 50)}.{suggestion(name, declared)}"
        )
    if settings and settings.mode == Mode.NONE:
        return f"{name} was not run: no function may be called in mode NONE."
    if settings and settings.mode.takes_names and settings.allowed and name not in settings.allowed:
        return f"{name} is not allowed now. The allowed functions are: {names(settings.allowed, 50)}."
    problem = argument_problem(tools[name].schema, args)
    return f"Invalid arguments for {name}: {problem}" if problem else ""


def argument_problem(schema: JsonObject, args: Json, accepts_broken_schema: bool = False) -> str:
    """Return why `args` do not fit `schema`, or "". With `accepts_broken_schema`, anything fits an invalid schema."""
    if not isinstance(args, dict):
        return "they are not valid JSON, or not an object" if isinstance(args, str) else "they must be an object"
    # The empty registry means that a $ref is never fetched.
    validator = _validator()(close_schema(schema, root=True), registry=Registry())
    try:
        return "; ".join(islice(_describe(validator.iter_errors(args)), 5))
    except Exception as error:  # noqa: BLE001 - a broken schema fails in many ways, and the call must still be answered
        detail = clip(str(error), 200) or type(error).__name__
        return "" if accepts_broken_schema else f"its schema cannot be checked ({detail})"


@cache
def _validator() -> Any:
    def pattern(validator: Any, expression: str, value: Json, schema: Json) -> Iterator[Any]:
        if isinstance(value, str) and not regex.search(expression, value, timeout=0.5):
            yield ValidationError(f"{value!r} does not match {expression!r}")

    return validators.extend(Draft202012Validator, {"pattern": pattern})  # type: ignore[no-untyped-call]


def _describe(errors: Iterator[Any]) -> Iterator[str]:
    for error in errors:
        # For an optional value, what is wrong with the value itself says more than "matches nothing".
        inner = [each for each in error.context or () if each.validator_value != "null"]
        if inner and len({each.schema_path[0] for each in inner}) == 1:
            yield from _describe(iter(inner))
            continue
        place = error.json_path.removeprefix("$").removeprefix(".")
        message = error.message if len(error.message) < 300 else f"{error.message[:150]}…{error.message[-150:]}"
        yield f"{place}: {message}" if place else message


def close_schema(schema: Json, root: bool = False) -> Json:
    """The schema with unknown keys refused wherever it lists the known ones."""
    if not isinstance(schema, dict):
        return schema
    closed = {key: value for key, value in schema.items() if key != "$schema"}
    for key, value in schema.items():
        if key in SCHEMA_MAPS:
            closed[key] = {name: close_schema(child) for name, child in as_object(value).items()}
        elif key in ("prefixItems", "anyOf", "oneOf") and "properties" not in schema:
            closed[key] = [*map(close_schema, as_list(value))]
        elif key in SCHEMA_CHILDREN:
            closed[key] = close_schema(value)
        elif key == "type" and isinstance(value, str):
            closed[key] = value.lower()
    if schema.get("nullable") is True and isinstance(closed.get("type"), str):
        closed["type"] = [closed["type"], "null"]
    lists_keys = schema.get("properties") or (root and "properties" in schema)
    if lists_keys and not any(key in schema for key in _OPENERS):
        closed["additionalProperties"] = False
    return closed
