"""Classifies the lines that a program printed after a faulty response."""

import re
from typing import NamedTuple

from playground.drill.calls import UNKNOWN_TOOL
from playground.drill.error_terms import ERROR_TERMS
from playground.drill.program_output import extract_words, find_new_lines, strip_eof_error, strip_library_notices

_LEVEL = r"(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|CRITICAL)"
_LIBRARY_LOGGER = (
    r"(?<![\w.])(?:httpx\d?|httpcore\d?|urllib3|aiohttp|grpc|absl|openai|LiteLLM|google[._](?:genai|adk|auth|api_core)"
    r"|langchain\w*|langgraph|pydantic_ai|mcp)(?:\.[a-z_]\w*)*"
)
_LIBRARY_LOG = re.compile(
    rf"\b{_LEVEL}[ :|\[\]-]+{_LIBRARY_LOGGER}(?: *[:|\]]| +-|  )|{_LIBRARY_LOGGER}[ :|\[\]-]+{_LEVEL}\b"
    # These are printed without the logger's name too.
    r"|HTTP Request: [A-Z]+ http|AFC (?:is enabled|remote call)|LiteLLM\.Info:|Give Feedback / Get Help:"
)
_DIAGNOSTIC_LOG = re.compile(r"^[\W\dTZ]*(?:[\w.]+\W+)?(?:TRACE|DEBUG|INFO)\b|\"level\": ?\"(?i:trace|debug|info)\"")
# What a runtime says when code reads a field that the response lacks.
_MISSING_VALUE_ERROR = re.compile(
    r"'NoneType'|\bNoneType found|(?:list|tuple) index out of range|Cannot (?:read propert|destructure property)"
    r"|(?:undefined|null|\.(?:candidates|parts|choices)) is not (?:iterable|an object)"
    r"|Cannot convert undefined or null|nil pointer dereference|NullPointerException"
    r"|(?:^|: |KeyError\()'(?:candidates|content|parts|text|choices)'\)?$"
)
# These name a response's fault, whereas ERROR_TERMS also fit an exception handler that knows nothing about it.
_RESPONSE_FAULT_TERMS = re.compile(
    r"(?i)blocked|block.?reason|safety|prohibited|content.filter|malformed|max.tokens|truncated|incomplete|cut off"
    r"|\bempty|\bno (?:\w+ )?(?:answer|repl|respons|candidate|content|text|output)|rate.?limit|quota|exhausted"
    r"|overload|high demand|too many"
)
_FAILURE_TERMS = re.compile(
    r"(?i)\bsorry|apolog|went wrong|problem|try again|\bretry|\bg[ai]ve up|giving up|unexpected|\bbusy|timed out"
    r"|\b(?:limit|maximum|exceeded|aborted|interrupted|refused)\b|\bmax\b|\b(?:could|did)(?: not|n['\u2019]t)"
)
_WORD = re.compile(r"\w+")


class OutputLines(NamedTuple):
    """The lines that the program does not print after valid responses. Libraries' log lines are in none of these."""

    fault_reports: list[str]
    coding_errors: list[str]  # empty if another line names the response's fault
    unrecognized: list[str]  # unrelated output, or a report in terms that playground does not know


def classify_output(output: str, known_words: set[str], http_status: int) -> OutputLines:
    """`known_words` are printed after valid responses too. `http_status` is that of the faulty response."""
    lines = strip_library_notices(strip_eof_error(output)).splitlines()
    lines = [line for line in lines if not has_library_log(line)]
    new_lines = [line for line in lines if _is_new(line.replace(UNKNOWN_TOOL, ""), known_words, http_status)]
    coding_errors = [line for line in new_lines if _MISSING_VALUE_ERROR.search(line.rstrip())]
    messages = [line for line in new_lines if not _DIAGNOSTIC_LOG.search(line)]
    if any(_has_new_term(line, _RESPONSE_FAULT_TERMS, known_words) for line in messages if line not in coding_errors):
        coding_errors = []
    reports = [line for line in messages if _reports_fault(line, known_words, http_status)]
    return OutputLines(reports, coding_errors, [line for line in new_lines if line not in reports])


def has_library_log(text: str) -> bool:
    return bool(_LIBRARY_LOG.search(text))


def _is_new(line: str, known_words: set[str], http_status: int) -> bool:
    """`find_new_lines` ignores a bare label, which in another language may be the word for an error."""
    has_foreign_word = any(not word.isascii() for word in extract_words(line) - known_words)
    return bool(find_new_lines(line, known_words)) or has_foreign_word or _reports_fault(line, known_words, http_status)


def _reports_fault(line: str, known_words: set[str], http_status: int) -> bool:
    if http_status != 200 and re.search(rf"(?<![\w.,:-]){http_status}(?![\w-]|[.,:]\d)", line):
        return True
    return any(
        _has_new_term(line, terms, known_words) for terms in (ERROR_TERMS, _RESPONSE_FAULT_TERMS, _FAILURE_TERMS)
    )


def _has_new_term(line: str, terms: re.Pattern[str], known_words: set[str]) -> bool:
    """A term that the program always prints, as in "errors: 0", does not report this fault."""
    line = line.replace(UNKNOWN_TOOL, "")
    words = list(_WORD.finditer(line))
    for match in terms.finditer(line):
        overlapping = (word[0] for word in words if word.start() < match.end() and word.end() > match.start())
        if extract_words(" ".join(overlapping)) - known_words:
            return True
    return False
