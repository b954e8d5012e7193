"""The value of an expression in the user's source, where that is certain without running any of their code."""

from __future__ import annotations

import ast
import collections
import enum
import inspect
import os
import re
import sys
import textwrap
import types
from typing import Any

from .found import is_a
from .lazy_imports import IMPORT_ERRORS, is_lazy, is_project_import, resolve_name
from .mappings import DICT_TYPES
from .project_modules import is_project_file, tracker

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
UNREAD: Any = object()

_BUILTINS = {"list": list, **{kind.__name__: kind for kind in DICT_TYPES}}
_PURE = (*DICT_TYPES, list, tuple, textwrap.dedent, inspect.cleandoc)
_PURE_METHODS: dict[type, tuple[str, ...]] = {
    str: ("strip", "lstrip", "rstrip", "join"),
    **dict.fromkeys(DICT_TYPES, ("values", "get")),
}
_CHANGING_METHODS = ("append", "extend", "insert", "remove", "pop", "update", "setdefault", "clear")


class _Unread(Exception):
    pass


class LazyImportError(BaseException):
    """A lazy import that a request needs has failed. It is not an Exception, so that it ends the load."""


class Scope:
    """A function's variables, or a module's. A variable is certain if one plain assignment sets it."""

    def __init__(self, node: ast.AST, parent: Scope | None = None, module: types.ModuleType | None = None) -> None:
        self._parent, self._globals = parent, vars(module) if module else {}
        self._module: Scope = parent._module if parent else self
        # The import has run a module's top level, but not its `__main__` block or its functions.
        later = [node] if parent else [each for each in ast.iter_child_nodes(node) if _runs_later(each)]
        own = [node] if parent else [each for each in later if is_main_block(each)]
        inside = [each for statement in own for each in ast.walk(statement)]
        self._writes = collections.Counter(name for each in inside if each is not node for name in _written_by(each))
        self._assigned = {
            target.id: each.value
            for each in inside
            if isinstance(each, (ast.Assign, ast.AnnAssign)) and each.value
            for target in (each.targets if isinstance(each, ast.Assign) else [each.target])
            if isinstance(target, ast.Name) and self._writes[target.id] == 1 and target.id not in self._globals
        }
        may_run = [each for statement in later for each in ast.walk(statement)]
        self._changed = {name for each in may_run for name in (*_changed_by(each), *self._handed_on(each))}
        self._loads_variables = any(isinstance(each, ast.Call) and _loads_another_env_file(each) for each in may_run)

    def _handed_on(self, node: ast.AST) -> list[str]:
        """A list or a dict that is given to one of the project's functions may come back changed."""
        if not isinstance(node, ast.Call) or not isinstance(node.func, ast.Name):
            return []
        function = self._module._globals.get(node.func.id)
        is_project_function = type(function) is types.FunctionType and is_project_file(function.__code__.co_filename)
        if not is_project_function and not is_project_import(function):
            return []
        given = [
            each.id for each in (*node.args, *(each.value for each in node.keywords)) if isinstance(each, ast.Name)
        ]
        return [name for name in given if isinstance(self._assigned.get(name), (ast.List, ast.Dict, ast.Call))]

    def follow(self, node: ast.expr) -> tuple[ast.expr, Scope]:
        """The expression that a variable was given, if that is certain, with the scope that it stands in."""
        if isinstance(node, ast.Name) and node.id not in self._changed:
            if node.id in self._assigned:
                return self._assigned[node.id], self
            if self._parent and node.id not in self._writes:
                return self._parent.follow(node)
        return node, self

    def is_changed_later(self, node: ast.AST) -> bool:
        return any(self._assigned.get(name) is node for name in self._changed)

    def value(self, node: ast.expr) -> Any:
        try:
            return self._value(node)
        except Exception:  # noqa: BLE001 - whatever cannot be worked out here is left to the program
            return UNREAD

    def _value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant):
            return node.value
        if isinstance(node, ast.Name):
            return self._variable(node.id)
        if isinstance(node, (ast.List, ast.Tuple)):
            return self._items(node.elts)
        if isinstance(node, ast.Dict):
            return self._entries([(key and self._value(key), value) for key, value in zip(node.keys, node.values)])
        if isinstance(node, ast.Attribute):
            return _attribute(self._value(node.value), node.attr)
        if isinstance(node, ast.Subscript):
            owner, key = self._value(node.value), self._value(node.slice)
            return (
                os.environ[self._model_variable(key)]
                if owner is os.environ
                else _of_kind(owner, *DICT_TYPES, list)[key]
            )
        if isinstance(node, ast.JoinedStr):
            return "".join(map(self._value, node.values))
        if isinstance(node, ast.FormattedValue) and node.conversion == -1 and not node.format_spec:
            return str(_of_kind(self._value(node.value), str, int, float))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            return _of_kind(self._value(node.left), str, list) + _of_kind(self._value(node.right), str, list)
        if not isinstance(node, ast.Call):
            raise _Unread
        function = self._value(node.func)
        if function is os.getenv or (type(function) is types.MethodType and function == os.environ.get):
            name, *default = self._items([*node.args, *(each.value for each in node.keywords)])
            return os.getenv(self._model_variable(name), *default)
        if _is_harmless(function):
            keywords = self._entries([(each.arg, each.value) for each in node.keywords])
            # Any other argument, such as a generator, could run the user's code when it is read.
            arguments = [
                _of_kind(each, str, list, tuple, *DICT_TYPES, type({}.values())) for each in self._items(node.args)
            ]
            return function(*arguments, **keywords)
        raise _Unread

    def _model_variable(self, name: str) -> str:
        """Only a model's name is taken from the environment. Any other value may be a secret, and would be saved."""
        if not re.search("(?i)model(_?name|_?id)?$", name) or self._module._loads_variables:
            raise _Unread
        return name

    def _variable(self, name: str) -> Any:
        if name in self._changed or (name in self._writes and name not in self._assigned):
            raise _Unread
        if name in self._assigned:
            return self._value(self._assigned[name])
        if self._parent:
            return self._parent._variable(name)
        return _resolve_global(self._globals, name) if name in self._globals else _BUILTINS[name]

    def _items(self, nodes: list[ast.expr]) -> list[Any]:
        return [
            item
            for node in nodes
            for item in (
                _of_kind(self._value(node.value), list, tuple) if isinstance(node, ast.Starred) else [self._value(node)]
            )
        ]

    def _entries(self, pairs: list[tuple[Any, ast.expr]]) -> dict[Any, Any]:
        """A key of None stands for `**`."""
        entries: dict[Any, Any] = {}
        for key, node in pairs:
            entries.update(_of_kind(self._value(node), *DICT_TYPES) if key is None else {key: self._value(node)})
        return entries


