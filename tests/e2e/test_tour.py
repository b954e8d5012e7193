"""The keyboard steps of docs/tour.md, and the path from a prompt to an exported script."""

import re

from tests.e2e.steps import OFFLINE_ANSWER, export_script, play_scenario, quit_app, replace_editor_text, run_script
from tests.e2e.terminal import PLAYGROUND
from tests.loopback import SIGNATURE, calls
from tests.support import ROOT


def explore_tool(terminal):
    (prompt,) = re.findall(r"Type `(.+?)` and press Enter", (ROOT / "docs/tour.md").read_text())
    terminal.type_text(f"{prompt}\r")
    terminal.wait_for_text(f"1 › {prompt}", '▶ get_weather(city="Oslo")', '▶ get_weather(city="Lima")', "enter run")

    terminal.press_keys("escape", "e")
    terminal.wait_for_text("Edit the arguments of get_weather", '"city": "Oslo"', "✓ valid")
    terminal.press_keys(*["backspace"] * len('"Oslo'))
    terminal.wait_for_text("✗", absent=["✓ valid"])
    terminal.press_keys(*'"Paris', "ctrl+s")
    terminal.wait_for_text('▶ get_weather(city="Paris")', 'edited; the model sent city="Oslo"')

    terminal.press_keys("a")
    terminal.wait_for_text('{"city": "Paris", "celsius": 6, "sky": "rain"}', '▌     ▶ get_weather(city="Lima")')

    terminal.press_keys("f")
    replace_editor_text(terminal, "Fake the result of get_weather", '{"sky": "hail"}')
    terminal.wait_for_text("faked", '→ {"sky": "hail"}', "Ready to send 2 results")

    terminal.press_keys("2")
    terminal.wait_for_text("Next request, not sent yet", '"contents": [')
    terminal.press_keys("escape")
    terminal.wait_for_text(absent=["Next request"])
    terminal.press_keys("n")
    terminal.wait_for_text(OFFLINE_ANSWER, 'get_weather gave {"sky": "hail"}', absent=["esc cancel"])

    terminal.press_keys(*["up"] * 7, "1")
    terminal.wait_for_text('▌     ✓ get_weather(city="Paris")', "sent back unchanged")


def diagnose_missing_call(terminal):
    play_scenario(terminal, "never-fires")
    terminal.wait_for_text("Doctor: Mode NONE forbids every call", "X fix")
    terminal.press_keys("d")
    terminal.wait_for_text("warning mode-none", "Fix: Use AUTO.")

    terminal.press_keys("X")
    terminal.wait_for_text("+++ fixed", '"mode": "AUTO"', "enter apply on a new branch")
    terminal.press_keys("enter")
    terminal.wait_for_text("⎇ fixed", "Ready to send the request", "n step")
    terminal.press_keys("n")
    terminal.wait_for_text('▶ get_weather(city="Cairo")', "a approve")

    terminal.press_keys("C")
    terminal.wait_for_text("From where they part", 'mode: "NONE"', 'mode: "AUTO"')
    terminal.press_keys("escape")
    terminal.wait_for_text("1 call needs a decision", absent=["From where they part"])


def test_the_tour(start_app, open_terminal):
    terminal = start_app()
    explore_tool(terminal)
    diagnose_missing_call(terminal)
    export_script(terminal)
    quit_app(terminal)
    assert "The recording ends here, with calls undecided" in run_script(open_terminal)

    terminal = open_terminal(PLAYGROUND, "open")
    terminal.wait_for_text("⎇ fixed", '▶ get_weather(city="Cairo")', absent=["loading tools"])
    terminal.press_keys("ctrl+o")
    terminal.wait_for_text("─ Open a session ─")
    terminal.type_text("Compare the weather\r")
    terminal.wait_for_text('✓ get_weather(city="Paris")', 'get_weather gave {"sky": "hail"}')


def test_a_session_with_an_edit_a_fake_and_an_injection_exports_a_script_that_runs(server, start_app, open_terminal):
    server.play(
        calls(("get_weather", {"city": "Oslo"}), ("get_weather", {"city": "Lima"})),
        calls(("find_member", {"name": "Ada"}), prefix="d"),
    )
    terminal = start_app()
    terminal.type_text("Where should Ada go?\r")
    terminal.wait_for_text("Enter runs get_weather", "enter run")
    terminal.press_keys("escape", "e")
    replace_editor_text(terminal, "Edit the arguments of get_weather", '{"city": "Tokyo"}')
    terminal.press_keys("a")
    terminal.wait_for_text('"sky": "clear"', '▌     ▶ get_weather(city="Lima")')
    terminal.press_keys("f")
    replace_editor_text(terminal, "Fake the result of get_weather", '{"sky": "hail"}')
    terminal.wait_for_text("Ready to send 2 results")
    terminal.press_keys("n")
    terminal.wait_for_text('▶ find_member(name="Ada")', "a approve")
    terminal.press_keys("a")
    terminal.wait_for_text("Ready to send 1 result", "i inject")
    terminal.press_keys("i")
    terminal.wait_for_text("Inject a model reply", "▌Text")
    terminal.press_keys("enter")
    replace_editor_text(terminal, "Inject text", "Ada should go to Tokyo.")
    terminal.wait_for_text("Ada should go to Tokyo.", "injected")
    export_script(terminal)
    quit_app(terminal)
    assert "Ada should go to Tokyo." in run_script(open_terminal)

    assert len(server.seen) == 2
    _, model_turn, result_turn = server.seen[1].body["contents"]
    assert model_turn["parts"][0]["functionCall"]["args"] == {"city": "Oslo"}
    assert model_turn["parts"][0]["thoughtSignature"] == SIGNATURE
    assert [part["functionResponse"]["response"] for part in result_turn["parts"]] == [
        {"city": "Tokyo", "celsius": 9, "sky": "clear"},
        {"sky": "hail"},
    ]
