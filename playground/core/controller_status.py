"""What a session controller can do now and why not, as a value. It needs no engine, so the first frame can use it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from enum import Enum, auto
from typing import NamedTuple

from msgspec import Struct

from playground.core.kinds import Outcome
from playground.core.loop import Action, Decide, Halt, Idle, Run, Send, Stop, can_send, next_action, turn_cap
from playground.core.state import CallState, State, Turn
from playground.core.wording import clip

type KeyLookup = Callable[[str], str]  # from an action id to the key that a message names for it

LIVE_SESSION_REASON = "This branch records a Live session. playground shows one, and cannot change it or send it again."
NO_CALL_REASON = "Put the cursor on a call that waits for your decision."
NO_REQUEST_REASON = "Nothing has been asked on this branch yet."
REJECT_HINT = "Type a reason to reject it."
_NOTHING_TO_SEND = "No request waits to be sent. Decide any calls that wait, or type a prompt."
_NOTHING_INTERCEPTED = "The proxy holds nothing on this branch."


class Operation(Enum):
    APPROVE_CALL = auto()
    FAKE_RESULT = auto()
    REJECT_CALL = auto()
    INJECT_RESPONSE = auto()
    TAMPER_REQUEST = auto()
    RESOLVE_STOP_RULE = auto()
    STEP = auto()
    RESUME = auto()
    RELEASE_STEP = auto()  # `step` on intercepted traffic, which has a key binding of its own
    RELEASE = auto()  # likewise for `resume`
    RESTART = auto()
    CONFIGURE = auto()  # change the tools or the settings
    MODIFY_BRANCH = auto()  # rename the branch, or switch its API


CALL_OPERATIONS = (Operation.APPROVE_CALL, Operation.FAKE_RESULT, Operation.REJECT_CALL)


class DefaultOperation(NamedTuple):
    """What Enter does in an empty prompt."""

    operation: Operation
    label: str
    description: str
    call: CallState | None = None


class ControllerStatus(Struct, frozen=True, kw_only=True):
    action: Action
    # Why each operation is unavailable, or "" if it is available. `call_reasons` overrides that by call position.
    reasons: Mapping[Operation, str]
    call_reasons: Mapping[int, Mapping[Operation, str]]
    open_turn: Turn | None  # the turn that `call_reasons` describes
    pending_calls: Sequence[CallState]  # those that `reject_pending_calls` rejects
    default_operation: DefaultOperation | None
    intercepted_results: Sequence[CallState] = ()  # the calls whose results can be replaced without a fork
    has_intercepted_request: bool = False
    turn_cap: int = 0  # the turn at which the loop halts, or 0
    expects_prompt: bool = False
    has_secret_input: bool = False  # what is submitted now must be hidden, and is not saved
    runs_tools_externally: bool = False  # a tool needs no code here
    # Each text that is not empty replaces the front end's default, which it derives from the state.
    connection_label: str = ""
    summary: str = ""
    intro: str = ""
    prompt_hint: str = ""
    tool_edit_note: str = ""
    output_title: str = ""
    output: str = ""

    def get_unavailable_reason(self, operation: Operation, call: CallState | None = None) -> str:
        """Return why `operation` is unavailable, or "". `call` is the call of `open_turn` that it would apply to."""
        overrides = self.call_reasons.get(call.position, {}) if call else {}
        return overrides.get(operation, self.reasons[operation])


def format_busy_reason(get_key: KeyLookup) -> str:
    return f"A request or a tool is still running. {get_key('cancel')} cancels it."


def build_loop_status(
    state: State, get_key: KeyLookup, is_busy: bool = False, running_positions: Collection[int] = ()
) -> ControllerStatus:
    """Return the status of playground's own loop. `running_positions` are those of the calls that are running."""
    action, turn = next_action(state), state.open_turn
    busy_reason = format_busy_reason(get_key) if is_busy else ""
    is_halted = isinstance(action, Halt) and not is_busy
    can_step = isinstance(action, Run) or can_send(action)

    def get_reason(is_possible: bool, reason: str) -> str:
        return busy_reason if is_possible else LIVE_SESSION_REASON if state.socket else reason

    call_reason = get_reason(False, NO_CALL_REASON)
    if is_halted:
        call_reason = (
            f"A stop rule has fired. Choose first: {get_key('wrap_up')} wraps up, {get_key('go_on')} goes on, "
            f"and {get_key('stop')} stops."
        )
    # A call can be decided while others of its turn are running.
    decidable = dict.fromkeys(CALL_OPERATIONS, "" if running_positions else busy_reason)
    without_code = decidable | {
        Operation.APPROVE_CALL: f"This tool has no code here. {get_key('fake')} fakes its result, "
        f"and {get_key('add_tool')} in the tool list loads its file."
    }
    call_reasons = {}
    for call in turn.calls if turn and not is_halted else ():
        if _needs_program(call):
            call_reasons[call.position] = {Operation.FAKE_RESULT: busy_reason}
        elif call.position in running_positions:
            call_reasons[call.position] = dict.fromkeys(CALL_OPERATIONS, busy_reason)
        elif not call.result:
            call_reasons[call.position] = decidable if _has_code(state, call) else without_code
    return ControllerStatus(
        action=action,
        reasons={
            **dict.fromkeys(CALL_OPERATIONS, call_reason),
            Operation.INJECT_RESPONSE: get_reason(can_send(action), _NOTHING_TO_SEND),
            Operation.TAMPER_REQUEST: get_reason(can_send(action), _NOTHING_TO_SEND),
            Operation.RESOLVE_STOP_RULE: get_reason(isinstance(action, Halt), "No stop rule has fired."),
            Operation.STEP: get_reason(can_step, _NOTHING_TO_SEND),
            Operation.RESUME: get_reason(
                can_step or isinstance(action, Decide), "Nothing waits to be sent or run. Type a prompt."
            ),
            Operation.RELEASE_STEP: get_reason(False, _NOTHING_INTERCEPTED),
            Operation.RELEASE: get_reason(False, _NOTHING_INTERCEPTED),
            Operation.RESTART: get_reason(state.link is not None, NO_REQUEST_REASON),
            Operation.CONFIGURE: LIVE_SESSION_REASON if state.socket else busy_reason,
            Operation.MODIFY_BRANCH: busy_reason,
        },
        call_reasons=call_reasons,
        open_turn=turn,
        pending_calls=turn.waiting if turn and not is_busy else (),
        default_operation=None if is_busy else _get_default_operation(state, action),
        turn_cap=turn_cap(state),
        expects_prompt=isinstance(action, Idle) and not state.socket,
    )


