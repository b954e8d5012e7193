"""Fitting text to the width of a terminal, where emoji and East Asian characters take two cells."""

import textwrap
from functools import cache

from rich.cells import cell_len, chop_cells, set_cell_size
from rich.console import Console
from rich.text import Text

from playground.core.wording import visible
from playground.report.lines import Line, plain
lazy from playground.host.secrets import scrub

GUTTER = 5  # the columns for a cell's number, or a row's mark
INDENT = " " * GUTTER
_FARTHEST_RIGHT = 110  # on a wider screen, the eye would lose the line
_SECRET_MARGIN = 300  # characters past the last visible line, so that a secret which starts on it is seen whole


def wrap(text: str, width: int, most: int | None) -> list[str]:
    if len(text) <= width and text.isascii() and text.isprintable():
        return [text]
    text = visible(scrub(text if most is None else text[: (most + 1) * width + _SECRET_MARGIN])).strip("\n")
    wrapped = (_wrap_paragraph(paragraph, max(width, 8)) or [""] for paragraph in text.split("\n"))
    lines = [each for paragraph in wrapped for each in paragraph]
    if most is None or len(lines) <= most:
        return lines
    return [*lines[: most - 1], set_cell_size(lines[most - 1], width - 2).rstrip() + " …"]


def _wrap_paragraph(paragraph: str, width: int) -> list[str]:
    if cell_len(paragraph) <= len(paragraph):
        return textwrap.wrap(paragraph, width)
    return [each.plain.rstrip() for each in Text(paragraph).wrap(_console(), width)]


@cache
def _console() -> Console:
    return Console()  # rich asks for one, and prints nothing


def clip_cells(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1).rstrip() + "…"


def cut_at_edge(text: str, width: int) -> list[str]:
    """Spaces can matter in a command or a path, so the text is cut at the edge, and not between words."""
    text = scrub(text)  # before a line break makes a secret unrecognizable
    if text.isascii():
        return [text[start : start + width] for start in range(0, len(text), width)]
    return chop_cells(text, width)


def width_of(spans: Line) -> int:
    return cell_len(visible(plain(spans)))


def with_tail(left: Line, tail: Line, width: int) -> Line:
    """One line, with the tail at its right end."""
    gap = min(width, _FARTHEST_RIGHT) - width_of(left) - width_of(tail)
    return [*left, (" " * max(gap, 2), ""), *tail] if tail else left
