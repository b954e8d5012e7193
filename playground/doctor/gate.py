"""Whether Gemini would refuse a request, by the doctor's own checks. A false refusal is worse than a missed one."""

import json
from copy import replace
from functools import lru_cache
from typing import NamedTuple

from playground.core.kinds import Service
from playground.dialects.requests import Request
from playground.doctor import MAX_PER_CAUSE
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, WARNING, Finding
from playground.doctor.causes import CAUSES
from playground.doctor.generation_limits import check_generation_limits
from playground.doctor.refusal_text import first_reported, server_message

# The other causes need a reply, or are advice on wording.
_CHECKED = [each for each in CAUSES.values() if each.draws_400 or each.id in ("mode-none", "any-mode-loop")]


class Ruling(NamedTuple):
    status: int  # 200 if Gemini would take the request
    message: str  # the server's own words for a refusal
    findings: list[Finding]  # why it is refused, or else warnings: what would fail silently, or might be refused


def check_request(case: Case, url_path: str = "", takes_any_model: bool = False) -> Ruling:
    case = replace(case, verbatim=True)
    findings = [*_check_settings(case), *check_generation_limits(case), *_find(case, in_history=True)]
    findings = [each for each in findings if not (takes_any_model and each.reason == "model-not-found")]
    known = case.rules.refused_causes
    if certain := [each for each in findings if each.refusal and (known is None or each.cause in known)]:
        reported = first_reported(certain, case.vertex)
        assert reported[0].refusal
        return Ruling(reported[0].refusal.status, server_message(case, reported, url_path), reported)
    return Ruling(200, "", [each._replace(severity=WARNING) for each in findings[:MAX_PER_CAUSE]])


def _check_settings(case: Case) -> list[Finding]:
    request = case.request
    if case.view.history_changes_tools:  # the cache's key omits the history
        return _find(case, in_history=False)
    settings = json.dumps(request.body | {request.dialect.history_key: []})
    return _findings_in_settings(request.api, request.model, case.backend, settings)


def _find(case: Case, in_history: bool) -> list[Finding]:
    found = (each for cause in _CHECKED if cause.reads_history == in_history for each in cause.find(case))
    return [each for each in found if each.severity in (ERROR, WARNING)]


@lru_cache(maxsize=16)
def _findings_in_settings(api: str, model: str, backend: Service, body: str) -> list[Finding]:
    """A program sends the same tools with every request, and walking their schemas is most of the work."""
    return _find(Case(Request(api, model, json.loads(body)), backend=backend, verbatim=True), in_history=False)
