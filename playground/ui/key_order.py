"""Keeping quickly typed keys in order, so that each goes to the widget that has the focus after the one before it."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.widgets import Input, TextArea

from playground.ui.escape_key import EscapeOrAlt, Focus, InputEvent
from playground.ui.keymap import Keymap

_MOST_ROUNDS = 20
_LONGEST_WAIT = 1.0  # seconds, for a widget that is stuck; a key must never be lost


class KeyQueue:
    """Textual hands each key to the focused widget at once, although an earlier key may be about to move the focus."""

    def __init__(self, app: App[Any], deliver: Callable[[events.Event], Awaitable[None]], keymap: Keymap[Any]) -> None:
        self._app, self._deliver, self._keymap = app, deliver, keymap
        self._waiting = asyncio.Queue[InputEvent]()

    def put(self, event: InputEvent) -> None:
        self._waiting.put_nowait(event)

    async def drained(self) -> None:
        await self._waiting.join()

    async def run(self) -> None:
        while True:
            event = await self._waiting.get()
            meant = await self._meant_by(event) if isinstance(event, EscapeOrAlt) else [event]
            for each in meant:
                await self._hand_over(each)
            self._waiting.task_done()

    async def _meant_by(self, event: EscapeOrAlt) -> list[events.Key]:
        await self._settle()
        return event.resolve_keys(self._get_focus(), self._keymap)

    def _get_focus(self) -> Focus:
        widget = self._app.focused if self._app.screen_stack else None
        if isinstance(widget, TextArea) and not widget.text and len(self._app.screen_stack) == 1:
            return Focus.EMPTY_PROMPT
        return Focus.TEXT_FIELD if isinstance(widget, TextArea | Input) else Focus.NO_FIELD

    async def _hand_over(self, event: events.Event) -> None:
        if not self._app.screen_stack:  # the app is shutting down
            return
        focused = self._app.focused
        is_text = isinstance(event, events.Key) and focused and focused.check_consume_key(event.key, event.character)
        await self._deliver(event)
        if not is_text:
            await self._settle()

    async def _settle(self) -> None:
        """Wait until the key and all that it led to have been handled: a message, a dialog, a move of the focus."""
        quiet_rounds = 0
        for _ in range(_MOST_ROUNDS):
            before = self._route()
            for node in before:
                await _caught_up(node)
            is_quiet = self._route() == before and not any(node.message_queue_size for node in before)
            quiet_rounds = quiet_rounds + 1 if is_quiet else 0
            if quiet_rounds == 2:  # a flow that has been woken needs one round to make its move
                return

    def _route(self) -> list[DOMNode]:
        """The way that a key takes, from the focused widget up to the app."""
        return (self._app.focused or self._app.screen).ancestors_with_self if self._app.screen_stack else []


async def _caught_up(node: DOMNode) -> None:
    """Wait until it has handled the messages that it has now, or has closed."""
    done, deadline = asyncio.get_running_loop().create_future(), time.monotonic() + _LONGEST_WAIT
    is_open = node.call_later(done.set_result, None)
    while is_open and not done.done() and node.is_attached and time.monotonic() < deadline:
        await asyncio.wait([done], timeout=0.005)
