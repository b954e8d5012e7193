"""Parsing Python as people paste it: indented, shortened with `...`, or with prose around it."""

import ast
import re
import warnings

_LEFT_OUT = re.compile(r"([,{(]\s*+)(?:\.\.\.|…)(?=\s*+(?:[})]|,\s*+(?:[})]|[\"']|\w+=)))")
_GOES_ON = re.compile(r"[\s)\]}#]|$|(?:else|elif|except|finally)\b")
_BYTES_TO_PARSE_AGAIN = 4_000_000
_MOST_ATTEMPTS = 200


def parse_python(source: str) -> tuple[list[ast.stmt], set[int]]:
    """Returns the statements, and the lines that were left out. A fault costs the whole statement that holds it."""
    lines, left_out = source.split("\n"), set[int]()
    for attempt in range(min(3 + _BYTES_TO_PARSE_AGAIN // (len(source) + 1), _MOST_ATTEMPTS)):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n".join(lines)).body, left_out
        except SyntaxError as error:
            if attempt == 0:
                lines = _LEFT_OUT.sub(r"\1**_", source).split("\n")
                continue
            for index in _statement_around(lines, min(error.lineno or 1, len(lines)) - 1):
                left_out |= {index + 1} if lines[index].strip() else set()
                lines[index] = ""
        except ValueError, RecursionError, MemoryError:  # a null byte, or nesting past the parser's own limit
            break
    return [], {number for number, line in enumerate(source.split("\n"), 1) if line.strip()}


def _statement_around(lines: list[str], index: int) -> range:
    first = next((each for each in range(index, 0, -1) if not _GOES_ON.match(lines[each])), 0)
    after = (each for each in range(index + 1, len(lines)) if not _GOES_ON.match(lines[each]))
    return range(first, next(after, len(lines)))
