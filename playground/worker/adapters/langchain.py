"""LangChain's tools and toolkits, and its models with bound tools."""

from __future__ import annotations

import contextlib
import importlib
import importlib.util
import json
import typing
import uuid
from collections.abc import Iterator
from typing import Any

from ..bound_values import as_json_text, bindings, context_type, value_or_missing
from ..call_sites import CallSites
from ..found import (
    Findings,
    Found,
    NeedsProgram,
    Supplied,
    Wrote,
    called_through,
    calling_config,
    cannot_run,
    closed_over,
    declare,
    derives_from,
    is_a,
    mentions,
    plain_function,
    raised_in,
    refusal_note,
)
from ..functions import from_declaration, values_near
from ..injected import is_injected
from ..site_settings import add_system_message
from .genai import wire_form

_SAMPLING = ("temperature", "top_p", "top_k", "max_output_tokens", "seed")


def read(value: Any, module: Any) -> Findings:
    if is_a(value, "langchain_core", "RunnableBindingBase", "RunnableSequence"):
        findings = read_chain(value, module, [])
        if module and "systemInstruction" not in findings.settings:
            add_system_message(findings, CallSites(module), "")
        return findings
    notes: list[str] = []
    tools = value.get_tools() if hasattr(value, "get_tools") else [value]
    return Findings([tool_found(tool, notes) for tool in tools], notes=notes)


def binds_tools(value: Any) -> bool:
    if is_a(value, "langchain_core", "RunnableSequence"):
        return any(map(binds_tools, value.steps))
    return is_a(value, "langchain_core", "RunnableBindingBase") and bool(value.kwargs.get("tools"))


def read_chain(chain: Any, module: Any, runnable: list[Any]) -> Findings:
    """`bind_tools` keeps only the declarations, so the code of each is looked for by its name, first in `runnable`."""
    findings = Findings()
    near = [*runnable, *(each for each in values_near(module) if is_a(each, "langchain_core", "BaseTool"))]
    for step in getattr(chain, "steps", [chain]):
        if not binds_tools(step):
            _add_prompt(findings, step)
            continue
        for described in step.kwargs["tools"]:
            findings.add(_bound_tool(described, near, module))
        if choice := step.kwargs.get("tool_choice"):
            findings.settings["toolConfig"] = calling_config(choice)
        if config := step.kwargs.get("tool_config"):
            findings.settings["toolConfig"] = config
        add_model(findings, step.bound)
    return findings


def _bound_tool(described: Any, near: list[Any], module: Any) -> Findings:
    findings = Findings()
    if not isinstance(described, dict) or "function" not in described:
        findings.differs(f"a bound tool that is no function is left out: {str(described)[:60]}")
        return findings
    if tool := next((each for each in near if each.name == described["function"]["name"]), None):
        findings.tools.append(tool_found(tool, findings.notes, described))
    else:
        findings.add(from_declaration(_declaration(described, findings.notes), module))
        findings.tools[0].written = described["function"].get("parameters")
    return findings


def _add_prompt(findings: Findings, step: Any) -> None:
    """From a prompt template, or from the step that `create_react_agent` makes of its `prompt`."""
    function = plain_function(getattr(step, "func", None) or getattr(step, "afunc", None))
    for message in closed_over(function).values() if function else getattr(step, "messages", ()):
        if is_a(message, "langchain_core", "SystemMessage"):
            findings.settings["systemInstruction"] = str(message.text)
        elif is_a(message, "langchain_core", "SystemMessagePromptTemplate"):
            _add_template(findings, message, step.partial_variables)
    if function and not function.__module__.startswith("lang"):
        findings.differs(f"its prompt goes through {function.__name__}, which does not run here", "system")


def _add_template(findings: Findings, message: Any, given: dict[str, Any]) -> None:
    known = {name: value for name, value in given.items() if not callable(value)}
    unfilled = {name: f"{{{name}}}" for name in message.input_variables if name not in known}
    findings.settings["systemInstruction"] = str(message.format(**known, **unfilled).text)
    if unfilled:
        findings.differs(
            f"its instruction is sent with {', '.join(unfilled.values())} unfilled. Give the whole with --system",
            "system",
        )


def add_model(findings: Findings, model: Any) -> None:
    if is_a(model, "langchain_google_genai", "ChatGoogleGenerativeAI"):
        chosen = [name for name in ("model", *_SAMPLING) if name in model.model_fields_set and _is_sent(name, model)]
        findings.settings.update({name: getattr(model, name) for name in chosen})
        thinking = {
            name: getattr(model, name, None) for name in ("thinking_budget", "thinking_level", "include_thoughts")
        }
        findings.settings["thinkingConfig"] = thinking
    elif isinstance(name := getattr(model, "model_name", None) or getattr(model, "model", None), str):
        findings.settings["model"] = name
    else:
        findings.differs(f"its model is a {type(model).__name__}, whose name was not read", "model")


def _is_sent(setting: str, model: Any) -> bool:
    """LangChain's Gemini client drops the sampling settings for the models that ignore them."""
    client = importlib.import_module("langchain_google_genai.chat_models")
    if setting not in getattr(client, "_CUSTOM_SAMPLING_PARAMETERS", ()):
        return True
    return not client._uses_fixed_sampling_and_disallows_prefill(
        client._serving_model(model.model, use_vertexai=model._use_vertexai)
    )


