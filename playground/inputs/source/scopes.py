"""What each name stands for at a point in a program."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from playground.inputs.source.values import either

_UNBOUND = object()


@dataclass(eq=False)
class Scope:
    parent: Scope | None = None
    is_block: bool = False
    depth: int = 0  # of the branches around it, which need not undo what is bound in it
    names: dict[str, Any] = field(default_factory=dict)
    outer_names: set[str] = field(default_factory=set)  # those that are `global` or `nonlocal`

    def holder_of(self, name: str) -> Scope | None:
        scope: Scope | None = self
        while scope and name not in scope.names:
            scope = scope.parent
        return scope

    @property
    def function(self) -> Scope:
        return self.parent.function if self.is_block and self.parent else self


class Branches:
    """Binds names. After code that may or may not have run, a name has either of the values that it could have."""

    def __init__(self) -> None:
        self._before: list[dict[tuple[Scope, str], Any]] = []

    def new_scope(self, parent: Scope, names: dict[str, Any] | None = None, is_block: bool = False) -> Scope:
        return Scope(parent, is_block, len(self._before), names or {})

    def bind(self, scope: Scope, name: str, value: Any) -> None:
        if len(self._before) > scope.depth:
            self._before[-1].setdefault((scope, name), scope.names.get(name, _UNBOUND))
        scope.names[name] = value

    def run_one_of(self, *branches: Callable[[], object]) -> None:
        outcomes = [self._tried(branch) for branch in branches]
        for scope, name in {place: None for outcome in outcomes for place in outcome}:
            before = scope.names.get(name, _UNBOUND)
            self.bind(scope, name, either(_bound(outcome.get((scope, name), before) for outcome in outcomes)))

    def run_maybe(self, branch: Callable[[], object]) -> None:
        self.run_one_of(lambda: None, branch)

    def _tried(self, branch: Callable[[], object]) -> dict[tuple[Scope, str], Any]:
        """Returns what it bound, and undoes that."""
        self._before.append({})
        try:
            branch()
        finally:
            before = self._before.pop()
        outcome = {(scope, name): scope.names[name] for scope, name in before}
        for (scope, name), value in before.items():
            if value is _UNBOUND:
                del scope.names[name]
            else:
                scope.names[name] = value
        return outcome


def _bound(values: Iterable[Any]) -> Iterable[Any]:
    return (each for each in values if each is not _UNBOUND)
