"""Typing into a program what was typed into it before."""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from playground.core.steps import Input
from playground.errors import InputError
from playground.proxy.program import Program

_PAUSE = 0.02
QUIET = 3.0  # seconds after which a program that asks in other words is taken to be waiting all the same


async def type_again(program: Program, lines: Sequence[Input], served: Callable[[], int | None]) -> None:
    """Each line waits for its turn, since Node's readline drops one that comes before its question.

    `served` gives the number of replies that the program has had, or None while it waits for one.
    """
    for line in lines:
        seen, since = None, time.monotonic()
        while not program.was_stopped and program.status is None:
            replies = served()
            if (replies, program.last_output) != seen or replies is None:
                seen, since = (replies, program.last_output), time.monotonic()
            is_asked = replies is not None and replies >= line.after and program.last_line == line.question
            is_quiet = time.monotonic() - since > QUIET and (line.after == 0 or bool(replies))
            if program.is_running and (is_asked or is_quiet):
                with suppress(InputError):  # it has closed its input
                    program.end_input() if line.is_end else program.type(line.text)
                break
            await asyncio.sleep(_PAUSE)