def _declaration(described: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    """From the OpenAI form that LangChain makes first. Its conversion for Gemini loses keywords, as users must see."""
    function = described["function"]
    if importlib.util.find_spec("langchain_google_genai"):
        gemini = importlib.import_module("langchain_google_genai._function_utils")
        try:
            return wire_form(gemini.convert_to_genai_function_declarations([described])[0].function_declarations[0])
        except ValueError as error:
            notes.append(refusal_note("LangChain", function["name"], error))
    return declare(function["name"], function.get("description"), function.get("parameters", {}))


def tool_found(tool: Any, notes: list[str], as_bound: dict[str, Any] | None = None) -> Found:
    described = importlib.import_module("langchain_core.utils.function_calling").convert_to_openai_tool(tool)
    declaration = _declaration(as_bound or described, notes)
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or tool._run
    injected = _injected(tool, function, described["function"]["parameters"].get("properties", {}))
    config = bindings().get("config")
    lacking = next((each for each in injected.values() if isinstance(each, NeedsProgram)), None)
    supplied = {name: each for name, each in injected.items() if isinstance(each, Supplied)}
    run = cannot_run(str(lacking), lacking.lacks) if lacking else _runner(tool, supplied, config and config.value)
    found = Found(declaration["name"], declaration, run, function)
    found.written = (as_bound or described)["function"].get("parameters")
    found.needs_its_graph = mentions(function, "Command") or bool(injected and bindings().written)
    return called_through("langchain", tool, found, supplied={**supplied, "<config>": config})


def _injected(tool: Any, function: Any, visible: dict[str, Any]) -> dict[str, Supplied | NeedsProgram]:
    """For each parameter that the graph or the program fills in, its bound value or the need for one."""
    injected: dict[str, Supplied | NeedsProgram] = {}
    for name, field in getattr(tool.args_schema, "model_fields", {}).items():
        if (
            name in visible
            or field.alias
            or "InjectedToolCallId" in str(field.metadata)
            or is_injected(name, function, None)
        ):
            continue
        marks = [each for each in field.metadata if "InjectedState" in str(each)]
        key = getattr(marks[0], "field", None) if marks else None
        kind = typing.get_origin(field.annotation) or field.annotation
        if derives_from(kind, "langgraph", "ToolRuntime"):
            supplied: Supplied | None = _runtime(kind, function, name)
        elif marks and (key or name not in bindings()):
            supplied = _from_state(key, field.annotation) or (
                bindings().get(name, field.annotation) if name != "state" else None
            )
        else:
            supplied = bindings().get(name, field.annotation)
        if supplied or field.is_required():
            lacks = f"state.{key}" if key else "state" if marks else name
            injected[name] = supplied or NeedsProgram(f"your graph fills in its parameter {name}", lacks)
    return injected


def _from_state(key: str | None, kind: Any = None) -> Supplied | None:
    bound = bindings().state()
    now, (_, texts, recipe) = bindings().state_now(bound), bound or (None, {}, {})
    if key is None:
        return Supplied(now, texts, recipe) if bound or now else None
    if kind is str and type(now.get(key)) in (int, float):  # an id such as 42, typed without quotes
        return Supplied(str(now[key]), texts, {"value": str(now[key])})
    return Supplied(now[key], texts, {**recipe, "key": key}) if key in now else None


def _runtime(kind: Any, function: Any, name: str) -> Supplied:
    parts = {"state": _from_state(None), "context": bindings().get("context", context_type(function, name))}
    parts["store"] = bindings().get("store")
    values = {part: value_or_missing(each, f"runtime.{part}", part) for part, each in parts.items()}
    runtime = kind(**values, config={}, stream_writer=lambda _: None, tool_call_id=uuid.uuid4().hex)
    given = {part: each for part, each in parts.items() if each}
    texts = {name: text for each in given.values() for name, text in each.texts.items()}
    return Supplied(runtime, texts, {"entries": {part: each.recipe for part, each in given.items()}, "runtime": True})


def _runner(tool: Any, supplied: dict[str, Supplied], config: Any) -> Any:
    async def run_async(call: dict[str, Any]) -> Any:
        with _outside_a_graph():
            return _content(await tool.ainvoke(call, config))

    def run(args: dict[str, Any]) -> Any:
        args = {**args, **{name: each.value for name, each in supplied.items()}}
        call = {"type": "tool_call", "id": uuid.uuid4().hex, "name": tool.name, "args": args}
        only_async = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
        with _outside_a_graph():
            return run_async(call) if only_async else _content(tool.invoke(call, config))

    return run


@contextlib.contextmanager
def _outside_a_graph() -> Iterator[None]:
    try:
        yield
    except (KeyError, RuntimeError) as error:
        if not raised_in(error).startswith("langgraph."):
            raise
        raise NeedsProgram("it uses a part of LangGraph, such as interrupt, that works only in your graph") from None


def _content(message: Any) -> Any:
    """LangChain turns a result into text, and its Gemini client parses that again."""
    if is_a(message, "langgraph", "Command"):
        update = dict(message.update) if isinstance(message.update, dict) else {}
        replies = [each for each in update.pop("messages", ()) if is_a(each, "langchain_core", "ToolMessage")]
        if not replies:
            raise NeedsProgram("it gives a Command with no ToolMessage, which only your graph can follow")
        return Wrote(_content(replies[-1]), {key: value for key, value in update.items() if as_json_text(value)})
    content = getattr(message, "content", message)
    with contextlib.suppress(TypeError, ValueError):
        return json.loads(content)
    return content
