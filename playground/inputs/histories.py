"""Finding the reply that a request goes on from, by its history."""

from dataclasses import dataclass
from itertools import islice

from playground.core.steps import Reply
from playground.core.values import Json, canonical
from playground.dialects import dialect_of
from playground.dialects.history_keys import extended_key
from playground.dialects.requests import Request

_MOST_RIVALS = 200
_LAST_TURNS = 3  # a framework may add model turns of its own after the real one, as when it hands back


@dataclass(eq=False)
class Delivered[Where]:
    """A reply that the program got."""

    reply: Reply
    where: Where
    has_failed: bool  # so it has not joined the session's history
    is_open: bool = True  # no request has gone on from it yet


def _mark(text: str, calls: list[Json]) -> str:
    """A model turn by its own content, which survives when a program trims or rewrites what came before."""
    return canonical([text.split(), calls])


class Histories[Where]:
    def __init__(self) -> None:
        self._replied: dict[bytes, list[Delivered[Where]]] = {}  # by the key of the history that ends with that reply
        self._by_mark: dict[str, Delivered[Where]] = {}
        self._failed: dict[bytes, Delivered[Where]] = {}  # by the key of the request

    def add(self, key: bytes, reply: Reply, where: Where, has_failed: bool) -> None:
        """`key` is that of the request's whole history."""
        delivered, reading = Delivered(reply, where, has_failed), reply.reading
        if has_failed:
            self._failed[key] = delivered
        if reading.pieces:  # a program may go on from the part of a reply that it has read
            self._replied.setdefault(extended_key(key, "model"), []).append(delivered)
        if has_failed:
            return
        self._by_mark[_mark(reading.text, [[call.name, call.id, call.args] for call in reading.calls])] = delivered
        if dialect_of(reply.api).previous_key and (stored_as := reading.response_id):
            self._replied[stored_as.encode(errors="replace")] = [delivered]

    def find(self, request: Request, keys: list[bytes]) -> tuple[Delivered[Where] | None, int]:
        """The reply that the request goes on from, and how many of its turns lead up to that."""
        if (failed := self._failed.get(keys[-1])) and failed.is_open:
            return failed, len(keys) - 1
        known = next((length for length in reversed(range(len(keys))) if keys[length] in self._replied), 0)
        found = _likeliest(self._replied.get(keys[known], []), request, known)
        if found and found.has_failed:
            return found, max(keys.index(keys[known]) - 1, 0)
        is_certain = found and (found.is_open or _is_signature_echoed(found.reply, request, known))
        return self._by_last_reply(request, known if is_certain else 0) or (found, known)

    def _by_last_reply(self, request: Request, known: int) -> tuple[Delivered[Where], int] | None:
        """The conversation that ends with one of this request's last model turns, if its history did not find it."""
        turns = request.view.turns
        models = (index for index in reversed(range(known, len(turns))) if turns[index].role == "model")
        for index in islice(models, _LAST_TURNS):
            calls = turns[index].of_kind("call")
            mark = _mark(turns[index].text, [[c.name.text, c.id.text or None, c.payload.value or {}] for c in calls])
            if (found := self._by_mark.get(mark)) and found.is_open:
                return found, index + 1
        return None


def _is_signature_echoed(reply: Reply, request: Request, known: int) -> bool:
    """Return whether the last of the `known` turns has a call of `reply` with its signature."""
    parts = (part for turn in request.view.turns[:known][-1:] for part in turn.of_kind("call"))
    sent = [(part.signature.text, part.payload.value or {}) for part in parts]
    return any((call.signature, call.args) in sent for call in reply.reading.calls if call.signature)


def _likeliest[Where](rivals: list[Delivered[Where]], request: Request, known: int) -> Delivered[Where] | None:
    """Of the replies to equal histories, the one that this request echoes; then one not yet followed."""
    if len(rivals) < 2:
        return rivals[0] if rivals else None
    echoed = request.view.turns[known - 1]
    marks = {text for part in echoed.parts for text in (part.id.text, part.signature.text, part.text) if text}
    marks |= {canonical([part.name.text, part.payload.value]) for part in echoed.of_kind("call")}

    def likeness(rival: Delivered[Where]) -> tuple[int, bool]:
        reading = rival.reply.reading
        ours = {text for piece in reading.pieces for text in (piece.signature, piece.text)}
        ours |= {text for call in reading.calls for text in (call.id or "", canonical([call.name, call.args]))}
        return len(marks & ours), rival.is_open

    return max(rivals[-_MOST_RIVALS:], key=likeness)
