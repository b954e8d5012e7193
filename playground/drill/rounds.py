"""What a program appended to its history after a response with calls."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from playground.core.reading import Call
from playground.dialects.agents import relayed_results
from playground.dialects.history_keys import history_keys
from playground.dialects.view import PartView, TurnView
from playground.doctor.history import pair_calls, pair_results, runs_of
from playground.drill.trial import Exchange, Trial

MAX_EXAMINED_EXCHANGES = 5  # a longer run only repeats itself


class Round(NamedTuple):
    before: Exchange  # its response has the calls
    after: Exchange
    turns: list[TurnView]  # those that `after` adds

    @property
    def calls(self) -> list[Call]:
        return self.before.reply.reading.calls

    @property
    def is_handover(self) -> bool:
        """Whether the results reached another agent as text, as they do in ADK after a transfer."""
        relayed = relayed_results(self.after.whole.view)
        return not self.get_parts("result") and any(call.name in relayed for call in self.calls)

    def get_parts(self, kind: str) -> list[PartView]:
        return [part for turn in self.turns for part in turn.of_kind(kind)]

    def pair_results(self) -> list[tuple[Call, PartView]]:
        """Return each call that was sent back and answered, with its result."""
        returned = self.get_parts("call")
        results = dict(zip(map(id, returned), pair_results(returned, self.get_parts("result")), strict=True))
        pairs = zip(self.calls, pair_calls(self.calls, returned), strict=True)
        return [(call, result) for call, part in pairs if (result := results.get(id(part)))]


def iter_rounds(trial: Trial) -> Iterator[Round]:
    for before, after in pairwise(trial.drilled[:MAX_EXAMINED_EXCHANGES]):
        if before.reply.reading.calls:
            yield Round(before, after, get_added_turns(before, after))


def get_added_turns(before: Exchange, after: Exchange) -> list[TurnView]:
    """Return the turns that `after` appends to `before`. In a rewritten history, those are its last round."""
    previous_keys, keys = history_keys(before.whole), history_keys(after.whole)
    if keys[len(previous_keys) - 1 : len(previous_keys)] == previous_keys[-1:]:
        return after.whole.view.turns[len(previous_keys) - 1 :]
    turns, call_ids = after.whole.view.turns, {call.id for call in before.reply.reading.calls}
    runs = runs_of(after.whole.view)
    first_run = next((run for run in runs if any(part.id.text in call_ids for part in run.calls)), None)
    if first_run:
        return turns[next(index for index, turn in enumerate(turns) if turn is first_run.turns[0]) :]
    return [turn for run in runs[-2:] for turn in run.turns]
