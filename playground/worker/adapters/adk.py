"""Google's Agent Development Kit. Tools get a real ToolContext, on a session that lives in memory."""

from __future__ import annotations

import importlib
import re
import uuid
from typing import Any

from ..bound_values import BoundValues, as_json_text, bindings
from ..coroutines import wait_here
from ..found import (
    RUNS_AN_AGENT,
    Difference,
    Findings,
    Found,
    NeedsProgram,
    OtherAgent,
    Supplied,
    Unusable,
    Wrote,
    called_through,
    cannot_run,
    is_a,
    mentions,
    raised_in,
)
from .genai import settings_of, wire_form

# Only the steps that write the instruction and add tools. Callbacks do not run, as they may send requests.
_PROCESSORS = ("instructions", "identity", "agent_transfer")


def _adk(module: str) -> Any:
    return importlib.import_module(f"google.adk.{module}")


def read(value: Any, module: Any) -> Findings:
    if is_a(value, "google.adk", "App"):
        findings = read(value.root_agent, module).inside("root_agent")
        findings.not_run("plugins", [plugin.name for plugin in value.plugins])
        return findings
    if not is_a(value, "google.adk", "BaseAgent", "Workflow"):
        holder = _adk("agents").LlmAgent(name="playground", model="gemini-3.8-flash", tools=[value])
        findings = wait_here(_read_agent(holder))
        return Findings(findings.tools, {}, findings.notes, other_agents=findings.other_agents)
    if hasattr(value, "canonical_tools"):
        findings = wait_here(_read_agent(value))
        _add_differences(value, findings)
        findings.agent = value
        findings.other_agents += _list_other_agents(value.sub_agents)
        return findings
    children = _get_children(value)
    for path, step in children.items():
        if _has_tools(step):
            findings = read(step, module).inside(path)
            others = [child for child in children.values() if child is not step]
            findings.other_agents += _list_other_agents(others)
            left_out = f", without {', '.join(each.name for each in others)}" if others else ""
            difference = f"the agent {value.name} only runs other agents, so this is {step.name}{left_out}"
            findings.differs(difference, "", _paths(value, others))
            findings.not_run("callbacks", _callbacks(value))
            return findings
    raise Unusable(f"{value.name} only runs other agents, and none of them has tools")


def _has_tools(agent: Any) -> bool:
    if hasattr(agent, "canonical_tools"):
        return bool(agent.tools or agent.sub_agents)  # a transfer is a tool too
    return any(map(_has_tools, _get_children(agent).values()))


def _get_children(agent: Any) -> dict[str, Any]:
    """Return the sub-agents of an agent, or the agents in a `Workflow`, by their attribute paths."""
    if is_a(agent, "google.adk", "Workflow"):
        nodes = enumerate(agent.graph.nodes if agent.graph else ())
        return {
            f"graph.nodes.{index}": node for index, node in nodes if is_a(node, "google.adk", "BaseAgent", "Workflow")
        }
    return {f"sub_agents.{index}": child for index, child in enumerate(agent.sub_agents)}


def _list_other_agents(agents: list[Any]) -> list[OtherAgent]:
    other_agents = []
    for agent in agents:
        if is_a(agent, "google.adk", "RemoteA2aAgent"):
            other_agents.append(OtherAgent(agent.name, unread_reason="it is a remote agent"))
        elif _has_tools(agent):
            other_agents.append(OtherAgent(agent.name, agent))
        else:
            other_agents += _list_other_agents(list(_get_children(agent).values()))
    return other_agents


def _paths(agent: Any, chosen: list[Any]) -> tuple[str, ...]:
    """The paths of the agents that could be loaded."""
    chosen_ids = {id(child) for child in chosen if _has_tools(child)}
    return tuple(path for path, child in _get_children(agent).items() if id(child) in chosen_ids)


def _callbacks(agent: Any) -> list[str]:
    return [name for name in type(agent).model_fields if name.endswith("_callback") and getattr(agent, name)]


def _add_differences(agent: Any, findings: Findings) -> None:
    findings.not_run("callbacks", _callbacks(agent))
    readers = [tool.name for tool in findings.tools if mentions(tool.function, "state")]
    if readers and not bindings().state():
        findings.differs(f"the state that {', '.join(readers)} may read starts empty. Give it with --bind state=JSON")
    if agent.sub_agents:
        names = ", ".join(each.name for each in agent.sub_agents)
        findings.differs(f"a transfer to a sub-agent ({names}) is not followed", "", _paths(agent, agent.sub_agents))
    elif any(tool.name == "transfer_to_agent" for tool in findings.tools):
        findings.differs("a transfer to another agent is not followed")
    if agent.include_contents == "none":
        findings.differs("the whole conversation is sent, although its include_contents is none")
    parts = [name for name in ("output_schema", "code_executor", "planner") if getattr(agent, name, None)]
    for name in (each for each in parts if not is_a(getattr(agent, each), "google.adk", "BuiltInPlanner")):
        findings.differs(f"its {name} is left out")


