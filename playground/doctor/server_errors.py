"""What the server's error says, in terms of causes and places."""

import re

from playground.core.endings import ending_of, failure_reason
from playground.core.kinds import Mode, Service
from playground.core.steps import Reply
from playground.core.wording import clip
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, SUSPECT, WARNING, Finding, FindingCode, at
from playground.doctor.causes import CAUSES
from playground.doctor.causes.modes import is_heavy
from playground.doctor.causes.schemas import is_deep
from playground.doctor.paths import PATH, in_words, locate
from playground.doctor.phrases import Squeezed

# The server reports all that it found in one message.
_NEXT_COMPLAINT = re.compile(r"\s*(?=\* GenerateContentRequest|Invalid JSON payload received|Invalid value at)")
_MOST_COMPLAINTS = 50
_BARE = "The server refused the request, and does not say why"
_BARE_FIX = (
    "With tools, the usual causes are a schema that is large or deep, above all under mode ANY, and a result whose "
    "name or signature does not match its call. `playground why` finds the guilty tool or turn."
)


def confirm(case: Case, reply: Reply, findings: list[Finding]) -> list[Finding]:
    """A finding for each thing that the server's error is about. It may be one of `findings`, made certain."""
    error, ending = reply.reading.error, ending_of(reply)
    reason = failure_reason(error) if error else "other"
    if error is None or reason:
        where = "/response/error" if error else "/response"
        return [Finding(ERROR, where, clip(ending.why, 600), ending.move, cause="request-failed", reason=reason)]
    complaints = [each for each in _NEXT_COMPLAINT.split(error.message[:20_000]) if each.strip()]
    found = [_confirm_one(case, reply, each, findings) for each in complaints[:_MOST_COMPLAINTS] or [""]]
    unique = {(each.cause, each.where, each.message): each for each in found}
    return sorted(unique.values(), key=lambda each: (each.cause == "request-failed", each.cause == "unknown-field"))


def _causes(message: str) -> list[str]:
    """The cause whose words match most of the message, and then any other that the same words may mean."""
    text = Squeezed(message[:2000])
    said = {
        id: len(match[0]) for id, each in CAUSES.items() for match in filter(None, map(text.match, each.server_says))
    }
    best = sorted(said, key=lambda id: (id == "unknown-field", -said[id]))[:1]
    return best + [id for id, each in CAUSES.items() if best and any(map(text.match, each.server_may_say))]


def _confirm_one(case: Case, reply: Reply, complaint: str, findings: list[Finding]) -> Finding:
    causes, path = _causes(complaint), PATH.search(complaint[:2000])
    place = at(locate(case.view, path[1] if path else ""))
    # A saved session may hold a refusal by the stand-in in the doctor's words, and not in the server's.
    is_bare = not causes and ("contains an invalid argument" in complaint or reply.backend is Service.OFFLINE)
    candidates = _likely_refused(case, findings) if is_bare else _fitting(causes, place, complaint, findings)
    said = clip(PATH.sub(lambda match: match[1].rpartition(".")[2], complaint) if path else complaint, 400).strip("* ")
    if candidates:
        return candidates[0]._replace(severity=ERROR)
    subject = f", in {words}" if path and (words := in_words(case.view, path[1])) else ""
    if causes:
        cause = CAUSES[causes[0]]
        message = f"{cause.summary}{subject}. The server says: {said}"
        return Finding(ERROR, place, message, cause.fix, cause=cause.id, code=FindingCode.QUOTED_ERROR)
    opening = _BARE if is_bare else f"The server refused the request{subject}"
    fix = "Correct that place." if subject else "`playground why` finds the guilty tool or turn."
    fix = _BARE_FIX if is_bare else fix
    return Finding(ERROR, place, f"{opening}: {said}", fix, cause="request-failed", reason="other")


def _fitting(causes: list[str], place: str, complaint: str, findings: list[Finding]) -> list[Finding]:
    fitting = [each for each in findings if each.cause in causes]
    if unknown := re.search(r"Unknown name \W{0,3}([\w$]+)", complaint):
        # Every stray key draws these words, so a finding must be about this very key.
        name = unknown[1].replace("_", "").lower()
        named = [each for each in fitting if name in f"{each.where} {each.message}".replace("_", "").lower()]
        fitting = [each for each in fitting if each in named or each.where == place]
    return sorted(fitting, key=lambda each: (each.severity == SUSPECT, not each.where.startswith(place)))


def _likely_refused(case: Case, findings: list[Finding]) -> list[Finding]:
    """Nothing is named, so the likeliest fault that inspection found must do."""
    suspects = {
        "schema-too-deep": is_deep(case),
        "too-many-states": case.view.setup.mode == Mode.ANY and is_heavy(case),
    }
    certain = [each for each in findings if each.severity in (ERROR, WARNING) and CAUSES[each.cause].draws_400]
    return certain + [each for each in findings if suspects.get(each.cause)]
