"""The test that is exported from a capture."""

import asyncio
import os
import sys
from pathlib import Path

import pytest

from playground.api.rerun import rerun
from playground.engine import Engine
from playground.errors import InputError
from playground.launch import Launch
from playground.proxy.program import Program, Streams
from playground.proxy.variables import base_urls
from tests.export.running import assert_tidy
from tests.processes import python
from tests.proxy.conftest import start  # noqa: F401
from tests.support import cli, desk_app, desk_model, until, write

TYPED = ["Refund it", "quit"]
PRINT_ANSWER = 'print(history[-1]["parts"][0]["text"])'
WITHOUT_PLUGIN = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def run_pytest():
    return python("-m", "pytest", "tests", env=os.environ | WITHOUT_PLUGIN)


@pytest.fixture
async def capture(server, start):  # noqa: F811
    """Records a run, as the screen does, and exports its test."""

    async def record(typed=TYPED, command=None):
        server.model, proxy = desk_model, start()
        program = Program(command or desk_app(), base_urls(proxy.url, False), proxy.interceptor.log)
        running = asyncio.ensure_future(program.run(Streams.PIPED))
        for number, text in enumerate(typed, 1):
            await until(lambda number=number: program.output.count("You:") == number)
            program.type(text)
        if typed[-1] != "quit":
            await until(lambda: "All done." in program.output)
            await program.stop()
        await running
        return Engine(proxy.session, Launch()).export("pytest", Path("tests/test_desk.py")).text

    return record


def problems(*replacement, typed=TYPED, varying=(), timeout=20):
    command = desk_app(*replacement)
    return "\n".join(rerun("tests/test_desk.recording.jsonl", command, Path.cwd(), typed, varying, timeout).refusals)


async def test_it_passes_with_no_key_and_fails_once_a_description_has_changed(capture, server, monkeypatch):
    assert 'really runs these tools: "refund_course"' in await capture()
    monkeypatch.delenv("GEMINI_API_KEY")
    assert_tidy("tests/test_desk.py")
    assert "1 passed" in run_pytest().stdout
    desk_app("Give the money back.", "Refund a course.")
    failed = run_pytest()
    assert (failed.returncode, len(server.seen)) == (1, 2)
    assert "[-Give the money back.-] {+Refund a course.+}" in failed.stdout


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("after orders", "after refunds", "instruction: You look after [-orders.-] {+refunds.+}"),
        ("120", "90", "the result of refund_course"),
        (
            "    return history[-1]",
            '    history[-1]["parts"][0].pop("thoughtSignature")\n    return history[-1]',
            "thought_signature",
        ),
        (PRINT_ANSWER, "1 / 0", "status 1 after its last response: expected 0"),
        ("while calls :=", "if calls :=", "ended early, with status 1. It had sent 1 of the 2"),
        (
            "    print(",
            '    history.append({"role": "user", "parts": [{"text": "And?"}]}), ask(history), print(',
            "after the last",
        ),
    ],
)
async def test_each_kind_of_change_is_named(capture, old, new, said):
    await capture()
    assert said in problems(old, new)


async def test_what_varies_can_be_set_aside_and_a_hung_program_is_ended(capture):
    await capture()
    assert problems("120", "90", varying=[r"^\d+$"]) == ""
    assert "still running after 0.3 seconds" in problems(typed=[], timeout=0.3)


async def test_a_run_that_was_stopped_is_checked_as_far_as_it_went(capture):
    await capture(TYPED[:1])
    assert problems(typed=TYPED[:1]) == ""


async def test_a_secret_stays_out_and_must_be_put_back(capture):
    text = await capture(command=(*desk_app(), "--token", "hunter2-and-more"))
    assert "hunter2" not in text + Path("tests/test_desk.recording.jsonl").read_text()
    assert "any secret that was left out" in python("-m", "pytest", "tests").stdout
    with pytest.raises(InputError, match="command and its input"):
        rerun("tests/test_desk.recording.jsonl", [], Path.cwd(), [], [], 1)


def test_a_headless_capture_is_printed_whole_with_a_guess_at_its_input(server):
    server.model = desk_model
    desk_app()
    cli("proxy", "--headless", "--save", "s.jsonl", "--", *desk_app('"You: "', '""'), stdin="Find it\nquit\n")
    text = cli("export", "s.jsonl", "--format", "pytest").stdout
    assert 'a guess from its prompts.\nTYPED: list[str] = ["Find it"]' in text
    write("test_desk.py", text)
    assert "1 passed" in python("-m", "pytest").stdout


