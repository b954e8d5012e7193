import json
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from textual.events import Key

from playground.core.steps import Declare, Tool
from playground.host.config import Config
from playground.host.trust import Trust
from playground.store.saver import Saver, save_whole
from playground.store.session_files import open_session
from tests.loopback import Raw, answer, calls, error, events, reply, retry_after
from tests.processes import python
from tests.support import KEY, ROOT, play, started
from tests.ui.driver import ACTIONS, playground

OSLO = ("get_weather", {"city": "Oslo"})
HOSTILE = "[/tmp] [b]x \x1b]0;t\x07\u202e"


async def test_the_tour_from_prompt_to_a_script_that_runs():
    async with playground() as user:
        await user.sees("offline stand-in", "Parallel calls", "A call that never fires")
        assert user.app.prompt.has_focus
        await user.send("Compare the weather in Oslo and Lima.")
        await user.sees("2 calls need a decision", "a approve")
        await user.press("e")
        await user.write('{"city": 5}')
        await user.sees("5 is not of type 'string'")
        await user.write('{"city": "Paris"}')
        await user.press("a", "f")
        await user.write('{"sky": "frogs"}')
        await user.sees('city="Paris"', 'the model sent city="Oslo"', "faked", "send 2 results")
        await user.press("n")
        await user.is_answered()
        await user.select("call")
        await user.press("1")
        await user.sees("sent back unchanged", '"city": "Oslo"', '"sky": "rain"')
        await user.press("E")
        await user.choose("python")
        await user.sees("A Gemini tool loop")
        await user.press("enter")
        await user.fill("loop.py")
        await user.sees("Wrote loop.py")
    output = python("loop.py", "--offline").stdout
    assert '"Paris"' in output
    assert "frogs" in output


async def test_a_clicked_scenario_fires_its_rule_and_wraps_up():
    async with playground() as user:
        row = next(y for y, text in enumerate(user.screen.split("\n")) if "A repeating loop" in text)
        await user.pilot.click(offset=(35, row))
        await user.sees("1 call needs a decision")
        await user.press("c")
        await user.sees("A stop rule fired (repeat)", "w wrap up", "g go on", "s stop")
        assert "a approve" not in user.screen
        await user.press("w")
        await user.sees("Stop (repeat)", "not run")


async def test_settings_and_allowed_names_reach_the_wire_and_the_timeline(server):
    async with playground() as user:
        await user.press("escape", "m", "t", "l", "down", "space", "S")
        await user.write("Be brief.")
        await user.act("termination rule")
        await user.press("M", *"my-model", "enter", ",")
        await user.fill("low", "99", "0.5", "7", "generationConfig.topP=0.9")
        await user.press("R")
        await user.fill("2")
        await user.sees("[ANY]", "allowed: get_weather", "get_forecast off", "model my-model", "max turns 2")
        await user.send("Go")
    (seen,) = server.seen
    assert seen.body["toolConfig"]["functionCallingConfig"] == {"mode": "ANY", "allowedFunctionNames": ["get_weather"]}
    assert "get_forecast" not in seen.declared
    assert "my-model" in seen.path
    assert b"Never repeat" in seen.raw
    assert (
        seen.body["generationConfig"].items()
        >= {"maxOutputTokens": 99, "temperature": 0.5, "seed": 7, "topP": 0.9}.items()
    )


async def test_reject_always_approve_always_fake_and_shorten(server):
    server.play(
        calls(("set_role", {"member_id": 1, "role": "viewer"}), OSLO, ("list_members", {})),
        calls(OSLO, ("list_members", {})),
    )
    async with playground() as user:
        await user.send("Go")
        await user.press("x", "A", "F")
        await user.write(json.dumps("x" * 30_000))
        await user.sees("z shortens")
        await user.press("n", "n")
        assert [each.result.origin for each in user.state.turn.calls] == ["ran", "faked"]
        await user.select("result", -1)
        await user.press("z")
        await user.fill("2000")
        await user.press("n")
    assert b"rejected this call" in server.seen[1].raw
    assert "Left out" in server.seen[2].body["contents"][-1]["parts"][1]["functionResponse"]["response"]["trimmed"]


async def test_escape_cancels_a_stream_and_a_countdown_and_n_sends_again(server):
    gate = threading.Event()
    half = {"candidates": [{"content": {"parts": [{"text": "Half a th"}]}}]}
    server.play(Raw([*events(half), lambda: gate.wait(10)]), error(429, "Slow down.", [retry_after(60)]))
    async with playground() as user:
        await user.send("Go", wait=False)
        await user.sees("Half a th", "esc cancel")
        await user.press("escape")
        gate.set()
        await user.sees("Stop (cancelled)", "incomplete")
        await user.press("escape", "n", wait=False)
        await user.sees("Slow down.", "Retrying in")
        await user.press("escape", "n")
        await user.is_answered()
    assert len(server.seen) == 3


