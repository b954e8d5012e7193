"""The engine's front end for a command: it asks on the terminal, and shows progress there."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

lazy from rich.console import Console
lazy from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from playground.cli.output import ask_first, notice, notices
from playground.core.session import Session
from playground.engine import Engine
from playground.engine.front_end import FrontEnd
from playground.launch import Launch
from playground.probe.job import Job


class Terminal(FrontEnd):
    def __init__(self, yes: bool) -> None:
        self.yes = yes
        self.opening_notes: list[str] = []

    def run[Report](self, launch: Launch, work: Callable[[Engine], Awaitable[Report]]) -> Report:
        """Do the work in a new session."""

        async def started() -> Report:
            async with Engine(Session(), launch, self) as engine:
                self.opening_notes = await engine.start()
                notices(self.opening_notes)
                return await work(engine)

        return asyncio.run(started())

    def warn(self, notes: Iterable[str]) -> None:
        notices(notes)

    async def confirm_import(self, warning: str) -> None:
        ask_first(warning, self.yes)
        self.yes = True  # the warning says how many requests follow, so one question covers both

    async def confirm_requests(self, title: str, notice: str) -> None:
        ask_first(notice, self.yes)

    async def watch[Report](self, job: Job[Report]) -> Report | None:
        with _progress(job.budget) as show, suppress(asyncio.CancelledError):  # which is what ctrl+c becomes
            job.on_progress = lambda: show(job.requests)
            return await job.run()
        return None


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and a line for each tenth elsewhere."""
    if not sys.stderr.isatty():
        yield lambda done: notice(f"{done}/{total}") if done % max(total // 10, 1) == 0 else None
        return
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("", total=total)
        yield lambda done: bar.update(task, completed=done)
