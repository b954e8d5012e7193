"""Lending the terminal to a tool's debugger. A process has one terminal, so what it takes to free it is kept here."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
lazy import termios  # Windows has no such module, and never reaches the code that uses it

_make_way: Callable[[], AbstractContextManager[object]] = nullcontext
_is_lent = False


def before_lending(make_way: Callable[[], AbstractContextManager[object]]) -> None:
    """For a front end that draws on the terminal."""
    global _make_way
    _make_way = make_way


def free_terminal() -> str:
    """Its path, if there is a terminal that nobody has borrowed."""
    is_at_hand = hasattr(os, "ttyname") and not _is_lent and os.isatty(0) and (os.isatty(1) or os.isatty(2))
    return os.ttyname(0) if is_at_hand else ""


@contextmanager
def lent_to(process: int) -> Iterator[None]:
    """ctrl+c comes to us, since the process is in a session of its own, so it is passed on."""
    global _is_lent
    with ExitStack() as stack:
        stack.enter_context(_make_way())
        if threading.current_thread() is threading.main_thread():
            ours = signal.signal(signal.SIGINT, lambda *_: os.kill(process, signal.SIGINT))
            stack.callback(signal.signal, signal.SIGINT, ours)
        _is_lent = True
        try:
            yield
        finally:
            _is_lent = False
            with suppress(termios.error):  # a stray Enter that was meant for the debugger must not approve a call
                termios.tcflush(0, termios.TCIFLUSH)
