"""The controller status of a branch that an intercepted program drives. It is read from the proxy alone."""

from copy import replace

from playground.core.controller_status import (
    CALL_OPERATIONS,
    NO_CALL_REASON,
    REJECT_HINT,
    ControllerStatus,
    DefaultOperation,
    KeyLookup,
    Operation,
    build_loop_status,
    format_busy_reason,
)
from playground.core.loop import Decide
from playground.core.state import CallState, State
from playground.core.wording import clip
from playground.host.secret_detection import is_secret_prompt
from playground.proxy.holds import Hold
from playground.proxy.interceptor import Interceptor
from playground.proxy.program import Program
from playground.proxy.server import Proxy

_LOOP_OPERATIONS = (
    Operation.INJECT_RESPONSE,
    Operation.TAMPER_REQUEST,
    Operation.RESOLVE_STOP_RULE,
    Operation.STEP,
    Operation.RESUME,
    Operation.MODIFY_BRANCH,
)


def is_program_branch(proxy: Proxy) -> bool:
    """Return whether the current branch records the program, or is empty and waits for its first request."""
    return proxy.interceptor.is_current_branch_intercepted or proxy.interceptor.session.state.is_empty


def get_input_program(proxy: Proxy) -> Program | None:
    """Return the program if submitted text goes to its stdin: it is running, and nothing is intercepted."""
    program = proxy.program
    return program if program and program.is_running and not proxy.interceptor.shown_hold else None


def build_program_status(proxy: Proxy, get_key: KeyLookup, is_busy: bool = False) -> ControllerStatus:
    """Return the status of the current branch, for which `is_program_branch` must be true."""
    interceptor, program = proxy.interceptor, proxy.program
    state, hold = interceptor.session.state, interceptor.shown_hold
    status = build_loop_status(state, get_key, is_busy)
    if interceptor.is_current_branch_intercepted:
        status = _disable_loop(status, interceptor, get_key)
    if hold:
        status = _apply_interception(status, state, hold, interceptor.requires_approval(hold), get_key)

    reasons, prompt_hint, is_secret = dict(status.reasons), "", False
    has_exited = program is not None and program.status is not None
    restart_key = get_key("ask_again")
    exit_message = f"Your program has ended. {restart_key} starts it again." if has_exited else ""
    if program:
        reasons[Operation.RESTART] = format_busy_reason(get_key) if is_busy else ""
    if input_program := get_input_program(proxy):
        question = input_program.last_line
        is_secret = is_secret_prompt(question)
        prompt_hint = f"Your program says “{clip(question, 60)}”. " if question else ""
        prompt_hint += f"What you type here {'is hidden, and is not saved' if is_secret else 'goes to its input'}."
    return replace(
        status,
        reasons=reasons,
        expects_prompt=False,
        has_secret_input=is_secret,
        connection_label=proxy.label,
        summary=_format_summary(interceptor, bool(status.pending_calls), has_exited, get_key),
        intro=(exit_message or _format_intro(proxy)) if state.is_empty else "",
        prompt_hint=prompt_hint or exit_message,
        output_title="The end of your program's output" if program else "",
        output=(
            program.last_output.strip() or "It has printed nothing yet."
            if program
            else "Your program runs elsewhere. Move to a step to inspect it."
        ),
    )


def _disable_loop(status: ControllerStatus, interceptor: Interceptor, get_key: KeyLookup) -> ControllerStatus:
    """Return `status` without the operations that would advance playground's own loop on the program's branch."""
    reason = f"Your program moves this branch on. {get_key('branch')} starts a branch of your own from here."
    session = interceptor.session
    reasons = dict(status.reasons) | {operation: status.reasons[operation] or reason for operation in _LOOP_OPERATIONS}
    if not session.state.socket:
        reasons |= dict.fromkeys(
            CALL_OPERATIONS,
            NO_CALL_REASON
            if interceptor.rules.steps or interceptor.shown_hold
            else f"The program's calls pass without waiting. The palette, {get_key('palette')}, "
            "lets you step through them.",
        )
    if session.branch in interceptor.busy:  # a change now would misrepresent the request that was sent
        reasons[Operation.CONFIGURE] = "The program's request is with the model. Wait for its reply."
    return replace(
        status,
        reasons=reasons,
        call_reasons={},
        open_turn=None,
        pending_calls=(),
        default_operation=None,
        turn_cap=0,
        runs_tools_externally=True,
        tool_edit_note="Each request of this agent gets the change, until you drop it. Your program stays as it is.",
    )


