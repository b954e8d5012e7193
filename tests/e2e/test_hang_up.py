"""Closing the terminal while the app runs."""

import signal

import psutil
import pytest

from playground.store.session_files import list_sessions
from tests.e2e.terminal import PLAYGROUND
from tests.support import write


@pytest.mark.parametrize("is_controlling", [True, False], ids=["with-sighup", "without-sighup"])
def test_a_closed_terminal_ends_the_app_and_its_worker_and_the_session_is_saved(server, start_app, is_controlling):
    terminal = start_app(write("tools.py", 'def look():\n    """Looks."""'), is_controlling=is_controlling)
    terminal.type_text("Hello\r")
    terminal.wait_for_text("tool: look", "Done.")
    process = psutil.Process(terminal.process.pid)
    assert process.children()
    terminal.hang_up()
    assert terminal.wait_for_exit() == 128 + signal.SIGHUP
    terminal.wait_for_descendants()
    assert [session.title for session in list_sessions()] == ["Hello"]


def test_a_terminal_that_closes_while_the_app_quits_leaves_no_process(open_terminal):
    terminal = open_terminal(PLAYGROUND, "proxy", "--offline", "--port=0")
    terminal.wait_for_text("Waiting for", absent=["loading tools"])
    terminal.wait_until_idle()  # the proxy is serving, and stopping it delays the exit
    terminal.press_keys("ctrl+q")
    terminal.wait_until(lambda: b"\x1b[?1049l" in terminal.output, "the app to leave the alternate screen")
    terminal.hang_up()  # the kernel sends SIGHUP and SIGCONT
    assert terminal.wait_for_exit() in (0, 128 + signal.SIGHUP)
