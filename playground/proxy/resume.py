"""Answering a program from an earlier run, so that only what is new costs a request."""

from collections.abc import Callable, Iterator
from copy import replace
from itertools import islice
from typing import NamedTuple

from playground.core.kinds import Outcome, Service
from playground.core.session import Session, turns_of
from playground.core.state import Turn
from playground.core.steps import CallStep, Edit, Note
from playground.core.wording import count
from playground.dialects.agents import is_same_agent
from playground.dialects.differences import Expected, setup_changes
from playground.dialects.requests import Request, build_request, setup_of
from playground.dialects.runs import Served, every_exchange, find_unapproved_simulated_writes, run_at
from playground.emulator.recording import get_stored_spellings
from playground.emulator.scripted import why_impossible
from playground.inputs.conversations import Agent

_MOST_SETUPS = 50


class Recorded(NamedTuple):
    turn: Turn  # as it ended
    number: int  # of the program's exchange that it belongs to
    was_programs: bool

    @property
    def request(self) -> Request:
        return build_request(self.turn.asked)

    @property
    def decisions(self) -> Iterator[CallStep]:
        """A call that was rejected or faked must not reach the program the second time either."""
        for call in self.turn.calls if self.was_programs else ():
            if call.edited_args is not None:
                yield Edit(call.position, call.edited_args)
            if call.is_withheld and call.unedited_result:
                yield call.unedited_result
            elif call.result and call.is_faked:  # the program runs the call, and its result is replaced
                yield replace(call.result, origin=Outcome.EDITED)


class Resume:
    """With `until`, that many exchanges are replayed even if the tools or the instruction have changed since."""

    def __init__(self, session: Session, until: int | None = None, holds: bool = True) -> None:
        """`holds` says whether a replayed exchange may wait for the user, as any other would."""
        run = run_at(session, session.tip)
        self._recorded = list(_recorded(session, run.served if run else every_exchange(session)))
        states = [
            *(each.turn.asked for each in self._recorded),
            *(each.node.state for each in (run.waiting if run else ())),
        ]
        self._setups = list({(id(each.settings), id(each.tools)): each for each in states}.values())
        self.on_cut_short: Callable[[str], None] = lambda text: None
        self._expected = Expected(self._recorded, lambda each: each.request)
        self.holds, self.is_over, self._until = holds, False, until
        self._replayed = 0
        self._compared: set[Agent] = set()

    @property
    def is_empty(self) -> bool:
        return not self._recorded

    @property
    def is_made_up(self) -> bool:
        """Whether some of its replies are not Gemini's, so that Gemini would not know their signatures."""
        return any(each.turn.reply.backend in (Service.OFFLINE, Service.LOCAL) for each in self._recorded)

    def answer(self, request: Request) -> Recorded | None:
        """The first request that gets no answer ends the replay."""
        spellings = () if self.is_over else get_stored_spellings(request)
        recorded = next(filter(None, map(self._take_recorded, spellings)), None)
        self._replayed += recorded is not None
        return recorded

    def _take_recorded(self, request: Request) -> Recorded | None:
        def may_stand_in(recorded: Recorded) -> bool:
            if self._until is None:
                return not setup_changes(recorded.request, request)
            calls = (each.call for each in recorded.turn.calls if not each.is_withheld)
            is_possible = not any(why_impossible(call, request.view) for call in calls)
            return recorded.number < self._until and (is_possible or not setup_changes(recorded.request, request))

        return self._expected.take(request, may_stand_in)

    def note_on(self, request: Request, agent: Agent) -> Note | None:
        """What to say of a request that is sent anew: that the replay ends here, and what has changed."""
        was_over, was_compared = self.is_over, agent in self._compared
        self.is_over = True
        self._compared.add(agent)
        if was_over:
            changes = [] if was_compared else self._changes_to_agent(request)
            return Note("This agent has changed since the earlier run:", tuple(changes)) if changes else None
        changes = self._expected.changes(request) if self._expected.left else self._changes_to_agent(request)
        replayed = f"Replayed {count(self._replayed, 'exchange')}. " if self._replayed else ""
        unchanged = "It is as it was in the earlier run." if self._expected.left else "The earlier run ended here."
        if (
            self._until is not None
            and changes
            and any(each.number < self._until for each in self._expected.left.values())
        ):
            self.on_cut_short(f"{replayed}The rest is sent anew, since a request differs: {changes[0]}")
        said = "It differs from the earlier run:" if changes else unchanged
        return Note(f"{replayed}This request is sent anew. {said}", tuple(changes))

    def _changes_to_agent(self, request: Request) -> list[str]:
        """An agent may fill in its instruction as it goes, so the nearest of its set-ups counts."""
        own = (each for each in self._setups if is_same_agent(setup_of(each.settings, each.tools), request.view.setup))
        changes = (setup_changes(build_request(each), request) for each in islice(own, _MOST_SETUPS))
        return min(changes, key=len, default=[])


def _recorded(session: Session, served: list[Served]) -> Iterator[Recorded]:
    """A failure is never replayed, since the same request may succeed today. Nor is an unapproved simulated write."""
    unapproved_writes = find_unapproved_simulated_writes(session)
    rounds = {
        number: _rounds(exchange)
        for number, exchange in enumerate(served)
        if not exchange.node.state.failure and id(exchange.node.step) not in unapproved_writes
    }
    # A result is edited after its call has gone to the program, so only a later step knows how a turn ended.
    later = [*(turns[0].previous for turns in rounds.values()), *turns_of(session.path())]
    ended = {id(turn.reply): turn for turn in later if turn}
    for number, turns in rounds.items():
        for turn in turns:
            yield Recorded(ended.get(id(turn.reply), turn), number, bool(served[number].delivery.run))


def _rounds(served: Served) -> list[Turn]:
    """The turn that the program got, after any whose calls were all withheld, which it never heard of."""
    assert served.end.state.turn
    turns = [served.end.state.turn]
    while served.delivery.run and turns[0].previous and turns[0].previous.is_all_withheld:
        turns.insert(0, turns[0].previous)
    return turns