def _apply_interception(
    status: ControllerStatus, state: State, hold: Hold, requires_approval: bool, get_key: KeyLookup
) -> ControllerStatus:
    """Return `status` with the operations on the request or the response that `hold` intercepts."""
    reasons = dict(status.reasons) | dict.fromkeys(
        (Operation.INJECT_RESPONSE, Operation.RELEASE_STEP, Operation.RELEASE), ""
    )
    default = DefaultOperation(Operation.RELEASE, "release", f"Enter releases this {_format_kind(hold)}.")
    if not hold.replied:
        results = get_intercepted_results(state, hold)
        if requires_approval:
            default = DefaultOperation(Operation.RELEASE_STEP, "send", "Enter sends this request.")
        return replace(
            status,
            reasons=reasons | {Operation.TAMPER_REQUEST: ""},
            call_reasons={call.position: {Operation.FAKE_RESULT: ""} for call in results},
            open_turn=state.unsent_turn,
            default_operation=default,
            intercepted_results=results,
            has_intercepted_request=True,
        )
    calls = get_pending_calls(state, hold)
    if calls and requires_approval:
        reasons[Operation.STEP] = reasons[Operation.RELEASE_STEP] = (
            f"A call waits for your decision: {get_key('approve')} lets the program run it, "
            f"and {get_key('reject')} keeps it back."
        )
        hint = REJECT_HINT if len(calls) == 1 else f"Type a reason to reject all {len(calls)} calls."
        description = f"Enter lets your program run {clip(calls[0].call.name, 30)}. {hint}"
        default = DefaultOperation(Operation.APPROVE_CALL, "run", description, calls[0])
    return replace(
        status,
        action=Decide("the program waits", tuple(calls)) if calls else status.action,  # stop rules do not apply
        reasons=reasons,
        call_reasons={call.position: dict.fromkeys(CALL_OPERATIONS, "") for call in calls},
        open_turn=state.unsent_turn,
        pending_calls=calls,
        default_operation=default,
    )


def get_pending_calls(state: State, hold: Hold) -> list[CallState]:
    """Return the calls of the intercepted response that have no decision yet."""
    return state.open_turn.undecided if hold.replied and state.open_turn else []


def get_intercepted_results(state: State, hold: Hold) -> list[CallState]:
    """Return the calls that the program has run, and whose results the intercepted request contains."""
    turn = None if hold.replied else state.unsent_turn
    return [call for call in turn.calls if call.result and not call.is_withheld] if turn else []


def _format_kind(hold: Hold) -> str:
    return "reply" if hold.replied else "request"


def _format_intro(proxy: Proxy) -> str:
    if proxy.program:
        return "Waiting for your program's first request. It has been started, and what you type below is its input."
    instruction = "Start it after this line, which the palette can copy:"
    return f"Waiting for your program's first request. {instruction}\n\n{proxy.paste_line}"


def _format_summary(interceptor: Interceptor, has_pending_calls: bool, has_exited: bool, get_key: KeyLookup) -> str:
    hold, session = interceptor.shown_hold, interceptor.session
    if session.state.socket:
        return "" if has_exited else f"The program goes on. {get_key('doctor')} opens the doctor."
    if hold and has_pending_calls:
        return f"Held ({hold.reason}): the program has not seen this reply. It runs only the calls that you approve."
    if hold:
        return f"Held ({hold.reason}): change this {_format_kind(hold)}, inject a reply, or release it."
    if session.branch in interceptor.busy:
        return "Waiting for the model…"
    progress = "The program has ended." if has_exited else "It is the program's turn."
    return f"{progress} {get_key('ask_again')} asks again."
