"""A signal to playground ends the processes that it started, and is not reported as the program's fault."""

import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import httpx2
import psutil
import pytest

from playground.core.session import last_answer
from playground.store.session_files import open_session
from tests.loopback import Raw, calls, events, reply
from tests.support import is_alive, request, write

ROUTE = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse"
STREAMING_CLIENT = f"""
import os, urllib.request
response = urllib.request.urlopen(os.environ["GOOGLE_GEMINI_BASE_URL"] + "{ROUTE}", open("request.json", "rb").read())
response.readline()
open("pids", "w").write(str(os.getpid()))
response.read()
"""
# One child has no environment, and the other has lost its parent.
PROCESS_TREE = "env -i sleep 60 & echo $$ $! $(sleep 60 >/dev/null & echo $!) > pids; wait"


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def read_pids():
    return [*map(int, wait_until(lambda: Path("pids").exists() and Path("pids").read_text()).split())]


@pytest.fixture
def start_playground():
    processes = []

    def start_process(*arguments, prefix=(), **options):
        with open("output", "w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output} | options
            command = [*prefix, sys.executable, "-m", "playground", *arguments]
            processes.append(subprocess.Popen(command, start_new_session=True, **streams))
        return processes[-1]

    yield start_process
    for process in processes:
        process.kill()
        process.wait()
    for pid in read_pids() if Path("pids").exists() else ():
        with suppress(psutil.Error):
            if Path(psutil.Process(pid).cwd()) == Path.cwd():
                os.kill(pid, signal.SIGKILL)


@pytest.fixture
def stalled_stream(server):
    is_released = threading.Event()
    server.play(Raw([*events(reply({"text": "Partial"}, finish="")), lambda: is_released.wait(30)]))
    write("request.json", json.dumps(request().body))
    yield
    is_released.set()


def assert_cancelled_reply_is_saved():
    saved_reply = last_answer(open_session(Path("s.jsonl")).session.tip)
    assert (saved_reply.fault, saved_reply.reading.text) == ("cancelled", "Partial")
    output = Path("output").read_text()
    assert "Saved as s.jsonl" in output
    assert not any(text in output for text in ("hung", "error ", "warning "))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
def test_a_signal_saves_the_partial_reply_and_ends_the_program(start_playground, stalled_stream, number):
    proxy = start_playground("proxy", "--headless", "--save", "s.jsonl", "--", sys.executable, "-c", STREAMING_CLIENT)
    (pid,) = read_pids()
    (os.killpg if number == signal.SIGINT else os.kill)(proxy.pid, number)
    assert proxy.wait(20) == 128 + number
    assert not is_alive(pid)
    assert_cancelled_reply_is_saved()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_without_a_command_a_signal_is_a_normal_exit(start_playground, stalled_stream, number):
    proxy = start_playground("proxy", "--headless", "--port", "0", "--save", "s.jsonl")
    url = wait_until(Path("output").read_text).split("=")[1].strip()
    with httpx2.stream("POST", url + ROUTE, json=request().body, trust_env=False) as response:
        lines = response.iter_lines()
        next(lines)
        proxy.send_signal(number)
        assert proxy.wait(20) == 0
    assert_cancelled_reply_is_saved()


@pytest.mark.parametrize(
    ("arguments", "number"),
    [
        (("proxy", "--headless", "--offline"), signal.SIGKILL),
        (("serve",), signal.SIGKILL),
        (("serve",), signal.SIGHUP),
        (("drill", "--call", "get_weather={}"), signal.SIGKILL),
        (("check",), signal.SIGTERM),
        (("tools",), signal.SIGKILL),
    ],
)
def test_no_descendant_outlives_playground(start_playground, arguments, number):
    process = start_playground(*arguments, "--", "sh", "-c", PROCESS_TREE)
    pids = read_pids()
    assert [*map(is_alive, pids)] == [True] * 3
    process.send_signal(number)
    wait_until(lambda: not any(map(is_alive, pids)))


def test_a_program_that_ignores_sigterm_is_killed(start_playground):
    process = start_playground("serve", "--", "sh", "-c", f"trap '' TERM; {PROCESS_TREE}")
    pids = read_pids()
    process.terminate()
    assert process.wait(20) == 128 + signal.SIGTERM
    wait_until(lambda: not any(map(is_alive, pids)))


def test_the_children_of_a_tool_end_after_sigkill(start_playground, server):
    write("t.py", f"import os\ndef build():\n    os.system({PROCESS_TREE!r})")
    server.play(calls(("build", {})))
    process = start_playground("run", "Go", "--tools", "t.py")
    pids = read_pids()
    process.kill()
    wait_until(lambda: not any(map(is_alive, pids)))


def test_an_mcp_server_that_ignores_eof_ends_after_sigkill(start_playground):
    process = start_playground("run", "Go", "--offline", "--mcp", shlex.join(["sh", "-c", PROCESS_TREE]))
    pids = read_pids()
    process.kill()
    wait_until(lambda: not any(map(is_alive, pids)))


def test_a_daemon_outlives_a_program_that_exits_normally(start_playground):
    assert start_playground("serve", "--allow-no-requests", "sh", "-c", "sleep 60 & echo $! > pids").wait(20) == 0
    time.sleep(0.5)
    assert is_alive(*read_pids())


def test_sighup_stays_ignored_under_nohup(start_playground):
    process = start_playground("serve", "--", "sh", "-c", "echo $$ > pids; sleep 0.5; exit 7", prefix=["nohup"])
    read_pids()
    process.send_signal(signal.SIGHUP)
    assert process.wait(20) == 7


@pytest.mark.parametrize("is_hangup", [False, True])
def test_the_program_shares_the_terminal(start_playground, is_hangup):
    program = """
import getpass, os, time
open("password", "w").write(getpass.getpass())
try:
    open("pids", "w").write(str(os.getpid()))
    time.sleep(60)
except KeyboardInterrupt:
    time.sleep(0.2)
    open("cleaned-up", "w")
"""
    controller, terminal = pty.openpty()
    claim_terminal = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    arguments = (
        "proxy",
        "--headless",
        "--offline",
        "--otlp",
        "http://127.0.0.1:9",
        "--",
        sys.executable,
        "-c",
        program,
    )
    process = start_playground(*arguments, prefix=[sys.executable, "-c", claim_terminal], stdin=terminal)
    os.close(terminal)
    with open(controller, "r+b", buffering=0) as keyboard:
        output = b""
        while b"Password:" not in output:
            output += keyboard.read(1000)
        keyboard.write(b"typed\n")
        (pid,) = read_pids()
        if is_hangup:
            keyboard.close()
        else:
            keyboard.write(b"\x03")
        assert process.wait(20) == 128 + (signal.SIGHUP if is_hangup else signal.SIGINT)
    assert Path("password").read_text() == "typed"
    assert Path("cleaned-up").exists() != is_hangup
    assert not is_alive(pid)
