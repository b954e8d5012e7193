"""Editing text or JSON, checked as it is typed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import click
from rich.text import Text
from textual.app import App, SuspendNotSupported
from textual.widget import Widget
from textual.widgets import Static

from playground.core.values import Json, JsonObject, parse_json, pretty
from playground.core.wording import size, visible
from playground.errors import InputError
from playground.report.lines import plain
from playground.ui.dialogs.dialog import Dialog, Keys, KeysInOrder
from playground.ui.widgets.cells import highlight, palette
from playground.ui.widgets.text_area import SafeTextArea

MAX_IN_PLACE = 100_000  # beyond this a TextArea takes seconds to open


@contextmanager
def suspended(app: App[Any]) -> Iterator[None]:
    """Hand the terminal to another program. The screen comes back even if that fails."""
    with ExitStack() as stack:
        with suppress(SuspendNotSupported):
            stack.enter_context(app.suspend())
        try:
            yield
        finally:
            stack.close()  # Textual would stay suspended if the error passed through it


class _CodeArea(SafeTextArea, KeysInOrder):
    syntax = ""

    def get_line(self, line_index: int) -> Text:
        line, styles, position = super().get_line(line_index), palette(self.app), 0
        for span in highlight(line.plain, self.syntax):
            line.stylize(styles[span[1]], position, position := position + len(plain([span])))
        return line


class Editor[Answer](Dialog[Answer]):
    def __init__(
        self,
        title: str,
        text: str,
        read: Callable[[str], Answer],
        note: str = "",
        language: str = "",
        other: tuple[str, str] | None = None,
        accept: str = "save",
    ) -> None:
        """`read` makes the answer or raises InputError. `other` names a second text that a key swaps in."""
        super().__init__(title, note)
        self._read, self._language, self._other = read, language, other
        self._large: str | None = None  # text that only $EDITOR can take
        self._area = _CodeArea(compact=True, highlight_cursor_line=False)
        self._area.syntax, self._area.cursor_blink = language, False
        self._first_text, self._accept = text, accept

    @property
    def text(self) -> str:
        return self._area.text if self._large is None else self._large

    def body(self) -> Iterable[Widget]:
        yield self._area
        yield Static(id="problem")

    def dialog_keys(self) -> Keys:
        keys: Keys = {"ctrl+s": (self._accept, self._save), "ctrl+o": ("$EDITOR", self._edit_outside)}
        if self._other:
            keys["ctrl+t"] = (self._other[0], self._swap)
        return keys | {"f7": ("select all", self._area.select_all)}

    def on_mount(self) -> None:
        self.load(self._first_text)

    def load(self, text: str) -> None:
        self._large = text if len(text) > MAX_IN_PLACE else None
        self._area.read_only = self._large is not None
        self._area.load_text(
            text if self._large is None else f"{size(len(text))} is too much to edit here. Press ctrl+o for $EDITOR."
        )
        # Inside the last value, where typing most likely begins.
        lines = self._area.text.split("\n")
        row = max(len(lines) - 2, 0) if self._language == "json" else len(lines) - 1
        self._area.move_cursor((row, len(lines[row].removesuffix('"') if self._language else lines[row])))
        self._check()

    def on_text_area_changed(self) -> None:
        self._check()

    def _check(self) -> list[Answer]:
        try:
            answer = self._read(self.text)
        except InputError as error:
            self.report(str(error))
            return []
        self.report("", "✓ valid" if self._language else "")
        return [answer]

    def _save(self) -> None:
        for answer in self._check():
            self.close(answer)

    def _swap(self) -> None:
        if self._other:
            (label, text), current = self._other, self.text
            self._other = (label, current)
            self.load(text)

    def _edit_outside(self) -> None:
        with suspended(self.app):
            edited = self._run_editor()
        if edited is not None:
            self.load(edited.removesuffix("\n"))

    def _run_editor(self) -> str | None:
        try:
            return click.edit(self.text, extension=f".{self._language or 'txt'}", require_save=False)
        except (click.ClickException, UnicodeError) as error:
            self.report(f"{error}. Set $EDITOR.")
            return None


async def edit_json[Answer](
    app: App[Any],
    title: str,
    value: Json,
    read: Callable[[Json], Answer],
    note: str = "",
    other: tuple[str, Json] | None = None,
) -> Answer | None:
    second = (other[0], pretty(other[1])) if other else None
    editor = Editor(title, visible(pretty(value)), lambda text: read(parse_json(text)), note, "json", second)
    return await app.push_screen_wait(editor)


async def edit_text(app: App[Any], title: str, text: str, note: str = "") -> str | None:
    return await app.push_screen_wait(Editor(title, text, str, note))


def whole_object(value: Json) -> JsonObject:
    if not isinstance(value, dict):
        raise InputError("it must be an object")
    return value
