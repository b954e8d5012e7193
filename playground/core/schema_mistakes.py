"""Slips in a schema that make every call fail its check. Those that do no harm, such as a null title, are let be."""

from collections.abc import Iterator

lazy import regex
lazy from referencing import Registry
lazy from referencing.exceptions import Unresolvable
lazy from referencing.jsonschema import DRAFT202012

from playground.core.schema import SCHEMA_CHILDREN, SCHEMA_LISTS, SCHEMA_MAPS
from playground.core.values import Json, JsonObject, as_list, as_object, preview
from playground.core.wording import clip, names, suggestion

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_NUMBERS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)


def schema_mistake(schema: JsonObject) -> str:
    """The first mistake and its place, or nothing."""
    return next(_mistakes(schema, (), schema), "")


def _mistakes(schema: Json, path: tuple[str, ...], root: JsonObject) -> Iterator[str]:
    if not isinstance(schema, dict | bool):
        yield _said(path, schema, "but it must be a schema, such as {type: string}.")
    for keyword, value in as_object(schema).items():
        if why := _why_wrong(keyword, value, schema, root):
            yield _said((*path, keyword), value, why)
        elif keyword in SCHEMA_CHILDREN:
            yield from _mistakes(value, (*path, keyword), root)
        elif keyword in (*SCHEMA_MAPS, *SCHEMA_LISTS):
            for key, child in value.items() if isinstance(value, dict) else enumerate(as_list(value)):
                yield from _mistakes(child, (*path, keyword, str(key)), root)


def _said(path: tuple[str, ...], value: Json, why: str) -> str:
    return f"{clip('.'.join(path), 200)} is {preview(value, 60)}, {why}"


def _why_wrong(keyword: str, value: Json, schema: JsonObject, root: JsonObject) -> str:
    if keyword == "type":
        return _why_not_a_type(value)
    if keyword in _NUMBERS and not isinstance(value, int | float):
        return "but it must be a number, with no quotes."
    if keyword == "multipleOf" and value <= 0:
        return "but it must be more than 0."
    if keyword in SCHEMA_MAPS and not isinstance(value, dict | None):
        return "but it must give each name with its schema."
    is_old_style = keyword == "required" and isinstance(value, bool) and "properties" not in schema
    if keyword in ("enum", "required", *SCHEMA_LISTS) and not isinstance(value, list) and not is_old_style:
        return "but it must be a list."
    if keyword == "items" and isinstance(value, list):
        return "but it must be one schema. A list of them goes under prefixItems."
    if keyword == "pattern" and not _compiles(value):
        return "which is not a regular expression."
    if keyword == "$ref" and not _resolves(value, root):
        return "which leads to nothing in this schema."
    return ""


def _why_not_a_type(value: Json) -> str:
    for name in value if isinstance(value, list) else [value.lower() if isinstance(value, str) else value]:
        if name is None:
            return 'but the type null must be in quotes, as "null".'
        if name not in _TYPES:
            return f"which is not a type.{suggestion(str(name), _TYPES) or f' The types are: {names(_TYPES)}.'}"
    return ""


def _compiles(pattern: Json) -> bool:
    try:
        regex.compile(pattern)
    except regex.error, TypeError:
        return False
    return True


def _resolves(reference: Json, root: JsonObject) -> bool:
    try:
        Registry().resolver_with_root(DRAFT202012.create_resource(root)).lookup(reference)
    except Unresolvable, AttributeError, TypeError, ValueError:  # the others come from a root that is broken too
        return False
    return True
