"""Examining the fragments of exchanges in a text, and keeping only the findings that the text can support."""

import re
from collections.abc import Iterator

from playground.core.kinds import Service
from playground.core.models import DEFAULT_MODEL, bare
from playground.core.reading import Reading
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.dialects.requests import Request
from playground.doctor import inspect_case
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode
from playground.doctor.causes.results import apologises
from playground.doctor.clues.messages import ServerError
from playground.doctor.evidence import Clues, Fragment
from playground.doctor.paths import with_tool
from playground.doctor.server_errors import confirm
from playground.doctor.shown_values import HIDDEN, line_at

_PROMPT = {"role": "user", "parts": [{"text": HIDDEN}]}
_STAND_IN = re.compile(r"`(?:function_\d+|unnamed)`")
_BY_THE_MODEL = ("builtin-with-functions", "result-media-unsupported", "bad-setting")
_OF_AN_ENDING = ("request-failed", "empty-candidate", "argument-type-mismatch")
_NEED_ALL_TOOLS = ("tools-not-sent", "undeclared-function-called", "too-many-tools")


def examine_fragments(
    clues: Clues, in_code: list[Finding], errors: list[ServerError]
) -> tuple[list[Finding], list[Finding]]:
    """Returns the findings that a server's error proves, and then the others."""
    written, cases = clues.written, [(each, _case(each, clues)) for each in clues.fragments]
    findings = [each for fragment, case in cases for each in _supported(fragment, case, clues)]
    # Tools that are never sent make every other fault moot. Then a certain fault outranks a habit that may be one.
    findings = [*in_code, *findings]
    findings.sort(key=lambda each: (each.cause != "tools-not-sent" or each.severity == HINT, each.severity != ERROR))
    if len(written.requests) > 1:  # one request of several may well be in mode NONE
        configs = (each.body.get("toolConfig") for each in written.requests if each.body.get("tools"))
        has_another = any("NONE" not in str(config).upper() for config in configs)
        findings = [each for each in findings if each.cause != "mode-none" or not has_another]
    # The server counts tools by their place, which only a whole list of them can turn into a name.
    whole = next((case for fragment, case in cases if fragment.shows_tools and case.view.declarations), None)
    proven = []
    for error, line in errors:
        reply = Reply(status=error.code, reading=Reading(error=error))
        for finding in confirm(whole or _case(Fragment({}), clues), reply, findings):
            proven.append(finding._replace(where="", line=finding.line or line))
    causes, others = {each.cause for each in proven}, [each for each in findings if each.severity != SUSPECT]
    repeats = [each for each in others if each.cause in causes and any(each.message in one.message for one in proven)]
    return proven, [each._replace(where="") for each in others if each not in repeats]


def _case(fragment: Fragment, clues: Clues) -> Case:
    shown = Reply(fragment.api, events=fragment.events) if fragment.events else Reply(body=fragment.response)
    reply = with_reading(shown) if fragment.response else None
    model = clues.given.model or fragment.model or (reply.reading.model if reply else "") or clues.named_model
    body = fragment.body if fragment.events else {"contents": [_PROMPT]} | fragment.body
    request = Request(fragment.api, bare(model) or DEFAULT_MODEL, body)
    backend = Service.VERTEX if clues.given.vertex else Service.DEVELOPER
    expected = clues.given.expected if fragment.shows_tools else ""
    return Case(request, reply, backend, expected, has_request=not fragment.events)


def _supported(fragment: Fragment, case: Case, clues: Clues) -> Iterator[Finding]:
    knows_model = bool(clues.given.model or fragment.model or clues.named_model)
    looks_signed = any(part.id or part.signature for part in case.view.parts)
    for finding in [*inspect_case(case), *_hidden_error(case)]:
        root = fragment.response if finding.where.startswith("/response") else fragment.body
        place = finding.where.removeprefix("/response").removeprefix("/request")
        if (fragment.only and finding.cause not in fragment.only) or _rests_on_what_is_missing(finding, fragment, case):
            continue
        if finding.cause in fragment.excluded_causes:
            continue
        if fragment.is_bare_schema:
            message = finding.message.replace("In `schema`", "If this is sent as `parameters`")
            severity = WARNING if finding.severity == ERROR else finding.severity
            finding = finding._replace(message=message.replace("`schema`", "The schema"), severity=severity)
        is_doubtful = not fragment.is_certain or (finding.cause in _BY_THE_MODEL and not knows_model)
        if is_doubtful and finding.severity == ERROR:
            finding = finding._replace(severity=WARNING)
        if fragment.only:  # then it is one turn, whose number is not known
            finding = finding._replace(message=re.sub(r"\b([Tt])urn 1\b", r"\1his turn", finding.message))
        finding = finding._replace(message=_STAND_IN.sub("this function", finding.message))
        if finding.cause == "signature-missing" and not (knows_model or looks_signed):
            finding = finding._replace(severity=HINT)  # it may well be a 2.5 model's history
        if finding.code is FindingCode.TRUNCATED_SIGNATURE:
            finding = finding._replace(severity=SUSPECT)  # people shorten signatures before they post them
        if finding.code is FindingCode.NO_DESCRIPTION:
            finding = finding._replace(severity=WARNING)  # someone pasted it because it does not work
        yield with_tool(case, finding)._replace(line=line_at(root, place), repair=None)


def _rests_on_what_is_missing(finding: Finding, fragment: Fragment, case: Case) -> bool:
    history, where = fragment.body.get("contents"), finding.where
    if finding.cause == "not-checked" or (where.startswith("/request/contents") and not history):
        return True
    if fragment.events and case.reading and case.reading.incomplete and finding.cause in _OF_AN_ENDING:
        return True  # people paste the chunks that matter
    has_placeholder_name = any(re.fullmatch(r"function_\d+", name) for name in finding.function_names)
    if finding.cause == "vague-declaration" and (has_placeholder_name or fragment.is_bare_schema):
        return True
    if not fragment.shows_tools:
        names_undeclared = finding.code is FindingCode.UNDECLARED_NAME
        is_misplaced = finding.cause == "tools-not-sent" and bool(case.view.misplaced)
        is_unexpected = case.reading and case.reading.finish == "UNEXPECTED_TOOL_CALL"
        is_servers_word = finding.cause == "undeclared-function-called" and is_unexpected
        if names_undeclared or (finding.cause in _NEED_ALL_TOOLS and not is_misplaced and not is_servers_word):
            return True
    if finding.cause in ("turn-order", "response-count-mismatch") and history:
        # A history that is printed on its own ends wherever the program had got to.
        is_at_end = finding.code is FindingCode.ENDS_ON_MODEL_TURN
        is_at_edge = where.split("/")[3:4] in (["0"], [str(len(history) - 1)])
        return (is_at_end and not fragment.shows_tools) or (is_at_edge and getattr(history, "is_partial", False))
    return False


def _hidden_error(case: Case) -> Iterator[Finding]:
    """The SDK prints a result as `{<... 1 item at Max depth ...>}`, and then only the reply hints at what it was."""
    results = case.view.turns[-1].of_kind("result") if case.view.turns else []
    if results and results[-1].payload.get(HIDDEN) and case.reading and apologises(case.reading.text):
        message = (
            f"`{results[-1].name.text}` was called and run, and the model then apologised, so its result was most "
            "likely an error. The printout leaves the result out."
        )
        fix = (
            "Print `response.automatic_function_calling_history[-1].parts[0].function_response.response`, and "
            "mend the function."
        )
        yield Finding(WARNING, f"/request{results[-1].payload.where}", message, fix, cause="tool-result-is-error")
