"""One small module for each framework. A module is imported only once an object of its framework is met.

Each has `read(value, module)`, which gives the declarations that the framework itself would send, and a way to call
each tool as the framework would. It takes the framework's holders, its tools, and plain functions that have one of its
context parameters.
"""

from __future__ import annotations

import importlib
import inspect
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from ..annotation_values import get_parameter_hint, get_signature
from ..found import Findings, Unusable, derives_from, is_a, plain_function
from ..lazy_imports import uses_package
from ..mappings import DICT_TYPES


class Adapter(NamedTuple):
    name: str  # of its module here
    package: str
    holders: tuple[str, ...] = ()  # classes that hold a whole set-up: agents, configs and servers
    tools: tuple[str, ...] = ()
    contexts: tuple[str, ...] = ()  # classes of the parameters that the framework fills in
    holds_anything: bool = False  # then its `read` also takes a function that reads any other object

    def read(self, value: Any, module: types.ModuleType | None, read_other: Callable[[Any], Findings]) -> Findings:
        arguments = (value, module, read_other) if self.holds_anything else (value, module)
        try:
            findings: Findings = importlib.import_module(f"{__name__}.{self.name}").read(*arguments)
        except (ImportError, AttributeError) as error:
            raise Unusable(f"this version of {self.package} cannot be read ({error}). Try upgrading it") from None
        findings.agent = value if findings.agent is None else findings.agent
        return findings


ADAPTERS = (
    Adapter(
        "genai",
        "google.genai",
        ("GenerateContentConfig", "Chat", "AsyncChat"),
        ("Tool", "FunctionDeclaration"),
        holds_anything=True,
    ),
    Adapter("adk", "google.adk", ("BaseAgent", "App", "Workflow"), ("BaseTool", "BaseToolset"), ("ReadonlyContext",)),
    Adapter("langchain", "langchain_core", ("RunnableBindingBase", "RunnableSequence"), ("BaseTool", "BaseToolkit")),
    Adapter("langgraph", "langgraph", ("Pregel",), ("ToolNode",)),
    Adapter("pydantic_ai", "pydantic_ai", ("AbstractAgent",), ("Tool", "AbstractToolset"), ("RunContext",)),
    Adapter("openai_agents", "agents", ("Agent",), ("FunctionTool",), ("RunContextWrapper",)),
    Adapter("llama_index", "llama_index", ("BaseWorkflowAgent",), ("BaseTool", "BaseToolSpec")),
    Adapter("smolagents", "smolagents", ("MultiStepAgent",), ("Tool",)),
    Adapter("fastmcp", "fastmcp", ("FastMCP",), ("Tool",), ("Context",)),
    Adapter("fastmcp", "mcp", ("MCPServer", "FastMCP")),
)


def is_of_a_framework(value: Any) -> bool:
    return f"{type(value).__module__}.".startswith(
        tuple(adapter.package for adapter in ADAPTERS if adapter.package != "agents")
    )


def is_holder(value: Any) -> bool:
    if type(value) in DICT_TYPES:  # the SDK takes a config as a dict too
        return isinstance(value.get("tools"), (list, tuple)) and "system_instruction" in value
    return any(is_a(value, adapter.package, *adapter.holders) for adapter in ADAPTERS)


def is_tool(value: Any) -> bool:
    return any(is_a(value, adapter.package, *adapter.tools) for adapter in ADAPTERS)


def for_value(value: Any) -> Adapter | None:
    for adapter in ADAPTERS:
        if is_a(value, adapter.package, *adapter.holders, *adapter.tools):
            return adapter
    return _by_context(value) if inspect.isroutine(value) and plain_function(value) else None


def _by_context(function: Any) -> Adapter | None:
    """A plain function belongs to a framework if it takes that framework's context."""
    for parameter in get_signature(function).parameters.values():
        if parameter.annotation is parameter.empty:
            # ADK goes by this name too.
            if parameter.name == "tool_context" and uses_package(plain_function(function).__globals__, "google.adk"):
                return next(adapter for adapter in ADAPTERS if adapter.name == "adk")
            continue
        try:
            hint = get_parameter_hint(function, parameter)
        except Exception:  # noqa: BLE001, S112 - it is reported when the function is declared
            continue
        kinds = [typing.get_origin(each) or each for each in (hint, *typing.get_args(hint))]
        for adapter in ADAPTERS:
            if any(derives_from(kind, adapter.package, *adapter.contexts) for kind in kinds):
                return adapter
    return None
