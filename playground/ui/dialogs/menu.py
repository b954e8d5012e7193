"""Choosing one of a list."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.app import App
from textual.binding import Binding, BindingType
from textual.widget import Widget
from textual.widgets import Input

from playground.report.lines import Line, line, plain
from playground.ui.dialogs.dialog import Dialog, Keys, LineInput
from playground.ui.widgets.row_list import LineList

_LONG = 8


class _Rank(NamedTuple):
    """The lowest is the best match."""

    unknown: int  # how many of the typed words it lacks altogether
    not_its_own: int  # how many its label lacks
    opens_otherwise: bool


class _Options(LineList, can_focus=False):
    CLICK_CHOOSES = True


class Menu[Answer](Dialog[Answer]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)"),
        Binding("down", "move(1)"),
        Binding("pageup", "move(-10)"),
        Binding("pagedown", "move(10)"),
        Binding("home", "move(-1000000)", priority=True),
        Binding("end", "move(1000000)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[Answer, Line | str]],
        note: str = "",
        typed: Callable[[str], Answer] | None = None,
        start: int = 0,
        also_known_as: Mapping[Answer, str] | None = None,
    ) -> None:
        """With `typed`, any text is an answer too. `also_known_as` has more words by which to find an option."""
        super().__init__(title, note)
        self._options = [(value, line(label) if isinstance(label, str) else label) for value, label in options]
        self._typed, self._start = typed, start
        self._other_words = also_known_as
        self._matching, self._filter = self._options, ""
        self._list = _Options()

    def body(self) -> Iterable[Widget]:
        if self._typed or len(self._options) > _LONG:
            yield LineInput(placeholder="Type to filter", compact=True, id="filter")
        yield self._list

    def dialog_keys(self) -> Keys:
        return {"enter": ("choose", self._choose)}

    def on_mount(self) -> None:
        self._list.show([label for _, label in self._options])
        self._list.move_to(self._start)

    def action_move(self, by: int) -> None:
        target = self._list.cursor + by
        self._list.move_to(target % max(len(self._matching), 1) if abs(by) == 1 else target)

    def on_input_changed(self) -> None:
        text = "".join(field.value for field in self.query(Input)).strip()
        if text == self._filter:
            return
        self._filter = text
        self._matching = self._best_for(text.lower().split())
        if self._typed and text and all(plain(label) != text for _, label in self._matching):
            self._matching.append((self._typed(text), line(("use ", "muted"), text)))
        self._list.show([label for _, label in self._matching] or [line(("Nothing matches.", "muted"))])
        self._list.move_to(0)

    def _best_for(self, words: list[str]) -> list[tuple[Answer, Line]]:
        """Those with every word. Where people search in their own words, those with the most of them will do."""
        if not words:
            return list(self._options)
        ranked = sorted(((self._rank(each, words), each) for each in self._options), key=lambda pair: pair[0])
        fewest = ranked[0][0].unknown if ranked and self._other_words else 0
        return [each for rank, each in ranked if rank.unknown == fewest and fewest < len(words)]

    def _rank(self, option: tuple[Answer, Line], words: list[str]) -> _Rank:
        own = plain(option[1]).lower()
        others = self._other_words.get(option[0], "").split() if self._other_words else []
        singular = [word.removesuffix("s") if len(word) > 3 else word for word in words]
        missing = [word for word in singular if word not in own]
        unknown = [word for word in missing if not any(other.startswith(word) for other in others)]
        return _Rank(len(unknown), len(missing), not own.startswith(" ".join(words)))

    def on_row_list_chosen(self, message: events.Event) -> None:
        message.stop()
        self._choose()

    def _choose(self) -> None:
        self.on_input_changed()  # Enter may have overtaken the last letters' message
        if self._matching:
            self.close(self._matching[self._list.cursor][0])


async def choose[Answer](
    app: App[Any], title: str, options: Sequence[tuple[Answer, Line | str]], note: str = ""
) -> Answer | None:
    return await app.push_screen_wait(Menu(title, options, note))


async def confirm(app: App[Any], title: str, note: str, yes: str) -> bool:
    return bool(await choose(app, title, [(True, yes), (False, "Cancel")], note))
