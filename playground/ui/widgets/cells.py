"""From the reports' styled lines to terminal cells. All text passes through here, and none is read as markup."""

from functools import lru_cache
from typing import Any

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual.app import App
from textual.color import Color
from textual.strip import Strip
from textual.widget import Widget
lazy from pygments.lexers import get_lexer_by_name
lazy from pygments.token import Token

from playground.core.wording import visible
from playground.host.secrets import scrub
from playground.report.lines import Line, cut

_LONGEST_HIGHLIGHTED = 4000
_palettes: dict[str, dict[str, Style]] = {}


def palette(app: App[Any]) -> dict[str, Style]:
    if app.theme not in _palettes:
        variables = app.theme_variables
        accents = ("text-primary", "text-success", "text-warning", "text-error", "text-accent")
        names = ("foreground", "background", "primary", *accents)
        colours = {name: Color.parse(variables[name].split()[0]) for name in names}
        text, ground = colours["foreground"], colours["background"]
        ansi = ground.ansi is not None  # the terminal's own colours, which cannot be mixed
        muted = Style(dim=True) if ansi else Style(color=ground.blend(text, 0.72).rich_color)
        _palettes[app.theme] = {
            "": Style(),
            "strong": Style(bold=True),
            "muted": muted,
            "thought": muted + Style(italic=True),
            "accent": Style(color=colours["text-primary"].rich_color),
            "ok": Style(color=colours["text-success"].rich_color),
            "warn": Style(color=colours["text-warning"].rich_color),
            "error": Style(color=colours["text-error"].rich_color),
            "key": Style(color=colours["text-accent"].rich_color, bold=True),
            "selected": Style(color=colours["text-primary"].rich_color, bold=True, reverse=True),
            "match": Style(reverse=True),
            "cursor": Style(underline=True)
            if ansi
            else Style(bgcolor=ground.blend(colours["primary"], 0.25 if app.current_theme.dark else 0.14).rich_color),
        }
    return _palettes[app.theme]


def ground_of(widget: Widget) -> tuple[Style, Strip, dict[str, Style]]:
    """A widget's own style, its empty line and its palette. Each is too slow to work out for every line."""
    return widget.rich_style, Strip.blank(widget.size.width, widget.rich_style), palette(widget.app)


def safe(text: str) -> str:
    return visible(scrub(text)).replace("\n", "↵").replace("\t", "    ")


def strip_of(spans: Line, styles: dict[str, Style], base: Style, width: int) -> Strip:
    strip = Strip([Segment(safe(text[: width + 100]), base + styles[style]) for text, style in spans if text])
    if strip.cell_length > width:
        return Strip.join([strip.crop(0, width - 1), Strip([Segment("…", base + styles["muted"])])])
    return strip.extend_cell_length(width, base)


def text_of(spans: Line | str, app: App[Any]) -> Text:
    styles = palette(app)
    spans = [(spans, "")] if isinstance(spans, str) else spans
    return Text.assemble(*((visible(scrub(text)), styles[style]) for text, style in spans))


def marked(spans: Line, query: str) -> Line:
    """Highlight every match of `query`."""
    whole = "".join(text for text, _ in spans)
    start = whole.lower().find(query.lower()) if query else -1
    if start < 0:
        return spans
    end = start + len(query)
    return [*cut(spans, 0, start), (whole[start:end], "match"), *marked(cut(spans, end, len(whole)), query)]


@lru_cache(maxsize=8)
def _lexer(language: str) -> Any:
    return get_lexer_by_name(language, stripnl=False, ensurenl=False)


def highlight(text: str, language: str) -> Line:
    """One line at a time, so that only what is on the screen is ever lexed."""
    return [(text, "")] if len(text) > _LONGEST_HIGHLIGHTED or not language else _highlight(text, language)


@lru_cache(maxsize=1024)
def _highlight(text: str, language: str) -> Line:
    styles = (
        (Token.Name.Tag, "accent"),
        (Token.String, "ok"),
        (Token.Number, "warn"),
        (Token.Keyword.Constant, "warn"),
        (Token.Keyword, "key"),
        (Token.Name.Function, "accent"),
        (Token.Comment, "muted"),
        (Token.Punctuation, "muted"),
    )
    tokens = _lexer(language).get_tokens_unprocessed(text)
    return [(value, next((style for kind, style in styles if token in kind), "")) for _, token, value in tokens]
