"""Where prompts are typed."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from textual import events
from textual.content import Content
from textual.message import Message

from playground.core.controller_status import DefaultOperation
from playground.core.session import Node
from playground.core.values import as_text
from playground.core.wording import visible
from playground.host.files import append_line, read_lines
from playground.host.places import data_folder
from playground.host.secrets import without_keys
from playground.ui.view_state import ViewState
from playground.ui.widgets.text_area import SafeTextArea

_INVITATION = "Ask for something that a tool can do"
_DOUBLE_PRESS = 0.35  # seconds; a second Enter within this time is taken for part of the first
_TIME_TO_SEE = 0.08  # a suggestion that is younger had not been drawn when the key went down


class Suggestion(NamedTuple):
    """What the box shows for Enter alone."""

    default: DefaultOperation
    tip: Node | None  # where it is shown, so that a second call to one tool is a new suggestion


class PromptBox(SafeTextArea):
    class Entered(Message):
        def __init__(self, text: str, suggestion: Suggestion | None) -> None:
            """`suggestion` is the one that was on the screen when the key went down, if any."""
            super().__init__()
            self.text, self.suggestion = text, suggestion

    def __init__(self) -> None:
        super().__init__(id="prompt", compact=True, highlight_cursor_line=False, placeholder=_INVITATION)
        self.border_title, self.cursor_blink = "Prompt", False
        self.enter_label = ""
        self._file = data_folder() / "prompts.jsonl"
        self._back = 0  # how far up the history the text is
        self._draft = ""
        self._is_secret = False
        self._suggestion: Suggestion | None = None
        self._offered_at = self._entered_at = 0.0

    @cached_property
    def _earlier(self) -> list[str]:
        with suppress(OSError):
            return [*filter(None, map(as_text, read_lines(self._file)[-500:]))]
        return []

    def show(self, view: ViewState) -> None:
        controller, default, previous = view.controller, view.controller.default_operation, self._suggestion
        if not (
            default and previous and (default.description, view.tip) == (previous.default.description, previous.tip)
        ):
            self._offered_at = events.Idle().time  # on the clock that times the keys
        self._suggestion = Suggestion(default, view.tip) if default else None
        self._is_secret = controller.has_secret_input
        self.set_class(self._is_secret, "-secret")
        if view.typing and controller.prompt_hint:
            self.placeholder = Content(visible(controller.prompt_hint))
        elif view.typing and view.state.socket:
            self.placeholder = "A Live session is only recorded, so it takes no prompt here."
        elif view.typing:
            self.placeholder = Content(visible(default.description)) if default else _INVITATION
        else:
            self.placeholder = f"Letters are commands now. Press {view.get_key('focus_prompt')} to type here."
        verb = default.label if default and not self.text else "reject" if controller.pending_calls else "send"
        self.enter_label = verb if view.free else ""

    def restore(self, text: str) -> None:
        """Put back text that could not be sent."""
        self.load_text(text + self.text)
        self.move_cursor(self.document.end)

    def _remember_and_clear(self) -> None:
        if self.text.strip() and not self._is_secret and self._earlier[-1:] != [self.text]:
            self._earlier.append(self.text)
            with suppress(OSError):
                append_line(self._file, without_keys(self.text)[0])
        self._back = 0
        self.clear()

    async def _on_key(self, event: events.Key) -> None:
        if event.key == "enter":
            was_seen = event.time - self._offered_at > _TIME_TO_SEE and event.time - self._entered_at > _DOUBLE_PRESS
            self._entered_at = event.time
            self.post_message(self.Entered(self.text.strip(), self._suggestion if was_seen else None))
            self._remember_and_clear()  # now, before any key that follows it is typed
        elif event.key in ("ctrl+j", "shift+enter"):
            self.insert("\n")
        elif (
            event.key == "up"
            and self.navigator.is_first_wrapped_line(self.cursor_location)
            and self._back < len(self._earlier)
        ):
            self._recall(self._back + 1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location) and self._back:
            self._recall(self._back - 1)
        else:
            return
        event.stop()
        event.prevent_default()

    def _recall(self, back: int) -> None:
        if not self._back:
            self._draft = self.text
        self._back = back
        self.load_text(self._earlier[-back] if back else self._draft)
        self.move_cursor(self.document.end)
