"""Turning a request that we did not build into steps, so that the session rebuilds it exactly."""

from collections.abc import Callable
from copy import replace
from functools import reduce

from playground.core.kinds import Origin, Outcome
from playground.core.reading import Call
from playground.core.session import Node, Session, state_at
from playground.core.settings import THINKING_LEVELS, Settings, thinking_budget
from playground.core.sources import steps_to
from playground.core.state import State, advance
from playground.core.steps import Pin, Prompt, Reply, Result, Step, Tool
from playground.core.values import as_response, as_text
from playground.dialects import with_reading
from playground.dialects.agents import ADK_TOOLS, is_adk_context
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request, build_request, difference, history_form
from playground.dialects.view import PartView, TurnView


def capture(state: State, request: Request, known_turns: int, origin: Origin = Origin.CAPTURED) -> list[Step]:
    """Steps that lead from `state` to this request. Its first `known_turns` turns are on the path already."""
    steps = steps_to(state, *setup_in(state, request), origin)
    steps += history_steps(reduce(advance, steps, state), request, known_turns)
    return steps + pin_steps(reduce(advance, steps, state), request, origin)


def history_steps(
    state: State, request: Request, known_turns: int, is_relayed: Callable[[TurnView], bool] = is_adk_context
) -> list[Step]:
    """A step for each reply, result and prompt that follows the known turns."""
    steps: list[Step] = []

    def take(step: Step) -> None:
        nonlocal state
        steps.append(step)
        state = advance(state, step)

    for turn in request.view.turns[known_turns:]:
        if turn.role == "model":
            take(_past_reply(turn, request))
            continue
        for part in turn.of_kind("result"):
            for result in _results(state, part):
                take(result)
        if turn.is_prompt or turn.text:
            take(Prompt(turn.text or _wordless(turn), origin=Origin.RELAYED if is_relayed(turn) else Origin.CAPTURED))
    return steps


def _wordless(turn: TurnView) -> str:
    return "(empty)" if all(part.kind == "text" for part in turn.parts) else "(media)"


def pin_steps(state: State, request: Request, origin: Origin = Origin.CAPTURED) -> list[Step]:
    """A pin, unless `state` stands for this very request already."""
    built = build_request(state)
    is_due = not state.turn or state.due or (bool(state.turn.calls) and not state.turn.waiting)
    if built.body == request.body and is_due:
        return []
    keep, items, envelope = difference(built, request)
    as_built = envelope == difference(built, built)[2]
    return [Pin(history_form(state.settings), keep, items, None if as_built else envelope, origin)]


def branch_with(session: Session, asked: Node | None, request: Request, name: str) -> None:
    """Start a branch from `asked`, on which `request` is the next to be sent."""
    steps = capture(state_at(asked), request, len(request.view.turns), origin=Origin.FIXED)
    session.fork(asked, name)
    session.extend(steps)


def setup_in(state: State, request: Request) -> tuple[dict[str, Tool], Settings]:
    """The tools and settings of `state`, with those that the request shows."""
    setup = request.view.setup
    known_thinking = setup.thinking in THINKING_LEVELS or thinking_budget(setup.thinking) is not None
    wanted = {key: value for key, value in vars(setup).items() if key not in ("declarations", "local")} | {
        "api": request.api,
        "model": setup.model.strip() or state.settings.model,
        "stream": request.stream,
        "thinking": setup.thinking if known_thinking else "",
        "max_output": min(setup.max_output, 10**9),
    }
    tools = {name: tool for name, tool in state.tools.items() if not tool.enabled}
    for declaration in setup.declarations:
        name = as_text(declaration.get("name"))
        known = state.tools.get(name) or Tool(declaration, read_only=name in ADK_TOOLS)
        tools[name] = replace(known, declaration=declaration, enabled=True)
    return tools, state.settings.changed(wanted)


def _past_reply(turn: TurnView, request: Request) -> Reply:
    """A model turn that is known only from a later request's history."""
    calls = tuple(Call(part.name.text, part.payload.value or {}, part.id.text or None) for part in turn.of_kind("call"))
    signature = next((part.signature.text for part in turn.parts if part.signature), "")
    body = request.dialect.compose(Draft(turn.text, calls, signature))
    return with_reading(Reply(request.api, origin=Origin.HISTORY, body=body))


def _results(state: State, part: PartView) -> list[Result]:
    """The program's result. If a resumed run has an edit of that result already, the edit follows it."""
    calls = state.open_turn.calls if state.open_turn else ()
    waiting = [
        each for each in calls if not each.result or (each.result.origin is Outcome.EDITED and not each.original)
    ]
    matches = [each for each in waiting if part.id and each.call.id == part.id.value]
    matches = matches or [each for each in waiting if each.call.name == part.name.text]
    if not matches:
        return []
    captured = Result(matches[0].position, as_response(part.payload.value), Outcome.CAPTURED)
    edit = matches[0].result
    return [captured, edit] if edit else [captured]
