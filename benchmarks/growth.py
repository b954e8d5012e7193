"""Time and peak memory at ten times a usual size, against the usual size."""

import asyncio
import gc
import json
import os
import time
import tracemalloc
from collections.abc import Callable, Iterator
from copy import replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness import Figure, medians
from playground.backends.recorder import Recorder
from playground.core.controller_status import build_loop_status
from playground.core.kinds import Service
from playground.core.reading import Piece
from playground.core.session import Session
from playground.core.steps import Approve, Declare, Result, Start, Tool
from playground.dialects.requests import build_request
from playground.doctor import case_at, diagnose
from playground.inputs.conversations import Exchange, session_from
from playground.inputs.exchanges import import_text
from playground.report.rows import describe
from playground.report.timeline import Timeline
from playground.store.saver import save_whole
from playground.store.session_files import list_sessions
from playground.ui.app import Playground
from playground.ui.view_state import Activity
from tests.loopback import answer, calls, events, reply
from tests.support import declaration, diagnose_text, received, request, started, user
from tests.ui.driver import playground

Work = Callable[[], object]
Draw = Callable[..., None]


class Beneath:
    """What the screen asks of the code beneath it. With no frames to pay for, any growth there stands out."""

    def __init__(self) -> None:
        self._timeline = Timeline()

    def __call__(self, session: Session, arriving: tuple[Piece, ...] = ()) -> None:
        for row in self._timeline.rows[self._timeline.update(session.tip) :][:40]:
            describe(row, 100)


def draw_on(app: Playground, session: Session, arriving: tuple[Piece, ...] = ()) -> None:
    """One frame of the timeline and the tool list, down to the cells."""
    activity = Activity(arriving, None, frozenset()) if arriving else None
    controller = build_loop_status(session.state, app.keymap.get_key, is_busy=activity is not None)
    status = replace(app.status, tip=session.tip, state=session.state, activity=activity, controller=controller)
    for pane in (app.timeline, app.tools):
        pane.show(status)
        pane.render_lines(pane.size.region)


def stream(draw: Draw, chunks: int) -> Work:
    (piece,) = events(reply({"text": "Some more words. "}, finish=None))

    def work() -> None:
        recorder, session = Recorder("generate", Service.DEVELOPER, streaming=True), started()
        recorder.begin(200, {})
        for number in range(chunks):
            recorder.feed(piece)
            if number % 10 == 0:
                draw(session, recorder.so_far().reading.pieces)
        recorder.finish()

    return work


def played(draw: Draw, turns: int, width: int = 1, result: object = 1, tools: int = 0) -> Work:
    """The steps, with a frame after each turn; then the next request, and the doctor's word on it."""

    def work() -> None:
        session = started(max_turns=0)
        session.append(Declare(tuple(Tool(declaration(f"tool_{n}", f"Does {n} things.")) for n in range(tools))))
        for turn in range(turns):
            session.append(received(calls(*[("read", {"city": f"{turn} {n}"}) for n in range(width)])))
            for n in range(width):
                session.extend([Approve(n), Start(n), Result(n, {"output": result})])
            draw(session)
        json.dumps(build_request(session.state).body)
        diagnose(case_at(session.tip))

    return work


def archive(entries: int) -> Work:
    def entry(n: int) -> object:
        sent = {
            "url": "http://x/v1beta/models/m:generateContent",
            "postData": {"text": json.dumps(request(user(f"Q{n}")).body)},
        }
        return {"request": sent, "response": {"status": 200, "content": {"text": json.dumps(answer())}}}

    text = json.dumps({"log": {"entries": [*map(entry, range(entries))]}})
    return lambda: session_from(import_text(text))


def conversations(number: int, kept: int = 1000) -> Work:
    """Of five turns each, through what the proxy sorts them with. `kept` is how much history the client sends."""
    exchanges = []
    for n in range(number):
        history = []
        for turn in range(5):
            history.append(user(f"Question {turn} of {n}"))
            exchanges.append(Exchange(request(*history[-kept:]), received(answer(f"Answer {turn} of {n}"))))
            history.append(user(f"Answer {turn} of {n}") | {"role": "model"})
    return partial(session_from, exchanges)


def saved_sessions(number: int) -> Work:
    home = {"XDG_DATA_HOME": str(Path(f"sessions-{number}").resolve())}
    with patch.dict(os.environ, home):
        for _ in range(number):
            save_whole(started(), None)
    return patch.dict(os.environ, home)(list_sessions)


def log(size: int) -> Work:
    line = 'api-1 | 2026-01-02T03:04:05Z INFO gemini answered {"id": 7, "tokens": 120} in 12 ms\n'
    return partial(diagnose_text, line * (size // len(line)) + "400 Corrupted thought signature.")


def rows(number: int) -> list[object]:
    return [{"id": each, "name": "Oslo"} for each in range(number)]


ON_SCREEN: list[tuple[str, int, Callable[[Draw, int], Work]]] = [
    ("chunks in one reply", 500, stream),
    ("parallel calls", 10, lambda draw, n: played(draw, 5, width=n)),
    ("rows in a result", 5000, lambda draw, n: played(draw, 1, result=rows(n))),
    ("tools", 50, lambda draw, n: played(draw, 1, tools=n)),
    ("turns", 50, played),
]
OFF_SCREEN: list[tuple[str, int, Callable[[int], Work]]] = [
    ("HAR entries", 100, archive),
    ("conversations", 50, conversations),
    ("conversations with a trimmed history", 50, partial(conversations, kept=3)),
    ("saved sessions", 100, saved_sessions),
    ("bytes of a log for the doctor", 1_000_000, log),
]


def milliseconds(work: Work, times: int) -> float:
    gc.collect()
    started_at = time.process_time()
    for _ in range(times):
        work()
    return 1000 * (time.process_time() - started_at) / times


def peak_megabytes(work: Work) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return peak


def compared(what: str, usual: int, make: Callable[[int], Work]) -> Iterator[Figure]:
    """The usual size runs ten times in a row. One short run could dodge the collector and every busy moment."""
    small, large = make(usual), make(10 * usual)
    gc.freeze()  # as the app does with what it has imported
    times = medians(partial(milliseconds, large, 1), partial(milliseconds, small, 10), times=11)
    yield Figure(f"Time, {10 * usual:,} {what} against {usual:,}", *times, "ms", 12)
    yield Figure("Peak memory, the same", peak_megabytes(large), peak_megabytes(small), "MB", 12)


async def drawn(what: str, usual: int, make: Callable[[Draw, int], Work]) -> list[Figure]:
    async with playground(size=(200, 40)) as user:  # wide enough to show the tools
        return [*compared(f"{what}, drawn,", usual, partial(make, partial(draw_on, user.app)))]


def figures() -> Iterator[Figure]:
    for what, usual, make in ON_SCREEN:
        yield from compared(what, usual, partial(make, Beneath()))
        yield from asyncio.run(drawn(what, usual, make))
    for case in OFF_SCREEN:
        yield from compared(*case)
