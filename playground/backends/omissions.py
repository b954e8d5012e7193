"""Telling the user what Ollama kept from its model, so that the model is not blamed for it."""

from collections.abc import Iterable, Iterator

from playground.core.state import State, Turn
from playground.core.steps import Note, Reply
from playground.core.values import JsonObject, as_text
from playground.core.wording import clip
from playground.dialects.requests import Request, setup_of
from playground.dialects.shared import as_function
from playground.doctor.ollama import (
    MORE_CONTEXT,
    SAY_IT_IN_WORDS,
    context_cut,
    earlier_counts,
    is_from_ollama,
    schema_losses,
)

_MOST_SHOWN = 4


def omission_notes(asked: State, request: Request, reply: Reply) -> list[Note]:
    """For a session: each request that was cut, and each schema when it is first sent."""
    if not is_from_ollama(reply):
        return []
    last = next((each for each in asked.entries_backwards() if isinstance(each, Turn)), None)
    told = setup_of(last.asked.settings, last.asked.tools).declarations if last and is_from_ollama(last.reply) else ()
    known = [*map(as_function, told)]
    fresh = [each for each in request.view.setup.declarations if as_function(each) not in known]
    cut = context_cut(request.view, reply, earlier_counts(asked))
    return [Note(text) for text in (cut and f"{cut} {MORE_CONTEXT}", _about_schemas(fresh)) if text]


class Omissions:
    """For many requests that are in no session. Each thing is said once, as soon as it shows."""

    def __init__(self) -> None:
        self._has_told_of_cut = False
        self._tools: set[str] = set()

    def untold(self, request: Request, reply: Reply) -> Iterator[str]:
        if not is_from_ollama(reply):
            return
        if not self._has_told_of_cut and (cut := context_cut(request.view, reply)):
            self._has_told_of_cut = True
            yield f"{cut} A wrong reply may then be no fault of the model or the tools. {MORE_CONTEXT}"
        fresh = [each for each in request.view.setup.declarations if as_text(each.get("name")) not in self._tools]
        self._tools.update(request.view.names)
        if text := _about_schemas(fresh):
            yield text


def _about_schemas(declarations: Iterable[JsonObject]) -> str:
    lost = [
        f"in {clip(as_text(each.get('name')), 60)}, {loss}" for each in declarations for loss in schema_losses(each)
    ]
    more = f"; and {len(lost) - _MOST_SHOWN} more" if len(lost) > _MOST_SHOWN else ""
    shown = "; ".join(lost[:_MOST_SHOWN]) + more
    return f"Ollama keeps a part of the schemas from the model: {shown}. {SAY_IT_IN_WORDS}" if lost else ""
