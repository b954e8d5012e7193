"""Where a conversation stands after a path of steps.

States are immutable and share their past, so a session keeps one for every step at a constant cost each.
"""

from collections.abc import Iterator, Mapping
from copy import replace
from functools import cached_property
from itertools import islice, takewhile
from typing import Any, NamedTuple

from msgspec import Struct, field

from playground.core.counts import Learning, Repeats
from playground.core.endings import Ending, ending_of
from playground.core.kinds import Decision, Mode, Origin, Outcome, Oversize
from playground.core.phases import switched_to
from playground.core.reading import Call
from playground.core.settings import Settings
from playground.core.steps import (
    Approve,
    Ask,
    CallStep,
    Choice,
    Close,
    Command,
    Configure,
    Connect,
    Declare,
    Delivery,
    Edit,
    Exit,
    Frame,
    Handover,
    Input,
    Note,
    Pin,
    Prompt,
    Reply,
    Result,
    Shorten,
    Start,
    Step,
    Streamed,
    Sync,
    Tamper,
    Tool,
)
from playground.core.stop_rules import call_key, facts
from playground.core.values import Json, JsonObject
from playground.core.vector import Vector
from playground.errors import InputError


class CallState(NamedTuple):
    position: int
    call: Call
    edited_args: JsonObject | None = None
    approved: bool = False
    started: bool = False
    result: Result | None = None
    original: Result | None = None  # the result that an edit replaced, or a fake if it was a program's
    shortened: Shorten | None = None
    idempotency_key: str = ""

    @property
    def sent_result(self) -> Result | None:
        """The result as the model gets it."""
        return replace(self.result, response=self.shortened.response) if self.result and self.shortened else self.result

    @property
    def args(self) -> Json:
        return self.call.args if self.edited_args is None else self.edited_args

    @property
    def unedited_result(self) -> Result | None:
        return self.original or self.result

    @property
    def is_withheld(self) -> bool:
        """Whether the call was rejected or faked before it ran, so that a proxied program never receives it."""
        result = self.unedited_result
        return result is not None and result.origin in (Outcome.REJECTED, Outcome.FAKED)

    @property
    def is_faked(self) -> bool:
        return self.result is not None and self.result.origin in (Outcome.FAKED, Outcome.EDITED)


class Turn(Struct, frozen=True, eq=False, dict=True):
    """A reply that joined the history, and what has become of its calls."""

    reply: Reply
    asked: State  # the state that its request was built from
    ending: Ending
    calls: Vector[CallState]
    previous: Turn | None  # since the same prompt
    number: int
    choice: Choice | None = None

    __repr__ = object.__repr__  # its fields reach the whole history

    def counted(self) -> Iterator[Turn]:
        """The turns that the stop rules count, newest first: since the prompt, or since the user went on."""
        turn: Turn | None = self
        while turn:
            yield turn
            turn = turn.counted_previous

    @property
    def counted_previous(self) -> Turn | None:
        return self.previous if self.previous and not self.previous.went_on else None

    @property
    def went_on(self) -> bool:
        return self.choice is not None and self.choice.choice == Decision.GO_ON

    @property
    def waiting(self) -> list[CallState]:
        return [each for each in self.calls if each.result is None]

    @property
    def answers(self) -> list[tuple[Call, Result]]:
        """The calls that have a result, each with what the model gets."""
        return [(each.call, result) for each in self.calls if (result := each.sent_result)]

    @property
    def summaries(self) -> list[Reply]:
        """The replies whose text goes back in place of a result."""
        steps = (each.shortened for each in self.calls if each.shortened)
        return [step.reply for step in steps if step.reply and step.how is Oversize.SUMMARIZE]

    @property
    def undecided(self) -> list[CallState]:
        return [each for each in self.waiting if not each.approved]

    @property
    def is_all_withheld(self) -> bool:
        return bool(self.calls) and all(each.is_withheld for each in self.calls)

    @cached_property
    def call_keys(self) -> list[str]:
        return sorted(call_key(each.call.name, each.call.args) for each in self.calls)

    @cached_property
    def repeats(self) -> Repeats:
        earlier = self._previous_with("repeats")
        return (earlier.repeats if earlier else Repeats()).after(self.call_keys)

    @cached_property
    def learning(self) -> Learning:
        """A turn that wrote is progress, whatever its results say."""
        earlier, wrote = self._previous_with("learning"), any(self.asked.writes(each.call.name) for each in self.calls)
        answered = [] if wrote else [(each.call, each.result) for each in self.calls if each.result]
        found = {fact for call, result in answered for fact in facts(call.args, result.response)}
        return (earlier.learning if earlier else Learning()).after(found)

    def _previous_with(self, count: str) -> Turn | None:
        """With that count worked out. It goes oldest first, since a long run is too deep to recurse into."""
        uncounted = list(takewhile(lambda turn: count not in vars(turn), islice(self.counted(), 1, None)))
        for turn in reversed(uncounted):
            getattr(turn, count)
        return self.counted_previous


