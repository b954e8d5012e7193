"""Recognising a registry: a list or a mapping to which code that is not followed may add tools."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakKeyDictionary

from playground.doctor.program import REGISTERED, options_of
from playground.doctor.shown_values import Fields, Items, Unknown
from playground.inputs.source import values
from playground.inputs.source.scopes import Scope

type FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_ADDING_METHODS = ("append", "push", "unshift", "insert", "extend", "update", "setdefault")
_mutated_paths: WeakKeyDictionary[FunctionNode, list[list[str]]] = WeakKeyDictionary()


def find_mutated_containers(node: FunctionNode, scope: Scope, instance: Fields | None) -> list[Items | Fields]:
    """Return the lists and mappings of the enclosing `scope`, or of a method's `instance`, that `node` adds to."""
    if node not in _mutated_paths:
        _mutated_paths[node] = [*_find_mutated_paths(node)]
    containers: list[Items | Fields] = []
    for name, *attributes in _mutated_paths[node]:
        holder = scope.holder_of(name)
        value = instance if name == "self" else holder and holder.names[name]
        for attribute in attributes:
            value = values.member(value, attribute)
        containers += (option for option in options_of(value) if _is_container(option))
    return containers


def _is_container(value: Any) -> bool:
    return isinstance(value, Items) or (isinstance(value, Fields) and not value.callee)


def _find_mutated_paths(function: FunctionNode) -> Iterator[list[str]]:
    """Yield a path such as `["self", "tools"]` for each container that `function` adds to, unless it is local."""
    targets, local_names, outer_names = list[ast.expr](), set[str](), {"self"}
    for node in ast.walk(function):
        match node:
            case ast.Call(func=ast.Attribute(value=target, attr=method)) if method in _ADDING_METHODS:
                targets.append(target)
            case ast.Assign(targets=[ast.Subscript(value=target)]) | ast.AugAssign(target=target):
                targets.append(target)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)) | ast.arg(arg=name):
                local_names.add(name)
            case ast.Global() | ast.Nonlocal():
                outer_names.update(node.names)
            case _:
                pass
    for target in targets:
        attributes: list[str] = []
        while isinstance(target, ast.Attribute):
            attributes.insert(0, target.attr)
            target = target.value
        if isinstance(target, ast.Name) and (target.id in outer_names or target.id not in local_names):
            yield [target.id, *attributes]


def mark_as_registries(containers: Iterable[Items | Fields]) -> None:
    """Add an unknown member to each container. A copy inherits the member, so it does not count as complete either."""
    for container in containers:
        members = container if isinstance(container, Items) else container.arguments
        if Unknown(REGISTERED) not in members:
            members.append(Unknown(REGISTERED))
            container.is_partial = True


def find_side_effect_imports(statements: list[ast.stmt]) -> set[ast.alias]:
    """Return the top-level imports whose names `statements` never use."""
    used_names = {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}
    imports = (statement for statement in statements if isinstance(statement, ast.Import | ast.ImportFrom))
    aliases = (alias for statement in imports for alias in statement.names)
    return {alias for alias in aliases if (alias.asname or alias.name.partition(".")[0]) not in used_names}
