"""Small phrases shared by the screen and the commands."""

import difflib
import re
from collections.abc import Collection, Iterable

# Control characters, direction overrides and lone surrogates: a terminal would obey or choke on them.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """For display only. The escapes are JSON's, so a JSON document stays valid and equal."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def clip(text: str, length: int = 80) -> str:
    """One line of at most `length` characters."""
    line = " ".join(text[: length * 4].split())
    return line if len(line) <= length and len(text) <= length * 4 else line[: length - 1] + "…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def size(byte_count: int) -> str:
    if byte_count < 1000:
        return f"{byte_count} B"
    return f"{byte_count / 1e3:.1f} kB" if byte_count < 1e6 else f"{byte_count / 1e6:.1f} MB"


def names(items: Iterable[str], most: int = 12) -> str:
    listed = list(items)
    more = f" and {len(listed) - most} more" if len(listed) > most else ""
    return ", ".join(listed[:most]) + more or "none"


def not_declared(name: str, tools: Collection[str]) -> str:
    return f"{name} is not declared. The tools are: {names(tools)}.{suggestion(name, tools)}"


def suggestion(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:200], [each[:200] for each in known], n=1)
    return f" Did you mean {close[0]}?" if close else ""


def function_name(text: str) -> str:
    """The nearest name that Gemini takes for a function."""
    return re.sub(r"[^A-Za-z0-9_.:-]|^(?=[^A-Za-z_])", "_", text)[:128]


def free_name(name: str, prefix: str, taken: Collection[str]) -> str:
    """The name, or if that is taken, the name behind the prefix."""
    if name in taken:
        name = function_name(f"{prefix}_{name}"[:120])
    while name in taken:
        name += "_"
    return name
