"""Records: frozen structs that are stored as JSON, or read from a file that a user wrote.

Each field declares its key with `field(name=...)`, so renaming an attribute cannot change a file format. msgspec
validates the types. Its structs take a small fraction of a dataclass's time to define and to construct.
"""

from collections.abc import Collection
from enum import EnumType
from functools import cache
from typing import Any

from msgspec import Struct, ValidationError, convert
from msgspec.structs import FieldInfo, fields

from playground.core.values import Json, JsonObject, compact
from playground.core.wording import clip, suggestion
from playground.errors import FieldError, InputError

DERIVED = "derived"  # in `Annotated`, it marks a field that is computed on loading and never stored


class Record(Struct, frozen=True, forbid_unknown_fields=True):
    pass


def encode(record: Record) -> JsonObject:
    """Return the fields that differ from their defaults, by their declared keys."""
    encoded = {}
    for key, field in _get_stored_fields(type(record)).items():
        value = getattr(record, field.name)
        if value == field.default:
            continue
        if isinstance(value, tuple):
            value = [encode(item) if isinstance(item, Record) else item for item in value]
        encoded[key] = encode(value) if isinstance(value, Record) else value
    return encoded


def get_values(record: Record) -> JsonObject:
    """Return every stored field as it is, by its declared key."""
    return {key: getattr(record, field.name) for key, field in _get_stored_fields(type(record)).items()}


def decode[RecordType: Record](record_type: type[RecordType], data: Json) -> RecordType:
    try:
        return convert(data, record_type)
    except ValidationError as error:
        decode_fields(record_type, data)  # it raises an error that names the key, unless one is missing
        raise InputError(str(error)) from None


def decode_fields(record_type: type[Record], data: Json) -> dict[str, Any]:
    """Validate some of a record's fields, and return their values by attribute name."""
    stored_fields, values = _get_stored_fields(record_type), {}
    for key, value in validate_keys(data, stored_fields).items():
        field = stored_fields[key]
        try:
            values[field.name] = convert(value, field.type)
        except ValidationError as error:
            problem = f"Expected one of {', '.join(field.type)}" if isinstance(field.type, EnumType) else str(error)
            hint = ". Put it in quotes" if field.type is str and isinstance(value, int | float) else ""
            raise FieldError(key, f"{key}: invalid value {clip(repr(value), 40)}. {problem}{hint}") from None
    return values


def validate_keys(data: Json, known_keys: Collection[str]) -> JsonObject:
    """Return `data` if it is an object that has only `known_keys`."""
    if not isinstance(data, dict):
        examples = ", ".join(list(known_keys)[:3])
        raise InputError(f"expected keys such as {examples}, found {clip(compact(data), 40)}")
    for key in data:
        if key not in known_keys:
            hint = suggestion(str(key), known_keys) or f" The keys are: {', '.join(known_keys)}"
            raise FieldError(key, f"unknown key {clip(repr(key), 40)}.{hint}")
    return data


@cache
def _get_stored_fields(record_type: type[Record]) -> dict[str, FieldInfo]:
    stored = (field for field in fields(record_type) if DERIVED not in getattr(field.type, "__metadata__", ()))
    return {field.encode_name: field for field in stored}
