"""Treating `frozendict`, which Python 3.15 added and which is not a subclass of `dict`, like a `dict`."""

from __future__ import annotations

import builtins
from typing import Any

DICT_TYPES: tuple[type[dict[Any, Any]], ...] = (dict, getattr(builtins, "frozendict", dict))


def unfreeze(value: Any) -> Any:
    """Return a copy of `value` with a `dict` in place of each nested `frozendict`."""
    if type(value) in DICT_TYPES:
        return {key: unfreeze(item) for key, item in value.items()}
    return type(value)(map(unfreeze, value)) if type(value) in (list, tuple) else value
