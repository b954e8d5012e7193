"""Secrets stay out of results, sessions and exports, and everything else travels unchanged."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest

from playground.core.steps import Edit
from playground.host.secrets import DUMMY_KEY, REMOVED
from tests.emulator.serving import ROUTE
from tests.loopback import Raw, answer, calls, events, reply
from tests.processes import python
from tests.proxy.conftest import start  # noqa: F401
from tests.support import LOOPBACK_ONLY, ROOT, cli, cli_json, model_calls, request, results, until, user, write

TOKEN = "ghp_" + "a1B2" * 9
GOOGLE_KEY = "AIza" + "x1Y2z" * 7
FORMATS = ("python", "pytest", "notebook", "markdown", "html", "curl", "script", "otlp")


def read_all_outputs(session="s.jsonl", formats=FORMATS):
    """Return the session, its exports and every file in the data directory, as one text without line breaks."""
    exports = [cli("export", session, "--format", name).stdout for name in formats]
    files = [Path(session), *(path for path in Path("home").rglob("*") if path.is_file())]
    return "".join([*exports, *(path.read_text() for path in files)]).replace("\n", "")


def test_an_ordinary_value_in_a_variable_that_ends_in_key_is_unchanged(server):
    write(".env", "PARTITION_KEY=customer_id\n")
    write(
        "t.py", 'def find(customer_id: int):\n    """Find by customer_id."""\n    return {"customer_id": customer_id}'
    )
    server.play(calls(("find", {"customer_id": 7})))
    (call,) = cli_json("run", "Find customer_id 7", "--tools=t.py", "--save=s.jsonl")["calls"]
    assert call["response"] == {"customer_id": 7}
    assert REMOVED not in server.seen[1].raw.decode() + Path("s.jsonl").read_text()


def test_secrets_that_an_error_quotes_are_not_sent_saved_or_exported(server, monkeypatch):
    monkeypatch.setenv("WEATHER_API_KEY", "wk-81f3c2")
    write(".env", "DB_PASSWORD=correcthorsebattery\n")
    source = 'import os\ndef look():\n    """Looks."""\n    raise OSError(os.environ["WEATHER_API_KEY"] + " " + os.environ["DB_PASSWORD"])'
    server.play(calls(("look", {})))
    stderr = cli("run", "Look", "--tools", write("t.py", source), "--save=s.jsonl").stderr
    assert "The result of look had a secret" in stderr
    assert f"{REMOVED} {REMOVED}" in server.seen[1].raw.decode()
    everything = stderr + server.seen[1].raw.decode() + read_all_outputs()
    assert "wk-81f3c2" not in everything
    assert "correcthorsebattery" not in everything


def test_a_token_in_a_prompt_reaches_the_model_and_the_tool_but_no_file(server):
    write("t.py", 'def check(token: str):\n    """Checks."""\n    return len(token)')
    split_answer = Raw(events(reply({"text": f"It is {TOKEN[:12]}"}, finish=None), answer(TOKEN[12:])))
    server.play(calls(("check", {"token": TOKEN})), split_answer)
    done = cli("run", f"Check {TOKEN}", "--tools=t.py", "--save=s.jsonl")
    assert server.seen[0].body["contents"][0]["parts"] == [{"text": f"Check {TOKEN}"}]
    assert server.seen[1].body["contents"][-1]["parts"][0]["functionResponse"]["response"] == {"output": len(TOKEN)}
    assert "The prompt has a secret" in done.stderr
    assert TOKEN[12:] not in done.stdout + done.stderr + read_all_outputs()


async def test_an_export_from_memory_has_no_secret_however_it_is_wrapped(server, make_engine):
    engine = await make_engine()
    engine.loop.prompt(" ".join(f"{'x' * width} {TOKEN}" for width in range(60)))
    await engine.loop.finish()
    for name in FORMATS:
        assert "a1B2" not in engine.export(name).text, name


async def test_a_request_that_the_proxy_rewrites_keeps_the_programs_secret(start, server):  # noqa: F811
    proxy = start("reply")
    server.play(calls(("get_weather", {"city": TOKEN})))
    first = asyncio.create_task(proxy.client.post(ROUTE, json=request(user(TOKEN)).body))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    proxy.interceptor.decide(Edit(0, {"city": f"{TOKEN} again"}))
    proxy.interceptor.rules.breakpoints = []
    hold.release()
    assert f"{TOKEN} again" in (await first).text
    history = [
        user(TOKEN),
        model_calls(("get_weather", {"city": f"{TOKEN} again"})),
        results(("get_weather", {"t": TOKEN})),
    ]
    await proxy.client.post(ROUTE, json=request(*history).body)
    assert server.seen[1].raw.decode().count(TOKEN) == 3
    assert TOKEN not in proxy.saver.path.read_text()


PROGRAM = f"""{LOOPBACK_ONLY}
import getpass, json, os, urllib.request
if "--login" in sys.argv:
    getpass.getpass()
