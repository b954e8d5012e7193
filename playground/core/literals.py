"""Values as Python source. Whatever they hold stays data. The formatter lays the source out afterwards."""

import math
import re
from typing import Any, NamedTuple

_LONG_TEXT = 120
_PIECE = re.compile(r"[^\n]{0,72}(?:\n+|\Z)|[^\n]{1,72} |[^\n ]+ ?| ")


class Name(NamedTuple):
    """Source of our own, written as it is."""

    source: str


class Marked(NamedTuple):
    """A value with a comment of our own above it."""

    value: Any
    comment: str


def literal(value: Any) -> str:
    if isinstance(value, Name):
        return value.source
    if isinstance(value, Marked):
        return literal(value.value)
    if isinstance(value, str):
        text = repr(str(value))
        return f'"{text[1:-1]}"' if '"' not in value else text
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_comment(item)}{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, tuple):
        return "(" + ", ".join(map(literal, value)) + ")"
    return f'float("{value}")' if isinstance(value, float) and not math.isfinite(value) else repr(value)


def _comment(value: Any) -> str:
    return f"\n# {value.comment}\n" if isinstance(value, Marked) else ""


def prose(text: str) -> Name:
    """Long text, such as an instruction, in pieces that can be read without scrolling."""
    pieces = [piece for piece in _PIECE.findall(text) if piece] if len(text) > _LONG_TEXT else [text]
    return Name(literal(text) if len(pieces) == 1 else "(" + "\n".join(map(literal, pieces)) + ")")


def call_of(function: str, arguments: dict[str, Any]) -> Name:
    return Name(f"{function}({', '.join(f'{name}={literal(value)}' for name, value in arguments.items())})")
