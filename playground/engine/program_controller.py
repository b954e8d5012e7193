"""The controller of an intercepted program: the program sends the requests and runs the tools."""

import re
from collections.abc import Callable, Sequence
from copy import replace

from playground.core.breakpoints import Breakpoint
from playground.core.controller_status import ControllerStatus, Operation
from playground.core.kinds import Decision, Outcome
from playground.core.reading import Call
from playground.core.session import Node, latest_reply
from playground.core.state import CallState
from playground.core.steps import Approve, CallStep, Edit, Media, Reply, Result
from playground.core.values import Json, JsonObject, as_response
from playground.dialects.injection import edited_reply
from playground.engine.calls import build_rejection, contains_call
from playground.engine.controller import Continuation, EditNotes, RestartPoint, SessionController
from playground.engine.loop_controller import LoopController
from playground.engine.overrides import Overrides
from playground.engine.parts import Parts
from playground.engine.program import ProgramRunner
from playground.engine.tools import Tools
from playground.errors import InputError, OutOfTurnError
from playground.proxy.holds import Hold
from playground.proxy.server import Proxy
from playground.proxy.status import build_program_status, get_input_program, get_intercepted_results, get_pending_calls

_ACCEPTS_EMPTY_LINE = re.compile(r"(?i)(press|hit|or) (enter|return)|blank|empty|\[[^\]]*\]\W*$")
_ARGUMENTS_NOTE = "The program gets these. The model's history keeps its own."
_FAKE_NOTE = "Your program does not receive this call, so the tool does not run. The model gets the fake."
_RESULT_NOTE = "Your program has run this call, and keeps the real result. The model gets this one, from now on."


