"""Where Continue pauses, and where the proxy holds traffic."""

import re
from typing import NamedTuple

from playground.core.values import Json, compact
from playground.errors import InputError

FORMS = "tool NAME, arg NAME=VALUE, error, finding, finding CAUSE, turn N, request or reply"
_GRAMMAR = re.compile(
    r"(tool) (\S+)|(arg) ([^=\s]+) ?= ?(.+)|(finding)(?: (\S+))?|(turn) (\d{1,9})|(error|request|reply)"
)


class Breakpoint(NamedTuple):
    kind: str
    subject: str = ""
    value: str = ""

    def matches_call(self, name: str, args: Json) -> bool:
        if self.kind == "tool":
            return name == self.subject
        if self.kind != "arg":
            return False
        for key in self.subject.split("."):
            if not isinstance(args, dict) or key not in args:
                return False
            args = args[key]
        return self.value in (args, compact(args))

    def __str__(self) -> str:
        return f"{self.kind} {self.subject}".strip() + (f"={self.value}" if self.value else "")


def parse_breakpoint(text: str) -> Breakpoint:
    match = _GRAMMAR.fullmatch(" ".join(text.split()))
    if not match:
        raise InputError(f"{text!r} is not a breakpoint. Write {FORMS}.")
    return Breakpoint(*filter(None, match.groups()))
