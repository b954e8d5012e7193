"""Exiting when the terminal hangs up, and lending the terminal to a tool's debugger."""

import asyncio
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from textual.app import App

from playground.host.terminal import before_lending
lazy from playground.ui.dialogs.editor import suspended


def install_terminal_handlers(app: App[Any]) -> None:
    if app.is_headless or not hasattr(signal, "SIGHUP"):
        return
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, _exit_on_hangup, app)
    _ignore_sigcont_without_terminal()
    app.set_interval(1, partial(_poll_terminal, app))
    before_lending(partial(_suspend_drawing, app))


def _ignore_sigcont_without_terminal() -> None:
    """A hang-up also sends SIGCONT. Textual would start its threads a second time, and the process would never exit."""
    handler = signal.getsignal(signal.SIGCONT)
    if callable(handler):
        signal.signal(signal.SIGCONT, lambda number, frame: handler(number, frame) if os.isatty(0) else None)


def _poll_terminal(app: App[Any]) -> None:
    if not os.isatty(0):  # not every shell forwards SIGHUP
        _exit_on_hangup(app)


def _exit_on_hangup(app: App[Any]) -> None:
    """Redirect stdout and stderr to the null device first, since exiting writes to the closed terminal."""
    null_descriptor = os.open(os.devnull, os.O_RDWR)
    for descriptor in (1, 2):
        os.dup2(null_descriptor, descriptor)
    app.exit(return_code=128 + signal.SIGHUP)


@contextmanager
def _suspend_drawing(app: App[Any]) -> Iterator[None]:
    """Release the terminal. `app` keeps running meanwhile, and must not draw."""
    with app.batch_update(), suspended(app):
        yield
