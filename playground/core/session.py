"""An append-only tree of steps, with named branches that point into it."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from playground.core.kinds import Origin
from playground.core.state import State, Turn, advance
from playground.core.steps import CallStep, Command, Configure, Prompt, Reply, Step
from playground.core.values import JsonObject
from playground.errors import InputError


class Node(Struct, eq=False):
    id: int
    parent: Node | None
    step: Step
    state: State  # after the step

    def __repr__(self) -> str:
        return f"Node({self.id}, {self.step!r})"  # without its ancestors

    @property
    def before(self) -> State:
        return state_at(self.parent)


def state_at(node: Node | None) -> State:
    """The state after this step, or the empty state if there is no step yet."""
    return node.state if node else State()


def back_from(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


class Appended(NamedTuple):
    node: Node
    branch: str


class Switched(NamedTuple):
    branch: str
    tip: Node | None


class Renamed(NamedTuple):
    old: str
    new: str


Change = Appended | Switched | Renamed


class Session:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.branches: dict[str, Node | None] = {"main": None}
        self.branch = "main"
        self.changes: list[Change] = []
        self.observers: list[Callable[[], None]] = []

    @property
    def tip(self) -> Node | None:
        return self.branches[self.branch]

    @property
    def state(self) -> State:
        return self.state_of(self.branch)

    def state_of(self, branch: str) -> State:
        return state_at(self._tip_of(branch))

    def path(self, branch: str | None = None) -> list[Node]:
        return list(back_from(self._tip_of(branch or self.branch)))[::-1]

    def append(self, step: Step, branch: str | None = None) -> Node:
        branch = branch or self.branch
        parent = self._tip_of(branch)
        node = Node(len(self.nodes), parent, step, advance(state_at(parent), step))
        self.nodes.append(node)
        self.branches[branch] = node
        self._record(Appended(node, branch))
        return node

    def extend(self, steps: Iterable[Step], branch: str | None = None) -> None:
        for step in steps:
            self.append(step, branch)

    def configure(self, changes: JsonObject) -> None:
        if differences := self.state.settings.differences(changes):
            self.append(Configure(differences))

    def switch(self, branch: str) -> None:
        if branch != self.branch:
            self.point(branch, self._tip_of(branch))

    def fork(self, tip: Node | None, name: str = "branch") -> str:
        """Go on from `tip` on a new branch, whose name is returned."""
        self.point(self.unused_name(name), tip)
        return self.branch

    def start_over(self, name: str) -> str:
        """A new branch with no past. The current one serves as it, if it has no steps."""
        if self.tip:
            return self.fork(None, name)
        self.rename(self.branch, name if name == self.branch else self.unused_name(name))
        return self.branch

    def unused_name(self, name: str) -> str:
        unique, number = name, 1
        while unique in self.branches:
            number += 1
            unique = f"{name} {number}"
        return unique

    def point(self, branch: str, tip: Node | None) -> None:
        self.branches[branch], self.branch = tip, branch
        self._record(Switched(branch, tip))

    def rename(self, old: str, new: str) -> None:
        self._tip_of(old)
        if new == old:
            return
        if not new.strip() or new in self.branches:
            raise InputError(f"a branch needs a name of its own, and {new!r} is not one")
        self.branches = {new if name == old else name: tip for name, tip in self.branches.items()}
        if self.branch == old:
            self.branch = new
        self._record(Renamed(old, new))

    def _tip_of(self, branch: str) -> Node | None:
        if branch not in self.branches:
            raise InputError(f"there is no branch {branch!r}. The branches are: {', '.join(self.branches)}")
        return self.branches[branch]

    def _record(self, change: Change) -> None:
        self.changes.append(change)
        for observer in self.observers:
            observer()


def thread_ends(tip: Node | None) -> list[Node]:
    """The last step of each thread on the path to `tip`, the latest first."""
    ends: dict[int, Node] = {}
    for node in back_from(tip):
        ends.setdefault(node.state.thread, node)
        if not node.state.left:
            break
    return list(ends.values())


def latest_prompt(tip: Node | None) -> tuple[Node, Prompt] | tuple[None, None]:
    """The last prompt that the user gave on the path to `tip`, with its step."""
    prompts = ((node, node.step) for node in back_from(tip) if isinstance(node.step, Prompt) and node.step.is_users)
    return next(prompts, (None, None))


def command_at(tip: Node | None) -> Command | None:
    """That of the program whose conversation this is."""
    return next((node.step for node in back_from(tip) if isinstance(node.step, Command)), None)


def turns_of(path: list[Node]) -> list[Turn]:
    """Each turn on a path, as it ended, whichever agent took it."""
    turns: dict[int, Turn] = {}
    for node in path:
        if turn := node.state.unsent_turn if decides_call(node.step) else node.state.open_turn:
            turns[id(turn.reply)] = turn
    return list(turns.values())


def replies_of(path: list[Node]) -> list[tuple[Node, Reply]]:
    return [(node, node.step) for node in path if isinstance(node.step, Reply)]


def latest_reply(tip: Node | None) -> tuple[Node, Reply] | tuple[None, None]:
    """The last reply in the thread that ends at `tip`, with its step."""
    thread = (node for node in back_from(tip) if tip and node.state.thread == tip.state.thread)
    return next(((node, node.step) for node in thread if isinstance(node.step, Reply)), (None, None))


def last_answer(tip: Node | None) -> Reply | None:
    """The latest reply that a backend, or the user in its place, really gave."""
    steps = (node.step for node in back_from(tip))
    return next((step for step in steps if isinstance(step, Reply) and step.origin != Origin.HISTORY), None)


def decides_call(step: Step) -> bool:
    return isinstance(step, CallStep)


def shared_length(first: list[Node], second: list[Node]) -> int:
    return sum(one is other for one, other in zip(first, second, strict=False))
