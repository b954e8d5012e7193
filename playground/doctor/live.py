"""What is wrong with a session of the Live API."""

import re
from collections.abc import Iterator
from itertools import islice

from playground.core.kinds import Sender, Service
from playground.core.live import LiveCall, LiveSession, close_in_words, member, turns_in
from playground.core.schema import camel, schema_of
from playground.core.values import as_list, as_object, as_text
from playground.core.wording import clip, suggestion
from playground.dialects.view import Spot
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, WARNING, Finding, FindingCode, at
from playground.doctor.causes import CAUSES
from playground.doctor.causes.results import mismatches
from playground.doctor.live_closes import ABORTED, explain_close, is_failure

_CLIENT_MESSAGES = ("setup", "clientContent", "realtimeInput", "toolResponse", "contextUpdate")
_ENVELOPE = 'Send {"toolResponse": {"functionResponses": [{"id": …, "name": …, "response": {…}}]}}.'
_RESULT, _CALL = "/toolResponse/functionResponses", "/toolCall/functionCalls"
INPUT_DURING_CALL = "live-input-during-call"
_MISMATCH = "response-id-or-name-mismatch"


def live_findings(case: Case, live: LiveSession, as_a_request: list[Finding]) -> list[Finding]:
    """`as_a_request` is what the checks of generateContent make of the set-up."""
    findings = [_adapted(each, live) for each in as_a_request if live.setup and _holds_in_live(each)]
    for check in (_setup, _envelopes, _calls, _waiting_calls, _results):
        findings += [each._replace(fix=each.fix or CAUSES[each.cause].fix) for each in check(case, live)]
    proven = explain_close(case, live.close, findings) if live.close and is_failure(live.close) else []
    proven = [*_input_during_call(live)] or proven
    places = {(each.cause, each.where) for each in proven}
    kept = [*proven, *(each for each in findings if (each.cause, each.where) not in places)]
    return list({(each.cause, each.where, each.message): each for each in kept}.values())


def _input_during_call(live: LiveSession) -> Iterator[Finding]:
    """A microphone is often open during a call, with no harm, so only this close bears it out."""
    call = next((each for each in live.calls if each.waits and each.had_input), None)
    if call and live.close and re.search(ABORTED, live.close.reason[:1000], re.IGNORECASE):
        message = f"{_named(call)} was waiting while the program sent input. {close_in_words(live.close)}"
        yield Finding(ERROR, "/close", message, CAUSES[INPUT_DURING_CALL].fix, cause=INPUT_DURING_CALL, tool=call.name)


def _holds_in_live(finding: Finding) -> bool:
    """The rule on built-in tools is that of generateContent, and its cure is a field that Live does not have."""
    is_of_the_setup = (
        finding.where.startswith(("/request/tools", "/request/system")) or finding.cause == "tools-not-sent"
    )
    return is_of_the_setup and finding.cause != "builtin-with-functions"


def _adapted(finding: Finding, live: LiveSession) -> Finding:
    """A repair could not be sent anywhere."""
    is_disproved = live.is_accepted and finding.severity is ERROR
    return finding._replace(repair=None, severity=WARNING if is_disproved else finding.severity)


def _setup(case: Case, live: LiveSession) -> Iterator[Finding]:
    if member(live.setup, "toolConfig") is not None:
        message = "A Live set-up has no `toolConfig`, so it has no modes and no allowed names."
        yield Finding(WARNING, "/setup/toolConfig", message, "Remove it.", cause="unknown-field")
    is_version_2 = re.search(r"-2\.\d", case.request.model)
    for declaration in case.view.declarations if is_version_2 else ():
        schema, name = declaration.get("parametersJsonSchema"), declaration.get("name").text
        if schema.get("properties").value:
            message = f"Live models of version 2 are reported to ignore the `parametersJsonSchema` of `{name}`."
            fix = "Declare it with `parameters`. The Python SDK sends `parametersJsonSchema` for a plain function."
            yield Finding(WARNING, at(schema), message, fix, cause="schema-unsupported")


def _envelopes(case: Case, live: LiveSession) -> Iterator[Finding]:
    sent = [frame.message for frame in live.frames if frame.sender is Sender.CLIENT]
    if sent and isinstance(sent[0], dict) and member(sent[0], "setup") is None:
        message = "The first message is not the set-up."
        yield Finding(
            WARNING, "/setup", message, "Send `setup` first, and wait for `setupComplete`.", cause="turn-order"
        )
    for each in sent:
        if not isinstance(each, dict):
            message, fix = (
                "The program sent a message that is not a JSON object.",
                "Send one JSON object in each message.",
            )
            yield Finding(WARNING, "", message, fix, cause="unknown-field")
        for key in (key for key in as_object(each) if camel(key) not in _CLIENT_MESSAGES):
            fix = f"A message holds one of {', '.join(_CLIENT_MESSAGES)}.{suggestion(key, _CLIENT_MESSAGES)}"
            fix = _ENVELOPE if re.search("response|result", key.lower()) else fix
            yield Finding(
                WARNING, f"/{key}", f"`{clip(key, 60)}` is no kind of Live message.", fix, cause="unknown-field"
            )
        if any(member(part, "functionResponse") for turn in turns_in(each) for part in as_list(turn.get("parts"))):
            message = "A result is sent inside `clientContent`, where it answers no call."
            code = FindingCode.RESULT_WITHOUT_CALL
            yield Finding(WARNING, "/clientContent/turns", message, _ENVELOPE, cause="unknown-field", code=code)
        for key in as_object(member(each, "toolResponse")):
            if camel(key) != "functionResponses":
                message = f"`{clip(key, 60)}` is not a field of `toolResponse`."
                yield Finding(WARNING, f"/toolResponse/{key}", message, _ENVELOPE, cause="unknown-field")