async def test_a_recorded_crash_fails_until_it_is_fixed_or_expected(capture):
    desk_app()
    crash = "atexit.register(os._exit, 3)"
    text = await capture(TYPED, desk_app("history = []", f"history = []\nimport atexit; {crash}"))
    assert "The recorded run exited with status 3" in text
    assert "status 3 after its last response: expected 0. The recorded run did the same." in run_pytest().stdout
    write("tests/test_desk.py", text.replace("EXPECTED_STATUS = 0", "EXPECTED_STATUS = 3"))
    assert "1 passed" in run_pytest().stdout
    assert problems(crash, "") == ""


async def test_a_crash_after_the_last_response_fails_a_run_that_was_waiting_for_input(capture):
    await capture(TYPED[:1])
    desk_app(PRINT_ANSWER, "history.txet")
    process = run_pytest()
    assert process.returncode == 1
    assert "AttributeError" in process.stdout


async def test_a_request_after_the_final_text_fails_a_run_that_was_waiting_for_input(capture):
    await capture(TYPED[:1])
    extra_request = 'history.append({"role": "user", "parts": [{"text": "And?"}]}), ask(history)'
    assert "after the last" in problems(PRINT_ANSWER, extra_request, typed=TYPED[:1])


def test_a_crash_fails_a_headless_capture_even_after_a_long_computation(server, monkeypatch):
    server.model = desk_model
    cli("proxy", "--headless", "--save", "s.jsonl", "--", *desk_app(), stdin="Find it\nquit\n")
    cli("export", "s.jsonl", "--format=pytest", "-o", "tests/test_desk.py")
    monkeypatch.setattr("playground.proxy.rerun.QUIET", 1.0)
    computation = "import time\n    while time.process_time() < 1.5: pass\n    1 / 0"
    assert "ZeroDivisionError" in problems(PRINT_ANSWER, computation, typed=["Find it"])


async def test_replay_runs_a_command_with_the_recorded_input(capture):
    await capture()
    arguments = ("replay", "tests/test_desk.recording.jsonl")
    assert "No difference in 2 requests." in cli(*arguments, "--", *desk_app()).stdout
    assert "[-120-] {+90+}" in cli(*arguments, "--", *desk_app("120", "90"), status=1).stdout
    assert "Invalid regular expression '('" in cli(*arguments, "--varying=(", "--", *desk_app(), status=2).stderr


async def test_the_test_finds_playground_on_path_or_says_that_it_is_missing(capture):
    await capture()
    code = "import sys, pytest; sys.executable = '/other/bin/python'; sys.exit(pytest.main(['tests']))"
    variables = os.environ | WITHOUT_PLUGIN
    assert "1 passed" in python("-c", code, env=variables | {"PATH": str(Path(sys.executable).parent)}).stdout
    assert "Install gemini-tool-playground" in python("-c", code, env=variables | {"PATH": "/other/bin"}).stdout


async def test_the_fixture_runs_the_program_too(capture):
    await capture()
    call = f"gemini_rerun('test_desk.recording.jsonl', {list(desk_app())}, folder='..', typed={TYPED})"
    write("tests/test_desk.py", f"def test_it(gemini_rerun):\n    {call}\n")
    assert "1 passed" in python("-m", "pytest", "tests").stdout


def test_a_prompt_that_the_program_writes_itself_is_not_typed(server):
    server.model = desk_model
    desk_app()
    command = desk_app('input("You: ")', '(input("You: ") if history else "Find the course")')
    cli("proxy", "--headless", "--save", "s.jsonl", "--", *command, stdin="Refund it\nquit\n")
    cli("export", "s.jsonl", "--format=pytest", "-o", "tests/test_desk.py")
    assert "1 passed" in run_pytest().stdout
    assert "No difference in 4 requests." in cli("replay", "s.jsonl", "--", *command).stdout


async def test_an_exception_in_a_thread_after_the_last_response_fails(capture):
    await capture()
    crash = "import threading; thread = threading.Thread(target=lambda: history.txet); thread.start(); thread.join()"
    assert "raised an exception that nothing handled" in problems(PRINT_ANSWER, crash)
    assert problems("history.txet", "history.txet", varying=["Exception in thread"]) == ""
