"""What a program's source does with its values. No variable's name is in it, so a rename cannot change a verdict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from playground.doctor.shown_values import Definition, Fields, Items, Unknown

# A pattern for the functions that only look at what they are given.
ONLY_LOOKS = (
    r"(?:^|\.)(?:print|pprint|len|str|repr|isinstance|log|debug|info|warn\w*|error|dir|Boolean|dumps|stringify)$"
)
OWN_OBJECT = "(object"  # opens the path of an object whose class the source defines
ARGUMENT = "(argument"  # opens the path of an argument whose value is not known
UNREAD_FILE = "(file "  # opens the path of a value from a data file that could not be read
INVALID_FILE = "(invalid file)"  # the callee of such a value's origin, whose `reason` says why the parser raises
REGISTERED = "(registered)"  # the path of the members that code which is not followed may add to a registry


class Loop(NamedTuple):
    item: Any  # what it goes over, or None for a `while`


class Made(NamedTuple):
    """An object, a list, or a call of something that the source does not define."""

    value: Any
    loops: tuple[Loop, ...]
    receiver: Any = None  # of a method


class Use(NamedTuple):
    value: Any
    line: int


class Write(NamedTuple):
    target: Any
    key: str  # nothing, if the value is added to a list
    value: Any
    line: int
    is_joined: bool = False  # with `+=`


class Comparison(NamedTuple):
    """The whole test of an `if` or a `while`."""

    left: Any
    right: Any
    line: int
    ends_if_equal: bool  # the loop or the function
    reads_so_far: int  # how many of the program's reads come before what it may skip


@dataclass
class Program:
    made: list[Made] = field(default_factory=list)
    reads: list[Use] = field(default_factory=list)  # members of unknown values
    firsts: list[Use] = field(default_factory=list)  # items that are taken with `[0]`
    writes: list[Write] = field(default_factory=list)
    comparisons: list[Comparison] = field(default_factory=list)
    given_away: list[Any] = field(default_factory=list)  # what is returned to a caller that is out of sight
    taken_apart: list[Any] = field(default_factory=list)  # declarations whose schema is taken out of them
    fallback_reads: list[Use] = field(default_factory=list)  # those of `reads` that are in an exception handler
    definitions: list[Definition] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)

    def add(self, other: Program) -> None:
        earlier = len(self.reads)
        other.comparisons = [each._replace(reads_so_far=each.reads_so_far + earlier) for each in other.comparisons]
        for name, facts in vars(other).items():
            getattr(self, name).extend(facts)


def path_of(value: Any) -> str:
    if isinstance(value, Unknown):
        return value.name
    return f"{value.callee}()" if isinstance(value, Fields) and value.callee else ""


def options_of(value: Any) -> tuple[Any, ...]:
    return value.options if isinstance(value, Unknown) and value.options else (value,)


def within(value: Any, stops_at: Callable[[Any], object] = lambda value: False) -> Iterator[Any]:
    """The value, and all that it holds or was made from."""
    waiting, seen = [value], set()
    while waiting:
        each = waiting.pop()
        if id(each) in seen or not isinstance(each, Unknown | Fields | Items):
            continue
        seen.add(id(each))
        yield each
        if stops_at(each):
            continue
        if isinstance(each, Unknown):
            waiting += (*each.options, each.origin)
        else:
            waiting += (*each.values(), *each.arguments) if isinstance(each, Fields) else each
