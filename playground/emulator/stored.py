"""The conversations that the Interactions API keeps for `previous_interaction_id`, and for retrieval by id."""

import json
from collections import OrderedDict
from typing import NamedTuple

from playground.core.endings import PENDING_STATUSES
from playground.core.reading import Reading
from playground.core.values import Json, JsonObject, as_object
from playground.dialects.body_edits import put
from playground.dialects.requests import Request

MOST_STORED = 2000
MOST_CHARACTERS = 200_000_000


class _Exchange(NamedTuple):
    earlier: _Exchange | None
    items: str  # as JSON, which takes a fraction of the memory
    response: str  # as JSON. It is empty if the response is pending, which only a recorded one can be

    @property
    def character_count(self) -> int:
        return len(self.items) + len(self.response)


class StoredInteractions:
    """The ones that were used longest ago are forgotten, so that a long run does not grow."""

    def __init__(self) -> None:
        self._by_id = OrderedDict[str, _Exchange]()
        self._characters = 0

    def whole(self, request: Request) -> Request | None:
        """The request with all of its history, or None if it goes on from one that is not stored."""
        if not request.previous_id:
            return request
        if not (exchange := self._by_id.get(request.previous_id)):
            return None
        self._by_id.move_to_end(request.previous_id)
        backwards: list[Json] = request.history[::-1]
        while exchange:
            backwards += reversed(json.loads(exchange.items))
            exchange = exchange.earlier
        return request.with_body(put(request.body, request.dialect.previous_key, None)).with_history(backwards[::-1])

    def keep(self, request: Request, reading: Reading) -> None:
        earlier = self._by_id.get(request.previous_id)
        is_whole = earlier or not request.previous_id
        if request.view.setup.stateful and reading.response_id and is_whole:
            response = "" if reading.finish in PENDING_STATUSES else json.dumps(reading.body)
            exchange = _Exchange(earlier, json.dumps([*request.history, *reading.items]), response)
            self.delete(reading.response_id)  # a recording gives the same id again
            self._by_id[reading.response_id] = exchange
            self._characters += exchange.character_count
            while len(self._by_id) > MOST_STORED or self._characters > MOST_CHARACTERS:
                self.delete(next(iter(self._by_id)))

    def get_response(self, interaction_id: str) -> JsonObject | None:
        exchange = self._by_id.get(interaction_id)
        return as_object(json.loads(exchange.response)) if exchange and exchange.response else None

    def delete(self, interaction_id: str) -> bool:
        """Return whether the interaction was stored."""
        exchange = self._by_id.pop(interaction_id, None)
        self._characters -= exchange.character_count if exchange else 0
        return exchange is not None
