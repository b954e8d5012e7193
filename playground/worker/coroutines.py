"""Running coroutines from the worker's ordinary threads."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Awaitable
from typing import Any, TypeVar, cast

Value = TypeVar("Value")
_starting = threading.Lock()


@functools.cache
def _background_loop(process: int) -> Any:
    """One for each process, since a forked child has its parent's loop but not the thread that ran it."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


@functools.cache
def _main_loop(process: int) -> Any:
    import asyncio

    return asyncio.new_event_loop()


def wait_for(awaitable: Awaitable[Value]) -> Value:
    """All async tools share one loop that keeps running between calls, as they would in an application."""
    import asyncio

    async def outcome() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except BaseException as error:  # noqa: BLE001 - SystemExit would stop the loop
            return None, error

    with _starting:
        loop = _background_loop(os.getpid())
    value, error = asyncio.run_coroutine_threadsafe(outcome(), loop).result()
    if error:
        raise error
    return cast("Value", value)


def wait_here(awaitable: Awaitable[Value]) -> Value:
    """For a framework that calls plain functions from its loop: they stay on the thread that imported them."""
    import asyncio

    if threading.current_thread() is threading.main_thread() and asyncio._get_running_loop() is None:
        return cast("Value", _main_loop(os.getpid()).run_until_complete(awaitable))
    return wait_for(awaitable)
