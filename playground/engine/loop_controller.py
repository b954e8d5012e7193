"""The controller of playground's own loop: the engine sends the requests and runs the tools."""

from collections.abc import Callable, Sequence
from functools import partial

from playground.core.breakpoints import Breakpoint, parse_breakpoint
from playground.core.controller_status import ControllerStatus, build_loop_status
from playground.core.kinds import Decision, Outcome
from playground.core.loop import Decide, Halt
from playground.core.reading import Call
from playground.core.session import Node
from playground.core.state import CallState
from playground.core.steps import Edit, Media, Reply, Result, Step
from playground.core.validation import argument_problem
from playground.core.values import Json, JsonObject, as_object, as_response
from playground.dialects.injection import edited_reply
from playground.engine.branches import Branches
from playground.engine.calls import Calls, build_rejection, contains_call
from playground.engine.controller import Continuation, EditNotes, RestartPoint, SessionController
from playground.engine.large_results import trim_results
from playground.engine.loop import Loop
from playground.engine.overrides import Overrides
from playground.engine.parts import Parts
from playground.engine.program import ProgramRunner
from playground.engine.runner import Runner
from playground.engine.sources import Sources
from playground.engine.tools import Tools
from playground.errors import InputError, OutOfTurnError

_EDIT_NOTES = EditNotes(
    arguments="The tool gets these. The history keeps the model's own.",
    result="The model gets this in place of the result.",
    fake='An object is sent as it is, and any other value as {"output": value}. The tool does not run.',
)


class LoopController(SessionController):
    def __init__(
        self,
        parts: Parts,
        loop: Loop,
        calls: Calls,
        runner: Runner,
        tools: Tools,
        sources: Sources,
        overrides: Overrides,
        branches: Branches,
        program: ProgramRunner,
    ) -> None:
        self._parts, self._loop, self._calls, self._runner, self._tools = parts, loop, calls, runner, tools
        self._sources, self._overrides, self._branches, self._program = sources, overrides, branches, program

    def get_status(self, is_busy: bool = False) -> ControllerStatus:
        return build_loop_status(self._parts.state, self._parts.front_end.get_key, is_busy, self._runner.running)

    def submit_prompt(
        self, text: str, media: tuple[Media, ...] = (), on_recorded: Callable[[], None] | None = None
    ) -> Continuation | None:
        async def send_prompt() -> None:
            self._loop.prompt(text, media)  # not earlier: the caller may first wait for the tools to load
            if on_recorded:
                on_recorded()
            await self._loop.send()

        return send_prompt if text or media else None

    def approve_call(self, call: CallState) -> Continuation:
        self._require_open(call)
        self._calls.approve(call)
        return self._runner.run_approved

    def reject_call(self, call: CallState, reason: str = "") -> None:
        self._require_open(call)
        self._parts.session.append(build_rejection(call, reason))

    def reject_pending_calls(self, reason: str) -> Continuation:
        turn = self._parts.state.open_turn
        if not (turn and turn.waiting):
            raise OutOfTurnError("No call is pending.")
        self._parts.session.extend(build_rejection(call, reason) for call in turn.waiting)
        return self._loop.send

    def fake_result(self, call: CallState, response: Json) -> None:
        self._require_open(call)
        self._parts.session.append(Result(call.position, as_response(response), Outcome.FAKED))
        trim_results(self._parts)

    def get_edit_notes(self, call: CallState | None = None) -> EditNotes:
        return _EDIT_NOTES

    def validate_arguments(self, call: CallState, arguments: Json) -> JsonObject:
        tool = self._parts.state.tools.get(call.call.name)
        if error_message := argument_problem(tool.schema if tool else {}, arguments):
            raise InputError(f"{call.call.name}: {error_message}")
        return as_object(arguments)

    def edit_call(self, call: CallState, arguments: Json, turn_end: Node | None = None) -> None:
        self._append_edit(Edit(call.position, self.validate_arguments(call, arguments)), turn_end)

    def edit_result(self, call: CallState, response: Json, turn_end: Node | None = None) -> None:
        media = call.result.media if call.result else ()
        self._append_edit(Result(call.position, as_response(response), Outcome.EDITED, media), turn_end)

    def set_always_approve(self, tool_name: str, is_enabled: bool, run_pending: bool) -> Continuation | None:
        self._tools.change(tool_name, always_approve=is_enabled, fake=None)
        if not run_pending:
            return None
        self._calls.settle()
        return self._runner.run_approved

    def set_always_fake(self, tool_name: str, response: JsonObject | None) -> None:
        self._tools.change(tool_name, fake=response)
        self._calls.settle()

    def inject_response(self, text: str = "", calls: tuple[Call, ...] = (), failure: str = "") -> None:
        self._overrides.inject(self._overrides.made_up_reply(text, calls, failure))

    def edit_response(self, node: Node, body: JsonObject) -> None:
        assert isinstance(node.step, Reply)
        self._branches.with_reply(node, edited_reply(node.step, body))

    def resolve_stop_rule(self, decision: Decision) -> None:
        if not isinstance(self._parts.action, Halt):
            raise OutOfTurnError("No stop rule has fired.")
        self._loop.choose(decision)

    def step(self) -> Continuation:
        return self._loop.step

    def resume(self) -> Continuation:
        return self._run_until_pause

    async def restart(self, point: RestartPoint) -> Continuation | None:
        if self._program.can_restart_capture(point) and await self._program.restart(point):
            return None
        return self.resend_prompt(point)

    def resend_prompt(self, point: RestartPoint) -> Continuation:
        """Ask the prompt of `point` again in this loop, even if a program asked it first."""
        return partial(self._resend_prompt, point.node, len(self._parts.session.nodes))

    def get_breakpoints(self) -> Sequence[Breakpoint]:
        return [parse_breakpoint(text) for text in self._parts.state.settings.breakpoints]

    def set_breakpoints(self, breakpoints: Sequence[Breakpoint]) -> None:
        self._parts.state.refuse_if_live("set a breakpoint in")
        self._parts.session.configure({"breakpoints": [*map(str, breakpoints)]})

    def _require_open(self, call: CallState) -> None:
        if not contains_call(self._parts.state.open_turn, call):
            raise OutOfTurnError(f"The call to {call.call.name} is no longer pending.")

    def _append_edit(self, step: Step, turn_end: Node | None) -> None:
        """Append `step`, on a new branch if its turn is over or belongs to an intercepted program."""
        parts = self._parts
        if turn_end and (turn_end.state.turn is not parts.state.open_turn or parts.is_intercepted):
            parts.session.fork(turn_end, "edited")
        parts.session.append(step)

    async def _run_until_pause(self) -> None:
        session, front_end = self._parts.session, self._parts.front_end
        initial_tip = session.tip
        if await self._runner.may_run_any():
            if breakpoint_text := await self._loop.keep_going():
                front_end.on_breakpoint(breakpoint_text)
            if session.tip is initial_tip and isinstance(self._parts.action, Decide):
                front_end.notify("This call writes, or has no code, so it needs your decision.")

    async def _resend_prompt(self, node: Node | None, initial_step_count: int) -> None:
        session, front_end = self._parts.session, self._parts.front_end
        self._branches.ask_again(node)
        front_end.on_restart()
        if session.state.settings.follow_source:
            await self._sources.read(again=True)
            self._sources.take_changes()
        if len(session.nodes) == initial_step_count:
            front_end.notify("Nothing has changed since this was asked.")
        await self._loop.send()
