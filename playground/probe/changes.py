"""The ways in which an experiment can change a request, each by removing some of a list of suspects."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, starmap

from playground.core.kinds import Mode
from playground.core.wording import clip
from playground.dialects.body_edits import remove_at
from playground.dialects.requests import Request

ROOMY_LIMIT = 65_536


@dataclass(frozen=True)
class Suspects:
    kind: str  # tool, system, history, mode or setting
    names: tuple[str, ...]
    without: Callable[[frozenset[int]], Request]
    action: str  # how to say the change when there is nothing to narrow down
    noun: str = ""

    @property
    def everything(self) -> frozenset[int]:
        return frozenset(range(len(self.names)))

    def describe(self, removed: frozenset[int]) -> str:
        if not self.noun:
            return self.action
        if len(removed) == 1:
            return f"remove the {self.noun} {self.label(removed)}"
        return self.action if removed == self.everything else f"keep only the {self.noun}s {self._kept(removed)}"

    def _kept(self, removed: frozenset[int]) -> str:
        """Halving keeps a run of neighbours."""
        kept = sorted(self.everything - removed)
        return " to ".join(dict.fromkeys(clip(self.names[index], 16) for index in (kept[0], kept[-1])))

    def label(self, removed: frozenset[int]) -> str:
        name = self.names[min(removed)]
        return f"“{clip(name, 60)}”" if self.kind == "system" else name


def _single(kind: str, name: str, action: str, changed: Request) -> Suspects:
    return Suspects(kind, (name,), lambda _: changed, action)


def _tools(request: Request, spared: str) -> Suspects:
    setup = request.view.setup
    positions = [index for index, name in enumerate(request.view.names) if name != spared or not spared]

    def without(removed: frozenset[int]) -> Request:
        gone = {positions[index] for index in removed}
        kept = tuple(each for index, each in enumerate(setup.declarations) if index not in gone)
        allowed = tuple(name for name in setup.allowed if any(each.get("name") == name for each in kept))
        return request.with_setup(declarations=kept, allowed=allowed)

    action = "remove the other tools" if spared else "remove every tool"
    return Suspects("tool", tuple(request.view.names[index] for index in positions), without, action, "tool")


def _system(request: Request) -> Suspects:
    sentences = tuple(filter(str.strip, re.split(r"(?<=[.!?\n])(?=\s)", request.view.setup.system)))

    def without(removed: frozenset[int]) -> Request:
        return request.with_setup(system="".join(text for i, text in enumerate(sentences) if i not in removed).strip())

    return Suspects("system", tuple(map(str.strip, sentences)), without, "remove the system instruction", "sentence")


def _history(request: Request, spans: list[range], noun: str, action: str) -> Suspects:
    def without(removed: frozenset[int]) -> Request:
        gone = {index for position in removed for index in spans[position]}
        return request.with_history([item for index, item in enumerate(request.history) if index not in gone])

    key = request.dialect.history_key
    names = tuple(f"{key}[{span.start}]" + (f" to [{span[-1]}]" if len(span) > 1 else "") for span in spans)
    return Suspects("history", names, without, action, noun)


def _exchanges(request: Request) -> Suspects:
    """Each earlier prompt with all that followed it. Removing one whole leaves a valid history."""
    starts = sorted({0, *(turn.span.start for turn in request.view.turns if turn.is_prompt)})
    return _history(request, [*starmap(range, pairwise(starts))], "exchange", "drop the earlier history")


def _rounds(request: Request) -> Suspects:
    """Each call of the current turn, with its result."""
    starts = [turn.span.start for turn in request.view.current if turn.role == "model"]
    spans = [*starmap(range, pairwise([*starts, len(request.history)]))]
    return _history(request, spans, "round", "drop this turn's calls and results")


def for_missing_call(request: Request, expected: str) -> Iterator[Suspects]:
    """The cheapest and likeliest first."""
    setup, change = request.view.setup, request.with_setup
    if setup.mode == Mode.NONE:
        yield _single("mode", "NONE", "use mode AUTO", change(mode="AUTO", allowed=()))
    if expected and setup.allowed and expected not in setup.allowed:
        yield _single("mode", "allowed names", f"allow {expected}", change(allowed=(*setup.allowed, expected)))
    if 0 < setup.max_output < ROOMY_LIMIT:
        yield _single("setting", "maxOutputTokens", "raise the output limit", change(max_output=ROOMY_LIMIT))
    groups = (_system(request), *([_tools(request, expected)] if expected else []), _exchanges(request))
    yield from (suspects for suspects in groups if suspects.names)


def last_resorts(request: Request, spared: str, expected: str) -> Iterator[Suspects]:
    """Every change at once, for causes that hide each other; then forcing the call."""
    changed, made = request, list[Suspects]()
    while len(made) < 10 and (suspects := next(for_missing_call(changed, spared), None)):
        changed = suspects.without(suspects.everything)
        made.append(suspects)
    if len(made) > 1:
        yield _single(made[0].kind, "several", ", and ".join(each.action for each in made), changed)
    forced = request.with_setup(mode="ANY", allowed=(expected,) if expected else ())
    if forced.body != request.body:
        yield _single("mode", "ANY", "force the call with mode ANY", forced)


def for_refusal(request: Request) -> Iterator[Suspects]:
    """A lone tool is tried last: it cannot be removed without the settings that go with it."""
    tools = _tools(request, "")
    groups = [_exchanges(request), _rounds(request), _system(request), *_settings(request)]
    groups.insert(0 if len(tools.names) > 1 else len(groups), tools)
    return (suspects for suspects in groups if suspects.names)


def _settings(request: Request) -> Iterator[Suspects]:
    view, change = request.view, request.with_setup
    if view.setup.mode != Mode.AUTO:
        yield _single("mode", view.setup.mode, "use mode AUTO", change(mode="AUTO", allowed=()))
    if view.setup.builtins:
        yield _single("tool", ", ".join(view.setup.builtins), "remove the built-in tools", change(builtins=()))
    members = [(key, spot) for key, spot in view.root.get("generationConfig").members() if spot != view.calling_config]

    def without(removed: frozenset[int]) -> Request:
        return request.with_body(reduce(remove_at, (members[index][1].where for index in removed), request.body))

    yield Suspects("setting", tuple(key for key, _ in members), without, "remove the generation settings", "setting")
