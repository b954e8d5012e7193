"""The command, the screen and the Python API send a suite's requests with the same settings."""

import ast
import json
import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import asdict

import playground
from playground.cli.options import workspace_from
from playground.core.session import Session
from playground.errors import DeclinedError
from tests.loopback import Raw, answer, calls
from tests.support import cli, write
from tests.ui import driver

AGENT = """
def rain(): "Poor."
config = {"tools": [rain], "system_instruction": "The agent's.", "temperature": 1, "model": "gemini-2.5-pro"}
"""
CASES = [{"prompt": f"rain {n}", "expect": ["rain"]} for n in range(14)]


@pytest.fixture(autouse=True)
def project():
    write("agent.py", AGENT)
    write("bare.py", 'def rain():\n    """Poor."""\n')
    write("system.txt", "The file's.")


def write_suite(cases=CASES[:1], **fields):
    write("s.yaml", json.dumps({"tools": ["bare.py"], "runs": 1, "cases": cases} | fields))


def screen(**options):
    launch = workspace_from(options | {"yes": True}).launch()
    return driver.playground(**asdict(launch))


async def probe_on(user, *notice):
    await user.act("Run a probe suite")
    await user.fill("s.yaml")
    await user.sees(*notice)
    await user.choose("Send them")
    await user.sees("baseline")


@pytest.mark.parametrize(
    ("config", "suite", "options", "model", "system"),
    [
        ("model = 'config'\nsystem_file = 'system.txt'", {}, {}, "config", "The file's."),
        ("system_file = 'system.txt'", {"tools": ["agent.py"]}, {}, "gemini-2.5-pro", "The agent's."),
        ("tools = 'agent.py'", {}, {}, "gemini-3.8-flash", ""),
        ("model = 'config'", {"tools": ["agent.py"]}, {}, "gemini-2.5-pro", "The agent's."),
        ("seed = 1", {"tools": ["agent.py"], "model": "suite", "system": "The suite's."}, {}, "suite", "The suite's."),
        (
            "",
            {"tools": ["agent.py"], "model": "suite"},
            {"model": "gemini-3.8-flash"},
            "gemini-3.8-flash",
            "The agent's.",
        ),
    ],
)
async def test_the_same_settings_give_the_same_request(server, config, suite, options, model, system):
    write("pyproject.toml", f"[tool.playground]\n{config}")
    write_suite(**suite)
    cli("probe", "s.yaml", "--yes", *(f"--{name}={value}" for name, value in options.items()))
    with playground.start(yes=True, **options) as session:
        session.probe("s.yaml")
    async with screen(**options) as user:
        await probe_on(user, f"1 request to {model}")
    by_command, by_api, by_screen = ((seen.path, seen.raw) for seen in server.seen)
    assert by_command == by_api == by_screen
    assert f"/{model}:" in server.seen[0].path
    assert server.seen[0].system == system


async def test_what_the_user_changed_is_used_and_said_unless_the_suite_sets_it(server):
    write_suite(temperature=0.5)
    changes = {"model": "gemini-3.8-flash", "mode": "ANY", "temperature": 2}
    with playground.start("agent.py") as session:
        session.configure(**changes).probe("s.yaml")
    cli("tools", "bare.py")
    async with screen(tools=("agent.py",)) as user:
        user.app.engine.configure(changes)
        await probe_on(user, "to gemini-3.8-flash, with your own settings for mode.")
    by_api, by_screen = server.seen
    assert by_api.raw == by_screen.raw
    assert by_api.mode == "ANY"
    assert by_api.body["generationConfig"]["temperature"] == 0.5


def test_only_a_model_that_the_user_has_picked_beats_the_suites(server):
    write("pyproject.toml", "[tool.playground]\nmodel = 'config'\nseed = 7")
    write_suite(model="suite")
    playground.start("bare.py").prompt("Hi").save("saved.jsonl")
    with playground.open("saved.jsonl") as reopened:
        reopened.probe("s.yaml")
        reopened.configure(model="config").probe("s.yaml")
    assert [seen.path.split("/")[-1] for seen in server.seen] == ["suite:generateContent", "config:generateContent"]
    assert server.seen[0].body["generationConfig"]["seed"] == 7


async def test_a_front_end_that_cannot_ask_imports_no_unknown_suite(server, make_engine):
    write_suite()
    with pytest.raises(DeclinedError, match="bare.py"):
        await (await make_engine()).measurements.probe(Path("s.yaml"))


@pytest.mark.parametrize(("local", "model"), [(False, "suite"), (True, "saved")])
async def test_another_session_has_no_chosen_model_unless_it_is_local(server, make_engine, local, model):
    write_suite(model="suite")
    engine, other = await make_engine(tools=("bare.py",)), Session()
    engine.configure({"model": "picked"})
    other.configure({"model": "saved", "local": local})
    engine.switch_to(other)
    await engine.measurements.probe(Path("s.yaml"))
    assert f"/{model}:" in server.seen[0].path


