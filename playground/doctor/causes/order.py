"""Causes in the order of a history's turns, and in the number of its results."""

from collections.abc import Iterator

from playground.core.kinds import Severity
from playground.core.models import accepts_late_results, bare
from playground.core.values import JsonObject
from playground.core.wording import count
from playground.dialects.view import TurnView
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode, Repair, at, cause
from playground.doctor.history import NO_RUN, TurnRun, pair_results

_SEND_AT_ONCE = "Send results straight after their calls."


@cause(
    "turn-order",
    "Calls, results and prompts are out of order",
    "Put the model's whole turn in the history before its results, trim a history only before a prompt, "
    "and end it on a user turn.",
    says=(
        "ending with a model turn",
        "turn comes immediately after",
        "multiturn requests alternate between",
        "single turn requests end with a user role",
    ),
)
def turn_order(case: Case) -> Iterator[Finding]:
    runs = case.runs
    for before, run, after in zip([NO_RUN, *runs], runs, [*runs[1:], NO_RUN], strict=False):
        if run.is_models:
            yield from _model_run(case, run, after, opens=before is NO_RUN)
        elif not (before.calls or (before is NO_RUN and case.view.continues)):
            for turn in (each for each in run.turns if each.of_kind("result")):
                if case.are_paired_by_id(turn.of_kind("result")):
                    yield _report_late_result(case, turn)
                    continue
                yield _report_unpaired_result(case, turn).refused(refusals.RESULT_OUT_OF_PLACE)


def _report_unpaired_result(case: Case, turn: TurnView) -> Finding:
    result = next(part for part in turn.of_kind("result") if not case.are_paired_by_id([part]))
    subject, call = f"The result of `{result.name.text}`", case.get_earlier_call(result)
    if call is None:
        message = f"{subject} has no call before it."
        fix = "Send the model's turn first, and trim a history only before a prompt."
    elif call.is_answered:
        message = f"{subject} is a duplicate: its call in turn {call.turn_number} already has a result."
        fix = "Send one result for each call. Send a later update as text."
    else:
        if case.rules.history_is_steps:
            rule = "this API rejects late results"
        elif accepts_late_results(case.view.setup.model):
            rule = "this model rejects late results unless the call and the result have the same id"
        else:
            rule = "this model rejects late results"
        message = f"{subject} is late: its call is in turn {call.turn_number}, and {rule}."
        fix = 'Answer each call in the next turn, if only with a status such as "pending". Send a later update as text.'
    return Finding(ERROR, at(turn.spot), message, fix)


def _report_late_result(case: Case, turn: TurnView, repair: Repair | None = None) -> Finding:
    name = turn.of_kind("result")[0].name.text
    message = (
        f"The result of `{name}` is not in the turn after its call. Its id pairs it, but older models reject that."
    )
    return Finding(_get_pairing_severity(case), at(turn.spot), message, _SEND_AT_ONCE, repair)


def _get_pairing_severity(case: Case) -> Severity:
    """Recordings show results paired by id only on the Developer API's generateContent."""
    return WARNING if case.vertex or case.rules.history_is_messages else HINT


