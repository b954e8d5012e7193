"""A saved session's replies, served again by the requests that got them."""

import operator
from collections import Counter
from collections.abc import Collection, Iterator
from copy import replace
from difflib import SequenceMatcher
from itertools import takewhile

from playground.core.endings import NO_RECORDED_REPLY_PREFIX
from playground.core.kinds import Origin, Service
from playground.core.session import Session
from playground.core.steps import Reply
from playground.core.values import canonical, compact
from playground.core.wording import clip
from playground.dialects.history_keys import history_keys
from playground.dialects.requests import Request
from playground.dialects.runs import every_exchange, find_unapproved_simulated_writes
from playground.emulator.source import Asked, NoReplyError, ReplySource
from playground.emulator.stand_in import describe_withheld_call
from playground.host.secrets import redact_json

type Key = tuple[str, bytes, int]


def _keys(request: Request) -> tuple[Key, Key]:
    """Two keys for the request: one with its model, instruction, tools and mode, and one of its history alone."""
    setup, history = request.view.setup, history_keys(request)[-1]
    asked = hash(canonical([setup.model, setup.system, setup.declarations, setup.mode, setup.allowed]))
    return (request.api, history, asked), (request.api, history, 0)


def redact_request(request: Request) -> Request:
    """Return `request` as a session file would have it. It is the same object if it has no secret."""
    body = redact_json(request.body)
    return request if body is request.body else replace(request, body=body)


def get_stored_spellings(request: Request) -> Iterator[Request]:
    """Yield `request`, and then its redacted form if that differs, since a recording may hold either."""
    yield request
    if (redacted := redact_request(request)) is not request:
        yield redacted


class Recording(ReplySource):
    name, label, backend, takes_any_model = "a recording", "replayed", Service.REPLAY, True

    def __init__(self, session: Session, executable_tools: Collection[str] = ()) -> None:
        self._unapproved_writes = find_unapproved_simulated_writes(session)
        self._executable_tools = executable_tools
        self._replies: dict[Key, list[Reply]] = {}
        self._served = Counter[Key]()
        self._exchanges = every_exchange(session)
        pieces = (piece for each in self._exchanges for piece in each.reply.reading.pieces)
        self.signatures = tuple(piece.signature for piece in pieces if piece.signature)
        delivered = set[Key]()
        for each in self._exchanges:
            reply, reached_a_program = each.reply, bool(each.delivery.run)
            for key in _keys(each.request):
                earlier = self._replies.setdefault(key, [])
                if reached_a_program:
                    delivered.add(key)
                elif key in delivered:
                    continue
                elif reply.origin == Origin.EDITED and earlier:
                    earlier.pop()  # in a version 2 session, the program got the edit and not the original
                earlier.append(reply)

    async def reply_to(self, asked: Asked) -> Reply:
        if reply := self.recorded_reply(asked.sent):
            for call in self._unapproved_writes.get(id(reply), ()):
                if call.name not in self._executable_tools:
                    option = f"--execute-tool {call.name}, or record a session in which you approve it"
                    raise NoReplyError(describe_withheld_call(call, option))
            return replace(reply, backend=Service.REPLAY, seconds=0.0)
        difference = self.difference(redact_request(asked.sent))
        raise NoReplyError(f"{NO_RECORDED_REPLY_PREFIX} for this history. {difference}", 404)

    def recorded_reply(self, request: Request) -> Reply | None:
        """Equal requests get their replies in the recorded order, round and round."""
        for key in (key for spelling in get_stored_spellings(request) for key in _keys(spelling)):
            if replies := self._replies.get(key):
                self._served[key] += 1
                return replies[(self._served[key] - 1) % len(replies)]
        return None

    def difference(self, request: Request) -> str:
        """Where this request parts from the recorded one that it follows furthest."""
        ours = history_keys(request)

        def nearness(other: Request) -> tuple[int, float]:
            shared = sum(mine == theirs for mine, theirs in zip(ours, history_keys(other), strict=False))
            return shared, SequenceMatcher(None, _turn(request, shared)[:500], _turn(other, shared)[:500]).ratio()

        nearest = max((each.request for each in self._exchanges), key=nearness, default=None)
        if nearest is None or nearest.api != request.api:
            return f"The recording has no request to {request.dialect.title}."
        number = max(nearness(nearest)[0], 1)
        was, now = _turn(nearest, number), _turn(request, number)
        common_length = sum(takewhile(bool, map(operator.eq, was, now, strict=False)))
        start = max(common_length - 60, 0)
        was, now = (("…" if start else "") + clip(each[start:], 140) for each in (was, now))
        return f"It differs from the nearest recorded request at turn {number}. Recorded: {was} Now: {now}"


def _turn(request: Request, number: int) -> str:
    """What one turn of the history says. Turns are counted from 1."""
    parts = [part for turn in request.view.turns[number - 1 : number] for part in turn.parts]
    said = (
        f"{part.name.text} {compact(part.payload.value)}" if part.payload else compact(part.text or part.kind)
        for part in parts
    )
    return ", ".join(said) or "(nothing)"
