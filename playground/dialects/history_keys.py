"""Keys that tell one history from another, however a program has rewritten what the model said."""

import hashlib

from playground.core.values import Json, canonical
from playground.dialects.requests import Request
from playground.dialects.view import PartView, TurnView


def _unwrapped(result: Json) -> Json:
    """Each client wraps a tool's return value under a key of its own."""
    is_wrapped = isinstance(result, dict) and len(result) == 1 and result.keys() <= {"output", "result", "return_value"}
    return _unwrapped(*result.values()) if is_wrapped else result


def _gist(turn: TurnView) -> str:
    """What identifies a turn, however a program has rewritten the model's parts, ids and signatures."""
    if turn.role == "model":
        return "model"
    return canonical([_unwrapped(part.payload.value) if part.payload else _said(part) for part in turn.parts])


def _said(part: PartView) -> Json:
    return part.text or (part.spot.value if part.kind == "media" else "")


def extended_key(key: bytes, gist: str) -> bytes:
    return hashlib.sha256(key + gist.encode()).digest()


def history_keys(request: Request) -> list[bytes]:
    """A key for each length of the history, from none of it to all of it."""
    keys = [request.previous_id.encode(errors="replace")]
    previous_role = ""
    for turn in request.view.turns:
        # A streaming client stores one reply as several model turns.
        more_of_the_same = turn.role == previous_role == "model"
        keys.append(keys[-1] if more_of_the_same else extended_key(keys[-1], _gist(turn)))
        previous_role = turn.role
    return keys