def _model_run(case: Case, run: TurnRun, after: TurnRun, opens: bool) -> Iterator[Finding]:
    calling, last = next((turn for turn in run.turns if turn.of_kind("call")), None), run.turns[-1]
    if calling and not case.view.continues and (opens or calling is not run.turns[0]):
        message = f"The call to `{run.calls[0].name.text}` has no prompt or result before it."
        fix = "Trim a history only before a prompt."
        finding = Finding(ERROR if opens else SUSPECT, at(calling.spot), message, fix)
        yield finding.refused(refusals.CALL_OUT_OF_PLACE)
    end_well = "End on a prompt or on results."
    answering = next((turn for turn in after.turns if turn.of_kind("result")), None)
    refuses_model_last = case.family.strict_turns or bare(case.view.setup.model).startswith("gemini-3.5-flash-lite")
    if run.results:
        message = "Calls and results share one turn."
        finding = Finding(ERROR, at(run.results[0].spot), message, "Send the results in the next turn, as `user`.")
        yield finding.refused(refusals.RESULT_OUT_OF_PLACE)
    elif after is NO_RUN and case.view.continuation_token:
        return  # the model resumes this turn
    elif after is NO_RUN and run.calls:
        message = "The history ends on a model turn, with its calls unanswered."
        finding = Finding(ERROR, at(last.spot), message, end_well, code=FindingCode.ENDS_ON_MODEL_TURN)
        yield finding.refused(refusals.MODEL_TURN_LAST, refuses_model_last)
    elif after is NO_RUN:
        severity = ERROR if refuses_model_last else HINT
        message = "The history ends on a model turn, which newer models refuse."
        finding = Finding(severity, at(last.spot), message, end_well, code=FindingCode.ENDS_ON_MODEL_TURN)
        yield finding.refused(refusals.MODEL_TURN_LAST)
    elif run.calls and answering:
        is_late = answering is not _get_first_turn(after)
        if is_late and case.are_paired_by_id(after.results):
            yield _report_late_result(case, answering, _regrouping(case, run, after))
        elif is_late:
            message = f"Another turn stands between the call to `{run.calls[0].name.text}` and its result."
            finding = Finding(ERROR, at(answering.spot), message, _SEND_AT_ONCE, _regrouping(case, run, after))
            is_instruction = after.turns[0].role_spot.text in ("system", "developer")  # the server may move those
            yield finding.refused(refusals.RESULT_OUT_OF_PLACE, not is_instruction)
        if len(after.results) == len(run.calls) and pair_results(run.calls, after.results) != after.results:
            message = "The results are not in the order of their calls."
            yield Finding(HINT, at(answering.spot), message, "Send them in call order.", _regrouping(case, run, after))


@cause(
    "response-count-mismatch",
    "Results are missing, doubled or spread over turns",
    "Send one result for each call, all in the next turn. A call that failed or was cancelled needs a "
    "result too. Until the history is mended, every later request fails.",
    says=("number of function response parts",),
    may_say=("turn comes immediately after",),
)
def response_count_mismatch(case: Case) -> Iterator[Finding]:
    fix = "Send one result for each call, all in the next turn; an error is a result too."
    for run, after in case.rounds:
        answering = [turn for turn in after.turns if turn.of_kind("result")]
        is_paired = case.are_paired_by_id(after.results)
        if not after.results or not (is_paired or answering[0] is _get_first_turn(after)):
            continue  # the calls were never run, or the order is wrong, and that is the cause to report
        if len(after.results) == len(run.calls) and 1 in (len(answering), len(run.calls)):
            continue
        repair = _regrouping(case, run, after)
        if len(after.results) != len(run.calls):
            made, given = count(len(run.calls), "call"), count(len(after.results), "result")
            message = f"{made} (`{run.calls[0].name.text}` first) got {given}."
            severity = WARNING if is_paired else ERROR  # the other results may follow in a later request
            yield Finding(severity, at(after.turns[0].spot), message, fix, repair).refused(refusals.RESULT_COUNT)
        elif len(answering) > 1:
            message = f"The results of {count(len(run.calls), 'parallel call')} are spread over {len(answering)} turns."
            severity = _get_pairing_severity(case) if is_paired else ERROR if case.vertex else WARNING
            yield Finding(severity, at(answering[0].spot), message, fix, repair).refused(refusals.RESULT_COUNT)


def _get_first_turn(run: TurnRun) -> TurnView | None:
    return next((turn for turn in run.turns if not turn.is_system_input), None)


def _without_results(case: Case, turn: TurnView) -> list[JsonObject]:
    if not turn.of_kind("result"):
        return case.request.history[turn.span.start : turn.span.stop]
    return case.request.dialect.turn_items("user", [part.spot.value for part in turn.parts if part.kind != "result"])


def _regrouping(case: Case, run: TurnRun, after: TurnRun) -> Repair | None:
    """One turn with the results in call order, and then whatever else was said.

    Returns None if that would take a result that is not there, or lose one that is not a mere copy.
    """
    paired = pair_results(run.calls, after.results)
    answers = [result.spot.value for result in paired if result]
    used = set(map(id, paired))
    would_lose = any(each.spot.value not in answers for each in after.results if id(each) not in used)
    has_moved_results = after.results != [result for turn in after.turns for result in turn.of_kind("result")]
    if len(answers) < len(run.calls) or would_lose or has_moved_results:
        return None

    def regroup(body: JsonObject) -> JsonObject:
        rest = [item for turn in after.turns for item in _without_results(case, turn)]
        span = range(run.turns[-1].span.stop, after.turns[-1].span.stop)
        return case.request.with_body(body).spliced(span, case.request.dialect.turn_items("user", answers) + rest).body

    return regroup
