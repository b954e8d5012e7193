"""Telling Escape and a quick next key from an Alt chord, for which a terminal sends the same bytes."""

import re
import sys
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Any

from textual import constants, events
from textual._xterm_parser import BRACKETED_PASTE_END, BRACKETED_PASTE_START, XTermParser
from textual.message import Message
lazy from textual.drivers import linux_driver

from playground.ui.keymap import Keymap

_ESCAPE = "\x1b"
_UNMISTAKABLE = "[27u"  # after the escape character, it names the Escape key in the kitty protocol
_PASTE_MARK = re.compile(f"({re.escape(BRACKETED_PASTE_START)}|{re.escape(BRACKETED_PASTE_END)})")
_KEY_SEQUENCE = r"\x1b(?:\[[\d;]*[A-Z~]|O[A-Z])"  # an arrow or a function key
# A bracket opens a sequence, and so does an O with a letter behind it, as an arrow key may send.
_ESCAPE_AND_KEY = re.compile(rf"\x1b([^\[O\x1b]|O(?![A-Za-z])|{_KEY_SEQUENCE})")
_COLOUR_OR_ESCAPE = re.compile(r"\x1b(\[[\d;]*m)?")
_UNFINISHED_SEQUENCE = re.compile(r"\x1b(\[[\d;]*)?\Z")
_DELETES_A_WORD = "\x7f\x08"


class Focus(Enum):
    NO_FIELD = auto()
    EMPTY_PROMPT = auto()
    TEXT_FIELD = auto()  # the prompt with text in it, or a field of a dialog


class EscapeOrAlt(events.Event):
    """Escape and a key, in one read. What they mean depends on the focus once the keys before them are handled."""

    def __init__(self, character: str) -> None:
        super().__init__()
        self._character = character
        self._chord = _keys_in(_ESCAPE + character)
        self._apart = _keys_in(_ESCAPE + _UNMISTAKABLE + character)

    def resolve_keys(self, focus: Focus, keymap: Keymap[Any]) -> list[events.Key]:
        """Return the keys that this stands for: an Alt chord, or Escape and then the key.

        A chord must not approve a call from a text field. Nor may it leave one that the user is typing in, since the
        letters after it would be commands.
        """
        is_bound = any(key.key in keymap.keys.values() for key in self._chord if "alt+" in key.key)
        if is_bound or self._character in _DELETES_A_WORD:
            return self._chord
        approving_keys = {keymap.keys[action.id] for action in keymap.actions.values() if action.may_run_tools}
        may_approve = any({key.key, key.character} & approving_keys for key in self._apart[1:])
        if focus is Focus.NO_FIELD or (focus is Focus.EMPTY_PROMPT and not may_approve):
            return self._apart
        return [events.Key(key.key, None) for key in self._chord if key.key != "escape"]


InputEvent = events.Key | events.Paste | EscapeOrAlt


def _keys_in(data: str) -> list[events.Key]:
    parser = XTermParser()
    return [each for read in (data, "") for each in parser.feed(read) if isinstance(each, events.Key)]


class EscapeKeepingParser(XTermParser):
    """Textual's own takes whatever follows Escape within 100 ms for a chord, and drops the Escape."""

    def __init__(self, debug: bool = False) -> None:
        super().__init__(debug)
        self._is_pasting = self._holds_escape = False
        self._kept_back = ""

    def tick(self) -> Iterable[Message]:
        for message in super().tick():
            self._holds_escape = False
            yield message

    def feed(self, data: str) -> Iterable[Message]:
        if not data:  # the end of the input
            yield from super().feed(data)
        for piece in filter(None, self._pieces(data)):
            yield from super().feed(piece) if isinstance(piece, str) else [piece]

    def _pieces(self, data: str) -> Iterator[str | EscapeOrAlt]:
        # A chord arrives in one piece, so a key that comes on its own is no part of one.
        if self._holds_escape and (data.startswith(_ESCAPE) or _ESCAPE_AND_KEY.match(_ESCAPE + data)):
            yield _UNMISTAKABLE
        whole, self._kept_back = self._kept_back + data, ""
        for piece in _PASTE_MARK.split(whole):
            if piece in (BRACKETED_PASTE_START, BRACKETED_PASTE_END):
                self._is_pasting, self._kept_back = piece == BRACKETED_PASTE_START, ""
                yield piece
            elif self._is_pasting:
                yield self._pasted(piece)
            else:
                yield from _typed(piece)
        self._holds_escape = data.endswith(_ESCAPE) and not self._is_pasting

    def _pasted(self, text: str) -> str:
        """Without escapes, since Textual would hand on the text after one as keys, and letters are commands."""
        unfinished = _UNFINISHED_SEQUENCE.search(text)  # it may be the mark that ends the paste
        self._kept_back = unfinished[0] if unfinished else ""
        return _COLOUR_OR_ESCAPE.sub("", text.removesuffix(self._kept_back))


def _typed(data: str) -> Iterator[str | EscapeOrAlt]:
    spelled = re.sub(rf"\x1b(?=\x1b)(?!{_KEY_SEQUENCE})", _ESCAPE + _UNMISTAKABLE, data)  # two in a row
    for number, piece in enumerate(_ESCAPE_AND_KEY.split(spelled)):
        yield EscapeOrAlt(piece) if number % 2 else piece


def keep_escapes() -> None:
    if sys.platform != "win32" and not constants.DISABLE_KITTY_KEY:
        # The driver makes its parser by this name, and has no hook for another.
        vars(linux_driver)["XTermParser"] = EscapeKeepingParser
