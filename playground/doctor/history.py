"""How the turns of a history fit together, for the checks that look at more than one."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from playground.core.reading import Call, Piece, Reading
from playground.core.signatures import same_signature
from playground.dialects.view import PartView, RequestView, TurnView


class TurnRun(NamedTuple):
    """Turns of one side in a row, which the server reads as one."""

    turns: list[TurnView]
    calls: list[PartView]
    results: list[PartView]
    is_models: bool


class Echo(NamedTuple):
    """A part of a reply, and what a later request sent back for it."""

    piece: Piece
    turn: TurnView
    part: PartView | None

    @property
    def subject(self) -> str:
        return f"the call to `{self.piece.call.name}`" if self.piece.call else f"a {self.piece.kind} part"


NO_RUN = TurnRun([], [], [], False)


def speaker(turn: TurnView) -> str:
    """Whose turn it is, judged by what it holds, so that one wrong role does not upset every other check."""
    kinds = [part.kind for part in turn.parts]
    return "model" if "call" in kinds else "user" if "result" in kinds else turn.role


def runs_of(view: RequestView) -> list[TurnRun]:
    runs = []
    for side, group in groupby((turn for turn in view.turns if turn.parts), speaker):
        turns = list(group)
        calls = [part for turn in turns for part in turn.parts if part.kind == "call"]
        results = [part for turn in turns for part in turn.parts if part.kind == "result"]
        runs.append(TurnRun(turns, calls, results, side == "model"))
    return runs


def pair_results(calls: list[PartView], results: list[PartView]) -> list[PartView | None]:
    """Each call's result: the one with its id, else one with its name, else whichever is left."""
    if len(calls) == len(results) == 1:
        return [results[0]]
    paired: list[PartView | None] = [None] * len(calls)
    left = results
    for key in (lambda part: part.id.text or None, lambda part: part.name.text or None, lambda part: ""):
        pool: dict[str | None, list[PartView]] = {}
        for result in reversed(left):
            pool.setdefault(key(result), []).append(result)
        for position, call in enumerate(calls):
            if paired[position] is None and key(call) is not None and pool.get(key(call)):
                paired[position] = pool[key(call)].pop()
        taken = set(map(id, paired))
        left = [result for result in left if id(result) not in taken]
    return paired


def pair_calls(calls: Sequence[Call], parts: Sequence[PartView]) -> list[PartView | None]:
    """Return the part that was sent back for each of `calls`: matched by id, else by arguments, else by name."""
    matches: list[PartView | None] = [None] * len(calls)
    remaining = list(parts)
    criteria: tuple[Callable[[Call, PartView], bool], ...] = (
        lambda call, part: call.id == part.id.text,
        lambda call, part: call.args == (part.payload.value or {}),
        lambda call, part: True,
    )
    for is_match in criteria:
        for index, call in enumerate(calls):
            candidates = (part for part in remaining if part.name.text == call.name and is_match(call, part))
            if matches[index] is None and (match := next(candidates, None)):
                matches[index] = match
                remaining.remove(match)
    return matches


def echoes_of(view: RequestView, received: tuple[Reading, ...]) -> Iterator[Echo]:
    """The parts of those model turns that did not go back exactly as they arrived."""
    # A streaming client sends one reply back as several turns in a row.
    runs = (list(run) for is_models, run in groupby(view.turns, lambda turn: turn.role == "model") if is_models)
    turns = [_merge_turns(run) for run in runs]
    # Histories are trimmed from the front, so the two are lined up from the end.
    for reading in reversed(received):
        if not turns or not _is_same_turn(reading, turn := _pop_response_turn(reading, turns)):
            return
        if reading.items != (turn.spot.value,):
            calls, unmatched = iter(pair_calls(reading.calls, turn.of_kind("call"))), list(turn.parts)
            for piece in reading.pieces:
                yield Echo(piece, turn, next(calls) if piece.call else _take_counterpart(piece, unmatched))


def _merge_turns(turns: list[TurnView]) -> TurnView:
    return turns[0]._replace(parts=[part for turn in turns for part in turn.parts]) if turns[1:] else turns[0]


def _pop_response_turn(reading: Reading, turns: list[TurnView]) -> TurnView:
    """Remove the last of `turns`, and merge it with earlier ones that hold other calls of `reading`, by id.

    A client that runs each call as its chunk arrives stores one response as several turns, with results between them.
    """
    turn, call_ids = turns.pop(), {call.id for call in reading.calls if call.id}
    while turns and (call_ids - _get_call_ids(turn)) & _get_call_ids(turns[-1]):
        turn = _merge_turns([turns.pop(), turn])
    return turn


def _get_call_ids(turn: TurnView) -> set[str]:
    return {part.id.text for part in turn.of_kind("call")}


def _is_same_turn(reading: Reading, turn: TurnView) -> bool:
    called = {call.name for call in reading.calls}
    shares_text = bool(turn.text.strip()) and turn.text.split()[0] in reading.text
    return shares_text or any(part.name.text in called for part in turn.of_kind("call"))


def _take_counterpart(piece: Piece, parts: list[PartView]) -> PartView | None:
    kind = "other" if piece.kind in ("server", "unknown") else piece.kind
    found = [part for part in parts if part.kind == kind]
    if piece.signature:
        found.sort(key=lambda part: not same_signature(part.signature.text, piece.signature))
    if found:
        parts.remove(found[0])
    return found[0] if found else None
