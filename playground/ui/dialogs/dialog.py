"""The frame that all dialogs share: a title, a note, and a line of keys that can also be clicked."""

from collections.abc import Callable, Iterable
from pathlib import Path

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static

from playground.ui.widgets.bar import Bar, Pressed, key_label
from playground.ui.widgets.cells import text_of

type Keys = dict[str, tuple[str, Callable[[], object]]]


class KeysInOrder(Widget):
    """For a text field. A dialog's key takes effect at once; by bubbling, it would come after the keys behind it."""

    def on_key(self, event: events.Key) -> None:
        if isinstance(self.screen, Dialog) and not event.is_printable:
            self.screen.on_key(event)


class LineInput(Input, KeysInOrder):
    pass


class Dialog[Answer](ModalScreen[Answer | None]):
    """It answers None when it is cancelled."""

    CSS_PATH = Path(__file__).with_name("dialogs.tcss")
    AUTO_FOCUS = "*"

    def __init__(self, title: str, note: str = "") -> None:
        super().__init__()
        self._heading, self._note = title, note
        self.problem = ""

    def body(self) -> Iterable[Widget]:
        raise NotImplementedError

    def dialog_keys(self) -> Keys:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        with Vertical(id="box") as box:
            box.border_title = text_of(self._heading, self.app)
            if self._note:
                yield Static(text_of(self._note, self.app), id="note")
            yield from self.body()
            yield Bar("keys", [key_label(key, label, key) for key, (label, _) in self._keys().items()])

    def _keys(self) -> Keys:
        return self.dialog_keys() | {"escape": ("close", self.close)}

    def close(self, answer: Answer | None = None) -> None:
        if self.is_active:  # a second key may arrive before the dialog has gone
            self.dismiss(answer)

    def report(self, problem: str, fine: str = "") -> None:
        self.problem = problem
        said = [(f"✗ {problem}", "error")] if problem else [(fine, "ok")]
        self.query_one("#problem", Static).update(text_of(said, self.app))

    def on_key(self, event: events.Key) -> None:
        if entry := self._keys().get(event.key) or self._keys().get(event.character or ""):
            event.stop()
            event.prevent_default()
            entry[1]()

    def on_pressed(self, message: Pressed) -> None:
        message.stop()
        self._keys()[message.action][1]()

    def on_click(self, event: events.Click) -> None:
        if event.widget is self and not self.query("TextArea, .field"):  # a stray click must not lose typing
            self.close()
