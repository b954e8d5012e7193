"""A session, as the Python API shows it."""

import copy
import os
import weakref
from collections.abc import Awaitable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from playground.api.arguments import as_json, as_path, as_settings, expect, several
from playground.api.bridge import Bridge, start_soon
from playground.api.findings import Findings
from playground.core.kinds import Decision, Outcome
from playground.core.live import live_session
from playground.core.loop import Decide, Idle, Run, Stop
from playground.core.session import latest_reply, turns_of
from playground.core.state import CallState
from playground.core.steps import Reply
from playground.core.values import JsonObject, as_response
from playground.core.wording import clip, names
from playground.dialects.extra_fields import checked_fields
from playground.dialects.injection import parse_calls
from playground.dialects.requests import build_request
from playground.engine import Engine
from playground.errors import InputError, OutOfTurnError
from playground.host.files import read_attachment
from playground.probe.tuner import DEFAULT_BUDGET
from playground.report.html import lines_as_html
from playground.report.summary import summary
from playground.report.timeline_text import timeline_lines
from playground.store.merge import save_into


class Call:
    """One call of the model's. Deciding it changes the session, but nothing runs until `Session.step`."""

    def __init__(self, engine: Engine, reply: Reply, call: CallState) -> None:
        self._engine, self._reply, self._last_seen = engine, reply, call

    @property
    def _now(self) -> CallState:
        turn = next((turn for turn in turns_of(self._engine.session.path()) if turn.reply is self._reply), None)
        return turn.calls[self._last_seen.position] if turn else self._last_seen

    @property
    def id(self) -> str | None:
        return self._last_seen.call.id

    @property
    def name(self) -> str:
        return self._last_seen.call.name

    @property
    def args(self) -> dict[str, Any]:
        """A copy of the arguments that the tool gets: the model's, or yours after `edit`."""
        args: dict[str, Any] = copy.deepcopy(self._now.args)
        return args

    @property
    def response(self) -> dict[str, Any] | None:
        """What the model gets back, once the call has a result."""
        result = self._now.sent_result
        return copy.deepcopy(result.response) if result else None

    @property
    def whole_response(self) -> dict[str, Any] | None:
        """The same, before it was trimmed or summarized."""
        result = self._now.result
        return copy.deepcopy(result.response) if result else None

    def approve(self) -> None:
        self._engine.controller.approve_call(self._undecided())

    def edit(self, args: Mapping[str, Any] | None = None, /, **changes: Any) -> None:
        """Change some arguments by keyword, or give them all as a dict. The call still needs approval."""
        call = self._undecided()
        self._engine.controller.edit_call(
            call, as_json({**expect(call.args if args is None else args, dict, "args"), **changes}, "An argument")
        )

    def fake(self, response: Any) -> None:
        """Answer with this, and do not run the tool. A value that is no dict is sent as {"output": value}."""
        self._engine.controller.fake_result(self._undecided(), as_json(response, "The fake"))

    def reject(self, reason: str = "") -> None:
        self._engine.controller.reject_call(self._undecided(), expect(reason, str, "The reason"))

    def _undecided(self) -> CallState:
        turn, call = self._engine.state.open_turn, self._now
        if call.result and call.result.origin is not Outcome.NEEDS_PROGRAM:
            raise OutOfTurnError(f"This call to {self.name} has its result already ({call.result.origin}).")
        if turn is None or turn.reply is not self._reply:
            raise OutOfTurnError(f"The session has moved on from this call to {self.name}. Take it from `pending`.")
        return call

    def __repr__(self) -> str:
        return f"Call(id={self.id!r}, name={self.name!r}, args={self.args!r})"


