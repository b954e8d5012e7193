"""One run of a probe case. It goes on, with faked results, for as long as the replies are the expected ones."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

from playground.core.endings import ending_of
from playground.core.kinds import Outcome, StopReason
from playground.core.steps import Reply, Result
from playground.core.values import Json
from playground.dialects.requests import Request
from playground.probe.cases import ProbeCase
from playground.probe.departures import Departure, departure_of
from playground.probe.suite import Variant

type KeyOf = Callable[[Request], str]


def is_failure(reply: Reply) -> bool:
    """The request failed, so it says nothing about the model."""
    return ending_of(reply).kind in (StopReason.ERROR, StopReason.CANCELLED)


class Due(NamedTuple):
    key: str  # under which its reply is kept
    request: Request


class Exchange(NamedTuple):
    request: Request
    reply: Reply
    results: tuple[Result, ...] = ()  # the fakes that went back


class Run:
    def __init__(self, variant: Variant, case: ProbeCase, first: Due, key_of: KeyOf) -> None:
        self.variant, self.case, self._key_of = variant, case, key_of
        self.due: Due | None = first  # None once the run is over
        self.exchanges: list[Exchange] = []
        self.departure: Departure | None = None
        self.failure: Reply | None = None
        self._later_items: list[Json] = []

    @property
    def replies(self) -> list[Reply]:
        return [each.reply for each in self.exchanges]

    def take(self, reply: Reply) -> None:
        """Judge the reply to the request that is due, and work out the next request."""
        assert self.due
        request, self.due = self.due.request, None
        if is_failure(reply):
            self.failure = reply
        else:
            self.departure = departure_of(self.case, self.replies, reply, self.variant.state.tools)
        if self.failure or self.departure or len(self.exchanges) + 1 == len(self.case.steps):
            self.exchanges.append(Exchange(request, reply))
            return
        calls = reply.reading.calls
        expected = self.case.steps[len(self.exchanges)].paired_with(calls) or []
        results = tuple(Result(position, each.fake or {}, Outcome.FAKED) for position, each in enumerate(expected))
        self.exchanges.append(Exchange(request, reply, results))
        self._later_items += [*reply.reading.items, *request.dialect.result_items([*zip(calls, results, strict=True)])]
        following = self.variant.request(self.case, self._later_items)
        self.due = Due(self._key_of(following), following)

    def catch_up(self, kept: Mapping[str, list[Reply]], drawn: Counter[str]) -> None:
        """Go on with replies that have been paid for. `drawn` counts those that runs have taken, so none serves two."""
        while self.due and drawn[key := self.due.key] < len(kept.get(key, ())):
            self.take(kept[key][drawn[key]])
            drawn[key] += 1

    @property
    def most_requests_left(self) -> int:
        return len(self.case.steps) - len(self.exchanges) if self.due else 0


def start_runs(variant: Variant, case: ProbeCase, times: int, key_of: KeyOf) -> list[Run]:
    request = variant.request(case)
    first = Due(key_of(request), request)
    return [Run(variant, case, first, key_of) for _ in range(times)]
