"""Driving the app as a user would."""

import asyncio
from contextlib import asynccontextmanager

from textual.widgets import Input

from playground.backends.connection import connect
from playground.core.session import Session
from playground.host.config import Config
from playground.launch import Launch
from playground.store.saver import Saver
from playground.ui.actions import ACTION_GROUPS
from playground.ui.app import Playground
from playground.ui.dialogs.editor import Editor
from playground.ui.keymap import Keymap

ACTIONS = Keymap(ACTION_GROUPS, {}).actions


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def state(self):
        return self.app.session.state

    @property
    def screen(self):
        """Everything that is drawn, as text."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition, seconds=15):
        try:
            async with asyncio.timeout(seconds):
                while not condition():
                    await asyncio.sleep(0.01)
        except TimeoutError:
            raise AssertionError(f"It never happened. The screen:\n{self.screen}") from None

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen for text in texts))

    async def is_answered(self):
        await self.until(
            lambda: (
                self.app.view_state.free and getattr(self.app.view_state.controller.action, "reason", "") == "answered"
            )
        )

    async def press(self, *keys, wait=True):
        for key in keys:
            await self.pilot.press(key)
            await asyncio.wait_for(self.app.key_queue.drained(), 15)  # after a crash it never drains
            await self.until(lambda: not (wait and self.app.view_state.busy))
        assert self.screen

    async def send(self, text, wait=True, stay=False):
        """Unless told to `stay` in the prompt, it goes on to the timeline, where letters are commands."""
        self.app.prompt.focus()
        self.app.prompt.load_text(text)
        await self.pilot.pause()
        await self.press("enter", wait=wait)
        if wait and not stay:
            await self.press("escape")

    async def enter(self):
        """Enter alone, after the pause that tells it from a double press."""
        await self.pilot.pause(0.4)
        await self.press("enter")

    async def dialog(self, kind):
        await self.until(lambda: type(self.app.screen).__name__ == kind and self.app.screen.query("#keys"))
        await self.pilot.pause()
        return self.app.screen

    async def write(self, text):
        """Replace the text in the editor, and save."""
        editor = await self.dialog(Editor.__name__)
        editor.load(text)
        await self.press("ctrl+s")

    async def fill(self, *values):
        for field, value in zip((await self.dialog("Form")).query(Input), values, strict=False):
            field.value = value
        await self.press("enter")

    async def choose(self, text):
        options = (await self.dialog("Menu")).query_one("LineList")
        options.move_to(next(index for index in range(options.row_count()) if text in options.searchable(index)))
        await self.press("enter")

    async def act(self, text):
        await self.press("ctrl+p")
        await self.choose(text)

    async def select(self, kind, nth=0):
        timeline = self.app.timeline
        self.app.redraw()
        timeline.focus()
        timeline.move_to([index for index in range(timeline.row_count()) if timeline.row_at(index).kind == kind][nth])
        await self.pilot.pause()


@asynccontextmanager
async def playground(size=(120, 40), saver=None, config=None, proxy=None, **launch):
    started = Launch(**{"connection": connect(), **launch})
    app = Playground(saver or Saver(Session()), started if saver else started.or_samples(), config or Config(), proxy)
    # App.run installs this factory and App.run_test does not. With it, a task starts inside create_task.
    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)
    async with app.run_test(size=size, notifications=True) as pilot:
        user = User(pilot)
        await user.until(lambda: not app.loading_tools)
        await pilot.pause()
        yield user
