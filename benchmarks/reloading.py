"""From saving a docstring to the request that carries it, on the real screen."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import PLAYGROUND, Figure, Terminal, medians, python_figure
from tests.loopback import Loopback, answer
from tests.support import KEY, write

CTRL_R = b"\x12"
_TOOLS = 'from . import {modules}\ndef refund(order: int):\n    """Version {version}."""'
_AGENT = (
    "from google.genai import types\nfrom .tools import refund\nconfig = types.GenerateContentConfig(tools=[refund])"
)
_IMPORT_TIME = """
import sys, time
started = time.perf_counter()
__import__(sys.argv[1])
print(time.perf_counter() - started, file=sys.stderr)
"""
_MODULES = [f"part_{number}" for number in range(50)]


def save(version: float) -> None:
    write("shop/tools.py", _TOOLS.format(modules=", ".join(_MODULES), version=version))


def reload_of(module: str, what: str) -> Figure:
    server, arrivals = Loopback(), []
    server.model = lambda seen: arrivals.append(time.perf_counter()) or answer()
    os.environ.update(GEMINI_API_KEY=KEY, GOOGLE_GEMINI_BASE_URL=server.url)

    def save_and_ask() -> float:
        save(started := time.perf_counter())
        terminal.key_to_screen(CTRL_R)
        terminal.drain(1)
        assert server.seen[-1].descriptions == {"refund": f"Version {started}."}
        return arrivals[-1] - started

    with Terminal(*PLAYGROUND, module) as terminal:
        terminal.time_to("refund")
        terminal.key_to_screen(b"Refund order 7\r")
        terminal.drain(3)
        ours, importing = medians(save_and_ask, lambda: python_figure(_IMPORT_TIME, module), times=9)
    server.close()
    return Figure(f"Save to request, {what}, against 1.2 × its import + 150 ms", ours, 1.2 * importing + 0.15, "s", 1)


def figures() -> Iterator[Figure]:
    write("shop/__init__.py", "")
    write("shop/agent.py", _AGENT)
    for name in _MODULES:
        write(f"shop/{name}.py", "\n".join(f"def helper_{n}(x):\n    return x + {n}" for n in range(40)))
    save(0)
    Path("pyproject.toml").touch()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # a project at home has its bytecode
    yield reload_of("shop.tools", "50 plain modules")
    yield reload_of("shop.agent", "the same with a google-genai config")
