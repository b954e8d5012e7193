"""The interface through which a front end decides calls and advances a session, whatever drives the session."""

from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct

from playground.core.breakpoints import Breakpoint
from playground.core.controller_status import ControllerStatus
from playground.core.kinds import Decision
from playground.core.reading import Call
from playground.core.session import Node
from playground.core.state import CallState
from playground.core.steps import Media
from playground.core.values import Json, JsonObject

# The requests and tool runs that an operation leads to. The caller runs it as its one cancellable job. An operation
# returns None instead if an intercepted program does that I/O.
type Continuation = Callable[[], Awaitable[None]]


class RestartPoint(NamedTuple):
    """Where `restart` asks again: at the response in `node`, after that response's results, or at its prompt."""

    node: Node | None
    is_response: bool = False
    is_result: bool = False


class EditNotes(Struct, frozen=True):
    """What the user must know about the effect of each kind of edit to a call."""

    arguments: str
    result: str
    fake: str


class SessionController(Protocol):
    """Controls the current branch. `Engine.controller` returns the implementation for it.

    Get a controller before asking the user for input, and use that one afterwards: it raises `OutOfTurnError` if the
    call, request or response is no longer pending. `turn_end` is the last step of an edited call's turn. If that turn
    cannot be changed any more, the edit forks from there.
    """

    def get_status(self, is_busy: bool = False) -> ControllerStatus:
        """Return what can be done now, and why not. `is_busy` says whether the caller is running a job."""

    def submit_prompt(
        self, text: str, media: tuple[Media, ...] = (), on_recorded: Callable[[], None] | None = None
    ) -> Continuation | None:
        """Submit the user's input. `on_recorded` is called once a prompt with `media` is in the session."""

    def approve_call(self, call: CallState) -> Continuation | None:
        """Allow `call` to run."""

    def reject_call(self, call: CallState, reason: str = "") -> None:
        """Do not run `call`, and tell the model that the user rejected it."""

    def reject_pending_calls(self, reason: str) -> Continuation | None:
        """Reject every call that has no decision, and send the rejections."""

    def fake_result(self, call: CallState, response: Json) -> None:
        """Give the model `response` as the result of `call`."""

    def get_edit_notes(self, call: CallState | None = None) -> EditNotes:
        """Return the notes for `call`, or for a call that is yet to come."""

    def validate_arguments(self, call: CallState, arguments: Json) -> JsonObject:
        """Return `arguments` if `edit_call` accepts them, or raise `InputError`."""

    def edit_call(self, call: CallState, arguments: Json, turn_end: Node | None = None) -> None:
        """Give the tool `arguments` once `call` is approved. The history keeps the model's arguments."""

    def edit_result(self, call: CallState, response: Json, turn_end: Node | None = None) -> None:
        """Replace the result of `call` with `response`."""

    def set_always_approve(self, tool_name: str, is_enabled: bool, run_pending: bool) -> Continuation | None:
        """Approve every call to the tool, or stop doing so. `run_pending` asks for its pending calls to run now."""

    def set_always_fake(self, tool_name: str, response: JsonObject | None) -> None:
        """Answer every call to the tool with `response`, pending calls included. None stops doing so."""

    def inject_response(self, text: str = "", calls: tuple[Call, ...] = (), failure: str = "") -> None:
        """Answer the pending request with a synthetic response. No request is sent."""

    def edit_response(self, node: Node, body: JsonObject) -> None:
        """Replace the body of the model response in `node`, on a new branch."""

    def resolve_stop_rule(self, decision: Decision) -> None:
        """Apply `decision` to the stop rule that has fired."""

    def step(self) -> Continuation | None:
        """Do the next thing that needs no decision, and pause again."""

    def resume(self) -> Continuation | None:
        """Continue until a breakpoint, a call that may write, or the end."""

    async def restart(self, point: RestartPoint) -> Continuation | None:
        """Ask again from `point`, on a new branch. If that restarts a program, return once the program exits."""

    def get_breakpoints(self) -> Sequence[Breakpoint]: ...

    def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None: ...
