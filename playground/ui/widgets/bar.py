"""One line of clickable labels: the header, the tabs and the footers."""

from typing import NamedTuple

from rich.cells import cell_len
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from playground.report.lines import Line, plain
from playground.ui.widgets.cells import palette, safe, strip_of


class Pressed(Message):
    """The user asked for an action, by a click or through the palette."""

    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


class Label(NamedTuple):
    spans: Line
    action: str = ""
    rank: int = 0  # where there is no room, the highest goes first

    @property
    def width(self) -> int:
        return cell_len(safe(plain(self.spans)))


def key_label(key: str, text: str, action: str, rank: int = 0) -> Label:
    return Label([(key.replace("ctrl+", "^").replace("escape", "esc"), "key"), (f" {text}  ", "")], action, rank)


class Bar(Widget):
    ALLOW_SELECT = False

    def __init__(self, id: str | None = None, left: list[Label] | None = None) -> None:
        super().__init__(id=id)
        self._left, self._right = left or [], list[Label]()

    def show(self, left: list[Label], right: list[Label] | None = None) -> None:
        if (left, right or []) != (self._left, self._right):
            self._left, self._right = left, right or []
            self.refresh()

    def _fitted(self) -> list[Label]:
        labels, room = list[Label](), self.size.width
        full_rank = None  # once one of a rank does not fit, later ones of that rank must not take its place
        for label in sorted([*self._left, *self._right], key=lambda each: each.rank):
            if not label.rank or (label.width <= room and label.rank != full_rank):
                labels.append(label)
                room -= label.width
            else:
                full_rank = label.rank
        gap = Label([(" " * max(room, 0), "")])
        return [each for each in (*self._left, gap, *self._right) if each is gap or each in labels]

    def render_line(self, y: int) -> Strip:
        spans = [span for label in self._fitted() for span in label.spans]
        return strip_of(spans, palette(self.app), self.rich_style, self.size.width)

    def on_click(self, event: events.Click) -> None:
        x = event.x - self.gutter.left
        for label in self._fitted():
            if 0 <= x < label.width and label.action:
                self.post_message(Pressed(label.action))
            x -= label.width
