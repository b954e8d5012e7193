"""Looking up the names in an annotation, including those that only a type checker would import."""

from __future__ import annotations

import ast
import builtins
import contextlib
import linecache
from collections.abc import Iterator
from typing import Any

from .lazy_imports import IMPORT_ERRORS, resolve_name
from .project_modules import describe_import_error, tracker


class Undeclarable(Exception):
    """A function or a type has no JSON Schema."""


class UnresolvedName(Undeclarable):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"cannot resolve the name {name} in its type hint ({reason})")


def resolve_global(namespace: dict[str, Any], name: str) -> Any:
    """Return the value of `name` for an annotation in the module whose globals are `namespace`."""
    try:
        if name in namespace:
            return resolve_name(namespace, name)
        if hasattr(builtins, name):
            return getattr(builtins, name)
        type_checking = _get_type_checking_scope(namespace)
        with tracker.track_imports():
            type_checking.define_name(name)
        if name in type_checking.variables:
            return resolve_name(type_checking.variables, name)
    except IMPORT_ERRORS as error:
        raise UnresolvedName(name, describe_import_error(error)) from None
    raise UnresolvedName(name, "it is not defined or imported")


class _TypeCheckingScope:
    """Runs single statements of a module's `if TYPE_CHECKING:` blocks, in a copy of its globals.

    The module has finished loading by then, so the import cycles that such a block avoids do no harm.
    """

    def __init__(self, namespace: dict[str, Any]) -> None:
        self.namespace, self.variables = namespace, dict(namespace)
        tree = ast.parse("".join(linecache.getlines(namespace.get("__file__") or "")))
        self._statements = list(find_type_checking_statements(tree))
        self._in_progress: set[str] = set()

    def define_name(self, name: str) -> None:
        if name in self.variables or name in self._in_progress:
            return
        self._in_progress.add(name)
        try:
            statements = [statement for statement in self._statements if name in get_bound_names(statement)]
            for statement in statements:
                self._run_statement(statement)
            for statement in self._statements:
                if name not in self.variables and "*" in get_bound_names(statement):
                    with contextlib.suppress(*IMPORT_ERRORS):
                        self._run_statement(statement)
        finally:
            self._in_progress.remove(name)

    def _run_statement(self, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and not hasattr(builtins, node.id):
                with contextlib.suppress(*IMPORT_ERRORS):  # if the statement needs the name, it raises NameError
                    self.define_name(node.id)
        exec(compile(ast.Module([statement], []), "<hints>", "exec"), self.variables)  # noqa: S102


_scopes: dict[Any, _TypeCheckingScope] = {}  # by module name, so that a class in a block is created only once


def _get_type_checking_scope(namespace: dict[str, Any]) -> _TypeCheckingScope:
    module_name = namespace.get("__name__")
    if module_name not in _scopes or _scopes[module_name].namespace is not namespace:
        _scopes[module_name] = _TypeCheckingScope(namespace)
    return _scopes[module_name]


def find_type_checking_statements(tree: ast.Module) -> Iterator[ast.stmt]:
    """Yield the statements that only a type checker sees, with each import split into one statement per name."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.If) or "TYPE_CHECKING" not in ast.dump(node.test):
            continue
        for statement in node.orelse if isinstance(node.test, ast.UnaryOp) else node.body:
            if isinstance(statement, ast.Import):
                yield from (ast.copy_location(ast.Import([alias]), statement) for alias in statement.names)
            elif isinstance(statement, ast.ImportFrom):
                for alias in statement.names:
                    yield ast.copy_location(ast.ImportFrom(statement.module, [alias], statement.level), statement)
            else:
                yield statement


def get_bound_names(node: ast.AST) -> set[str]:
    if isinstance(node, ast.alias):
        return {node.asname or node.name.partition(".")[0]}
    if isinstance(node, (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)):
        return {node.name}
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Store) else set()
    return {name for child in ast.iter_child_nodes(node) for name in get_bound_names(child)}
