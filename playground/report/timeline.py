"""The rows of a branch's timeline. Only the latest turn is laid out again as steps arrive."""

import math
from bisect import bisect_left, bisect_right
from enum import StrEnum, auto
from typing import NamedTuple

from msgspec import Struct, field

from playground.core.changes import changes_between
from playground.core.kinds import Origin, Outcome
from playground.core.models import drift
from playground.core.session import Node, back_from, decides_call
from playground.core.state import CallState, Turn
from playground.core.steps import (
    AUXILIARY_AGENT,
    Ask,
    Command,
    Configure,
    Declare,
    Delivery,
    Handover,
    LiveStep,
    Note,
    Pin,
    Prompt,
    Reply,
    Result,
    RunStep,
    Shorten,
    Sync,
)
from playground.report.decisions import is_news, past_text
lazy from playground.report.live_entries import entries


class RowKind(StrEnum):
    STEP = auto()
    CHANGE = auto()  # a word diff under a step
    REPLY = auto()
    PIECE = auto()  # a part of a reply that is no call
    CALL = auto()
    EDIT = auto()
    RESULT = auto()
    WARNING = auto()
    DOCTOR = auto()
    LIVE = auto()  # something that was sent in a Live session
    NEXT = auto()  # what the loop decided after an earlier reply, if that was news
    NOW = auto()  # what it would do now
    # These stand only on the screen, below the session's own rows.
    INTRO = auto()
    OFFER = auto()
    ARRIVING = auto()
    PROBLEM = auto()
    MOVES = auto()
    EDITS = auto()


class Row(NamedTuple):
    kind: RowKind
    node: Node | None
    end: Node | None = None  # the last step that decided anything in this reply's turn
    position: int = 0  # of the piece or call; for a prompt, the number of its cell
    text: str = ""  # shown wrapped
    agent: str = ""  # whose reply it is, where a program has several or names its one
    is_folded: bool = False  # this one row stands for an auxiliary request and its reply

    @property
    def reply(self) -> Reply | None:
        return self.node.step if self.node and self.end and isinstance(self.node.step, Reply) else None

    @property
    def summary(self) -> Shorten | None:
        """The request for a summary that it stands for, if it does."""
        is_own_row = self.kind is RowKind.STEP
        return self.node.step if is_own_row and self.node and isinstance(self.node.step, Shorten) else None

    @property
    def is_relayed(self) -> bool:
        """It stands for text that a framework or another agent wrote in the user's place."""
        return self.node is not None and isinstance(self.node.step, Prompt) and self.node.step.is_relayed

    @property
    def turn(self) -> Turn | None:
        turn = self.end.state.unsent_turn if self.end else None
        return turn if turn and turn.reply is self.reply else None

    @property
    def call(self) -> CallState | None:
        turn = self.turn
        return turn.calls[self.position] if turn and self.kind in (RowKind.CALL, RowKind.EDIT, RowKind.RESULT) else None


def _is_shown(node: Node) -> bool:
    """Whether a step other than a reply has a row of its own."""
    step = node.step
    if isinstance(step, Configure | Declare) and step.origin is Origin.CAPTURED:
        return not _sets_up_a_later_agent(node)
    if isinstance(step, Prompt) and step.is_relayed:  # one row stands for a run of them
        return not (node.parent and isinstance(node.parent.step, Prompt) and node.parent.step.is_relayed)
    if isinstance(step, Shorten):
        return step.reply is not None
    if isinstance(step, RunStep):
        return isinstance(step, Command) and bool(step.words)
    is_bookkeeping = isinstance(step, Sync | Handover) or (isinstance(step, Pin) and step.origin == Origin.CAPTURED)
    return not (is_bookkeeping or decides_call(step))


def _sets_up_a_later_agent(node: Node) -> bool:
    before = next((each for each in back_from(node) if not isinstance(each.step, Configure | Declare)), None)
    if before is None or not isinstance(before.step, Handover):
        return False
    return before.before.link is not None and not _marks_leading_auxiliary_requests(before.parent)


