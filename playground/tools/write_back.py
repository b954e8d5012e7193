"""The ways to put a description into Python source, leaving every other byte as it was."""

import ast
import inspect
import json
import re
from collections.abc import Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
_LINES = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")


def rewritings(source: str, line: int, old: str, new: str) -> Iterator[str]:
    """The source with `old` replaced in one place, for each place that it may have come from, the likeliest first.

    `line` is where the tool's function begins, or 0. Only loading the result can tell which place is the right one.
    """
    tree = ast.parse(source)
    function = next((node for node in ast.walk(tree) if isinstance(node, Function) and _begins_at(node, line)), None)
    newline = "\r\n" if "\r\n" in source else "\n"
    if function and (docstring := _docstring_of(function)):
        yield from _with_changed_docstring(source, docstring, old, new, newline)
    elif function and not old:
        yield from _with_new_docstring(source, function, new, newline)
    spelled = [node for node in _spelled_texts(tree) if str(node.value).split() == old.split()]
    for node in sorted(spelled, key=lambda each: abs(each.lineno - line)):
        start, end = _span(source, node)
        yield source[:start] + _quoted(new) + source[end:]


def _begins_at(function: Function, line: int) -> bool:
    return min(node.lineno for node in (function, *function.decorator_list)) <= line <= function.lineno


def _docstring_of(function: Function) -> ast.Constant | None:
    first = function.body[0]
    is_text = (
        isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant) and isinstance(first.value.value, str)
    )
    return first.value if is_text else None  # type: ignore[attr-defined]


def _spelled_texts(tree: ast.AST) -> list[ast.Constant]:
    """Text that is given as a value. A dict's key is left out, since the program looks things up by it."""
    left_out: set[ast.AST | None] = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr):
            left_out.add(node.value)
        elif isinstance(node, ast.JoinedStr | ast.TemplateStr):
            left_out.update(node.values)
        elif isinstance(node, ast.Dict):
            left_out.update(node.keys)
    texts = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [node for node in texts if node not in left_out]


def _span(source: str, node: ast.expr | ast.stmt) -> tuple[int, int]:
    """Where a node starts and ends, in characters. The parser counts columns in UTF-8 bytes."""
    lines = _LINES.findall(source)

    def offset(line: int, column: int) -> int:
        return sum(map(len, lines[: line - 1])) + len(lines[line - 1].encode()[:column].decode())

    return offset(node.lineno, node.col_offset), offset(node.end_lineno or 0, node.end_col_offset or 0)


def _indent_at(source: str, position: int) -> str:
    line = source[source.rfind("\n", 0, position) + 1 : position]
    return line[: len(line) - len(line.lstrip())]


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.replace("\n", "").isprintable() else ascii(text)


def _escaped(text: str, indent: str, newline: str, quote: str = '"') -> str:
    """Text for the inside of a triple-quoted string, which it cannot close."""
    text = text.replace("\\", "\\\\")
    text = re.sub(rf"{quote}(?={quote}|\Z)|\A{quote}", lambda match: f"\\{match[0]}", text)
    text = "".join(each if each.isprintable() or each in "\n\t" else ascii(each)[1:-1] for each in text)
    first, *rest = text.split("\n")
    return newline.join([first, *(indent + each if each else "" for each in rest)])


def _with_new_docstring(source: str, function: Function, text: str, newline: str) -> Iterator[str]:
    first = function.body[0]
    start = _span(source, first)[0]
    indent = _indent_at(source, start)
    if source[: start - len(indent)][-1:] in "\r\n" and not getattr(first, "decorator_list", None):
        yield f'{source[:start]}"""{_escaped(text, indent, newline)}"""{newline}{indent}{source[start:]}'


def _with_changed_docstring(source: str, node: ast.Constant, old: str, new: str, newline: str) -> Iterator[str]:
    """The description may be only the docstring's opening, so only that part is replaced."""
    start, end = _span(source, node)
    literal, value, indent = source[start:end], inspect.cleandoc(str(node.value)), _indent_at(source, start)
    words = re.compile(r"\s+".join(map(re.escape, old.split())))
    if not (found := words.search(value)):
        return
    new += "" if old else "\n\n"
    wanted = value[: found.start()] + new + value[found.end() :]
    opening = re.match(r"\w*(\"\"\"|'''|\"|')", literal)
    assert opening
    candidates = [f'"""{_escaped(wanted, indent, newline)}"""']
    if written := words.search(literal, opening.end()):
        replacement = _escaped(new, indent, newline, opening[1][0]) + ("" if old else indent)
        candidates.insert(0, literal[: written.start()] + replacement + literal[written.end() :])
    # The first keeps the most bytes, but a raw or single-quoted string cannot hold every text.
    yield from [source[:start] + each + source[end:] for each in candidates if _means(each, wanted)][:1]


def _means(literal: str, text: str) -> bool:
    try:
        node = ast.parse(f"({literal})", mode="eval").body
    except SyntaxError:
        return False
    return isinstance(node, ast.Constant) and str(node.value).split() == text.split()
