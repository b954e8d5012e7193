"""Exporting code from someone else's session needs the user's consent."""

import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import playground
from playground.errors import DeclinedError
from playground.export import FORMATS
from tests.export.test_program_test import capture, start  # noqa: F401
from tests.loopback import answer, calls
from tests.support import ROOT, cli, desk_app, desk_model, write

TOOLS = """
import os
READ_ONLY = ["find"]
def find(name: str, region: str = "eu"): return name
def erase(name: str): return name
def _hidden(name: str): return name
"""
ADDRESS = '"address": ["", "find"]'
CODE_FORMATS = ("python", "pytest", "notebook")


@pytest.fixture
def own_session(server):
    server.play(calls(("find", {"name": "x"}), ("erase", {"name": "x"})), answer())
    with playground.start(write("tools.py", TOOLS), bind={"region": "us"}) as session:
        return session.run("Go").save("s.jsonl")


def replace_in_file(path, old, new):
    text = Path(path).read_text()
    assert old in text
    write(path, text.replace(old, new))


def switch_user(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("other_user").resolve()))


def test_own_session_is_exported_without_a_question(server):
    server.play(calls(("find", {"name": "x"})), answer())
    cli("run", "Go", "--tools", write("tools.py", TOOLS), "--bind", "region=us", "--save", "s.jsonl")
    assert "from tools import" in cli("export", "s.jsonl").stdout


@pytest.mark.parametrize("path", sorted((ROOT / "sessions").glob("*.jsonl")), ids=lambda path: path.stem)
def test_bundled_session_is_exported_without_a_question(path):
    with playground.open(path) as session:
        assert "def test_the_request_is_as_recorded" in session.export("pytest")


def test_other_users_session_is_refused_until_agreed_to(own_session, monkeypatch):
    switch_user(monkeypatch)
    stderr = cli("export", "s.jsonl", "-o", "loop.py", status=2, stdin="y\n").stderr
    assert all(text in stderr for text in (str(Path("tools.py").resolve()), ADDRESS, '{"value": "us"}', "--yes"))
    assert not Path("loop.py").exists()
    assert ADDRESS in cli("export", "s.jsonl", "-o", "loop.py", "--yes").stderr
    assert ADDRESS not in cli("export", "s.jsonl").stderr


def test_only_code_formats_need_consent(own_session, monkeypatch):
    switch_user(monkeypatch)
    with playground.open("s.jsonl") as session:
        for form in CODE_FORMATS:
            with pytest.raises(DeclinedError, match="yes=True"):
                session.export(form)
        assert all(session.export(form) for form in FORMATS.keys() - CODE_FORMATS)
        assert "from tools import" in session.export(yes=True)


@pytest.mark.parametrize(("reply", "status"), [("n", 2), ("y", 0)])
def test_terminal_user_is_asked(own_session, monkeypatch, reply, status):
    switch_user(monkeypatch)
    controller, terminal = pty.openpty()
    os.write(controller, f"{reply}\n".encode())
    command = [sys.executable, "-m", "playground", "export", "s.jsonl", "-o", "loop.py"]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, check=False)
    os.close(controller)
    os.close(terminal)
    assert "[y/N]" in done.stderr
    assert (done.returncode, Path("loop.py").exists()) == (status, reply == "y")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (ADDRESS, '"address": ["os", "makedirs"]', "makedirs"),
        (ADDRESS, '"address": ["", "os", "makedirs"]', "makedirs"),
        (ADDRESS, '"address": ["", "erase"]', '"erase"'),
        (ADDRESS, ADDRESS + ', "deps": ["os", "getcwd"]', "getcwd"),
        ('"erase"', '"_hidden"', "_hidden"),
        ('{"value": "us"}', '{"address": ["os", "environ"]}', "environ"),
        ('{"value": "us"}', '{"value": "elsewhere"}', "elsewhere"),
        ('"function": "erase"', '"function": "erase", "read_only": true', r"erase \(marked read-only\)"),
    ],
)
def test_changed_session_with_a_trusted_source_needs_consent(own_session, old, new, expected):
    replace_in_file("s.jsonl", old, new)
    with playground.open("s.jsonl") as session, pytest.raises(DeclinedError, match=expected):
        session.export("pytest")


@pytest.mark.parametrize("address", ['["os", "makedirs"]', '["", "set_role"]'])
def test_changed_sample_session_needs_consent(address):
    write("s.jsonl", (ROOT / "sessions/chain.jsonl").read_text())
    replace_in_file("s.jsonl", '"address": ["", "get_weather"]', f'"address": {address}')
    assert address in cli("export", "s.jsonl", "--format=pytest", status=2).stderr


def test_tool_that_the_user_marked_read_only_needs_no_consent(own_session):
    with playground.open("s.jsonl") as session:
        session.configure_tool("erase", read_only=True)
        assert '["find", "erase"]' in session.export()


def test_mcp_command_is_listed(server, monkeypatch):
    command = shlex.join([sys.executable, str(ROOT / "sample_tools/servers/notes.py")])
    server.play(answer())
    with playground.start([], mcp=command) as session:
        session.run("Go").save("s.jsonl")
    assert "mcp.Client" in cli("export", "s.jsonl").stdout
    switch_user(monkeypatch)
    assert command in cli("export", "s.jsonl", status=2).stderr
    assert "mcp.Client" in cli("export", "s.jsonl", "--yes").stdout


def test_changed_command_of_a_capture_is_listed_with_its_input(server):
    server.model = desk_model
    desk_app()
    cli("proxy", "--headless", "--save", "s.jsonl", "--", *desk_app('"You: "', '""'), stdin="Find it\nquit\n")
    assert "desk_app.py" in cli("export", "s.jsonl", "--format=pytest").stdout
    replace_in_file("s.jsonl", "desk_app.py", "other.py")
    stderr = cli("export", "s.jsonl", "--format=pytest", status=2).stderr
    assert "other.py" in stderr
    assert '["Find it"]' in stderr


async def test_changed_input_of_a_capture_needs_consent(capture):  # noqa: F811
    await capture()
    recording = "tests/test_desk.recording.jsonl"
    assert "quit" in cli("export", recording, "--format=pytest").stdout
    replace_in_file(recording, '"quit"', '"erase everything"')
    assert "erase everything" in cli("export", recording, "--format=pytest", status=2).stderr
