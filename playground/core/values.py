"""JSON as plain data, read without trusting its shape."""

import json
from itertools import chain
from typing import Any, NoReturn
lazy import hashlib

from playground.errors import InputError, JsonSyntaxError, TooLargeError

Json = Any
JsonObject = dict[str, Any]

MAX_NESTING = 100
_CONTAINERS = (dict, list)


def as_object(value: Json) -> JsonObject:
    return value if isinstance(value, dict) else {}


def as_list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def as_text(value: Json) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Json) -> int:
    return value if type(value) is int and 0 <= value < 2**53 else 0


def canonical(value: Json) -> str:
    """One text for equal values, whatever the order of their keys."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False)


def preview(value: Json, length: int) -> str:
    """The start of a value's JSON, at a cost that does not grow with the value."""
    text = ""
    for piece in json.JSONEncoder(ensure_ascii=False).iterencode(value):
        text += piece[: length + 1]
        if len(text) > length:
            return text[: length - 1] + "…"
    return text


def pretty(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def check_size(value: Json, max_values: int | None = None, spare_levels: int = 0) -> None:
    """Refuse deep nesting, so that the rest of the program may recurse."""
    level, seen = [value] if isinstance(value, _CONTAINERS) else [], 0
    for _ in range(MAX_NESTING + spare_levels + 1):
        seen += sum(map(len, level))
        if max_values is not None and seen > max_values:
            raise TooLargeError(f"it expands to more than {max_values:,} values")
        if not any(level):
            return
        members = chain.from_iterable(each.values() if isinstance(each, dict) else each for each in level)
        level = [each for each in members if isinstance(each, _CONTAINERS)]
    raise TooLargeError(f"it nests more than {MAX_NESTING} levels deep")


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON value")


_DECODER = json.JSONDecoder(parse_constant=_refuse_constant)


def parse_json(text: str, stored: bool = False) -> Json:
    """Strict JSON. Our own `stored` files may nest a little deeper, and hold a number that overflowed to Infinity."""
    try:
        value = json.loads(text) if stored else _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise JsonSyntaxError(f"line {error.lineno}, column {error.colno}", error.msg) from None
    except RecursionError:
        raise TooLargeError(f"it nests more than {MAX_NESTING} levels deep") from None
    except ValueError as error:
        raise InputError(f"not valid JSON: {error}") from None
    if text.count("{") + text.count("[") > MAX_NESTING:
        check_size(value, spare_levels=10 if stored else 0)
    return value


def as_response(value: Json) -> JsonObject:
    """The API takes only an object as a function's result."""
    return value if isinstance(value, dict) else {"output": value}


def sha256_hex(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
