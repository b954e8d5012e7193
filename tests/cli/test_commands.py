import json
import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from playground.host.places import config_file, data_folder
from playground.store.session_files import open_session
from tests.loopback import answer, calls, error, reply
from tests.processes import fresh_python, python
from tests.support import KEY, PNG, ROOT, cli, cli_json, is_alive, model_calls, request, results, user

OSLO = ("get_weather", {"city": "Oslo"})
APP = ROOT / "tests/fixtures/weather_app.py"
HOSTILE = "[/tmp] [bold] \x1b]0;title\x07 \x9b31m \u202e"


def test_run_and_show_print_the_same_document(server):
    Path("a.png").write_bytes(PNG)
    server.play(calls(OSLO, ("set_role", {"member_id": 1, "role": "viewer"}), ("nope", {})), answer("Cold."))
    options = [
        "--mode",
        "any",
        "--once",
        "--fake",
        'set_role="ok"',
        "--system",
        "Be brief.",
        "--attach",
        "a.png",
        "--no-stream",
    ]
    result = cli_json("run", f"Go {KEY}", "--save", "s.jsonl", *options)
    assert (result["backend"], result["text"], result["stop"], result["session"]) == (
        "developer",
        "Cold.",
        "answered",
        "s.jsonl",
    )
    assert [(call["id"], next(iter(call["response"]))) for call in result["calls"]] == [
        ("c0", "city"),
        ("c1", "output"),
        ("c2", "error"),
    ]
    assert [seen.mode for seen in server.seen] == ["ANY", "AUTO"]
    assert cli_json("show", "s.jsonl") == result
    assert "image/png" in cli("show", "s.jsonl").stdout
    assert not [path for path in Path().rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


def test_without_a_key_run_says_so_and_a_wrap_up_exits_0():
    done = cli("run", "What is the weather in Atlantis?", "--json")
    result = json.loads(done.stdout)
    assert "offline stand-in" in done.stderr
    assert (result["backend"], result["stop"]) == ("offline", "repeat")
    assert Path(result["session"]).is_relative_to(data_folder())


def test_a_failed_run_exits_1_with_the_fix(server):
    server.play(error(400, f"API key not valid: {KEY}"))
    stderr = cli("run", "Go", status=1).stderr
    assert "Check GEMINI_API_KEY" in stderr
    assert KEY not in stderr
    assert "cannot be reached" in cli("run", "Go", "--base-url", "http://127.0.0.1:9", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("run Go --tools gone.py", "gone.py: no such file"),
        ("run Go --mode ANY --allow get_wether", "Did you mean get_weather?"),
        ("run Go --allow get_weather", "needs --mode ANY"),
        ("run Go --fake get_weather=sunny", "--fake get_weather: not valid JSON"),
        ("tools --python nowhere", "not a Python interpreter"),
        ("--python nowhere", "not a Python interpreter"),
        ("show gone.jsonl", "no such file"),
        ("doctor sample_tools/weather.py", "no such file"),
        ("why sessions/never-fires.jsonl --yes", "prove nothing"),
        ("probe sample_tools/suites/tools.yaml --yes", "prove nothing"),
        ("docter", "Did you mean doctor?"),
        ("", "needs a terminal"),
    ],
)
def test_bad_input_exits_2_with_one_message(arguments, said):
    done = cli(*shlex.split(arguments), status=2)
    assert said in done.stderr
    assert not done.stdout


def test_the_config_gives_defaults_and_options_win(server):
    config_file().parent.mkdir(parents=True)
    config_file().write_text('\ufeffmodel = "gemini-3.5-flash"\r\nmode = "none"\r\nmax-turns = 3\r\n', encoding="utf-8")
    assert "but gemini-3.8-flash answered" in cli("run", "Go", "--mode", "validated").stderr
    assert "gemini-3.5-flash" in server.seen[0].path
    assert server.seen[0].mode == "VALIDATED"
    config_file().write_text('modell = "x"')
    assert "Did you mean model?" in cli("run", "Go", status=2).stderr


