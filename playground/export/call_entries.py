"""The table that tells exported code what the session did with a call, by its function name and arguments."""

import json
from collections.abc import Collection
from typing import Any

from playground.core.kinds import Outcome
from playground.core.literals import Marked
from playground.core.loop import WITHHELD_ERROR
from playground.core.values import canonical
from playground.export.call_schemas import CallSchemas
from playground.export.plan import Answered, Plan
from playground.export.shortening import Shortening

_RESULT_COMMENTS = {
    Outcome.FAKED: "Faked by hand.",
    Outcome.EDITED: "Edited by hand.",
    Outcome.REJECTED: "Rejected by hand.",
    Outcome.INVALID: "Refused, because the call did not fit the declarations.",
    Outcome.CAPTURED: "Captured from the program that ran it.",
    Outcome.NOT_RUN: "Not run.",
}

type CallEntry = dict[str, Any]


def build_call_entries(
    plan: Plan, bound_names: Collection[str], schemas: CallSchemas, shortening: Shortening
) -> list[CallEntry]:
    """Return the entries in the session's order. Identical calls all get one if any does, since they are counted."""
    fields = [_build_fields(call, plan, call.name in bound_names, shortening) for call in plan.calls]
    listed_keys = {
        _get_call_key(call)
        for call, call_fields in zip(plan.calls, fields, strict=True)
        if not _is_default_behavior(call, call_fields, plan, schemas)
    }
    return [
        {"call": (call.name, call.state.call.args or {})}
        | (
            {"allowed": False}
            if schemas.varies_by_turn and not schemas.is_callable(call.name, call.turn_number)
            else {}
        )
        | call_fields
        for call, call_fields in zip(plan.calls, fields, strict=True)
        if _get_call_key(call) in listed_keys
    ]


def _get_call_key(call: Answered) -> tuple[str, str]:
    """Equal for the calls that exported code considers equal, so 1 and 1.0 give the same key."""
    return call.name, canonical(json.loads(canonical(call.state.call.args or {}), parse_int=float))


def _is_default_behavior(call: Answered, fields: CallEntry, plan: Plan, schemas: CallSchemas) -> bool:
    """Return whether exported code handles `call` as the session did even without an entry."""
    if call.name in schemas.unsupported_tools or not schemas.is_callable(call.name, call.turn_number):
        return False
    fake = plan.get_fake(call.name)
    if fake is None:
        return not fields
    return fields.keys() == {"result"} and fields["result"].value == fake


def _build_fields(call: Answered, plan: Plan, is_bound: bool, shortening: Shortening) -> CallEntry:
    state, result, fields = call.state, call.state.result, dict[str, Any]()
    if result and is_bound and result.response == {"error": WITHHELD_ERROR}:  # a real model's call does run
        fields["offline_result"] = result.response
    elif result and not (call.has_run and is_bound):
        comment = _RESULT_COMMENTS.get(result.origin, "As recorded, since this script cannot run it again.")
        fields["result"] = Marked(result.response, comment)
    else:
        if state.edited_args is not None:
            fields["args"] = Marked(state.edited_args, "Edited by hand.")
        if result and state.original:
            fields["edited_result"] = Marked(result.response, "Edited by hand, after the function ran.")
        if result and not plan.get_tool(call.name).read_only:
            fields["offline_result"] = result.response
    if result and result.media and fields.keys() - {"args"}:
        fields["media"] = [{"mime_type": media.mime_type, "data": media.data} for media in result.media]
    if rule := shortening.find_exception(state):
        fields["oversize"] = Marked(tuple(rule), "As in the session.")
    return fields