def test_the_tools_command_ignores_settings_that_it_does_not_use():
    write("pyproject.toml", "[tool.playground]\nallow = 'rain'\nsystem_file = 'absent.txt'")
    assert "rain" in cli("tools", "bare.py", "--yes").stdout


def test_a_suites_mode_replaces_the_sessions_allowed_names_too(server):
    write_suite(mode="AUTO")
    with playground.start("bare.py", mode="ANY", allow=["rain"]) as session:
        session.probe("s.yaml")
    assert server.seen[0].body["toolConfig"] == {"functionCallingConfig": {"mode": "AUTO"}}


def test_an_agent_given_as_an_object_keeps_its_settings_in_a_suite(server):
    def rain():
        """Poor."""

    write_suite(tools=[], declarations=[{"name": "rain"}], temperature=0)
    config = {"tools": [rain], "system_instruction": "The object's.", "temperature": 1}
    playground.start(config).probe("s.yaml")
    assert server.seen[0].system == "The object's."
    assert server.seen[0].body["generationConfig"]["temperature"] == 0


def test_the_api_drafts_a_suite_with_a_description_that_it_has_changed(server):
    server.model = lambda seen: answer("Will it rain?")
    with playground.start("bare.py") as session:
        assert "Will it rain?" in session.configure_tool("rain", description="Mine.").draft_suite("d.yaml").read_text()
    assert any(b"Mine." in seen.raw for seen in server.seen)


async def test_the_screen_asks_before_a_draft_replaces_a_file(server):
    server.model = lambda seen: answer("Will it rain?")
    async with screen(tools=("bare.py",)) as user:
        await user.act("draft a probe suite")
        await user.fill("bare.py")
        await user.sees("bare.py exists")
        await user.choose("Cancel")
        await user.act("draft a probe suite")
        await user.fill("d.yaml")
        await user.choose("Send them")
        await user.sees("Wrote 1 case to d.yaml")


def rewriter(seen):
    if not seen.declared:
        return answer("Better.")
    return calls(("rain", {})) if seen.descriptions["rain"] == "Better." else answer()


async def test_all_three_tune_alike_and_the_screen_writes_the_result(server):
    write("pyproject.toml", "[tool.playground]\nmodel = 'config'")
    write_suite(CASES, model="suite")
    server.model, sent = rewriter, []

    def take_requests():
        sent.append(sorted((seen.path, seen.raw) for seen in server.seen))
        server.play()

    cli("tune", "s.yaml", "--budget=60", "--yes")
    take_requests()
    playground.start([]).tune("s.yaml", budget=60)
    take_requests()
    async with screen() as user:
        await user.act("Tune the descriptions")
        await user.fill("s.yaml", "60")
        await user.sees("at most 60 requests to suite")
        await user.choose("Send them")
        await user.sees("Improved, beyond chance", "write it into the source")
        take_requests()
        await user.press("enter")
        await user.until(lambda: "Better." in Path("bare.py").read_text())
    assert sent[0] == sent[1] == sent[2]
    assert ast.get_docstring(ast.parse(Path("bare.py").read_text()).body[0]) == "Better."


async def test_on_the_screen_a_no_sends_nothing_and_escape_stops_a_tuning(server):
    write_suite(CASES)
    released = threading.Event()
    server.model = lambda seen: Raw([lambda: released.wait(10)])
    async with screen(tools=("bare.py",)) as user:
        for choice in ("Cancel", "Send them"):
            assert not server.seen
            await user.act("Tune the descriptions")
            await user.fill("s.yaml")
            await user.choose(choice)
        await user.sees("Measuring the seen cases: ", "of at most")
        await user.press("escape")
        await user.sees("Interrupted.")
        assert not user.app._notifications
    released.set()


@pytest.mark.parametrize(("options", "cue", "said"), [([], "Go ahead", "Aborted"), (["--yes"], "1/2", "Interrupted.")])
def test_one_ctrl_c_stops_a_probe_at_its_question_or_on_its_way(server, options, cue, said):
    write_suite(CASES[:2])
    released = threading.Event()
    server.play(answer(), Raw([lambda: released.wait(20)]))
    command = [sys.executable, "-m", "playground", "probe", "s.yaml", *options]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it
    with subprocess.Popen(command, preexec_fn=heeding, **pipes) as probe:  # noqa: PLW1509
        shown = b""
        while cue.encode() not in shown and probe.poll() is None:
            shown += probe.stderr.read1()
        probe.send_signal(signal.SIGINT)
        assert probe.wait(10) == 1
        assert said.encode() in probe.stderr.read()
    released.set()
