"""The result of a drill, from the program's requests, its exit status and its output."""

from collections.abc import Mapping
from typing import NamedTuple

from playground.drill.baseline import Baseline
from playground.drill.clients import Client
from playground.drill.ending import Ending
from playground.drill.faults import Fault
from playground.drill.outcome import PROCESS_FAILURE, Outcome, OutcomeEvaluator
from playground.drill.program_output import create_excerpt, truncate_output
from playground.drill.records import Drill, Grade, RunNote, Verdict
from playground.drill.request_findings import inspect_requests
from playground.drill.trial import Trial
from playground.drill.valid import BASELINE_DRILL
from playground.drill.wire_faults import NO_RESULT, find_wire_faults

FIRST_REQUEST_REJECTED = "Gemini refuses the program's first request."
_MAX_DESCRIBED_FAULTS = 4
_SAME_AS_BASELINE = f"`{BASELINE_DRILL.name}` reports the same fault."
_NOT_REACHED = "The program did not get as far as this drill's reply."


class Evaluation(NamedTuple):
    verdict: Verdict
    faults: list[Fault]
    notes: list[RunNote]


def evaluate_trial(
    trial: Trial, ending: Ending | None, baseline: Baseline, client: Client, known_faults: Mapping[str, Fault]
) -> Evaluation:
    """`ending` is None for a program that playground did not start.

    `known_faults` are those of simpler drills, by code. The same fault here gets their fix.
    """
    drill = trial.drill
    request_faults, notes = inspect_requests(trial)
    faults = [*find_wire_faults(trial, baseline.results), *request_faults]
    if not (drill.is_valid and trial.subject):  # the baseline drill has reported these, and they are not this drill's
        faults = [fault for fault in faults if fault.code not in baseline.faults]

    outcome = Outcome()
    if trial.drilled[0].rejection:
        verdict = Verdict(drill, Grade.SKIPPED, FIRST_REQUEST_REJECTED)
    elif trial.skipped_for and not faults:
        verdict = Verdict(drill, Grade.SKIPPED, trial.skipped_for)
    else:
        if trial.has_rejection:  # whatever follows a rejection is only its effect
            outcome = Outcome(f"Gemini refuses its next request. {_SAME_AS_BASELINE}", is_observed=False)
        elif not trial.skipped_for:
            outcome = OutcomeEvaluator(trial, ending, baseline).evaluate()
        if outcome.fault and not trial.subject and outcome.fault.code in baseline.faults:
            outcome = Outcome(f"{outcome.fault.message} {_SAME_AS_BASELINE}", is_observed=False)
        faults += [outcome.fault] if outcome.fault else []
        notes += [outcome.note] if outcome.note else []
        verdict = _create_verdict(trial, faults, outcome, client, known_faults)
    if ending and verdict.grade is not Grade.SKIPPED:
        start = (trial.subject if trial.subject and not drill.is_valid else trial.drilled[0]).printed
        excerpt = create_excerpt(
            ending.output[start:] if outcome.evidence is None else outcome.evidence,
            ending.output[: trial.drilled[0].printed],
        )
        verdict = verdict._replace(output=truncate_output(ending.output, start), excerpt=excerpt)
    return Evaluation(verdict, faults, notes)


def _create_verdict(
    trial: Trial, faults: list[Fault], outcome: Outcome, client: Client, known_faults: Mapping[str, Fault]
) -> Verdict:
    drill, opening = trial.drill, _describe_response(trial)
    if not faults:
        grade = Grade.PASSED if outcome.is_observed and trial.subject else Grade.INCONCLUSIVE
        return Verdict(drill, grade, f"{opening} {outcome.message}", fix=outcome.fix)
    selected = _select_faults(faults, drill, known_faults)
    sentences = [fault.message for fault in selected]
    if rejected_causes := {fault.cause for fault in faults if fault.is_rejected}:
        indexes = (index for index, fault in enumerate(selected, 1) if fault.cause in rejected_causes)
        sentences.insert(max(indexes, default=len(selected)), "Gemini refuses that request.")
    primary = selected[0]
    grade = Grade.FAILED if any(fault.fails(drill) for fault in faults) else Grade.WARNING
    fix = _get_fix(trial, primary, client, known_faults)
    return Verdict(drill, grade, " ".join([opening, *sentences]), primary.cause, fix)


def _get_fix(trial: Trial, fault: Fault, client: Client, known_faults: Mapping[str, Fault]) -> str:
    drill = trial.drill
    fix = fault.fix or (drill.fix if trial.subject else BASELINE_DRILL.fix)
    known = known_faults.get(fault.code) if fault.code != PROCESS_FAILURE else None
    if known and fault.code != NO_RESULT:
        fault, fix = known, known.fix
    elif known and known.fix != fix:  # many defects cause a missing result, so this drill may have a second one
        fix = f"{known.fix} If this drill still fails: {fix}"
    return f"{fix} {client.get_advice(fault.topic or drill.topic, trial.drilled[0].sent)}".strip()


def _describe_response(trial: Trial) -> str:
    """The drills are worded for generateContent, and the other APIs name the finish reasons differently."""
    if not (subject := trial.subject):
        return _NOT_REACHED
    reading, request = subject.reply.reading, subject.sent
    is_empty = subject.is_faulty and not (reading.calls or reading.text)
    if request.api != "generate" and is_empty and reading.finish not in trial.drill.reply:
        return f"{trial.drill.reply} On {request.dialect.title}, that is `{reading.finish}`."
    return trial.drill.reply


def _select_faults(faults: list[Fault], drill: Drill, known_faults: Mapping[str, Fault]) -> list[Fault]:
    """Return the faults to describe: failures, then a crash, which is never left out, then new ones.

    The doctor's finding is left out when one of the drill's own checks reports the same cause, in more detail.
    """
    own_causes = {fault.cause for fault in faults if not fault.is_from_doctor and fault.code != PROCESS_FAILURE}
    failing_causes = {fault.cause or fault.code for fault in faults if fault.fails(drill)}
    rejected_causes = {fault.cause for fault in faults if fault.is_rejected and fault.cause}
    unique: dict[str, Fault] = {}
    for fault in faults:
        if not (fault.is_from_doctor and fault.cause in own_causes):
            unique.setdefault(fault.cause if fault.is_from_doctor else fault.code, fault)

    def get_rank(fault: Fault) -> tuple[bool, ...]:
        is_decisive = fault.fails(drill) or fault.cause in rejected_causes
        is_failure = (fault.cause or fault.code) in failing_causes
        return not is_failure, not is_decisive, fault.code != PROCESS_FAILURE, fault.code in known_faults

    ranked = sorted(unique.values(), key=get_rank)
    return [
        fault for index, fault in enumerate(ranked) if index < _MAX_DESCRIBED_FAULTS or fault.code == PROCESS_FAILURE
    ]
