"""What the doctor examines: a request, and whatever is known around it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from playground.core.endings import PENDING_STATUSES, Ending, ending_of
from playground.core.kinds import Service, Severity, StopReason
from playground.core.live import LiveSession
from playground.core.models import GEMINI_3, OTHER_MODELS, Family, accepts_late_results, family
from playground.core.reading import Reading
from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.dialects.dialect import Rules
from playground.dialects.requests import Request
from playground.dialects.view import PartView, RequestView
from playground.doctor.history import Echo, TurnRun, echoes_of, runs_of
from playground.doctor.rounds import build_rounds, match_results_by_id


class EarlierCall(NamedTuple):
    turn_number: int  # counted from 1
    is_answered: bool  # by a result before the one that is being checked


@dataclass(frozen=True)
class Case:
    request: Request
    reply: Reply | None = None
    backend: Service = Service.DEVELOPER
    expected: str = ""  # the function that should fire, if the user said
    switched_off: tuple[JsonObject, ...] = ()  # declarations that were held back
    withheld: tuple[JsonObject, ...] = ()  # those that Ollama was not sent, in place of mode NONE
    received: tuple[Reading, ...] = ()  # the model's earlier turns, as they really arrived
    earlier_counts: tuple[int, ...] = ()  # of prompt tokens, by Ollama, newest first
    has_request: bool = True  # if not, `request` is empty, and only the reply can be judged
    verbatim: bool = False  # this very request is on its way to Gemini, and nothing in it is a placeholder
    is_damaged: Callable[[bytes], bool] = lambda signature: False  # only whoever issued a signature can tell
    live: LiveSession | None = None  # then `request` holds its set-up, and no history
    branch: str = ""  # of a Live session, which has no prompt to be known by

    @property
    def view(self) -> RequestView:
        return self.request.view

    @cached_property
    def family(self) -> Family:
        if self.verbatim:  # a refusal must not rest on a guess at the model
            return family(self.view.setup.model, GEMINI_3 if self.is_gemini else OTHER_MODELS)
        return OTHER_MODELS if self.rules.history_is_messages and not self.is_gemini else family(self.view.setup.model)

    @property
    def is_gemini(self) -> bool:
        return "gemini" in self.view.setup.model

    @property
    def vertex(self) -> bool:
        return self.backend is Service.VERTEX

    @property
    def reading(self) -> Reading | None:
        """The model's reply, if the server gave one."""
        return self.reply.reading if self.reply and not (self.reply.reading.error or self.reply.fault) else None

    @property
    def no_call_came(self) -> bool:
        """The model answered a fresh prompt in words."""
        after_results = any(turn.of_kind("result") for turn in self.view.turns[-2:])
        return bool(self.reading and self.reading.text and not self.reading.calls and not after_results)

    @property
    def advice_severity(self) -> Severity:
        """Advice matters more when a call was wanted and did not come."""
        return Severity.WARNING if self.no_call_came or self.expected else Severity.HINT

    @property
    def rules(self) -> Rules:
        return self.request.dialect.rules

    @cached_property
    def ending(self) -> Ending:
        assert self.reply
        if self.view.background and self.reading and self.reading.finish in PENDING_STATUSES:
            return Ending(StopReason.ANSWERED, "The interaction runs in the background.", "Retrieve it by its id.")
        return ending_of(self.reply)

    @property
    def finish_place(self) -> str:
        return f"/response{self.reading.finish_where if self.reading else ''}"

    @cached_property
    def runs(self) -> list[TurnRun]:
        return runs_of(self.view)

    @cached_property
    def rounds(self) -> list[tuple[TurnRun, TurnRun]]:
        """Each run of calls, with the run that should answer it."""
        return build_rounds(self.runs, self._id_matches)

    @cached_property
    def _id_matches(self) -> dict[int, TurnRun]:
        is_supported = accepts_late_results(self.view.setup.model) and not self.rules.history_is_steps
        return match_results_by_id(self.runs) if is_supported else {}

    def are_paired_by_id(self, results: list[PartView]) -> bool:
        """Return whether the model finds the call of each of `results` by its id, whichever turn the result is in."""
        return all(id(result) in self._id_matches for result in results)

    def get_earlier_call(self, result: PartView) -> EarlierCall | None:
        """Return the call that `result` refers to, in any earlier turn, whether or not the model would pair them."""
        return self._earlier_calls.get(id(result))

    @cached_property
    def _earlier_calls(self) -> dict[int, EarlierCall]:
        pending: dict[str, list[tuple[str, int]]] = {}  # by function name, each unanswered call's id and turn number
        answered: dict[str, int] = {}  # turn numbers by call id
        matches: dict[int, EarlierCall] = {}
        for turn_number, turn in enumerate(self.view.turns, 1):
            for part in turn.of_kind("call"):
                pending.setdefault(part.name.text, []).append((part.id.text, turn_number))
            for part in turn.of_kind("result"):
                calls, result_id = pending.get(part.name.text, []), part.id.text
                if call := next(
                    (call for call in reversed(calls) if not result_id or call[0] in ("", result_id)), None
                ):
                    calls.remove(call)
                    call_id, call_turn_number = call
                    answered[call_id] = call_turn_number
                    matches[id(part)] = EarlierCall(call_turn_number, is_answered=False)
                elif result_id and result_id in answered:
                    matches[id(part)] = EarlierCall(answered[result_id], is_answered=True)
        return matches

    @cached_property
    def echoes(self) -> list[Echo]:
        return list(echoes_of(self.view, self.received))

    def setting(self, **changes: Any) -> Callable[[JsonObject], JsonObject]:
        """A repair that changes the request's set-up."""
        return lambda body: self.request.with_body(body).with_setup(**changes).body
