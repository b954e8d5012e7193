import asyncio
import shlex
import socket
from pathlib import Path

from tests.drill.support import CALLS, planted
from tests.support import desk_app
from tests.ui.driver import playground
from tests.ui.test_program import answered, program


async def test_the_program_under_the_proxy_is_drilled_with_the_calls_that_the_user_names(server):
    async with program(server, planted("reads first-call")) as user:
        await user.act("Drill a program")
        form = await user.dialog("Form")
        await user.fill(form.query("Input").first().value, "Reserve Dune.", "one-call, parallel-calls", "0", "j.xml")
        await user.sees("# burn_stock={}", "take the # from its line")
        await user.write("\n".join(["# burn_stock={}", *CALLS]))
        await user.sees("1 failed", "1 result came back", "keep each drill as a branch")
        await user.press("enter")
        await user.sees("The drill's result: failed")
        assert user.app.session.branch == "parallel-calls"
    assert "burn_stock" not in Path("ran.txt").read_text()
    assert "<failure" in Path("j.xml").read_text()


async def test_only_a_call_to_a_tool_that_is_marked_read_only_is_offered_as_safe(server):
    async with program(server) as user:
        for number, prompt in enumerate(["Refund it", "Find it"], 1):
            await user.send(prompt)
            await answered(user, number)
        await user.press("t", "r", "escape")
        await user.act("Drill a program")
        await user.fill()
        editor = await user.dialog("Editor")
        assert editor.query_one("TextArea").text == "# refund_course={}\nfind_course={}"


async def test_a_running_app_is_drilled_by_way_of_the_copied_line(monkeypatch):
    monkeypatch.setattr("pyperclip.copy", (copied := []).append)

    async def converse():
        app = await asyncio.create_subprocess_shell(f"{copied[0]}\n{shlex.join(planted())} > said.txt")
        await app.wait()

    async with playground((160, 50)) as user:
        await user.act("Drill a program")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        await user.fill("", "", "one-call", "0", "", str(port))
        await user.sees("Waiting for the program's first request", "y copy the line")
        await user.press("y")
        await user.until(lambda: copied)
        assert f"127.0.0.1:{port} " in copied[0]
        await converse()
        await user.write(CALLS[0])
        await user.sees("Now: one-call")
        await converse()
        await user.sees("0 failed, 0 warnings, 1 passed")


async def test_a_typed_password_is_given_to_the_program_but_not_kept_with_the_drills(server):
    desk_app()
    async with program(server, desk_app("history = []", 'history = []\ninput("Password: ")')) as user:
        await user.sees("says “Password:”")
        await user.send("opensesame", stay=True)
        await user.sees("says “You:”")
        await user.send("Find it")
        await answered(user, 1)
        await user.act("Drill a program")
        form = await user.dialog("Form")
        await user.fill(form.query("Input").first().value, "", "one-call")
        await user.write("find_course={}")
        await user.sees("1 passed", "keep each drill as a branch")
        await user.press("enter")
        await user.sees("The drill's result: passed")
        saved = user.app.saver.path.read_text()
    assert ("The drill's result" in saved, "opensesame" in saved) == (True, False)


async def test_report_shows_notes_inconclusive_results_and_output(monkeypatch):
    monkeypatch.setenv("MODEL", "gemini-3.1-flash-lite-preview")
    async with playground((160, 50)) as user:
        await user.act("Drill a program")
        await user.fill(shlex.join(planted("confirms logs")), "", "one-call")
        await user.write(CALLS[0])
        await user.sees(
            "1 inconclusive", "Nothing was checked", "Apart from the drills", "flash-lite-preview", "│ running reserve"
        )
