"""Validating and approving the model's calls, and the decisions on them that need no user."""

from copy import replace

from playground.core.kinds import Decision, Origin, Outcome, Service
from playground.core.loop import WITHHELD_ERROR, Decide, Halt, Run
from playground.core.state import CallState, Turn
from playground.core.steps import Approve, Reply, Result, Step
from playground.core.validation import call_problem
from playground.engine.large_results import trim_results
from playground.engine.parts import Parts

_REJECTED = "The user rejected this call, so it was not run."
_UNKNOWN = "This call was running when playground was stopped. It may have taken effect, so it was not run again."


class Calls:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def receive(self, reply: Reply) -> None:
        self._parts.session.append(reply)
        self.settle()

    def settle(self) -> None:
        """Make the decisions that need no user: invalid calls, and tools that are always faked or approved."""
        turn = self._parts.state.open_turn
        if not turn or not turn.waiting or self._parts.state.failure:
            return
        if wrapped := turn.asked.wrapping_up:  # the model called although it was told not to
            self._parts.session.append(Halt(wrapped.why, wrapped.rule).answered(Decision.STOP))
        elif not isinstance(self._parts.action, Halt):
            for call in turn.waiting:
                if not call.approved and (step := self._automatic(call)):
                    self._parts.session.append(step)
            trim_results(self._parts)

    def approve(self, call: CallState) -> None:
        problem = self._problem(call)
        self._parts.session.append(
            Result(call.position, {"error": problem}, Outcome.INVALID) if problem else Approve(call.position)
        )

    def approve_reads(self) -> bool:
        """Approve the reads that come before the first write. Returns whether anything can now run."""
        turn = self._parts.state.open_turn
        for call in turn.waiting if turn and isinstance(self._parts.action, Decide | Run) else ():
            tool = self._parts.state.tools.get(call.call.name)
            if call.approved and not call.started:
                continue
            if not (tool and tool.read_only and tool.function):
                break  # reads after a write must wait for it
            self.approve(call)
        return isinstance(self._parts.action, Run)

    def approve_all(self, calls: tuple[CallState, ...]) -> None:
        """Approve `calls` with no user to ask, except a write that was interrupted or that the stand-in invented."""
        for call in calls:
            if call.started and self._parts.state.writes(call.call.name):
                self._parts.session.append(Result(call.position, {"error": _UNKNOWN}, Outcome.CANCELLED))
            elif self._is_simulated_write(call) and not self._problem(call):
                self._parts.session.append(Result(call.position, {"error": WITHHELD_ERROR}, Outcome.NOT_RUN))
                self._parts.front_end.on_withheld_call(call.call)
            else:
                self.approve(call)

    def _is_simulated_write(self, call: CallState) -> bool:
        state, name = self._parts.state, call.call.name
        assert state.open_turn
        reply, tool = state.open_turn.reply, state.tools.get(name)
        is_invented = reply.backend is Service.OFFLINE and reply.origin is Origin.SERVER
        may_write = tool is not None and bool(tool.function) and not tool.read_only
        return is_invented and may_write and name not in self._parts.launch.executable_tools

    def _problem(self, call: CallState) -> str:
        turn = self._parts.state.open_turn
        assert turn
        # A made-up call need not obey the mode, and a tool that was declared since then may answer.
        settings = turn.asked.settings if turn.reply.origin == Origin.SERVER and call.edited_args is None else None
        name, state = call.call.name, self._parts.state
        was_in_phase = (
            name in turn.asked.enabled_tools and turn.asked.settings.phase_tools != state.settings.phase_tools
        )
        if was_in_phase and name in state.tools:  # a switch of phase holds from the next request
            return call_problem(name, call.args, {name: replace(state.tools[name], enabled=True)}, settings)
        return call_problem(name, call.args, state.tools, settings)

    def _automatic(self, call: CallState) -> Step | None:
        if problem := self._problem(call):
            return Result(call.position, {"error": problem}, Outcome.INVALID)
        tool = self._parts.state.tools[call.call.name]
        if tool.fake is not None:
            return Result(call.position, tool.fake, Outcome.FAKED)
        return Approve(call.position) if tool.always_approve and tool.function else None


def build_rejection(call: CallState, reason: str) -> Result:
    suffix = f" They said: {reason}" if reason else ""
    return Result(call.position, {"error": _REJECTED + suffix}, Outcome.REJECTED)


def contains_call(turn: Turn | None, call: CallState) -> bool:
    """Return whether `call` belongs to `turn`, even if its state has changed since it was read."""
    return turn is not None and call.position < len(turn.calls) and turn.calls[call.position].call is call.call
