"""Whether a breakpoint holds at a point in a session."""

from playground.core.breakpoints import Breakpoint
from playground.core.kinds import Service
from playground.core.session import Node
from playground.core.state import State
from playground.doctor import case_at, diagnose
from playground.doctor.cause import HINT


def break_reason(points: list[Breakpoint], tip: Node | None, backend: Service, replied: bool) -> str:
    """The first breakpoint that matches what has just come: a reply, or else what the next request holds."""
    for point in points:
        if point.kind == "finding":
            findings = [each for each in diagnose(case_at(tip, backend)) if point.subject in ("", each.cause)]
            if hit := next((each for each in findings if point.subject or each.severity != HINT), None):
                return f"{point}: {hit.message}"
        elif tip and _matches(point, tip.state, replied):
            return str(point)
    return ""


def _matches(point: Breakpoint, state: State, replied: bool) -> bool:
    turn = state.turn
    if point.kind in ("request", "reply"):
        return replied == (point.kind == "reply")
    if turn is None or state.failure:
        return False
    if point.kind == "error":
        return any(each.result and each.result.failed for each in turn.calls)
    if point.kind == "turn":
        return replied and turn.number == int(point.subject)
    return replied and any(point.matches_call(each.call.name, each.args) for each in turn.calls)