class Session:
    """Made by `playground.start` and `playground.open`. It is kept in memory until you `save` it."""

    def __init__(self, engine: Engine, bridge: Bridge) -> None:
        self._engine, self._wait = engine, bridge.wait
        self._attachments = engine.launch.attachments
        weakref.finalize(self, start_soon, engine.close).atexit = False

    @property
    def pending(self) -> list[Call]:
        """The calls that wait for a decision. While a stop rule has fired there are none: see `why`."""
        engine, turn = self._engine, self._engine.state.open_turn
        if not turn or not isinstance(engine.action, Decide | Run):
            return []
        return [Call(engine, turn.reply, call) for call in turn.waiting if call.started or not call.approved]

    @property
    def calls(self) -> list[Call]:
        """Every call on this branch, decided or not."""
        if self._engine.state.socket:
            raise InputError('The calls of a Live session cannot be decided. Read them in as_json()["calls"].')
        turns = turns_of(self._engine.session.path())
        return [Call(self._engine, turn.reply, call) for turn in turns for call in turn.calls]

    @property
    def text(self) -> str:
        """The text of the latest reply."""
        if live := live_session(self._engine.session.tip):
            return live.last_words
        last = self._engine.state.last_exchange
        return last.reply.reading.text if last else ""

    @property
    def stop(self) -> str | None:
        """Why the loop stopped, as in `run --json`, or None while it is paused."""
        action = self._engine.action
        return str(action.reason) if isinstance(action, Stop) else None

    @property
    def why(self) -> str:
        """What the loop waits for, or why it stopped, in words."""
        return self._engine.action.why

    @property
    def backend(self) -> str:
        """Where requests go. With no key this is "offline", and replies are simulated."""
        return str(self._engine.launch.connection.backend)

    @property
    def request(self) -> dict[str, Any] | None:
        """The exact JSON of the latest request, or of the first one if it still waits."""
        node, _ = latest_reply(self._engine.session.tip)
        state = node.before if node else self._engine.state
        return dict(as_json(build_request(state).body, "The request")) if state.link else None

    @property
    def response(self) -> Any:
        """The JSON of the latest reply, with a stream's events joined."""
        _, reply = latest_reply(self._engine.session.tip)
        return copy.deepcopy(reply.reading.body) if reply else None

    @property
    def branches(self) -> list[str]:
        return list(self._engine.session.branches)

    def prompt(self, text: str, attach: Sequence[str | os.PathLike[str]] = ()) -> Self:
        """Add a prompt without sending it, so that you can `inject` its reply or `tamper` with its request."""
        media = (*self._attachments, *(read_attachment(as_path(each, "attach")) for each in several(attach)))
        if not expect(text, str, "The prompt").strip() and not media:
            raise InputError("The prompt is empty.")
        if (turn := self._engine.state.open_turn) and turn.waiting:
            waiting = names(call.call.name for call in turn.waiting)
            raise OutOfTurnError(f"Calls still wait: {waiting}. Decide those in `pending`, and then call `step`.")
        self._engine.loop.prompt(text, media)
        self._attachments = ()
        return self

    def send(self, text: str, attach: Sequence[str | os.PathLike[str]] = ()) -> Self:
        """Send a prompt, and return at the first pause."""
        self.prompt(text, attach)
        return self._after(self._engine.loop.send())

    def step(self) -> Self:
        """Run the calls that are approved. Once every call has a result, send the results.

        It also sends a failed request again, and wraps up when a stop rule has fired.
        """
        action = self._engine.action
        if isinstance(action, Decide):
            raise OutOfTurnError(f"{action.why}. Approve, fake or reject each call in `pending` first.")
        if isinstance(action, Idle) or (isinstance(action, Stop) and not action.can_resend):
            raise OutOfTurnError("There is nothing to run or send. Call `send` with a prompt.")
        return self._after(self._engine.loop.run_and_send())

    def run(self, text: str | None = None, attach: Sequence[str | os.PathLike[str]] = ()) -> Self:
        """Send the prompt, if one is given, and go on to the end, approving every call."""
        if text is not None:
            self.prompt(text, attach)
        return self._after(self._engine.loop.finish())

    def go_on(self) -> Self:
        """Ignore the stop rule that has fired, and reset its counters."""
        self._engine.controller.resolve_stop_rule(Decision.GO_ON)
        return self

    def configure(self, **settings: Any) -> Self:
        """Change settings, such as `mode`, `allow`, `system` or `temperature`, for the requests that follow."""
        changes, current = as_settings(settings), self._engine.state.settings
        if "extra" in changes:
            changes["extra"] = current.extra | checked_fields(current.changed(changes).api, changes["extra"])[0]
        self._engine.configure(changes)
        return self

    def configure_tool(
        self,
        name: str,
        *,
        description: str | None = None,
        enabled: bool | None = None,
        read_only: bool | None = None,
        retries: int | None = None,
        fake: Any = None,
    ) -> Self:
        """Change one tool for this session. `fake` answers every call to it, and `retries` must be safe for it."""
        given = {"enabled": (enabled, bool), "read_only": (read_only, bool), "retries": (retries, int)}
        changes: JsonObject = {
            key: expect(value, kind, key) for key, (value, kind) in given.items() if value is not None
        }
        if description is not None:
            tool = self._engine.tools.get(name)
            changes["declaration"] = tool.declaring(description=expect(description, str, "description")).declaration
        if fake is not None:
            changes["fake"] = as_response(as_json(fake, "The fake"))
        self._engine.tools.change(name, **changes)
        return self

    def inject(self, text: str = "", calls: Sequence[Mapping[str, Any]] = (), failure: str = "") -> Self:
        """Make up the reply to the request that is ready. A call is {"name": ..., "args": {...}}."""
        if not (text or calls or failure):
            raise InputError("Give the text, the calls or the failure to inject.")
        parsed = parse_calls(as_json(calls, "A call")) if calls else ()
        self._engine.controller.inject_response(expect(text, str, "The text"), parsed, failure)
        return self

    def tamper(self, change: str | Mapping[str, Any]) -> Self:
        """Break the next request on purpose: give its whole body, or words such as "drop the signature"."""
        if isinstance(change, str):
            self._engine.overrides.tamper_like(change)
        else:
            self._engine.overrides.tamper(expect(as_json(change, "The body"), dict, "The body"), "edit the raw request")
        return self

    def branch(self, name: str = "branch") -> Self:
        """Switch to the branch of this name, or start it here."""
        if expect(name, str, "The name") in self.branches:
            self._engine.session.switch(name)
        else:
            self._engine.branches.start(self._engine.session.tip, name.strip() or "branch")
        return self

    def ask_again(self) -> Self:
        """Send the latest prompt again on a new branch, with today's tools, instruction and settings."""
        self._engine.branches.ask_again(self._engine.session.tip)
        return self._after(self._engine.loop.send())

    def reload(self) -> Self:
        """Read the tools that were named by a string again. A request does this by itself when a file was saved."""
        if problems := self._wait(self._engine.sources.reload()):
            raise InputError(" ".join(problems))
        return self

    def diagnose(self) -> Findings:
        """The doctor's findings on the request that waits, or else on the last exchange."""
        return Findings.of(self._engine.diagnose(self._engine.session.tip)[1])

    def probe(self, suite: str | os.PathLike[str], runs: int | None = None) -> dict[str, Any]:
        """Run a probe suite, and return what `playground probe --json` prints. It sends the requests at once."""
        run = self._wait(self._engine.measurements.probe(as_path(suite, "The suite"), runs))
        if run.stopped:
            raise InputError(f"{run.stopped} The results so far are kept: call this again to go on.")
        return dict(as_json(run.as_json(), "The report"))

    def draft_suite(self, path: str | os.PathLike[str], *, force: bool = False) -> Path:
        """Have the model draft a probe suite for this session's tools. It sends the requests at once."""
        self._wait(self._engine.measurements.draft_suite(file := as_path(path, "The suite"), force))
        return file

    def tune(self, suite: str | os.PathLike[str], budget: int = DEFAULT_BUDGET, write: bool = False) -> dict[str, Any]:
        """Tune descriptions against a suite, and return what `playground tune --json` prints."""
        tuned = self._wait(self._engine.measurements.tune(as_path(suite, "The suite"), expect(budget, int, "budget")))
        if tuned.result.stopped:
            raise InputError(tuned.result.summary)
        if write and tuned.result.improved:
            self._wait(tuned.write())
        return dict(as_json(tuned.report, "The report"))

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the session. A file that holds another session keeps it, and gains these branches."""
        return save_into(self._engine.session, as_path(path, "The file"), self._engine.launch.project)

    def export(
        self,
        format: str = "python",
        path: str | os.PathLike[str] | None = None,
        offline: bool = False,
        *,
        force: bool = False,
        yes: bool = False,
    ) -> str:
        """Return the branch as code or a report, and write it to `path` if that is given.

        `force` replaces a file that is not an earlier export in this format. `yes` agrees to export code that the
        session names and that you have not run here.
        """
        target = None if path is None else as_path(path, "The file")
        return self._engine.export(format, target, offline, force=force, yes=yes).text

    def as_json(self) -> dict[str, Any]:
        """What `playground run --json` prints."""
        return dict(as_json(summary(self._engine.session, None, self._engine.launch.connection.backend), "The session"))

    def close(self) -> None:
        """Stop the session's workers and servers. That also happens when it is collected."""
        self._wait(self._engine.close())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        simulated = any(turn.reply.simulated for turn in turns_of(self._engine.session.path()))
        return f"<Session{', simulated' if simulated else ''}: {clip(self.why)}>"

    def _repr_html_(self) -> str:
        return lines_as_html(timeline_lines(self._engine.session.tip, width=110))

    def _after(self, work: Awaitable[object]) -> Self:
        self._wait(work)
        return self
