"""The key that lets a tool which writes tell a second attempt from a second operation."""

import uuid
from itertools import islice
from typing import Any

from playground.core.session import Session
from playground.core.state import CallState, Turn
from playground.core.steps import Start
from playground.core.stop_rules import call_key
from playground.core.values import canonical


def key_to_run(session: Session, turn: Turn, call: CallState) -> str:
    return _of_this_call(session, turn, call) or _of_failed_attempt(turn, call) or str(uuid.uuid4())


def key_to_replay(turn: Turn, call: CallState) -> str:
    """A call that was recorded with no key, as in a capture, gets one that is the same in every replay."""
    recorded = canonical([turn.reply.reading.body, turn.number, call.position, call.args])
    return call.idempotency_key or str(uuid.uuid5(uuid.NAMESPACE_OID, recorded))


def reports_failure(result: dict[str, Any]) -> bool:
    """Tools say so in several ways. Exported scripts carry this function."""
    status = str(result.get("status")).lower()
    is_refused = result.get("success") is False or result.get("ok") is False
    return bool(result.get("error")) or is_refused or status in ("error", "failed", "failure", "timeout")


def _is_same_operation(one: CallState, other: CallState) -> bool:
    return call_key(one.call.name, one.args) == call_key(other.call.name, other.args)


def _of_this_call(session: Session, turn: Turn, call: CallState) -> str:
    """It may have begun to run before: ahead of a crash, or on another branch."""
    for node in reversed(session.nodes):
        if isinstance(node.step, Start) and node.state.turn and node.state.turn.reply is turn.reply:
            earlier = node.state.turn.calls[call.position]
            if earlier.idempotency_key and _is_same_operation(earlier, call):
                return earlier.idempotency_key
    return ""


def _of_failed_attempt(turn: Turn, call: CallState) -> str:
    """A model that repeats a call which failed is retrying it. One that repeats a success wants it done again."""
    earlier = turn.previous
    while earlier:
        if attempts := [each for each in earlier.calls if each.idempotency_key and _is_same_operation(each, call)]:
            twins_before = sum(_is_same_operation(each, call) for each in islice(turn.calls, call.position))
            failed = [
                each.idempotency_key for each in attempts if each.result and reports_failure(each.result.response)
            ]
            return failed[twins_before] if twins_before < len(failed) else ""
        earlier = earlier.previous
    return ""
