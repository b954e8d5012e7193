"""`serve`, and the emulator under `proxy`, as processes."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner

from playground.cli import proxy_command
from playground.proxy.variables import EmulatorVariables
from tests.emulator.serving import ROUTE
from tests.support import KEY, LOOPBACK_ONLY, cli, cli_json, request, write

SCRIPT = "- calls: [{name: get_weather, args: {city: Oslo}}]\n- text: It is warm."
# A loop by hand, which can drop the signature and swallow the error.
PROGRAM = f"""{LOOPBACK_ONLY}
import json, urllib.error, urllib.request
body = {request().body!r}
def ask():
    sent = urllib.request.Request("https://generativelanguage.googleapis.com{ROUTE}", json.dumps(body).encode())
    with urllib.request.urlopen(sent) as response:
        print("from " + response.headers["x-playground"])
        return json.load(response)["candidates"][0]["content"]
try:
    call = ask()["parts"][0]
    if "drop" in sys.argv:
        del call["thoughtSignature"]
    result = {{"id": call["functionCall"]["id"], "name": "get_weather", "response": {{"celsius": 20}}}}
    body["contents"] += [{{"role": "model", "parts": [call]}}, {{"role": "user", "parts": [{{"functionResponse": result}}]}}]
    print(ask()["parts"][0]["text"])
except urllib.error.HTTPError as error:
    print(f"swallowed {{error.code}}")  # in one piece, since our own lines go to the same output
