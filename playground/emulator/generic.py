"""Generic responses that fit a request's output schema, for auxiliary requests."""

from playground.core.reading import Call
from playground.core.schema import Pick, example, schema_of, to_json_schema
from playground.core.validation import argument_problem
from playground.core.values import Json, JsonObject, as_list, as_object, compact, parse_json
from playground.dialects.auxiliary import SCHEMA_TOOL, AuxiliaryKind
from playground.dialects.dialect import Draft
from playground.dialects.view import RequestView
from playground.errors import InputError

_TEXTS = {
    AuxiliaryKind.TITLE: "Simulated title",
    AuxiliaryKind.SUMMARY: "This is a simulated summary from playground.",
}
_DEFAULT_TEXT = "This is a generic response from playground."


def get_output_schema(view: RequestView) -> JsonObject:
    return as_object(to_json_schema(view.output_schema.value))


def build_generic_response(view: RequestView, kind: AuxiliaryKind) -> Draft:
    if kind is AuxiliaryKind.SCHEMA_CALL:
        arguments = example(schema_of(view.setup.declarations[0]), _choose_neutral_value)
        return Draft(calls=(Call(SCHEMA_TOOL, as_object(arguments)),))
    return Draft(build_structured_text(view, _choose_neutral_value) or _TEXTS.get(kind, _DEFAULT_TEXT))


def build_structured_text(view: RequestView, pick: Pick) -> str:
    """Return JSON or an enum member that fits the request's output schema, or "" if it asks for free text."""
    if view.enum_output:
        return str(example(get_output_schema(view), pick))
    return compact(example(get_output_schema(view) or {"type": "object"}, pick)) if view.json_output else ""


def matches_output_format(text: str, view: RequestView) -> bool:
    schema = get_output_schema(view)
    if view.enum_output:
        return text in map(str, as_list(schema.get("enum")) or [text])
    if not view.json_output:
        return True
    try:
        value = parse_json(text)
    except InputError:
        return False
    # The validator takes only an object. References still resolve, since the definitions stay at the root.
    wrapper: JsonObject = {key: schema[key] for key in ("$defs", "definitions") if key in schema}
    wrapper |= {"type": "object", "properties": {"value": schema}}
    return not argument_problem(wrapper, {"value": value}, accepts_broken_schema=True)


def _choose_neutral_value(name: str, schema: JsonObject, is_required: bool) -> Json:
    """Pick an empty list and a score of zero, so that a program selects nothing and detects nothing."""
    if not is_required or "enum" in schema:
        return None
    if schema.get("type") == "array" and not (schema.get("minItems") or schema.get("prefixItems")):
        return []
    bounds = (schema.get("minimum", 0), schema.get("maximum", 1))
    allows_zero = bounds[0] == 0 and not schema.keys() & {"exclusiveMinimum", "exclusiveMaximum"}
    is_negative = isinstance(bounds[1], int | float) and bounds[1] < 0
    return 0 if schema.get("type") == "number" and allows_zero and not is_negative else None
