"""How a program's request differs from one that it sent in an earlier run."""

from collections.abc import Callable, Iterable
from itertools import islice, zip_longest
from typing import NamedTuple

from playground.core.changes import changes_in, first_few
from playground.core.values import Json, JsonObject, as_text, compact
from playground.core.wording import clip
from playground.dialects.agents import is_same_agent
from playground.dialects.history_keys import history_keys
from playground.dialects.requests import Request, difference
from playground.dialects.view import PartView

_MOST_RIVALS = 20


class _Said(NamedTuple):
    """A part of a history, without its id, which some clients make up anew in each run."""

    subject: str
    value: Json
    is_signed: bool


def setup_changes(old: Request, new: Request) -> list[str]:
    """A line for each change in anything but the history."""
    if old.api != new.api:
        return changes_in("API", old.dialect.title, new.dialect.title)
    changes = changes_in("model", old.model, new.model)
    changes += changes_in("instruction", old.view.setup.system, new.view.setup.system)
    before, after = ({as_text(each.get("name")): each for each in one.view.setup.declarations} for one in (old, new))
    for name in before | after:
        if name in before and name in after:
            changes += changes_in(name, before[name], after[name])
        else:
            changes.append(f"{name}: [-declared-]" if name in before else f"{name}: {{+declared+}}")
    return first_few(changes or changes_in("request", _envelope(old), _envelope(new)))


def _envelope(request: Request) -> JsonObject:
    return difference(request, request.with_history([]))[2]


def history_changes(old: Request, new: Request) -> list[str]:
    """Lines on the first part of the history that is not as it was."""
    for was, now in zip_longest(_history(old), _history(new)):
        if was and now and was.subject == now.subject and was.value != now.value:
            return first_few(changes_in(was.subject, was.value, now.value))
        if was and now and was[:2] == now[:2] and was != now:
            return [f"{was.subject}: [-signed-]" if was.is_signed else f"{was.subject}: {{+signed+}}"]
        if was != now:
            before, after = (
                f"{each.subject} {clip(compact(each.value))}" if each else "its end" for each in (was, now)
            )
            return [f"history: [-{before}-] {{+{after}+}}"]
    return []


def _history(request: Request) -> list[_Said]:
    parts = ((turn.role, part) for turn in request.view.turns for part in turn.parts)
    return [_said(role, part) for role, part in parts if part.kind != "text" or part.text or part.signature]


def _said(role: str, part: PartView) -> _Said:
    if part.kind in ("call", "result"):
        subject = f"the call to {part.name.text}" if part.kind == "call" else f"the result of {part.name.text}"
        return _Said(subject, part.payload.value, bool(part.signature))
    value = part.text if part.kind in ("text", "thought") else part.spot.value
    return _Said("the model's turn" if role == "model" else "the prompt", value, bool(part.signature))


class Expected[Item]:
    """The requests of an earlier run that have not come again yet. Agents may work side by side, so in any order."""

    def __init__(self, items: Iterable[Item], request_of: Callable[[Item], Request]) -> None:
        self._request_of = request_of
        self.left = dict(enumerate(items))
        self._by_history: dict[bytes, list[int]] = {}
        for number, item in self.left.items():
            self._by_history.setdefault(history_keys(request_of(item))[-1], []).append(number)

    def take(self, request: Request, may_stand_in: Callable[[Item], bool]) -> Item | None:
        """The first that has the same history and may stand in, the same agent's before another's."""
        alike = {number: self._request_of(self.left[number]) for number in self._with_history_of(request)}
        for number in sorted(alike, key=lambda each: not is_same_agent(alike[each].view.setup, request.view.setup)):
            is_same = alike[number].api == request.api and not history_changes(alike[number], request)
            if is_same and may_stand_in(self.left[number]):
                return self.left.pop(number)
        return None

    def _with_history_of(self, request: Request) -> list[int]:
        numbers = self._by_history.get(history_keys(request)[-1], [])
        return list(islice((each for each in numbers if each in self.left), _MOST_RIVALS))

    def changes(self, request: Request) -> list[str]:
        """How the request differs from the one that it most likely stands for."""
        numbers = self._with_history_of(request) or islice(self.left, _MOST_RIVALS)
        rivals = [self._request_of(self.left[each]) for each in numbers]
        nearest = next((each for each in rivals if is_same_agent(each.view.setup, request.view.setup)), None)
        nearest = nearest or next(iter(rivals), None)
        return [*setup_changes(nearest, request), *history_changes(nearest, request)] if nearest else []
