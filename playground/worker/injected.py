"""Parameters that a module lists in INJECTED. The app fills them in, and the model never sees them."""

from __future__ import annotations

import re
import types
from typing import Any

from .annotation_values import get_signature
from .bound_forms import IDEMPOTENCY_KEY
from .bound_values import parameters_in, without_parameters
from .found import Findings, Found, plain_function
from .lazy_imports import resolve_name
from .mappings import DICT_TYPES

# ADK sends the whole docstring. An entry goes on in the lines that are indented further.
_ITS_DOCSTRING_ENTRY = re.compile(rf"\n([ \t]*)(?::param )?{IDEMPOTENCY_KEY}(?: \(.*\))? ?:.*(?:\n\1[ \t]+\S.*)*")


def is_injected(name: str, function: Any, module: types.ModuleType | None) -> bool:
    """The module that was named may list it, and so may the one in which the function is written."""
    plain = plain_function(function)
    lists = (getattr(module, "INJECTED", ()), resolve_name(plain.__globals__, "INJECTED", ()) if plain else ())
    return name == IDEMPOTENCY_KEY and any(name in _names(each) for each in lists)


def _names(listed: Any) -> list[str]:
    items: Any = listed if isinstance(listed, (list, tuple, set, frozenset, *DICT_TYPES)) else [listed]
    return [each for each in items if isinstance(each, str)]


def _has_parameter(tool: Found) -> bool:
    """A declaration that was written by hand may leave it out already, and so may LangChain's InjectedToolArg."""
    passes_undeclared = plain_function(tool.function) and tool.framework in ("", "langchain")
    own = get_signature(tool.function).parameters if passes_undeclared else ()
    return IDEMPOTENCY_KEY in (*parameters_in(tool.declaration), *own) and IDEMPOTENCY_KEY not in tool.supplied


def hide_injected(findings: Findings, module: types.ModuleType | None) -> None:
    for tool in findings.tools:
        if tool.run and is_injected(IDEMPOTENCY_KEY, tool.function, module) and _has_parameter(tool):
            tool.takes_key, tool.declaration = True, without_parameters(tool.declaration, [IDEMPOTENCY_KEY])
            if isinstance(description := tool.declaration.get("description"), str):
                tool.declaration["description"] = _ITS_DOCSTRING_ENTRY.sub("", description)
            if tool.written:
                tool.written = without_parameters({"parameters": tool.written}, [IDEMPOTENCY_KEY])["parameters"]
    declared = {name for tool in findings.tools for name in parameters_in(tool.declaration)}
    findings.notes += [
        f"INJECTED lists {name}, but only {IDEMPOTENCY_KEY} is filled in. To hide it, give --bind {name}=VALUE"
        for name in _names(getattr(module, "INJECTED", ()))
        if name in declared and name != IDEMPOTENCY_KEY
    ]
