"""Reading a report, with whatever can be done next."""

import asyncio
from collections.abc import Awaitable, Iterable
from functools import partial
from typing import Any

from textual.app import App
from textual.widget import Widget

from playground.ui.dialogs.clipboard import copy_text
from playground.ui.dialogs.dialog import Dialog, Keys
from playground.ui.dialogs.form import ask
from playground.ui.widgets.text_view import Content, TextView


class Viewer(Dialog[str]):
    def __init__(
        self, title: str, content: Content, choices: dict[str, str] | None = None, note: str = "", to_copy: str = ""
    ) -> None:
        """It answers with the key of one of `choices`. `to_copy` is a line that is copied in place of the whole."""
        super().__init__(title, note)
        self.view = TextView(content=content)
        self._choices, self._to_copy = choices or {}, to_copy

    def body(self) -> Iterable[Widget]:
        yield self.view

    def dialog_keys(self) -> Keys:
        keys: Keys = {key: (label, partial(self.close, key)) for key, label in self._choices.items()}
        keys.setdefault("y", ("copy the line" if self._to_copy else "copy", lambda: self.app.run_worker(self._copy())))
        return keys | {"/": ("search", lambda: self.app.run_worker(self._search()))}

    async def _copy(self) -> None:
        await copy_text(self.app, self._to_copy or self.view.text)

    async def _search(self) -> None:
        if query := await ask(self.app, "Search", str, self.view.searched):
            self.view.find(query)


async def view(
    app: App[Any], title: str, content: Content, choices: dict[str, str] | None = None, note: str = ""
) -> str | None:
    return await app.push_screen_wait(Viewer(title, content, choices, note))


async def watch[Outcome](
    app: App[Any], title: str, work: Awaitable[Outcome], content: Content, to_copy: str = ""
) -> Outcome | None:
    """Show progress while `work` runs. Closing the viewer cancels it, and then the outcome is None."""
    viewer = Viewer(title, content, note="Working. Escape stops it.", to_copy=to_copy)
    closed = asyncio.Event()
    await app.push_screen(viewer, lambda _: closed.set())
    task = asyncio.ensure_future(work)  # an eager task starts here, and any dialog that it opens must be on top
    try:
        while not task.done():
            if closed.is_set():
                closed.clear()
                task.cancel()
            await asyncio.wait([task], timeout=0.1)
            if viewer.is_active:
                viewer.view.show(content, keep_place=True)
    finally:
        task.cancel()
        while viewer in app.screen_stack:
            await app.pop_screen()
    return None if task.cancelled() else task.result()
