"""The state of the TUI as plain values, which the panes draw and the actions' conditions test."""

from collections.abc import Mapping
from enum import StrEnum, auto
from typing import NamedTuple

from msgspec import Struct

from playground.backends.connection import Connection
from playground.core.controller_status import ControllerStatus, Operation
from playground.core.reading import Piece
from playground.core.session import Node
from playground.core.state import CallState, State
from playground.core.steps import Prompt, Tool
from playground.report.timeline import Row, RowKind


class Pane(StrEnum):
    PROMPT = auto()
    TIMELINE = auto()
    TOOLS = auto()
    INSPECTOR = auto()


class Tab(StrEnum):
    STEP = "Step"
    REQUEST = "Request"
    RESPONSE = "Response"
    DOCTOR = "Doctor"


class Activity(NamedTuple):
    """What the running job is doing."""

    arriving: tuple[Piece, ...] | None  # the reply so far, while a request is out
    retry_at: float | None
    running: frozenset[int]  # the positions of the calls that run


class ProxyStatus(NamedTuple):
    """What is shown of the proxy, whichever branch is current."""

    has_program: bool
    is_program_running: bool
    is_stepping: bool  # every call and every result is intercepted
    interception_count: int
    has_other_interceptions: bool  # besides the first one on this branch
    edits: list[str]  # those that are applied to each request of this agent


class Status(Struct, frozen=True, eq=False):
    tip: Node | None
    state: State
    branch: str
    branch_count: int
    connection: Connection
    key_labels: Mapping[str, str]  # the key that a message names for each action id
    controller: ControllerStatus
    activity: Activity | None  # None while no job runs
    proxy: ProxyStatus | None
    saved: bool
    save_problem: str
    source_problem: str
    paused_by: str  # the breakpoint at which Continue stopped
    findings: int  # the doctor's errors and warnings
    loading_tools: bool
    offers_scenarios: bool
    local_model: str  # one that Ollama has, while the stand-in is in use for want of a key

    def get_key(self, action_id: str) -> str:
        return self.key_labels[action_id]

    @property
    def busy(self) -> bool:
        return self.activity is not None

    @property
    def free(self) -> bool:
        return self.activity is None

    @property
    def editable(self) -> bool:
        """Whether the tools and the settings can be changed now."""
        return not self.controller.get_unavailable_reason(Operation.CONFIGURE)

    @property
    def started(self) -> bool:
        return self.state.link is not None

    @property
    def has_answer_without_call(self) -> bool:
        """Whether the model answered the latest prompt directly, although it had tools."""
        turn = self.state.open_turn
        return turn is not None and turn.number == 1 and not turn.calls and bool(self.state.enabled_tools)


class ViewState(Status, frozen=True):
    """The status, with where the user is on the screen."""

    focus: Pane
    row: Row
    tool: Tool | None  # under the tool list's cursor, while the user is in that list or has gone on to inspect it
    tab: Tab
    has_inspector: bool  # it is on the screen
    has_repairs: bool  # the doctor has some for this branch as it is now

    def get_unavailable_reason(self, operation: Operation) -> str:
        """Return why the controller cannot apply `operation` with the cursor where it is, or ""."""
        return self.controller.get_unavailable_reason(operation, self.open_call)

    @property
    def step_row(self) -> Row:
        """The row under the cursor. One that belongs to no step stands for the end of the branch."""
        return self.row if self.row.node else Row(RowKind.NOW, self.tip)

    @property
    def typing(self) -> bool:
        return self.focus is Pane.PROMPT

    @property
    def in_timeline(self) -> bool:
        return self.focus is Pane.TIMELINE

    @property
    def in_tools(self) -> bool:
        return self.focus is Pane.TOOLS

    @property
    def is_on_tool(self) -> bool:
        return self.in_tools and self.tool is not None

    @property
    def in_doctor(self) -> bool:
        return self.has_inspector and self.tab is Tab.DOCTOR and not self.in_tools

    @property
    def open_call(self) -> CallState | None:
        """The call under the cursor, if its turn can still be decided."""
        controller, row = self.controller, self.row
        if self.in_tools or controller.open_turn is None:
            return None
        if row.kind is RowKind.NOW and controller.intercepted_results:  # the cursor starts below those results
            return controller.intercepted_results[0]
        return row.call if row.turn is controller.open_turn else None

    @property
    def is_on_pending_call(self) -> bool:
        return self.open_call is not None and not self.open_call.result

    @property
    def is_on_intercepted_result(self) -> bool:
        call = self.open_call
        return call is not None and any(other.call is call.call for other in self.controller.intercepted_results)

    @property
    def is_on_editable_step(self) -> bool:
        row = self.row
        is_prompt = row.kind is RowKind.STEP and row.node is not None and isinstance(row.node.step, Prompt)
        return not self.in_tools and (is_prompt or row.reply is not None)
