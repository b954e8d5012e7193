"""Editing what is under the cursor."""

from collections.abc import Callable
from functools import partial

from playground.core.session import Node
from playground.core.state import CallState
from playground.core.steps import Prompt, Reply
from playground.core.trimming import size_of, trimmed
from playground.core.values import JsonObject, as_response
from playground.dialects.body_edits import change_at
from playground.errors import InputError
from playground.report.timeline import Row, RowKind
from playground.ui.dialogs.editor import edit_json, edit_text, whole_object
from playground.ui.dialogs.form import Field, Form
from playground.ui.flows.tools import edit_tool
from playground.ui.window import Window


async def edit_selection(app: Window) -> None:
    view = app.view_state
    row, call = view.row, view.open_call or view.row.call
    if view.in_tools:
        await edit_tool(app)
    elif call and call.result and (row.kind is RowKind.RESULT or view.is_on_intercepted_result):
        await _edit_result(app, row, call, call.result.response)
    elif call:
        await _edit_arguments(app, row, call)
    elif row.reply and row.node:
        await _edit_reply(app, row, row.node, row.reply)
    elif row.node and isinstance(prompt := row.node.step, Prompt):
        text = await edit_text(app, "Edit the prompt", prompt.text, "It goes on a new branch, ready to send.")
        if text and text.strip() and text != prompt.text:
            _apply(app, partial(app.engine.branches.with_prompt, row.node, text))


def _apply(app: Window, change: Callable[[], None]) -> None:
    """Make the change, and say so if the engine has put it on a new branch."""
    left = app.session.branch
    change()
    if (branch := app.session.branch) != left:
        app.say(f"On the new branch “{branch}”. “{left}” is kept: {app.keymap.get_key('branches')} shows the tree.")
    app.advance()


async def _edit_arguments(app: Window, row: Row, call: CallState) -> None:
    controller, title = app.engine.controller, f"Edit the arguments of {call.call.name}"
    validate, note = partial(controller.validate_arguments, call), controller.get_edit_notes(call).arguments
    if (arguments := await edit_json(app, title, call.args, validate, note)) not in (None, call.args):
        _apply(app, partial(controller.edit_call, call, arguments, row.end))


async def _edit_result(app: Window, row: Row, call: CallState, original: JsonObject) -> None:
    controller, title = app.engine.controller, f"Edit the result of {call.call.name}"
    response = await edit_json(app, title, original, as_response, controller.get_edit_notes(call).result)
    if response not in (None, original):
        _apply(app, partial(controller.edit_result, call, response, row.end))


async def _edit_reply(app: Window, row: Row, node: Node, reply: Reply) -> None:
    pieces, note = reply.reading.pieces, "The edited reply goes on a new branch, marked as edited."
    piece = pieces[row.position] if row.kind is RowKind.PIECE and row.position < len(pieces) else None
    if piece and piece.kind == "text":
        text = await edit_text(app, "Edit the reply", piece.text, note)
        body = text and change_at(reply.reading.body, piece.where, lambda part: part | {"text": text})
    else:
        body = await edit_json(app, "Edit the reply", reply.reading.body or {}, whole_object, note)
    if body and body != reply.reading.body:
        _apply(app, partial(app.engine.controller.edit_response, node, body))


async def shorten_result(app: Window) -> None:
    controller, row, call = app.engine.controller, app.view_state.row, app.view_state.row.call
    assert call
    assert call.result
    whole, length = call.result.response, size_of(call.result.response)

    def read(values: JsonObject) -> JsonObject:
        if not 0 < values["bytes"] < length:
            raise InputError(f"keep between 1 and {length - 1:,} bytes")
        return trimmed(whole, values["bytes"])

    form = Form(
        f"Shorten the result of {call.call.name}",
        [Field("bytes", "Bytes to keep", min(4000, length // 2))],
        read,
        f"It has {length:,} bytes, and goes out again with every later request. Its long lists and texts are cut.",
    )
    if response := await app.push_screen_wait(form):
        _apply(app, partial(controller.edit_result, call, response, row.end))
