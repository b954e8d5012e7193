"""Ask, see the wrong call, fix the docstring, ask again."""

import threading
from pathlib import Path

import pytest
from textual.events import Key

from playground.store.saver import Saver
from playground.store.session_files import open_session
from tests.loopback import Raw, calls, events
from tests.support import write
from tests.ui.driver import playground

TOOLS = '''from pathlib import Path

def refund(order: int):
    """Old words.

    Args:
        order: Its number.
    """
    Path("refunded").write_text(str(order))
'''
AGENT = 'from .tools import refund\nconfig = {"tools": [refund], "system_instruction": "Be old."}'
REFUND = ("refund", {"order": 1})


@pytest.fixture(autouse=True)
def shop(isolated):
    write("shop/__init__.py", ""), write("shop/tools.py", TOOLS), write("shop/agent.py", AGENT)


def save_changes():
    write("shop/tools.py", TOOLS.replace("Old", "New")), write("shop/agent.py", AGENT.replace("old", "new"))


def is_current(seen):
    return (seen.descriptions, seen.system) == ({"refund": "New words."}, "Be new.")


async def test_ctrl_r_asks_again_with_todays_source_and_shows_the_change(server):
    async with playground(tools=("shop.agent:config",)) as user:
        await user.send("Refund it", stay=True)
        save_changes()
        await user.press("shift+tab", "ctrl+r")
        await user.sees("refund: [-Old-] {+New+} words.", "instruction: Be [-old.-] {+new.+}", "⎇ again")
        assert user.app.prompt.has_focus
    first, second = server.seen
    assert is_current(second)
    assert second.mode == "ANY"
    assert second.body["contents"] == first.body["contents"]


@pytest.mark.parametrize("way", ["branch", "new session", "next prompt", "reopened"])
async def test_every_new_request_carries_todays_source(server, way):
    async with playground(tools=("shop.agent:config",)) as user:
        await user.send("Refund it")
        path = user.app.saver.path
        save_changes()
        if way == "branch":
            await user.sees("Reloaded")
            await user.select("reply")
            await user.press("b")
            await user.fill("retry")
            await user.press("n")
        elif way != "reopened":
            await user.press(*["ctrl+n"] if way == "new session" else [])
            await user.send("Again")
    if way == "reopened":
        async with playground(saver=Saver.resume(open_session(path))) as user:
            assert not user.app.engine._parts.toolbox.offers  # opening runs no code
            await user.send("Again")
    assert len(server.seen) == 2
    assert is_current(server.seen[1])


async def test_going_back_to_the_recorded_source_is_a_choice_that_holds(server):
    async with playground(tools=("shop.agent:config",)) as user:
        await user.send("Refund it")
        save_changes()
        await user.sees("{+New+}")
        await user.act("Go back to the recorded")
        await user.sees("recorded tools")
        await user.send("Again")
        await user.act("Use today's tools")
        await user.send("Once more")
    assert [*map(is_current, server.seen)] == [False, False, True]


async def test_a_syntax_error_keeps_the_last_good_tools_and_says_so(server):
    async with playground(tools=("shop.agent:config",), system_file=write("rules.md", "One.")) as user:
        write("shop/tools.py", TOOLS + "def ("), write("rules.md", "Two.")
        await user.sees("shop/tools.py, line 10", "SyntaxError")
        await user.send("Refund it")
        assert "SyntaxError" in user.app.saver.path.read_text()
        save_changes()
        await user.sees("{+New+}")
        assert not user.app.source_problem
    assert (server.seen[0].descriptions, server.seen[0].system) == ({"refund": "Old words."}, "Two.")


async def test_a_project_that_is_broken_at_the_start_loads_once_it_is_fixed():
    write("shop/tools.py", "1 / 0")
    async with playground(tools=("shop.agent:config",)) as user:
        await user.sees("ZeroDivisionError")
        save_changes()
        await user.until(lambda: user.state.tools and user.state.settings.system == "Be new.")


async def test_typing_after_a_call_has_arrived_runs_nothing_and_rejects_it(server):
    server.play(calls(REFUND))
    async with playground(tools=("shop.tools",)) as user:
        await user.send("Refund it", stay=True)
        await user.sees("Enter runs refund. Type a reason to reject it.", "esc edit, fake or inspect")
        await user.press(*"and", "enter")
    assert not Path("refunded").exists()
    assert b"They said: and" in server.seen[1].raw


async def test_enter_alone_takes_one_step_and_a_double_enter_none(server):
    gate = threading.Event()
    server.play(Raw([lambda: gate.wait(10), *events(calls(REFUND, ("refund", {"order": 2})))]))
    async with playground(tools=("shop.tools",)) as user:
        await user.send("Refund it", wait=False)
        await user.pilot.pause(0.4)
        early = Key("enter", None)  # pressed before the calls were drawn, and delivered after
        gate.set()
        await user.sees("Enter runs refund")
        user.app.post_message(early)
        await user.pilot.pause(0.4)
        assert not Path("refunded").exists()
        first, second = Key("enter", None), Key("enter", None)
        second.time += 0.3
        user.app.post_message(first)
        await user.until(lambda: user.state.turn.calls[0].result and not user.app.view_state.busy)
        user.app.post_message(second)
        await user.pilot.pause(0.4)
        assert Path("refunded").read_text() == "1"
        await user.enter()
        await user.sees("Enter sends the results.")
        await user.enter()
        await user.is_answered()
    assert Path("refunded").read_text() == "2"


async def test_a_call_that_needs_the_program_offers_a_fake(server):
    write("api.yaml", "openapi: 3.0.0\npaths: {/a: {get: {operationId: peek}}}")
    server.play(calls(("peek", {})))
    async with playground(tools=("api.yaml",)) as user:
        await user.send("Peek", stay=True)
        await user.enter()
        await user.sees("peek needs your program: Enter fakes its result.")
        await user.enter()
        await user.write('{"seen": true}')
        await user.enter()
    assert b'{"seen": true}' in server.seen[1].raw


async def test_o_opens_the_source_and_an_edited_description_is_written_back(monkeypatch):
    monkeypatch.setenv("VISUAL", """sh -c 'echo "$0 $1" > opened'""")
    async with playground(tools=("shop.agent:config",)) as user:
        await user.press("escape", "t", "O")
        await user.until(Path("opened").exists)
        await user.press("e")
        await user.choose("The description")
        await user.write("Better words.")
        await user.press("e")
        await user.choose("back to its source")
        await user.sees('+    """Better words.')
        assert Path("shop/tools.py").read_text() == TOOLS
        await user.press("enter")
        await user.sees("Reloaded tools.py")
    assert Path("opened").read_text() == f"+3 {Path.cwd() / 'shop/tools.py'}\n"
    assert Path("shop/tools.py").read_text() == TOOLS.replace("Old", "Better")
