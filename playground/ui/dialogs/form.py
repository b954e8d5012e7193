"""Filling in a few short values."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple

from textual.app import App
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widget import Widget
from textual.widgets import Checkbox, Input, Static

from playground.core.values import JsonObject
from playground.core.wording import visible
from playground.errors import InputError
from playground.ui.dialogs.dialog import Dialog, Keys, LineInput


class Field(NamedTuple):
    key: str
    label: str
    value: str | int | float | bool  # its type is the field's
    hint: str = ""


class _Tick(Checkbox):
    """Told by its mark as well as its colour. Enter is left to the form."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("space", "toggle_button")]

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return "✓" if self.value else " "


class Form[Answer](Dialog[Answer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
    ]

    def __init__(self, title: str, fields: list[Field], read: Callable[[JsonObject], Answer], note: str = "") -> None:
        """`read` turns the values into the answer, or raises an InputError that the form shows."""
        super().__init__(title, note)
        self._fields, self._read = fields, read
        self._inputs = [*map(_input_for, fields)]

    def body(self) -> Iterable[Widget]:
        names = ([Static(field.label, classes="name", markup=False)] if field.label else [] for field in self._fields)
        rows = (Horizontal(*name, widget, classes="field") for name, widget in zip(names, self._inputs, strict=True))
        yield VerticalScroll(*rows, id="fields", can_focus=False)
        yield Static(id="problem")

    def dialog_keys(self) -> Keys:
        keys: Keys = {"enter": ("ok", self._submit)}
        ticks = [each for each in self._inputs if isinstance(each, _Tick)]
        return keys | (
            {"space": ("tick", lambda: [each.toggle() for each in ticks if each.has_focus])} if ticks else {}
        )

    def _submit(self) -> None:
        try:
            values = {
                field.key: _typed(field, widget.value) for field, widget in zip(self._fields, self._inputs, strict=True)
            }
            self.close(self._read(values))
        except InputError as error:
            self.report(str(error))


def _input_for(field: Field) -> Input | Checkbox:
    if isinstance(field.value, bool):
        return _Tick(field.hint, field.value, compact=True)
    text = f"{field.value:g}" if isinstance(field.value, float) else str(field.value)
    return LineInput(visible(text), field.hint, compact=True)


def _typed(field: Field, value: str | bool) -> object:
    if isinstance(value, bool) or isinstance(field.value, str):
        return value if isinstance(value, bool) else value.strip()
    try:
        return type(field.value)(value.strip() or 0)
    except ValueError:
        kind = "whole number" if isinstance(field.value, int) else "number"
        raise InputError(f"{field.label or field.key}: {value!r} is not a {kind}") from None


async def ask[Answer](
    app: App[Any], title: str, read: Callable[[str], Answer], value: str = "", note: str = ""
) -> Answer | None:
    """One line of text."""
    return await app.push_screen_wait(
        Form(title, [Field("text", "", value)], lambda values: read(values["text"]), note)
    )
