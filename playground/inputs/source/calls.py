"""Following calls: into the source's own functions and classes, and through the language's common helpers."""

import ast
import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from playground.doctor.program import ARGUMENT, options_of, path_of
from playground.doctor.shown_values import Definition, Fields, Items, Unknown
from playground.inputs.source import values
from playground.inputs.source.expressions import Expressions
from playground.inputs.source.file_paths import (
    ACCEPTS_EXTENDED_JSON,
    PARSES_DATA,
    PATH_METHODS,
    Receivers,
    evaluate_data_path,
)
from playground.inputs.source.project_files import ProjectFiles
from playground.inputs.source.registries import find_mutated_containers, mark_as_registries
from playground.inputs.source.scopes import Scope
from playground.inputs.source.values import UNKNOWN, either

_MOST_RUNS = 8  # of one function, so that the work grows only as the source does
_DEEPEST = 8
_GIVES_ITS_ARGUMENT = re.compile(
    r"list|tuple|sorted|reversed|iter|structuredClone|copy\.(?:deep)?copy|Object\.freeze"
    r"|Array\.from|Promise\.(?:all|resolve)|asyncio\.(?:run|create_task|wait_for)|.*\.model_validate"
)
_GIVES_ITS_RECEIVER = ("copy", "slice", "model_dump", "to_dict", "to_json_dict", "toJSON", "flat", "catch")
_CALLS_BACK = ("map", "flatMap", "forEach", "filter", "find", "some", "every")
_REMOVES = ("pop", "popitem", "shift", "clear")


@dataclass(eq=False)
class Function:
    definition: Definition
    node: ast.FunctionDef | ast.AsyncFunctionDef
    scope: Scope
    instance: Fields | None  # which is its first argument
    returned: list[Any] = field(default_factory=list)
    yielded: list[Any] = field(default_factory=list)

    def find_registries(self) -> list[Items | Fields]:
        return find_mutated_containers(self.node, self.scope, self.instance)


