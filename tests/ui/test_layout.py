"""The cells get the width, and quick keys go where they are meant to."""

import asyncio
from unittest.mock import Mock

import pytest
from textual import events

from playground.core.kinds import Outcome
from playground.core.session import replies_of
from playground.core.steps import Note, Prompt, Result
from playground.report.lines import plain
from playground.report.rows import describe
from playground.report.timeline import RowKind, Timeline
from playground.report.wrapping import width_of, wrap
from playground.ui.layout import open_unasked, shown_panes
from playground.ui.view_state import Pane
from tests.loopback import SIGNATURE, answer, calls, error, reply
from tests.support import play, received, started
from tests.ui.driver import ACTIONS, playground


def lines_of(session, width, *kinds):
    timeline = Timeline()
    timeline.update(session.tip)
    return [line for row in timeline.rows if row.kind in kinds for line in describe(row, width)]


@pytest.mark.parametrize(
    ("width", "focus", "asked_for", "shown"),
    [
        (100, Pane.PROMPT, set(), "timeline"),
        (100, Pane.TIMELINE, {Pane.INSPECTOR}, "timeline"),
        (120, Pane.TIMELINE, {Pane.INSPECTOR}, "inspector timeline"),
        (80, Pane.INSPECTOR, set(), "inspector"),
        (80, Pane.TOOLS, set(), "inspector tools"),
        (120, Pane.TOOLS, {Pane.INSPECTOR}, "timeline tools"),
        (160, Pane.PROMPT, set(), "inspector timeline"),
    ],
)
def test_side_panes_give_way_first(width, focus, asked_for, shown):
    assert " ".join(sorted(shown_panes(width, focus, asked_for | open_unasked(width)))) == shown


@pytest.mark.parametrize("width", [76, 96, 140])
@pytest.mark.parametrize("name", ["read", "n" * 128])
@pytest.mark.parametrize("call_id", ["c1", "call_" + "0123456789" * 4, "i" * 300])
@pytest.mark.parametrize("value", ["Oslo", "a b " * 12, "東京" * 60, list(range(400))])
def test_nothing_of_a_waiting_call_is_cut(width, name, call_id, value):
    session = started()
    call = {"functionCall": {"id": call_id, "name": name, "args": {"order_id": value}}, "thoughtSignature": SIGNATURE}
    session.append(received(reply(call)))
    lines = lines_of(session, width, RowKind.CALL)
    assert max(map(width_of, lines)) <= width
    shown = "".join("".join(map(plain, lines)).split())
    for wanted in (name, call_id, "order_id", "".join(str(value).split()), "signed", "waiting"):
        assert wanted in shown


def test_a_thought_is_one_line_and_only_a_decision_that_is_news_has_a_row():
    session = started()
    play(session, "read", {}, {"a": 1})
    session.extend([received(error(503)), received(calls(("write", {}))), Result(0, {})])
    session.append(received(reply({"text": "**Plan**\n\n" + "I think. " * 99, "thought": True}, {"text": "Done."})))
    assert [plain(each).strip() for each in lines_of(session, 76, RowKind.NEXT)] == [
        "Sent again: attempt 2 of 4, after 1 s."
    ]
    thought, said = map(plain, lines_of(session, 76, RowKind.PIECE))
    assert (thought.split()[:3], said.strip()) == (["▸", "Plan", "I"], "Done.")
    assert not any(plain(each).strip() for each in lines_of(session, 76, RowKind.REPLY))


async def type_at_once(user, *keys):
    for key in keys:
        user.app.post_message(events.Key(key, key if len(key) == 1 else None))
    await asyncio.sleep(0.05)
    await user.app.key_queue.drained()


async def test_keys_typed_at_once_follow_the_focus_through_panes_and_dialogs(server):
    server.play(answer())
    async with playground() as user:
        await type_at_once(user, *"hi", "escape", "m", "t", "down", "space", "p", *"ya")
        assert (user.app.prompt.text, user.state.settings.mode) == ("hiya", "ANY")
        assert [name for name, tool in user.state.tools.items() if not tool.enabled] == ["get_forecast"]
        await type_at_once(
            user, "ctrl+p", *"persona", "enter", *"Be", "ctrl+s", *"!!", "escape", "M", *"mine", "enter", "m"
        )
        settings = user.state.settings
        assert (settings.system, user.app.prompt.text, settings.model, settings.mode) == (
            "Be",
            "hiya!!",
            "mine",
            "NONE",
        )


