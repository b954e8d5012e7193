"""What the proxy does with a model request: record it, hold it, and keep the user's changes to it."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from playground.core.kinds import Origin, Outcome
from playground.core.session import Appended, Node, Session, latest_reply
from playground.core.settings import Settings
from playground.core.state import State
from playground.core.steps import Approve, CallStep, Configure, Connect, Declare, Note, Reply, Result, Tool
from playground.core.wording import names
from playground.dialects.agents import may_be_rewritten
from playground.dialects.capture import pin_steps, setup_in
from playground.dialects.requests import Request
from playground.errors import OutOfTurnError
from playground.inputs.conversations import Agent, Conversations, Position
from playground.inputs.live_log import LiveLog
from playground.proxy.decisions import request_for_model
from playground.proxy.holds import Hold, HoldRules
from playground.proxy.resume import Resume
from playground.proxy.run_log import RunLog
from playground.proxy.standing_edits import AgentEdits, Marks

_PASSES = "A Live session passes untouched: nothing in it is held, edited or replayed."
_TIME_TO_NOTICE = 1.0  # seconds, for a hang-up


class Interceptor:
    def __init__(self, session: Session) -> None:
        self.session, self.conversations, self.log = session, Conversations(session), RunLog(session)
        self.rules, self.marks = HoldRules(), Marks()
        self.resume: Resume | None = None
        self.holds: list[Hold] = []
        self.under_way: list[Position] = []
        self.may_follow: Callable[[], bool] = lambda: True  # no, while the user works on something
        self.on_change: Callable[[], None] = lambda: None
        self.on_exchange: Callable[[str], None] = lambda branch: None
        self._edits: dict[Agent, AgentEdits] = {}
        self._agents: dict[str, Agent] = {}  # the one that spoke last on each branch
        self._has_decisions = False
        session.observers.append(self._notice_edits)

    @property
    def shown_hold(self) -> Hold | None:
        waiting = (hold for hold in self.holds if not hold.released.done())
        return next((hold for hold in waiting if hold.place.branch == self.session.branch), None)

    @property
    def is_current_branch_intercepted(self) -> bool:
        """Whether the session's current branch records a conversation of the program's current run."""
        return self.session.branch in self.conversations.branches

    def requires_approval(self, hold: Hold) -> bool:
        """Return whether a call of `hold` goes to the program only after a decision on that call."""
        return self.rules.steps or hold.requires_approval

    @property
    def shown_edits(self) -> AgentEdits:
        agent = self._agents.get(self.session.branch)
        return self._edits_of(agent) if agent else AgentEdits()

    @property
    def busy(self) -> set[str]:
        """The branches that wait for the model, and not for the user."""
        held = {hold.place.branch for hold in self.holds if not hold.released.done()}
        return {place.branch for place in self.under_way} - held

    async def start_afresh(self, resume: Resume) -> None:
        """The program is about to be started again."""
        with suppress(TimeoutError):  # what was under way belongs to the run that has ended
            async with asyncio.timeout(_TIME_TO_NOTICE):
                while self.under_way:
                    await asyncio.sleep(0.01)
        self.conversations.start_afresh()
        self.log, self.resume, self.rules.is_continuing = RunLog(self.session), resume, False
        for edits in self._edits.values():
            edits.is_from_an_earlier_run = True

    async def begin(self, request: Request) -> tuple[Position, Request]:
        """Record a program's request. Returns its place, and the request as the model is to get it."""
        while held := self._hold_on(place := self.conversations.place_for(request)):
            await self._after(held)
        shown = self._branch_to_stay_on()
        self.conversations.open(place)
        self.session.switch(shown if shown in self.session.branches else place.branch)
        self.under_way.append(place)
        self._agents[place.branch] = place.agent
        self.log.asked(place.branch)
        self.conversations.enter(place, partial(self._setup_with_edits, place))
        sent = self._pin(place)
        self.log.waits(place.branch, request, sent)
        return place, sent

    @contextmanager
    def recording(self, connect: Connect) -> Iterator[LiveLog]:
        """A branch for a Live session."""
        shown, log = self._branch_to_stay_on(), self.conversations.add_live(connect, self.log.asked)
        self.session.switch(shown if shown in self.session.branches else log.branch)
        if self.rules.steps or self.rules.breakpoints or self.resume:
            self.session.append(Note(_PASSES), log.branch)
        self.on_change()
        try:
            yield log
        finally:
            self.on_exchange(log.branch)
            self.on_change()

    def _branch_to_stay_on(self) -> str:
        """None is named if the screen may follow the program to a new one."""
        return "" if not self.holds and self.may_follow() else self.session.branch

    async def return_to(self, place: Position) -> None:
        """While one agent is held, another of its conversation adds nothing, so that what is held stays in view."""
        while held := self._hold_on(place):
            await self._after(held)
        self._agents[place.branch] = place.agent
        self.conversations.turn_to(place)

    def tip(self, place: Position) -> Node:
        tip = self.session.branches[place.branch]
        assert tip
        return tip

    def settle(self, place: Position) -> None:
        """Make the decisions on a reply's calls that need no user."""
        state = self.tip(place).state
        for call in state.open_turn.undecided if state.open_turn and not state.failure else ():
            tool = state.tools.get(call.call.name)
            if tool and tool.fake is not None:
                self._add_decision(Result(call.position, tool.fake, Outcome.FAKED), place)
            elif tool and (tool.always_approve or (tool.read_only and self.rules.is_continuing)):
                self._add_decision(Approve(call.position), place)

    def take_decisions(self, place: Position, decisions: list[CallStep]) -> None:
        for step in decisions:
            self._add_decision(step, place)

    async def hold(self, hold: Hold, client_gone: asyncio.Future[None]) -> bool:
        """Wait for the user. Returns whether the client is still there."""
        if not self.holds and self.may_follow():
            self.session.switch(hold.place.branch)
        self.holds.append(hold)
        self.on_change()
        try:
            await asyncio.wait([hold.released, client_gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self.holds.remove(hold)
            hold.release(hold.step)
        if client_gone.done():
            held = "reply" if hold.replied else "request"
            self.session.append(Note(f"The client gave up while its {held} was held."), hold.place.branch)
        if self.holds and not self.shown_hold and self.may_follow():
            self.session.switch(self.holds[0].place.branch)
        self.on_change()
        return not client_gone.done()

    def decide(self, *steps: CallStep) -> None:
        """The user's word on calls of what is held. A reply goes to the program once all its calls have had one."""
        hold = self.shown_hold
        if hold is None:
            raise OutOfTurnError("The program no longer waits for that.")
        self.take_decisions(hold.place, list(steps))
        if not hold.replied:
            self._pin(hold.place)
            return
        self.settle(hold.place)
        if not ((turn := self.session.state.open_turn) and turn.undecided):
            hold.release()

    def replace_held_reply(self, reply: Reply) -> None:
        """The program gets this reply instead, and its conversation goes on from it, on a new branch."""
        hold, (node, _) = self.shown_hold, latest_reply(self.session.tip)
        assert hold
        assert node
        branch = hold.place.conversation.branch = self.session.fork(node.parent, f"{self.session.branch} edited")
        self.conversations.branches.add(branch)
        self._agents[branch] = hold.place.agent
        self.session.append(reply)

    def answer_held(self, reply: Reply) -> None:
        """Give the program this reply, for the request or in place of the reply that is held."""
        hold = self.shown_hold
        assert hold
        if hold.replied:
            self.replace_held_reply(reply)
        else:
            self.session.append(reply)
        hold.release()

    def drop_edits(self) -> None:
        self.session.extend(self.shown_edits.undo(self.session.state))

    def note_delivery(self, place: Position, delivered: Reply) -> None:
        is_as_it_came = delivered is latest_reply(self.tip(place))[1]
        self.log.delivered(place.branch, None if is_as_it_came else delivered.body)
        self.conversations.note_reply(place, delivered)

    def end(self, place: Position) -> None:
        self.under_way.remove(place)
        self.on_exchange(place.branch)
        self.on_change()

    def _hold_on(self, place: Position) -> Hold | None:
        return next((hold for hold in self.holds if hold.place.conversation is place.conversation), None)

    async def _after(self, hold: Hold) -> None:
        await asyncio.wait([hold.released])
        await asyncio.sleep(0)  # the exchange that was held goes first

    def _add_decision(self, step: CallStep, place: Position) -> None:
        self._has_decisions = self._has_decisions or not isinstance(step, Approve)
        self.session.append(step, place.branch)

    def _pin(self, place: Position) -> Request:
        state = self.tip(place).state
        sent = request_for_model(state, place.request) if self._has_decisions else place.request
        sent = self._edits_of(place.agent).applied_to(sent)
        self.session.extend(pin_steps(state, sent), place.branch)
        return sent

    def _edits_of(self, agent: Agent) -> AgentEdits:
        if agent not in self._edits:
            # Rewriting an instruction between two runs makes its agent look new.
            unseen = (each for each, edits in self._edits.items() if edits.is_from_an_earlier_run)
            earlier = next((each for each in unseen if may_be_rewritten(each.setup, agent.setup)), None)
            self._edits[agent] = self._edits.pop(earlier) if earlier else AgentEdits()
        return self._edits[agent]

    def _setup_with_edits(self, place: Position, state: State) -> tuple[dict[str, Tool], Settings]:
        (tools, settings), edits = setup_in(state, place.request), self._edits_of(place.agent)
        if dropped := edits.give_way(tools, settings):
            note = f"The program has changed {names(dropped)} itself, so your edit no longer takes its place."
            self.session.append(Note(note), place.branch)
        tools, settings = edits.over(tools, settings)
        return self.marks.over(tools), settings

    def _notice_edits(self) -> None:
        change = self.session.changes[-1]
        if not isinstance(change, Appended) or change.branch not in self._agents:
            return
        step = change.node.step
        is_users = isinstance(step, Configure | Declare) and step.origin not in (Origin.CAPTURED, Origin.RESTORED)
        if is_users or isinstance(step, Reply):
            self._edits_of(self._agents[change.branch]).take(change.node)
            self.marks.take(change.node)
