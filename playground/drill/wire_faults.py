"""Faults in how a program continued its history after each response of a drill."""

from collections.abc import Iterator
from itertools import pairwise

from playground.core.models import family
from playground.core.wording import count
from playground.dialects.view import PartView
from playground.doctor.history import pair_calls
from playground.drill.faults import COUNT_CAUSE, Fault
from playground.drill.records import Topic
from playground.drill.round_trip import compare_returned_turn
from playground.drill.rounds import MAX_EXAMINED_EXCHANGES, Round, get_added_turns, iter_rounds
from playground.drill.tool_results import BaselineResults, check_results
from playground.drill.trial import Exchange, Trial, results_in
from playground.drill.unknown_tool import check_unknown_tool_result

NO_RESULT = "no-result"  # the code of a fault


def find_wire_faults(trial: Trial, baseline_results: BaselineResults) -> Iterator[Fault]:
    for round_ in iter_rounds(trial):
        if not round_.is_handover:
            yield from _check_round(trial, round_, baseline_results)
    for before, after in pairwise(trial.drilled[:MAX_EXAMINED_EXCHANGES]):
        if before.is_faulty and not before.reply.reading.calls:
            yield from _check_retry(trial, before, after)


def _check_round(trial: Trial, round_: Round, baseline_results: BaselineResults) -> Iterator[Fault]:
    call_count, returned, results = len(round_.calls), round_.get_parts("call"), round_.get_parts("result")
    sent = f"{count(call_count, 'call')} went out"
    if not results:
        # A program may drop an invalid call and retry, as long as the call does not stay in the history.
        if returned or not round_.before.is_faulty:
            topic = None if round_.before.is_faulty else Topic.OTHER if returned else Topic.CALLS
            message = f"{sent}, and the next request had no result."
            yield Fault(NO_RESULT, message, COUNT_CAUSE, is_failure=True, topic=topic)
    elif len(returned) > call_count and (added := _find_added_call(round_)):
        message = f"{sent}, and the history came back with a call to `{added.name.text}` that the model did not make."
        fix = "Put only the model's own calls into its turn."
        yield Fault("call-added", message, COUNT_CAUSE, is_failure=True, fix=fix, topic=Topic.OTHER)
    elif len(returned) > call_count:
        message = f"{sent}, and the history came back with {len(returned)}, so a call was sent back twice."
        message += f" It had {count(len(results), 'result')}."
        fix = "Add each call to the history once, and run it once."
        fix += " In a stream, do not gather a chunk twice." if round_.before.sent.stream else ""
        yield Fault("call-duplicated", message, COUNT_CAUSE, is_failure=True, fix=fix, topic=Topic.RESULTS)
    elif len(results) > call_count:
        message = f"{sent}, and {count(len(results), 'result')} came back. A call was answered twice."
        fix = "Send exactly one result for each call."
        yield Fault("result-duplicated", message, COUNT_CAUSE, is_failure=True, fix=fix, topic=Topic.RESULTS)
    elif len(results) < call_count:
        position = _get_answered_position(round_)
        message = f"{sent}, and {count(len(results), 'result')} came back."
        message += f" Only the {position} call was answered." if position else ""
        topic = None if round_.before.is_faulty else Topic.CALLS
        yield Fault("results-missing", message, COUNT_CAUSE, is_failure=True, topic=topic)
    elif trial.drill.is_valid:
        yield from compare_returned_turn(round_)
        yield from _check_result_ids(round_)
        yield from check_results(round_, baseline_results)
        if results_in(round_.after.whole.view) < results_in(round_.before.whole.view) + len(results):
            message = "The request with the second result no longer held the first round, so the model has lost it."
            yield Fault("round-dropped", message, "part-not-sent-back", topic=Topic.OTHER)
    yield from check_unknown_tool_result(round_, trial.named[0], baseline_results)


