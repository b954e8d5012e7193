"""Scrolls text and JSON of any size: it reads its content a slice at a time, and lexes only what is visible."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from typing import ClassVar

from rich.cells import cell_len
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from playground.report.lines import Code, Item, Line, cut, line_of, plain
from playground.ui.widgets.cells import ground_of, highlight, marked, safe, strip_of

type Content = Callable[[], Iterable[Item]]
_SLICE_SECONDS = 0.008
_LONGEST_PROSE = 20_000
_LONGEST_WRAPPED_AT_SPACES = 2000  # a longer line of code is cut by arithmetic, so that any part can be drawn alone


def _layout(text: str, width: int) -> tuple[int, int]:
    """The indent of a line's continuations, and how many characters each takes."""
    indent = min(len(text[:200]) - len(text[:200].lstrip(" ")) + 2, width // 3)
    narrow = text.isascii() or (len(text) < 2000 and cell_len(text) == len(text))
    return indent, max((width - indent) // (1 if narrow else 2), 1)


def wrap_line(spans: Line, width: int, hanging: int = 0) -> list[Line]:
    """Wrap a line to the width, at spaces where there are any."""
    text = plain(spans)
    if cell_len(text) <= width:
        return [spans]
    indent, room = _layout(text, width)
    indent, start, rows = indent - 2 + hanging, 0, list[Line]()
    if not hanging and spans[0][0].endswith("  ") and indent < len(spans[0][0]) < width // 3:  # a table's first column
        indent, room = len(spans[0][0]), max(room + indent - len(spans[0][0]), 1)
    while start < len(text):
        end = start + room + (indent if not rows else 0)
        if end < len(text) and (space := text.rfind(" ", start + room // 3, end + 1)) > 0:
            end = space + 1
        rows.append([(" " * indent if rows else "", ""), *cut(spans, start, end)])
        start = end
    return rows


class TextView(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("k", "scroll_up"), Binding("j", "scroll_down")]
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, content: Content = tuple) -> None:
        super().__init__(id=id)
        self.searched = ""
        self._content = content
        self._unread: Iterator[Item] | None = None
        # Code is kept as bare strings: a million small objects would make each garbage collection a long frame.
        self._items: list[str | Line] = []
        self._language = ""
        self._tops = [0]
        self._width = 0
        self._found = self._pointed = -1

    @property
    def text(self) -> str:
        return "\n".join(map(plain, self._content()))

    def show(self, content: Content, keep_place: bool = False) -> None:
        self._content, self._items, self._tops, self._found = content, [], [0], -1
        self._width, self._pointed = self.size.width - 1, -1
        self._unread = iter(content()) if self._width > 0 else None
        self._read(self._unread)
        if not keep_place:
            self.scroll_to(y=0, animate=False, immediate=True)

    def find(self, query: str) -> bool:
        while self._unread:
            self._read(self._unread, again=False)
        self.searched, total = query, len(self._items)
        for index in (*range(self._found + 1, total), *range(self._found + 1)):
            item = self._items[index]
            text = item if isinstance(item, str) else plain(item)
            if (column := text.lower().find(query.lower())) >= 0:
                self._found = index
                line = self._tops[index] + column // _layout(text, self._width)[1]
                self.scroll_to(y=max(line - 3, 0), animate=False, force=True)
                self.refresh()
                return True
        return False

    def go_to_json(self, keys: list[str]) -> None:
        """Scroll to the place that a JSON Pointer's keys name, and mark its line."""
        while self._unread:
            self._read(self._unread, again=False)
        lines = [(index, item) for index, item in enumerate(self._items) if isinstance(item, str)]
        if lines:
            self._found = self._pointed = lines[line_of([text for _, text in lines], keys)][0]
            self.scroll_to(y=max(self._tops[self._pointed] - 3, 0), animate=False, force=True)
            self.refresh()

    def on_resize(self) -> None:
        if self.size.width - 1 != self._width:
            self.show(self._content, keep_place=True)

    def _read(self, source: Iterator[Item] | None, again: bool = True) -> None:
        if source is None or source is not self._unread:
            return
        deadline = time.perf_counter() + _SLICE_SECONDS
        for item in source:
            self._add(item)
            if time.perf_counter() > deadline and len(self._items) > self.size.height:
                if again:
                    self.set_timer(0.004, lambda: self._read(source))
                break
        else:
            self._unread = None
        self.virtual_size = Size(0, self._tops[-1])
        self.refresh()

    def _add(self, item: Item) -> None:
        text = plain(item)
        if isinstance(item, Code) or len(text) > _LONGEST_PROSE:
            text = text if text.isascii() and text.isprintable() else safe(text)
            height = 1 if len(text) <= self._width and text.isascii() else self._height(text)
            self._items.append(text)
            self._language = item.language if isinstance(item, Code) else self._language
            self._tops.append(self._tops[-1] + height)
            return
        for row in wrap_line([(safe(text), style) for text, style in item], self._width):
            self._items.append(row)
            self._tops.append(self._tops[-1] + 1)

    def _height(self, text: str) -> int:
        if len(text) <= _LONGEST_WRAPPED_AT_SPACES:
            return len(wrap_line([(text, "")], self._width, hanging=2))
        indent, room = _layout(text, self._width)
        return -(-(len(text) - indent) // room)

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = ground_of(self)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        index, (base, blank, styles) = bisect_right(self._tops, y) - 1, self._ground
        if index >= len(self._items):
            return blank
        item = self._items[index]
        spans = highlight(item, self._language) if isinstance(item, str) else item
        if isinstance(item, str) and len(item) <= _LONGEST_WRAPPED_AT_SPACES:
            spans = wrap_line(spans, self._width, hanging=2)[y - self._tops[index]]
        elif isinstance(item, str):
            (indent, room), row = _layout(item, self._width), y - self._tops[index]
            start = indent + row * room
            spans = [(" " * indent, ""), *cut(spans, start, start + room)] if row else cut(spans, 0, start + room)
        if index == self._pointed:
            spans = [(text, "match") for text, _ in spans]
        return strip_of(marked(spans, self.searched), styles, base, self.size.width)
