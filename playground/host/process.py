"""What belongs to the whole process is changed only by our own command. Under the Python API, it is the caller's."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import logging

_is_ours = False


def claim_process() -> None:
    global _is_ours
    _is_ours = True
    # With no handler at all, Python prints any library's warnings, and they would land on the screen.
    logging.getLogger().addHandler(logging.NullHandler())
    logging.getLogger("google_genai").setLevel(logging.ERROR)


def begin_fast_start() -> None:
    """Make every import lazy and pause the garbage collector, until `end_fast_start`.

    Textual and Rich import much that the first frame does not use, and start-up creates no garbage.
    """
    gc.disable()
    sys.set_lazy_imports("all")


def end_fast_start() -> None:
    """Restore normal imports before the SDK and the other large libraries load, and resume garbage collection."""
    sys.set_lazy_imports("normal")
    gc.freeze()
    gc.enable()


@contextmanager
def without_collections(for_good: bool = False) -> Iterator[None]:
    """For work that makes many objects and no garbage. With `for_good`, later collections skip those objects too."""
    pausing = _is_ours and gc.isenabled()
    if pausing:
        gc.disable()
    try:
        yield
    finally:
        if _is_ours and for_good:
            gc.freeze()
        if pausing:
            gc.enable()


def stop_collecting_what_lives() -> None:
    """A full collection walks every object, so its pause would grow with a session, whose steps are never garbage."""
    if _is_ours:
        gc.collect()
        gc.freeze()
