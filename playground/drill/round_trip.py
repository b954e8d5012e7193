"""Compares a model turn that a program sent back with the response that it received, part by part."""

import re
from collections.abc import Iterator
from itertools import groupby, takewhile

from playground.core.models import family
from playground.core.reading import Call, Piece
from playground.core.signatures import placeholder_in, same_signature
from playground.core.values import compact
from playground.core.wording import clip
from playground.dialects.view import PartView
from playground.doctor.history import pair_calls
from playground.drill.faults import Fault
from playground.drill.records import Topic
from playground.drill.rounds import Round

_FIX = "Append the model's turn to the history as it arrived: every part, with its id and signature, in order."
_THOUGHT_TAG = re.compile(r"</?thought>")
_SIGNATURE_CAUSES = ("signature-missing", "signature-corrupt")
_PART_CAUSE, _ID_CAUSE = "part-not-sent-back", "response-id-or-name-mismatch"


def compare_returned_turn(round_: Round) -> Iterator[Fault]:
    parts = [part for turn in round_.turns if turn.role == "model" or turn.of_kind("call") for part in turn.parts]
    pieces = round_.before.reply.reading.pieces
    pairs = list(zip(round_.calls, pair_calls(round_.calls, round_.get_parts("call")), strict=True))
    yield from _check_interleaving(round_)
    yield from _check_signatures(round_, pieces, parts)
    yield from _check_texts(round_, pieces, parts)
    yield from _check_added_parts(round_, pieces)
    for call, part in pairs:
        yield from _check_call(call, part)
    yield from _check_order(pieces, parts, [part for _, part in pairs])


def _create_fault(code: str, message: str, cause: str = _PART_CAUSE) -> Fault:
    return Fault(code, message, cause, fix=_FIX, topic=Topic.HISTORY if cause in _SIGNATURE_CAUSES else Topic.PARTS)


def _check_interleaving(round_: Round) -> Iterator[Fault]:
    kinds = (part.kind for turn in round_.turns for part in turn.parts if part.kind in ("call", "result"))
    if (group_count := [kind for kind, _ in groupby(kinds)].count("call")) > 1:
        message = f"The calls of one reply came back in {group_count} model turns, with a result between them."
        fix = "Read the whole reply first. Append it as one model turn, and then all the results as one turn."
        yield Fault("calls-interleaved", message, "turn-order", is_failure=True, fix=fix, topic=Topic.RESULTS)


def _check_signatures(round_: Round, pieces: tuple[Piece, ...], parts: list[PartView]) -> Iterator[Fault]:
    request = round_.after.whole
    if not (family(request.view.setup.model).needs_signatures or request.dialect.rules.history_is_steps):
        return  # before Gemini 3, sending a signature back is optional
    returned = [part.signature.text for part in parts if part.signature.text]
    for piece in pieces:
        if not piece.signature or any(same_signature(piece.signature, signature) for signature in returned):
            continue
        subject = f"call to `{piece.call.name}`" if piece.call else piece.kind
        if not returned:
            message = f"The {subject} has no thought signature, although the model sent one."
            yield _create_fault("signature-dropped", message, "signature-missing")
        elif all(map(placeholder_in, returned)):
            message = f"The signature on the {subject} was replaced with a placeholder, which lowers quality."
            yield _create_fault("signature-replaced", message, "signature-missing")
        else:
            yield _create_fault(
                "signature-changed", f"The signature on the {subject} was changed.", "signature-corrupt"
            )


def _get_text(part: PartView) -> str:
    """An Interactions thought step keeps its text in `summary`."""
    return part.text or "".join(item.get("text").text for item in part.spot.get("summary").each())


def _strip_whitespace(text: str) -> str:
    """Clients join chunks and parts with separators of their own."""
    return "".join(text.split())


