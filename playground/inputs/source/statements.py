"""Going through a program's statements, with what can be known in place of its real values. Nothing is run."""

import ast
import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from playground.doctor.evidence import SENDS
from playground.doctor.program import ONLY_LOOKS, OWN_OBJECT, Comparison, Program, Write, options_of, path_of
from playground.doctor.shown_values import Definition, Fields, Items, Unknown
from playground.inputs.source import values
from playground.inputs.source.calls import Function
from playground.inputs.source.imports import Imports
from playground.inputs.source.project_files import ProjectFiles
from playground.inputs.source.registries import find_side_effect_imports
from playground.inputs.source.scopes import Scope
from playground.inputs.source.values import UNKNOWN, is_declaration_table

_THIS = "this"
_MAX_ALIAS_DEPTH = 3


def follow(statements: list[ast.stmt], is_script: bool, files: ProjectFiles) -> tuple[Program, set[int]]:
    """Returns the facts, and the first line of each statement that nests too deeply to be followed."""
    reader = _Statements(is_script, files)
    if not files.is_large(1) and not files.is_package_index():  # either would import too many modules
        reader.eager_imports = find_side_effect_imports(statements)
    for statement in statements:
        reader.guarded(partial(reader.visit, statement), statement.lineno)
    return reader.with_uncalled_functions(), reader.too_deep


