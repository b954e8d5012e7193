"""A program that sends a call's result only with its next prompt."""

from playground.core.session import turns_of
from playground.store.session_files import open_session
from tests.support import cli, desk_app
from tests.ui.test_program import program


async def test_the_result_is_intercepted_and_can_be_edited(server):
    desk_app()
    desk_app("    while calls :=", "    if calls :=")
    command = desk_app('    print(history[-1]["parts"][0]["text"])', '    print("Sent.")')
    async with program(server, command, steps=True) as user:
        await user.sees("says “You:”")
        await user.send("Find it")
        await user.sees("a approve")
        await user.press("a")
        await user.until(lambda: user.app.proxy.program.output.count("You:") == 2)
        await user.send("Refund it")
        await user.sees("Held, and not sent yet", "Result of find_course")
        assert len(server.seen) == 1
        await user.press("f")
        await user.sees("Your program has run this call")
        await user.write('{"course": "Weaving"}')
        await user.press("n")
        await user.sees("a approve", "edited")
        path = user.app.saver.path
    *_, result, prompt = server.seen[1].body["contents"]
    assert result["parts"][0]["functionResponse"]["response"] == {"course": "Weaving"}
    assert prompt["parts"] == [{"text": "Refund it"}]
    assert "Weaving" in cli("export", path, "--format=otlp").stdout
    first_turn = turns_of(open_session(path).session.path())[0]
    assert first_turn.calls[0].result.response == {"course": "Weaving"}
