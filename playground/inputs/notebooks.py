"""Reading a Jupyter notebook: its code cells as one program, and the errors that its outputs hold."""

import ast
import json
import json.scanner
import re
import textwrap
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from json.decoder import scanstring  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from playground.core.values import Json, JsonObject, as_list, as_object, as_text, parse_json
from playground.doctor.evidence import CellLocation
from playground.errors import InputError
from playground.inputs.source import LANGUAGES, Language

NOTEBOOK_SUFFIX = ".ipynb"
_PYTHON_CELL_MAGIC = re.compile(r"%%(?:time|timeit|capture|prun|debug|python3?|(?:write)?file\b.*\.py)\b")
_TIMED_STATEMENT = re.compile(r"^(\s*)%(?:time|timeit|prun)\s+(?!-)")
_IPYTHON_LINE = re.compile(
    r"(\s*)(?:([\w, ]+=)\s*[!%]|[!%?]|[\w.*]+\?\??\s*$|(?:pip|conda|uv|cd|ls|cat|mkdir|rm|env) [^=(])"
)
_PRINTED_ERROR = re.compile(
    r"Traceback \(most|\b[45]\d\d [A-Z_]{7,}\b|^[\w.]*(?:Error|Exception): |MALFORMED_", re.MULTILINE
)
_MAX_OUTPUT_LENGTH = 100_000
_MAX_MAGICS_PER_CELL = 200


class Notebook(NamedTuple):
    language: Language | None  # None for a kernel whose language is not parsed
    cells: list[str]  # the code cells without IPython's syntax, each with its own number of lines
    locations: list[CellLocation]  # of each line of the joined cells
    errors: list[tuple[CellLocation, str]]

    @property
    def code(self) -> str:
        return "\n".join(self.cells)


class _LocatedString(str):
    __slots__ = ("line",)
    line: int


def read_notebook(text: str) -> Notebook:
    if not isinstance(as_object(parse_json(text)).get("cells"), list):
        raise InputError('it is not a notebook of format 4: it has no "cells" list')
    document = _parse_with_lines(text)
    metadata = as_object(document.get("metadata"))
    kernel = as_object(metadata.get("kernelspec")).get("language") or as_object(metadata.get("language_info")).get(
        "name"
    )
    notebook = Notebook(LANGUAGES.get((as_text(kernel) or "python").lower().rstrip("3")), [], [], [])
    for index, cell in enumerate(map(as_object, document["cells"])):
        if cell.get("cell_type") != "code":
            continue
        lines = [*_split_lines(cell.get("source"))] or [("", cell["cell_type"].line)]
        code = "\n".join(line for line, _ in lines)
        notebook.cells.append(_remove_ipython_syntax(code) if notebook.language is Language.PYTHON else code)
        notebook.locations.extend(
            CellLocation(f"/cells/{index}/source/{offset}", file_line) for offset, (_, file_line) in enumerate(lines)
        )
        for output_index, output in enumerate(map(as_object, as_list(cell.get("outputs")))):
            if error := _get_error_text(output):
                location = CellLocation(f"/cells/{index}/outputs/{output_index}", output["output_type"].line)
                notebook.errors.append((location, error[-_MAX_OUTPUT_LENGTH:]))
    return notebook


def _parse_with_lines(text: str) -> JsonObject:
    """Parse valid JSON so that each string value has its `line`. Only the Python scanner takes a `parse_string`."""
    line_ends = [match.start() for match in re.finditer("\n", text)]

    def parse_string(document: str, start: int, strict: bool) -> tuple[str, int]:
        value, end = scanstring(document, start, strict)
        located = _LocatedString(value)
        located.line = bisect_left(line_ends, start) + 1
        return located, end

    decoder: Any = json.JSONDecoder(strict=False)
    decoder.parse_string = parse_string
    decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
    return as_object(decoder.decode(text))


def _list_strings(value: Json) -> list[_LocatedString]:
    """The format stores a text as one string or as a list of them."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, _LocatedString)]


def _split_lines(source: Json) -> Iterator[tuple[str, int]]:
    """Yield each line of a cell's source, with the line of the notebook's file in which it starts."""
    pending, file_line = "", 0
    for string in _list_strings(source):
        file_line = file_line if pending else string.line
        *complete_lines, pending = re.split(r"\r\n?|\n", pending + string)
        for line in complete_lines:
            yield line, file_line
            file_line = string.line
    if pending:
        yield pending, file_line


def _remove_ipython_syntax(code: str) -> str:
    """Replace magics and shell commands. Only a line that the parser rejects is one, so strings are left intact."""
    lines = textwrap.dedent(code).split("\n")
    first = next((index for index, line in enumerate(lines) if line.strip() and not line.startswith("#")), 0)
    if lines[first].startswith("%%"):
        if not _PYTHON_CELL_MAGIC.match(lines[first]):
            return "\n" * (len(lines) - 1)
        lines[first] = ""
    for _ in range(_MAX_MAGICS_PER_CELL):
        error_index = _find_syntax_error(lines)
        if error_index is None:
            break
        # The tokenizer may report a later line, such as one with an apostrophe, or an earlier, unclosed block.
        indexes = (error_index, *range(error_index), *range(error_index + 1, len(lines)))
        found = ((index, match) for index in indexes if (match := _IPYTHON_LINE.match(lines[index])))
        index, match = next(found, (0, None))
        if not match:
            break
        if _TIMED_STATEMENT.match(lines[index]):
            lines[index] = _TIMED_STATEMENT.sub(r"\1", lines[index])
            continue
        last = next((end for end in range(index, len(lines)) if not lines[end].endswith("\\")), len(lines) - 1)
        lines[index : last + 1] = [f"{match[1]}{match[2] or ''}...", *[""] * (last - index)]
    return "\n".join(lines)


def _find_syntax_error(lines: list[str]) -> int | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse("\n".join(lines))
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines)) - 1
    except ValueError, RecursionError, MemoryError:  # the reader of the program names the cell
        return None
    return None


def _get_error_text(output: JsonObject) -> str:
    if output.get("output_type") == "error":
        traceback = "\n".join(_list_strings(output.get("traceback")))
        summary = f"{as_text(output.get('ename'))}: {as_text(output.get('evalue'))}"
        return f"Traceback (most recent call last):\n{traceback}\n{summary}"
    printed = "".join(_list_strings(output.get("text"))) if output.get("output_type") == "stream" else ""
    return printed if _PRINTED_ERROR.search(printed) else ""
