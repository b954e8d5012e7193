"""Styled text as plain values. Whoever draws it makes control characters visible; nothing is ever markup."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from playground.core.values import Json

# A style is one of: strong, muted, accent, ok, warn, error, thought, selected, or none.
type Span = tuple[str, str]
type Line = list[Span]


class Code(NamedTuple):
    """One line of source, to be highlighted."""

    text: str
    language: str


Item = Line | Code
BLANK: Line = []


def line(*parts: str | Span) -> Line:
    return [(part, "") if isinstance(part, str) else part for part in parts]


def plain(item: Item) -> str:
    return item.text if isinstance(item, Code) else "".join(text for text, _ in item)


def cut(spans: Line, start: int, end: int) -> Line:
    """The characters from `start` to `end`."""
    kept, position = [], 0
    for text, style in spans:
        if position < end and position + len(text) > start:
            kept.append((text[max(start - position, 0) : end - position], style))
        position += len(text)
    return kept


def heading(text: str) -> Iterator[Item]:
    yield BLANK
    yield line((text, "accent"))


def paragraphs(text: str, style: str = "") -> Iterator[Item]:
    return (line((each, style)) for each in text.split("\n"))


def code(text: str, language: str) -> Iterator[Item]:
    return (Code(each, language) for each in text.rstrip("\n").split("\n"))


def json_code(value: Json) -> Iterator[Item]:
    """Indented JSON, made only as fast as it is read."""
    pending = ""
    for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
        if "\n" in piece:
            *whole, pending = (pending + piece).split("\n")
            yield from (Code(each, "json") for each in whole)
        else:
            pending += piece
    yield Code(pending, "json")


def line_of(indented: list[str], keys: list[str]) -> int:
    """Which line of indented JSON the keys of a pointer lead to, as far as they can be followed."""
    found = 0
    for depth, key in enumerate(keys, 1):
        indent, in_list, position = "  " * depth, indented[found].endswith("["), 0
        for number in range(found + 1, len(indented)):
            text = indented[number]
            if not text.startswith(indent):
                return found
            if text[len(indent)] not in " ]}":
                if str(position) == key if in_list else text.startswith(indent + json.dumps(key, ensure_ascii=False)):
                    found = number
                    break
                position += 1
    return found


def table(rows: Iterable[Sequence[str | Span]]) -> Iterator[Item]:
    cells = [line(*row) for row in rows]
    widths = [max(len(row[column][0]) for row in cells) for column in range(len(cells[0]) - 1)] if cells else []
    for row in cells:
        yield [(text.ljust(width + 2), style) for (text, style), width in zip(row, widths, strict=False)] + row[-1:]


def bar(share: float, width: int = 20) -> Span:
    filled = round(share * width)
    return "█" * filled + "·" * (width - filled), "accent"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.0%}"


def seconds(value: float | None) -> str:
    return "-" if value is None else f"{value:.1f} s" if value >= 1 else f"{value * 1000:.0f} ms"
