"""pydantic-ai's agents, toolsets and tools. They get a real RunContext, with the bound `deps` or a stand-in."""

from __future__ import annotations

import copy
import dataclasses
import importlib
import inspect
from typing import Any

from ..annotation_values import get_signature
from ..bound_values import bindings, context_type, value_or_missing
from ..coroutines import wait_for
from ..found import (
    Findings,
    Found,
    InvalidArguments,
    Missing,
    NeedsProgram,
    Supplied,
    called_through,
    declare,
    is_a,
    plain_function,
)

_SAMPLING = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty", "stop_sequences")
_MODES = {"none": "NONE", "required": "ANY"}


def _pydantic_ai(module: str = "") -> Any:
    return importlib.import_module(f"pydantic_ai.{module}".rstrip("."))


def read(value: Any, module: Any) -> Findings:
    if is_a(value, "pydantic_ai", "AbstractAgent"):
        return wait_for(_read_agent(getattr(value, "wrapped", value)))
    function = plain_function(getattr(value, "function", value))
    kind = context_type(function, next(iter(get_signature(function).parameters), "")) if function else None
    supplied = bindings().get("deps", kind)
    deps = value_or_missing(supplied, "ctx.deps", "deps")
    toolset = value if is_a(value, "pydantic_ai", "AbstractToolset") else _pydantic_ai().FunctionToolset([value])
    return wait_for(_read_toolsets([toolset], _context(deps), supplied))


def _context(deps: Any) -> Any:
    model = _pydantic_ai("models.test").TestModel()
    return _pydantic_ai().RunContext(deps=deps, model=model, usage=_pydantic_ai().RunUsage())


def _deps_of(kind: Any) -> Any:
    """A record whose fields all have defaults can be made. Anything else may open a connection when it is."""
    if kind is type(None):
        return None
    if dataclasses.is_dataclass(kind) or hasattr(kind, "model_fields"):
        try:
            return kind()
        except (TypeError, ValueError):
            pass
    return Missing(f"ctx.deps ({getattr(kind, '__name__', kind)})", "deps")


async def _read_agent(agent: Any) -> Findings:
    supplied = bindings().get("deps", agent.deps_type)
    context = _context(supplied.value if supplied else _deps_of(agent.deps_type))
    findings = await _read_toolsets(agent.toolsets, context, supplied)
    model = str(getattr(agent.model, "model_name", agent.model or ""))
    chosen = {**(getattr(agent.model, "settings", None) or {})}
    chosen.update(agent.model_settings if isinstance(agent.model_settings, dict) else {})
    left_out = ("temperature", "top_p", "top_k") if _profile_says("google_ignores_sampling_params", model) else ()
    findings.settings = {
        **{name: chosen[name] for name in _SAMPLING if name in chosen and name not in left_out},
        "model": model,
        "systemInstruction": await _instruction(agent, context, findings),
        "maxOutputTokens": chosen.get("max_tokens"),
        "thinkingConfig": chosen.get("google_thinking_config"),
        "toolConfig": {"functionCallingConfig": _calling_config(chosen.get("tool_choice"), model)},
    }
    if not model:
        findings.differs("its agent is given a model only when it runs", "model")
    if callable(agent.model_settings):
        findings.differs("its model_settings are worked out when it runs, and were not read")
    if agent.output_type is not str:
        findings.differs("its output_type is left out, with the tool and the mode that pydantic-ai may send for it")
    findings.not_run("capabilities and history processors", _additions(agent))
    return findings


def _additions(agent: Any) -> list[str]:
    """The capabilities beyond those that every agent has."""

    def names(each: Any) -> list[str]:
        held = getattr(getattr(each, "root_capability", None), "capabilities", ())
        return [type(capability).__name__ for capability in held]

    usual = names(_pydantic_ai().Agent())
    processors = [getattr(each, "__name__", "a processor") for each in getattr(agent, "history_processors", ())]
    return [name for name in names(agent) if name not in usual] + processors


def _calling_config(choice: Any, model: str) -> dict[str, Any]:
    if isinstance(choice, list):
        return {"mode": "ANY", "allowedFunctionNames": choice}
    if isinstance(choice, str) and choice in _MODES:
        return {"mode": _MODES[choice]}
    # Where the model supports it, pydantic-ai sends VALIDATED in place of AUTO.
    return {"mode": "VALIDATED"} if _profile_says("google_supports_strict_tool_definition", model) else {}


def _profile_says(key: str, model: str) -> bool:
    profile = _pydantic_ai("profiles.google").google_model_profile(model.rpartition(":")[2])
    return "gemini" in model and isinstance(profile, dict) and bool(profile.get(key))


async def _instruction(agent: Any, context: Any, findings: Findings) -> str:
    sources = [*agent._system_prompts, *(runner.function for runner in agent._system_prompt_functions)]
    sources += [getattr(each, "instruction", each) for each in agent._instructions or ()]
    texts = []
    for source in sources:
        try:
            text = source(*[context][: len(get_signature(source).parameters)]) if callable(source) else source
            text = await text if inspect.isawaitable(text) else text
            texts.append(str(getattr(text, "content", text) or "").strip())
        except NeedsProgram as error:
            name = getattr(source, "__name__", "a template")
            findings.differs(f"the instruction from {name} is left out: {error.with_advice()}", "system")
    return "\n\n".join(filter(None, texts))


async def _read_toolsets(toolsets: Any, context: Any, supplied: Supplied | None) -> Findings:
    findings, transformer = Findings(), _pydantic_ai("profiles.google").GoogleJsonSchemaTransformer
    for toolset in map(copy.copy, toolsets):
        await _skip_preparing_that_needs_deps(toolset, context, findings.notes)
        try:
            async with toolset:
                tools = await toolset.get_tools(context)
        except (Exception, NeedsProgram) as error:  # noqa: BLE001 - a `prepare` function or an MCP server may fail
            findings.notes.append(f"the tools of {toolset.label} are left out: {error}")
            continue
        for name, tool in tools.items():
            definition = tool.tool_def
            schema = transformer(definition.parameters_json_schema, strict=definition.strict).walk()
            function = getattr(getattr(toolset, "tools", {}).get(name), "function", None)
            run = _runner(toolset, name, tool, context)
            found = Found(name, declare(name, definition.description, schema), run, function)
            found.written = definition.parameters_json_schema
            deps = None if supplied or context.deps is None or isinstance(context.deps, Missing) else type(context.deps)
            findings.tools.append(called_through("pydantic_ai", function, found, deps, {"<deps>": supplied}))
    return findings


async def _skip_preparing_that_needs_deps(toolset: Any, context: Any, notes: list[str]) -> None:
    """Such a `prepare` function would otherwise take the toolset's other tools down with it."""
    for name, tool in list(getattr(toolset, "tools", {}).items()):
        try:
            await tool.prepare_tool_def(context)
        except NeedsProgram as error:
            toolset.tools = {**toolset.tools, name: copy.copy(tool)}
            toolset.tools[name].prepare = None
            notes.append(f"{name} is declared without its `prepare` function: {error}")


def _runner(toolset: Any, name: str, tool: Any, context: Any) -> Any:
    async def run(args: dict[str, Any]) -> Any:
        try:
            arguments = tool.args_validator.validate_python(args)
        except ValueError as error:
            raise InvalidArguments(str(error)) from None
        own_context = dataclasses.replace(context, tool_name=name, tool_call_approved=True)
        async with toolset:
            value = await toolset.call_tool(name, arguments, own_context, tool)
        return value.return_value if is_a(value, "pydantic_ai", "ToolReturn") else value

    return run
