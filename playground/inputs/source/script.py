"""Parsing JavaScript and TypeScript into Python's own syntax tree, so that one reader follows the values of both.

Where Python has no such form, the nearest is borrowed. A declaration is an `AnnAssign`, a block is a `With` that has
no items, a pattern is a `Dict` or a `Tuple`, and a statement may stand where an expression would.
"""

import ast
import codecs
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_CLOSURES = ("arrow_function", "function_expression", "generator_function", "method_definition")
_CASTS = ("await_expression", "as_expression", "satisfies_expression", "non_null_expression")
_WRAPPERS = ("parenthesized_expression", "else_clause", "export_statement")
_NAMES = ("identifier", "this", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_TYPES = ("interface_declaration", "type_alias_declaration", "type_annotation", "type_arguments", "ambient_declaration")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_OPERATORS: dict[str, Any] = {"==": ast.Eq, "===": ast.Eq, "!=": ast.NotEq, "!==": ast.NotEq}
_ADDED = "\0"  # no name in the source has it


@cache
def _languages() -> tuple[Language, ...]:
    """One takes `<Type>value`, and the other JSX."""
    return Language(tree_sitter_typescript.language_typescript()), Language(tree_sitter_typescript.language_tsx())


def syntax_tree(source: str) -> Node:
    data = source.encode(errors="replace")
    plain = Parser(_languages()[0]).parse(data).root_node
    if plain.has_error and not (with_jsx := Parser(_languages()[1]).parse(data).root_node).has_error:
        return with_jsx
    return plain


def parse_script(source: str) -> tuple[list[ast.stmt], set[int]]:
    """Returns the statements, and the lines that were left out."""
    translator, statements = _Translator(), []
    for node in _hoisted(syntax_tree(source)):
        try:
            statements.append(translator.of(node))
        except RecursionError:
            translator.leave_out(node)
    return statements, translator.left_out


def _children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if each.type != "comment"] if node else []


def _hoisted(block: Node) -> list[Node]:
    def is_function(node: Node) -> bool:
        return (node.child_by_field_name("declaration") or node).type in _FUNCTIONS

    return sorted(_children(block), key=lambda each: not is_function(each))


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _string(node: Node) -> str:
    text = _text(node)[1:-1]
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        return codecs.decode(text.encode("latin-1", "backslashreplace"), "unicode_escape") if "\\" in text else text
    return text


def _new(kind: Any, source: Node, **fields: Any) -> Any:
    row, _ = source.start_point
    return kind(**fields, lineno=row + 1)


