"""The rules for the TUI that import-linter cannot check, because they are about calls and not imports."""

import ast
import typing

from playground.core.steps import Step
from tests.support import ROOT

STEP_CLASS_NAMES = {step_class.__name__ for step_class in typing.get_args(getattr(Step, "__value__", Step))}
# What the controller does for a front end. Of `loop` and `runner`, the TUI only reads progress and asks for consent.
FORBIDDEN_CALL_PARTS = (
    *("session.append", "session.extend", "session.fork", "engine.calls.", "engine.loop.", "runner.run"),
    *("overrides.inject(", "made_up_reply", "edited_reply", "interceptor.decide", "hold.release"),
)


def list_calls():
    """Return the location and the callee's source text of every call in the TUI."""
    return [
        (f"{path.name}:{node.lineno}", ast.unparse(node.func))
        for path in (ROOT / "playground/ui").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call)
    ]


def test_the_tui_constructs_no_step():
    assert {"Approve", "Result", "Reply", "Prompt"} <= STEP_CLASS_NAMES
    assert [call for call in list_calls() if call[1] in STEP_CLASS_NAMES] == []


def test_the_tui_decides_calls_and_advances_only_through_the_controller():
    calls = list_calls()
    assert any(callee.endswith("controller.approve_call") for _, callee in calls)
    assert [call for call in calls if any(part in f"{call[1]}(" for part in FORBIDDEN_CALL_PARTS)] == []
