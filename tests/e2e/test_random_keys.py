"""Random input must not crash or freeze the app.

FUZZ=N runs N random seeds with longer input, and FUZZ_SEED=S repeats one of them.
"""

import os
import random
import string
import sys

import pytest

from playground.core.models import DEFAULT_MODEL
from tests.e2e.steps import play_scenario, quit_app
from tests.e2e.terminal import KEY_SEQUENCES, PLAYGROUND
from tests.loopback import answer, calls, error
from tests.support import ROOT
from tests.ui.driver import ACTIONS

BURST_COUNT = 100 if os.environ.get("FUZZ") or os.environ.get("FUZZ_SEED") else 16
SIZES = [(120, 40), (80, 24), (200, 50), (40, 12), (20, 5)]
# No input contains "/" or "~", so a file name that it forms is in the working directory.
CHARACTERS = string.ascii_letters + string.digits + " ,+?@"
PASTES = [
    "What is the weather in Oslo?",
    '{"city": "Lima"}',
    "[bold]two\nlines",
    "Zürich 東京",
    "\x1b[31mred",
    "-1",
    "",
]
PROMPTS = ["Compare the weather in Oslo and Lima.", "Make Grace an admin.", "Find order 1042"]
# ctrl+p is sent only with a complete query, so that the excluded actions cannot be chosen.
NAMED_KEYS = [name for name in KEY_SEQUENCES if name not in ("ctrl+q", "ctrl+z", "ctrl+p")]
FREQUENT_KEYS = ["enter", "enter", "escape", "escape", "up", "down", "tab", "ctrl+s", *"acnef"]
# These quit, select an endpoint, edit an absolute path, or bind the fixed default port.
EXCLUDED_ACTIONS = {"leave", "palette", "backend", "save_as", "start_proxy"}
PALETTE_QUERIES = [action.title for action in ACTIONS.values() if action.id not in EXCLUDED_ACTIONS]


def choose_seeds():
    if seed := os.environ.get("FUZZ_SEED"):
        return [int(seed)]
    if count := os.environ.get("FUZZ"):  # every xdist worker must collect the same seeds
        generator = random.Random(os.environ.get("PYTEST_XDIST_TESTRUNUID"))
        return generator.sample(range(10**9), int(count))
    return [1]


def generate_input(generator):
    """Return the bytes, as text, of one key, paste, prompt or palette choice."""
    key = generator.choice(generator.choice([FREQUENT_KEYS, FREQUENT_KEYS, CHARACTERS, CHARACTERS, NAMED_KEYS]))
    weights = {
        KEY_SEQUENCES.get(key, key): 86,
        f"{KEY_SEQUENCES['ctrl+p']}{generator.choice(PALETTE_QUERIES)}\r": 6,
        f"\x1b[200~{generator.choice(PASTES)}\x1b[201~": 3,
        f"p\x1b[200~{generator.choice(PROMPTS)}\x1b[201~\r": 3,
        KEY_SEQUENCES["escape"] * 2: 2,
    }
    return generator.choices(list(weights), list(weights.values()))[0]


def send_random_input(terminal, seed):
    """Send bursts of input, and then restore the size and close every dialog."""
    generator = random.Random(seed)
    for _ in range(BURST_COUNT):
        burst = "".join(generate_input(generator) for _ in range(generator.randint(1, 6)))
        print(repr(burst))  # pytest shows the input of a failed test
        terminal.type_text(burst)
        if generator.random() < 0.08:
            print(size := generator.choice(SIZES))
            terminal.resize(*size)
        terminal.wait_until_idle(poll_count=2)
    terminal.resize(*SIZES[0])
    for _ in range(4):
        terminal.press_keys("escape")
        terminal.wait_until_idle(poll_count=4)


@pytest.fixture
def open_app(open_terminal, monkeypatch, tmp_path):
    """Return a function that starts the app where random text names no executable and no credentials exist."""
    monkeypatch.setenv("PATH", str(tmp_path / "empty"))
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(tmp_path / "missing.json"))
    # While $EDITOR runs, the terminal is in its initial mode, where ctrl+c would interrupt and ctrl+s would stop output.
    script = '/bin/stty -isig -ixon && exec "$@"'
    return lambda *arguments: open_terminal("/bin/sh", "-c", script, "sh", PLAYGROUND, *arguments)


def send_final_prompt(terminal):
    """A scenario resets the tools and every setting that the random input has changed, except the model."""
    terminal.press_keys("ctrl+n", "ctrl+p")
    terminal.type_text(f"{ACTIONS['model'].title}\r")
    terminal.wait_for_text("─ Model ─")
    terminal.type_text(f"{DEFAULT_MODEL}\r")
    terminal.wait_for_text(DEFAULT_MODEL, absent=["─ Model ─"])
    play_scenario(terminal, "never-fires")
    terminal.press_keys("p", "f7", "backspace")
    terminal.type_text("Are you still there?\r")
    terminal.wait_for_text("2 › Are you still there?", "enter send", absent=["esc cancel"])


@pytest.mark.parametrize("seed", choose_seeds())
def test_the_app_answers_a_prompt_after_random_input_with_no_key(open_app, seed):
    terminal = open_app()
    terminal.wait_for_text("6 tools")
    play_scenario(terminal, "parallel")
    send_random_input(terminal, seed)
    send_final_prompt(terminal)
    terminal.wait_until(lambda: "simulated" in terminal.text.partition("2 › Are you")[2], "the second response")
    quit_app(terminal)


@pytest.mark.parametrize("seed", choose_seeds())
def test_the_app_answers_a_prompt_after_random_input_with_a_key(server, open_app, seed):
    responses = [
        calls(("get_weather", {"city": "Oslo"}), ("set_role", {"member_id": 2, "role": "admin"})),
        calls(("get_weather", {"city": 7}), ("unknown_tool", {})),
        answer(),
        error(400),
    ]
    server.model = lambda request: responses[(len(server.seen) - 1) % len(responses)]
    terminal = open_app()
    terminal.wait_for_text("6 tools")
    play_scenario(terminal, "parallel")
    send_random_input(terminal, seed + 1)
    server.model = lambda request: answer("Still here." if b"Are you still there?" in request.raw else "Done.")
    send_final_prompt(terminal)
    terminal.wait_for_text("Still here.")
    quit_app(terminal)


@pytest.mark.parametrize("seed", choose_seeds())
def test_the_proxy_responds_to_keys_after_random_input(open_app, seed):
    program = (sys.executable, ROOT / "examples/chat.py")
    terminal = open_app("proxy", "--step", "--offline", "--port=0", "--", *program)
    terminal.wait_for_text("Your program says")
    terminal.type_text("Find order 1042\r")
    terminal.wait_for_text("1 held")
    send_random_input(terminal, seed + 2)
    terminal.press_keys("ctrl+p")
    terminal.wait_for_text("─ Actions ─")
    quit_app(terminal)
