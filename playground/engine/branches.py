"""Going on from an earlier step. That always starts a new branch, so nothing is lost."""

from playground.core.kinds import Mode, Origin
from playground.core.session import Node, latest_prompt, thread_ends
from playground.core.sources import carry_over
from playground.core.state import State
from playground.core.steps import Prompt, Reply, Tamper
from playground.dialects.capture import branch_with
from playground.dialects.requests import Request
from playground.engine.calls import Calls
from playground.engine.parts import Parts
from playground.engine.sources import Sources
from playground.errors import OutOfTurnError


class Branches:
    def __init__(self, parts: Parts, sources: Sources, calls: Calls) -> None:
        self._parts, self._sources, self._calls = parts, sources, calls

    def start(self, at: Node | None, name: str) -> None:
        """Go on from this step with today's source."""
        self._parts.session.fork(at, name)
        self._sources.take_changes()

    def with_prompt(self, node: Node, text: str) -> None:
        """Replace the prompt at this step, and leave it ready to send."""
        assert isinstance(node.step, Prompt)
        self._parts.session.fork(node.parent, "edited prompt")
        self._parts.session.append(Prompt(text, node.step.media, Origin.EDITED))

    def with_reply(self, node: Node, reply: Reply) -> None:
        """Replace the reply at this step."""
        self._parts.session.fork(node.parent, "edited reply")
        self._calls.receive(reply)

    def with_request(self, asked: Node | None, request: Request, name: str) -> None:
        """Make this repaired request the next to be sent."""
        branch_with(self._parts.session, asked, request, name)

    def with_sample(self, asked: Node, state: State, reply: Reply) -> None:
        """Go on from one sampled reply. `state` is what its request was built from."""
        self._parts.session.fork(asked, "probe run")
        self._parts.session.extend(carry_over(self._parts.state, state, Origin.RELOADED))
        self._calls.receive(reply)

    def ask_again(self, at: Node | None) -> None:
        """Put the prompt at or before this step on a new branch, with the tools and settings that hold now."""
        session, (prompt, _) = self._parts.session, latest_prompt(at)
        if prompt is None:
            raise OutOfTurnError("There is no prompt to ask again. Send one first.")
        path = session.path()
        today = next(end.state for end in thread_ends(session.tip) if end.state.thread == prompt.state.thread)
        # The branch starts where the request was built, so that its first rows show all that has changed since.
        sent = (node for node in path[path.index(prompt) :] if isinstance(node.step, Reply | Tamper))
        session.fork(next((node.parent for node in sent), session.tip), "again")
        if session.state.settings.once and today.settings.mode is Mode.AUTO:  # it was forced once, and is forced again
            forced = {name: getattr(session.state.settings, name) for name in ("mode", "allowed", "once")}
            today = today.with_settings(**forced)
        session.extend(carry_over(session.state, today, Origin.RELOADED))