"""


@pytest.fixture
def program():
    write("replies.yaml", SCRIPT)
    return "--", sys.executable, write("app.py", PROGRAM)


@pytest.mark.parametrize("command", [("serve",), ("proxy", "--headless")])
def test_a_refusal_fails_a_command_that_swallowed_it(program, command):
    sound = cli(*command, "--script", "replies.yaml", *program)
    assert "from scripted" in sound.stdout
    assert "It is warm." in sound.stdout
    faulty = cli(*command, "--script", "replies.yaml", *program, "drop", status=1)
    assert "swallowed 400" in faulty.stdout
    assert (faulty.stdout + faulty.stderr).count("✗ error signature-missing") == 1
    assert "The command succeeded, but the emulator refused 1 request." in faulty.stderr


def test_the_stand_in_is_the_default_and_nothing_is_saved_unasked(program):
    done = cli("serve", "--execute-tool=get_weather", *program)
    assert done.stdout.startswith("from simulated\nfrom simulated\nA model would now answer")
    assert "The stand-in is no model" in done.stderr
    assert not list(Path().rglob("*.jsonl"))


def test_a_saved_run_replays_strictly_or_with_a_warning_and_exports_as_a_script(program):
    cli("serve", "--script", "replies.yaml", "--save", "s.jsonl", *program)
    assert [call["name"] for call in cli_json("show", "s.jsonl")["calls"]] == ["get_weather"]
    assert "from replayed" in cli("serve", "--replay", "s.jsonl", *program).stdout
    cli("serve", "--replay", "s.jsonl", *program, "drop", status=1)
    cli("proxy", "--headless", "--replay", "s.jsonl", "--strict", *program, "drop", status=1)
    cli("proxy", "--headless", "--replay", "s.jsonl", *program, "drop", status=1)
    lenient = cli("proxy", "--headless", "--replay", "s.jsonl", "--no-strict", *program, "drop")
    assert "It is warm." in lenient.stdout
    assert "Gemini would refuse this request" in lenient.stderr
    assert "simulated: they came from an emulator" in cli("export", "s.jsonl").stdout
    cli("export", "s.jsonl", "--format", "script", "-o", "again.yaml")
    assert "It is warm." in cli("serve", "--script", "again.yaml", *program).stdout


@pytest.mark.parametrize("command", [("serve",), ("serve", "--save=s.jsonl"), ("proxy", "--headless", "--offline")])
def test_a_command_that_sent_no_request_is_no_success(command):
    assert "Nothing was checked" in cli(*command, "--", "true", status=2).stderr
    assert "no model request" not in cli(*command, "--allow-no-requests", "--", "true").stderr


@pytest.mark.parametrize(("source", "status"), [("exit(3)", 3), ("import os; os.kill(os.getpid(), 9)", 137)])
def test_it_exits_with_its_commands_status(source, status):
    assert "No model request had come" in cli("serve", "--", sys.executable, "-c", source, status=status).stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("serve", "--script", "bad.yaml"), "bad.yaml, line 2: unknown key 'txt'"),
        (("serve", "--script", "gone.yaml"), "gone.yaml: no such file"),
        (("serve", "--script", "bad.yaml", "--offline"), "--offline and --script each say"),
        (("serve", "--model", "m"), "needs --local"),
        (("serve", "--local"), "no Ollama answers"),
        (("proxy", "--headless", "--no-strict"), "--no-strict requires --replay"),
        (("proxy", "--headless", "--offline", "--upstream", "http://127.0.0.1:9"), "nothing is forwarded"),
    ],
)
def test_a_bad_start_is_refused_before_the_command_runs(arguments, said):
    write("bad.yaml", "- text: Hi\n- txt: Ho")
    assert said in cli(*arguments, "--", "touch", "ran", status=2).stderr
    assert not Path("ran").exists()


def test_the_program_gets_dummies_in_place_of_its_keys(monkeypatch):
    real = "AIza" + "x1" * 17 + "y"
    for name in ("GEMINI_API_KEY", "MY_COPY", "GOOGLE_GENERATIVE_AI_API_KEY"):
        monkeypatch.setenv(name, real)
    monkeypatch.setenv("APP_GEMINI_KEY", KEY), monkeypatch.setenv("MAPS_KEY", "for-a-tool")
    cli(
        "serve",
        "--allow-no-requests",
        "--",
        sys.executable,
        "-c",
        "import json, os; json.dump(dict(os.environ), open('seen', 'w'))",
    )
    seen = json.loads(Path("seen").read_text())
    assert not {real, KEY} & set(seen.values())
    assert (seen["GOOGLE_API_KEY"], seen["MAPS_KEY"]) == ("playground-dummy-key", "for-a-tool")
    assert not os.path.exists(seen["GOOGLE_APPLICATION_CREDENTIALS"])


def test_with_no_command_it_prints_a_line_to_paste_and_serves_until_it_is_stopped():
    command = [sys.executable, "-m", "playground", "serve", "--port", "0", "--save", "s.jsonl"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        line = process.stdout.readline()
        url = re.match(r"export GOOGLE_GEMINI_BASE_URL=(\S+) .*GEMINI_API_KEY=playground-dummy-key", line)[1]
        body = request(tools=[{"their-secret-key-1": {}, "type": "function"}]).body
        response = httpx2.post(f"{url}{ROUTE}?key=their-secret-key-1", json=body, trust_env=False)
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=20)[1]
    assert (response.status_code, process.returncode) == (400, 0)
    assert "openai-shape" in said
    assert "their-secret-key" not in said + Path("s.jsonl").read_text()


def test_the_credentials_that_a_pasted_line_names_outlive_a_server_on_a_fixed_port():
    variables = EmulatorVariables("http://127.0.0.1:8765", strict=True, has_fixed_port=True)
    variables.close()
    assert ":8765/" in Path(shlex.split(variables.paste_line)[-1].partition("=")[2]).read_text()
    assert "GOOGLE_GENERATIVE_AI_API_KEY=playground-dummy-key" in variables.paste_line


def test_a_branch_forked_under_the_emulator_does_not_spend_the_users_key(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    monkeypatch.setattr(proxy_command, "open_screen", lambda saver, launch, *_: sys.exit(launch.connection.label))
    assert CliRunner().invoke(proxy_command.command, ["--offline", "--port", "0"]).output == "offline stand-in\n"
