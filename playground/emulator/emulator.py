"""One request's way through the emulator: its stored history, the gate, the source, and the reply."""

from collections.abc import Callable
from copy import replace
from enum import StrEnum
from typing import NamedTuple

from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.core.wording import clip
from playground.dialects import with_reading
from playground.dialects.auxiliary import classify_auxiliary_request
from playground.dialects.requests import Request
from playground.dialects.routes import backend_of, public_path
from playground.dialects.shared import error_body
from playground.doctor.case import Case
from playground.doctor.cause import Finding
from playground.doctor.gate import check_request
from playground.emulator.parallel_calls import ParallelCallTracker
from playground.emulator.replies import error_reply, lifelike_reply
from playground.emulator.signatures import IssuedSignatures
from playground.emulator.source import Asked, HttpFailure, NoReplyError, ReplySource
from playground.emulator.stored import MOST_STORED, StoredInteractions
from playground.host.secrets import scrub

_MOST_WARNINGS = 200


class Gravity(StrEnum):
    REFUSED = "refused"
    LET_THROUGH = "let through"  # Gemini would have refused it, but the emulator is not strict
    WARNING = "warning"


class Complaint(NamedTuple):
    gravity: Gravity
    message: str  # for a refusal, what the program was told
    case: Case | None = None
    findings: tuple[Finding, ...] = ()


class Emulator:
    def __init__(self, source: ReplySource, strict: bool = True, stored: StoredInteractions | None = None) -> None:
        self.source, self.strict = source, strict
        self.refusals = 0
        self.on_complaint: Callable[[Complaint], None] = lambda complaint: None
        self.on_exchange: Callable[[Asked, Reply], None] = lambda asked, reply: None
        self.stored = stored or StoredInteractions()
        self._signatures = IssuedSignatures(source.signatures)
        self._parallel_calls = ParallelCallTracker()
        self._warned: set[str] = set()

    async def answer(self, request: Request, url: str) -> Reply:
        whole = self.stored.whole(request)
        asked = Asked(request, whole or request, self.warn)
        try:
            # A recording may begin in the middle of a stored conversation.
            if whole is None and self.source.backend is not Service.REPLAY:
                reply = self._not_stored(request)
            else:
                reply = self._refusal(asked.whole, url) or await self._from_source(asked, url)
        except NoReplyError as error:
            # These are our own words, so they go in the one form of error that every client shows.
            self.refuse(str(error))
            body = error_body(error.status, scrub(str(error)))
            reply = with_reading(Reply(request.api, self.source.backend, status=error.status, body=body))
        self.remember(request, reply)
        self.on_exchange(asked, reply)
        return replace(reply, path=public_path(url))

    def get_label(self, request: Request, reply: Reply) -> str:
        """Return the `x-playground` header of `reply`, which `answer` returned for `request`."""
        may_be_generic = reply.status == 200 and classify_auxiliary_request(request.view)
        is_generic = may_be_generic and self.source.is_auxiliary(self.stored.whole(request) or request)
        return "auxiliary" if is_generic else self.source.label

    async def close(self) -> None:
        """A reply that a generic response displaced has checked nothing, so that counts as a refusal."""
        if not self.refusals and (message := self.source.describe_unused()):
            self.refuse(message)
        await self.source.close()

    def remember(self, request: Request, reply: Reply) -> None:
        """A later request may go on from this exchange by its id, whoever has answered it."""
        self.stored.keep(request, reply.reading)

    def record_delivery(self, request: Request, reply: Reply) -> None:
        """Record that the client got `reply` unedited. The proxy may withhold calls, and makes this check itself."""
        self._parallel_calls.record_calls(request.view, reply.reading.calls)

    def refuse(self, message: str) -> None:
        self._complain(Complaint(Gravity.REFUSED, message))

    def warn(self, message: str) -> None:
        self._complain(Complaint(Gravity.WARNING, message))

    def _not_stored(self, request: Request) -> Reply:
        self.refuse(
            f"The interaction {clip(request.previous_id)} is not stored. The emulator keeps the last {MOST_STORED:,} "
            "that it has answered since it started, apart from those with `store: false`."
        )
        return error_reply(HttpFailure(404), request, self.source.backend)

    def _refusal(self, request: Request, url: str) -> Reply | None:
        case = Case(request, backend=backend_of(url), is_damaged=self._signatures.is_damaged)
        if dropped := self._parallel_calls.find_dropped_calls(case):
            self._complain(Complaint(Gravity.WARNING, dropped.message, case, (dropped,)))
        ruling = check_request(case, public_path(url), self.source.takes_any_model)
        if not ruling.message:
            for finding in ruling.findings:
                self._complain(Complaint(Gravity.WARNING, finding.message, case, (finding,)))
            return None
        gravity = Gravity.REFUSED if self.strict else Gravity.LET_THROUGH
        self._complain(Complaint(gravity, ruling.message, case, tuple(ruling.findings)))
        return (
            error_reply(HttpFailure(ruling.status, ruling.message), request, self.source.backend)
            if self.strict
            else None
        )

    async def _from_source(self, asked: Asked, url: str) -> Reply:
        given, backend = await self.source.reply_to(asked), self.source.backend
        if isinstance(given, Reply):
            return given
        if isinstance(given, HttpFailure):
            return error_reply(given, asked.whole, backend)
        return lifelike_reply(given, asked.whole, backend, vertex=backend_of(url) is Service.VERTEX)

    def _complain(self, complaint: Complaint) -> None:
        """A warning would come again with every later request of its conversation, so it is given once."""
        if complaint.gravity is Gravity.REFUSED:
            self.refusals += 1
        elif complaint.message in self._warned or len(self._warned) >= _MOST_WARNINGS:
            return
        else:
            self._warned.add(complaint.message)
        self.on_complaint(complaint)
