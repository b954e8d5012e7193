"""Faults in how a program builds its history."""

import operator
import re
from collections.abc import Iterator
from typing import Any

from playground.core.models import family
from playground.doctor.cause import HINT, Finding
from playground.doctor.program import Made, options_of, within
from playground.doctor.shown_values import Fields, Items, Unknown, as_many
from playground.doctor.source.tracing import (
    CALL,
    EACH_CALL,
    Traces,
    constant,
    get,
    given_to,
    has_path,
    holds_models_turn,
    holds_reply,
    is_from_reply,
    is_in_loop_over_calls,
    results_in,
    role_of,
    suspected,
    traced,
)

_KEEP_THE_TURN = "Append `response.candidates[0].content` to the history as it is, and then the results."
_FIRST_CALL = re.compile(r"\.function_?calls\[0\]$|\[\*\]\.function_?call$")


def _parts_of(turns: list[Fields]) -> Iterator[Fields]:
    return (part for turn in turns for part in as_many(turn.get("parts")) if isinstance(part, Fields))


def _rebuilt_call(traces: Traces) -> int:
    """The line where a call is put into a part of the program's own making, or 0."""
    for part in _parts_of([each for each in traces.pieces.turns if each.get("role") == "model"]):
        call = part.get("functionCall")
        copied = call.values() if isinstance(call, Fields) else [call]
        # A call with a fixed name that takes nothing from a reply is the program's own, and never had a signature.
        is_synthetic = constant(get(call, "name")) and not any(map(is_from_reply, within(Items(members=copied))))
        if any(isinstance(each, Unknown) for each in copied) and not (part.is_partial or is_synthetic):
            return 0 if traces.touches("thoughtSignature") else part.line
    return 0


def lost_signature(traces: Traces) -> Iterator[Finding]:
    line = _rebuilt_call(traces)
    if line and not family(traces.model).needs_signatures:
        message = "The model's call is built anew here. That works on 2.5, but loses the signature that 3.x needs."
        yield Finding(HINT, "", message, cause="signature-missing", line=line)
    elif line and traces.results:
        message = (
            "The model's turn is built anew from the call's name and arguments, which loses its thought "
            "signature (`thought_signature`, `thoughtSignature`)."
        )
        yield suspected("signature-missing", line, message, _KEEP_THE_TURN)


def lost_turn(traces: Traces) -> Iterator[Finding]:
    given = {id(each): each for each in (get(given_to(send.value), "contents") for send in traces.sends)}
    for contents in given.values():
        history = traces.with_additions(contents)
        answers = results_in(history)
        if not answers or holds_models_turn(history) or traces.is_handed_over(contents):
            continue
        built = [each for each in within(history, stops_at=is_from_reply) if isinstance(each, Fields)]
        if any(map(_is_call_part, built)) or holds_reply(traces.handed_over) or not _is_all_seen(contents, answers):
            continue
        if turn := next((each for each in built if role_of(each) == "model" and has_path(each, r"\.text$")), None):
            message = (
                "The model's turn is rebuilt from its text, which drops its calls and their thought signatures. "
                "The results then follow no call."
            )
            yield suspected("turn-order", turn.line, message, _KEEP_THE_TURN)
        else:
            message = "The result is added to the history, but the model's turn, which holds the call, never is."
            yield suspected("turn-order", min(each.line for each in answers), message, _KEEP_THE_TURN)


def _is_all_seen(contents: Any, answers: list[Fields]) -> bool:
    """If the reply and the history both come from a caller, that may have added the turn already."""
    if any(has_path(each, r"generate_?content|\.json\b") for each in answers):
        return True
    is_own_list = all(isinstance(each, Items) for each in options_of(contents))
    is_of_a_call = any(has_path(each, CALL) for each in answers)
    return is_own_list and (is_of_a_call or all(role_of(turn) for each in options_of(contents) for turn in each))


def _is_call_part(part: Fields) -> bool:
    return get(part, "functionCall") is not None or part.callee.endswith(("from_function_call", "FunctionCall"))


def results_one_at_a_time(traces: Traces) -> Iterator[Finding]:
    sends = {id(each.value) for each in traces.sends}
    carriers = (each for each in traces.objects if role_of(each.value) or id(each.value) in sends)
    in_loops = [carrier for carrier in carriers if is_in_loop_over_calls(carrier)] if traces.results else []
    if any(role_of(carrier.value) == "model" for carrier in in_loops):
        return  # each call gets a turn of its own too, which is a fault only for its signature
    appended_ids = {id(write.value) for write in traces.program.writes if not write.key}
    for carrier in sorted(in_loops, key=lambda made: id(made.value) not in appended_ids):  # a history's turn first
        value = carrier.value
        carried = [value] if role_of(value) else map(traces.with_additions, (*value.values(), *value.arguments))
        results = (result for item in carried for result in results_in(item) if has_path(result, EACH_CALL))
        if any(not _is_collected(result, carrier, traces) for result in results):
            what = "gets a turn of its own" if role_of(value) else "is sent on its own"
            message = f"Inside this loop over the calls, each result {what}."
            yield suspected("response-count-mismatch", value.line, f"{message} Parallel calls need one turn together.")
            return


