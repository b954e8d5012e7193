"""The value of each kind of expression, and what is noted on the way."""

import ast
from collections.abc import Callable
from typing import Any

from playground.core.sources import DATA_ENDINGS
from playground.doctor.program import Loop, Made, Program, Use, Write, options_of, path_of
from playground.doctor.shown_values import Fields, Items, Unknown
from playground.inputs.source import values
from playground.inputs.source.file_paths import CONCATENATED, JOINED, build_path_value
from playground.inputs.source.scopes import Branches, Scope
from playground.inputs.source.values import UNKNOWN, either

_LONGEST_TEXT = 100_000
_LONGEST_TABLE = 50
_MAX_DECLARATION_ROWS = 600


class Expressions(ast.NodeVisitor):
    def __init__(self, is_script: bool) -> None:
        self.is_script = is_script
        self.program, self.scope, self.branches = Program(), Scope(), Branches()
        self.loops: tuple[Loop, ...] = ()

    def generic_visit(self, node: ast.AST) -> Any:
        for child in ast.iter_child_nodes(node):
            self.visit(child)
        return UNKNOWN

    def resolve_import(self, value: Any) -> Any:
        """Return what `value` stands for, if it is an import that has not been followed yet."""
        return value

    def made(self, value: Any, receiver: Any = None) -> Any:
        self.program.made.append(Made(value, self.loops, receiver))
        return value

    def read(self, value: Any, key: str, line: int) -> Any:
        found = values.member(value, key)
        if key == "parameters":
            self.program.taken_apart += options_of(value)
        self.program.reads += (Use(each, line) for each in options_of(found) if isinstance(each, Unknown))
        return found

    def take(self, value: Any, index: Any, line: int) -> Any:
        if isinstance(index, str):
            return self.read(value, index, line)
        if isinstance(value, Fields) and not value.callee:  # a table, as of functions by their names
            return either([*value.values(), values.beyond(value, "[*]")])
        found = values.item(value, index if isinstance(index, int) else None)
        if index == 0:
            self.program.firsts += (Use(each, line) for each in options_of(found))
        return found

    def add(self, target: Any, value: Any, line: int) -> None:
        for each in options_of(target):
            self.program.writes.append(Write(each, "", value, line))
            if isinstance(each, Items):
                each.append(value)
                each.is_partial = True

    def assign(self, target: ast.AST, value: Any, declares: bool = False) -> None:
        match target:
            case ast.Name(id=name):
                self.branches.bind(self.scope if declares else self._scope_to_assign(name), name, value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for index, each in enumerate(targets):
                    part = value if isinstance(each, ast.Starred) else self.take(value, index, target.lineno)
                    self.assign(each, part, declares)
            case ast.Dict():
                for key, each in zip(target.keys, target.values, strict=True):
                    part = self.take(value, self.visit(key), each.lineno) if key else values.beyond(value, "")
                    self.assign(each, part, declares)
            case ast.Starred():
                self.assign(target.value, value, declares)
            case ast.Attribute() | ast.Subscript():
                self.write(self.visit(target.value), self.key_of(target), value, target.lineno)
            case _:
                pass

    def key_of(self, target: ast.Attribute | ast.Subscript) -> Any:
        return target.attr if isinstance(target, ast.Attribute) else self.visit(target.slice)

    def _scope_to_assign(self, name: str) -> Scope:
        own = self.scope.function
        return (self.scope.holder_of(name) or own) if self.is_script or name in own.outer_names else own

    def write(self, target: Any, key: Any, value: Any, line: int) -> None:
        for each in options_of(target):
            if not isinstance(key, str):
                self.add(each, value, line)
            else:
                self.program.writes.append(Write(each, key, value, line))
            if isinstance(each, Fields) and isinstance(key, str):
                values.change(each, key, value, line)
            elif isinstance(each, Fields):
                values.merge(each, value if isinstance(value, Unknown) else Unknown(origin=value))

    def looping(self, item: Any, body: Callable[[], object]) -> None:
        outer, self.loops = self.loops, (*self.loops, Loop(item))
        try:
            self.branches.run_maybe(body)
        finally:
            self.loops = outer

    def inside(self, scope: Scope, body: Callable[[], object]) -> None:
        outer, self.scope = self.scope, scope
        try:
            body()
        finally:
            self.scope = outer

    def visit_Constant(self, node: ast.Constant) -> Any:
        is_vast = isinstance(node.value, int) and node.value.bit_length() > 64
        return node.value if isinstance(node.value, str | int | float | None) and not is_vast else UNKNOWN

    def visit_Name(self, node: ast.Name) -> Any:
        holder = self.scope.holder_of(node.id)
        value = self.resolve_import(holder.names[node.id]) if holder else Unknown(node.id)
        if isinstance(value, Unknown) and value.definition:
            value.definition.is_used = True
        return value

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        return self.read(self.visit(node.value), node.attr, node.lineno)

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        value, index = self.visit(node.value), self.visit(node.slice)
        if not isinstance(index, str) and not isinstance(node.slice, ast.Constant):
            index = None  # a counter starts at 0, and goes on
        return value if isinstance(node.slice, ast.Slice) else self.take(value, index, node.lineno)

    def visit_Dict(self, node: ast.Dict) -> Any:
        fields = Fields(node.lineno)
        for key, each in zip(node.keys, node.values, strict=True):
            name, value = self.visit(key) if key else None, self.visit(each)
            if key and isinstance(name, str):
                fields.put(name, value, key.lineno)
            else:
                values.merge(fields, Unknown(options=(value, UNKNOWN)) if key else value)
        return self.made(fields)

    def visit_List(self, node: ast.List | ast.Tuple) -> Any:
        items = Items(node.lineno)
        for each in node.elts:
            if isinstance(each, ast.Starred):
                values.extend(items, self.visit(each.value))
            else:
                items.append(self.visit(each))
                items.is_partial = items.is_partial or items[-1] is UNKNOWN
        return self.made(items)

    visit_Tuple = visit_List

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp) -> Any:
        items = Items(node.lineno, is_partial=True)
        self.inside(
            self.branches.new_scope(self.scope, is_block=True), lambda: self._generate(node.generators, node.elt, items)
        )
        return self.made(items)

    visit_GeneratorExp = visit_ListComp

    def _generate(self, clauses: list[ast.comprehension], element: ast.expr, items: Items) -> None:
        if not clauses:
            if isinstance(element, ast.Starred):
                values.extend(items, self.visit(element.value))
            else:
                items.append(self.visit(element))
            return
        for item in self.items_to_follow(self.visit(clauses[0].iter)):
            self.assign(clauses[0].target, item, declares=True)
            for test in clauses[0].ifs:
                self.visit(test)
            self.looping(item, lambda: self._generate(clauses[1:], element, items))

    def items_to_follow(self, listed: Any) -> list[Any]:
        """A short table, as of declarations, is followed row by row. In any other list, one item stands for all."""
        max_rows = _MAX_DECLARATION_ROWS if values.is_declaration_table(listed) else _LONGEST_TABLE
        is_table = isinstance(listed, Items) and not listed.is_partial and 0 < len(listed) <= max_rows
        return [*listed] if is_table and not self.loops else [values.item(listed)]

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        """In `{**mapping for mapping in mappings}`, `key` is the mapping and `value` is None."""
        listed = ast.ListComp(node.value or node.key, node.generators, lineno=node.lineno)
        return values.beyond(self.visit_ListComp(listed), "")

    def visit_SetComp(self, node: ast.SetComp) -> Any:
        return self.visit_ListComp(ast.ListComp(node.elt, node.generators, lineno=node.lineno))

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        options = [*map(self.visit, node.values)]
        return either(options if isinstance(node.op, ast.Or) else [options[-1], None])

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        self.visit(node.test)
        return either([self.visit(node.body), self.visit(node.orelse)])

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        parts = [self.visit(part.value if isinstance(part, ast.FormattedValue) else part) for part in node.values]
        is_data_path = any(isinstance(part, str) and part.endswith(DATA_ENDINGS) for part in parts[-1:])
        return build_path_value(CONCATENATED, parts) if is_data_path else UNKNOWN

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return self.combined(self.visit(node.left), node.op, self.visit(node.right), node.lineno)

    def combined(self, left: Any, operator: ast.operator, right: Any, line: int) -> Any:
        sides = (*options_of(left), *options_of(right))
        if isinstance(operator, ast.Add) and isinstance(left, str) and isinstance(right, str):
            return (left + right)[:_LONGEST_TEXT]
        if isinstance(operator, ast.Div) and (isinstance(right, str) or path_of(right) == CONCATENATED):
            return build_path_value(JOINED, [left, right])
        if isinstance(operator, ast.Add) and isinstance(right, str) and right.endswith(DATA_ENDINGS):
            return build_path_value(CONCATENATED, [left, right])
        if isinstance(operator, ast.Add) and any(isinstance(each, Items) for each in sides):
            items = Items(line)
            values.extend(items, left)
            values.extend(items, right)
            return self.made(items)
        if isinstance(operator, ast.BitOr) and any(isinstance(each, Fields) for each in sides):
            fields = Fields(line)
            values.merge(fields, left)
            values.merge(fields, right)
            return self.made(fields)
        return either([left, right, UNKNOWN]) if isinstance(operator, ast.Add | ast.BitOr) else UNKNOWN

    def visit_Await(self, node: ast.Await) -> Any:
        return self.visit(node.value)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        self.assign(node.target, value := self.visit(node.value))
        return value