def _marks_leading_auxiliary_requests(node: Node | None) -> bool:
    """Return whether `node` marks the branch's earlier steps as those of auxiliary requests."""
    return node is not None and node.step == Handover(AUXILIARY_AGENT) and node.before.thread == 0


def _is_programs(node: Node) -> bool:
    step = node.step
    if isinstance(step, Result):
        is_withheld = step.origin in (Outcome.REJECTED, Outcome.FAKED)
        return step.origin is Outcome.CAPTURED or (is_withheld and node.state.is_captured)
    return isinstance(step, Handover | Ask | Delivery) or (
        isinstance(step, Prompt | Pin) and step.origin in (Origin.CAPTURED, Origin.RELAYED)
    )


def _has_past(node: Node) -> bool:
    """A session's first instruction is no change."""
    is_captured = isinstance(node.step, Configure | Declare) and node.step.origin is Origin.CAPTURED
    return bool(node.before.link or (node.before.tools and not is_captured))


class _Settled(NamedTuple):
    """A place from which laying out can go on, since no later step changes the rows before it."""

    node: Node | None = None
    rows: int = 0
    replied: bool = False


class Timeline(Struct):
    rows: list[Row] = field(default_factory=list)
    advice: dict[int, str] = field(default_factory=dict)  # the doctor's word on a reply, by its step
    cells: list[int] = field(default_factory=list)  # the row of each prompt, which begins a cell
    _settled: list[_Settled] = field(default_factory=lambda: [_Settled()])
    _first_agent: str = ""  # what to call one that has no name, once there is a second
    _auxiliary_end: int = 0  # the steps with a lower id belong to the branch's leading auxiliary requests

    def advise(self, advice: dict[int, str]) -> None:
        """The next update shows it, and lays out again only from the first reply that gains a row."""
        self.advice |= advice
        first = min((step for step, text in advice.items() if text), default=math.inf)
        while (node := self._settled[-1].node) and node.id >= first:
            self._settled.pop()

    def update(self, tip: Node | None, everything: bool = False) -> int:
        """Lay out the path to `tip`. Returns how many rows stayed as they were."""
        fresh = []
        for node in back_from(tip):
            if node is self._settled[-1].node and not everything:
                break
            fresh.append(node)
        else:
            self._settled, self._first_agent, self._auxiliary_end = [_Settled()], "", 0
        fresh.reverse()
        start, kept, replied = self._settled[-1]
        handovers = {node: node.step for node in fresh if isinstance(node.step, Handover)}
        if not self._auxiliary_end and (marker := next(filter(_marks_leading_auxiliary_requests, handovers), None)):
            if start:
                return self.update(tip, everything=True)
            self._auxiliary_end = marker.id
        agents = (step.agent for node, step in handovers.items() if node.id > self._auxiliary_end)
        if not self._first_agent and any(agent not in ("", AUXILIARY_AGENT) for agent in agents):
            if start:
                return self.update(tip, everything=True)
            self._first_agent = "agent 1"
        ends = {id(turn.reply): node for node in fresh if decides_call(node.step) and (turn := node.state.unsent_turn)}
        if start and not ends.keys() <= {id(node.step) for node in fresh}:
            return self.update(tip, everything=True)  # another branch, on which a settled turn goes on
        del self.rows[kept:]
        del self.cells[bisect_left(self.cells, kept) :]
        for node in fresh:
            step = node.step
            is_auxiliary = node.state.agent == AUXILIARY_AGENT or node.id < self._auxiliary_end
            if is_auxiliary and self._fold(node, ends.get(id(step), node), tip):
                continue
            if isinstance(step, Prompt) and step.is_users and len(self.rows) > kept and self.rows[-1].is_relayed:
                self.rows.pop()  # it only retells the cell that ends here
            # A turn can still be decided after a failed request, so that does not settle it.
            settles = isinstance(step, Prompt | LiveStep) or (isinstance(step, Reply) and not node.state.failure)
            if settles and node.parent is not start:
                self._settled.append(_Settled(node.parent, len(self.rows), replied))
            # Our loop decided nothing about a program's turns.
            replied = replied and not _is_programs(node)
            if isinstance(step, Prompt | Reply) and replied:
                if is_news(node.before):
                    self.rows.append(Row(RowKind.NEXT, node.parent, text=past_text(node.before)))
                replied = False
            if isinstance(step, Reply):
                self._add_reply(node, step, ends.get(id(step), node))
                replied = True
            elif isinstance(step, LiveStep):
                self.rows += [Row(RowKind.LIVE, node, None, at, each.text) for at, each in enumerate(entries(step))]
            elif _is_shown(node):
                self._add_step(node)
        return kept

    def _fold(self, node: Node, end: Node, tip: Node | None) -> bool:
        """Lay out a step of an auxiliary request. Return False if it needs its ordinary rows."""
        step = node.step
        if not isinstance(step, Reply):
            return isinstance(step, Configure | Declare | Prompt) and step.origin in (Origin.CAPTURED, Origin.RELAYED)
        if step.origin is Origin.HISTORY:
            return True
        may_await_decision = step.reading.calls and end is tip
        if node.state.failure or may_await_decision or self.advice.get(node.id):
            return False
        self.rows.append(Row(RowKind.REPLY, node, end, agent=AUXILIARY_AGENT, is_folded=True))
        return True

    def _add_step(self, node: Node) -> None:
        step = node.step
        if isinstance(step, Prompt) and step.is_users:
            self.cells.append(len(self.rows))
            self.rows.append(Row(RowKind.STEP, node, position=len(self.cells), text=step.text))
        elif isinstance(step, Prompt) and step.is_relayed:
            self.rows.append(Row(RowKind.STEP, node, agent=node.state.agent or self._first_agent))
        else:
            self.rows.append(Row(RowKind.STEP, node, text=step.text if isinstance(step, Prompt | Note) else ""))
        if isinstance(step, Note):
            self.rows += [Row(RowKind.CHANGE, node, text=text) for text in step.changes]
        elif isinstance(step, Configure | Declare) and step.origin is not Origin.LOADED and _has_past(node):
            self.rows += [Row(RowKind.CHANGE, node, text=text) for text in changes_between(node.before, node.state)]

    def cell_at(self, index: int) -> range:
        """The rows of the cell that this row is in. Those before the first prompt are in none."""
        number = bisect_right(self.cells, index)
        end = self.cells[number] if number < len(self.cells) else len(self.rows)
        return range(self.cells[number - 1], end) if number else range(0)

    def _add_reply(self, node: Node, reply: Reply, end: Node) -> None:
        rows, reading, turn = self.rows, reply.reading, None if node.state.failure else end.state.unsent_turn
        rows.append(Row(RowKind.REPLY, node, end, agent=node.state.agent or self._first_agent))
        asked = node.before.settings.model
        earlier = node.before.turn
        repeated = earlier and (earlier.asked.settings.model, earlier.reply.reading.model) == (asked, reading.model)
        if reply.origin == Origin.SERVER and not repeated and (warning := drift(asked, reading.model)):
            rows.append(Row(RowKind.WARNING, node, end, text=warning))
        calls = iter(turn.calls if turn else ())
        for position, piece in enumerate(reading.pieces):
            if piece.call and turn:
                call = next(calls)
                rows.append(Row(RowKind.CALL, node, end, call.position))
                if call.edited_args is not None:
                    rows.append(Row(RowKind.EDIT, node, end, call.position))
                if call.result:
                    rows.append(Row(RowKind.RESULT, node, end, call.position))
            elif piece.text.strip() or piece.kind not in ("text", "thought"):
                rows.append(
                    Row(RowKind.PIECE, node, end, position, piece.text if piece.kind in ("text", "thought") else "")
                )
        if reading.sources:
            rows.append(Row(RowKind.PIECE, node, end, len(reading.pieces)))
        if node.state.failure:
            rows.append(Row(RowKind.WARNING, node, end, text=node.state.failure.ending.why))
        if advice := self.advice.get(node.id):
            rows.append(Row(RowKind.DOCTOR, node, end, text=f"Doctor: {advice}"))
