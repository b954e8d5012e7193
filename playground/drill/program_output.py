"""Analysing and truncating what a program printed."""

import re

from playground.core.wording import visible
from playground.drill.records import ANSWER
from playground.host.secrets import scrub

MAX_OUTPUT_CHARACTERS = 4000
_MAX_TAIL_CHARACTERS = 50_000
_MAX_EXCERPT_LINES, _MAX_LINE_CHARACTERS = 4, 200
_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_PYTHON_EOF_TRACE = re.compile(r"(?s)Traceback \(most recent call last\):(?:(?!Traceback).){0,9000}?\nEOFError[^\n]*")
NODE_EOF_MESSAGE = re.compile(r"Warning: Detected unsettled|node:internal/readline")
_NUMBER_OR_ID = re.compile(r"(?<![\w-])[\w-]*?\d[\w-]*", re.ASCII)
_LABEL = re.compile(r"^[^\w\n]*\w+(?: \w+)?[^\w\n]*?[:>]", re.MULTILINE)
_NULL_WORDS = {"none", "undefined", "null", "nil"}
# Python's `warnings` output, with its source line, and the SDKs' notice on reading `.text` beside a call.
_LIBRARY_NOTICE = re.compile(r"\S{1,300}\.py:\d+: \w*Warning: .*(?:\n  \S.*)?|(?:Warning: )?there are non-text parts.*")
_TRACE_FILLER = re.compile(r"^(?:\s+at \S.*|\s*[~^]+|Node\.js v\d.*)$")
_NODE_ERROR_PROPERTIES = re.compile(r"^ +at .* \{\n(?: .*\n){1,200}\}$", re.MULTILINE)
_PYTHON_TRACE_HEADER = "Traceback (most recent call last):"


def strip_escapes(text: str) -> str:
    return _ESCAPE_SEQUENCE.sub("", text)


def strip_eof_error(text: str) -> str:
    """Return `text` up to the error that a runtime prints when a program reads past the end of its input."""
    tail = scrub(strip_escapes(text[-2 * _MAX_TAIL_CHARACTERS :]))[-_MAX_TAIL_CHARACTERS:]
    return NODE_EOF_MESSAGE.split(_PYTHON_EOF_TRACE.split(tail)[0])[0]


def strip_library_notices(text: str) -> str:
    return _LIBRARY_NOTICE.sub("", text)


def extract_words(text: str) -> set[str]:
    """Numbers and ids are excluded, since they differ from run to run."""
    return set(re.findall(r"[^\W\d_]{2,}", _NUMBER_OR_ID.sub(" ", strip_escapes(text)).lower())) - _NULL_WORDS


def contains_answer(output: str) -> bool:
    return all(word in output.lower() for word in extract_words(ANSWER))


def find_new_lines(text: str, known_words: set[str]) -> list[str]:
    """Return the lines that have a word outside `known_words`. A bare label such as `Assistant:` does not count."""

    def has_content(line: str) -> bool:
        return bool(extract_words(_LABEL.sub("", _LABEL.sub("", line)))) or "error" in line.lower()

    lines = strip_library_notices(strip_eof_error(text)).splitlines()
    return [line for line in lines if has_content(line) and extract_words(line) - known_words]


def _sanitize_output(text: str) -> str:
    """Secrets are redacted before any truncation, since part of a secret would not be recognized."""
    return scrub(strip_escapes(text)).replace("\r\n", "\n").replace("\r", "\n")


def truncate_output(output: str, start: int) -> str:
    """Return `output`, redacted and escaped. If it is too long, keep what follows the index `start`, and the end."""
    text = visible(_sanitize_output(output))
    if len(text) <= MAX_OUTPUT_CHARACTERS:
        return text
    start = min(len(visible(_sanitize_output(output[:start]))), len(text) - MAX_OUTPUT_CHARACTERS)
    half, prefix = MAX_OUTPUT_CHARACTERS // 2, f"[{start:,} characters omitted]\n" if start else ""
    if omitted_count := len(text) - start - MAX_OUTPUT_CHARACTERS:
        return f"{prefix}{text[start : start + half]}\n[{omitted_count:,} characters omitted]\n{text[-half:]}"
    return prefix + text[start:]


def create_excerpt(text: str, startup_output: str = "") -> tuple[str, ...]:
    """Return the last distinct lines of `text`, without stack trace boilerplate.

    Lines that `startup_output` has too, such as an input prompt, are left out unless there are no others.
    """
    startup_lines = {line.strip() for line in _split_lines(startup_output)}
    lines = list(dict.fromkeys(reversed(_split_lines(text))))
    lines = [line for line in lines if line.strip() not in startup_lines] or lines[:1]
    return tuple(_truncate_line(visible(line)) for line in reversed(lines[:_MAX_EXCERPT_LINES]))


def _split_lines(text: str) -> list[str]:
    text = _NODE_ERROR_PROPERTIES.sub("", _sanitize_output(strip_eof_error(text)))
    lines = (line.removesuffix(_PYTHON_TRACE_HEADER).rstrip() for line in text.split("\n"))
    return [line for line in lines if line and not _TRACE_FILLER.match(line)]


def _truncate_line(line: str) -> str:
    return line if len(line) <= _MAX_LINE_CHARACTERS else line[: _MAX_LINE_CHARACTERS - 1] + "…"
