from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.e2e.terminal import PLAYGROUND, Terminal


@pytest.fixture(autouse=True)
def network_guard(isolated, tmp_path_factory, monkeypatch):
    """Load guard/sitecustomize.py in every Python subprocess, and fail the test if it blocked anything."""
    log_path = tmp_path_factory.mktemp("guard") / "blocked.log"
    log_path.touch()
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("guard")))
    monkeypatch.setenv("NETWORK_GUARD_LOG", str(log_path))
    yield
    assert log_path.read_text() == ""


@pytest.fixture
def open_terminal(network_guard, monkeypatch):
    """Return a factory of terminals. Their processes are killed when the test ends."""
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in ("EDITOR", "VISUAL"):
        monkeypatch.setenv(name, "/bin/true")
    for name in ("COLUMNS", "LINES", "NO_COLOR", "DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)
    with ExitStack() as stack:

        def open_one(*command, **options):
            terminal = Terminal(command, **options)
            stack.callback(terminal.close)
            return terminal

        yield open_one


@pytest.fixture
def start_app(open_terminal):
    """Return a function that runs `playground` with arguments, and waits until the tools have loaded."""

    def start(*arguments, **options):
        terminal = open_terminal(PLAYGROUND, *arguments, **options)
        terminal.wait_for_text("VALIDATED", "Ask for something", "^p actions", absent=["loading tools"])
        return terminal

    return start
