"""Deciding the call under the cursor."""

from playground.core.state import CallState
from playground.core.steps import Tool
from playground.core.values import JsonObject, as_response
from playground.engine.controller import Continuation
from playground.ui.dialogs.editor import edit_json
from playground.ui.window import Window


def _get_selected_call(app: Window) -> CallState:
    call = app.view_state.open_call
    assert call
    return call


def _get_selected_tool(app: Window) -> Tool:
    return app.view_state.tool or app.engine.tools.get(_get_selected_call(app).call.name)


def _run_approved_calls(app: Window, continuation: Continuation | None) -> None:
    app.advance()
    if continuation and not app.job:  # a job that is running calls also runs the newly approved ones
        app.start_job(continuation)


def approve_call(app: Window, call: CallState | None = None) -> None:
    _run_approved_calls(app, app.engine.controller.approve_call(call or _get_selected_call(app)))


def always_approve_tool(app: Window) -> None:
    """In the tool list this toggles the setting. On a call it enables the setting, and runs the call."""
    tool, is_on_call = _get_selected_tool(app), not app.view_state.in_tools
    is_enabled = is_on_call or not tool.always_approve
    continuation = app.engine.controller.set_always_approve(tool.name, is_enabled, run_pending=is_on_call)
    if is_on_call:
        _run_approved_calls(app, continuation)


def reject_call(app: Window) -> None:
    app.engine.controller.reject_call(_get_selected_call(app))
    app.advance()


async def _ask_for_result(app: Window, title: str, tool_name: str, note: str) -> JsonObject | None:
    """Open an editor on the latest successful result of `tool_name`, which has the right shape."""
    turns = app.session.state.turn.counted() if app.session.state.turn else []
    results = (call.result for turn in turns for call in reversed(turn.calls) if call.call.name == tool_name)
    initial_value = next((result.response for result in results if result and not result.failed), {"output": ""})
    alternative = ("result/error", {"error": "The service is unavailable."})
    return await edit_json(app, title, initial_value, as_response, note, alternative)


async def fake_result(app: Window, call: CallState | None = None) -> None:
    controller, call = app.engine.controller, call or _get_selected_call(app)
    name, note = call.call.name, controller.get_edit_notes(call).fake
    if (response := await _ask_for_result(app, f"Fake the result of {name}", name, note)) is not None:
        controller.fake_result(call, response)
        app.advance()


async def always_fake_tool(app: Window) -> None:
    controller, tool, is_on_call = app.engine.controller, _get_selected_tool(app), not app.view_state.in_tools
    response = None
    if tool.fake is None:
        response = await _ask_for_result(app, f"Always fake {tool.name}", tool.name, controller.get_edit_notes().fake)
    if response != tool.fake:
        controller.set_always_fake(tool.name, response)
        if is_on_call:
            app.advance()