class _Statements(Imports):
    def __init__(self, is_script: bool, files: ProjectFiles) -> None:
        super().__init__(is_script, files)
        self.too_deep: set[int] = set()
        self._is_second_round = False
        self._aliases: dict[int, tuple[Unknown, ast.expr, Scope]] = {}  # by the id of a `type` statement's value

    def guarded(self, work: Callable[[], object], line: int) -> None:
        try:
            work()
        except RecursionError:
            self.too_deep.add(line)

    def with_uncalled_functions(self) -> Program:
        """A handler or an exported function is called from elsewhere. One that turns out to be a helper is dropped."""
        whole, alone = self.program, []
        while self.uncalled:  # it fills again with the functions inside them
            self.uncalled.reverse()  # a caller usually stands after its helpers
            callers_first, self.uncalled = sorted(self.uncalled, key=_rank), []
            for function in (each for each in callers_first if each.node not in self.runs):
                if not self.files.is_relevant(function.node, is_called=False):
                    continue
                self.program = Program()
                self.guarded(partial(self.branches.run_maybe, partial(self._run_alone, function)), function.node.lineno)
                alone.append((function.node, self.program))
        for node, program in alone:
            if self.runs[node] == 1:
                whole.add(program)
        return whole

    def _run_alone(self, function: Function) -> None:
        returned = self.run(function, None)
        self.program.given_away.append(returned)
        function.definition.is_entry = self._has_sent(since=0)

    def _has_sent(self, since: int) -> bool:
        return any(SENDS.search(getattr(each.value, "callee", "")) for each in self.program.made[since:])

    def _all(self, statements: Sequence[ast.AST]) -> None:
        for statement in statements:
            self.visit(statement)

    def visit_Expr(self, node: ast.Expr) -> Any:
        """A call that is out of sight, and whose value is not wanted, may change a schema in place."""
        value = self.visit(node.value)
        is_unseen = (
            isinstance(value, Fields) and value.callee and not re.search(f"{ONLY_LOOKS}|{SENDS.pattern}", value.callee)
        )
        for each in value.arguments if is_unseen else ():
            if isinstance(each, Fields) and "properties" in each:
                values.forget(each)
        return value

    def visit_Match(self, node: ast.Match) -> None:
        subject = self.visit(node.subject)
        for case in node.cases:
            self.branches.run_maybe(partial(self._visit_case, case, subject))

    def _visit_case(self, case: ast.match_case, subject: Any) -> None:
        self._bind_pattern(case.pattern, subject)
        self._all([case.guard, *case.body] if case.guard else case.body)

    def _bind_pattern(self, pattern: ast.pattern, value: Any) -> None:
        """Assign the names that `pattern` captures from `value`."""
        name = getattr(pattern, "name", None) or getattr(pattern, "rest", None)
        if name:
            captured = values.beyond(value, "") if isinstance(pattern, ast.MatchMapping) else value
            self.assign(ast.Name(name, ast.Store()), captured)
        children: list[tuple[ast.pattern, Any]] = []
        match pattern:
            case ast.MatchAs(pattern=ast.pattern() as child):
                children = [(child, value)]
            case ast.MatchOr():
                children = [(child, value) for child in pattern.patterns]
            case ast.MatchSequence():
                item = values.item(value)
                children = [(child, value if isinstance(child, ast.MatchStar) else item) for child in pattern.patterns]
            case ast.MatchMapping():
                members = (self.take(value, self.visit(key), pattern.lineno) for key in pattern.keys)
                children = [*zip(pattern.patterns, members, strict=True)]
            case ast.MatchClass():
                members = (self.take(value, key, pattern.lineno) for key in pattern.kwd_attrs)
                children = [(child, UNKNOWN) for child in pattern.patterns]
                children += zip(pattern.kwd_patterns, members, strict=True)
            case _:
                pass
        for child, child_value in children:
            self._bind_pattern(child, child_value)

    def visit_TypeAlias(self, node: ast.TypeAlias) -> None:
        """The alias's value is evaluated lazily, so it is read only when a hint uses the alias."""
        alias = Unknown(node.name.id)
        self._aliases[id(alias)] = alias, node.value, self.scope
        self.assign(node.name, alias, declares=True)

    def visit_Assign(self, node: ast.Assign) -> Any:
        value = self.visit(node.value)
        for target in node.targets:
            self.assign(target, value)
        return value

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self.assign(node.target, self.visit(node.value), declares=True)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        before, value = self.visit(node.target), self.visit(node.value)
        if isinstance(node.target, ast.Attribute | ast.Subscript):
            self.program.writes.append(Write(before, str(self.key_of(node.target)), value, node.lineno, is_joined=True))
        if any(isinstance(each, Items) for each in (*options_of(before), value)):
            for added in options_of(values.item(value)):
                self.add(before, added, node.lineno)
        else:
            self.assign(node.target, self.combined(before, node.op, value, node.lineno))

    def visit_Delete(self, node: ast.Delete) -> None:
        for target in node.targets:
            if isinstance(target, ast.Attribute | ast.Subscript) and not isinstance(
                holder := self.visit(target.value), Items
            ):
                values.forget(holder)

    def visit_If(self, node: ast.If) -> None:
        if (outcome := self._evaluate_list_test(node.test)) is not None:
            self._all(node.body if outcome else node.orelse)
            return
        compared = self._test(node.test)
        compared = None if _only_maps_value(node.body) else compared

        def body() -> None:
            self._all(node.body)
            self._note(compared, node, ends=_ends(node.body) and isinstance(compared and compared[0], ast.Eq))

        self.branches.run_one_of(body, partial(self._all, node.orelse))

    def _evaluate_list_test(self, test: ast.expr) -> bool | None:
        """Return the outcome of `isinstance(name, list)` or its negation, if `name` is known to be a list."""
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return None if (outcome := self._evaluate_list_test(operand)) is None else not outcome
            case ast.Call(func=ast.Name(id="isinstance"), args=[ast.Name() as name, ast.Name(id="list")]):
                return isinstance(self.visit(name), Items) or None
            case _:
                return None

    def _test(self, test: ast.expr) -> tuple[ast.cmpop, Any, Any] | None:
        if isinstance(test, ast.Compare) and len(test.ops) == 1:
            return test.ops[0], self.visit(test.left), self.visit(test.comparators[0])
        self.visit(test)
        return None

    def _note(self, compared: tuple[ast.cmpop, Any, Any] | None, node: ast.stmt, ends: bool) -> None:
        if compared:
            self.program.comparisons.append(Comparison(*compared[1:], node.lineno, ends, len(self.program.reads)))

    def visit_While(self, node: ast.While) -> None:
        compared = self._test(node.test)
        self._note(compared, node, ends=isinstance(compared and compared[0], ast.NotEq))
        self._loop(None, node)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        iterable = self.visit(node.iter)
        for item in self.items_to_follow(iterable) if is_declaration_table(iterable) else [values.item(iterable)]:
            self.assign(node.target, item, declares=True)
            self._loop(item, node)

    visit_AsyncFor = visit_For

    def _loop(self, item: Any, node: ast.While | ast.For | ast.AsyncFor) -> None:
        """What one round leaves behind may be sent in the next, so a loop that sends is gone through twice."""
        made_before = len(self.program.made)
        self.looping(item, partial(self._all, node.body))
        if not self._is_second_round and self._has_sent(since=made_before):
            self._is_second_round = True
            try:
                self.looping(item, partial(self._all, node.body))
            finally:
                self._is_second_round = False
        self._all(node.orelse)

    def visit_With(self, node: ast.With | ast.AsyncWith) -> None:
        for each in node.items:
            value = self.visit(each.context_expr)
            if each.optional_vars:
                self.assign(each.optional_vars, value)
        scope = self.scope if node.items else self.branches.new_scope(self.scope, is_block=True)
        self.inside(scope, partial(self._all, node.body))

    visit_AsyncWith = visit_With

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        read_count = len(self.program.reads)
        self.branches.run_maybe(partial(self._all, node.body))
        self.program.fallback_reads += self.program.reads[read_count:]

    def visit_Return(self, node: ast.Return | ast.Yield) -> Any:
        value = self.visit(node.value) if node.value else None
        if not self.running:
            self.program.given_away.append(value)
        else:
            function = self.running[-1]
            (function.yielded if isinstance(node, ast.Yield) else function.returned).append(value)
        return UNKNOWN

    visit_Yield = visit_Return

    def visit_Global(self, node: ast.Global | ast.Nonlocal) -> None:
        self.scope.function.outer_names.update(node.names)

    visit_Nonlocal = visit_Global

    def visit_Lambda(self, node: ast.Lambda) -> Any:
        body: list[ast.stmt] = [ast.Return(node.body, lineno=node.lineno)]
        return self.visit(
            ast.FunctionDef("", node.args, body, [], None, lineno=node.lineno, end_lineno=node.end_lineno)
        )

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Any:
        decorator_values = [*map(self.visit, node.decorator_list)]
        decorators = tuple(path_of(value).removesuffix("()") for value in decorator_values)
        takes_self = self.class_instance is not None and not self.is_script and "staticmethod" not in decorators
        parameters = (*node.args.posonlyargs, *node.args.args, *node.args.kwonlyargs)[takes_self:]
        hints = {each.arg: self._hint(each.annotation) for each in parameters}
        definition = Definition(
            node.name,
            node.lineno,
            hints,
            bool(ast.get_docstring(node, clean=False)),
            bool(node.args.kwarg),
            decorators,
            self.is_script,
        )
        is_method = self.class_instance is not None  # it does not see the names in its class
        function = Function(
            definition,
            node,
            (self.scope.parent or self.scope) if is_method else self.scope,
            self.class_instance if takes_self else None,
        )
        self.functions[definition] = function
        self.program.definitions.append(definition)
        self.uncalled.append(function)
        value = Unknown(node.name, definition=definition)
        for decorator in reversed(decorator_values):
            self.apply_registering_decorator(decorator, value, node.lineno)
        if node.name:
            self.assign(ast.Name(node.name, ast.Store()), value, declares=True)
        return value

    visit_AsyncFunctionDef = visit_FunctionDef

    def _hint(self, annotation: ast.expr | None, expanding: tuple[int, ...] = ()) -> list[Any]:
        """Return the types that `annotation` names, with the value of each `type` alias in place of its name."""
        if annotation and self.files.is_large(annotation.lineno):  # each import would cost a module
            if self.class_instance is not None:
                return [UNKNOWN]
            names = (node for node in ast.walk(annotation) if isinstance(node, ast.Name | ast.Attribute))
            return [*map(self._get_unresolved_type, names)] or [UNKNOWN]
        hints: list[Any] = []
        for node in ast.walk(annotation) if annotation else ():
            if not isinstance(node, ast.Name | ast.Attribute | ast.Constant):
                continue
            value = self.visit(node)
            if id(value) not in self._aliases or id(value) in expanding or len(expanding) > _MAX_ALIAS_DEPTH:
                hints.append(value)
                continue
            _, alias_value, scope = self._aliases[id(value)]
            outer, self.scope = self.scope, scope
            try:
                hints += self._hint(alias_value, (*expanding, id(value))) or [value]
            finally:
                self.scope = outer
        return hints

    def _get_unresolved_type(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Attribute):
            return values.member(self._get_unresolved_type(node.value), node.attr)
        if not isinstance(node, ast.Name):
            return UNKNOWN
        scope = self.scope.holder_of(node.id)
        return scope.names[node.id] if scope else Unknown(node.id)

    def visit_ClassDef(self, node: ast.ClassDef) -> Any:
        instance = Fields(node.lineno, f"{OWN_OBJECT} {id(node)})")
        instance.is_partial, self.instances[id(instance)] = True, instance
        fields = (each for each in node.body if isinstance(each, ast.AnnAssign) and isinstance(each.target, ast.Name))
        hints = {ast.unparse(each.target): self._hint(each.annotation) for each in fields}
        instance.arguments.append(Unknown(definition=Definition(node.name, node.lineno, hints)))
        self.assign(ast.Name(node.name, ast.Store()), instance, declares=True)
        scope = self.branches.new_scope(
            self.branches.new_scope(self.scope, {_THIS: instance} if self.is_script else {})
        )
        outer, self.class_instance = self.class_instance, instance
        try:
            self.inside(scope, partial(self._all, node.body))
        finally:
            self.class_instance = outer
        for name, value in scope.names.items():
            instance.put(name, value, node.lineno)
        return instance


def _ends(body: Sequence[ast.AST]) -> bool:
    last = body[-1] if body else None
    # A bare `return` is a helper's early way out.
    is_answer = isinstance(last, ast.Return) and not isinstance(last.value, ast.Pass | None)
    return _ends(last.body) if isinstance(last, ast.With) else isinstance(last, ast.Break) or is_answer


def _only_maps_value(body: Sequence[ast.AST]) -> bool:
    """Return whether `body` only returns or assigns an enum member or a one-word string, as a lookup table would."""
    match body:
        case [ast.With(items=[], body=block)]:
            return _only_maps_value(block)
        case [ast.Return(value=value) | ast.Assign(value=value) | ast.Expr(value=ast.Assign(value=value))]:
            is_word = isinstance(value, ast.Constant) and isinstance(value.value, str) and " " not in value.value
            return is_word or (isinstance(value, ast.Attribute) and value.attr[:1].isupper())
        case _:
            return False


def _rank(function: Function) -> tuple[bool, bool]:
    """A method needs what its constructor sets."""
    is_method = function.instance is not None or _THIS in function.scope.names
    return is_method, function.node.name != "__init__"
