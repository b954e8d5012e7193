"""Says why a call never fired, by inspection. No I/O."""

import re
from collections import Counter
from copy import replace
from itertools import islice, takewhile

from playground.core.endings import HUNG_UP, NOT_RECORDED
from playground.core.kinds import Origin, Service
from playground.core.live import live_session
from playground.core.reading import Reading
from playground.core.session import Node, last_answer, latest_reply, state_at
from playground.core.state import State, Turn
from playground.core.steps import Reply
from playground.dialects.live_messages import request_for
from playground.dialects.requests import Request, build_request
from playground.dialects.routes import backend_of
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding
from playground.doctor.causes import CAUSES
from playground.doctor.live import live_findings
from playground.doctor.ollama import earlier_counts, is_from_ollama
from playground.doctor.paths import with_tool
from playground.doctor.server_errors import confirm

CHECKED = (
    "where the tools stand, and their names",
    "schemas: keywords, enums, arrays, required properties, cost",
    "the mode, allowed names, built-in tools, caches and limits",
    "roles, payloads and thought signatures",
    "the order of turns, and each result's id, name and count",
    "the reply: its ending, undeclared calls, calls written as text, repeats",
    "descriptions, and the system instruction",
)
CHECKED_IN_LIVE = (
    "the set-up: where the tools stand, their names, schemas and descriptions",
    "the keys of each message that the program sent",
    "each call, and its result's id, name and payload",
    "how the session ended",
)
_ORDER = {cause: rank for rank, cause in enumerate(CAUSES)}
MAX_PER_CAUSE = 50
_MOST_PASSES = 1000


def diagnose(case: Case) -> list[Finding]:
    """The findings, the likeliest root cause first. A cause that stands in many places is named in the first few."""
    seen = Counter[str]()
    kept = []
    for finding in _every_finding(case):
        seen[finding.cause] += 1
        if seen[finding.cause] <= MAX_PER_CAUSE:
            kept.append(with_tool(case, finding))
    return kept


def inspect_case(case: Case) -> list[Finding]:
    """What the checks find, with the suspicions that only a server's error can bear out."""
    findings = [finding for cause in CAUSES.values() for finding in cause.find(case)]
    if not case.has_request:
        findings = [each for each in findings if each.where.startswith("/response") or each.cause == "not-checked"]
    if case.reading and case.reading.pieces and not case.reading.incomplete:
        findings = [_downgrade_if_accepted(finding) for finding in findings]
    return _ranked(_merged(findings))


def _every_finding(case: Case) -> list[Finding]:
    findings = inspect_case(case)
    if case.live:
        findings = sorted(live_findings(case, case.live, findings), key=lambda each: each.severity.rank)
    elif case.reply and not case.reading and case.reply.fault not in ("cancelled", HUNG_UP, NOT_RECORDED):
        proven = confirm(case, case.reply, findings)
        places = {(each.cause, each.where) for each in proven}
        findings = [*proven, *(each for each in findings if (each.cause, each.where) not in places)]
    return [finding for finding in findings if finding.severity != SUSPECT]


def _downgrade_if_accepted(finding: Finding) -> Finding:
    """Lower an error to a warning, because the server accepted the request. A wrong id passes too, so it stays."""
    disproved = finding.severity == ERROR and finding.where.startswith("/request")
    return (
        finding._replace(severity=WARNING) if disproved and finding.cause != "response-id-or-name-mismatch" else finding
    )


def _merged(findings: list[Finding]) -> list[Finding]:
    """Keep one finding for each place. For a signature, the first says what happened to it, and so says most."""
    merged: dict[tuple[str, str, str], Finding] = {}
    for finding in findings:
        key = (finding.cause, finding.where, "" if finding.cause.startswith("signature") else finding.message)
        first = merged.setdefault(key, finding)
        if finding.severity.rank < first.severity.rank:
            merged[key] = first._replace(severity=finding.severity)
    return list(merged.values())


