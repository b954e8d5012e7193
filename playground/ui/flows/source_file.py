"""Going from a tool to its source, and writing a description back to it."""

import os
from pathlib import Path

from playground.core.sources import Place
from playground.core.steps import Tool
from playground.errors import InputError
from playground.host.editor import open_in_editor
from playground.report.comparison import diff_items
from playground.ui.dialogs.editor import suspended
from playground.ui.dialogs.menu import choose
from playground.ui.dialogs.viewer import view
from playground.ui.window import Window


async def _chosen_tool(app: Window, title: str, tools: list[Tool]) -> Tool | None:
    """The one under the cursor. If the cursor is on none, as after a call that never fired, the user picks one."""
    view_state = app.view_state
    call = view_state.row.call if view_state.in_timeline else None
    tool = view_state.tool or (view_state.state.every_tool.get(call.call.name) if call else None)
    if tool is None and len(tools) > 1:
        return await choose(app, title, [(each, each.name) for each in tools])
    return tool or tools[0]


async def open_source(app: Window) -> None:
    tool = await _chosen_tool(app, "Open the source of", list(app.session.state.every_tool.values()))
    if tool and (place := await _place_of(app, tool)):
        with suspended(app):
            open_in_editor(Path(place.file), place.line or _line_naming(tool, Path(place.file)))
        if app.proxy and app.proxy.program:
            app.say(f"Once you have saved it, {app.keymap.get_key('ask_again')} restarts the program and asks again.")


async def _place_of(app: Window, tool: Tool) -> Place | None:
    if tool.source:
        return await app.engine.tools.place_of(tool.name)
    places = await app.engine.tools.search_for(tool)
    options = [(each, f"{os.path.relpath(each.file)}:{each.line}") for each in places]
    return places[0] if len(places) == 1 else await choose(app, f"Several places define {tool.name}", options)


def _line_naming(tool: Tool, file: Path) -> int:
    lines = file.read_text(encoding="utf-8", errors="replace").split("\n") if file.is_file() else []
    return next((number for number, text in enumerate(lines, 1) if tool.key.partition("/")[0] in text), 1)


async def write_back(app: Window) -> None:
    engine = app.engine
    await engine.sources.read()
    edited = [
        each for each in engine.state.tools.values() if each.description != engine.tools.written_description(each)
    ]
    if not edited:
        raise InputError("No description differs from its source. Edit one in the tool list first.")
    if tool := await _chosen_tool(app, "Write back the description of", edited):
        edit = await engine.tools.plan_write_back(tool.name)
        name, before, after = os.path.relpath(edit.path), edit.before.replace("\r", ""), edit.after.replace("\r", "")
        note = "Enter writes this to the file. Escape keeps the change in this session only."
        if await view(
            app, f"Write to {name}?", lambda: diff_items(before, after, name, name), {"enter": "write"}, note
        ):
            edit.write()
            app.say(f"Wrote {name}.")
