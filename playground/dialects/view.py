"""A request in terms that both APIs share, with the place of everything in it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from typing import NamedTuple

from playground.core.kinds import Mode
from playground.core.schema import snake
from playground.core.values import Json, JsonObject, as_list, as_object


class Spot(NamedTuple):
    """A value and its JSON Pointer. What is missing or null has no value and its parent's pointer."""

    value: Json
    where: str = ""

    def __bool__(self) -> bool:
        return self.value is not None

    def get(self, key: str) -> Spot:
        """The child under a camelCase key, in either spelling."""
        value, where = self
        if isinstance(value, dict):
            if (child := value.get(key)) is not None or (child := value.get(key := snake(key))) is not None:
                return _spot((child, f"{where}/{key}"))
        elif value is None:
            return self
        return _spot((None, where))

    def each(self) -> list[Spot]:
        """The items of a list. The API takes a lone object for a list of one."""
        if isinstance(self.value, dict):
            return [self]
        return [_spot((item, f"{self.where}/{index}")) for index, item in enumerate(as_list(self.value))]

    def members(self) -> Iterator[tuple[str, Spot]]:
        for key, value in as_object(self.value).items():
            if value is not None:
                yield key, _spot((value, f"{self.where}/{key.replace('~', '~0').replace('/', '~1')}"))

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""


# A request has thousands of spots, and this takes half the time of a named tuple's own constructor.
_spot: Callable[[tuple[Json, str]], Spot] = partial(tuple.__new__, Spot)
NOWHERE = Spot(None)


def pointer_keys(where: str) -> list[str]:
    return [key.replace("~1", "/").replace("~0", "~") for key in where.split("/")[1:]]


class Stray(NamedTuple):
    """A key that its object does not take."""

    spot: Spot
    key: str
    holder: str
    mistake: str  # borrowed, misplaced, misspelled or unknown
    meant: str  # the right key, or the right object


class PartView(NamedTuple):
    kind: str  # text, thought, call, result, media, empty or other
    spot: Spot
    text: str = ""
    holder: Spot = NOWHERE  # the call or result object
    name: Spot = NOWHERE
    id: Spot = NOWHERE
    payload: Spot = NOWHERE  # arguments, or the result's value
    signature: Spot = NOWHERE


class TurnView(NamedTuple):
    role: str  # as the server reads it: user unless it says otherwise
    spot: Spot
    parts: list[PartView]
    role_spot: Spot = NOWHERE
    parts_spot: Spot = NOWHERE
    span: range = range(0)  # which items of the history it covers
    is_system_input: bool = False  # the developer's instructions or tool changes, in mid-conversation

    def of_kind(self, kind: str) -> list[PartView]:
        return [part for part in self.parts if part.kind == kind]

    @property
    def is_prompt(self) -> bool:
        return self.role != "model" and bool(self.parts) and not (self.is_system_input or self.of_kind("result"))

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.of_kind("text"))


@dataclass(frozen=True)
class Setup:
    """What a request asks for, apart from its history."""

    model: str = ""
    system: str = ""
    declarations: tuple[JsonObject, ...] = ()
    builtins: tuple[str, ...] = ()
    mode: Mode = Mode.AUTO
    allowed: tuple[str, ...] = ()
    thinking: str = ""
    thoughts: bool = False
    max_output: int = 0
    stream: bool = False
    stream_args: bool = False
    stateful: bool = False
    local: bool = False


@dataclass
class RequestView:
    root: Spot
    setup: Setup
    history: Spot
    turns: list[TurnView]
    tools: Spot
    declarations: list[Spot]
    builtins: list[Spot]
    calling_config: Spot
    mode: Spot
    allowed: Spot
    system: Spot
    max_output: Spot
    thinking_level: Spot
    thinking_budget: Spot
    history_start: int = 0  # how many items of `history` are settings, and no turns
    sampling: Spot = NOWHERE  # the object that holds the temperature and the seed
    thoughts: Spot = NOWHERE
    effort: Spot = NOWHERE  # another API's way to set thinking, beside Google's own
    json_output: Spot = NOWHERE
    enum_output: Spot = NOWHERE  # the response is one member of the schema's enum, without quotes
    output_schema: Spot = NOWHERE
    continuation_token: Spot = NOWHERE  # the request resumes a response that reached the per-request output limit
    background: Spot = NOWHERE  # set if the client retrieves the response with a later request
    history_changes_tools: bool = False  # `declarations` depends on the history too
    cache: Spot = NOWHERE
    mixing_allowed: bool = True  # built-in tools may stand beside functions
    continues: bool = False  # earlier turns are at the server
    misplaced: list[Spot] = field(default_factory=list)  # tools where the server does not look
    foreign: list[Spot] = field(default_factory=list)  # another API's fields
    unsupported: list[Spot] = field(default_factory=list)  # this API's own fields, which the Developer API lacks
    strays: list[Stray] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return [declaration.get("name").text for declaration in self.declarations]

    @cached_property
    def parts(self) -> list[PartView]:
        return [part for turn in self.turns for part in turn.parts]

    @cached_property
    def uncalled(self) -> set[str]:
        return set(self.names) - {part.name.text for turn in self.turns for part in turn.of_kind("call")}

    @cached_property
    def current(self) -> list[TurnView]:
        """The turns after the latest prompt."""
        prompts = [index for index, turn in enumerate(self.turns) if turn.is_prompt]
        return self.turns[prompts[-1] + 1 :] if prompts else self.turns

    @cached_property
    def rounds(self) -> int:
        """How often results have been sent since the latest prompt. Results in several turns in a row count once."""
        has_results = (bool(turn.of_kind("result")) for turn in self.current)
        return sum(is_round for is_round, _ in groupby(has_results))

    @cached_property
    def prompt(self) -> str:
        return next((turn.text for turn in reversed(self.turns) if turn.is_prompt), "")
