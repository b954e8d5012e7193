"""What the commands do when the session file cannot be written."""

import json
import resource
import sys
from pathlib import Path

import pytest

from playground.cli.serving import reporting_saves
from playground.core.steps import Prompt
from playground.host.places import sessions_folder
from playground.store.saver import Saver
from playground.store.session_files import list_sessions, open_session
from tests.support import cli, request, write

CLIENT = """
import os, urllib.request
url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-3.8-flash:generateContent"
urllib.request.urlopen(url, open("request.json", "rb").read()).read()
"""
SAVE = ("--save", "file/s.jsonl")
PROGRAM = ("--", sys.executable, "-c", CLIENT)
COMMANDS = {
    "proxy": ("proxy", "--headless", "--offline", *SAVE, *PROGRAM),
    "serve": ("serve", *SAVE, *PROGRAM),
    "run": ("run", "Weather in Oslo?", "--offline", *SAVE),
    "import": ("import", "request.json", *SAVE),
}


@pytest.fixture(autouse=True)
def input_files():
    write("file", "A file cannot be a parent directory, even for root.")
    write("request.json", json.dumps(request().body))


@pytest.mark.parametrize("name", COMMANDS)
def test_an_unwritable_path_falls_back_to_the_sessions_directory(name):
    stderr = cli(*COMMANDS[name]).stderr
    (saved,) = list_sessions()
    assert f"It is being saved as {saved.path} instead." in stderr
    assert any(isinstance(node.step, Prompt) for node in open_session(saved.path).session.nodes)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_command_fails_if_no_path_is_writable(name, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(Path("file/data").absolute()))
    stderr = cli(*COMMANDS[name], status=2).stderr
    assert "The session was not saved" in stderr
    assert "Saved as" not in stderr


def test_the_whole_session_is_saved_at_exit_if_the_disk_has_space_again():
    saver, limits = Saver.at(Path("s.jsonl")), resource.getrlimit(resource.RLIMIT_FSIZE)
    with reporting_saves(saver):
        saver.session.append(Prompt("first"))
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        try:
            saver.session.append(Prompt("x" * 2_000_000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert not list(sessions_folder().glob("*.jsonl"))
        saver.session.append(Prompt("last"))
    assert [len(node.step.text) for node in open_session(saver.path).session.nodes] == [5, 2_000_000, 4]
