"""Putting the user's own reply in place of the model's, or a broken request in place of the sound one."""

from playground.core.loop import can_send
from playground.core.reading import Call
from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.core.wording import names
from playground.dialects.broken_requests import tamperings
from playground.dialects.injection import FAILURES, injected_failure, injected_reply
from playground.dialects.requests import build_request, tamper_step
from playground.engine.calls import Calls
from playground.engine.parts import Parts
from playground.errors import InputError, OutOfTurnError


class Overrides:
    def __init__(self, parts: Parts, calls: Calls) -> None:
        self._parts, self._calls = parts, calls

    def made_up_reply(self, text: str = "", calls: tuple[Call, ...] = (), failure: str = "") -> Reply:
        api, backend = self._parts.state.settings.api, self._parts.backend.connection.backend
        if failure and failure not in FAILURES:
            raise InputError(f"{failure!r} is not a failure that can be injected. They are: {', '.join(FAILURES)}.")
        return injected_failure(api, backend, failure) if failure else injected_reply(api, backend, text, calls)

    def inject(self, reply: Reply) -> None:
        """Answer the request that is ready with this reply. Nothing is sent."""
        self._require_request("A reply can be injected")
        self._calls.receive(reply)

    def tamperings(self) -> dict[str, JsonObject]:
        """The ready-made ways to break the next request: each body, by its description."""
        return tamperings(build_request(self._parts.state))

    def tampering_like(self, words: str) -> str:
        """The description of the first ready-made way that has these words, if one has."""
        return next((why for why in self.tamperings() if words in why), "")

    def tamper_like(self, words: str) -> None:
        if not (why := self.tampering_like(words)):
            raise InputError(f"{words!r} does not apply to the next request. What does: {names(self.tamperings())}.")
        self.tamper(self.tamperings()[why], why)

    def tamper(self, body: JsonObject, why: str) -> None:
        self._require_request("A request can be tampered with")
        self._parts.session.append(tamper_step(self._parts.state, body, why))

    def _require_request(self, what: str) -> None:
        if not can_send(action := self._parts.action):
            raise OutOfTurnError(f"{what} only when a request is ready to be sent, and now: {action.why}")
