"""The command, as a process."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from playground.store.session_files import open_session
from tests.drill.support import CALL_OPTIONS, CALLS, drilled, graded, planted
from tests.support import KEY, cli, cli_json, is_alive, until, write

LEAVES_A_CHILD = """
import os, runpy, signal, subprocess, sys
signal.signal(signal.SIGTERM, lambda *_: open("warned", "w"))
child = subprocess.Popen(["sleep", "60"], start_new_session=True, env={} if "hangs" in sys.argv else None)
with open("pids.part", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("pids.part", "pids")
del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def drill(only, habits="", *options, **more):
    return cli("drill", "--only", only, *options, "--", *planted(habits), **more)


def test_a_failure_is_printed_and_kept_in_every_form():
    options = (*CALL_OPTIONS, "--json", "--junit", "out/drills.xml", "--save", "drills.jsonl")
    done = drill("one-call,parallel-calls,cut-stream,malformed-call", "first-call silent titles", *options, status=1)
    report = json.loads(done.stdout)
    assert [each["result"] for each in report["drills"]] == ["passed", "failed", "warning", "skipped"]
    assert (report["client"], report["drills"][0]["cause"]) == (None, None)
    assert list(report["drills"][1]) == ["name", "result", "cause", "message", "fix", "output"]
    assert "✗ parallel-calls · response-count-mismatch" in done.stderr
    assert "1 failed, 1 warning, 1 passed, 1 skipped · the replies were simulated" in done.stderr
    tests = ElementTree.parse("out/drills.xml").iter("testcase")
    expected_tags = [["system-out"], ["failure", "system-out"], ["system-out"], ["skipped"]]
    assert [[child.tag for child in test] for test in tests] == expected_tags
    session = open_session(Path("drills.jsonl")).session
    assert session.branch == "parallel-calls"
    assert {"one-call", "malformed-call"} < session.branches.keys()
    shown = cli("show", "drills.jsonl").stdout
    assert ("simulated" in shown, "The drill's result: failed" in shown) == (True, True)
    assert cli_json("doctor", "drills.jsonl", status=1)["findings"][0]["cause"] == "response-count-mismatch"


def test_a_warning_alone_is_no_failure_and_piped_lines_are_the_programs_input():
    done = drill("rate-limit", "reads no-catch", *CALL_OPTIONS, stdin="Reserve Dune.\n")
    assert "! rate-limit" in done.stdout


def test_with_no_call_named_it_lists_the_tools_and_runs_none():
    said = drill("one-call", status=2).stderr
    assert ("burn_stock={}" in said, "Reserve a book." in said, "no call was named" in said) == (True, True, True)
    assert not Path("ran.txt").exists()
    assert "✓ one-call" in drill("one-call", stdin=f"{CALLS[1]}\n\n").stdout
    assert Path("ran.txt").read_text() == 'reserve {"title": "Emma"}\n'


@pytest.mark.parametrize(
    ("options", "habits", "words"),
    [
        (("--call", "reserv={}"), "", "Did you mean reserve?"),
        (("--call", 'reserve={"title": 3}'), "", "break its declared schema"),
        (("--call", "reserve"), "", "write a call as NAME=JSON"),
        (CALL_OPTIONS, "reads", "give it one with --input"),
    ],
)
def test_a_drill_that_cannot_start_says_why(options, habits, words):
    assert words in drill("one-call", habits, *options, status=2).stderr
    assert not Path("ran.txt").exists()


@pytest.mark.parametrize(("variable", "key"), [("GEMINI_API_KEY", KEY), ("SHOP_TOKEN", "dummy-value-1234567")])
def test_a_key_that_the_program_prints_is_in_no_report(monkeypatch, variable, key):
    monkeypatch.setenv(variable, key)
    monkeypatch.setenv("SORT_KEY", "created_at_descending")
    source = f"import sys; sys.argv = ['', 'tells']; exec(open({planted()[2]!r}).read())\n"
    source += f"raise ValueError({key!r}, 'created_at_descending')"
    options = ("--only", "one-call", *CALL_OPTIONS, "--json", "--junit", "j.xml", "--save", "s.jsonl")
    done = cli("drill", *options, "--", sys.executable, write("app.py", source))
    kept = [done.stdout, done.stderr, Path("j.xml").read_text(), Path("s.jsonl").read_text()]
    assert [("created_at_descending" in each, key in each) for each in kept] == [(True, False)] * 4


async def test_a_hung_program_is_stopped_after_the_stated_time():
    run = await drilled("hangs", "overloaded", timeout=1.5)
    assert "sent nothing for 1.5 seconds, and was stopped" in graded(run, "warning")["overloaded"]


@pytest.mark.parametrize("stop", [None, signal.SIGINT, signal.SIGTERM])
async def test_nothing_that_the_program_started_is_left_behind(stop):
    program = (sys.executable, write("app.py", LEAVES_A_CHILD), *planted("hangs" if stop else "")[2:])
    command = [sys.executable, "-m", "playground", "drill", "--only", "overloaded", *CALL_OPTIONS, "--", *program]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ours:
        await until(Path("pids").exists)
        if stop:
            os.kill(ours.pid, stop)
        said = ours.communicate(timeout=20)[0].decode()
    assert (ours.returncode, "1 not run" in said, "Traceback" in said) == (130 if stop else 0, bool(stop), False)
    await until(lambda: not any(map(is_alive, Path("pids").read_text().split())))
    assert Path("warned").exists() is bool(stop)
