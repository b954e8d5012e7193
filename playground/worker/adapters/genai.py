"""google-genai: a config, a chat, a Tool or a FunctionDeclaration."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Callable
from typing import Any

from ..found import Findings, Found, is_a, refusal_note
from ..functions import caller_of, from_declaration, from_function
from ..mappings import DICT_TYPES
from ..site_settings import NO_SETTINGS, RESPONSE_SCHEMA

_BUILTIN_KEY = re.compile(
    r"google_?(?:search(?:_?retrieval)?|maps)|code_?execution|url_?context|file_?search", re.IGNORECASE
)


def wire_form(value: Any) -> dict[str, Any]:
    return dict(value.model_dump(mode="json", by_alias=True, exclude_none=True))


def read(value: Any, module: Any, read_other: Callable[[Any], Findings]) -> Findings:
    if is_a(value, "google.genai", "FunctionDeclaration"):
        return from_declaration(wire_form(value), module)
    if is_a(value, "google.genai", "Tool"):
        findings = read_other(value.function_declarations or [])
        findings.settings = {"builtins": [key for key in wire_form(value) if key != "functionDeclarations"]}
        return findings
    if is_a(value, "google.genai", "Chat", "AsyncChat"):
        config = importlib.import_module("google.genai.types").GenerateContentConfig.model_validate(value._config or {})
        findings = read(config, module, read_other)
        findings.settings["model"] = value._model
        return findings
    findings = read_tools(value.tools or [], read_other)
    findings.settings.update(settings_of(value))
    if value.response_schema is not None:
        findings.differs(RESPONSE_SCHEMA)
    return findings


def read_tools(tools: Any, read_other: Callable[[Any], Findings]) -> Findings:
    """The tools of a config. The SDK declares a function itself, and `read_other` takes anything else."""
    findings, builtins = Findings(), []
    for tool in tools:
        found = from_callable(tool) if inspect.isroutine(tool) else read_other(tool)
        builtins += found.settings.pop("builtins", [])
        if isinstance(tool, DICT_TYPES):
            builtins += [key for key, value in tool.items() if _BUILTIN_KEY.fullmatch(str(key)) and value is not None]
        findings.add(found)
    findings.settings["builtins"] = builtins
    return findings


def settings_of(config: Any) -> dict[str, Any]:
    return dict(
        config.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={*NO_SETTINGS, "response_schema"})
    )


def from_callable(function: Any) -> Findings:
    declarations = importlib.import_module("google.genai.types").FunctionDeclaration
    convert = declarations.from_callable_with_api_option
    options = {"use_json_schema": True} if "use_json_schema" in inspect.signature(convert).parameters else {}
    try:
        declaration = wire_form(convert(callable=function, **options))
    except Exception as error:  # noqa: BLE001 - it evaluates the user's hints
        findings = from_function(function, function.__name__)
        findings.notes.append(refusal_note("the SDK", function.__name__, error))
        return findings
    return Findings([Found(declaration["name"], declaration, caller_of(function), function)])
