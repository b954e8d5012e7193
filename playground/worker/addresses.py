"""How a program would import a tool, so that an export can be written without running any code."""

from __future__ import annotations

import collections
import inspect
import sys
import types
from collections.abc import Iterator
from typing import Any

from .found import Found, is_a, plain_function
from .mappings import DICT_TYPES
from .project_modules import is_project_file

# A module's name, a variable in it, and then attributes, [index] and [key]. The source's own module has no name.
Address = list[Any]

_DEEPEST = 7
_MOST_OBJECTS = 20_000


class Addresses:
    def __init__(self, module: types.ModuleType | None) -> None:
        self._module = module
        self._known: dict[int, Address] = {}
        self._walk = self._objects()  # taken only as far as it is needed

    def usage_of(self, tool: Found) -> dict[str, Any]:
        if tool.needs_its_graph:
            return {}
        function = plain_function(tool.function)
        usage: dict[str, Any] = {}
        if tool.target is not None and (address := self._find(tool.target)):
            usage = {"address": address, "framework": tool.framework}
        elif tool.function is not None and (address := self._find(tool.function)):
            usage = {"address": address}
        if usage and function and is_project_file(function.__code__.co_filename):
            usage["defined"] = [self._name(sys.modules.get(function.__module__)), *function.__qualname__.split(".")]
        if usage and tool.deps and (address := self._find(tool.deps)):
            usage["deps"] = address
        if usage and tool.supplied:
            usage["supplied"] = {slot: self._written(each.recipe) for slot, each in tool.supplied.items()}
        return usage

    def _written(self, recipe: dict[str, Any]) -> dict[str, Any]:
        """With an address in place of each class, and no name for the source's own module."""
        written = dict(recipe)
        if "class" in recipe:
            written["class"] = self._find(recipe["class"])
        if "address" in recipe:
            written["address"] = [self._name(sys.modules.get(recipe["address"][0])), *recipe["address"][1:]]
        if "entries" in recipe:
            written["entries"] = {key: self._written(each) for key, each in recipe["entries"].items()}
            written["base"] = recipe.get("base") and self._written(recipe["base"])
        return written

    def _name(self, module: types.ModuleType | None) -> str:
        return "" if module is None or module is self._module else module.__name__

    def _find(self, value: Any) -> Address | None:
        if inspect.ismethod(value):
            owner = self._find(value.__self__)
            return [*owner, value.__name__] if owner else None
        # Where it is defined, if it can be had there: importing that module alone does least.
        origin = (
            value if isinstance(value, type) else plain_function(value) or plain_function(getattr(value, "func", None))
        )
        home = sys.modules.get(getattr(origin, "__module__", ""))
        if home and home.__name__ != "__main__":
            for name, held in vars(home).items():
                if held is value:
                    return [self._name(home), name]
        if id(value) not in self._known:
            for each, address in self._walk:
                self._known[id(each)] = address
                if each is value:
                    break
        return self._known.get(id(value))

    def _objects(self) -> Iterator[tuple[Any, Address]]:
        """The project's variables and what they hold, nearest first."""
        files = {each: vars(each).get("__file__") for each in list(sys.modules.values()) if inspect.ismodule(each)}
        modules = [
            each for each, file in files.items() if file and is_project_file(file) and each.__name__ != "__main__"
        ]
        modules = [self._module, *modules] if self._module else []
        waiting = collections.deque(
            (value, [self._name(module), name])
            for module in modules
            for name, value in vars(module).items()
            if not name.startswith("__")
        )
        seen: set[int] = set()
        while waiting and len(seen) < _MOST_OBJECTS:
            value, address = waiting.popleft()
            if id(value) not in seen:
                seen.add(id(value))
                yield value, address
                if len(address) <= _DEEPEST:
                    waiting.extend((item, [*address, step]) for step, item in _members(value))


def _members(value: Any) -> list[tuple[Any, Any]]:
    kind = type(value)
    if kind in (list, tuple):
        return [([index], item) for index, item in enumerate(value[:1000])]
    if kind in DICT_TYPES:
        return [([key], item) for key, item in list(value.items())[:1000] if type(key) is str]
    if issubclass(kind, (type, types.ModuleType, types.FunctionType)):
        return []
    try:
        attributes = object.__getattribute__(value, "__dict__")  # a lazy proxy must not be woken
    except AttributeError:
        return []
    if is_a(value, "langgraph", "ToolNode"):  # it keeps its tools behind a property
        return [("tools_by_name", value.tools_by_name)]
    return [(name, item) for name, item in attributes.items() if name.isidentifier() and not name.startswith("_")]