def _check_texts(round_: Round, pieces: tuple[Piece, ...], parts: list[PartView]) -> Iterator[Fault]:
    returned = {
        kind: _strip_whitespace("".join(_get_text(part) for part in parts if part.kind == kind))
        for kind in ("text", "thought")
    }
    has_inline_thoughts = round_.after.whole.dialect.rules.history_is_messages  # they are tagged inside the content
    for piece in pieces:
        if piece.kind not in returned or not (text := _strip_whitespace(piece.text)):
            continue
        kind = "text" if has_inline_thoughts else piece.kind
        subject = f"The {piece.kind} “{clip(piece.text, 60)}”"
        if (occurrence_count := returned[kind].count(text)) > 1:
            message = f"{subject} came back {occurrence_count} times in the model's turn."
            yield _create_fault(f"{piece.kind}-duplicated", message)
        elif not occurrence_count and text in returned["text"]:
            yield _create_fault("thought-as-text", f"{subject} came back as ordinary text, not marked as a thought.")
        elif not occurrence_count:
            yield _create_fault(f"{piece.kind}-dropped", f"{subject} was dropped from the model's turn.")


def _check_added_parts(round_: Round, pieces: tuple[Piece, ...]) -> Iterator[Fault]:
    turns = takewhile(lambda turn: not turn.of_kind("result"), round_.turns)
    parts = [part for turn in turns if turn.role == "model" for part in turn.parts]
    text = _THOUGHT_TAG.sub("", " ".join(_get_text(part) for part in parts if part.kind in ("text", "thought")))
    for piece in pieces:
        if characters := _strip_whitespace(piece.text):
            text = re.sub(r"\s*".join(map(re.escape, characters)), "", text)
    if text := text.strip():
        message = f"The model's turn came back with the text “{clip(text, 60)}”, which the model did not send."
        yield _create_fault("text-added", message)
    if part := next((part for part in parts if part.kind in ("media", "other")), None):
        message = f"The model's turn came back with an added part: {clip(compact(part.spot.value), 80)}"
        yield _create_fault("part-added", message)


def _check_call(call: Call, part: PartView | None) -> Iterator[Fault]:
    subject = f"the call to `{call.name}`"
    if part is None:
        yield _create_fault("call-dropped", f"A call to `{call.name}` was dropped from the model's turn.")
        return
    if call.id and not part.id.text:
        yield _create_fault("call-id-dropped", f"The id of {subject} was dropped.", _ID_CAUSE)
    elif call.id and part.id.text != call.id:
        message = f"The id of {subject} was changed from `{call.id}` to `{clip(part.id.text, 40)}`."
        yield _create_fault("call-id-changed", message, _ID_CAUSE)
    if (arguments := part.payload.value or {}) != call.args:
        message = (
            f"The arguments of {subject} came back as {clip(compact(arguments), 120)}, which the model did not send."
        )
        fix = "Copy a call's arguments before changing them, so that the history keeps the model's own."
        yield Fault("arguments-changed", message, _PART_CAUSE, fix=fix, topic=Topic.OTHER)


def _check_order(pieces: tuple[Piece, ...], parts: list[PartView], calls: list[PartView | None]) -> Iterator[Fault]:
    """`calls` has the returned part of each call in `pieces`. Missing parts are reported elsewhere."""
    offsets, text = {}, ""
    for part in parts:  # merging adjacent texts changes no offset
        offsets[id(part)] = len(text)
        text += "\0" if part.kind == "call" else _strip_whitespace(_get_text(part))
    remaining_calls, positions = iter(calls), []
    for piece in pieces:
        if piece.call:
            positions.append(offsets.get(id(next(remaining_calls)), -1))
        elif piece.text.strip():
            positions.append(text.find(_strip_whitespace(piece.text)))
    positions = [position for position in positions if position >= 0]
    if positions != sorted(positions):
        order = ", ".join(part.kind for part in parts if part.kind == "call" or _get_text(part))
        yield _create_fault("parts-reordered", f"The parts of the model's turn came back in another order: {order}.")
