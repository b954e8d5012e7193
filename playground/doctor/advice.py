"""The one line that stands under a reply which failed, or lacks a call that was to be expected."""

from playground.core.kinds import Origin
from playground.core.session import Node
from playground.core.steps import Reply
from playground.doctor import case_for, diagnose
from playground.doctor.cause import HINT
from playground.doctor.expectations import expected_function


def advice_on(node: Node) -> str:
    reply, asked = node.step, node.before
    if not isinstance(reply, Reply) or reply.origin != Origin.SERVER:
        return ""
    if (reply.reading.calls or asked.wrapping_up) and not node.state.failure:
        return ""
    case = case_for(asked, reply)
    expected = expected_function(case) if case.no_call_came else ""
    findings = [each for each in diagnose(case) if each.severity != HINT and each.cause != "request-failed"]
    if findings and (node.state.failure or case.no_call_came or findings[0].cause == "call-written-as-text"):
        # The timeline has said already how the reply ended.
        first = findings[0]
        return "" if first.where.startswith("/response") and node.state.failure else f"{first.message} {first.fix}"
    if expected:
        return f"No call, although {expected} seems to fit the prompt. Every check passes: try the experiment."
    return ""
