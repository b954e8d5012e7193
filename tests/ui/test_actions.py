"""The action table. Its ids are keys of `[keys]` in config.toml, so they are part of the interface."""

from copy import replace

import pytest

from playground.core.state import State
from playground.errors import InputError
from playground.ui.actions import ACTION_GROUPS
from playground.ui.keymap import Keymap, evaluate_condition
from playground.ui.view_state import Activity, Pane, ProxyStatus
from tests.processes import fresh_python
from tests.support import ROOT
from tests.ui.driver import ACTIONS, playground

# In priority order: of the available actions that share a key, the first handles it.
EXPECTED_DEFAULT_KEYS = {
    "approve": "a",
    "approve_always": "A",
    "edit": "e",
    "fake": "f",
    "fake_always": "F",
    "reject": "x",
    "shorten": "z",
    "wrap_up": "w",
    "go_on": "g",
    "stop": "s",
    "release_step": "n",
    "release": "c",
    "step": "n",
    "keep_going": "c",
    "cancel": "escape",
    "inject": "i",
    "ask_again": "ctrl+r",
    "tamper": "T",
    "breakpoints": "B",
    "toggle_tool": "space",
    "allow_tool": "l",
    "read_only": "r",
    "add_tool": "+",
    "next_phase": "N",
    "phases": "",
    "remove_tool": "delete",
    "tool_retries": "",
    "open_source": "O",
    "write_back": "",
    "reload_tools": "",
    "bind": "",
    "python": "",
    "use_recorded": "",
    "follow_source": "",
    "next_mode": "m",
    "next_mode_while_typing": "shift+tab",
    "once": "o",
    "model": "M",
    "system": "S",
    "system_file": "",
    "termination_rule": "",
    "settings": ",",
    "stop_rules": "R",
    "large_results": "L",
    "api": "I",
    "use_local": "ctrl+l",
    "backend": "",
    "attach": "@",
    "doctor": "d",
    "no_call": "ctrl+g",
    "diagnose_paste": "i",
    "diagnose_project": "",
    "check_tools": "",
    "fix": "X",
    "why": "W",
    "branch": "b",
    "branches": "v",
    "compare": "C",
    "rename": "",
    "diff": "D",
    "sample": "P",
    "add_to_suite": "+",
    "draft_suite": "",
    "tune": "",
    "probe": "",
    "replay": "",
    "drill": "",
    "stats": "",
    "export": "E",
    "copy": "y",
    "scenario": "",
    "new_session": "ctrl+n",
    "open_recent": "ctrl+o",
    "import_traffic": "",
    "save_as": "",
    "start_proxy": "",
    "copy_paste_line": "",
    "step_program": "",
    "drop_edits": "",
    "send_empty_line": "",
    "end_input": "",
    "next_hold": "h",
    "program_output": "",
    "back": "escape",
    "close_inspector": "escape",
    "focus_prompt": "p",
    "focus_tools": "t",
    "show_step": "1",
    "show_request": "2",
    "show_response": "3",
    "zoom": "Z",
    "search": "/",
    "theme": "",
    "palette": "ctrl+p",
    "show_help": "?",
    "leave": "ctrl+q",
}


def test_action_ids_default_keys_and_priority_are_stable():
    assert [(action.id, action.key) for action in ACTIONS.values()] == list(EXPECTED_DEFAULT_KEYS.items())


def test_no_id_is_declared_twice():
    assert sum(map(len, ACTION_GROUPS.values())) == len(ACTIONS)


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_every_action_is_documented(action):
    row = f"| `{action.id}` | {f'`{action.key}`' if action.key else ''} | {action.title} |"
    assert row in (ROOT / "docs/keys.md").read_text()


def test_an_override_takes_its_key_from_a_default_but_not_from_another_override():
    keymap = Keymap(ACTION_GROUPS, {"approve": "y", "reject": "y"})
    assert [keymap.keys[action_id] for action_id in ("approve", "reject", "copy")] == ["y", "y", ""]
    assert keymap.get_key("copy") == "ctrl+p"


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [({"aprove": "y"}, "keys.aprove is not an action.*approve"), ({"approve": 1}, "keys.approve takes a key")],
)
def test_an_invalid_override_is_an_error(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        Keymap(ACTION_GROUPS, overrides)


async def test_every_condition_has_a_reason_whose_keys_exist():
    async with playground() as user:
        await user.press("escape")
        empty, app = user.app.view_state, user.app
        views = [
            empty,
            replace(empty, focus=Pane.PROMPT),
            replace(empty, proxy=ProxyStatus(False, False, False, 0, False, [])),
            replace(empty, state=State().with_settings(follow_source=False)),
            replace(
                empty,
                activity=Activity(None, None, frozenset()),
                controller=app.engine.controller.get_status(is_busy=True),
            ),
        ]
    for action in ACTIONS.values():
        for condition in action.conditions:
            reasons = {evaluate_condition(condition, view) for view in views} - {""}
            assert reasons, action.id
            assert all(reason.endswith(".") and "{" not in reason for reason in reasons), action.id


def test_the_table_imports_no_handler_and_no_engine():
    modules = fresh_python("-c", "import sys, playground.ui.actions; print(*sys.modules)").stdout.split()
    assert "playground.ui.actions" in modules
    assert [name for name in modules if name.startswith(("playground.ui.flows", "playground.engine"))] == []
