"""Letting a tool stop in a debugger. The worker has no terminal, so it borrows the app's until its calls have ended."""

from __future__ import annotations

import os
import queue
import signal
import sys
import threading
from typing import Any, Callable

_NO_TERMINAL = "A breakpoint was skipped, since there is no terminal to debug in."
_GREETING = "The tool has stopped in the debugger, and its timeout is paused. c goes on, and q raises BdbQuit.\n"


class Debugging:
    def __init__(self) -> None:
        self.terminals: queue.SimpleQueue[str] = queue.SimpleQueue()  # the app's answers: a path, or nothing
        self._tell_app: Callable[[str], None] = lambda word: None
        self._own_streams: list[int] = []  # put aside while the terminal stands in for them
        self._running_calls = 0
        self._changing, self._at_prompt = threading.Lock(), threading.RLock()
        self._has_patched_pdb = False
        self._readline_has_terminal = False  # libedit prints no prompt if it was imported without a terminal
        self._prompting: threading.Thread | None = None

    @property
    def has_terminal(self) -> bool:
        return bool(self._own_streams)

    def install(self, tell_app: Callable[[str], None]) -> None:
        self._tell_app = tell_app
        sys.addaudithook(self._audit)  # so that pdb, which is slow to import, is touched only if a tool uses it
        signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, *_: Any) -> None:
        """Only the main thread gets ctrl+c. With the prompt on another, it would end a call and leave the prompt."""
        if self._prompting in (None, threading.main_thread()):
            raise KeyboardInterrupt

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "builtins.breakpoint" and os.environ.get("PYTHONBREAKPOINT") != "0":
            self._borrow_terminal()  # another debugger may look at its streams before it prompts
        elif event == "import" and arguments[0] == "readline":
            self._readline_has_terminal = self.has_terminal
        elif event == "pdb.Pdb" and not self._has_patched_pdb:
            self._has_patched_pdb = True
            self._patch(sys.modules["pdb"].Pdb)

    def _patch(self, pdb: Any) -> None:
        interact, go_on = pdb.interaction, pdb.set_continue
        if hasattr(pdb, "_last_pdb_instance"):
            _isolate_inline_debuggers(pdb)

        def interaction(debugger: Any, *arguments: Any) -> None:
            with self._at_prompt:  # parallel calls take turns
                if self._borrow_terminal():
                    self._prompting = threading.current_thread()
                    debugger.use_rawinput = debugger.use_rawinput and self._readline_has_terminal
                    try:
                        interact(debugger, *arguments)
                    finally:
                        self._prompting = None
                else:
                    print(_NO_TERMINAL)
                    go_on(debugger)

        def set_continue(debugger: Any) -> None:
            self._tell_app("resume")
            go_on(debugger)

        pdb.interaction, pdb.set_continue = interaction, set_continue

    def _borrow_terminal(self) -> bool:
        with self._changing:
            if not self._running_calls:  # a thread that a tool has left behind
                return False
            self._tell_app("pause")
            if (path := self.terminals.get()) and not self.has_terminal:
                try:
                    terminal = os.open(path, os.O_RDWR | os.O_NOCTTY)
                except OSError:
                    self._tell_app("end")
                    return False
                self._own_streams = [os.dup(stream) for stream in range(3)]
                for stream in range(3):
                    os.dup2(terminal, stream)
                os.close(terminal)
                os.write(1, _GREETING.encode())
            return self.has_terminal

    def __enter__(self) -> None:
        """Around each call."""
        with self._changing:
            self._running_calls += 1

    def __exit__(self, *_: object) -> None:
        with self._changing:
            self._running_calls -= 1
            if self.has_terminal and not self._running_calls:
                for stream, own in enumerate(self._own_streams):
                    os.dup2(own, stream)
                    os.close(own)
                self._own_streams = []
                self._tell_app("end")


def _isolate_inline_debuggers(pdb: Any) -> None:
    """Give each `breakpoint()` a debugger that works on any thread and whose `q` ends only the call.

    From Python 3.14, all breakpoints share one debugger, which traces one thread at a time and exits the process on
    `q`. From 3.15, its line editor also fails outside the main thread, where parallel and async tools run.
    """
    original_set_trace = pdb.set_trace
    base_class = sys.modules["bdb"].Bdb

    def set_trace(debugger: Any, frame: Any = None, *, commands: Any = None) -> None:
        frame = frame or sys._getframe(1)
        if debugger.mode != "inline":
            original_set_trace(debugger, frame, commands=commands)
            return
        base_class.__init__(debugger, skip=debugger.skip, backend="settrace")
        debugger.mode = None
        debugger.pyrepl_input = None
        debugger.rcLines.extend(commands or ())
        base_class.set_trace(debugger, frame)  # `Pdb.set_trace` would keep the debugger for the next breakpoint

    pdb.set_trace = set_trace


debugging = Debugging()
