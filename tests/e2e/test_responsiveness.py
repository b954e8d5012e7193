"""The app accepts input after a job that never suspends, and after a job that never finishes."""

import threading
from pathlib import Path

import pytest

from tests.e2e.steps import OFFLINE_ANSWER, quit_app
from tests.e2e.terminal import PLAYGROUND
from tests.loopback import Raw, answer, calls
from tests.support import is_alive, write

HANGING_TOOL = '''
import os, pathlib, threading

def hang():
    """Never returns."""
    pathlib.Path("pid.tmp").write_text(str(os.getpid()))
    os.rename("pid.tmp", "pid")
    threading.Event().wait()
'''


@pytest.mark.parametrize("is_idle", [False, True], ids=["on-first-frame", "after-sdk-import"])
def test_the_first_prompt_is_answered(open_terminal, is_idle):
    terminal = open_terminal(PLAYGROUND)
    terminal.wait_for_text("Ask for something")
    if is_idle:  # with nothing left to load, the job finishes without suspending
        terminal.wait_for_text("6 tools")
        terminal.wait_until_idle()
    terminal.type_text("What is the weather in Oslo?\r")
    terminal.press_enter_at("Enter runs get_weather")
    terminal.press_enter_at("Enter sends the results")
    terminal.wait_for_text(OFFLINE_ANSWER, '"sky": "snow"', absent=["Escape cancels"])


def test_continue_on_a_pending_write_leaves_the_app_responsive(server, start_app):
    server.play(calls(("set_role", {"member_id": 2, "role": "admin"})), answer("Grace is an admin."))
    terminal = start_app()
    terminal.type_text("Make Grace an admin.\r")
    terminal.wait_for_text("Enter runs set_role", "enter run")
    terminal.press_keys("escape", "c")
    terminal.wait_for_text("This call writes", "a approve", absent=["esc cancel"])
    assert len(server.seen) == 1
    terminal.press_keys("a")
    terminal.wait_for_text("Ready to send 1 result", "n step")
    terminal.press_keys("n")
    terminal.wait_for_text("Grace is an admin.")


def test_escape_cancels_a_hanging_request(server, start_app, request):
    release = threading.Event()
    request.addfinalizer(release.set)
    server.play(Raw([release.wait]), answer("The second answer."))
    terminal = start_app()
    terminal.type_text("First prompt\r")
    terminal.wait_until(lambda: server.seen, "the first request")
    terminal.wait_for_text("Escape cancels")
    terminal.press_keys("escape")
    terminal.wait_for_text("The request was cancelled", absent=["esc cancel"])
    terminal.type_text("Second prompt\r")
    terminal.wait_for_text("The second answer.")
    assert server.seen[1].body["contents"][-1]["parts"][-1] == {"text": "Second prompt"}
    quit_app(terminal)


def test_escape_cancels_a_hanging_tool(server, start_app):
    server.play(calls(("hang", {})), answer("The second answer."))
    terminal = start_app(write("tools.py", HANGING_TOOL))
    terminal.type_text("First prompt\r")
    terminal.press_enter_at("Enter runs hang")
    terminal.wait_until(Path("pid").exists, "the tool to start")
    terminal.wait_for_text("Running 1 call")
    terminal.press_keys("escape")
    terminal.wait_for_text("✗ hang()", "cancelled", absent=["esc cancel"])
    terminal.wait_until(lambda: not is_alive(int(Path("pid").read_text())), "the tool's process to exit")
    terminal.type_text("Second prompt\r")
    terminal.wait_for_text("The second answer.")
    parts = [part for content in server.seen[1].body["contents"][2:] for part in content["parts"]]
    assert "interrupted" in parts[0]["functionResponse"]["response"]["error"]
    assert parts[-1] == {"text": "Second prompt"}
    quit_app(terminal)