def _has_code(state: State, call: CallState) -> bool:
    tool = state.tools.get(call.call.name)
    return tool is not None and bool(tool.function)


def _needs_program(call: CallState) -> bool:
    return call.result is not None and call.result.origin is Outcome.NEEDS_PROGRAM


def _get_default_operation(state: State, action: Action) -> DefaultOperation | None:
    match action:
        case Decide(calls=[call, *_]) | Run(calls=[call, *_]):
            name = clip(call.call.name, 30)
            if not _has_code(state, call):
                description = f"{name} has no code: Enter fakes its result. {REJECT_HINT}"
                return DefaultOperation(Operation.FAKE_RESULT, "fake", description, call)
            operation = Operation.APPROVE_CALL if isinstance(action, Decide) else Operation.STEP
            description = f"Enter runs {name}{' again' if call.started else ''}. {REJECT_HINT}"
            return DefaultOperation(operation, "run", description, call)
        case Halt():
            description = "Enter wraps up, and asks for an answer. Escape has other choices."
            return DefaultOperation(Operation.RESOLVE_STOP_RULE, "wrap up", description)
        case Send():
            calls = state.open_turn.calls if state.open_turn and not state.failure else ()
            for call in filter(_needs_program, calls):
                description = f"{clip(call.call.name, 30)} needs your program: Enter fakes its result."
                return DefaultOperation(Operation.FAKE_RESULT, "fake", description, call)
            return DefaultOperation(Operation.STEP, "send", f"Enter sends the {'results' if calls else 'request'}.")
        case Stop(can_resend=True):
            return DefaultOperation(Operation.STEP, "send again", "Enter sends the request again.")
        case _:
            return None
