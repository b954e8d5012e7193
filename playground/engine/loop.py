"""Moving the loop on: prompting, sending, and going as far as the user has asked."""

import asyncio
import logging
import time
from collections.abc import Callable
from copy import replace

from playground.backends.omissions import omission_notes
from playground.backends.recorder import Recorder
from playground.core.breakpoints import parse_breakpoint
from playground.core.kinds import Decision, Mode, Origin, Service, StopReason
from playground.core.loop import NUDGE, Decide, Halt, Idle, Run, Send, Stop, can_send
from playground.core.oversize import summaries_due
from playground.core.reading import Piece
from playground.core.state import advance
from playground.core.steps import Choice, Configure, Media, Note, Prompt
from playground.core.thinking import fitted
from playground.dialects import dialect_of
from playground.dialects.requests import build_request, check_allowed_names
from playground.doctor.breaks import break_reason
from playground.engine.calls import Calls
from playground.engine.large_results import summarize_results, trim_results
from playground.engine.parts import Parts
from playground.engine.runner import Runner
from playground.engine.sources import Sources
from playground.errors import OutOfTurnError
from playground.host.secrets import REMOVED, scrub

_SUPERSEDED = "the user sent a new prompt"
_NOT_FORCED = "Ollama cannot force a call. In mode ANY it gets the allowed tools, and may still answer in words."
_SECRET_IN_PROMPT = f"The prompt has a secret. The model gets it as typed; it is shown and saved as {REMOVED}."
_log = logging.getLogger(__name__)


class Loop:
    def __init__(self, parts: Parts, sources: Sources, calls: Calls, runner: Runner) -> None:
        self._parts, self._sources, self._calls, self._runner = parts, sources, calls, runner
        self._recorder: Recorder | None = None
        self.retry_at: float | None = None

    @property
    def arriving(self) -> tuple[Piece, ...] | None:
        """The reply so far, while a request is out."""
        return self._recorder.so_far().reading.pieces if self._recorder else None

    def prompt(self, text: str, media: tuple[Media, ...] = ()) -> None:
        self._parts.state.refuse_if_live("go on with")
        check_allowed_names(self._parts.state)
        trim_results(self._parts)
        if (turn := self._parts.state.open_turn) and turn.waiting:
            self._parts.session.append(
                Choice(StopReason.CANCELLED, _SUPERSEDED, Decision.STOP, {"error": f"Not run: {_SUPERSEDED}."})
            )
        prompt = Prompt(text, media)
        self._parts.backend.connection.check(build_request(advance(replace(self._parts.state, link=None), prompt)))
        self._fit_settings()
        if scrub(text) != text:
            self._parts.session.append(Note(_SECRET_IN_PROMPT))
        self._parts.session.append(prompt)

    def _fit_settings(self) -> None:
        """Change what the server would refuse, and say so. A captured or tampered request goes as it is."""
        state = self._parts.state
        if state.basis or state.tamper:
            return
        settings = state.settings
        # On chat completions, Google converts the thinking level itself, and other servers have their own.
        changes = fitted(settings) if dialect_of(settings.api).call_sdk else []
        if settings.local and settings.mode == Mode.ANY and not (state.turn or state.due):
            changes.append(({}, _NOT_FORCED))
        on_developer_api = self._parts.backend.connection.backend is Service.DEVELOPER
        if settings.stream_args and on_developer_api and not dialect_of(settings.api).rules.streams_arguments:
            why = "Streamed arguments are a feature of Vertex, and not of the Developer API, so they are switched off."
            changes.append(({"stream_args": False}, why))
        for change, why in changes:
            self._parts.session.extend([Configure(change, Origin.FIXED), Note(why)] if change else [Note(why)])

    def choose(self, choice: Decision) -> None:
        if isinstance(halt := self._parts.action, Halt):
            self._parts.session.append(halt.answered(choice))
            self._calls.settle()

    async def step(self) -> None:
        """Do the next thing that needs no decision: run what is approved, or send."""
        self._calls.settle()
        action = self._parts.action
        if isinstance(action, Run):
            await self._runner.run_approved()
        elif can_send(action) and summaries_due(self._parts.state):
            await summarize_results(self._parts)
        elif can_send(action):
            await self.send()

    async def run_and_send(self) -> None:
        """Run what is approved, or wrap up after a stop rule, and then send if no call is left waiting."""
        self.choose(Decision.WRAP_UP)
        await self._runner.run_approved()
        if can_send(self._parts.action):
            await self.send()

    async def send(self) -> None:
        """Send the next request, and try again while its failure is transient."""
        action = self._parts.action
        if isinstance(action, Send) and action.nudge:
            self._parts.session.append(NUDGE)
        await self._sources.before_request()
        self._fit_settings()
        check_allowed_names(self._parts.state)
        await summarize_results(self._parts)
        await self._attempt()
        while self._parts.state.failure and isinstance(retry := self._parts.action, Send):
            self.retry_at = time.monotonic() + retry.delay
            self._parts.front_end.on_activity()
            try:
                await asyncio.sleep(retry.delay)
            finally:
                self.retry_at = None
            await self._attempt()

    async def keep_going(self) -> str:
        """Go on until a write or a stop, approving reads. Returns the breakpoint that paused it, if one did."""
        moved = False  # what was on the screen when the user continued does not break again
        while True:
            await asyncio.sleep(0)  # a round may never suspend, and the caller must be able to cancel
            self._calls.settle()
            action = self._parts.action
            replied = isinstance(action, Send) or (not moved and can_send(action))
            if replied:
                await self.send()
            elif self._calls.approve_reads():
                await self._runner.run_approved()
                if isinstance(self._parts.action, Run):  # the user did not agree to run this code
                    return ""
            elif not isinstance(self._parts.action, Send):
                return ""
            moved = True
            points = [parse_breakpoint(text) for text in self._parts.state.settings.breakpoints]
            if reason := break_reason(points, self._parts.session.tip, self._parts.backend.connection.backend, replied):
                return reason

    async def finish(self, intervene: Callable[[], bool] = lambda: False) -> Stop:
        """Run to the end with no one to ask: approve every call, and wrap up when a rule fires.

        `intervene` is called before each request, and returns whether it has changed the session.
        """
        await self._runner.may_run_any()
        while not isinstance(action := self._parts.action, Stop):
            await asyncio.sleep(0)  # not every round waits for something, and the caller must be able to cancel
            match action:
                case Idle():
                    raise OutOfTurnError("There is nothing to run yet. Send a prompt first.")
                case Halt():
                    self.choose(Decision.WRAP_UP)
                case Decide():
                    self._calls.approve_all(action.calls)
                case Run():
                    await self._runner.run(action.calls)  # code that the user has not agreed to gives an error
                case Send():
                    if not intervene():
                        await self.send()
        return action

    async def _attempt(self) -> None:
        backend, state, on_activity = self._parts.backend, self._parts.state, self._parts.front_end.on_activity
        request = build_request(state)
        recorder = self._recorder = backend.recorder(request)
        on_activity()
        try:
            reply = await backend.send(request, state.settings.request_timeout, recorder, on_activity)
        except asyncio.CancelledError:
            recorder.fail("cancelled")
            self._parts.session.append(recorder.finish())
            raise
        finally:
            self._recorder = None
        outcome = reply.fault or reply.status
        _log.info("%s answered %s with %s in %.3f s", request.model, reply.path, outcome, reply.seconds)
        self._calls.receive(reply)
        self._parts.session.extend(omission_notes(state, request, reply))
