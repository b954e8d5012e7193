"""The worker's loop: one JSON request a line in, one JSON answer a line out."""

from __future__ import annotations

import contextvars
import json
import os
import queue
import signal
import sys
import threading
import traceback
from typing import Any

from . import module_loader
from .debugging import debugging
from .gate import gate
from .project_modules import tracker
from .tool_call import call

MAX_RESULT = 16_000_000
MAX_PRINTED = 20_000
_printed: contextvars.ContextVar[list[str]] = contextvars.ContextVar("printed")


class _Capture:
    """Stands for stdout and stderr, and keeps what each call prints with that call."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        pieces = _printed.get(None)
        if pieces is None or debugging.has_terminal:
            self._stream.write(text)
        elif len(pieces[0]) <= MAX_PRINTED:
            pieces[0] += text[: MAX_PRINTED + 1]
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _handle(request: dict[str, Any]) -> dict[str, Any]:
    if "args" not in request:
        return module_loader.load(request)
    gate.is_closed, module_loader.bound_values.written = False, request["written"]
    tool = module_loader.tools.get((request["source"], request["name"]))
    if tool is None or tool.run is None:
        return {"origin": "unavailable", "error": f"{request['source']} no longer defines {request['name']}."}
    try:
        return call(tool, request["args"])
    except KeyboardInterrupt:
        return {"origin": "raised", "error": "The tool raised KeyboardInterrupt."}


def _answer(request: dict[str, Any]) -> bytes:
    printed = [""]
    _printed.set(printed)
    with debugging:
        answer = _handle(request)
    cut = "\n… (cut)" if len(printed[0]) > MAX_PRINTED else ""
    line = json.dumps({**answer, "printed": printed[0][:MAX_PRINTED] + cut})
    if len(line) > MAX_RESULT:
        message = f"The tool's result is larger than the limit of {MAX_RESULT // 10**6} MB."
        line = json.dumps({"origin": "too-large", "error": message})
    # The files go on a line of their own, since keys are removed from answers and the project's text must stay whole.
    files = tracker.report()
    return ((f"files {json.dumps(files)}\n" if files else "") + f"{request['id']} {line}\n").encode()


def _die_with_parent() -> None:
    """A tool stuck in C code keeps the reading thread from seeing that the app is gone. Linux can tell us."""
    if sys.platform == "linux":
        try:
            import ctypes

            ctypes.CDLL(None).prctl(1, signal.SIGKILL)  # PR_SET_PDEATHSIG
        except (ImportError, OSError, AttributeError):
            return


def main() -> None:
    # The protocol moves to private descriptors, so that no print or input() can disturb it.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout, sys.stderr = _Capture(sys.stdout), _Capture(sys.stderr)
    _die_with_parent()
    tracker.install()
    gate.install()
    writing, own_id = threading.Lock(), os.getpid()
    if hasattr(os, "register_at_fork"):
        # A child that held the pipe open would keep the app from seeing that this process has ended.
        os.register_at_fork(after_in_child=lambda: os.dup2(os.open(os.devnull, os.O_WRONLY), answers.fileno()))
    in_order: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()

    def send(line: bytes) -> None:
        with writing:
            answers.write(line)
            answers.flush()

    debugging.install(lambda word: send(f"debugger {word}\n".encode()))

    def handle(request: dict[str, Any]) -> None:
        try:
            line = _answer(request)
        except BaseException:  # noqa: BLE001 - on a thread, this would otherwise leave the call unanswered
            traceback.print_exc(file=sys.__stderr__)
            os._exit(1)
        if os.getpid() != own_id:  # a tool forked, and its child has come back here
            os._exit(0)
        send(line)

    def read() -> None:
        for request in map(json.loads, requests):
            if "terminal" in request:
                debugging.terminals.put(request["terminal"])
            elif request.get("concurrent"):
                threading.Thread(target=handle, args=(request,), daemon=True).start()
            else:
                in_order.put(request)
        os._exit(0)

    threading.Thread(target=read, daemon=True).start()
    # A lone call runs on the thread that imported its file, which objects such as SQLite connections need.
    while True:
        handle(in_order.get())
