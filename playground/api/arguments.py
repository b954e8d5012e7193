"""Checking what a caller passes, so that a mistake gets a sentence and not a traceback from deep inside."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from playground.core.values import Json, JsonObject, check_size, compact, parse_json
from playground.errors import InputError
from playground.host.config import respelled
from playground.host.places import expand_path
from playground.worker.results import to_json


def expect[Value](value: object, kind: type[Value], what: str) -> Value:
    if not isinstance(value, kind):
        raise InputError(f"{what} must be a {kind.__name__}, not a {type(value).__name__}.")
    return value


def as_path(value: object, what: str) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"{what} must be a path, not a {type(value).__name__}.")
    return expand_path(value)


def as_json(value: object, what: str) -> Json:
    """Return a copy of `value` as plain JSON."""
    try:
        plain = to_json(value)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"{what} cannot be written as JSON: {error}.") from None
    check_size(plain)
    return parse_json(compact(plain))


def several(value: Any) -> list[Any]:
    """Where an option is repeatable, one value may stand for a list of one."""
    return list(value) if isinstance(value, list | tuple | set) else [] if value is None else [value]


def as_settings(keywords: Mapping[str, Any]) -> JsonObject:
    """Keywords are named as the options are, and a tool's name may be given as its function."""
    named: JsonObject = {key: get_tool_names(keywords[key]) for key in keywords.keys() & {"allow", "allowed"}}
    if isinstance(phases := keywords.get("phases"), Mapping):
        named["phases"] = {
            name: tools if isinstance(tools, str) else get_tool_names(tools) for name, tools in phases.items()
        }
    return respelled(as_json({**keywords, **named}, "A setting"))


def get_tool_names(tools: Any) -> list[Any]:
    return [getattr(each, "__name__", each) for each in several(tools)]
