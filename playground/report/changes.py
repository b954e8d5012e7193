"""Colouring a word diff."""

import re

from playground.report.lines import Line

_MARKS = re.compile(r"(\[-|-\]|\{\+|\+\})")


def coloured(texts: list[str]) -> list[Line]:
    """The lines of a word diff, with a change keeping its colour where it wraps."""
    lines, style = [], ""
    for text in texts:
        spans = []
        for piece in _MARKS.split(text):
            style = {"[-": "error", "{+": "ok"}.get(piece, style)
            spans.append((piece, style))
            style = "" if piece in ("-]", "+}") else style
        lines.append(spans)
    return lines