async def test_the_palette_knows_the_words_that_people_use():
    async with playground() as user:
        await user.send("Compare the weather in Oslo and Lima.")
        await user.press("ctrl+p")
        menu = await user.dialog("Menu")
        wanted = {
            "rerun": "ask_again",
            "restart": "ask_again",
            "mock": "fake",
            "exit": "leave",
            "try again": "ask_again",
            "show tools": "focus_tools",
            "dark mode": "theme",
            "please raise temperature": "settings",
        }
        for words, action in wanted.items():
            menu.query_one("Input").value = words
            menu.on_input_changed()
            assert ACTIONS[action].title in menu.query_one("LineList").searchable(0)
        await user.press("ctrl+e", "ctrl+u", *"qqq")
        await user.sees("Nothing matches.")


def test_advice_on_a_late_reply_leaves_the_earlier_rows_as_they_were():
    session, timeline = started(), Timeline()
    for number in range(4):
        session.extend([received(answer(f"Answer {number}")), Prompt(f"Question {number}")])
    timeline.update(session.tip)
    advised, _ = replies_of(session.path())[2]
    timeline.advise({advised.id: "Name the tool."})
    kept = timeline.update(session.tip)
    afresh = Timeline(advice=timeline.advice)
    afresh.update(session.tip)
    assert timeline.rows == afresh.rows
    assert timeline.rows[kept].node is advised
    assert [row.node for row in timeline.rows if row.kind is RowKind.DOCTOR] == [advised]


def test_in_a_narrow_column_a_finished_call_keeps_its_arguments_before_its_id():
    session = started()
    play(session, "get_weather", {"city": "Cairo"}, {"celsius": 21})
    (narrow,), (wide,) = (map(plain, lines_of(session, width, RowKind.CALL)) for width in (42, 78))
    assert narrow.split() == ["✓", 'get_weather(city="Cairo")', "signed"]
    assert wide.split()[2] == session.state.turn.calls[0].call.id


@pytest.mark.parametrize("width", [42, 76, 120])
@pytest.mark.parametrize("name", ["find", "search_customer_orders_by_region_and_status"])
@pytest.mark.parametrize("city", ["Oslo", "東京都渋谷区神南一丁目二十三番地十号の近く" * 3])
def test_a_finished_call_always_says_that_it_was_faked(width, name, city):
    session = started()
    session.append(received(reply({"functionCall": {"id": "call_0123456789_b", "name": name, "args": {"city": city}}})))
    session.append(Result(0, {}, Outcome.FAKED))
    (shown,) = lines_of(session, width, RowKind.CALL)
    assert width_of(shown) <= width
    assert plain(shown).endswith("9_b  faked" if "call_" in plain(shown) else "faked")


def test_text_of_mixed_widths_fills_its_lines():
    lines = wrap("東京都渋谷区" * 8 + " and then some English words" * 4, 40, None)
    assert all(32 < width_of([(each, "")]) <= 40 for each in lines[:-1])


async def test_a_long_session_is_kept_from_the_garbage_collector(monkeypatch):
    monkeypatch.setattr("playground.ui.window.stop_collecting_what_lives", stopped := Mock())
    async with playground() as user:
        user.app.session.extend(Note("Again") for _ in range(1000))
        await user.until(lambda: stopped.call_count == 1)


def test_a_line_break_in_a_finished_calls_name_or_id_starts_no_line():
    session = started()
    session.append(received(reply({"functionCall": {"id": "a\nb", "name": "find\nrefund", "args": {}}})))
    session.append(Result(0, {}))
    (shown,) = lines_of(session, 76, RowKind.CALL)
    assert "✓ find refund()" in plain(shown)
    assert plain(shown).endswith("a b")
