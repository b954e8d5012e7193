"""Naming sets of tools, and switching between them."""

from playground.core.phases import check_form, check_tools, read_phases
from playground.core.values import JsonObject
from playground.core.wording import names
from playground.ui.dialogs.editor import Editor
from playground.ui.window import Window

_HOW = "One on each line, as in research=search,read. The first is active, and a tool in no phase is off."


async def edit_phases(app: Window) -> None:
    state = app.session.state

    def read(text: str) -> JsonObject:
        written = read_phases([each for each in text.split("\n") if each.strip()])
        check_form(written)
        check_tools(written, state.tools)
        return written

    text = "\n".join(f"{name}={','.join(tools)}" for name, tools in state.settings.phases.items())
    note = f"{_HOW}\nThe tools are: {names(state.tools, 30)}."
    if (
        written := await app.push_screen_wait(Editor("Phases", text, read, note))
    ) is not None and app.view_state.editable:
        app.engine.configure({"phases": written})


def cycle_phase(app: Window) -> object:
    """With fewer than two phases it asks for them. Otherwise the switch is made before the next key is read."""
    settings = app.session.state.settings
    order = list(settings.phases)
    if len(order) < 2:
        return edit_phases(app)
    app.engine.configure({"phase": order[(order.index(settings.active_phase) + 1) % len(order)]})
    return None
