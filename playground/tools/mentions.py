"""The places in one file that may define a tool of a given name."""

import ast
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_NAME_KEYS = ("name", "name_override", "tool_name", "toolName", "id")
_NEARBY_LINES = 6


class Mention(NamedTuple):
    line: int
    text: str  # the whole definition
    has_docstring: bool = False
    alias: str = ""  # the variable that it only refers to, as in `{ get_weather: weatherTool }`


def in_python(source: str, name: str) -> Iterator[Mention]:
    lines = source.split("\n")
    tree = ast.parse(source)
    parents = {child: parent for parent in ast.walk(tree) for child in ast.iter_child_nodes(parent)}
    for node in ast.walk(tree):
        is_definition = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        owner = node if is_definition and getattr(node, "name", "") == name else _named_by(node, name, parents)
        if isinstance(owner, ast.Call) and owner in getattr(parents[owner], "decorator_list", ()):
            owner = parents[owner]
        if isinstance(owner, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(each.lineno for each in (owner, *owner.decorator_list))
            yield Mention(owner.lineno, "\n".join(lines[first - 1 : owner.end_lineno]), bool(ast.get_docstring(owner)))
        elif isinstance(owner, ast.expr):
            yield Mention(owner.lineno, "\n".join(lines[owner.lineno - 1 : owner.end_lineno]))


def _named_by(node: ast.AST, name: str, parents: dict[ast.AST, ast.AST]) -> ast.AST | None:
    """The dictionary, call or class that this string gives its name to."""
    if not (isinstance(node, ast.Constant) and node.value == name):
        return None
    match parent := parents[node]:
        case ast.Dict() if node in parent.keys:  # a table of tools, by name
            value = parent.values[parent.keys.index(node)]
            return value if isinstance(value, ast.Dict | ast.Call) else None
        case ast.Dict():
            return parent if getattr(parent.keys[parent.values.index(node)], "value", "") in _NAME_KEYS else None
        case ast.keyword(arg=key) if key in _NAME_KEYS:
            return parents[parent]
        case ast.Call(args=[first, *_]) if first is node:
            is_decorator = parent in getattr(parents[parent], "decorator_list", ())
            return parent if is_decorator or len(parent.args) + len(parent.keywords) > 1 else None
        case ast.Assign(targets=[ast.Name(id=key)]) | ast.AnnAssign(target=ast.Name(id=key)) if key in _NAME_KEYS:
            return parents[parent] if isinstance(parents[parent], ast.ClassDef) else None
    return None


def _script_reader(grammar: Callable[[], object]) -> Callable[[str, str], Iterator[Mention]]:
    def in_script(source: str, name: str) -> Iterator[Mention]:
        data = source.encode()
        root = Parser(Language(grammar())).parse(data).root_node
        for found in re.finditer(re.escape(name.encode()), data):
            node = root.named_descendant_for_byte_range(*found.span())
            if node and node.byte_range == found.span() and (owner := _script_owner(node)):
                value = owner.child_by_field_name("value") if owner.type == "pair" else None
                alias = _text(value) if value and value.type == "identifier" and _text(value) != name else ""
                yield Mention(data.count(b"\n", 0, owner.start_byte) + 1, _text(owner), alias=alias)

    return in_script


def _script_owner(word: Node) -> Node | None:
    """What this identifier, or this text of a string, is the name of."""
    is_string = word.type == "string_fragment"
    node = word.parent if is_string else word
    parent = node.parent if node else None
    if parent is None:
        return None
    key = parent.child_by_field_name("key") or parent.child_by_field_name("name")
    if key == node:
        kinds = ("pair", "variable_declarator", "function_declaration", "method_definition", "class_declaration")
        return parent if parent.type in kinds else None
    if is_string and key and _text(key).strip("'\"") in _NAME_KEYS:
        return parent.parent
    is_first_of_several = parent.type == "arguments" and parent.named_child_count > 1 and parent.named_child(0) == node
    return parent.parent if is_string and is_first_of_several else None


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def in_other_text(source: str, name: str) -> Iterator[Mention]:
    """With no parser for it, a line counts if it gives this as a name."""
    lines, naming = source.split("\n"), re.compile(rf"""(?i:name)\W{{1,4}}\s*["']?{re.escape(name)}(?![\w.-])""")
    for number, text in enumerate(lines):
        if naming.search(text):
            yield Mention(number + 1, "\n".join(lines[max(number - 1, 0) : number + _NEARBY_LINES]))


READERS = {
    ".py": in_python,
    **dict.fromkeys((".ts", ".mts", ".cts"), _script_reader(tree_sitter_typescript.language_typescript)),
    **dict.fromkeys((".tsx", ".js", ".jsx", ".mjs", ".cjs"), _script_reader(tree_sitter_typescript.language_tsx)),
    **dict.fromkeys((".json", ".yaml", ".yml", ".go", ".java", ".kt", ".cs", ".rb", ".rs", ".php"), in_other_text),
}
