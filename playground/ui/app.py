"""The app: it routes keys, clicks and the panes' messages to the flows.

Each flow is imported when it is first needed, so that none holds up the first frame.
"""

import inspect
from collections.abc import Callable
from functools import cached_property

from textual import events

from playground.errors import InputError
from playground.host.config import Config
from playground.host.process import end_fast_start
from playground.launch import Launch
from playground.store.saver import Saver
from playground.ui.actions import ACTION_GROUPS
from playground.ui.escape_key import InputEvent, keep_escapes
from playground.ui.keymap import Action, Keymap
from playground.ui.panes.prompt_box import PromptBox
from playground.ui.widgets.bar import Pressed
from playground.ui.widgets.row_list import RowList
from playground.ui.window import Window
lazy from playground.engine import Engine
lazy from playground.proxy.server import Proxy
lazy from playground.ui.flows.checks import diagnose_paste
lazy from playground.ui.flows.front_end import Dialogs
lazy from playground.ui.flows.prompts import submit_input
lazy from playground.ui.flows.proxy import serve
lazy from playground.ui.flows.rows import choose
lazy from playground.ui.flows.sessions import save_elsewhere
lazy from playground.ui.flows.settings import set_mode
lazy from playground.ui.flows.sources import start
lazy from playground.ui.key_order import KeyQueue
lazy from playground.ui.terminal import install_terminal_handlers

_MOVING_KEYS = ("escape", "shift+tab")  # where no action takes one, it moves the focus or does nothing


class Playground(Window, inherit_bindings=False):
    def __init__(self, saver: Saver, launch: Launch, config: Config, proxy: Proxy | None = None) -> None:
        super().__init__(saver, launch, config, proxy, Keymap(ACTION_GROUPS, config.keys))

    @cached_property
    def engine(self) -> Engine:  # type: ignore[override]
        """Made after the first frame, which needs none of what it imports."""
        engine = Engine(self.session, self._launch, Dialogs(self))
        engine.runner.from_elsewhere = self.saver.from_elsewhere
        engine.proxy = self._initial_proxy
        return engine

    @cached_property
    def key_queue(self) -> KeyQueue:
        """Created and started by the first key."""
        queue = KeyQueue(self, super().on_event, self.keymap)
        self.run_worker(queue.run, group="keys")  # type: ignore[arg-type]
        return queue

    def on_load(self) -> None:
        keep_escapes()

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, InputEvent):
            await super().on_event(event)
        elif not event.is_forwarded:
            self.key_queue.put(event)
        elif self.screen_stack:  # a key can still bubble up after shutdown has closed the screens
            await super().on_event(event)

    def on_ready(self) -> None:
        self.set_timer(0.03, self._start)  # the first frame's last touches come before any importing

    def _start(self) -> None:
        end_fast_start()
        install_terminal_handlers(self)
        self.run_flow(start)  # after the handlers: an eager task blocks here while it imports the engine
        if self.proxy:
            self.run_flow(serve)

    def _run_action(self, action: Action[Window]) -> bool:
        """Run the handler of `action` if it is available, and return whether it was."""
        if is_available := action.is_available(self.view_state):
            self.run_flow(action.handler)
        return is_available

    def _show_unavailable_reason(self, action: Action[Window]) -> None:
        self.clear_notifications()
        self.notify(action.get_unavailable_reason(self.view_state), title=action.title, timeout=5, markup=False)

    def run_flow[*Arguments](self, flow: Callable[[Window, *Arguments], object], *arguments: *Arguments) -> None:
        """A flow that opens no dialog is done when this returns, so the next key finds its effect."""
        try:
            result = flow(self, *arguments)
        except InputError as error:
            self.say(str(error), "error")
        else:
            if inspect.isawaitable(result):
                self.run_worker(self.reporting(result))
        self.redraw()

    def on_pressed(self, message: Pressed) -> None:
        if message.action == "enter":
            self.simulate_key("enter")
        elif action := self.keymap.actions.get(message.action):
            if not self._run_action(action):
                self._show_unavailable_reason(action)
        else:
            self.run_flow(set_mode, message.action)

    def on_row_list_chosen(self, message: RowList.Chosen) -> None:
        self.run_flow(choose, message.list)

    def on_prompt_box_entered(self, message: PromptBox.Entered) -> None:
        self.run_flow(submit_input, message.text, message.suggestion)

    def on_window_saving_failed(self) -> None:
        self.run_flow(save_elsewhere)

    def on_paste(self, event: events.Paste) -> None:
        """No text field has taken it, so it is for the doctor."""
        if len(self.screen_stack) == 1 and not self.view_state.typing and event.text.strip():
            self.run_flow(diagnose_paste, event.text)

    def on_key(self, event: events.Key) -> None:
        pressed, keymap = (event.key, event.character if event.is_printable else None), self.keymap
        bound = [keymap.actions[action_id] for action_id, key in keymap.keys.items() if key in pressed]
        bound = [action for action in bound if not action.key_when or action.key_when(self.view_state)]
        if len(self.screen_stack) > 1:
            bound = [action for action in bound if action.id == "leave" and not event.is_printable]
        if any(map(self._run_action, bound)):
            event.stop()
            event.prevent_default()
        elif bound and event.key not in _MOVING_KEYS and (event.key.startswith("ctrl+") or not self.view_state.typing):
            self._show_unavailable_reason(bound[-1])
        elif event.key.startswith("alt+") and len(self.screen_stack) == 1 and self.view_state.typing:
            self.clear_notifications()  # tmux joins Escape and a quick next key into this chord
            self.say(f"{event.key} does nothing here. To leave the prompt, press Escape on its own.")
        elif event.key == "ctrl+c":
            self.say(f"Press {keymap.get_key('leave')} to quit.")
