"""Escape and a key in one read, which is also what a terminal sends for an Alt chord."""

import string

import pytest
from textual import events

from playground.ui.actions import ACTION_GROUPS
from playground.ui.escape_key import EscapeKeepingParser, EscapeOrAlt, Focus
from playground.ui.keymap import Keymap
from tests.loopback import calls
from tests.ui.driver import playground

KEYMAP = Keymap(ACTION_GROUPS, {"copy": "alt+y"})


@pytest.mark.parametrize(
    ("reads", "focus", "expected_keys"),
    [
        (["\x1ba"], Focus.TEXT_FIELD, ["alt+a"]),
        (["\x1ba\x1bc"], Focus.EMPTY_PROMPT, ["alt+a", "alt+c"]),
        (["\x1be"], Focus.EMPTY_PROMPT, ["escape", "e"]),
        (["\x1be"], Focus.TEXT_FIELD, ["alt+e"]),
        (["\x1ba"], Focus.NO_FIELD, ["escape", "a"]),
        (["\x1b\r\x1b?"], Focus.EMPTY_PROMPT, ["escape", "enter", "escape", "question_mark"]),
        (["\x1b\r\x1bd"], Focus.TEXT_FIELD, ["enter", "alt+d"]),
        (["\x1bO\x1b\x1bO"], Focus.NO_FIELD, ["escape", "O", "escape", "escape", "O"]),
        (["\x1b", "\x1bp"], Focus.NO_FIELD, ["escape", "escape", "p"]),
        (["\x1bf"], Focus.TEXT_FIELD, ["ctrl+right"]),
        (["\x1b\x1b[D"], Focus.TEXT_FIELD, ["left"]),
        (["\x1b\x7f\x1by"], Focus.NO_FIELD, ["ctrl+w", "alt+y"]),
        (["\x1b", "f"], Focus.TEXT_FIELD, ["escape", "f"]),
        (["\x1b", "[A\x1bOB"], Focus.NO_FIELD, ["up", "down"]),
        (["\x1b[200~a", "b\x1b[201~\x1bx"], Focus.NO_FIELD, ["ab", "escape", "x"]),
    ],
)
def test_escape_and_a_key_are_resolved_by_the_focus(reads, focus, expected_keys):
    parser = EscapeKeepingParser()
    resolved = []
    for event in (event for data in reads for event in parser.feed(data)):
        resolved += event.resolve_keys(focus, KEYMAP) if isinstance(event, EscapeOrAlt) else [event]
    assert [event.text if isinstance(event, events.Paste) else event.key for event in resolved] == expected_keys


async def type_bytes(user, data):
    for event in EscapeKeepingParser().feed(data):
        user.app.post_message(event)
    await user.pilot.pause()
    await user.app.key_queue.drained()


async def test_no_chord_leaves_a_prompt_with_text_or_approves_a_write(server):
    server.play(calls(("set_role", {"member_id": 1, "role": "admin"})))
    async with playground() as user:
        await user.send("Promote Ada", stay=True)
        await type_bytes(user, "".join(f"no \x1b{letter} " for letter in string.ascii_letters) + "a")
        assert user.app.prompt.has_focus
        assert user.state.turn.undecided


@pytest.mark.parametrize("key", ["a", "A", "c", "n", "\r"])
async def test_no_chord_in_an_empty_prompt_approves_a_call(server, key):
    server.play(calls(("get_weather", {"city": "Oslo"})))
    async with playground() as user:
        await user.send("Weather in Oslo?", stay=True)
        await user.pilot.pause(0.4)  # after which Enter alone would approve
        await type_bytes(user, f"\x1b{key}")
        assert user.state.turn.undecided


async def test_deleting_a_word_too_many_does_not_turn_a_reason_into_commands(server):
    server.play(calls(("set_role", {"member_id": 1, "role": "admin"})))
    async with playground() as user:
        await user.send("Promote Ada", stay=True)
        for event in EscapeKeepingParser().feed("not now\x1bb\x1bf" + "\x1b\x7f" * 3 + "ask later"):
            user.app.post_message(event)
        await user.until(lambda: user.app.prompt.text == "ask later")
        assert user.state.turn.undecided


def test_a_paste_with_escapes_stays_text_wherever_a_read_ends():
    text = "a \x1b[1;31mred\x1b[0m \x1bx\x1b[201~q"
    for cut in range(1, len(text)):
        parser = EscapeKeepingParser()
        paste, key = (event for data in ("\x1b[200~", text[:cut], text[cut:]) for event in parser.feed(data))
        assert (paste.text, key.key) == ("a red x", "q")
