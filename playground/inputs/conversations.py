"""Exchanges that another program had with Gemini, sorted into conversations.

Each conversation is a branch of one session, however many agents work on it. The proxy and the importers both come
through here.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from copy import replace
from dataclasses import dataclass, field
from functools import partial
from itertools import count, islice, takewhile
from typing import NamedTuple

from playground.core.kinds import Origin, Outcome, Service
from playground.core.session import Node, Session, back_from, latest_reply
from playground.core.settings import Settings
from playground.core.sources import steps_to
from playground.core.state import State
from playground.core.steps import AUXILIARY_AGENT, Connect, Handover, Prompt, Reply, Result, Step, Tool
from playground.core.values import as_response
from playground.dialects.agents import is_adk_context, is_same_agent, relayed_results, tool_names, written_name
from playground.dialects.auxiliary import has_auxiliary_task
from playground.dialects.capture import history_steps, pin_steps, setup_in
from playground.dialects.history_keys import history_keys
from playground.dialects.requests import Request
from playground.dialects.view import RequestView, Setup, TurnView
from playground.inputs.cells import calling_tool, follows_from, latest_cell, quotes_an_answer, users_prompt
from playground.inputs.histories import Delivered, Histories
from playground.inputs.live_log import LiveLog
from playground.inputs.live_recordings import LiveRecording

_RECENT = 20  # how many of the latest agents and conversations a request is compared with


class Exchange(NamedTuple):
    request: Request
    reply: Reply | None = None
    backend: Service = Service.DEVELOPER


@dataclass(eq=False)
class Agent:
    setup: Setup  # of its first request


@dataclass(eq=False)
class Conversation:
    branch: str
    names: dict[Agent, str] = field(default_factory=dict)  # the first agent's is empty, unless its framework names it
    has_tools: bool = False
    auxiliary_threads: set[int] = field(default_factory=set)
    # While all its requests look auxiliary, their texts by thread. An agent with the same prompt becomes its main one.
    leading_auxiliary_texts: dict[int, str] = field(default_factory=dict)


class _End(NamedTuple):
    conversation: Conversation
    node: Node  # the last step that decided anything about the reply


@dataclass(eq=False)
class Position:
    """Where an exchange stands in the session."""

    request: Request  # as the program sent it
    key: bytes  # of its whole history
    agent: Agent
    conversation: Conversation  # with no branch until the request is added, if it needs a new one
    after: Delivered[_End] | None = None  # the reply that it goes on from
    known: int = 0  # how many of its turns lead up to that
    joins: bool = False  # it brings a history of its own to a conversation that is under way
    thread: int = 0
    is_auxiliary: bool = False  # a title, routing or summary request beside an agent with tools
    is_first_main_request: bool = False  # the conversation has had only auxiliary requests for this prompt

    @property
    def branch(self) -> str:
        return self.conversation.branch


class Conversations:
    def __init__(self, session: Session, name: str = "conversation") -> None:
        self.session, self._name = session, name
        self.branches: set[str] = set()  # ours, as opposed to those that the user made
        self._histories = Histories[_End]()
        self._agents: list[Agent] = []
        self._recent: dict[Conversation, None] = {}  # the latest last

    def start_afresh(self) -> None:
        """No later request goes on from an earlier one, since the program has been started again."""
        self._histories, self._recent = Histories(), {}

    def add_request(self, request: Request, on_branch: Callable[[str], None] = lambda branch: None) -> Position:
        """`on_branch` is told the branch before any step is added to it."""
        place = self.place_for(request)
        self.open(place)
        on_branch(place.branch)
        self.enter(place, partial(setup_in, request=request))
        self.session.extend(pin_steps(self.state(place), request), place.branch)
        return place

    def add_reply(self, place: Position, reply: Reply) -> None:
        self.turn_to(place)
        self.session.append(reply, place.branch)
        self.note_reply(place, reply)

    def state(self, place: Position) -> State:
        return self.session.state_of(place.branch)

    def place_for(self, request: Request) -> Position:
        """Where the request belongs. Nothing is added yet."""
        keys, view, recent = history_keys(request), request.view, [*islice(reversed(self._recent), _RECENT)]
        agent = self._agent_of(view.setup)
        is_auxiliary = has_auxiliary_task(view)
        if is_auxiliary and (conversation := next((other for other in recent if other.has_tools), None)):
            return Position(request, keys[-1], agent, conversation, joins=True, is_auxiliary=True)
        after, known = self._histories.find(request, keys)
        if is_auxiliary:
            candidates = (other for other in recent if not after and agent not in other.names)
            if conversation := next((other for other in candidates if _shares_auxiliary_prompt(view, other)), None):
                return Position(request, keys[-1], agent, conversation, joins=True)
        elif (not after or after.has_failed) and (conversation := _find_auxiliary_conversation(view, recent)):
            return Position(request, keys[-1], agent, conversation, is_first_main_request=True)
        own = after.where.conversation if after and after.is_open else None
        place = Position(request, keys[-1], agent, own or Conversation(""), after, known)
        has_new_prompt = any(turn.is_prompt for turn in request.view.turns[known:])
        if has_new_prompt and len(self._agents) > 1:
            # A conversation that has been quiet for longer than its own cannot be where the prompt is worked on.
            others = takewhile(lambda each: each is not own, recent)
            if conversation := next((each for each in others if self._works_on(place, each)), None):
                return Position(request, keys[-1], agent, conversation, joins=True)
        return place

    def open(self, place: Position) -> None:
        """Give the place a branch, if it needs a new one."""
        conversation, after = place.conversation, place.after
        if not conversation.branch:
            conversation.names.update(after.where.conversation.names if after else {})
            conversation.branch = self._new_branch(after.where.node if after else None)

    def enter(self, place: Position, setup: Callable[[State], tuple[dict[str, Tool], Settings]]) -> None:
        """Add the steps that lead up to the request. `setup` gives the tools and settings that it is to have."""
        conversation, after = place.conversation, place.after
        view = place.request.view
        is_retry = after is not None and after.has_failed
        is_new = conversation not in self._recent and not after
        follows_auxiliary_requests = bool(conversation.leading_auxiliary_texts) and (not after or is_retry)
        is_leading_auxiliary = (is_new or follows_auxiliary_requests) and has_auxiliary_task(view)
        conversation.has_tools |= bool(view.names) and not is_leading_auxiliary
        self._recent.pop(conversation, None)
        self._recent[conversation] = None
        if place.is_first_main_request:
            self._mark_leading_auxiliary_requests(place)
        if after:
            after.is_open, place.thread = False, after.where.node.state.thread
        elif place.joins or place.is_first_main_request:
            place.thread = len(self.session.nodes)
        if is_leading_auxiliary:
            conversation.leading_auxiliary_texts[place.thread] = _join_part_texts(view)
        else:
            conversation.leading_auxiliary_texts.clear()
        if place.is_auxiliary:
            conversation.auxiliary_threads.add(place.thread)
        elif place.agent not in conversation.names:
            conversation.names[place.agent] = self._name_for(place)
        if place.thread != self.state(place).thread:
            self.session.extend(_relayed_results(self.state(place), place.request), place.branch)
        self.turn_to(place)
        state = self.state(place)
        self.session.extend(steps_to(state, *setup(state), Origin.CAPTURED), place.branch)
        self._add_history(place)

    def _mark_leading_auxiliary_requests(self, position: Position) -> None:
        """The timeline folds every step before a handover to `AUXILIARY_AGENT` that is made within thread 0."""
        conversation = position.conversation
        if self.state(position).thread != 0:
            self.session.append(Handover(AUXILIARY_AGENT), position.branch)  # returns to thread 0
        self.session.append(Handover(AUXILIARY_AGENT), position.branch)
        conversation.auxiliary_threads.update(conversation.leading_auxiliary_texts)
        conversation.names.clear()

    def add_live(self, connect: Connect, on_branch: Callable[[str], None] = lambda branch: None) -> LiveLog:
        on_branch(branch := self._new_branch(None))
        self.session.append(connect, branch)
        return LiveLog(self.session, branch)

    def _new_branch(self, parent: Node | None) -> str:
        numbered = (f"{self._name} {number}" for number in count(len(self.branches) + 1))
        name = next(each for each in numbered if each not in self.session.branches)  # the file may have earlier runs
        name = self.session.fork(parent, name) if parent or self.branches else self.session.start_over(name)
        self.branches.add(name)
        return name

    def turn_to(self, place: Position) -> None:
        """Agents may work side by side, so another may have added to the branch since this one did."""
        state, conversation = self.state(place), place.conversation
        name = AUXILIARY_AGENT if place.thread in conversation.auxiliary_threads else conversation.names[place.agent]
        if (state.agent, state.thread) != (name, place.thread):
            self.session.append(Handover(name, place.thread), place.branch)

    def _add_history(self, place: Position) -> None:
        if place.joins:  # the cell shows all of that already
            text = "\n\n".join(turn.text for turn in place.request.view.turns if turn.is_prompt)
            steps: list[Step] = [Prompt(text, origin=Origin.RELAYED)]
        else:
            steps = history_steps(self.state(place), place.request, place.known, self._relay_test(place))
        self.session.extend(steps, place.branch)

    def note_reply(self, place: Position, delivered: Reply) -> None:
        """Remember that the program got this for the reply at the end of the place's branch."""
        if place.thread in place.conversation.auxiliary_threads:
            return  # the agent's request may have the same history, and must not continue from this reply
        tip = self.session.branches[place.branch]
        node, _ = latest_reply(tip)
        assert tip
        assert node
        self._histories.add(place.key, delivered, _End(place.conversation, tip), has_failed=bool(node.state.failure))

    def _agent_of(self, setup: Setup) -> Agent:
        agent = next((each for each in reversed(self._agents[-_RECENT:]) if is_same_agent(each.setup, setup)), None)
        if agent is None:
            self._agents.append(agent := Agent(setup))
        return agent

    def _works_on(self, place: Position, conversation: Conversation) -> bool:
        """Whether the request is another agent's part in that conversation's latest prompt."""
        view, first = place.request.view, next(iter(conversation.names))
        if place.agent is first and len(conversation.names) == 1:
            return False
        cell = latest_cell(self.session.branches[conversation.branch])
        if follows_from(view, cell):
            return True
        if place.agent is not first and calling_tool(view, written_name(view.setup), cell):
            return True
        # The same tools under a new instruction are most likely the same program, run again after an edit.
        is_rerun = bool(view.names) and tool_names(first.setup) == set(view.names) and not written_name(view.setup)
        has_had_it = conversation.names.get(place.agent) in cell.agents
        return bool(cell.prompt) and users_prompt(view) == cell.prompt and not (has_had_it or is_rerun)

    def _name_for(self, place: Position) -> str:
        name, taken = written_name(place.request.view.setup), place.conversation.names.values()
        if name or not taken:
            return name
        cell = latest_cell(self.session.branches[place.branch])
        handoffs = (call for call in cell.waiting if call.name.startswith("transfer_to_"))
        call = next(handoffs, None) or (calling_tool(place.request.view, "", cell) if place.joins else None)
        name = call.name.removeprefix("transfer_to_") if call else ""
        return name if name and name not in taken else f"agent {len(taken) + 1}"

    def _relay_test(self, place: Position) -> Callable[[TurnView], bool]:
        """Tells the turns that are no new prompt of the user's."""
        if len(place.conversation.names) == 1 or not place.after:
            return is_adk_context
        tip, end = self.session.branches[place.branch], place.after.where.node
        since = (node.step for node in takewhile(lambda node: node is not end, back_from(tip)))
        shown = Counter(step.text for step in since if isinstance(step, Prompt) and step.is_users)
        cell, name = latest_cell(tip), place.conversation.names[place.agent]

        def is_relayed(turn: TurnView) -> bool:
            shown[turn.text] -= 1
            return shown[turn.text] >= 0 or is_adk_context(turn) or quotes_an_answer(turn.text, cell, name)

        return is_relayed