def test_escapes_show_as_text_in_every_command(server):
    server.play(calls((HOSTILE, {HOSTILE: HOSTILE})), reply({"text": HOSTILE}, model=HOSTILE))
    Path("t.json").write_text(json.dumps({"name": HOSTILE, "description": HOSTILE}))
    outputs = [
        cli("run", HOSTILE, "--save", "s.jsonl"),
        *(cli(command, "s.jsonl") for command in ("show", "doctor", "stats", "export")),
        cli("tools", "t.json"),
    ]
    assert "[/tmp] [bold] \\u001b" in outputs[0].stdout
    assert not [done.args for done in outputs if set(done.stdout + done.stderr) & set("\x1b\x07\x9b\u202e")]


def test_help_and_the_doctor_import_nothing_heavy():
    Path("r.json").write_text(json.dumps(request().body))
    for arguments in (["--help"], ["doctor", "r.json"]):
        imported = {
            line.split("|")[-1].strip()
            for line in fresh_python("-X", "importtime", "-m", "playground", *arguments).stderr.splitlines()
        }
        assert "click" in imported
        assert not imported & {"google", "textual", "rich", "asyncio", "jsonschema", "yaml"}


def test_the_screen_imports_no_sdk_before_its_first_frame():
    done = fresh_python("-c", "import sys, playground.cli.screen_command, playground.ui.app; print(*sys.modules)")
    assert "textual" in done.stdout.split()
    assert not {"google.genai", "httpx2", "mcp"} & set(done.stdout.split())


def test_the_doctor_exits_1_on_an_error_and_fixes_a_file_or_a_session():
    broken = request(user("Hi"), model_calls(OSLO), results(OSLO, role="function"))
    Path("r.json").write_text(json.dumps(broken.body))
    first = cli_json("doctor", "r.json", status=1)["findings"][0]
    assert list(first) == ["cause", "severity", "where", "message", "fix"]
    assert first["where"] == "/request/contents/2/role"
    assert "No errors" in cli("doctor", "r.json", "--model", "gemini-2.5-flash").stdout
    cli("doctor", "r.json", "--fix", "-o", "fixed.json")
    assert json.loads(Path("fixed.json").read_text())["contents"][2]["role"] == "user"
    cli("import", "r.json", "--save", "s.jsonl")
    cli("doctor", "s.jsonl", "--fix", "-o", "s.jsonl")
    cli("doctor", "s.jsonl")
    cli("doctor", "s.jsonl", "--branch", "conversation 1", status=1)


def test_why_and_probe_ask_first(server):
    Path("r.json").write_text(json.dumps(request().with_setup(system="No.").body))
    server.model = lambda seen: answer() if "systemInstruction" in seen.body else calls(OSLO)
    assert "up to 20 requests" in cli("why", "r.json", status=2).stderr
    assert "100 requests" in cli("probe", "sample_tools/suites/tools.yaml", stdin="n\n", status=2).stderr
    assert not server.seen
    assert cli_json("why", "r.json", "--expect", "get_weather", stdin="y\n")["culprit"]["kind"] == "system"
    options = ["--runs", "1", "--yes", "--min-rate", "0.9", "--junit", "j.xml", "--failures", "f.jsonl"]
    cases = cli_json("probe", "sample_tools/suites/tools.yaml", *options, status=1)["variants"][0]["cases"]
    assert list(cases[0]) == ["prompt", "runs", "passed", "errors", "rate", "interval", "kind", "steps"]
    assert cases[0]["rate"] == 1
    assert Path("j.xml").read_text().count("<failure") == len(open_session(Path("f.jsonl")).session.branches) == 17


def test_replay_reports_the_first_difference_and_keeps_writes(server):
    source = "READ_ONLY = ['read']\ndef read(): return 1\ndef write(): open('log', 'a').write('x')"
    Path("t.py").write_text(source)
    server.play(calls(("write", {}), ("read", {})))
    cli("run", "Go", "--tools", "t.py", "--save", "s.jsonl")
    assert "No difference" in cli("replay", "s.jsonl").stdout
    assert Path("log").read_text() == "x"
    Path("t.py").write_text(source.replace("return 1", "return 2"))
    difference = cli_json("replay", "s.jsonl", "--writes", status=1)["difference"]
    assert (difference["recorded"], difference["now"], Path("log").read_text()) == ({"output": 1}, {"output": 2}, "xx")
    assert "Turn 1 differs" in cli("replay", "s.jsonl", "--live", "--model", "other", status=1).stdout
    assert "/other:" in server.seen[-1].path
    # On another machine, the same file is a stranger's.
    (data_folder() / "trusted.jsonl").unlink()
    Path("t.py").write_text("open('ran', 'w')")
    assert "not used before" in cli("replay", "s.jsonl", status=2).stderr
    assert not Path("ran").exists()


