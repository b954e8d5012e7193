"""`breakpoint()` in a tool."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from tests.loopback import answer, calls
from tests.support import cli_json, write

TOOLS = """
import time
READ_ONLY = ["look", "nap"]
def look(sleep: float = 0):
    "Stops."
    hidden = 6 * 7
    breakpoint()
    time.sleep(sleep)
    return hidden
async def nap():
    "Stops too."
    import pdb; pdb.set_trace()
    return "rested"
"""


@contextmanager
def in_a_terminal(*arguments):
    write("t.py", TOOLS)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "playground", *arguments]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)

        def after(text, typed=""):
            seen = b""
            while text.encode() not in seen:
                assert select.select([ours], [], [], 20)[0], seen
                seen += os.read(ours, 65536)
            if typed == "ctrl+c":  # this is not the process's controlling terminal, so the key would send no signal
                process.send_signal(signal.SIGINT)
            else:
                os.write(ours, typed.encode())
            return seen

        try:
            yield after
        finally:
            process.kill()
            os.close(ours)


def results(server):
    return [part["functionResponse"]["response"] for part in server.seen[1].body["contents"][-1]["parts"]]


def test_the_screen_hands_the_terminal_over_and_the_timeout_waits(server):
    server.play(calls(("look", {})), answer("Finished."))
    with in_a_terminal("t.py", "--tool-timeout=1") as after:
        after("tools: look", "Go\r")
        after("needs a decision", "\x1b")
        after("Letters are commands", "c")
        after("(Pdb) ", "p hidden + 1\n")
        after("43")
        time.sleep(1.2)
        after("", "hidden = 5\nc\n")
        after("Finished.")
    assert results(server) == [{"output": 5}]


def test_parallel_calls_take_turns_and_the_timeout_runs_again_after_continue(server):
    server.play(calls(("nap", {}), ("look", {})), calls(("look", {})), calls(("look", {"sleep": 30})))
    with in_a_terminal("run", "Go", "--tools=t.py", "--tool-timeout=1") as after:
        seen = after("(Pdb) ")
        time.sleep(0.3)  # in which the other call reaches its breakpoint
        after("", "p 7000 + 77\n")
        assert (seen + after("7077\r\n(Pdb) ", "c\n")).count(b"t.py(") == 1
        for typed in "cqc":
            after("(Pdb) ", f"{typed}\n")
        after("Done.")
    assert results(server) == [{"output": "rested"}, {"output": 42}]
    assert b"ended in the debugger" in server.seen[2].raw
    assert b"timed out" in server.seen[3].raw


def test_ctrl_c_reaches_the_debugger_and_what_is_typed_after_its_end_is_dropped(server):
    server.play(calls(("look", {})), calls(("look", {"sleep": 0})))
    with in_a_terminal("run", "Go", "--tools=t.py") as after:
        after("(Pdb) ")
        time.sleep(0.1)  # until it reads
        after("", "ctrl+c")
        after("KeyboardInterrupt--\r\n(Pdb) ", "c\nq\n")
        after("(Pdb) ", "c\n")
        after("Done.")
    assert b"ended in the debugger" not in server.seen[2].raw


def test_ctrl_c_at_the_prompt_of_an_async_tool_leaves_its_call_alone(server):
    server.play(calls(("nap", {})))
    with in_a_terminal("run", "Go", "--tools=t.py") as after:
        after("(Pdb) ", "ctrl+c")
        time.sleep(0.3)
        after("", "c\n")
        after("Done.")
    assert results(server) == [{"output": "rested"}]


def test_with_no_terminal_the_breakpoint_is_skipped_and_that_is_said(server):
    write("t.py", TOOLS)
    server.play(calls(("look", {})))
    assert cli_json("run", "Go", "--tools=t.py", "--save=s.jsonl")["calls"][0]["response"] == {"output": 42}
    assert "breakpoint was skipped" in Path("s.jsonl").read_text()
