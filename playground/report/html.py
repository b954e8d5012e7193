"""Styled lines as HTML. All text is escaped, and the styles are inline, since Jupyter may drop a style sheet."""

import html
from collections.abc import Iterable

from playground.core.wording import visible
from playground.host.secrets import scrub
from playground.report.lines import Line

# Middle tones, which can be read on a light and on a dark page.
_STYLES = {
    "strong": "font-weight:bold",
    "muted": "opacity:.7",
    "thought": "opacity:.7;font-style:italic",
    "accent": "color:#3b82f6",
    "ok": "color:#16a34a",
    "warn": "color:#d97706",
    "error": "color:#ef4444",
}


def escape(text: str) -> str:
    return html.escape(visible(scrub(text)))


def lines_as_html(lines: Iterable[Line]) -> str:
    def span(text: str, style: str) -> str:
        return f'<span style="{_STYLES[style]}">{escape(text)}</span>' if style in _STYLES else escape(text)

    body = "\n".join("".join(span(*each) for each in spans) for spans in lines)
    return f'<pre style="white-space:pre-wrap;line-height:1.4">{body}</pre>'