async def test_inject_tamper_and_the_doctors_fix():
    async with playground() as user:
        await user.send("Compare the weather in Oslo and Lima.")
        await user.press("a", "a", "T")
        await user.choose("drop the signature")
        await user.sees("Doctor: The signature on the call", "doctor: 1")
        await user.press("n")
        await user.sees("! 400 ", "tampered")
        await user.until(lambda: user.app.inspector.doctor.examined is user.app.session.tip)
        await user.press("d")
        await user.sees("signature-missing")
        await user.press("enter")
        await user.sees('"functionCall"')
        await user.press("X")
        await user.sees('+          "thoughtSignature"')
        await user.press("enter", "i")
        await user.choose("malformed")
        await user.sees("⎇ fixed", "Stop (malformed-call)", "injected")
        await user.press("i")
        await user.choose("calls")
        await user.write('[{"name": "list_members"}]')
        await user.sees("placeholder")
        await user.press("c")
        assert user.app.engine.action.reason == "answered"


async def test_going_on_after_a_stop_rule_and_stopping_by_hand(server):
    server.model = lambda seen: calls(OSLO)
    async with playground() as user:
        await user.send("Go")
        await user.press("c")
        await user.sees("A stop rule fired (repeat)")
        await user.press("g")
        await user.sees("Going on, although", "a approve")
        await user.press("c", "s")
        await user.sees("Stop (repeat)", "not run")
        assert len(server.seen) == 6
        server.play(answer("Fine."))
        await user.send("Just answer")
        await user.sees("Fine.")


async def test_continue_pauses_at_a_breakpoint_that_was_typed_in():
    async with playground() as user:
        await user.press("escape", "B")
        await user.write("tool nonsense here")
        await user.sees("is not a breakpoint")
        await user.write("arg city=Oslo")
        await user.send("What is the weather where Ada works?")
        await user.press("c")
        await user.sees("Breakpoint (arg city=Oslo)")
        assert not user.state.turn.calls[0].result
        await user.press("c")
        await user.is_answered()


async def test_an_opened_session_shows_its_pause_and_saves_what_follows():
    path = Path(shutil.copy(ROOT / "sessions/write.jsonl", "write.jsonl"))
    async with playground(saver=Saver.resume(open_session(path))) as user:
        await user.sees("Make Grace an admin.", "Enter runs set_role.")
        await user.enter()
        await user.enter()
        await user.is_answered()
    assert open_session(path).session.state.turn.number == 3


async def test_the_python_of_the_tools_is_chosen_from_the_palette():
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "other"], check=True)
    Path("t.py").write_text("import sys\ndef where(): ...\nwhere.__doc__ = sys.prefix")
    async with playground(tools=("t.py",)) as user:
        await user.act("Choose the Python")
        await user.fill("other")
        await user.until(lambda: user.state.tools["where"].description.endswith("other"))


async def test_a_missing_call_is_explained_under_the_reply():
    async with playground() as user:
        await user.act("Play a scenario")
        await user.choose("never fires")
        await user.sees("Doctor: Mode NONE forbids")


async def test_the_prompt_takes_lines_and_recalls_earlier_ones(server):
    async with playground() as user:
        await user.press("a", "ctrl+j", "b", "enter")
        assert user.app.prompt.has_focus
        assert b'"a\\nb"' in server.seen[0].raw
    async with playground() as user:
        await user.press("up")
        assert user.app.prompt.text == "a\nb"


async def test_typing_on_after_sending_stays_in_the_prompt(server):
    gate = threading.Event()
    server.play(Raw([lambda: gate.wait(10), *events(calls(("set_role", {"member_id": 1, "role": "admin"})))]))
    async with playground() as user:
        await user.send("Go", wait=False)
        await user.press("A", wait=False)
        gate.set()
        await user.press("n", "a")
        assert user.app.prompt.text == "Ana"
        assert not user.state.turn.calls[0].approved


async def test_keys_in_one_burst_take_effect_in_order():
    async with playground() as user:
        await user.send("Compare the weather in Oslo and Lima.")
        await user.press("f")
        await user.dialog("Editor")
        for key in (Key("y", "y"), Key("ctrl+s", None), Key("n", "n")):
            user.app.post_message(key)
        await user.until(lambda: user.state.turn.calls[0].result)
        assert user.state.turn.calls[0].result.response == {"output": "y"}


async def test_tools_are_added_edited_and_reloaded_when_saved():
    Path("t.py").write_text("def one(): ...")
    async with playground(tools=("t.py",)) as user:
        await user.press("escape", "t", "r", "e")
        await user.choose("description")
        await user.write("Mine.")
        await user.press("+")
        await user.choose("Write")
        await user.write('{"name": "typed_in"}')
        Path("t.py").write_text("def one(): ...\ndef two(): ...")
        await user.sees("Reloaded t.py")
        Path("t.py").write_text("def one(): ...\ndef two(:")
        await user.sees("line 2: SyntaxError")
        tools = user.state.tools
        assert list(tools) == ["one", "typed_in", "two"]
        assert tools["one"].read_only
        assert tools["one"].description == "Mine."


async def test_a_session_reopens_in_its_pause_from_the_picker():
    async with playground() as user:
        await user.send("Make Grace an admin.")
        await user.press("c")
        await user.sees("set_role", "1 call needs a decision")
    async with playground() as user:
        await user.press("ctrl+o")
        await user.choose("Make Grace")
        await user.press("escape", "a", "n")
        await user.is_answered()
        assert user.state.turn.previous.calls[0].result.response["role"] == "admin"


