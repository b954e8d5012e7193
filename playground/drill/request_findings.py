"""The doctor's findings on a drill's requests, split by whether the drill's responses caused them."""

import re
from collections.abc import Iterator

from playground.core.kinds import Severity
from playground.dialects.routes import backend_of
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, WARNING, Finding, at
from playground.doctor.causes import CAUSES
from playground.drill.faults import COUNT_CAUSE, Fault
from playground.drill.records import RunNote, Topic
from playground.drill.rounds import MAX_EXAMINED_EXCHANGES
from playground.drill.trial import Exchange, Trial

_REQUEST_CAUSES = [cause for cause in CAUSES.values() if cause.draws_400]
# A library's advice is added only for these causes. For any other, it would be about a different defect.
_TOPICS = {
    "signature-missing": Topic.HISTORY,
    "signature-corrupt": Topic.HISTORY,
    "turn-order": Topic.RESULTS,
    COUNT_CAUSE: Topic.RESULTS,
}
_OTHER_REQUEST = "In another request of the program's: "


def inspect_requests(trial: Trial) -> tuple[list[Fault], list[RunNote]]:
    """Return the faults in what the program added to the history, and notes on everything else in its requests."""
    faults, notes = list[Fault](), list[RunNote]()
    opening = trial.drilled[0]
    opening_findings = _collect_findings(opening, includes_settings=True)
    opening_keys = {(finding.cause, finding.where) for finding in opening_findings}
    notes += _create_notes(opening, opening_findings)
    for index, exchange in enumerate(trial.drilled[1:], 1):
        if index < MAX_EXAMINED_EXCHANGES or exchange.rejection:
            for finding in _collect_findings(exchange):
                is_new = (finding.cause, finding.where) not in opening_keys
                if _is_rejected(finding, exchange) or (is_new and _is_in_history(finding, exchange)):
                    faults.append(_create_fault(finding, exchange))
                elif is_new:
                    notes.append(_create_note(finding, exchange))
            if exchange.rejection and not exchange.rejection_findings:
                faults.append(Fault("rejected", exchange.rejection.message, is_rejected=True, topic=Topic.OTHER))
    for exchange in trial.exchanges:
        if exchange.rejection and not exchange.is_drilled:
            for note in _create_notes(exchange, list(exchange.rejection_findings[:1])):
                notes.append(note._replace(message=_OTHER_REQUEST + note.message))
    return faults, notes


def _collect_findings(exchange: Exchange, includes_settings: bool = False) -> list[Finding]:
    """The validator names only the first reason for a rejection, and accepts what would fail silently."""
    case = Case(exchange.whole, backend=backend_of(exchange.reply.path), verbatim=True)
    causes = (cause for cause in _REQUEST_CAUSES if cause.reads_history or includes_settings)
    findings = [*exchange.rejection_findings, *(finding for cause in causes for finding in cause.find(case))]
    unique = {(f.cause, f.where, f.message): f for f in findings if f.severity in (ERROR, WARNING)}
    return list(unique.values())


def _is_in_history(finding: Finding, exchange: Exchange) -> bool:
    return f"{finding.where}/".startswith(f"{at(exchange.whole.view.history)}/")


def _is_rejected(finding: Finding, exchange: Exchange) -> bool:
    return any((finding.cause, finding.where) == (reason.cause, reason.where) for reason in exchange.rejection_findings)


def _create_notes(exchange: Exchange, findings: list[Finding]) -> Iterator[RunNote]:
    yield from (_create_note(finding, exchange) for finding in findings)
    if exchange.rejection and not exchange.rejection_findings:
        yield RunNote(ERROR, "", exchange.rejection.message, "")


def _create_note(finding: Finding, exchange: Exchange) -> RunNote:
    is_unknown_model = finding.reason == "model-not-found" and finding.refusal  # a trial answers it all the same
    severity: Severity = ERROR if is_unknown_model or _is_rejected(finding, exchange) else WARNING
    suffix = " Gemini refuses that request." if severity is ERROR else ""
    return RunNote(severity, finding.cause, finding.message + suffix, finding.fix)


def _create_fault(finding: Finding, exchange: Exchange) -> Fault:
    is_split = finding.cause == COUNT_CAUSE and finding.severity is WARNING
    suffix = " Vertex AI refuses that, although the Gemini API has accepted it." if is_split else ""
    return Fault(
        f"{finding.cause}:{finding.severity}:{re.sub(r'/\d+', '', finding.where)}",
        finding.message + suffix,
        COUNT_CAUSE if finding.cause == "call-made-not-run" else finding.cause,
        is_failure=finding.severity is ERROR or is_split,
        is_rejected=bool(finding.refusal and exchange.rejection),
        fix=finding.fix,
        topic=_TOPICS.get(finding.cause, Topic.OTHER),
        is_from_doctor=True,
    )
