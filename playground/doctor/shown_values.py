"""Values as a text shows them: each with its line, and perhaps with parts left out."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from playground.dialects.view import Spot, pointer_keys

HIDDEN = "(not shown)"


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value that the text does not show: a variable, an expression, or something that the printer left out.

    In source, its name is the path by which it was reached, as in `google.genai.Client().models`. `[*]` stands for
    each item of a list.
    """

    name: str = ""
    options: tuple[Any, ...] = field(default=(), repr=False, compare=False)  # it is one of these
    origin: Fields | Items | None = field(default=None, repr=False, compare=False)  # where its path starts
    definition: Definition | None = field(default=None, repr=False, compare=False)


@dataclass(eq=False)
class Definition:
    """A function or a class that the source defines."""

    name: str
    line: int
    hints: dict[str, list[Any]]  # for each parameter or field, the types that its hint names, the outermost first
    has_docstring: bool = False
    takes_any_keyword: bool = False
    decorators: tuple[str, ...] = ()
    is_script: bool = False
    is_used: bool = False
    is_entry: bool = False  # a request is sent while it runs


class Fields(dict[str, Any]):
    """An object, or a call with its keyword arguments."""

    def __init__(self, line: int = 0, callee: str = "") -> None:
        super().__init__()
        self.line, self.callee = line, callee
        self.lines: dict[str, int] = {}
        self.arguments: list[Any] = []
        self.is_partial = False  # it is cut off, or has more spread into it

    def put(self, key: str, value: Any, line: int) -> None:
        self[key], self.lines[key] = value, line


class Items(list[Any]):
    def __init__(self, line: int = 0, members: Iterable[Any] = (), *, is_partial: bool = False) -> None:
        super().__init__(members)
        self.line, self.is_partial = line, is_partial


def as_many(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def declarations_in(*tool_lists: Any) -> list[Spot]:
    tools = (tool for each in tool_lists for tool in Spot(each).each())
    return [each for tool in tools for each in tool.get("functionDeclarations").each()]


def line_at(root: Any, where: str) -> int:
    """The line of the deepest place along a JSON Pointer that came from the text, or 0."""
    line = getattr(root, "line", 0)
    for key in pointer_keys(where):
        if isinstance(root, dict) and key in root:
            line, root = getattr(root, "lines", {}).get(key) or line, root[key]
        elif isinstance(root, list) and key.isdigit() and int(key) < len(root):
            root = root[int(key)]
        else:
            break
        line = getattr(root, "line", 0) or line
    return line
