"""Judging the clues of a text: the messages that are known in it, its fragments of exchanges, and its source code."""

import re

from playground.core.kinds import Severity
from playground.doctor.cause import ERROR, HINT, WARNING, Finding, FindingCode
from playground.doctor.client_advice import advised, how_to_capture
from playground.doctor.clients import client_in_imports, client_in_text
from playground.doctor.clues.conversions import changed_declarations
from playground.doctor.clues.fragments import examine_fragments
from playground.doctor.clues.gaps import not_shown, unread
from playground.doctor.clues.keyword_errors import keyword_errors
from playground.doctor.clues.live_frames import findings_in_live
from playground.doctor.clues.messages import Messages
from playground.doctor.clues.quirks import borne_out, quirks_in
from playground.doctor.clues.repeats import repeats_in_log
from playground.doctor.evidence import LINES_PER_FILE, Clues, Pieces
from playground.doctor.program import Program
from playground.doctor.source import findings_in_source
from playground.doctor.source.coverage import find_unfollowed_tools
from playground.doctor.symptoms.guesses import GUESSES

_TOOL_NAMED = re.compile(
    r"""(?i)\b(?:function(?: call)?|tool|call(?: is)? to):? [`'"](?:default_api[.:])?([\w.:-]{1,128})[`'"]"""
    r"|`([\w.:-]{1,128})` functionDeclaration"
)
_SERVER_NAMED = re.compile(r"""MCP server [`'"]([\w.-]{1,60})|\bmcp__([\w-]{1,60}?)__\w""")
# These are what a program sees in the end, whatever kept the model from answering.
_EFFECTS = ("empty-candidate", "repeated-call")
_MOST_FINDINGS = 100


def findings_in(clues: Clues) -> list[Finding]:
    """The findings, the likeliest cause first. The last says what could not be checked."""
    messages = Messages(clues.text, clues.source_lines)
    if not messages.may_be_gemini:
        clues = clues._replace(program=Program(), log="", printed=Pieces(), written=Pieces(), fragments=[])
    client = client_in_text(clues.text)
    findings = [advised(_named(each), client, _is_in_source(each, clues)) for each in _ranked(_found(clues, messages))]
    gap, next_step = (
        not_shown(findings, clues, messages.may_be_gemini),
        how_to_capture(client, clues.text, clues.is_live),
    )
    findings += [
        *find_unfollowed_tools(clues.program).hints,
        *unread(clues),
        Finding(HINT, "", gap, next_step, cause="not-checked"),
    ]
    return findings if clues.has_lines else [each._replace(line=0) for each in findings]


def findings_in_project_file(clues: Clues) -> list[Finding]:
    """An error that such a file quotes is one that it handles, so only what it does is judged."""
    _, findings = examine_fragments(clues, findings_in_source(clues, is_paste=False), [])
    client = client_in_imports(clues.program.imports) if findings else None
    return [*(advised(each, client, is_in_source=True) for each in _ranked(findings)), *unread(clues)]


def _found(clues: Clues, messages: Messages) -> list[Finding]:
    in_live = findings_in_live(clues)
    errors = [] if any(each.severity == ERROR for each in in_live) else messages.server_errors()
    proven, suspected = examine_fragments(clues, findings_in_source(clues), errors)
    symptoms, guesses, hidden = _symptoms_in(clues, messages)
    suspected = [
        each for each in (*suspected, *repeats_in_log(clues.log), *quirks_in(clues)) if each.cause not in hidden
    ]
    if all(each.severity == HINT or each.cause in _EFFECTS for each in (*in_live, *proven, *symptoms, *suspected)):
        in_live, suspected = borne_out(in_live, clues), borne_out(suspected, clues)
    explained = _with_their_subjects(symptoms, clues.printed, suspected)
    errors_shown = [each for each in explained if each.severity == ERROR]
    vague = [each for each in proven if each.reason == "other" and errors_shown]  # a bare 400 says less than those
    findings = [
        *in_live,
        *(each for each in proven if each not in vague),
        *changed_declarations(clues.printed),
        *errors_shown,
        *vague,
        *suspected,
        *explained,
    ]
    return [*guesses, *findings] if all(each.severity == HINT for each in findings) else findings


def _named(finding: Finding) -> Finding:
    """Name the tool and its MCP server, if a quoted error does. `why` needs a whole request, which a text lacks."""
    tool, server = _TOOL_NAMED.search(finding.message), _SERVER_NAMED.search(finding.message)
    of_server = f" The tool is from the MCP server `{server[1] or server[2]}`." if server else ""
    fix = finding.fix.replace("`playground why` finds", "With the whole request, `playground why` finds")
    return finding._replace(
        tool=finding.tool or (tool[1] or tool[2] if tool else ""), message=finding.message + of_server, fix=fix
    )


def _is_in_source(finding: Finding, clues: Clues) -> bool:
    is_source_line = finding.line in clues.source_lines or finding.line >= LINES_PER_FILE
    return is_source_line and finding.code is not FindingCode.QUOTED_ERROR


def _symptoms_in(clues: Clues, messages: Messages) -> tuple[list[Finding], list[Finding], set[str]]:
    """Returns the findings, those that are only guesses, and the causes that they rule out."""
    keywords, shown = [*keyword_errors(clues.text)] if messages.may_be_gemini else [], [*messages.symptoms()]
    hidden = {cause for symptom, _ in shown for cause in symptom.hides}
    hidden |= {"argument-type-mismatch"} if keywords else set()
    kept = [finding for symptom, finding in shown if symptom not in GUESSES and finding.cause not in hidden]
    return [*keywords, *kept], [finding for symptom, finding in shown if symptom in GUESSES], hidden


def _with_their_subjects(symptoms: list[Finding], printed: Pieces, suspected: list[Finding]) -> list[Finding]:
    """Replace each symptom by a finding of the same cause from the printed values, which names the function."""
    better = {each.cause: each for each in reversed(suspected) if each.severity != HINT}
    called = re.findall(
        r"'functionCall': \{[^{}]*?'name': '([^']{1,128})'", str(printed.responses[-1:] + printed.parts[-1:])
    )
    explained = []
    for symptom in symptoms:
        if symptom.cause == "call-written-as-text" and any(
            each.cause == "malformed-function-call" for each in symptoms
        ):
            continue  # the server's message quotes the call that it could not parse
        if symptom.cause in better:
            symptom = better[symptom.cause]._replace(severity=symptom.severity)
        elif symptom.cause == "call-made-not-run" and called:
            symptom = symptom._replace(message=f"The call is to `{called[0]}`. {symptom.message}")
        is_an_effect = symptom.cause in (*_EFFECTS, "call-made-not-run") and symptom.cause not in better
        explained.append(symptom._replace(severity=WARNING) if is_an_effect and better else symptom)
    return explained


def _ranked(findings: list[Finding]) -> list[Finding]:
    """Drop the doubles. What a server or a library said leads, and advice comes last."""
    unique: dict[tuple[str, str], Finding] = {}
    for finding in findings:
        unique.setdefault((finding.cause, finding.message), finding)
    ranked = sorted(unique.values(), key=lambda each: each.severity == Severity.HINT)
    if len(ranked) > _MOST_FINDINGS:
        message = f"Only the first {_MOST_FINDINGS} of {len(ranked):,} findings are listed."
        ranked[_MOST_FINDINGS:] = [Finding(HINT, "", message, "Mend these, and check again.", cause="not-checked")]
    return ranked
