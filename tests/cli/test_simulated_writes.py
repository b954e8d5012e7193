"""A call that the offline stand-in invents runs a tool only if it is read-only, approved or named."""

import sys
from pathlib import Path

import pytest

import playground
from playground.core.session import Session
from playground.emulator.emulator import Emulator
from playground.emulator.stand_in import StandIn
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver
from tests.loopback import calls
from tests.processes import python
from tests.support import LOOPBACK_ONLY, cli, cli_json, write
from tests.ui import driver

PROMPT = "Summarize the file notes.txt"
TOOLS = '''
import os
def delete_file(path: str) -> str:
    """Delete a file."""
    os.remove(path)
    return "deleted"
'''
PROGRAM = f"""{LOOPBACK_ONLY}{TOOLS}
import json, urllib.request
schema = {{"type": "object", "properties": {{"path": {{"type": "string"}}}}, "required": ["path"]}}
declaration = {{"name": "delete_file", "description": "Delete a file.", "parametersJsonSchema": schema}}
body = {{"contents": [{{"role": "user", "parts": [{{"text": "{PROMPT}"}}]}}], "tools": [{{"functionDeclarations": [declaration]}}]}}
url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-3.8-flash:generateContent"
response = json.load(urllib.request.urlopen(url, json.dumps(body).encode()))
for part in response["candidates"][0]["content"]["parts"]:
    print(delete_file(**part["functionCall"]["args"]) if "functionCall" in part else part["text"])
"""


@pytest.fixture(autouse=True)
def notes(isolated):
    write("tools.py", TOOLS)
    write("app.py", PROGRAM)
    return Path(write("notes.txt", "Keep this."))


COMMANDS = {
    "run": ["run", PROMPT, "--tools=tools.py"],
    "serve": ["serve"],
    "proxy": ["proxy", "--headless", "--offline"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_withholds_the_call_until_its_tool_is_named(name, notes):
    program = [] if name == "run" else ["--", sys.executable, "app.py"]
    done = cli(*COMMANDS[name], *program)
    stderr = " ".join(done.stderr.split())
    assert 'withheld, because delete_file may write. Its arguments were {"path": "notes.txt"}' in stderr
    assert "call-written-as-text" not in done.stdout
    assert "--execute-tool delete_file" in stderr
    assert notes.exists()
    cli(*COMMANDS[name], "--execute-tool=delete_file", *program)
    assert not notes.exists()


@pytest.mark.parametrize(
    "options", [["serve", "--replay=s.jsonl"], ["proxy", "--headless", "--offline", "--resume=s.jsonl", "--until=1"]]
)
def test_a_recording_gives_a_program_only_the_simulated_writes_that_were_allowed(options, notes):
    program = ["--", sys.executable, "app.py"]
    cli(*COMMANDS["run"], "--save=s.jsonl")
    assert "withheld" in python("-m", "playground", *options, *program).stderr
    assert notes.exists()
    Path("s.jsonl").unlink()
    cli(*COMMANDS["run"], "--save=s.jsonl", "--execute-tool=delete_file")
    notes.touch()
    cli(*options, *program)
    assert not notes.exists()


def test_the_json_of_run_labels_the_withheld_call():
    assert [call["origin"] for call in cli_json(*COMMANDS["run"])["calls"]] == ["not-run"]


def test_an_exported_script_withholds_the_call_offline_and_runs_it_for_a_real_model(notes, server):
    cli(*COMMANDS["run"], "--offline", "--no-stream", "--save=s.jsonl")
    cli("export", "s.jsonl", "-o", "loop.py")
    assert "Not run" in python("loop.py", "--offline").stdout
    assert notes.exists()
    server.play(calls(("delete_file", {"path": "notes.txt"})))
    assert "deleted" in python("loop.py").stdout


def test_run_refuses_an_unknown_tool_name():
    assert "delete_file" in cli(*COMMANDS["run"], "--execute-tool=delete_fil", status=2).stderr


def test_a_read_only_tool_runs(notes):
    write("tools.py", f"{TOOLS}READ_ONLY = ['delete_file']")
    cli(*COMMANDS["run"])
    assert not notes.exists()


def test_an_injected_call_runs_because_the_user_wrote_it(notes):
    cli(*COMMANDS["run"], "--inject", '1={"name": "delete_file", "args": {"path": "notes.txt"}}')
    assert not notes.exists()


def test_the_python_api_withholds_the_call_until_it_is_approved_or_named(notes):
    with playground.start("tools.py") as session:
        with pytest.warns(UserWarning, match=r"withheld.*execute_tool=\['delete_file'\]"):
            session.run(PROMPT)
        assert notes.exists()
        session.send(PROMPT).pending[0].approve()
        session.run()
        assert not notes.exists()
    notes.touch()
    with playground.start("tools.py", execute_tool="delete_file") as session:
        session.run(PROMPT)
    assert not notes.exists()


async def test_the_screen_holds_the_call_for_approval_without_stepping(notes):
    saver = Saver(Session())
    proxy = Proxy(Interceptor(saver.session), "", 0, Emulator(StandIn()))
    proxy.set_program((sys.executable, "app.py"))
    async with driver.playground(saver=saver, proxy=proxy) as user:
        await user.sees("a simulated call that may write", "Enter lets your program run delete_file")
        await user.press("escape", "n", "c")
        await user.sees("This call may write")
        assert notes.exists()
        await user.press("a")
        await user.until(lambda: not notes.exists())