class ProgramController(SessionController):
    """Acts on the request or response that is intercepted when it is created.

    An edit to anything else cannot reach the program, so `loop_controller` makes it on a new branch.
    """

    def __init__(
        self,
        parts: Parts,
        proxy: Proxy,
        loop_controller: LoopController,
        tools: Tools,
        overrides: Overrides,
        program: ProgramRunner,
    ) -> None:
        self._parts, self._proxy, self._interceptor = parts, proxy, proxy.interceptor
        self._loop_controller, self._tools, self._overrides, self._program = loop_controller, tools, overrides, program
        self._hold, self._intercepted_state = proxy.interceptor.shown_hold, parts.state

    def get_status(self, is_busy: bool = False) -> ControllerStatus:
        return build_program_status(self._proxy, self._parts.front_end.get_key, is_busy)

    def submit_prompt(
        self, text: str, media: tuple[Media, ...] = (), on_recorded: Callable[[], None] | None = None
    ) -> None:
        program = get_input_program(self._proxy)
        if program is None:
            if text or media:
                key = self._parts.front_end.get_key("branch")
                raise OutOfTurnError(f"This conversation is the program's. Branch from it ({key}) to go on yourself.")
        elif text or _ACCEPTS_EMPTY_LINE.search(program.last_line):
            program.type(text)
        else:  # after Enter has stepped through the calls, one more Enter would cost a request
            self._parts.front_end.notify(
                "Type a line for your program. The palette sends an empty one, or ends its input."
            )

    def approve_call(self, call: CallState) -> None:
        self._decide(call, Approve(call.position))

    def reject_call(self, call: CallState, reason: str = "") -> None:
        self._decide(call, build_rejection(call, reason))

    def reject_pending_calls(self, reason: str) -> None:
        if not (calls := get_pending_calls(self._parts.state, self._require_hold())):
            raise OutOfTurnError("No call is pending.")
        self._interceptor.decide(*(build_rejection(call, reason) for call in calls))

    def fake_result(self, call: CallState, response: Json) -> None:
        outcome = Outcome.EDITED if call.result else Outcome.FAKED  # FAKED means that the tool did not run
        self._decide(call, Result(call.position, as_response(response), outcome))

    def get_edit_notes(self, call: CallState | None = None) -> EditNotes:
        notes = replace(self._loop_controller.get_edit_notes(call), fake=_FAKE_NOTE)
        if call and self._has_intercepted_result(call):
            return replace(notes, result=_RESULT_NOTE, fake=_RESULT_NOTE)
        return replace(notes, arguments=_ARGUMENTS_NOTE) if call and self._has_intercepted_arguments(call) else notes

    def validate_arguments(self, call: CallState, arguments: Json) -> JsonObject:
        if not self._has_intercepted_arguments(call):
            return self._loop_controller.validate_arguments(call, arguments)
        if not isinstance(arguments, dict):  # they may violate the schema, to test how the program handles that
            raise InputError(f"{call.call.name}: the arguments must be a JSON object")
        return arguments

    def edit_call(self, call: CallState, arguments: Json, turn_end: Node | None = None) -> None:
        if self._has_intercepted_arguments(call):
            self._decide(call, Edit(call.position, self.validate_arguments(call, arguments)))
        else:
            self._loop_controller.edit_call(call, arguments, turn_end or self._parts.session.tip)

    def edit_result(self, call: CallState, response: Json, turn_end: Node | None = None) -> None:
        if self._has_intercepted_result(call):
            self.fake_result(call, response)
        else:
            self._loop_controller.edit_result(call, response, turn_end or self._parts.session.tip)

    def set_always_approve(self, tool_name: str, is_enabled: bool, run_pending: bool) -> None:
        self._tools.change(tool_name, always_approve=is_enabled, fake=None)
        self._apply_automatic_decisions()

    def set_always_fake(self, tool_name: str, response: JsonObject | None) -> None:
        self._tools.change(tool_name, fake=response)
        self._apply_automatic_decisions()

    def inject_response(self, text: str = "", calls: tuple[Call, ...] = (), failure: str = "") -> None:
        self._require_hold()
        self._interceptor.answer_held(self._overrides.made_up_reply(text, calls, failure))

    def edit_response(self, node: Node, body: JsonObject) -> None:
        hold = self._interceptor.shown_hold
        if hold and hold.replied and latest_reply(self._parts.session.tip)[0] is node:
            assert isinstance(node.step, Reply)
            self._interceptor.replace_held_reply(edited_reply(node.step, body))
        else:
            self._loop_controller.edit_response(node, body)

    def resolve_stop_rule(self, decision: Decision) -> None:
        raise OutOfTurnError("Stop rules do not apply to an intercepted program.")

    def step(self) -> None:
        hold = self._require_hold()
        if reason := self.get_status().get_unavailable_reason(Operation.RELEASE_STEP):
            raise OutOfTurnError(reason)
        hold.release(step=not self._interceptor.requires_approval(hold))  # otherwise its calls wait in any case

    def resume(self) -> None:
        hold, interceptor = self._require_hold(), self._interceptor
        interceptor.rules.is_continuing = interceptor.rules.steps
        if not (interceptor.requires_approval(hold) and get_pending_calls(self._parts.state, hold)):
            hold.release()
            return
        interceptor.decide()
        interceptor.rules.is_continuing = not interceptor.shown_hold
        if interceptor.shown_hold:
            front_end = self._parts.front_end
            hint = f"In the tool list, {front_end.get_key('read_only')} marks a tool as read-only."
            front_end.notify(f"This call may write, so it needs your decision. {hint}")

    async def restart(self, point: RestartPoint) -> Continuation | None:
        return None if await self._program.restart(point) else self._loop_controller.resend_prompt(point)

    def get_breakpoints(self) -> Sequence[Breakpoint]:
        return self._interceptor.rules.breakpoints

    def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None:
        self._interceptor.rules.breakpoints = list(breakpoints)

    def _require_hold(self) -> Hold:
        """The client may have disconnected while the user was typing, and another request be intercepted by now."""
        if self._hold is None or self._hold is not self._interceptor.shown_hold:
            raise OutOfTurnError("The program no longer waits for that.")
        return self._hold

    def _decide(self, call: CallState, step: CallStep) -> None:
        self._require_hold()
        if not contains_call(self._parts.state.unsent_turn, call):
            raise OutOfTurnError(f"The call to {call.call.name} is no longer pending.")
        self._interceptor.decide(step)

    def _apply_automatic_decisions(self) -> None:
        if (hold := self._interceptor.shown_hold) and hold.replied:
            self._interceptor.decide()

    def _has_intercepted_arguments(self, call: CallState) -> bool:
        return self._hold is not None and not call.result and contains_call(self._intercepted_state.unsent_turn, call)

    def _has_intercepted_result(self, call: CallState) -> bool:
        results = get_intercepted_results(self._intercepted_state, self._hold) if self._hold else []
        return any(result.call is call.call for result in results)
