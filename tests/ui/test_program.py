"""Stepping through a program, and asking again, on the screen."""

import sys
from contextlib import asynccontextmanager
from pathlib import Path

from playground.api.rerun import rerun
from playground.core.session import Session
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver
from playground.store.session_files import open_session
from playground.ui.flows import source_file
from tests.support import cli, desk_app, desk_model, is_alive
from tests.ui.driver import playground


@asynccontextmanager
async def program(server, command=None, steps=False):
    server.model, saver = desk_model, Saver(Session())
    proxy = Proxy(Interceptor(saver.session), server.url, 0)
    proxy.interceptor.rules.steps = steps
    proxy.set_program(command or desk_app())
    async with playground((160, 50), saver, proxy=proxy) as user:
        await user.sees(*[] if command else ["says “You:”"])
        yield user


async def answered(user, count):
    await user.until(lambda: user.app.proxy.program.output.count("All done.\nYou:") == count)


def refunds():
    return Path("refunds.txt").read_text().count("refunded") if Path("refunds.txt").exists() else 0


async def test_a_call_is_rejected_approved_and_faked_with_the_usual_keys(server):
    async with program(server, steps=True) as user:
        await user.send("Refund it")
        await user.sees("the program has not seen this reply", "a approve")
        await user.press("n", "c")
        await user.sees("This call may write")
        await user.press("x")
        await user.sees("Held, and not sent yet", "rejected")
        assert "Stop rules" not in user.screen
        await user.press("n")
        await answered(user, 1)
        assert "[turn 1/" not in user.screen
        assert (refunds(), b"rejected this call" in server.seen[-1].raw) == (0, True)
        await user.send("Refund it now")
        await user.sees("a approve")
        await user.press("f")
        await user.sees("does not receive this call")
        await user.press("escape", "a")
        await user.sees("Held, and not sent yet")
        await user.press("f")
        await user.sees("Your program has run this call")
        await user.write('{"refunded": 1}')
        await user.press("m", "n")
        await answered(user, 2)
        assert (refunds(), server.seen[-1].mode) == (1, "ANY")
        assert server.seen[-1].body["contents"][-1]["parts"][0]["functionResponse"]["response"] == {"refunded": 1}
        await user.sees("✎ 1 edit", "Each request gets your edits", "edited")
        assert "faked" not in user.screen


async def test_a_faked_call_does_not_run_in_the_program(server):
    async with program(server, steps=True) as user:
        await user.send("Refund it")
        await user.sees("a approve")
        await user.press("f")
        await user.write('{"refunded": 1}')
        await user.sees("Held, and not sent yet", "faked")
        await user.press("n")
        await answered(user, 1)
    assert refunds() == 0
    assert server.seen[-1].body["contents"][-1]["parts"][0]["functionResponse"]["response"] == {"refunded": 1}


async def test_continue_passes_a_tool_that_is_marked_read_only(server):
    async with program(server, steps=True) as user:
        await user.send("Find it")
        await user.sees("a approve")
        await user.press("t", "r", "escape", "c")
        await answered(user, 1)
        await user.send("Find it again", stay=True)
        await user.sees("Enter lets your program run find_course")


async def test_asking_again_restarts_the_program_replays_up_to_the_cursor_and_shows_the_diff(server):
    async with program(server) as user:
        for number, prompt in enumerate(["Refund it", "Find it"], 1):
            await user.send(prompt)
            await answered(user, number)
        first = user.app.proxy.program._process.pid
        desk_app("Look up the course.", "Look up a course by its student.")
        server.play()
        await user.press("ctrl+r")
        await user.sees("may write:", "refund_course, find_course")
        assert refunds() == 1
        await user.choose("Restart it")
        await user.sees("Replayed 2 exchanges", "{+a course by its student.+}", "  replayed")
        await answered(user, 2)
        assert (refunds(), is_alive(first)) == (2, False)
        assert [seen.descriptions["find_course"] for seen in server.seen] == ["Look up a course by its student."] * 2
        await user.select("reply", 3)
        await user.press("ctrl+r")  # it does not ask a second time
        await user.sees("Replayed 3 exchanges", "It is as it was")
        await answered(user, 2)
        assert len(server.seen) == 3


async def test_a_restart_ends_what_the_program_has_started(server):
    child = "import os, time; print('child', os.getpid()); time.sleep(60)"
    async with program(server, ("sh", "-c", f'{sys.executable} -c "{child}" & wait')) as user:
        await user.sees("child ")
        pid = int(user.app.proxy.program.output.split()[1])
        await user.press("ctrl+r")
        await user.until(lambda: not is_alive(pid))


