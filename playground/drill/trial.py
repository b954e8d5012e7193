"""One drill played against one program: which reply each request gets, and a record of them all."""

import copy
import time
from collections.abc import Callable
from copy import replace
from typing import NamedTuple

from playground.core.kinds import Mode, Service
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.dialects.agents import relayed_results
from playground.dialects.auxiliary import AuxiliaryKind, classify_auxiliary_request
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request
from playground.dialects.routes import backend_of
from playground.dialects.view import RequestView
from playground.doctor.cause import Finding
from playground.drill.calls import UNKNOWN_TOOL
from playground.drill.records import ANSWER, MOST_ROUNDS, Drill, Move, Named
from playground.emulator.emulator import Complaint, Emulator, Gravity
from playground.emulator.generic import build_generic_response
from playground.emulator.replies import lifelike_reply
from playground.emulator.scripted import why_impossible
from playground.emulator.source import Asked, HttpFailure, ReplySource
from playground.emulator.stored import StoredInteractions

_MOST_REQUESTS = 4 * MOST_ROUNDS  # with those of other agents
_MOST_ANSWERS = 10  # to one prompt
_ASIDE = "A plain reply from playground."


class Exchange(NamedTuple):
    sent: Request
    whole: Request  # with any history that the server has stored
    reply: Reply
    is_drilled: bool  # as opposed to a request for a title, or from another agent
    move: Move | None  # None for a plain answer, and for a rejection
    rejection: Complaint | None
    printed: int  # how much the program had printed by then

    @property
    def is_faulty(self) -> bool:
        """Whether its reply was the drill's fault."""
        return self.move is not None and self.move.is_fault

    @property
    def rejection_findings(self) -> tuple[Finding, ...]:
        return self.rejection.findings if self.rejection else ()


def first_prompt(view: RequestView) -> str:
    return next((turn.text for turn in view.turns if turn.is_prompt), "")


def results_in(view: RequestView) -> int:
    return sum(part.kind == "result" for part in view.parts)


def _said_in(view: RequestView) -> list[tuple[str, str]]:
    return [(part.kind, part.text) for part in view.parts]


def plain_answer(view: RequestView, text: str = _ASIDE) -> Draft:
    kind = classify_auxiliary_request(view)
    if kind is AuxiliaryKind.SCHEMA_CALL or view.json_output or view.enum_output:
        return build_generic_response(view, kind or AuxiliaryKind.STRUCTURED)
    return Draft(text)