def _ranked(findings: list[Finding]) -> list[Finding]:
    errors = {finding.cause for finding in findings if finding.severity == ERROR}

    def key(finding: Finding) -> tuple[int, int]:
        explains = finding.severity == WARNING and errors.intersection(CAUSES[finding.cause].explains)
        return 0 if explains else finding.severity.rank, _ORDER[finding.cause]

    return sorted(findings, key=key)


def repair_all(case: Case) -> tuple[Request, list[Finding]]:
    """The request with every mechanical fix for an error or a warning made, and what was fixed."""
    request, fixed = case.request, list[Finding]()
    for _ in range(_MOST_PASSES):
        # A repair moves the places that other findings name, so the request is examined anew after each pass.
        body = request.body
        for batch in _batches(case):
            for finding in batch:
                body = finding.repair(body) if finding.repair else body
            if body != request.body:
                fixed += reversed(batch)
                break
        else:
            break
        request = request.with_body(body)
        case = replace(case, request=request, reply=None)
    return request, fixed


def _batches(case: Case) -> list[list[Finding]]:
    """Repairs that can share a pass: one cause, one for each item of the history, the last item first."""
    batches: dict[object, dict[int, Finding]] = {}
    for finding in _every_finding(case):
        if finding.repair and finding.severity != HINT:
            item = re.match(rf"/request{case.view.history.where}/(\d+)", finding.where)
            batch = batches.setdefault(finding.cause if item else id(finding), {})
            batch.setdefault(int(item[1]) if item else 0, finding)
    return [[batch[index] for index in sorted(batch, reverse=True)] for batch in batches.values()]


def _asked_backend(reply: Reply) -> Service:
    """The emulator answers in the place of whichever backend the program asked."""
    is_emulated = reply.backend in (Service.OFFLINE, Service.LOCAL, Service.REPLAY)
    return Service.VERTEX if is_emulated and backend_of(reply.path) is Service.VERTEX else reply.backend


def _received(state: State, most: int) -> tuple[Reading, ...]:
    """The latest replies as they arrived, oldest first. There are none if the last was seen only in a history."""
    replies = (entry.reply for entry in state.entries_backwards() if isinstance(entry, Turn))
    # A turn from before a switch of API was rebuilt on purpose, so it is not held against what arrived.
    latest = list(islice(takewhile(lambda reply: reply.api == state.settings.api, replies), most))
    if latest and latest[0].origin == Origin.HISTORY:
        return ()
    return tuple(reply.reading for reply in reversed(latest) if reply.origin != Origin.HISTORY)


def case_for(state: State, answer: Reply | None = None, backend: Service = Service.DEVELOPER) -> Case:
    """The request that `state` stands for, with the reply that it got."""
    request = build_request(state)
    is_withheld = state.settings.local and not request.body.get("tools")
    return Case(
        request,
        answer,
        _asked_backend(answer) if answer else backend,
        switched_off=tuple(tool.declaration for tool in state.tools.values() if not tool.enabled),
        withheld=tuple(tool.declaration for tool in state.tools.values() if tool.enabled and is_withheld),
        received=_received(state, len(request.history)),
        earlier_counts=earlier_counts(state) if answer and is_from_ollama(answer) else (),
    )


def examined(tip: Node | None) -> tuple[Node | None, Reply | None]:
    """What to examine on a branch: the request that waits to be sent, else the last exchange."""
    state = state_at(tip)
    turn = state.open_turn
    answered = bool(turn and turn.calls and not turn.waiting)
    if tip is None or (not state.failure and (state.due or state.tamper or answered)):
        return tip, None
    node, answer = latest_reply(tip)
    return node.parent if node else tip, answer


def case_at(tip: Node | None, backend: Service = Service.DEVELOPER) -> Case:
    if live := live_session(tip):
        return Case(request_for(live.setup), backend=live.connect.backend, live=live)
    node, answer = examined(tip)
    backend = _asked_backend(last) if (last := last_answer(tip)) else backend
    return case_for(state_at(node), answer, backend)