class _Translator:
    def __init__(self) -> None:
        self.left_out: set[int] = set()

    def leave_out(self, node: Node) -> None:
        (first, _), (last, _) = node.start_point, node.end_point
        self.left_out.update(range(first + 1, last + 2))

    def of(self, node: Node | None) -> Any:
        if node is None or node.type in _TYPES:
            return ast.Pass(lineno=0)
        kind = node.type
        if kind in _NAMES:
            return _new(ast.Name, node, id=_text(node))
        if kind in _CONSTANTS:
            return _new(ast.Constant, node, value=_CONSTANTS[kind])
        if kind == "export_statement" and node.child_by_field_name("value"):
            return _new(
                ast.Assign, node, targets=[_new(ast.Name, node, id="default")], value=self._field(node, "value")
            )
        if kind == "export_statement" and not node.child_by_field_name("declaration"):
            return self._export(node)
        if kind == "expression_statement" and len(_children(node)) == 1:
            return _new(ast.Expr, node, value=self.of(_children(node)[0]))
        if kind in _CASTS or (kind in _WRAPPERS and len(_children(node)) == 1):
            return self.of(next(iter(_children(node)), None))
        if kind in _FUNCTIONS or kind in _CLOSURES:
            return self._function(node, _text(node.child_by_field_name("name")) if kind in _FUNCTIONS else "")
        if kind == "ERROR":
            self.leave_out(node)
        return self._literal(node) or self._expression(node) or self._statement(node) or self._parts(node)

    def _field(self, node: Node, name: str) -> Any:
        return self.of(node.child_by_field_name(name))

    def _parts(self, node: Node) -> Any:
        """Its value is unknown, but what it is made of still runs."""
        return _new(ast.Set, node, elts=[*map(self.of, _children(node))])

    def _literal(self, node: Node) -> Any:
        match node.type:
            case "string":
                return _new(ast.Constant, node, value=_string(node))
            case "template_string" if all(each.type != "template_substitution" for each in node.named_children):
                return _new(ast.Constant, node, value=_string(node))
            case "template_string":
                parts = [
                    self.of(next(iter(_children(part)), None))
                    if part.type == "template_substitution"
                    else _new(ast.Constant, part, value=_text(part))
                    for part in _children(node)
                ]
                return _new(ast.JoinedStr, node, values=parts)
            case "number" if (digits := _text(node)).replace(".", "", 1).isdigit() and len(digits) < 30:
                return _new(ast.Constant, node, value=float(digits) if "." in digits else int(digits))
            case "array" | "array_pattern":
                items = [*map(self.of, _children(node)), *([_new(ast.Constant, node, value=...)] * node.has_error)]
                return _new(ast.List, node, elts=items)
            case "object" | "object_pattern":
                members = [*map(self._member, _children(node)), *([(None, self.of(None))] * node.has_error)]
                return _new(ast.Dict, node, keys=[key for key, _ in members], values=[value for _, value in members])
            case "spread_element" | "rest_pattern":
                return _new(ast.Starred, node, value=self.of(next(iter(_children(node)), None)))
            case _:
                return None

    def _member(self, node: Node) -> tuple[Any, Any]:
        if node.type == "object_assignment_pattern":
            node = node.child_by_field_name("left") or node
        key = node if node.type in _NAMES else node.child_by_field_name("key") or node.child_by_field_name("name")
        value = self.of(node.child_by_field_name("value") or node)
        if key is None:
            return None, value.value if isinstance(value, ast.Starred) else value
        is_plain = key.type not in ("string", "computed_property_name")
        return _new(ast.Constant, key, value=_text(key)) if is_plain else self.of(key), value

    def _expression(self, node: Node) -> Any:
        match node.type:
            case "member_expression":
                name = _text(node.child_by_field_name("property"))
                return _new(ast.Attribute, node, value=self._field(node, "object"), attr=name)
            case "subscript_expression":
                return _new(ast.Subscript, node, value=self._field(node, "object"), slice=self._field(node, "index"))
            case "call_expression" | "new_expression":
                callee = self.of(node.child_by_field_name("function") or node.child_by_field_name("constructor"))
                arguments = [*map(self.of, _children(node.child_by_field_name("arguments")))]
                return _new(ast.Call, node, func=callee, args=arguments, keywords=[])
            case "ternary_expression":
                test, body, other = (self._field(node, each) for each in ("condition", "consequence", "alternative"))
                return _new(ast.IfExp, node, test=test, body=body, orelse=other)
            case "binary_expression":
                return self._operation(node, self._field(node, "left"), self._field(node, "right"))
            case "assignment_expression":
                return _new(ast.Assign, node, targets=[self._field(node, "left")], value=self._field(node, "right"))
            case "augmented_assignment_expression":
                left, right = self._field(node, "left"), self._field(node, "right")
                if _text(node.child_by_field_name("operator")) == "+=":
                    return _new(ast.AugAssign, node, target=left, op=ast.Add(), value=right)
                return _new(
                    ast.Assign, node, targets=[left], value=_new(ast.BoolOp, node, op=ast.Or(), values=[left, right])
                )
            case "assignment_pattern":
                return self._field(node, "left")
            case "unary_expression" if _text(node.child_by_field_name("operator")) == "delete":
                return _new(ast.Delete, node, targets=[self._field(node, "argument")])
            case "yield_expression":
                return _new(ast.Yield, node, value=self.of(next(iter(_children(node)), None)))
            case _:
                return None

    def _operation(self, node: Node, left: Any, right: Any) -> Any:
        operator = _text(node.child_by_field_name("operator"))
        if operator in _OPERATORS:
            return _new(ast.Compare, node, left=left, ops=[_OPERATORS[operator]()], comparators=[right])
        if operator in ("||", "??", "&&"):
            return _new(ast.BoolOp, node, op=ast.And() if operator == "&&" else ast.Or(), values=[left, right])
        return _new(ast.BinOp, node, left=left, op=ast.Add() if operator == "+" else ast.Sub(), right=right)

    def _statement(self, node: Node) -> Any:
        match node.type:
            case "statement_block":
                return _new(ast.With, node, items=[], body=[*map(self.of, _hoisted(node))])
            case "variable_declarator" | "public_field_definition":
                return self._declaration(node)
            case "if_statement":
                test, body, other = (self._field(node, each) for each in ("condition", "consequence", "alternative"))
                return _new(ast.If, node, test=test, body=[body], orelse=[other])
            case "switch_case" | "switch_default" | "catch_clause":
                return _new(ast.If, node, test=self.of(None), body=[self._parts(node)], orelse=[])
            case "for_in_statement":
                target, over, body = (self._field(node, each) for each in ("left", "right", "body"))
                is_over_keys = _text(node.child_by_field_name("operator")) == "in"
                over = _new(ast.Set, node, elts=[over]) if is_over_keys else over
                loop = _new(ast.For, node, target=target, iter=over, body=[body], orelse=[])
                return _new(ast.With, node, items=[], body=[loop])
            case "for_statement" | "while_statement" | "do_statement":
                body = [self._field(node, "body"), self._field(node, "increment")]
                loop = _new(ast.While, node, test=self._field(node, "condition"), body=body, orelse=[])
                return _new(ast.With, node, items=[], body=[self._field(node, "initializer"), loop])
            case "update_expression":
                return _new(ast.Assign, node, targets=[self._field(node, "argument")], value=self.of(None))
            case "return_statement":
                return _new(ast.Return, node, value=self.of(next(iter(_children(node)), None)))
            case "break_statement":
                return _new(ast.Break, node)
            case "import_statement":
                return self._import(node)
            case "class_declaration" | "class" | "abstract_class_declaration":
                return self._class(node)
            case _:
                return None

    def _declaration(self, node: Node) -> Any:
        name, given = node.child_by_field_name("name"), node.child_by_field_name("value")
        target = _new(ast.Name, node, id=_text(name)) if node.type == "public_field_definition" else self.of(name)
        value = self.of(given) if given else _new(ast.Constant, node, value=None)
        if node.parent and node.parent.type == "variable_declaration":  # a `var` outlives its block
            return _new(ast.Assign, node, targets=[target], value=value)
        return _new(ast.AnnAssign, node, target=target, annotation=self.of(None), value=value, simple=1)

    def _function(self, node: Node, name: str) -> Any:
        alone = node.child_by_field_name("parameter")
        listed = _children(node.child_by_field_name("parameters"))
        patterns = [alone] if alone else [each.child_by_field_name("pattern") for each in listed]
        parameters = [ast.arg(f"{_ADDED}{number}") for number in range(len(patterns))]
        body = [
            _new(
                ast.AnnAssign,
                node,
                target=self.of(pattern),
                annotation=self.of(None),
                value=_new(ast.Name, node, id=each.arg),
                simple=1,
            )
            for pattern, each in zip(patterns, parameters, strict=True)
        ]
        rest = self._field(node, "body")
        body.append(rest if isinstance(rest, ast.With) else _new(ast.Return, node, value=rest))
        arguments = ast.arguments(posonlyargs=[], args=parameters, kwonlyargs=[], kw_defaults=[], defaults=[])
        last_row, _ = node.end_point
        return _new(
            ast.FunctionDef, node, name=name, args=arguments, body=body, decorator_list=[], end_lineno=last_row + 1
        )

    def _class(self, node: Node) -> Any:
        body = []
        for member in _children(node.child_by_field_name("body")):
            name = _text(member.child_by_field_name("name"))
            is_method = member.type == "method_definition"
            body.append(
                self._function(member, "__init__" if name == "constructor" else name) if is_method else self.of(member)
            )
        name = _text(node.child_by_field_name("name"))
        return _new(ast.ClassDef, node, name=name, bases=[], keywords=[], body=body, decorator_list=[])

    def _export(self, node: Node) -> Any:
        """`export { a as b }` is an assignment, and with `from` it is an import."""
        aliases: list[ast.alias] = []
        for clause in _children(node):
            if clause.type == "namespace_export":
                aliases += (ast.alias("default", _text(name)) for name in _children(clause))
            for specifier in _children(clause) if clause.type == "export_clause" else ():
                name, alias = (_text(specifier.child_by_field_name(field)) for field in ("name", "alias"))
                aliases.append(ast.alias(name, alias or name))
        if source := node.child_by_field_name("source"):
            return _new(ast.ImportFrom, node, module=_text(source)[1:-1], names=aliases or [ast.alias("*")], level=0)
        assignments = [
            _new(
                ast.Assign,
                node,
                targets=[_new(ast.Name, node, id=alias.asname)],
                value=_new(ast.Name, node, id=alias.name),
            )
            for alias in aliases
        ]
        return _new(ast.Set, node, elts=assignments) if aliases else self._parts(node)

    def _import(self, node: Node) -> Any:
        names, waiting = [], [each for each in _children(node) if each.type == "import_clause"]
        while waiting:
            each = waiting.pop()
            if each.type == "import_specifier":
                alias = _text(each.child_by_field_name("alias"))
                names.append(ast.alias(_text(each.child_by_field_name("name")), alias or None))
            elif each.type == "identifier":
                names.append(ast.alias("default", _text(each)))
            else:
                waiting += _children(each)
        module = _text(node.child_by_field_name("source"))[1:-1]
        return _new(ast.ImportFrom, node, module=module, names=names, level=0)
