"""Timing whole processes, with and without a terminal."""

import fcntl
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Self

HERE = Path(__file__).parent
PLAYGROUND = [str(Path(sys.executable).with_name("playground"))]


class Figure(NamedTuple):
    what: str
    ours: float
    baseline: float
    unit: str
    target: float  # the most that ours may be, as a multiple of the baseline

    def __str__(self) -> str:
        ratio = self.ours / self.baseline
        verdict = "met" if ratio <= self.target else "MISSED"
        cells = (self.what, f"{self.ours:.3g} {self.unit}", f"{self.baseline:.3g} {self.unit}", f"{ratio:.2f}")
        return "| " + " | ".join((*cells, f"{self.target:g}, {verdict}")) + " |"


def medians(*measures: Callable[[], float], times: int = 5) -> list[float]:
    """Taken in turns, so that a busy moment hits all alike."""
    rounds = [[measure() for measure in measures] for _ in range(times)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def wall_time(*command: object) -> float:
    started = time.perf_counter()
    subprocess.run([*map(str, command)], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - started


def python_figure(code: str, *arguments: object) -> float:
    """The last number that the code writes to standard error."""
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], check=True, capture_output=True)
    return float(done.stderr.split()[-1])


class Terminal:
    """A program in a 120×40 pseudo-terminal."""

    def __init__(self, *command: object) -> None:
        self._ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 120, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor", "COLUMNS": "120", "LINES": "40"}
        self._started = time.perf_counter()
        self._process = subprocess.Popen(
            [*map(str, command)], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
        )
        os.close(theirs)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._ours)

    def time_to(self, text: str) -> float:
        """From the start until the text is drawn."""
        seen = b""
        while text.encode() not in seen:
            if not select.select([self._ours], [], [], 30)[0]:
                raise TimeoutError(f"{text} was never drawn")
            seen = seen[-200:] + os.read(self._ours, 65536)
        return time.perf_counter() - self._started

    def drain(self, seconds: float) -> None:
        deadline = time.perf_counter() + seconds
        while (left := deadline - time.perf_counter()) > 0:
            if select.select([self._ours], [], [], left)[0]:
                os.read(self._ours, 65536)

    def key_to_screen(self, key: bytes) -> float:
        started = time.perf_counter()
        os.write(self._ours, key)
        if not select.select([self._ours], [], [], 30)[0]:
            raise TimeoutError(f"{key!r} changed nothing")
        taken = time.perf_counter() - started
        self.drain(0.08)
        return taken