class Calls(Expressions, ABC):
    def __init__(self, is_script: bool, files: ProjectFiles) -> None:
        super().__init__(is_script)
        self.files = files
        self._path_receivers: Receivers = {}
        self.functions: dict[Definition, Function] = {}
        self.runs: dict[ast.AST, int] = {}
        self.running: list[Function] = []
        self.instances: dict[int, Fields] = {}  # one stands for a class and all of its objects

    def visit_Call(self, node: ast.Call) -> Any:
        call, receiver = Fields(node.lineno), None
        if isinstance(node.func, ast.Attribute):
            receiver = self.visit(node.func.value)
            callee = self.read(receiver, node.func.attr, node.lineno)
            if node.func.attr in PATH_METHODS:
                self._path_receivers[id(call)] = call, receiver
        else:
            callee = self.visit(node.func)
        for each in node.args:
            if isinstance(each, ast.Starred):
                call.arguments.append(values.item(self.visit(each.value)))
                call.is_partial = True
            else:
                call.arguments.append(self.visit(each))
        for keyword in node.keywords:
            if keyword.arg:
                call.put(keyword.arg, self.visit(keyword.value), keyword.lineno)
            else:
                values.merge(call, self.visit(keyword.value))
        if isinstance(node.func, ast.Attribute) and not any(map(self._is_own, options_of(callee))):
            found = self._method(receiver, node.func.attr, call)
            if found is not NotImplemented:
                return found
        return self.call(callee, call, receiver)

    @abstractmethod
    def import_module(self, name: str, line: int) -> Any: ...

    def _is_own(self, callee: Any) -> bool:
        return id(callee) in self.instances or (isinstance(callee, Unknown) and callee.definition in self.functions)

    def call(self, callee: Any, call: Fields, receiver: Any = None) -> Any:
        if own := [*filter(self._is_own, options_of(callee))]:
            return either(self._call_own(each, call) for each in own)
        call.callee = max(map(path_of, options_of(callee)), key=len) or "(unknown)"
        found = self._helper(call)
        return self.made(call, receiver) if found is NotImplemented else found

    def apply_registering_decorator(self, decorator: Any, function: Unknown, line: int) -> None:
        """Call `decorator` if it adds to a registry. Its return value is assumed to behave as `function` does."""
        own = (
            self.functions.get(decorator.definition)
            if isinstance(decorator, Unknown) and decorator.definition
            else None
        )
        if own and own.find_registries():
            self._called_with(decorator, function, line)

    def _call_own(self, callee: Any, call: Fields) -> Any:
        if isinstance(callee, Unknown) and callee.definition:
            return self.run(self.functions[callee.definition], call)
        if "__init__" in callee:
            self.call(callee["__init__"], call)
        else:
            for key, value in call.items():
                values.change(callee, key, value, call.line)
            callee.arguments += call.arguments
        return callee

    def run(self, function: Function, call: Fields | None) -> Any:
        """With no call, nothing is known of its arguments."""
        node = function.node
        self.runs[node] = self.runs.get(node, 0) + 1
        is_recursive = any(each.node is node for each in self.running)
        is_over_limit = is_recursive or self.runs[node] > _MOST_RUNS or len(self.running) > _DEEPEST
        if call is not None and (is_over_limit or not self.files.is_relevant(node, is_called=True)):
            call.callee = "(not followed)"
            mark_as_registries(filter(values.holds_declaration, function.find_registries()))
            return self.made(call)
        function.returned, function.yielded = [], []
        self.running.append(function)
        try:
            scope = self.branches.new_scope(function.scope, self._arguments(function, call))
            self.inside(scope, lambda: [*map(self.visit, node.body)])
        finally:
            self.running.pop()
        if not function.yielded:
            return either(function.returned or [None])
        return Items(node.lineno, function.yielded, is_partial=True)

    def _arguments(self, function: Function, call: Fields | None) -> dict[str, Any]:
        declared = function.node.args
        positional = [each.arg for each in (*declared.posonlyargs, *declared.args)]
        names = [*positional, *(each.arg for each in (*declared.kwonlyargs, declared.vararg, declared.kwarg) if each)]
        bound: dict[str, Any] = {
            name: Unknown(f"{ARGUMENT} {id(function)} {place})") for place, name in enumerate(names)
        }
        for name, default in zip(reversed(positional), reversed(declared.defaults), strict=False):
            if isinstance(default, ast.Constant) and evaluate_data_path(default.value, {}):
                bound[name] = default.value
        given = [function.instance] if function.instance is not None else []
        if call is not None and not call.is_partial:
            given += call.arguments
            bound |= {key: value for key, value in call.items() if key in bound}
        return bound | dict(zip(positional, given, strict=False))

    def _helper(self, call: Fields) -> Any:
        first, second, *_ = *call.arguments, UNKNOWN, UNKNOWN
        if PARSES_DATA.fullmatch(call.callee) and (path := evaluate_data_path(first, self._path_receivers)):
            return self.files.load_data(path, call.line, is_strict_json=not ACCEPTS_EXTENDED_JSON.search(call.callee))
        match call.callee:
            case "require" | "import" if isinstance(first, str):
                self.program.imports.append(first)
                return self.import_module(first, call.line)
            case "getattr" | "hasattr" if isinstance(second, str):
                return self.read(first, second, call.line)
            case "dict" | "frozendict" if not call.arguments:
                call.callee = ""
                return self.made(call)
            case "dict" | "frozendict" if not call:
                return first
            case "dict" | "frozendict" if isinstance(first, Fields) and not first.callee:
                fields, call.callee = Fields(call.line), ""
                values.merge(fields, first)
                values.merge(fields, call)
                return self.made(fields)
            case "next":
                return values.item(first)
            case "typing.cast":
                return second
            case "asyncio.gather":
                return self._listed(call.arguments, call.line)
            case "enumerate" | "zip":
                row = [UNKNOWN, values.item(first)] if call.callee == "enumerate" else map(values.item, call.arguments)
                return self._listed([Items(call.line, row)], call.line)
            case "asyncio.to_thread" if call.arguments:
                return self.call(call.arguments.pop(0), call)
        return first if _GIVES_ITS_ARGUMENT.fullmatch(call.callee) and call.arguments else NotImplemented

    def _method(self, receiver: Any, name: str, call: Fields) -> Any:
        first = call.arguments[0] if call.arguments else None
        if name in ("append", "push", "unshift", "insert", "splice", "extend"):
            for each in call.arguments[{"insert": 1, "splice": 2}.get(name, 0) :]:
                for added in options_of(values.item(each)) if name == "extend" else [each]:
                    self.add(receiver, added, call.line)
            return None
        if name in ("update", "setdefault") or (name == "assign" and path_of(receiver) == "Object"):
            target = first if name == "assign" else receiver
            for each in (call, *call.arguments):
                for key, value in each.items() if isinstance(each, Fields) else [(None, each)]:
                    self.write(target, key, value, call.line)
            return values.beyond(target, "")
        if name in _REMOVES and not any(isinstance(each, Items) for each in options_of(receiver)):
            found = self.take(receiver, first if isinstance(first, str) else None, call.line)
            values.forget(receiver)
            return found
        if name in _REMOVES:
            return values.item(receiver)
        if name in ("get", "at") and first is not None and not call and len(call.arguments) <= 2:
            return either([self.take(receiver, first, call.line), *call.arguments[1:]])
        mapping = first if path_of(receiver) == "Object" else receiver
        if name == "values" and isinstance(mapping, Fields) and mapping and not mapping.callee:
            return self.made(Items(call.line, [*mapping.values(), *mapping.arguments], is_partial=mapping.is_partial))
        if name == "concat":
            return self.combined(receiver, ast.Add(), self._listed(call.arguments, call.line, flat=True), call.line)
        if name == "then" and self._is_own(first):
            return self._called_with(first, receiver, call.line)
        if name in _CALLS_BACK and call.arguments:
            return self._for_each(receiver, name, first, call.line)
        return receiver if name in _GIVES_ITS_RECEIVER else NotImplemented

    def _for_each(self, receiver: Any, name: str, callback: Any, line: int) -> Any:
        results: list[Any] = []
        for item in self.items_to_follow(receiver):
            self.looping(item, partial(lambda each: results.append(self._called_with(callback, each, line)), item))
        if name in ("map", "flatMap"):
            return self.made(self._listed(results, line, flat=name == "flatMap"))
        return {"filter": receiver, "find": values.item(receiver)}.get(name, UNKNOWN)

    def _called_with(self, callback: Any, argument: Any, line: int) -> Any:
        call = Fields(line)
        call.arguments.append(argument)
        return self.call(callback, call)

    def _listed(self, members: list[Any], line: int, flat: bool = False) -> Items:
        items = Items(line, is_partial=True)
        for each in members:
            items += each if flat and isinstance(each, Items) else [each]
        return items
