"""Checking what is not a session: a paste, the project's source, and the tools on each route."""

import asyncio
import os
from functools import partial
from itertools import chain
from pathlib import Path

from playground.core.kinds import Service
from playground.doctor.cause import Finding
from playground.doctor.declarations import Route, check
from playground.doctor.diagnosis import judge
from playground.doctor.evidence import Given
from playground.inputs import evidence_in_file, evidence_in_text
from playground.report.checks import check_items
from playground.report.findings import report
from playground.report.lines import line
from playground.ui.dialogs.destinations import ask_destination
from playground.ui.dialogs.editor import Editor
from playground.ui.dialogs.menu import Menu
from playground.ui.dialogs.viewer import view
from playground.ui.window import Window
lazy from playground.report.sarif import save_sarif

_SAVE = {"s": "save as SARIF"}


async def diagnose_paste(app: Window, text: str = "") -> None:
    """The text is neither stored nor sent."""
    note = "Paste an error, a log, an object or your source, or type a file's or a folder's path. Nothing is sent."
    if not text:
        pasted = await app.push_screen_wait(Editor("Diagnose", "", str, note, accept="diagnose"))
        text = pasted or ""
    if not text.strip():
        return
    is_path = "\n" not in text.strip() and os.path.exists(path := os.path.expanduser(text.strip()))
    read = partial(evidence_in_file, Path(path)) if is_path else partial(evidence_in_text, text)
    evidence = await asyncio.to_thread(read, Given())
    diagnoses = await asyncio.to_thread(judge, evidence)
    notices = [line((each, "muted")) for each in evidence.notices]
    items = [*notices, *chain.from_iterable(report(each.case, each.findings) for each in diagnoses)]
    if await view(app, "The doctor", lambda: items, _SAVE if is_path else None):
        file = "" if evidence.is_directory else path
        await _save(app, "doctor", [finding for each in diagnoses for finding in each.findings], file)


async def diagnose_project(app: Window) -> None:
    await diagnose_paste(app, str(app.engine.launch.project.root))


async def check_tools(app: Window) -> None:
    tools, is_vertex = app.engine.tools, app.view_state.connection.backend is Service.VERTEX
    declared, choices = tools.to_check(), {"r": "set the route", **_SAVE}
    while True:
        checked = check(declared, app.session.state.settings.model, is_vertex, tools.notes, tools.failures)
        choice = await view(app, "The tools, on each route", partial(check_items, checked), choices)
        if choice != "r":
            break
        if route := await app.push_screen_wait(Menu("The route that they take", [(each, str(each)) for each in Route])):
            declared = [each.known_to_take(route) for each in declared]
    if choice:
        await _save(app, "check", checked.findings)


async def _save(app: Window, command_name: str, findings: list[Finding], default_file: str = "") -> None:
    if destination := await ask_destination(app, "Save as SARIF", "playground.sarif"):
        save_sarif(destination.path, command_name, findings, default_file, destination.force)
        app.notify(f"Saved {destination.path}.", markup=False)
