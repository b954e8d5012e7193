"""The spans in OTLP JSON, with their attributes as plain values."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from playground.core.values import Json, JsonObject, as_list, as_object, as_text, parse_json
from playground.errors import InputError


class Span(NamedTuple):
    id: str
    parent: str
    start: int
    attributes: JsonObject
    error: str


def read_spans(text: str) -> Iterator[Span]:
    try:
        documents = [parse_json(text)]
    except InputError:  # a file exporter writes one on each line
        documents = [parse_json(line) for line in text.split("\n") if line.strip()]
    logged: dict[str, JsonObject] = {}
    for record in nested(documents, "resourceLogs", "scopeLogs", "logRecords"):
        logged.setdefault(as_text(record.get("spanId")).lower(), {}).update(_mapping(record.get("attributes")))
    for span in nested(documents, "resourceSpans", "scopeSpans", "spans"):
        id, parent = as_text(span.get("spanId")).lower(), as_text(span.get("parentSpanId")).lower()
        status, start = as_object(span.get("status")), str(span.get("startTimeUnixNano"))
        attributes = _mapping(span.get("attributes")) | logged.get(id, {})
        for event in as_list(span.get("events")):
            attributes = _mapping(as_object(event).get("attributes")) | attributes
        has_failed = status.get("code") in (2, "STATUS_CODE_ERROR")
        error = as_text(status.get("message") or attributes.get("exception.message")) or "error" if has_failed else ""
        yield Span(id, parent, int(start[:30]) if start.isdecimal() else 0, attributes, error)


def nested(values: list[Json], *keys: str) -> list[JsonObject]:
    for key in keys:
        values = [item for value in values for item in as_list(as_object(value).get(key))]
    return [*map(as_object, values)]


def _mapping(pairs: Json) -> JsonObject:
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in map(as_object, as_list(pairs))}


def _value(value: Json) -> Json:
    kind, inner = next(iter(as_object(value).items()), ("", None))
    if kind == "arrayValue":
        return [*map(_value, as_list(as_object(inner).get("values")))]
    if kind == "kvlistValue":
        return _mapping(as_object(inner).get("values"))
    return structured(inner) if kind == "intValue" else inner


def structured(value: Json) -> Json:
    """A structure may be given as it is, or as JSON text."""
    with suppress(InputError):
        return parse_json(value) if isinstance(value, str) else value
    return value


def listed(attributes: JsonObject, key: str) -> list[JsonObject]:
    return [*map(as_object, as_list(structured(attributes.get(key))))]