def _waiting_calls(case: Case, live: LiveSession) -> Iterator[Finding]:
    is_cut_short = live.close is None or live.close.sender is not Sender.CLIENT  # there may have been no time to answer
    for call in (each for each in live.calls if each.waits):
        state = "has no result so far" if live.close is None else "got no result before the session ended"
        may_wait = as_object(call.declaration).get("behavior") == "NON_BLOCKING"
        fix = "Answer every id, without waiting for `turnComplete`."
        fix += "" if may_wait else " A blocking call leaves the model silent until then."
        severity = HINT if is_cut_short or may_wait else WARNING
        yield Finding(severity, _CALL, f"{_named(call)} {state}.", fix, cause="call-made-not-run")


def _calls(case: Case, live: LiveSession) -> Iterator[Finding]:
    is_resumed = member(live.setup, "sessionResumption", "handle")
    for call in live.calls:
        if call.declaration is None and case.view.declarations and not is_resumed:
            message = f"The model called `{clip(call.name, 60)}`, which is not declared."
            yield Finding(WARNING, f"{_CALL}/name", message, cause="undeclared-function-called")
        for where, problem in islice(
            mismatches(schema_of(call.declaration or {}), Spot(call.args, f"{_CALL}/args")), 3
        ):
            fix = "Validate the arguments, and answer with an error that names the one at fault."
            yield Finding(
                WARNING,
                where,
                f"In the call to `{clip(call.name, 60)}`, {problem}.",
                fix,
                cause="argument-type-mismatch",
            )
    if case.expected in case.view.names and all(call.name != case.expected for call in live.calls):
        fix = "Say in its description, and in the instruction, when it is to be used."
        yield Finding(
            WARNING,
            at(case.view.tools),
            f"`{case.expected}` is declared, and was never called.",
            fix,
            cause="vague-declaration",
        )
    for frame in live.frames:
        if member(frame.message, "serverContent", "turnCompleteReason") == "MALFORMED_FUNCTION_CALL":
            message, where = (
                "The model wrote a call that the server could not read.",
                "/serverContent/turnCompleteReason",
            )
            yield Finding(
                WARNING,
                where,
                message,
                "Ask again, and simplify the schema if it recurs.",
                cause="malformed-function-call",
            )


def _results(case: Case, live: LiveSession) -> Iterator[Finding]:
    is_resumed = member(live.setup, "sessionResumption", "handle")  # the call may have come on an earlier socket
    for result in () if is_resumed else live.unasked:
        name, id = (clip(as_text(result.get(key)), 60) for key in ("name", "id"))
        message = f"The result of `{name}` answers no call of this session" + (
            f": none has the id {id}." if id else "."
        )
        fix = "Echo the `id` and `name` of the call."
        yield Finding(WARNING, f"{_RESULT}/id", message, fix, cause=_MISMATCH, code=FindingCode.RESULT_WITHOUT_CALL)
    for call in live.calls:
        if any(not member(result, "willContinue") for result in call.results[:-1]):
            fix = "Answer each id once. A non-blocking call takes more results only after `willContinue: true`."
            yield Finding(WARNING, _RESULT, f"{_named(call)} was answered twice.", fix, cause="response-count-mismatch")
        for result in call.results:
            needs_id = call.id and case.backend is Service.DEVELOPER
            for key in ("id", "name") if needs_id else ("name",):
                if result.get(key) != getattr(call, key):
                    message = f"{_named(call)} was answered with {'another' if result.get(key) else 'no'} {key}."
                    yield Finding(
                        WARNING, f"{_RESULT}/{key}", message, "Echo the `id` and `name` of the call.", cause=_MISMATCH
                    )
    for result in (*live.unasked, *(each for call in live.calls for each in call.results)):
        if not isinstance(result.get("response"), dict | None):
            message = f"The result of `{clip(as_text(result.get('name')), 60)}` is not an object."
            yield Finding(
                ERROR, f"{_RESULT}/response", message, 'Wrap it, as in {"result": …}.', cause="bad-call-payload"
            )


def _named(call: LiveCall) -> str:
    return f"The call of `{clip(call.name, 60)}`" + (f" with the id {clip(call.id, 60)}" if call.id else "")
