"""The commands of README.md, read from it so that they cannot drift."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from tests.e2e.steps import OFFLINE_ANSWER, quit_app
from tests.e2e.terminal import PLAYGROUND
from tests.support import ROOT, write

README = (ROOT / "README.md").read_text()


@pytest.fixture(autouse=True)
def clone_layout(monkeypatch):
    """Provide the relative paths and the executables that the commands name."""
    shutil.copytree(ROOT / "examples", "examples")
    Path(".venv").symlink_to(sys.prefix)
    monkeypatch.setenv("PATH", str(PLAYGROUND.parent), prepend=os.pathsep)


def read_make_arguments(subcommand):
    """Return the arguments that the README's `make run ARGS="SUBCOMMAND ..."` passes to `playground`."""
    (assignment,) = re.findall(rf'^make run (ARGS="{subcommand} .*")$', README, re.MULTILINE)
    return shlex.split(shlex.split(assignment)[0].removeprefix("ARGS="))


def test_the_proxy_steps_through_the_example_program(open_terminal):
    (prompt,) = re.findall(r"type `(.+?)`, and then press Enter at each pause", README)
    terminal = open_terminal(PLAYGROUND, *read_make_arguments("proxy"))
    terminal.wait_for_text("Your program says “You:”")
    terminal.type_text(f"{prompt}\r")
    terminal.wait_for_text("▶ find_order(order_id=1042)", "1 held")
    terminal.press_enter_at("Enter lets your program run find_order")
    terminal.wait_for_text("✓ find_order(order_id=1042)", '"status": "delivered"')
    terminal.press_enter_at("Enter sends this request")
    terminal.wait_for_text(OFFLINE_ANSWER, "It is the program's turn", "Your program says “You:”")
    quit_app(terminal)


def test_the_doctor_explains_the_example_traceback(open_terminal):
    terminal = open_terminal(PLAYGROUND, *read_make_arguments("doctor"))
    assert terminal.wait_for_exit() == 1, terminal.text
    terminal.wait_for_text("error signature-missing · tool find_order", "Fix: Append the model's turn")


def test_the_doctor_reads_a_traceback_from_a_pipe(open_terminal):
    (pipeline,) = re.findall(r"^python app\.py .*\| playground doctor -$", README, re.MULTILINE)
    write("app.py", "raise SystemExit(open('examples/traceback.txt').read())")
    terminal = open_terminal("/bin/sh", "-c", pipeline)
    assert terminal.wait_for_exit() == 1, terminal.text
    terminal.wait_for_text("error signature-missing · tool find_order", "Fix: Append the model's turn")


def test_the_drill_runs_the_example_program(open_terminal):
    subcommand, *arguments = read_make_arguments("drill")
    terminal = open_terminal(PLAYGROUND, subcommand, "--only", "parallel-calls", *arguments)
    assert terminal.wait_for_exit() == 0, terminal.text
    terminal.wait_for_text("✓ parallel-calls", "1 passed")