def _join_part_texts(view: RequestView) -> str:
    return "\n".join(part.text for part in view.parts).strip()


def _shares_auxiliary_prompt(view: RequestView, conversation: Conversation) -> bool:
    """Return whether `view` and a leading auxiliary request of `conversation` contain the same prompt."""
    text, others = _join_part_texts(view), conversation.leading_auxiliary_texts.values()
    prompt = view.parts[-1].text.strip() if view.parts else ""
    return any(prompt and other and (prompt in other or other in text) for other in others)


def _find_auxiliary_conversation(view: RequestView, recent: list[Conversation]) -> Conversation | None:
    """Return the conversation that has had only auxiliary requests for the prompt of this agent's request."""
    # An agent may put its context in earlier parts of the prompt's turn.
    prompt = view.parts[-1].text.strip() if view.names and view.parts else ""
    matches = (other for other in recent for text in other.leading_auxiliary_texts.values() if prompt in text)
    return next(matches, None) if prompt else None


def _relayed_results(state: State, request: Request) -> list[Result]:
    """An agent that hands over never sends its last results itself, but ADK quotes them to the next."""
    waiting = state.open_turn.waiting if state.open_turn else []
    quoted = relayed_results(request.view) if waiting else {}
    calls = Counter(each.call.name for each in waiting)
    return [
        Result(each.position, as_response(quoted[each.call.name]), Outcome.CAPTURED)
        for each in waiting
        if each.call.name in quoted and calls[each.call.name] == 1
    ]


Traffic = Exchange | LiveRecording


def session_from(traffic: Sequence[Traffic], session: Session | None = None) -> Session:
    conversations = Conversations(session or Session())
    for each in traffic:
        if isinstance(each, LiveRecording):
            each.write_to(log := conversations.add_live(each.connect))
            branch = log.branch
            continue
        place = conversations.add_request(each.request)
        if each.reply:
            conversations.add_reply(place, replace(each.reply, backend=each.backend))
        branch = place.branch
    conversations.session.switch(branch)
    return conversations.session
