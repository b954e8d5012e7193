"""How a program's process ended."""

import re
from typing import NamedTuple

from playground.core.wording import clip
from playground.drill.program_output import NODE_EOF_MESSAGE, strip_escapes
from playground.host.secrets import scrub
from playground.proxy.program import UNHANDLED_EXCEPTION

_TRACE = re.compile(
    r"Traceback \(most recent call last\)"  # Python, even in the middle of a line
    r"|^[ \t]+at .*[:(]\S*\d+\)?(?: \{)?$"  # JavaScript and Java
    r"|^goroutine \d|panicked at|Unhandled exception|PHP Fatal|:\d+:in [`']",  # Go, Rust, .NET, PHP and Ruby
    re.MULTILINE,
)
_ERROR_LINE = re.compile(
    r"^[^\w\n]*(?:[\w.$]*(?:Error|Exception)\w*\b.*|[a-z_][\w.]*\.[A-Z]\w+: .*|panic: .*)$", re.MULTILINE
)
_PROGRAMMING_ERROR = re.compile(
    r"^\W*(?:Type|Key|Attribute|Index|Name|UnboundLocal|Reference)Error\b|NullPointerException|panic: runtime error"
)
_END_OF_INPUT = re.compile(r"EOFError|ERR_USE_AFTER_CLOSE|unsettled top-level await|^Aborted!$", re.MULTILINE)
_UNSETTLED_AWAIT = 13  # Node's status when it waits for a line that will never come
_MAX_SCANNED_CHARACTERS = 20_000


class Ending(NamedTuple):
    status: int | None  # None if we stopped it
    output: str
    hung_for: float = 0.0  # seconds, if that is why we stopped it

    @property
    def ran_out_of_input(self) -> bool:
        """An interactive program often ends so, once it has had its last line."""
        return self.status == _UNSETTLED_AWAIT or bool(_END_OF_INPUT.search(self.output[-700:]))

    @property
    def has_node_eof_error(self) -> bool:
        return self.ran_out_of_input and bool(NODE_EOF_MESSAGE.search(self._tail))

    @property
    def has_failed(self) -> bool:
        return bool(self.status) and not self.ran_out_of_input

    @property
    def has_crashed(self) -> bool:
        return self.has_failed and ((self.status or 0) < 0 or bool(_TRACE.search(self._tail)))

    @property
    def has_programming_error(self) -> bool:
        """Whether it was killed by a signal, or crashed with an error that no program raises on purpose."""
        return (self.status or 0) < 0 or bool(_PROGRAMMING_ERROR.search(_find_error_line(self._tail)))

    @property
    def _tail(self) -> str:
        return scrub(strip_escapes(self.output[-_MAX_SCANNED_CHARACTERS:]))

    def describe_failure(self) -> str:
        """Return a predicate such as "crashed: KeyError: 'id'", for a process with a non-zero status."""
        status = self.status or 0
        verb = "crashed" if self.has_crashed else f"exited with {status}"
        verb = f"was ended by signal {-status}" if status < 0 else verb
        detail = (_find_error_line(self._tail) if self.has_crashed else "") or self._tail.strip().rpartition("\n")[2]
        return f"{verb}: {clip(detail, 200)}" if detail.strip() else f"{verb}."

    def find_unhandled_exception(self, start: int) -> str:
        """Return the error that a server or a thread logged as unhandled after the index `start` of the output."""
        if not (match := UNHANDLED_EXCEPTION.search(self.output, start)):
            return ""
        trace = scrub(strip_escapes(self.output[match.start() :][: 5 * _MAX_SCANNED_CHARACTERS]))
        return clip(_find_error_line(trace) or trace.partition("\n")[0], 200)


def _find_error_line(text: str) -> str:
    lines = _ERROR_LINE.findall(text)
    is_python = "Traceback (most recent" in text  # which names the error last, where other runtimes do so first
    return str(lines[-1 if is_python else 0]) if lines else ""
