"""Waiting for the engine from ordinary code, whether or not an event loop is running there already."""

import asyncio
import os
import queue
import selectors
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cache
from typing import Any


def _engine_loop() -> asyncio.AbstractEventLoop:
    return _loop_of(os.getpid())  # a forked child has its parent's loop, but not the thread that ran it


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    # A child would share an epoll with its parent, and could take the parent's pipes out of it.
    loop = asyncio.new_event_loop() if sys.platform == "win32" else asyncio.SelectorEventLoop(selectors.PollSelector())
    threading.Thread(target=loop.run_forever, name="playground", daemon=True).start()
    return loop


class Bridge:
    """The engine runs on a thread of its own. While the caller waits, it runs the tools that it gave as objects."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = queue.SimpleQueue()

    def wait[Value](self, work: Awaitable[Value]) -> Value:
        jobs = self._jobs = queue.SimpleQueue()
        loop, tasks = _engine_loop(), list[asyncio.Future[Value]]()

        def begin() -> None:
            tasks.append(asyncio.ensure_future(work))
            tasks[0].add_done_callback(lambda _: jobs.put(None))

        loop.call_soon_threadsafe(begin)
        try:
            while job := jobs.get():
                function, outcome = job
                if outcome.set_running_or_notify_cancel():
                    outcome.set_result(function())
        except BaseException:  # ctrl+c: let the engine record what was cut off before the caller goes on
            loop.call_soon_threadsafe(lambda: tasks[0].cancel())
            while jobs.get():
                pass
            raise
        return tasks[0].result()

    async def on_callers_thread(self, function: Callable[[], Any]) -> Any:
        """So that a tool may use what belongs to that thread, such as a SQLite connection."""
        outcome: Future[Any] = Future()
        self._jobs.put((function, outcome))
        return await asyncio.wrap_future(outcome)


def start_soon(work: Callable[[], Awaitable[object]]) -> None:
    """Without waiting, since the garbage collector may call this on any thread."""
    _engine_loop().call_soon_threadsafe(lambda: asyncio.ensure_future(work()))
