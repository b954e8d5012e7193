"""A list with a cursor that draws only its visible lines, however long it is."""

from bisect import bisect_right
from typing import ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from playground.report.lines import Line, plain
from playground.ui.widgets.cells import ground_of, marked, strip_of


class RowList(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)"),
        Binding("down,j", "move(1)"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("home", "move(-1000000000)"),
        Binding("end", "move(1000000000)"),
        Binding("enter", "choose"),
    ]
    ALLOW_SELECT = False
    CLICK_CHOOSES = False

    class Moved(Message):
        pass

    class Chosen(Message):
        def __init__(self, sender: RowList) -> None:
            super().__init__()
            self.list = sender

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.cursor = 0
        self.searched = ""
        self._tops = [0]  # the first line of each row, and then the end
        self._drawn: dict[int, list[Line]] = {}
        self._laid_out_for = 0

    def row_count(self) -> int:
        raise NotImplementedError

    def row_lines(self, index: int, width: int) -> list[Line]:
        raise NotImplementedError

    def row_height(self, index: int, width: int) -> int:
        return 1

    @property
    def row_width(self) -> int:
        return max(self.size.width - 2, 20)  # less the cursor's mark and the scrollbar

    def lay_out(self, kept: int = 0) -> None:
        """Measure the rows again, from row `kept` on."""
        width = self.row_width
        kept = min(kept, len(self._tops) - 1) if width == self._laid_out_for else 0
        self._laid_out_for = width
        del self._tops[kept + 1 :]
        for index in range(kept, self.row_count()):
            self._tops.append(self._tops[-1] + (self.row_height(index, width) if self.size.width else 1))
        self._drawn.clear()
        self.cursor = max(min(self.cursor, self.row_count() - 1), 0)
        self.virtual_size = Size(0, self._tops[-1])
        self.refresh()

    def measure_again(self, rows: range) -> None:
        """Measure these rows again, when no others have changed their heights."""
        if rows and rows.stop < len(self._tops) and self.size.width:
            old_end = self._tops[rows.stop]
            for index in rows:
                self._tops[index + 1] = self._tops[index] + self.row_height(index, self.row_width)
            shift = self._tops[rows.stop] - old_end
            self._tops[rows.stop + 1 :] = [top + shift for top in self._tops[rows.stop + 1 :]]
            self._drawn.clear()
            self.virtual_size = Size(0, self._tops[-1])

    def _scrolls_within_row(self, lines: int) -> bool:
        """A row that is taller than the pane is read through before the cursor leaves it."""
        top, bottom = self._tops[self.cursor], self._tops[min(self.cursor + 1, len(self._tops) - 1)]
        hidden = bottom - self.scroll_y - self.size.height if lines > 0 else self.scroll_y - top
        if is_tall := bool(self.size.height) and bottom - top > self.size.height and hidden > 0:
            y = self.scroll_y + max(min(lines, hidden), -hidden)
            self.scroll_to(y=y, animate=False, force=True, immediate=True)
        return is_tall

    def move_to(self, index: int) -> None:
        self.cursor = max(min(index, self.row_count() - 1), 0)
        self._reveal()
        self.refresh()
        self.post_message(self.Moved())

    def find(self, query: str) -> bool:
        self.searched, total = query, self.row_count()
        for index in (*range(self.cursor + 1, total), *range(min(self.cursor + 1, total))):
            if query.lower() in self.searchable(index).lower():
                self.move_to(index)
                return True
        return False

    def searchable(self, index: int) -> str:
        return " ".join(map(plain, self.row_lines(index, 400)))

    def _reveal(self) -> None:
        height = self.size.height
        if height and self.cursor + 1 < len(self._tops):
            # One line more, so that what follows the cursor shows too.
            top, bottom = self._tops[self.cursor], min(self._tops[self.cursor + 1] + 1, self._tops[-1])
            self.scroll_to(y=min(max(self.scroll_y, bottom - height), top), animate=False, force=True, immediate=True)

    def on_resize(self) -> None:
        if self.row_width != self._laid_out_for:
            self.lay_out()
        self._reveal()

    def action_move(self, by: int) -> None:
        if abs(by) > 1 or not self._scrolls_within_row(by):
            self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        if not self._scrolls_within_row(by * self.size.height):
            target = bisect_right(self._tops, self._tops[self.cursor] + by * self.size.height) - 1
            self.move_to(target + by if target == self.cursor else target)

    def action_choose(self) -> None:
        if self.row_count():
            self.post_message(self.Chosen(self))

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := bisect_right(self._tops, offset.y + self.scroll_offset.y) - 1) < self.row_count():
            self.move_to(index)
            self.clicked(offset.x - 1, event.chain)

    def clicked(self, column: int, times: int) -> None:
        if self.CLICK_CHOOSES or times == 2:
            self.action_choose()

    def render_lines(self, crop: Region) -> list[Strip]:
        self._ground = ground_of(self)
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        y += self.scroll_offset.y
        index, (base, blank, styles) = bisect_right(self._tops, y) - 1, self._ground
        if index >= min(self.row_count(), len(self._tops) - 1):
            return blank
        if index not in self._drawn:
            if len(self._drawn) > 1000:
                self._drawn.clear()
            self._drawn[index] = self.row_lines(index, self.row_width)
        lines, within = self._drawn[index], y - self._tops[index]
        spans = marked(lines[within], self.searched) if within < len(lines) else []
        here = index == self.cursor and bool(spans)
        active = here and (self.has_focus or not self.can_focus)
        mark = ("▌" if active else "▏" if here else " ", "accent" if active else "muted")
        strip = strip_of([mark, *spans], styles, base + styles["cursor"] if active else base, self.size.width - 1)
        return strip.extend_cell_length(self.size.width, base)


class LineList(RowList):
    """Rows whose lines are all known beforehand."""

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id)
        self.lines: list[Line] = []

    def show(self, lines: list[Line]) -> None:
        if lines != self.lines:
            self.lines = lines
            self.lay_out()

    def row_count(self) -> int:
        return len(self.lines)

    def row_lines(self, index: int, width: int) -> list[Line]:
        return [self.lines[index]]
