"""The screen: its first frame, long sessions and large values."""

import asyncio
import sys
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import HERE, PLAYGROUND, Figure, Terminal, medians, python_figure
from playground.core.session import Session
from playground.core.steps import Approve, Declare, Prompt, Result, Start, Tool
from playground.host.config import Config
from playground.launch import Launch
from playground.probe.maths import percentile
from playground.store.saver import Saver, save_whole
from playground.store.session_files import open_session
from playground.ui.app import Playground
from tests.loopback import answer, calls
from tests.support import declaration, play, received, started

UP, DOWN = b"\x1b[A", b"\x1b[B"
_OPENED_SIZE = """
import sys, tracemalloc, pathlib
from playground.store.session_files import open_session
tracemalloc.start()
opened = open_session(pathlib.Path(sys.argv[1]))
print(tracemalloc.get_traced_memory()[1] / 1e6, file=sys.stderr)
"""


def long_session(steps: int) -> Path:
    session = started()
    while len(session.nodes) < steps:
        for n in range(5):
            session.append(received(calls(("read", {"city": f"City {n}"}))))
            for step in (Approve(0), Start(0), Result(0, {"celsius": len(session.nodes), "sky": "clear"})):
                session.append(step)
        session.append(received(answer("It is mild in all five cities, with clear skies and little wind. " * 3)))
        session.append(Prompt(f"And on day {len(session.nodes)}?"))
    return save_whole(session, Path(f"steps-{steps}.jsonl"))


def first_frame(*command: object, text: str = "Prompt") -> float:
    with Terminal(*command) as terminal:
        return terminal.time_to(text)


def key_p95(*arguments: object, keys: list[bytes], first: bytes = b"") -> float:
    with Terminal(*PLAYGROUND, *arguments) as terminal:
        terminal.time_to("Prompt")
        terminal.drain(3)
        if first:
            terminal.key_to_screen(first)
        return 1000 * (percentile([terminal.key_to_screen(key) for key in keys], 0.95) or 0)


async def longest_frame(session: Session, keys: list[str]) -> float:
    """The longest time for which the event loop was held, from the first frame on."""
    path = save_whole(session, None)
    app, ticks = Playground(Saver.resume(open_session(path)), Launch(), Config()), []

    async def tick() -> None:
        while True:
            ticks.append(time.perf_counter())
            await asyncio.sleep(0.001)

    asyncio.get_running_loop().set_task_factory(asyncio.eager_task_factory)  # as App.run does
    async with app.run_test(size=(120, 40)) as pilot:
        await app.engine.warm_up("generate")  # importing the SDK is not the value's doing
        ticking = asyncio.create_task(tick())
        app.timeline.focus()  # in the prompt, Enter would send
        for key in keys:
            await pilot.press(key)
        await pilot.pause(0.5)
        ticking.cancel()
    return 1000 * max(later - earlier for earlier, later in pairwise(ticks))


def figures() -> Iterator[Figure]:
    long, short = long_session(10_000), long_session(1000)
    ours, empty, opened = medians(
        lambda: first_frame(*PLAYGROUND),
        lambda: first_frame(sys.executable, HERE / "baselines.py", "app"),
        lambda: first_frame(*PLAYGROUND, "open", long, text="And on day"),
        times=81,
    )
    yield Figure("First frame, against an empty Textual app", ours, empty, "s", 1.2)
    yield Figure("Opening 10,000 steps, against the first frame", opened, ours, "s", 3)
    busy = key_p95("open", long, keys=[UP] * 60 + [DOWN] * 40)
    idle = key_p95(keys=([DOWN] * 5 + [UP] * 5) * 10, first=b"\x1b")
    yield Figure("Key to screen, p95, 10,000 steps against none", busy, idle, "ms", 2)

    scrolling = ["enter", *["pagedown"] * 10, "end", "escape"]
    rows = [{"id": n, "name": f"item {n}", "tags": ["a", "b"]} for n in range(92_000)]
    for name, value in (("rows", {"rows": rows}), ("one string", {"text": "word " * 1_000_000})):
        session = started()
        play(session, "read", {}, value)
        worst = asyncio.run(longest_frame(session, ["up", *scrolling, "end", "2", *scrolling]))
        yield Figure(f"Longest frame, a 5 MB result as {name}", worst, 100, "ms", 1)
    session = started()
    session.append(Declare(tuple(Tool(declaration(f"tool_{n}", f"Does job {n}.")) for n in range(510))))
    worst = asyncio.run(longest_frame(session, ["t", *["pagedown"] * 10, "space", "escape", "2", *scrolling]))
    yield Figure("Longest frame, 512 tools", worst, 100, "ms", 1)

    yield Figure("File, 10,000 steps against 1,000", long.stat().st_size / 1e6, short.stat().st_size / 1e6, "MB", 12)
    yield Figure(
        "Memory, 10,000 steps against 1,000",
        python_figure(_OPENED_SIZE, long),
        python_figure(_OPENED_SIZE, short),
        "MB",
        12,
    )