async def _read_agent(agent: Any) -> Findings:
    context, findings = await _invocation(agent), Findings()
    model = _model_of(agent)
    request = _adk("models.llm_request").LlmRequest(model=model or "gemini-3.8-flash")
    if agent.generate_content_config:
        request.config = agent.generate_content_config.model_copy(deep=True)
    for processor in agent._llm_flow.request_processors:
        if getattr(processor, "name", type(processor).__module__.rpartition(".")[2]) in _PROCESSORS:
            await _process(processor, context, request, findings)
    tool_context = _adk("tools").ToolContext(context)
    for tool in await agent.canonical_tools(tool_context):
        await tool.process_llm_request(tool_context=tool_context, llm_request=request)
    entries = [wire_form(entry) for entry in request.config.tools or ()]
    for declaration in (each for entry in entries for each in entry.pop("functionDeclarations", ())):
        tool = request.tools_dict[declaration["name"]]
        runs_an_agent = is_a(tool, "google.adk", "AgentTool", "TransferToAgentTool")
        run = cannot_run(RUNS_AN_AGENT) if runs_an_agent else _runner(tool, context)
        wrapped_agent = getattr(tool, "agent", None) or getattr(tool, "node", None)
        if is_a(wrapped_agent, "google.adk", "BaseAgent", "Workflow"):
            findings.other_agents += _list_other_agents([wrapped_agent])
        found = Found(tool.name, declaration, run, getattr(tool, "func", None))
        if from_server := getattr(tool, "raw_mcp_tool", None):
            found.written = wire_form(from_server).get("inputSchema")
        # ADK wraps a bare function anew each time, so an export starts from the function.
        is_bare = type(tool).__name__ == "FunctionTool"
        target = found.function if is_bare else tool
        state = None if tool.name == "transfer_to_agent" else bindings().state()
        findings.tools.append(called_through("adk", target, found, supplied={"<state>": state}))
    builtins = [key for entry in entries for key in entry]
    findings.settings = {**settings_of(request.config), "model": model, "builtins": builtins}
    if thinking := getattr(agent.planner, "thinking_config", None):
        findings.settings["thinkingConfig"] = wire_form(thinking)
    return findings


def _model_of(agent: Any) -> str:
    """A sub-agent that names none has that of the nearest agent above it."""
    while agent.parent_agent and not getattr(agent, "model", ""):
        agent = agent.parent_agent
    model = getattr(agent, "model", "") or getattr(_adk("agents").LlmAgent, "DEFAULT_MODEL", "")
    return str(getattr(model, "model", model))


async def _process(processor: Any, context: Any, request: Any, findings: Findings) -> None:
    """ADK gives up at the first key that the state lacks, so each such key stands for itself for a moment."""
    state, missing = context.session.state, list[str]()
    while True:
        try:
            async for _ in processor.run_async(context, request):
                pass
            break
        except KeyError as error:
            key = next(iter(re.findall("`(.+)`", str(error.args[0]))), str(error.args[0]))
            if key in state:
                findings.differs(f"its instruction is left out, since it could not be filled: {error}", "system")
                break
            missing.append(key)
            state[key] = f"{{{key}}}"
    for key in missing:
        del state[key]
    if missing:
        options = " ".join(f"--bind state.{key}=VALUE" for key in missing)
        text = f"its instruction is sent unfilled. Fill it with {options}"
        findings.differences.append(Difference(text, "system", needs_state=True))


async def _invocation(agent: Any) -> Any:
    """All tools share one session, so what one puts in `tool_context.state` the next finds there."""
    memory = bindings().memory
    if "adk" not in memory:
        sessions = _adk("sessions").InMemorySessionService()
        memory["adk"] = {
            "session_service": sessions,
            "session": await sessions.create_session(app_name="playground", user_id="playground"),
            "artifact_service": _adk("artifacts.in_memory_artifact_service").InMemoryArtifactService(),
        }
    _reset_state(memory["adk"]["session"], bindings(), bindings().state())
    config = _adk("agents.run_config").RunConfig()
    return _adk("agents").InvocationContext(**memory["adk"], invocation_id="playground", agent=agent, run_config=config)


def _reset_state(session: Any, values: BoundValues, bound: Supplied | None) -> None:
    """Reset the state to the branch's. What a session file cannot hold, an object or a secret, stays as it is."""
    now = values.state_now(bound)
    unsaved = {
        key: value
        for key, value in session.state.items()
        if not as_json_text(value) or (key in values.written and key not in now)
    }
    session.state = {**now, **unsaved}


def _runner(tool: Any, context: Any) -> Any:
    values, bound = bindings(), bindings().state()

    def run(args: dict[str, Any]) -> Any:
        _reset_state(context.session, values, bound)
        state = context.session.state
        before = {key: as_json_text(value) for key, value in state.items()}
        tool_context = _adk("tools").ToolContext(context, function_call_id=uuid.uuid4().hex)
        # The user has approved this call already.
        tool_context.tool_confirmation = _adk("tools.tool_confirmation").ToolConfirmation(confirmed=True)
        try:
            value = wait_here(tool.run_async(args=args, tool_context=tool_context))
        except KeyError as error:
            if raised_in(error) != "google.adk.sessions.state":
                raise
            key = error.args[0]
            raise NeedsProgram(f"it reads {key!r} from a state that has no such key", f"state.{key}") from None
        return Wrote(
            value, {key: item for key, item in state.items() if as_json_text(item) not in ("", before.get(key))}
        )

    return run
