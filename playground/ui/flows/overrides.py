"""Making up a reply, and breaking a request on purpose."""

from playground.core.schema import example
from playground.dialects.injection import FAILURES, parse_calls
from playground.dialects.requests import build_request
from playground.ui.dialogs.editor import edit_json, edit_text, whole_object
from playground.ui.dialogs.menu import choose
from playground.ui.window import Window

_BY_HAND = "edit the raw request"


async def inject_response(app: Window) -> None:
    controller = app.engine.controller
    options = [("text", "Text"), ("calls", "One or more calls"), *((name, f"Failure: {name}") for name in FAILURES)]
    kind = await choose(app, "Inject a model reply", options, "No request is sent. The reply is marked as injected.")
    if kind == "text":
        if text := await edit_text(app, "Inject text", ""):
            controller.inject_response(text)
    elif kind == "calls":
        tools = list(app.session.state.enabled_tools.values())
        examples = [{"name": tool.name, "args": example(tool.schema)} for tool in tools[:1]]
        note = "Each call gets an id, and the first gets the documented placeholder signature."
        if calls := await edit_json(app, "Inject calls", examples or [{"name": "", "args": {}}], parse_calls, note):
            controller.inject_response(calls=calls)
    elif kind:
        controller.inject_response(failure=kind)
    app.advance()


async def tamper_request(app: Window) -> None:
    sound, changes = build_request(app.session.state).body, app.engine.overrides.tamperings()
    note = "It changes the next request only, which is marked as tampered."
    why = await choose(app, "Break it on purpose", [(text, text) for text in (*changes, _BY_HAND)], note)
    body = changes.get(why or "")
    if why == _BY_HAND:
        body = await edit_json(app, "Edit the raw request", sound, whole_object, note)
    if why and body is not None and body != sound:
        app.engine.overrides.tamper(body, why)
        app.advance()