Entry = Prompt | Turn | Pin
_PROGRAMS = (Origin.CAPTURED, Origin.RELAYED)


class _Link(Struct, frozen=True, eq=False):
    entry: Entry
    before: _Link | None


class Basis(NamedTuple):
    """A pinned request, with the settings and tools that it stands for."""

    envelope: JsonObject
    settings: Settings
    tools: Mapping[str, Tool]


class Failure(NamedTuple):
    reply: Reply
    asked: State
    ending: Ending
    attempts: int


class State(Struct, eq=False):
    """Never changed once `advance` has returned it. Not frozen only because that is slower to build."""

    settings: Settings = field(default_factory=Settings)
    tools: Mapping[str, Tool] = frozendict()
    link: _Link | None = None
    turn: Turn | None = None  # the latest since the prompt
    due: bool = False  # a prompt or a pinned request waits to be sent
    failure: Failure | None = None
    basis: Basis | None = None
    tamper: Tamper | None = None
    tokens: int = 0
    sources: Mapping[str, Sync] = frozendict()
    written: Mapping[str, Json] = frozendict()  # into a framework's state, by this branch's tools
    agent: str = ""
    thread: int = 0
    left: State | None = None  # the thread that was left for this one, as it stood then
    socket: Connect | None = None  # if the branch records a Live session, which has no history of requests

    __repr__ = object.__repr__  # its fields reach the whole history

    def entries(self) -> list[Entry]:
        return list(self.entries_backwards())[::-1]

    def entries_backwards(self) -> Iterator[Entry]:
        link = self.link
        while link:
            yield link.entry
            link = link.before

    @property
    def is_empty(self) -> bool:
        return self.link is None and not self.socket

    @property
    def open_turn(self) -> Turn | None:
        """The turn whose calls can still be decided."""
        return self.link.entry if self.link and isinstance(self.link.entry, Turn) else None

    @property
    def unsent_turn(self) -> Turn | None:
        """The turn whose results go with the next request, even if that request is pinned or has a new prompt."""
        link, prompts = _find_latest_turn(self.link)
        if link and isinstance(link.entry, Turn) and (link.entry.calls or not prompts):
            return link.entry
        return None

    @property
    def is_captured(self) -> bool:
        """Whether another program began this conversation."""
        return any(isinstance(each, Prompt) and each.origin in _PROGRAMS for each in self.entries_backwards())

    @property
    def wrapping_up(self) -> Choice | None:
        choice = self.turn.choice if self.turn else None
        return choice if choice and choice.choice == Decision.WRAP_UP else None

    @property
    def last_exchange(self) -> Failure | Turn | None:
        return self.failure or self.open_turn

    @property
    def every_tool(self) -> dict[str, Tool]:
        """Those of a program's other agents too."""
        tools, state = dict(self.tools), self.left
        while state:
            tools, state = dict(state.tools) | tools, state.left
        return tools

    @property
    def enabled_tools(self) -> dict[str, Tool]:
        return {name: tool for name, tool in self.tools.items() if tool.enabled}

    def refuse_if_live(self, doing: str) -> None:
        if self.socket:
            raise InputError(f"This branch records a Live session, and playground cannot {doing} one.")

    def with_settings(self, **changes: Any) -> State:
        return replace(self, settings=replace(self.settings, **changes))

    def writes(self, name: str) -> bool:
        return name not in self.tools or not self.tools[name].read_only


