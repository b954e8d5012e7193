"""Exporting and copying."""

import asyncio
import json
from collections.abc import Iterator
from functools import partial

from playground.core.live import live_session
from playground.core.values import Json, pretty
from playground.core.wording import visible
from playground.export import FORMATS
from playground.report.details import asked_state, reply_for, request_for, wire_response
from playground.report.lines import Item, code, heading, line, paragraphs, plain
from playground.report.timeline import RowKind
from playground.ui.dialogs.clipboard import copy_text
from playground.ui.dialogs.destinations import confirm_destination, parse_destination
from playground.ui.dialogs.form import ask
from playground.ui.dialogs.menu import choose
from playground.ui.dialogs.viewer import view
from playground.ui.view_state import Tab
from playground.ui.window import Window
lazy from playground.export.output_kinds import SAMPLE_COPY
lazy from playground.host.outputs import write_outputs


async def export_branch(app: Window) -> None:
    options = [(form, line((form.ljust(10), "strong"), (each.about, "muted"))) for form, each in FORMATS.items()]
    options = [each for each in options if each[0] == "json" or not app.session.state.socket]
    form = await choose(app, f"Export “{app.session.branch}”", options)
    if not form:
        return
    until = (
        app.view_state.row.node if form == "curl" and app.view_state.row.reply else app.session.tip
    )  # curl: under the cursor
    warning = await asyncio.to_thread(app.engine.describe_untrusted_code, form, until)
    if warning and not await choose(app, "Export this code?", [(False, "No"), (True, "Yes, I trust it")], warning):
        return
    text = (await asyncio.to_thread(app.engine.export, form, until=until, yes=bool(warning))).text
    preview = partial(_cells, text) if form == "notebook" else partial(code, text, FORMATS[form].language)
    choice = await view(app, f"Export as {form}", preview, {"enter": "save to a file", "y": "copy"})
    if choice == "y":
        await copy_text(app, text)
    elif choice and (target := await ask(app, "Save as", parse_destination, FORMATS[form].file_name)):
        rendered = await asyncio.to_thread(app.engine.render_export, form, target, until=until)
        # A sample tool is copied only where that replaces nothing.
        companions = (output.path for output in rendered.outputs[1:] if output.kind is not SAMPLE_COPY)
        if destination := await confirm_destination(app, target, companions):
            await asyncio.to_thread(write_outputs, rendered.outputs, destination.force)
            app.say(rendered.describe_outputs() + (f". Try: python {target} --offline" if form == "python" else ""))


def _cells(notebook: str) -> Iterator[Item]:
    """A notebook as Jupyter would show it, since its JSON cannot be read."""
    for cell in json.loads(notebook)["cells"]:
        is_code = cell["cell_type"] == "code"
        yield from heading(f"In [{cell['execution_count']}]") if is_code else ()
        yield from code("".join(cell["source"]), "python" if is_code else "markdown")
        for output in cell.get("outputs", ()):
            yield from paragraphs("".join(output["text"]).rstrip(), "muted")


async def copy_selection(app: Window) -> None:
    """The JSON itself where there is one, without the headings around it."""
    inspector, row, tip = app.inspector, app.view_state.step_row, app.session.tip
    value: Json = None
    if not inspector.display:  # a tab that cannot be seen would be a surprise
        inspector.select(Tab.STEP)
        inspector.show(app.view_state)
    if (live := live_session(tip)) and inspector.tab == Tab.REQUEST:
        value = live.setup
    elif inspector.tab == Tab.REQUEST:
        value = request_for(row, asked_state(row, tip)[0]).body
    elif inspector.tab == Tab.RESPONSE and (reply := reply_for(row, tip)):
        value = wire_response(reply)
    elif inspector.tab == Tab.STEP and (tool := app.view_state.tool):
        value = tool.declaration
    elif inspector.tab == Tab.STEP and (call := row.call):
        value = call.result.response if row.kind == RowKind.RESULT and call.result else call.args
    if value is not None:
        text = pretty(value)
    elif inspector.tab == Tab.DOCTOR:
        text = "\n".join(plain(each) for block in inspector.doctor.blocks for each in block)
    else:
        text = row.text or inspector.view.text
    await copy_text(app, visible(text))