class Trial(ReplySource):
    name, label = "the drill", "drilled"
    takes_any_model = True  # a model name that Gemini rejects is reported once, as a note

    def __init__(self, drill: Drill, named: Named, stored: StoredInteractions, holds_at_the_end: bool = True) -> None:
        """`holds_at_the_end` is for a program that we can stop. Another must always get its reply."""
        self.drill, self.named, self._holds_at_the_end = drill, named, holds_at_the_end
        self.exchanges: list[Exchange] = []
        self.skipped_for = ""
        self.is_runaway = False  # the program asked more often than any sound one would
        self.is_at_a_dead_end = False  # no further reply could be given without a call that was not named
        self.is_user_prompt: Callable[[str], bool] = lambda prompt: False  # as opposed to the program's own retry text
        self.last_heard = time.monotonic()
        self._moves = list(drill.moves) + list(drill.moves[-1:]) * (MOST_ROUNDS - 1 if drill.is_endless else 0)
        self._may_start_again = True
        self._emulator = Emulator(self, stored=stored)
        # These are about the request in hand. They pass between `answer` and `reply_to`, which the emulator calls.
        self._move: Move | None = None
        self._is_drilled = self._is_vertex = False

    @property
    def drilled(self) -> list[Exchange]:
        return [each for each in self.exchanges if each.is_drilled]

    @property
    def is_over(self) -> bool:
        """Whether the program is to be stopped, since nothing more can be learned."""
        return bool(self.skipped_for) or self.is_runaway or self.is_at_a_dead_end

    @property
    def has_rejection(self) -> bool:
        return any(exchange.rejection for exchange in self.drilled)

    @property
    def awaits_results(self) -> bool:
        return any(each.reply.reading.calls for each in self.drilled[-1:])

    @property
    def has_answered(self) -> bool:
        if self._moves or self.awaits_results or not self.drilled:
            return False
        reading = self.drilled[-1].reply.reading
        return bool(reading.text) and not reading.incomplete

    @property
    def subject(self) -> Exchange | None:
        """The latest exchange that got the drill's last scripted response, or None if the program stopped before it."""
        if self.drill.is_endless and self.drill.moves[-1].calls and not any(not e.rejection for e in self.drilled[1:]):
            return None  # a single call is not yet a repetition
        return next((exchange for exchange in reversed(self.drilled) if exchange.move is self.drill.moves[-1]), None)

    @property
    def final_answer(self) -> Exchange | None:
        """The first exchange, from `subject` on, whose response is a complete answer."""
        candidates = [self.subject, *self.get_exchanges_after(self.subject)] if self.subject else []
        answers = (exchange for exchange in candidates if exchange.is_drilled and not exchange.is_faulty)
        return next((e for e in answers if e.reply.reading.text and not e.reply.reading.calls), None)

    def get_exchanges_after(self, exchange: Exchange) -> list[Exchange]:
        index = next(index for index, candidate in enumerate(self.exchanges) if candidate is exchange)
        return self.exchanges[index + 1 :]

    def has_new_user_prompt(self, view: RequestView, previous: Exchange) -> bool:
        return view.prompt.strip() != previous.whole.view.prompt.strip() and self.is_user_prompt(view.prompt.strip())

    def opens_with(self, view: RequestView) -> bool:
        return self.named[0].name in view.names and view.setup.mode is not Mode.NONE

    def goes_on_in(self, view: RequestView) -> bool:
        """Whether this request belongs to the drill's conversation. A program may trim or rewrite its history."""
        opening, last = self.drilled[0].whole.view, self.drilled[-1]
        has_failed = last.rejection is not None or last.is_faulty
        if len(view.turns) == len(opening.turns) and not has_failed and _said_in(view) == _said_in(opening):
            return False  # there is nothing to retry, so this is another conversation with the same prompt
        called = {UNKNOWN_TOOL, *(call.name for call in self.named)}
        if any(part.name.text in called for part in view.parts) or called & relayed_results(view).keys():
            return True
        return self.opens_with(view) and first_prompt(view).startswith(first_prompt(opening))

    async def answer(self, request: Request, whole: Request, url: str, is_drilled: bool, printed: int) -> Reply | None:
        """None if the request is to wait until the program is stopped."""
        self.last_heard, complaints = time.monotonic(), list[Complaint]()
        self._is_drilled, self._is_vertex, self._move = is_drilled, backend_of(url) is Service.VERTEX, None
        if is_drilled and not self.drilled:
            self.skipped_for = self.skipped_for or self.drill.why_not(whole, self.named)
        self._emulator.on_complaint = complaints.append
        reply = await self._emulator.answer(request, url)
        rejection = next((each for each in complaints if each.gravity is Gravity.REFUSED), None)
        self.exchanges.append(Exchange(request, whole, reply, is_drilled, self._move, rejection, printed))
        self.is_runaway = self.is_runaway or len(self.exchanges) > _MOST_REQUESTS or self._repeats_its_prompt()
        return None if self.is_over and self._holds_at_the_end else reply

    def _repeats_its_prompt(self) -> bool:
        latest = self.drilled[-_MOST_ANSWERS:]
        prompts = {each.whole.view.prompt for each in latest}
        return len(latest) == _MOST_ANSWERS and len(prompts) == 1 and not any(each.move for each in latest)

    async def reply_to(self, asked: Asked) -> Draft | HttpFailure | Reply:
        view = asked.whole.view
        if not self._is_drilled or self.skipped_for:
            return plain_answer(view)
        self._start_again_if_the_program_has(view)
        if self._ends_endless_loop(view):
            self._moves.clear()
            return self._shaped(plain_answer(view, ANSWER), Move(), asked.whole)
        may_call = self.opens_with(view)
        if self._moves and (may_call or not self._moves[0].calls):
            return self._played(self._moves.pop(0), asked.whole)
        if self._moves and not self.drill.is_endless:
            name = self.named[0].name
            why = "had mode NONE" if name in view.names else f"no longer declared `{name}`"
            self.skipped_for = f"The model could make no further call, since the program's next request {why}."
        self.is_runaway = self.drill.is_endless and not self._moves
        self.is_at_a_dead_end = view.setup.mode is Mode.ANY
        self._moves.clear()
        return self._shaped(plain_answer(view, ANSWER), Move(), asked.whole)

    def _ends_endless_loop(self, view: RequestView) -> bool:
        """A cap applies to one prompt, so the responses to the user's later prompts must not count toward it."""
        if not (self.drill.is_endless and self.drilled) or self.is_runaway:
            return False
        return not self.drilled[-1].move or self.has_new_user_prompt(view, self.drilled[-1])

    def _start_again_if_the_program_has(self, view: RequestView) -> None:
        """A program that retries without its results leaves the model no choice but to make the call again."""
        if self._may_start_again and not self._moves and (failed := self.drilled[-1]).is_faulty:
            self._may_start_again = False
            if results_in(failed.whole.view) and not results_in(view) and view.prompt == failed.whole.view.prompt:
                self._moves = list(self.drill.moves[:1])

    def _played(self, move: Move, request: Request) -> Draft | HttpFailure | Reply:
        calls = tuple(move.calls(self.named)) if move.calls else ()
        if why := next(filter(None, (why_impossible(call, request.view) for call in calls if not move.is_fault)), ""):
            self.skipped_for = f"Gemini could not give this reply, since {why}"
            return plain_answer(request.view)
        self._move = move
        if move.status != 200:
            return HttpFailure(move.status)
        return self._shaped(Draft(move.text, calls, thought=move.thought, finish=move.finish), move, request)

    def _shaped(self, draft: Draft, move: Move, request: Request) -> Reply:
        is_one_event = request.stream and request.api == "generate"
        plain = lifelike_reply(
            draft, replace(request, stream=False) if is_one_event else request, self.backend, self._is_vertex
        )
        messages = copy.deepcopy(plain.events or [plain.body])
        if shape := move.shapes.get(request.api):
            shape(messages, request.stream)
        return with_reading(
            replace(plain, body=None, events=messages) if request.stream else replace(plain, body=messages[0])
        )
