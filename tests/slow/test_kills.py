"""Killing the real `playground run` at random moments. `make test-slow` runs it."""

import random
import subprocess
import sys
import time
from pathlib import Path

import pytest

from playground.core.steps import Prompt, Result, Start
from playground.store.saver import Saver
from playground.store.session_files import open_session
from tests.loopback import calls
from tests.support import write

RAN = "✓ note(".encode()  # the warning about a large result names the tool too
TOOL = """
def note(n: int):
    with open("effects", "a") as file:
        file.write(".")
    return "x" * 30_000
"""


@pytest.mark.parametrize("seed", range(100))
def test_whatever_was_shown_or_done_is_in_the_file(seed, server):
    server.model = lambda seen: calls(("note", {"n": len(seen.raw)}))
    command = [sys.executable, "-m", "playground", "run", "Go", "--tools", write("t.py", TOOL), "--max-turns", "0"]
    with subprocess.Popen([*command, "--save", "s.jsonl"], stderr=subprocess.PIPE) as process:
        first = next(line for line in process.stderr if RAN in line)
        time.sleep(random.Random(seed).random() * 0.1)
        process.kill()
        shown = (first + process.stderr.read()).count(RAN)
    saver = Saver.resume(open_session(Path("s.jsonl")))
    steps = [type(node.step) for node in saver.session.nodes]
    assert steps.count(Result) >= shown > 0
    assert steps.count(Start) >= len(Path("effects").read_text())
    saver.session.append(Prompt("After"))
    saver.close()
    assert open_session(Path("s.jsonl")).session.tip.step.text == "After"