async def test_a_secret_is_typed_again_but_never_saved(server):
    desk_app()
    command = (
        *desk_app("history = []", 'history = []\ninput("The password, to go on: ")'),
        "--token",
        "hunter2-and-more",
        "--password",
        "hunter3",
        "db://u:hunter4@h",
    )
    async with program(server, command) as user:
        await user.sees("says “The password, to go on:”", "is not saved")
        await user.send("opensesame", stay=True)
        await user.sees("says “You:”")
        await user.send("Find it")
        await answered(user, 1)
        await user.press("ctrl+r")
        await user.choose("Restart it")
        await user.sees("sent anew")
        saved = user.app.saver.path.read_text()
    assert [secret for secret in ("opensesame", "hunter") if secret in saved] == []
    assert not [file for file in Path("home").rglob("*.jsonl") if "opensesame" in file.read_text()]


async def test_a_saved_capture_runs_its_command_only_once_the_user_has_seen_it(server):
    server.model = desk_model
    cli("proxy", "--headless", "--save", "s.jsonl", "--", *desk_app(), stdin="Refund it\nquit\n")
    async with playground((160, 50), Saver.resume(open_session(Path("s.jsonl")))) as user:
        await user.press("ctrl+r")
        await user.sees("may be someone else's", "desk_app.py")
        assert user.screen.index("without the program") < user.screen.index("Run this command")
        assert user.app.proxy is None
        await user.choose("Run this command")
        await user.sees("says “You:”")
        await user.send("Refund it")
        await user.sees("a approve")
        assert refunds() == 1


async def test_a_captured_tool_opens_at_its_definition_and_a_key_that_cannot_act_says_why(server, monkeypatch):
    opened = []
    monkeypatch.setattr(source_file, "open_in_editor", lambda file, line: opened.append((file.name, line)))
    async with program(server) as user:
        await user.send("Find it")
        await answered(user, 1)
        for key, reason in {
            "a": "pass without waiting",
            "ctrl+n": "The proxy records",
            "r": "cursor on a tool",
        }.items():
            await user.press(key)
            await user.sees(reason)
        await user.act("Rename this branch")
        await user.sees("Your program moves this branch on")
        await user.press("t", "O")
        await user.sees("restarts the program")
    assert opened == [("desk_app.py", 12)]


async def test_a_call_that_still_waits_is_compared_after_a_restart_and_checked_by_the_export(server):
    async with program(server, steps=True) as user:
        await user.send("Refund it")
        await user.sees("a approve")
        desk_app("Give the money back.", "Refund a course.")
        await user.press("ctrl+r")
        await user.sees("{+Refund a course.+}", "a approve")
        user.app.engine.export("pytest", Path("test_desk.py"))

    def problems(command):
        return rerun("test_desk.recording.jsonl", command, Path.cwd(), ["Refund it"], [], 20).refusals

    assert problems((sys.executable, "desk_app.py")) == []
    assert "{+Give the money back.+}" in problems(desk_app("Refund a course.", "Give the money back."))[-1]
    assert refunds() == 0


async def test_an_edit_outlives_a_new_instruction_and_a_replay_that_ends_early_says_why(server):
    async with program(server) as user:
        await user.send("Find it")
        await answered(user, 1)
        await user.send("Find it again")
        await answered(user, 2)
        await user.press("t", "r", "down", "space", "escape")
        desk_app("You look after orders.", "Help each customer, politely.")
        desk_app("Pottery", "Weaving")
        await user.press("ctrl+r")
        await user.sees("The rest is sent anew")
        await answered(user, 2)
        assert (server.seen[-1].system, [*server.seen[-1].descriptions]) == (
            "Help each customer, politely.",
            ["find_course"],
        )


async def test_a_stray_enter_is_not_typed_and_the_end_of_input_is_typed_again(server):
    desk_app()
    command = desk_app(
        '(prompt := input("You: ")) != "quit"', '(prompt := print("You:") or open(0, closefd=False).read().strip())'
    )
    async with program(server, command) as user:
        await user.sees("says “You:”")
        await user.enter()
        await user.sees("Type a line for your program")
        await user.send("Find it")
        await user.act("End the program's input")
        await user.sees("The program has ended")
        await user.press("ctrl+r")
        await user.choose("Restart it")
        await user.until(lambda: len(server.seen) == 4)
        assert [line.text for line in user.app.proxy.interceptor.log.typed] == ["Find it", ""]


async def test_a_key_that_is_typed_unasked_is_not_saved(server):
    key = "AQ." + "Ab8-" * 10
    async with program(server) as user:
        await user.send(f"Find it with {key}")
        await answered(user, 1)
    assert not [file for file in Path("home").rglob("*.jsonl") if key in file.read_text()]