def advance(before: State, step: Step) -> State:
    if isinstance(step, Handover):
        return _handed_over(before, step)
    state = State(
        before.settings,
        before.tools,
        before.link,
        before.turn,
        before.due,
        before.failure,
        before.basis,
        before.tamper,
        before.tokens,
        before.sources,
        before.written,
        before.agent,
        before.thread,
        before.left,
        before.socket,
    )
    match step:
        case Configure():
            state.settings, state.tamper = before.settings.changed(step.changes), None
            if state.settings.phase_tools != before.settings.phase_tools:
                state.tools = switched_to(state.settings.phase_tools, before.tools.values())
        case Declare():
            removed = set(step.removed)
            kept = {name: tool for name, tool in before.tools.items() if name not in removed}
            state.tools, state.tamper = kept | {tool.name: tool for tool in step.tools}, None
            if before.settings.phases and step.origin in (Origin.LOADED, Origin.RELOADED):
                new = (tool for tool in step.tools if tool.name not in before.tools)
                state.tools = {**state.tools, **switched_to(before.settings.phase_tools, new)}
        case Sync():
            state.sources = {**before.sources, step.source: step}
        case Prompt():
            _await_sending(state, step)
            state.turn = before.turn if step.origin == Origin.LOOP else None
        case Pin():
            _await_sending(state, step)
            if step.envelope is not None:
                state.basis = Basis(step.envelope, before.settings, before.tools)
        case Tamper():
            state.tamper, state.failure = step, None
        case Reply():
            _receive(state, before, step)
        case Edit() | Approve() | Start() | Result() | Shorten() | Choice():
            link, prompts = _find_latest_turn(before.link)
            if not link or not isinstance(link.entry, Turn):
                raise InputError("it decides a call, but no reply comes before it")
            turn = _decide(link.entry, step)
            state.turn = turn if before.turn or not prompts else None
            state.link, state.due = _Link(turn, link.before), bool(prompts)
            for prompt in prompts:
                state.link = _Link(prompt, state.link)
            state.failure = state.tamper = None
            if isinstance(step, Result) and step.state:
                state.written = {**before.written, **step.state}
            if isinstance(step, Shorten) and step.reply:
                state.tokens += step.reply.reading.usage.total
        case Connect():
            state.socket = step
        case Note() | Command() | Input() | Ask() | Delivery() | Exit() | Frame() | Streamed() | Close():
            pass
    return state


def _find_latest_turn(link: _Link | None) -> tuple[_Link | None, list[Prompt]]:
    """Return the link of the latest turn, and the prompts that follow it."""
    prompts = []
    while link and not isinstance(link.entry, Turn):
        if isinstance(link.entry, Prompt):
            prompts.append(link.entry)
        link = link.before
    return link, prompts[::-1]


def _handed_over(before: State, step: Handover) -> State:
    if step.thread == before.thread:
        return replace(before, agent=step.agent)
    resumed = before.left
    while resumed and resumed.thread != step.thread:
        resumed = resumed.left
    return replace(resumed or State(), tokens=before.tokens, agent=step.agent, thread=step.thread, left=before)


def _await_sending(state: State, entry: Entry) -> None:
    state.link, state.due = _Link(entry, state.link), True
    state.failure = state.tamper = None


def _receive(state: State, asked: State, reply: Reply) -> None:
    ending = ending_of(reply)
    state.tokens += reply.reading.usage.total
    if not ending.transient:
        state.tamper = None
    if not ending.usable:
        earlier = asked.failure
        attempts = earlier.attempts + 1 if earlier and earlier.ending.transient else 1
        state.failure = Failure(reply, asked, ending, attempts)
        return
    calls = Vector(CallState(position, call) for position, call in enumerate(reply.reading.calls))
    state.turn = Turn(reply, asked, ending, calls, asked.turn, asked.turn.number + 1 if asked.turn else 1)
    state.link, state.due, state.failure = _Link(state.turn, asked.link), False, None
    if asked.settings.once:
        state.settings = replace(asked.settings, mode=Mode.AUTO, allowed=(), once=False)


def _decide(turn: Turn, step: CallStep) -> Turn:
    calls, choice = turn.calls, turn.choice
    if isinstance(step, Choice):
        choice = step
        for each in turn.waiting if step.answer else ():
            result = Result(each.position, step.answer or {}, Outcome.NOT_RUN)
            calls = calls.replaced(each.position, each._replace(result=result))
    elif not 0 <= step.call < len(calls):
        raise InputError(f"it decides call {step.call}, which the reply does not have")
    else:
        each = calls[step.call]
        match step:
            case Edit():
                each = CallState(each.position, each.call, edited_args=step.args)
            case Approve():
                each = each._replace(approved=True, started=False, result=None, shortened=None)
            case Start():
                each = each._replace(started=True, idempotency_key=step.idempotency_key)
            case Result():
                is_programs = each.unedited_result and each.unedited_result.origin is Outcome.CAPTURED
                original = each.unedited_result if step.origin == Outcome.EDITED or is_programs else None
                each = each._replace(result=step, original=original, shortened=None)
            case Shorten():
                each = each._replace(shortened=None if step.how is Oversize.WARN else step)
        calls = calls.replaced(step.call, each)
    return Turn(turn.reply, turn.asked, turn.ending, calls, turn.previous, turn.number, choice)