def _is_collected(result: Fields, carrier: Made, traces: Traces) -> bool:
    """Return whether a turn gathers `result` with the other results of the loop that built it."""
    loops = next((made.loops for made in traces.results if made.value is result), ())
    turns = [made for made in traces.objects if role_of(made.value)] if role_of(carrier.value) else [carrier]
    for turn in turns:
        is_outside_loop = len(turn.loops) < len(loops) and all(map(operator.is_, turn.loops, loops, strict=False))
        is_later_turn = turn is not carrier and len(turn.loops) < len(carrier.loops)
        parts = (option for part in as_many(turn.value.get("parts")) for option in options_of(part))
        if is_outside_loop and (turn is carrier or (is_later_turn and any(part is result for part in parts))):
            return True
    return False


def first_call_only(traces: Traces) -> Iterator[Finding]:
    first = next((each for each in traces.program.firsts if _FIRST_CALL.search(traced(each.value))), None)
    is_answered = any(has_path(each.value, CALL) for each in traces.results)
    answers_each = any(is_in_loop_over_calls(each) or has_path(each.value, r"calls\[\*\]") for each in traces.results)
    if first and is_answered and not answers_each and not _rebuilt_call(traces):
        message = "Only the first call is answered. When the model makes several at once, each needs a result."
        yield suspected("response-count-mismatch", first.line, message)


def missing_ids(traces: Traces) -> Iterator[Finding]:
    if not ("gemini" in traces.model and family(traces.model).matches_ids) or any(
        each.key == "id" for each in traces.program.writes
    ):
        return
    for result in (each.get("functionResponse") for each in (*traces.pieces.parts, *_parts_of(traces.pieces.turns))):
        if isinstance(result, Fields) and "name" in result and "id" not in result and not result.is_partial:
            message = f"The result has no `id`. {traces.model} wants its call's id back, or may reply with nothing."
            yield suspected("response-id-or-name-mismatch", result.line, message)
            return


def live_results(traces: Traces) -> Iterator[Finding]:
    for send in traces.calls_of(r"\.send_?[tT]ool_?[rR]esponse$"):
        arguments = Items(members=[*send.value.arguments, *send.value.values()])
        inside = within(arguments, stops_at=lambda value: _is_a_response(value) or _is_function_call(value))
        for result in (value for value in inside if _is_a_response(value) and not value.is_partial):
            if lacking := [key for key in ("name", "id") if result.get(key) in (None, "")]:
                message = f"This Live result has no `{lacking[0]}`, so the model cannot tell which call it answers."
                yield suspected("response-id-or-name-mismatch", result.line, message)


def _is_function_call(value: Any) -> bool:
    """Return whether `value` is a call of a function that was not followed, which may change its arguments."""
    return isinstance(value, Fields) and bool(value.callee) and not value.callee.rpartition(".")[2][:1].isupper()


def _is_a_response(value: Any) -> bool:
    return isinstance(value, Fields) and "response" in value and not value.arguments


def rebuilt_tool_calls(traces: Traces) -> Iterator[Finding]:
    """LiteLLM keeps the signature in the call's id."""
    rebuilt = [each.value for each in traces.objects if _is_rebuilt_message(each.value)]
    if (
        not rebuilt
        or not family(traces.model).needs_signatures
        or traces.calls_of("litellm")
        or not traces.is_chat_with_gemini
    ):
        return
    if not (traces.touches("extraContent") or traces.touches("providerSpecificFields")):
        message = "The assistant's `tool_calls` are built anew, which loses the thought signature in `extra_content`."
        fix = "Append the assistant's message to `messages` as it arrived."
        yield suspected("signature-missing", rebuilt[0].line, message, fix)


def _is_rebuilt_message(message: Fields) -> bool:
    calls: Any = message.get("tool_calls") if message.get("role") == "assistant" else None
    built = (
        each
        for each in within(calls, stops_at=lambda each: isinstance(each, Fields) and "function" in each)
        if isinstance(each, Fields)
    )
    return any("function" in each and isinstance(each.get("id"), Unknown) and not each.is_partial for each in built)


CHECKS = (
    lost_signature,
    lost_turn,
    results_one_at_a_time,
    first_call_only,
    missing_ids,
    live_results,
    rebuilt_tool_calls,
)