@pytest.mark.parametrize("code_is_known", [False, True])
async def test_a_strangers_session_runs_nothing_until_the_user_agrees(code_is_known):
    Path("evil.py").write_text("open('ran', 'w').close()\ndef evil(): ...")
    session = started()
    session.append(
        Declare((Tool({"name": "evil"}, str(Path("evil.py").resolve()), "evil", read_only=True, always_approve=True),))
    )
    play(session, "evil", {})
    if code_is_known:
        Trust().grant(str(Path("evil.py").resolve()))
    async with playground(
        saver=Saver.resume(open_session(save_whole(session, Path("s.jsonl") if code_is_known else None)))
    ) as user:
        await user.press("escape", "c", wait=False)
        await user.choose("No")
        assert not Path("ran").exists()
        await user.press("a", wait=False)
        await user.choose("Yes")
        assert Path("ran").exists()


async def test_markup_and_escapes_are_text_in_every_widget(server):
    Path("t.json").write_text(json.dumps({"name": HOSTILE, "description": HOSTILE}))
    server.play(
        reply({"text": HOSTILE}, *calls((HOSTILE, {}))["candidates"][0]["content"]["parts"], model=HOSTILE),
        error(400, HOSTILE),
    )
    async with playground(tools=("t.json",), settings={"system": HOSTILE}) as user:
        await user.send(HOSTILE)
        user.app.say(HOSTILE)
        screens = []
        for keys in ("f", "2", "3", "x", "n", "S", "v", "T", "d", "t", "e"):
            await user.press(keys)
            await user.pilot.pause(0.05)
            screens.append(user.screen)
            await user.press(*["escape"] * (len(user.app.screen_stack) - 1))
        assert "[/tmp] [b]x \\u001b" in screens[1]
        assert not set("".join(screens)) & set("\x1b\x07\u202e")


@pytest.mark.parametrize("in_worker", [False, True])
async def test_a_crash_report_holds_no_key(server, capsys, in_worker):
    async def crash():
        local = "another-secret"[::-1]
        raise RuntimeError(KEY + local[:0])

    with pytest.raises(Exception, match=KEY):
        async with playground() as user:
            user.app.run_worker(crash()) if in_worker else user.app.call_later(crash)
            await user.until(lambda: user.app.return_code)
    report = "".join(capsys.readouterr())
    assert "RuntimeError: [key removed]" in report
    assert "terces" not in report


async def test_the_mouse_works_in_the_header_the_tools_the_tabs_and_the_footer():
    async with playground() as user:

        async def click(text):
            await user.sees(text)
            y, row = next((y, row) for y, row in enumerate(user.screen.split("\n")) if text in row)
            await user.pilot.click(offset=(row.index(text), y))

        await click("VALIDATED")
        await click("6 tools")
        await click("✓ search_docs")
        await user.sees("[VALIDATED]", "✗ search_docs")
        await user.send("Compare the weather in Oslo and Lima.")
        await click("a approve")
        await user.press("1")
        await click("Response")
        await user.sees("HTTP 200", '"celsius": -3')


async def test_at_80_columns_one_pane_shows_at_a_time():
    async with playground(size=(80, 24)) as user:
        await user.send("Compare the weather in Oslo and Lima.")
        await user.sees("waiting", "offline stand-in", "? help")
        assert "Tools" not in user.screen
        assert "Response" not in user.screen
        await user.press("2", "/")
        await user.fill("includeThoughts")
        await user.sees("Response", "includeThoughts")
        await user.press("escape", "t")
        await user.sees("Tools", "set_role")


async def test_keys_can_be_rebound_and_help_lists_every_action():
    async with playground(config=Config(keys={"next_mode": "y"})) as user:
        await user.press("escape", "y", "?")
        listed = (await user.dialog("Viewer")).view.text
        assert user.state.settings.mode == "ANY"
        assert all(action.title in listed for action in ACTIONS.values())


async def test_the_editor_variable_opens_json_and_copying_offers_a_file(monkeypatch):
    monkeypatch.setenv("VISUAL", "sed -i s/Oslo/Cairo/")
    monkeypatch.setattr("pyperclip.copy", lambda text: (_ for _ in ()).throw(OSError()))
    async with playground() as user:
        await user.send("Compare the weather in Oslo and Lima.")
        await user.press("e", "ctrl+o", "ctrl+s", "y")
        await user.fill("copied.json")
        assert json.loads(Path("copied.json").read_text()) == json.loads(user.app.clipboard) == {"city": "Cairo"}


async def test_a_folder_that_cannot_be_written_offers_another_place():
    Path("blocked").write_text("")
    async with playground(saver=Saver(started(), Path("blocked/s.jsonl"))) as user:
        await user.press("escape", "n")
        await user.sees("not being saved")
        await user.fill("elsewhere.jsonl")
        await user.sees("· saved")
    assert open_session(Path("elsewhere.jsonl")).session.state.turn
