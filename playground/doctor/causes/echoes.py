"""Causes in what must go back to the model unchanged: signatures, ids, names and parts."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from playground.core.kinds import Severity
from playground.core.models import bare
from playground.core.signatures import (
    DEVELOPER_PLACEHOLDER,
    PLACEHOLDER,
    decode_signature,
    is_redacted,
    placeholder_in,
    same_signature,
)
from playground.core.values import JsonObject
from playground.core.wording import clip
from playground.dialects.body_edits import merge_at, remove_at, set_at
from playground.dialects.view import PartView, TurnView, pointer_keys
from playground.doctor import refusals
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, SUSPECT, WARNING, Finding, FindingCode, Repair, at, cause
from playground.doctor.history import Echo, pair_results

_UNTOUCHED = "Append the model's content to the history exactly as it arrived."
_COPY_BOTH = "Copy both the id and the name from the call."


def _must_go_back(case: Case, echo: Echo) -> bool:
    return bool(echo.piece.call) or echo.piece.kind == "server" or case.rules.history_is_steps


def _lost_signatures(case: Case) -> Iterator[tuple[Echo, PartView, Severity]]:
    """Parts that arrived signed, and went back in a turn that no longer holds that signature."""
    for echo in case.echoes:
        signature, sent = echo.piece.signature, (part.signature.text for part in echo.turn.parts if part.signature)
        is_optional = echo.piece.kind in ("text", "thought") and not case.rules.history_is_steps
        if echo.part and signature and not is_optional and not any(same_signature(signature, each) for each in sent):
            yield echo, echo.part, WARNING if _must_go_back(case, echo) and case.family.needs_signatures else HINT


@cause(
    "signature-corrupt",
    "A thought signature was cut, joined or changed",
    "Keep the exact value on its own part, and on the backend that issued it. If it is lost, send "
    "`skip_thought_signature_validator`.",
    says=(
        "(?:corrupted|invalid) thought_?signature",
        "thought_?signature.{0,40}?base64 decoding failed",
        "signature is not valid",
    ),
)
def signature_corrupt(case: Case) -> Iterator[Finding]:
    for echo, part, severity in _lost_signatures(case):
        if part.signature.text:
            restore = partial(set_at, where=part.signature.where, value=echo.piece.signature)
            message = f"The signature on {echo.subject} was changed."
            yield Finding(severity, at(part.signature), message, _UNTOUCHED, restore)
    current = {id(part) for turn in case.view.current for part in turn.parts}
    for part in (each for each in case.view.parts if each.signature.value not in (None, "")):
        verdict = _judge_signature(case, part.signature.text, id(part) in current)
        if verdict and not (verdict.severity is SUSPECT and case.verbatim):  # only a reply could bear a suspicion out
            subject = f"`{part.name.text}`" if part.name else f"a {part.kind} part"
            message = f"The signature on {subject} {verdict.problem}."
            fix = f"Keep the exact value on its own part; if it is lost, use `{PLACEHOLDER}`."
            replace = partial(set_at, where=part.signature.where, value=PLACEHOLDER)
            finding = Finding(verdict.severity, at(part.signature), message, fix, replace, code=verdict.code)
            yield finding.refused(verdict.refusal and verdict.refusal.of(part.signature))


class _Verdict(NamedTuple):
    severity: Severity
    problem: str
    refusal: refusals.Refusal | None = None
    code: FindingCode | None = None


def _judge_signature(case: Case, signature: str, is_current: bool) -> _Verdict | None:
    data, placeholder = decode_signature(signature), placeholder_in(signature)
    if placeholder == DEVELOPER_PLACEHOLDER and case.vertex:
        return _Verdict(WARNING, "is a placeholder that Vertex is reported to refuse")
    if placeholder:
        return None
    if is_redacted(signature):  # usually scrubbed before the request was shared, but a program may have sent it so
        # Recorded tests hold marks such as signature_REDACTED_3, and the mark is then what the model sent.
        refusal = None if re.fullmatch(r"[\w-]+", signature) else refusals.NOT_BASE64
        problem = "reads as redacted, so it is not the one that the model sent"
        return _Verdict(ERROR if case.verbatim else SUSPECT, problem, refusal)
    if not data:
        return _Verdict(ERROR, "is not base64, so it was cut, joined or edited", refusals.NOT_BASE64)
    if case.is_damaged(data):  # the server reads only those of the current turn
        problem = "is not the one that the model sent: it was cut, changed or encoded twice"
        return _Verdict(ERROR if is_current else WARNING, problem, refusals.SIGNATURE_DAMAGED)
    if _looks_cut(data):
        problem = "is shorter than its own header says, so it was probably cut"
        return _Verdict(WARNING, problem, code=FindingCode.TRUNCATED_SIGNATURE)
    return _Verdict(SUSPECT, "was changed, or came from another backend or model") if is_current else None


def _looks_cut(data: bytes) -> bool:
    """Recorded signatures open with a length-prefixed protobuf field. That is not documented."""
    if data[:1] not in (b"\x0a", b"\x12"):
        return False
    length = 0
    for position, byte in enumerate(data[1:5]):
        length |= (byte & 0x7F) << (7 * position)
        if byte < 0x80:
            return length > len(data) - position - 2
    return False


@cause(
    "signature-missing",
    "A call went back without its thought signature",
    "Append the model's turn to the history exactly as it arrived (`response.candidates[0].content`), and "
    "do not rebuild it from the call's name and arguments. If a library builds the history, upgrade it.",
    says=("missing a thought_?signature", "require openrouter reasoning details"),
)
def signature_missing(case: Case) -> Iterator[Finding]:
    def signing(part: PartView, signature: str) -> Repair:
        return partial(merge_at, where=part.spot.where, members=case.request.dialect.signed(signature))

    for echo, part, severity in _lost_signatures(case):
        if not part.signature.text:
            message = f"The signature on {echo.subject} was dropped."
            yield Finding(severity, at(part.spot), message, _UNTOUCHED, signing(part, echo.piece.signature))
    current = {id(turn) for turn in case.view.current}
    for run in (each for each in case.runs if each.calls and id(each.turns[0]) in current):
        first = run.calls[0]
        signable = [part for turn in run.turns for part in turn.parts] if case.rules.history_is_steps else [first]
        is_misplaced = first.holder.get("thoughtSignature").value  # which is an unknown field
        if case.family.needs_signatures and not is_misplaced and not any(part.signature.value for part in signable):
            message = f"The call to `{first.name.text}` opens a step of the current turn, but has no thought signature."
            fix = "Send the model's turn back untouched, with parallel calls together in one turn."
            finding = Finding(ERROR, at(first.spot), message, fix, signing(first, PLACEHOLDER))
            yield finding.refused(refusals.SIGNATURE_MISSING)
    if case.reading and case.reading.finish == "MISSING_THOUGHT_SIGNATURE":
        yield Finding(ERROR, case.finish_place, case.ending.why, case.ending.move)


@cause(
    "response-id-or-name-mismatch",
    "A result does not repeat its call's id or name",
    "Copy both the id and the name from each call to its result. On chat completions, the server finds the name by "
    "the result's `tool_call_id`.",
    says=(
        r"function_response\.name:name cannot be empty",
        "(?<!unknownname)call_id.{0,80}?(?:not|missing|required|match)",
    ),
)
def response_id_or_name_mismatch(case: Case) -> Iterator[Finding]:
    for echo in case.echoes:
        call, part = echo.piece.call, echo.part
        if call and call.id and part and part.id.text != call.id:
            change = f"changed from `{clip(call.id, 40)}` to `{clip(part.id.text, 40)}`" if part.id else "dropped"
            restore = partial(merge_at, where=part.holder.where, members={"id": call.id})
            # LangChain drops the id from both the call and its result, and that works.
            severity = WARNING if case.family.matches_ids and part.id else HINT
            yield Finding(severity, at(part.id), f"The id of {echo.subject} was {change}.", _UNTOUCHED, restore)
    for part in case.view.parts if case.rules.pairs_by_id else ():
        if part.kind == "result" and not part.id:
            message = f"A result has no `{case.request.dialect.result_id_key}`."
            severity = ERROR if case.view.continues else SUSPECT
            yield Finding(severity, at(part.spot), message, "Copy the id from the call.")
    for run, after in case.rounds:
        if len(after.results) == len(run.calls):
            for asked, result in zip(run.calls, pair_results(run.calls, after.results), strict=True):
                yield from _compare(case, asked, result) if result else ()


def _compare(case: Case, call: PartView, result: PartView) -> Iterator[Finding]:
    name, is_strict = call.name.text, case.family.matches_ids or case.rules.pairs_by_id
    if result.name.text != name and (result.name or not case.rules.pairs_by_id):
        said = f"is named `{clip(result.name.text, 60)}`" if result.name.text else "has no name"
        severity = ERROR if is_strict or not result.name.text else WARNING
        repair = partial(merge_at, where=result.holder.where, members={"name": name})
        # Under the name of another declared function, it may really be that function's result.
        is_sure = result.name.text not in case.view.names or (call.id and call.id.text == result.id.text)
        message = f"The result of `{name}` {said}."
        finding = Finding(severity, at(result.name), message, _COPY_BOTH, repair if is_sure else None)
        # On generateContent, only 3.7 is reported to refuse a wrong name. Other models fall silent or loop.
        is_refused = case.rules.history_is_steps or bare(case.view.setup.model).startswith("gemini-3.7-")
        if result.name.text:
            yield finding.refused(refusals.UNEXPLAINED, is_refused)
        else:
            yield finding.refused(refusals.RESULT_WITHOUT_NAME)
    if call.id.text and result.id.text != call.id.text:
        said = f"the id `{clip(result.id.text, 40)}`" if result.id.text else "no id"
        message = f"The result of `{name}` has {said}, but its call has `{clip(call.id.text, 40)}`."
        model_fell_silent = case.reading is not None and not (case.reading.text or case.reading.calls)
        severity = ERROR if is_strict else WARNING if result.id or model_fell_silent else HINT
        if is_strict and not (result.id or case.rules.pairs_by_id or model_fell_silent):
            severity = HINT if case.reading else WARNING  # recordings show such a result answered
        key = pointer_keys(result.id.where)[-1] if result.id else case.request.dialect.result_id_key
        repair = partial(merge_at, where=result.holder.where, members={key: call.id.text})
        yield Finding(severity, at(result.id), message, _COPY_BOTH, repair).refused(_wrong_id_refusal(case, result))


def _wrong_id_refusal(case: Case, result: PartView) -> refusals.Refusal | None:
    """generateContent takes a wrong id, and then often gives an empty reply."""
    if case.rules.history_is_messages:  # the server looks the result's name up by its id
        return None if result.name else refusals.RESULT_WITHOUT_NAME
    return refusals.UNEXPLAINED if case.rules.pairs_by_id else None


@cause(
    "result-mixed-with-other-parts",
    "Text or media follows a result in the same turn",
    "Give the extra part a user turn of its own, after the results.",
    may_say=("ending with a model turn",),
)
def result_mixed_with_other_parts(case: Case) -> Iterator[Finding]:
    for number, turn in enumerate(case.view.turns, 1):
        kinds = [part.kind for part in turn.parts]
        if "result" not in kinds or "call" in kinds:
            continue
        if extras := [part for part in turn.parts[kinds.index("result") :] if part.kind in ("text", "media")]:
            is_refused = case.vertex and case.family.strict_turns
            effect = "Vertex misreports as a model turn last" if is_refused else "newer models mishandle"
            message = f"In turn {number}, {extras[0].kind} follows a result, which {effect}."
            repair = partial(_split_off, case, turn, extras)
            severity = ERROR if is_refused else WARNING if case.verbatim and turn.of_kind("text") else HINT
            finding = Finding(severity, at(extras[0].spot), message, "Give it a user turn of its own.", repair)
            yield finding.refused(refusals.MODEL_TURN_LAST, turn is case.view.turns[-1])
        elif case.verbatim and (texts := turn.of_kind("text")):
            message = f"In turn {number}, text precedes a result, which can make reasoning leak into the answer."
            repair = partial(_split_off, case, turn, texts)
            yield Finding(WARNING, at(texts[0].spot), message, "Give it a user turn of its own.", repair)


def _split_off(case: Case, turn: TurnView, extras: list[PartView], body: JsonObject) -> JsonObject:
    for part in reversed(extras):
        body = remove_at(body, part.spot.where)
    moved = case.request.dialect.turn_items("user", [part.spot.value for part in extras])
    return case.request.with_body(body).spliced(range(turn.span.stop, turn.span.stop), moved).body


@cause("part-not-sent-back", "A part of the model's turn was left out of the history", _UNTOUCHED)
def part_not_sent_back(case: Case) -> Iterator[Finding]:
    for echo in (each for each in case.echoes if each.part is None):
        piece = echo.piece
        lost_all_text = piece.kind == "text" and piece.text and not echo.turn.text
        # A signature on text need not go back, and clients that merge a stream's text drop it with the empty part.
        is_needed = piece.signature and case.rules.history_is_steps
        if is_needed or piece.kind not in ("thought", "text") or lost_all_text:
            message = f"The model sent {echo.subject}, and it was not sent back."
            yield Finding(WARNING if _must_go_back(case, echo) else HINT, at(echo.turn.spot), message)