def is_main_block(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and "'__main__'" in ast.dump(node.test)


def _written_by(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        return [node.id]
    if isinstance(node, ast.arg):
        return [node.arg]
    if isinstance(node, ast.alias):
        return []
    # A definition, an exception handler, a type parameter or a capture pattern of `match`.
    name = getattr(node, "name", None) or getattr(node, "rest", None)
    return [name] if isinstance(name, str) else []


def _runs_later(statement: ast.AST) -> bool:
    return is_main_block(statement) or isinstance(statement, (*FUNCTIONS, ast.ClassDef))


def _loads_another_env_file(call: ast.Call) -> bool:
    return "load_dotenv" in ast.dump(call.func) and bool(call.args or call.keywords)


def _changed_by(node: ast.AST) -> list[str]:
    """The variables that it changes from afar or in place, as by `global`, `tools.append(x)` or `config.tools = x`."""
    if isinstance(node, (ast.Global, ast.Nonlocal)):
        return node.names
    if not isinstance(node, (ast.Attribute, ast.Subscript)):
        return []
    if isinstance(node.ctx, ast.Load) and getattr(node, "attr", "") not in _CHANGING_METHODS:
        return []
    owner = node.value
    while isinstance(owner, (ast.Attribute, ast.Subscript)):
        owner = owner.value
    return [owner.id] if isinstance(owner, ast.Name) else []


def _of_kind(value: Any, *kinds: type) -> Any:
    """Exactly these kinds, since a subclass may have code of its own."""
    if type(value) not in kinds:
        raise _Unread
    return value


def _resolve_global(namespace: dict[str, Any], name: str) -> Any:
    """A project module that fails to import is a load error, as with an eager import. A library may be optional."""
    is_required = is_project_import(namespace[name])
    try:
        return resolve_name(namespace, name)
    except IMPORT_ERRORS as error:
        raise (LazyImportError if is_required else _Unread) from error


def _import_submodule(package: types.ModuleType, name: str) -> Any:
    """After `lazy import package.module`, it is reading the attribute that imports the submodule."""
    try:
        with tracker.track_imports():
            return getattr(package, name)
    except IMPORT_ERRORS as error:
        is_required = any(map(is_project_file, getattr(package, "__path__", ())))
        raise (LazyImportError if is_required else _Unread) from error


def _attribute(owner: Any, name: str) -> Any:
    if type(owner) is types.ModuleType and is_lazy(vars(owner).get(name)):
        return _resolve_global(vars(owner), name)
    is_missing = type(owner) is types.ModuleType and name not in vars(owner)
    if is_missing and f"{owner.__name__}.{name}" in getattr(sys, "lazy_modules", ()):
        return _import_submodule(owner, name)
    if issubclass(type(owner), enum.EnumMeta):
        return owner[name]
    found = inspect.getattr_static(owner, name)
    if type(found) is types.FunctionType or type(owner) in _PURE_METHODS:
        return getattr(owner, name)
    if hasattr(type(found), "__get__"):  # a property would run
        raise _Unread
    return found


def _is_harmless(function: Any) -> bool:
    """It goes by types alone, since even asking a lazy proxy for its name would run the user's code."""
    kind = type(function)
    if kind is types.BuiltinMethodType:
        return function.__name__ in _PURE_METHODS.get(type(function.__self__), ())
    if kind is types.MethodType:
        is_langchains = function.__module__.startswith("langchain")
        is_binding = is_langchains and function.__name__ == "bind_tools"
        return is_binding and is_a(function.__self__, "langchain_core", "BaseChatModel")
    if issubclass(kind, type) and function.__module__ in ("google.genai.types", "langchain_core.messages.system"):
        return True
    return any(function is each for each in _PURE)
