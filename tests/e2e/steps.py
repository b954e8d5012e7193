"""Key sequences that several tests send to the app."""

import sys

from playground.emulator.scenarios import SCENARIOS

OFFLINE_ANSWER = "A model would now answer from these results"


def play_scenario(terminal, name):
    """Start the scenario from the palette, and wait until its first response is on the screen."""
    index, scenario = next(pair for pair in enumerate(SCENARIOS) if pair[1].name == name)
    terminal.press_keys("ctrl+p")
    terminal.wait_for_text("─ Actions ─")
    terminal.type_text("scenario\r")
    terminal.wait_for_text("─ Play a scenario ─")
    terminal.press_keys(*["down"] * index, "enter")
    terminal.wait_for_text(f"1 › {scenario.prompt}", "turn 1/8", "m mode", absent=["─ Play a scenario ─", "esc cancel"])


def replace_editor_text(terminal, title, text):
    """Replace the text of the editor whose title contains `title`, and save it."""
    terminal.wait_for_text(title, "^s save")
    terminal.press_keys("f7", *text, "ctrl+s")
    terminal.wait_for_text(absent=["^s save"])


def export_script(terminal):
    """Export the current branch as tool_loop.py."""
    terminal.press_keys("E")
    terminal.wait_for_text("▌python")
    terminal.press_keys("enter")
    terminal.wait_for_text("Export as python", "enter save to a file")
    terminal.press_keys("enter")
    terminal.wait_for_text("─ Save as ─", "tool_loop.py")
    terminal.press_keys("enter")
    terminal.wait_for_text("Wrote tool_loop.py")


def run_script(open_terminal):
    """Run tool_loop.py on its recorded responses, and return its output."""
    terminal = open_terminal(sys.executable, "tool_loop.py", "--offline")
    assert terminal.wait_for_exit() == 0, terminal.text
    return terminal.output.decode()


def quit_app(terminal):
    """Press ctrl+q, and check that the app exits with status 0, prints no traceback and leaves no process."""
    terminal.press_keys("ctrl+q")
    assert terminal.wait_for_exit() == 0, terminal.text
    assert b"Traceback (most recent call last)" not in terminal.output, terminal.text
    terminal.wait_for_descendants()