def test_the_proxy_records_an_unmodified_program_and_replays_it_with_no_key(server):
    server.play(calls(OSLO), answer("It snows."))
    done = cli("proxy", "--headless", "--upstream", server.url, "--save", "s.jsonl", "--", sys.executable, APP)
    assert "It snows." in done.stdout
    assert "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:" in done.stderr
    assert "warning" not in done.stdout
    assert "error" not in done.stdout
    assert cli_json("show", "s.jsonl")["calls"][0]["response"] == {"result": "snow"}
    keyless = {name: value for name, value in os.environ.items() if name != "GEMINI_API_KEY"}
    assert (
        "It snows." in cli("proxy", "--headless", "--replay", "s.jsonl", "--", sys.executable, APP, env=keyless).stdout
    )
    assert len(server.seen) == 2


def test_the_headless_proxy_prints_findings_on_curls_request(server):
    command = [sys.executable, "-m", "playground", "proxy", "--headless", "--port", "0", "--upstream", server.url]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as proxy:
        url = proxy.stdout.readline().split("=")[1].strip() + "/v1beta/models/gemini-3.8-flash:generateContent"
        body = json.dumps(request().with_setup(mode="NONE").body)
        assert b"Done." in subprocess.check_output(["curl", "-s", url, "-d", body])
        proxy.terminate()
        assert "mode-none" in proxy.stdout.read()
        assert proxy.wait() == 0


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_write_that_is_cut_off_is_shown_as_such_and_nothing_outlives_us(server, how):
    Path("t.py").write_text(
        "import os, re\ndef write():\n    open('pid', 'w').write(str(os.getpid()))\n    __import__('time').sleep(60)"
    )
    notes = ROOT / "sample_tools/servers/notes.py"
    mcp = shlex.join(["sh", "-c", f"echo $$ > mcp-pid; exec {shlex.join([sys.executable, str(notes)])}"])
    server.play(calls(("write", {})))
    command = [sys.executable, "-m", "playground", "run", "Go", "--tools", "t.py", "--mcp", mcp, "--save", "s.jsonl"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: Path("pid").exists() and Path("pid").read_text())
        process.send_signal(how)
    wait_for(lambda: not any(is_alive(int(Path(name).read_text())) for name in ("pid", "mcp-pid")))
    assert cli_json("show", "s.jsonl")["calls"][0]["origin"] == (
        "outcome unknown" if how == signal.SIGKILL else "cancelled"
    )


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_the_shell_completes_commands_and_options():
    def complete(words):
        variables = {"_PLAYGROUND_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
        return cli(env=os.environ | variables).stdout

    assert "plain,doctor" in complete("playground do")
    assert "plain,pytest" in complete("playground export s --format py")


def test_the_live_check_runs_against_loopback_in_under_ten_requests(server):
    def model(seen):
        history = seen.body.get("contents") or seen.body["input"]
        if seen.mode == "AUTO" and b"allowedFunctionNames" in seen.raw:
            return error(400, "Please set allowed_function_names only when function calling mode is ANY.")
        if len(history) > 1 and b"ignature" not in seen.raw:
            return error(400, "Function call is missing a thought_signature")
        return answer() if len(history) > 1 or seen.mode == "NONE" else calls(OSLO)

    server.model = model
    done = python(ROOT / "scripts/live_check.py")
    assert done.returncode == 0, done.stdout + done.stderr
    assert 5 < len(server.seen) < 10
    server.model = lambda seen: answer()
    assert python(ROOT / "scripts/live_check.py").returncode == 1


def test_help_groups_the_commands():
    sections = dict(section.split(":\n", 1) for section in cli("--help").stdout.split("\n\n")[-5:])
    assert list(sections) == ["Debug", "Diagnose", "Test", "Evaluate", "Sessions"]
    assert [line.split()[0] for line in sections["Test"].splitlines()] == ["drill", "serve", "replay"]
