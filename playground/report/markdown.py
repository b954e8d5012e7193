"""A model's Markdown as styled lines. HTML, images and links are shown as the text that they are."""

import io
import re
from functools import lru_cache

lazy from markdown_it import MarkdownIt
lazy from rich.console import Console
lazy from rich.markdown import Markdown
lazy from rich.style import Style

from playground.core.wording import visible
from playground.report.lines import Line

_LONGEST = 100_000  # beyond this, rendering would hold up the screen
_MARKUP = re.compile(r"[*_`|]|^\s*(?:#|[-+>] |\d+\. )", re.MULTILINE)


def has_markup(text: str) -> bool:
    return len(text) <= _LONGEST and bool(_MARKUP.search(text))


@lru_cache(maxsize=256)
def rendered(text: str, width: int) -> list[Line]:
    """No lines if it cannot be shown whole."""
    document = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
    document.parsed = parser.disable(["image", "link", "autolink", "reference", "entity"]).parse(visible(text))
    for token in (child for each in document.parsed for child in each.children or ()):
        token.type = "hardbreak" if token.type == "softbreak" else token.type  # a model means its line breaks
    console, lines = Console(width=width, file=io.StringIO()), list[Line]()
    for segments in console.render_lines(document, pad=False):
        lines.append([(each.text, _named(each.style)) for each in segments if each.text])
    # Rich cuts the cells of a table that is too wide, and then the source says more.
    is_cut = "…" not in text and any("…" in piece for spans in lines for piece, _ in spans)
    return [] if is_cut else lines


def _named(style: Style | None) -> str:
    if style is None:
        return ""
    if style.color and style.bgcolor:
        return "accent"
    if style.bold or style.underline:
        return "strong"
    return "thought" if style.italic else ""
