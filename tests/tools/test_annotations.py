"""Deferred annotations, type aliases and generics become schemas."""

import pytest

from tests.support import write

INTEGER, STRING = {"type": "integer"}, {"type": "string"}
HEADER = """
import dataclasses, functools
from datetime import date
from typing import *
import pydantic
if TYPE_CHECKING:
    import not_installed
    from not_installed import Missing
    from models import Absent, Order, LIMIT, Page
    from unused import Unused
    type Orders = list[Order]
"""
MODELS = """
import dataclasses
LIMIT = 9
@dataclasses.dataclass
class Order:
    count: int
@dataclasses.dataclass
class Page[T]:
    items: list[T]
"""
annotation_modes = pytest.mark.parametrize(
    "future", ["", "from __future__ import annotations"], ids=["deferred", "strings"]
)


def make_array(items):
    return {"type": "array", "items": items}


def make_mapping(values):
    return {"type": "object", "additionalProperties": values}


def make_object(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


ORDER = make_object(count=INTEGER)


async def load_tools(toolbox, source):
    write("models.py", MODELS)
    write("unused.py", "open('unused_was_imported', 'w').close()\nclass Unused: ...")
    loaded = await toolbox.load([write("t.py", source)])
    return {tool.name: tool for tool in loaded.tools}, loaded.notes


async def call_tool(toolbox, tool, **args):
    return (await toolbox.run(0, tool, args, 10, False)).response


UNRESOLVED = """
class _Helper:
    field: Missing
    def method(self, value: Missing) -> Missing: ...
@dataclasses.dataclass
class Holder:
    inner: list[Missing]
class Options(TypedDict):
    inner: NotRequired[not_installed.Thing]
class Model(pydantic.BaseModel):
    inner: Missing
type Broken = list[Missing]
def _helper(value: Missing) -> Missing: ...
def _decorate(function):
    return functools.wraps(function)(lambda **args: function(**args))

def returns_missing(count: int) -> Missing: return count
def returns_unused(count: int) -> Unused: return count
def returns_invalid(count: int) -> int[str]: return count
@_decorate
def decorated(count: int) -> Missing: return count
def direct(count: int, value: Missing): ...
def absent(value: Absent | None = None): ...
def typo(value: list[Ordr]): ...
def in_dataclass(value: Holder): ...
def in_typed_dict(value: Options): ...
def in_model(value: Model): ...
def in_alias(value: Broken): ...
def in_metadata(value: Annotated[int, pydantic.Field(le=Missing)]): ...
def in_bound[T: Missing](value: T): ...
"""


@annotation_modes
async def test_an_unresolved_name_affects_only_the_tool_whose_parameter_needs_it(toolbox, tmp_path, future):
    tools, notes = await load_tools(toolbox, future + HEADER + UNRESOLVED)
    assert list(tools) == ["returns_missing", "returns_unused", "returns_invalid", "decorated"]
    for tool in tools.values():
        assert tool.schema == make_object(count=INTEGER)
        assert await call_tool(toolbox, tool, count=2) == {"output": 2}
    expected = {
        "direct": "value: cannot resolve the name Missing",
        "absent": "value: cannot resolve the name Absent",
        "typo": "value: cannot resolve the name Ordr",
        "in_dataclass": "value: inner: cannot resolve the name Missing",
        "in_typed_dict": "value: inner: cannot resolve the name not_installed",
        "in_model": "value: cannot resolve the name Missing",
        "in_alias": "value: cannot resolve the name Missing",
        "in_metadata": "value: cannot resolve the name Missing",
        "in_bound": "value: cannot resolve the name Missing",
    }
    assert [note.partition(" in its type hint")[0] for note in notes] == [
        f"t.py: {name} cannot be declared: {message}" for name, message in expected.items()
    ]
    assert "No module named 'not_installed'" in notes[0]
    assert not (tmp_path / "unused_was_imported").exists()


DEFINITIONS = """
type Many[T] = list[T]
type Table[K, V = int] = dict[K, Many[V]]
type Swapped[A, B] = tuple[B, A]
type Row[*Ts] = tuple[str, *Ts]
type Maybe[T] = T | None
type Later = list[Order]
type Key = int
type Described[T] = Annotated[T, "A value."]
type Wrapped[T] = list[Envelope[T]]
OMITTED = sentinel("OMITTED")
@dataclasses.dataclass
class Box[T = str]:
    item: T
@dataclasses.dataclass
class Boxes[U](Box[list[U]]):
    last: U
class Entry[T](TypedDict):
    value: ReadOnly[T]
class OrderEntry(Entry["Order"]):
    note: ReadOnly[NotRequired[str]]
class Counts(TypedDict, extra_items=int):
    name: str
class Closed(TypedDict, closed=True):
    name: str
class Pair(NamedTuple):
    order: Order
class Envelope[T](pydantic.BaseModel):
    body: T
class Invoice(pydantic.BaseModel):
    order: Order
@dataclasses.dataclass
class Event:
    registry: ClassVar[Missing]
    date: date = None
"""
PAIR = {"type": "array", "prefixItems": [STRING, INTEGER], "minItems": 2, "maxItems": 2}
ORDER_JSON = {"count": 1}
# Each hint has its schema, a JSON argument, and the repr of the value that the function receives.
CASES = {
    "Order": (ORDER, ORDER_JSON, "Order(count=1)"),
    "Orders": (make_array(ORDER), [ORDER_JSON], "[Order(count=1)]"),
    "Later": (make_array(ORDER), [ORDER_JSON], "[Order(count=1)]"),
    "list['Order']": (make_array(ORDER), [ORDER_JSON], "[Order(count=1)]"),
    "Page[int]": (make_object(items=make_array(INTEGER)), {"items": [1]}, "Page(items=[1])"),
    "Annotated[int, pydantic.Field(le=LIMIT)]": (INTEGER | {"maximum": 9}, 1, "1"),
    "Many[int]": (make_array(INTEGER), [1.0], "[1]"),
    "Many": (make_array({}), [1], "[1]"),
    "Many[Many[Order]]": (make_array(make_array(ORDER)), [[ORDER_JSON]], "[[Order(count=1)]]"),
    "Table[str]": (make_mapping(make_array(INTEGER)), {"a": [1]}, "{'a': [1]}"),
    "Table[Key, str]": (make_mapping(make_array(STRING)), {"1": ["a"]}, "{1: ['a']}"),
    "Swapped[int, str]": (PAIR, ["a", 1], "('a', 1)"),
    "Row[int]": (PAIR, ["a", 1], "('a', 1)"),
    "Maybe[int]": ({"anyOf": [INTEGER, {"type": "null"}]}, None, "None"),
    "Described[int]": (INTEGER | {"description": "A value."}, 1, "1"),
    "Wrapped[int]": (make_array(make_object(body=INTEGER)), [{"body": 1}], "[Envelope[int](body=1)]"),
    "Box": (make_object(item=STRING), {"item": "a"}, "Box(item='a')"),
    "Box[Many[int]]": (make_object(item=make_array(INTEGER)), {"item": [1]}, "Box(item=[1])"),
    "Boxes[int]": (
        make_object(item=make_array(INTEGER), last=INTEGER),
        {"item": [], "last": 1},
        "Boxes(item=[], last=1)",
    ),
    "OrderEntry": (
        make_object(value=ORDER, note=STRING) | {"required": ["value"]},
        {"value": ORDER_JSON},
        "{'value': Order(count=1)}",
    ),
    "Counts": (make_object(name=STRING) | make_mapping(INTEGER), {"name": "a", "b": 1.0}, "{'name': 'a', 'b': 1}"),
    "Closed": (make_object(name=STRING) | make_mapping(False), {"name": "a"}, "{'name': 'a'}"),
    "Pair": (make_object(order=ORDER), {"order": ORDER_JSON}, "Pair(order=Order(count=1))"),
    "Invoice": (make_object(order=ORDER), {"order": ORDER_JSON}, "Invoice(order=Order(count=1))"),
    "Event": (
        {"type": "object", "properties": {"date": STRING | {"format": "date"}}},
        {"date": "2027-01-02"},
        "Event(date=datetime.date(2027, 1, 2))",
    ),
    "frozendict[str, int]": (make_mapping(INTEGER), {"a": 1}, "frozendict({'a': 1})"),
    "int | OMITTED": (INTEGER, 1, "1"),
    "Bounded": (INTEGER, 1.0, "1"),
    "Constrained": ({"anyOf": [INTEGER, STRING]}, "a", "'a'"),
}


@annotation_modes
async def test_each_hint_gives_its_schema_and_converts_its_argument(toolbox, future):
    functions = "".join(
        f"def tool_{index}[Bounded: int, Constrained: (int, str)](value: {hint}) -> Missing: return repr(value)\n"
        for index, hint in enumerate(CASES)
    )
    tools, notes = await load_tools(toolbox, future + HEADER + DEFINITIONS + functions)
    assert notes == []
    for (hint, (schema, argument, expected)), tool in zip(CASES.items(), tools.values(), strict=True):
        assert tool.schema == make_object(value=schema), hint
        assert await call_tool(toolbox, tool, value=argument) == {"output": expected}, hint


async def test_each_specialization_of_a_recursive_alias_has_its_own_definition(toolbox):
    source = """
type Tree[T] = T | list[Tree[T]]
type Endless[T] = T | Endless[list[T]]
def walk(numbers: Tree[int], words: Tree[str]): return [numbers, words]
def endless(value: Endless[int]): ...
"""
    tools, (note,) = await load_tools(toolbox, source)
    numbers, words = {"$ref": "#/$defs/Tree"}, {"$ref": "#/$defs/Tree_2"}
    definitions = {"Tree": {"anyOf": [INTEGER, make_array(numbers)]}, "Tree_2": {"anyOf": [STRING, make_array(words)]}}
    assert tools["walk"].schema == make_object(numbers=numbers, words=words) | {"$defs": definitions}
    assert await call_tool(toolbox, tools["walk"], numbers=[1, [2]], words=[["a"]]) == {"output": [[1, [2]], [["a"]]]}
    assert "endless cannot be declared: value: Endless nests more than" in note


async def test_a_frozendict_is_a_valid_default_and_result(toolbox):
    source = "def total(prices=frozendict(tea=2)): return frozendict(prices=prices, rows=[frozendict(a=1)])"
    tools, _ = await load_tools(toolbox, source)
    assert tools["total"].schema["properties"] == {"prices": make_mapping(True) | {"default": {"tea": 2}}}
    assert await call_tool(toolbox, tools["total"]) == {"prices": {"tea": 2}, "rows": [{"a": 1}]}


async def test_a_deferred_annotation_keeps_its_closure_and_its_lambdas(toolbox):
    source = """
def _make_tools():
    type Local = int
    def double(value: Annotated[Local, pydantic.AfterValidator(lambda number: number * 2)]) -> Missing: return value
    return [double]
class _Shop:
    type Day = date
    def date(self, first: date, last: Day) -> Missing: return (last - first).days
def _query(connection: Missing, count: int): return count
TOOLS = [*_make_tools(), _Shop().date, functools.partial(_query, None)]
"""
    tools, notes = await load_tools(toolbox, HEADER + source)
    assert notes == []
    assert await call_tool(toolbox, tools["double"], value=2) == {"output": 4}
    assert await call_tool(toolbox, tools["date"], first="2027-01-01", last="2027-01-03") == {"output": 2}
    assert await call_tool(toolbox, tools["_query"], count=3) == {"output": 3}


async def test_a_bound_or_undeclared_parameter_needs_no_resolvable_hint(toolbox):
    source = """
def query(connection: Missing, count: int) -> Missing: return [connection, count]
def by_hand(count: Missing) -> Missing: return count
TOOLS = [query, {"name": "by_hand", "parameters": {"type": "object", "properties": {"count": {"type": "integer"}}}}]
"""
    toolbox.bound.give({"connection": "main"})
    tools, notes = await load_tools(toolbox, HEADER + source)
    assert notes == []
    assert await call_tool(toolbox, tools["query"], count=1) == {"output": ["main", 1]}
    assert await call_tool(toolbox, tools["by_hand"], count=1) == {"output": 1}
