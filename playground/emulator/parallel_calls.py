"""Detecting a client that sends back only some of the parallel calls that it received."""

from collections import OrderedDict
from collections.abc import Iterator

from playground.core.reading import Call
from playground.core.signatures import decode_signature
from playground.core.values import compact
from playground.core.wording import clip, names
from playground.dialects.view import PartView, RequestView
from playground.doctor.case import Case
from playground.doctor.cause import WARNING, Finding, at
from playground.doctor.causes.echoes import part_not_sent_back
from playground.doctor.history import pair_calls

_MAX_KEY_COUNT = 10_000
_FIX = "Append every part of the model's turn to the history. In a stream, each call may arrive in a chunk of its own."

# A decoded signature, a call's id, or the hash of a prompt with the number of rounds since it.
type _Key = bytes | str | tuple[int, int]


class ParallelCallTracker:
    """Each response is checked once, in the first request that returns it, so later trimming is not reported."""

    def __init__(self) -> None:
        self._calls_by_key = OrderedDict[_Key, list[Call]]()

    def record_calls(self, view: RequestView, calls: list[Call]) -> None:
        """Record the `calls` that the client received in response to `view`."""
        if len(calls) < 2 and not self._calls_by_key:
            return
        keys = [key for call in calls for key in _generate_keys(call.signature, call.id or "")]
        for key in (*keys, (hash(view.prompt), view.rounds + 1)):
            self._calls_by_key.pop(key, None)  # a script or a recording may reuse an id
            if len(calls) > 1:
                self._calls_by_key[key] = calls
        while len(self._calls_by_key) > _MAX_KEY_COUNT:
            self._calls_by_key.popitem(last=False)

    def find_dropped_calls(self, case: Case) -> Finding | None:
        if not self._calls_by_key or not (run := next((run for run in reversed(case.runs) if run.calls), None)):
            return None
        position_key = (hash(case.view.prompt), case.view.rounds)
        keys = [key for part in run.calls for key in _generate_part_keys(part)]
        is_identified_by_position = not any(key in self._calls_by_key for key in keys)
        if is_identified_by_position:
            if any(part.signature for part in run.calls):
                return None  # it is another response, such as one that has been checked
            keys = [position_key]
        if not (calls := next(filter(None, map(self._calls_by_key.get, keys)), None)):
            return None
        if is_identified_by_position and not _are_among(run.calls, calls):
            return None
        parts = run.calls if len(run.calls) >= len(calls) else self._collect_parts(case, run.calls, calls)
        for key in (position_key, *(key for call in calls for key in _generate_keys(call.signature, call.id or ""))):
            self._calls_by_key.pop(key, None)
        returned_ids = {part.id.text for part in parts}
        pairs = zip(calls, pair_calls(calls, parts), strict=True)
        dropped = [call for call, part in pairs if part is None and call.id not in returned_ids]
        if len(parts) >= len(calls) or not dropped:
            return None
        descriptions = names(f"`{call.name}({clip(compact(call.args), 60)})`" for call in dropped)
        message = f"The model sent {len(calls)} parallel calls, and the next request left out {descriptions}."
        return Finding(WARNING, at(run.turns[0].spot), message, _FIX, cause=part_not_sent_back.id)

    def _collect_parts(self, case: Case, last_parts: list[PartView], calls: list[Call]) -> list[PartView]:
        """A client that runs each call as its chunk arrives stores `calls` in several turns, between their results."""
        earlier_parts = [part for run in case.runs for part in run.calls][: -len(last_parts)][-len(calls) :]
        return [
            *(part for part in earlier_parts if calls in map(self._calls_by_key.get, _generate_part_keys(part))),
            *last_parts,
        ]


def _are_among(parts: list[PartView], calls: list[Call]) -> bool:
    served = [(call.name, call.args) for call in calls]
    return all((part.name.text, part.payload.value or {}) in served for part in parts)


def _generate_part_keys(part: PartView) -> Iterator[_Key]:
    return _generate_keys(part.signature.text, part.id.text)


def _generate_keys(signature: str, call_id: str) -> Iterator[_Key]:
    if signature and (decoded := decode_signature(signature)):
        yield decoded
    if call_id:
        yield call_id