body = {json.dumps(request(user("PROMPT")).body)}
body["contents"][0]["parts"][0]["text"] = input("You: ")
print(urllib.request.urlopen(os.environ["GOOGLE_GEMINI_BASE_URL"] + "{ROUTE}", json.dumps(body).encode()).read())
"""


@pytest.mark.parametrize("option", ["--replay", "--resume"])
def test_a_redacted_capture_still_answers_the_request_that_had_the_secret(server, option):
    command = ["--", sys.executable, write("app.py", PROGRAM)]
    cli("proxy", "--headless", "--save=s.jsonl", *command, stdin=f"Check {TOKEN}\n")
    assert TOKEN not in Path("s.jsonl").read_text()
    assert "Done." in cli("proxy", "--headless", option, "s.jsonl", *command, stdin=f"Check {TOKEN}\n").stdout
    assert len(server.seen) == 1


def test_a_password_given_to_a_drill_is_not_saved_or_exported():
    inputs = ["--input=open sesame", "--input=Weather in Oslo?", "--input=quit"]
    options = ["--only=one-call", '--call=get_weather={"city": "Oslo"}', "--save=s.jsonl"]
    python("-m", "playground", "drill", *options, *inputs, "--", sys.executable, write("app.py", PROGRAM), "--login")
    assert "sesame" not in read_all_outputs(formats=["pytest"])
    saved_inputs = [
        line["step"]["text"]
        for line in map(json.loads, Path("s.jsonl").read_text().splitlines())
        if line.get("kind") == "input"
    ]
    assert saved_inputs == [REMOVED, "Weather in Oslo?", "quit"]


def test_a_password_that_only_the_first_drill_is_asked_for_is_not_saved():
    ask_once = 'input("" if os.path.exists("logged-in") else "Password: "); open("logged-in", "w").close()'
    command = [sys.executable, write("app.py", PROGRAM.replace("getpass.getpass()", ask_once)), "--login"]
    options = ["--only=one-call,empty-reply", '--call=get_weather={"city": "Oslo"}', "--save=s.jsonl"]
    python("-m", "playground", "drill", *options, "--input=open sesame", "--input=Hello", "--", *command)
    assert REMOVED in Path("s.jsonl").read_text()
    assert "sesame" not in Path("s.jsonl").read_text()


def test_a_password_that_a_drilled_program_prints_reaches_no_report():
    login = (
        PROGRAM.replace("getpass.getpass()", "password = getpass.getpass()") + 'sys.exit(f"rejected ada:{password}")'
    )
    options = ["--only=one-call", '--call=get_weather={"city": "Oslo"}', "--junit=report.xml", "--save=s.jsonl"]
    inputs = ["--input=sunshine", "--input=Hello"]
    done = python(
        "-m", "playground", "drill", *options, *inputs, "--", sys.executable, write("app.py", login), "--login"
    )
    outputs = done.stdout + done.stderr + Path("report.xml").read_text() + Path("s.jsonl").read_text()
    assert f"ada:{REMOVED}" in outputs
    assert "sunshine" not in outputs


def test_serve_replaces_a_google_key_in_any_variable_but_that_of_another_service(monkeypatch):
    monkeypatch.setenv("API_KEY", GOOGLE_KEY)
    monkeypatch.setenv("GOOGLE_MAPS_KEY", GOOGLE_KEY[::-1][:-4].join(["AIza", ""]))
    write(".env", f"LLM_KEY={GOOGLE_KEY}\n")
    code = "import os; print(*(os.environ[name][:10] for name in ('API_KEY', 'LLM_KEY', 'GOOGLE_MAPS_KEY')))"
    printed = cli("serve", "--allow-no-requests", "--", sys.executable, "-c", code).stdout.split()
    assert printed == [DUMMY_KEY[:10], DUMMY_KEY[:10], os.environ["GOOGLE_MAPS_KEY"][:10]]


def test_the_token_of_an_mcp_command_is_read_from_a_variable_by_later_runs_and_by_exports(server, monkeypatch):
    check = 'import os, runpy; assert os.environ["SHOP_TOKEN"] == "t" + "0k3n"'
    write("server.py", f"{check}; runpy.run_path({str(ROOT / 'sample_tools/servers/notes.py')!r}, run_name='__main__')")
    target = f"env SHOP_TOKEN=t0k3n {sys.executable} server.py"
    server.play(calls(("note_colour", {})))
    assert cli_json("run", "List", "--mcp", target, "--save=s.jsonl")["calls"][0]["origin"] == "ran"
    sarif = python("-m", "playground", "check", "--mcp", target, "--sarif=report.sarif")
    assert "t0k3n" not in read_all_outputs() + Path("report.sarif").read_text() + sarif.stdout
    assert 'os.environ["SHOP_TOKEN"]' in cli("export", "s.jsonl").stdout
    assert "Set the variable SHOP_TOKEN" in cli("replay", "s.jsonl", status=2).stderr
    monkeypatch.setenv("SHOP_TOKEN", "t0k3n")
    assert cli_json("replay", "s.jsonl")["compared"] == 1