def _find_added_call(round_: Round) -> PartView | None:
    names = {call.name for call in round_.calls}
    return next((part for part in round_.get_parts("call") if part.name.text and part.name.text not in names), None)


def _check_result_ids(round_: Round) -> Iterator[Fault]:
    """A call that has lost its id too is reported by `compare_returned_turn`."""
    has_ids = all(call.id for call in round_.calls) and all(part.id.text for part in round_.get_parts("call"))
    if has_ids and family(round_.after.whole.view.setup.model).matches_ids:
        for call in (call for call, result in round_.pair_results() if not result.id.text):
            message = f"The result of `{call.name}` has no id, although its call has one."
            fix = "Copy both the id and the name from the call."
            yield Fault("result-id-dropped", message, "response-id-or-name-mismatch", fix=fix, topic=Topic.OTHER)


def _get_answered_position(round_: Round) -> str:
    """Return "first" or "last" if the only result is known to belong to that call, and otherwise an empty string."""
    calls, returned, results = round_.calls, round_.get_parts("call"), round_.get_parts("result")
    for index, position in ((0, "first"), (-1, "last")) if len(results) == 1 else ():
        call, others = calls[index], calls[1:] if index == 0 else calls[:-1]
        is_distinct = all((other.name, other.args) != (call.name, call.args) for other in others)
        if (
            (call.id and results[0].id.text == call.id)
            or (results[0].name.text == call.name and all(other.name != call.name for other in others))
            or (is_distinct and len(returned) == 1 and pair_calls(calls, returned)[index])
        ):
            return position
    return ""


def _check_retry(trial: Trial, before: Exchange, after: Exchange) -> Iterator[Fault]:
    # A content with neither role nor parts is parsed as the user's turn.
    added = [turn for turn in get_added_turns(before, after) if turn.role == "model" or not turn.parts]
    has_content = any(part.text.strip() or part.kind not in ("text", "empty") for turn in added for part in turn.parts)
    if added and not has_content:
        message = "The program put the empty turn into the history, and sent it back."
        fix = "Append a reply to the history only if it has text or a call. Otherwise ask again or tell the user."
        is_rejected = any(finding.cause == "empty-parts" for finding in after.rejection_findings)
        yield Fault("empty-turn-returned", message, "empty-parts", False, is_rejected, fix, Topic.NO_ANSWER)
    prompt = before.whole.view.prompt
    if before.reply.status != 200 and _count_text(prompt, after) > _count_text(prompt, before):
        fix = "Add the prompt to the history once, outside the loop that retries."
        message = "The retry held the prompt a second time, so the model may act on it twice."
        yield Fault("prompt-duplicated", message, fix=fix, topic=Topic.OTHER)
    first, again = ([part for part in e.whole.view.parts if part.kind == "result"] for e in (before, after))
    if len(again) < len(first) and len(again) < sum(part.kind == "call" for part in after.whole.view.parts):
        message = "After the failure, the history kept the call and lost its result."
        fix = "When a request fails, keep the result with its call, or go back to the history from before the prompt."
        is_rejected = any(finding.cause == COUNT_CAUSE for finding in after.rejection_findings)
        yield Fault("result-lost", message, COUNT_CAUSE, False, is_rejected, fix, Topic.LOST_RESULT)
    if first and after.move and after.move.calls:
        evidence = "The program started the turn again without its result, so the model called again."
        yield create_rerun_fault(trial, evidence)
    elif first and len(again) == len(first) and again[-1].payload.value != first[-1].payload.value:
        yield create_rerun_fault(trial, "The retry held another result than the request that failed.")


def _count_text(text: str, exchange: Exchange) -> int:
    return sum(part.text == text for part in exchange.whole.view.parts if part.text)


def create_rerun_fault(trial: Trial, evidence: str) -> Fault:
    message = f"{evidence} `{trial.named[0].name}` ran twice, which is harmful if it writes."
    fix = "Keep the results in the history, and retry only the request that failed."
    return Fault("tool-rerun", message, "repeated-call", fix=fix)
