"""Drills on the screen."""

import shlex
from collections.abc import Awaitable, Iterator

from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.core.wording import count, visible
from playground.errors import InputError
from playground.host.commands import split_command
from playground.report.lines import Item, line, paragraphs
from playground.ui.dialogs.destinations import confirm_destination, parse_destination
from playground.ui.dialogs.editor import Editor
from playground.ui.dialogs.form import Field, Form
from playground.ui.dialogs.viewer import view, watch
from playground.ui.flows.proxy import checked_port
from playground.ui.window import Window
lazy from playground.drill.calls import example_call, parse_named, written
lazy from playground.drill.command_run import DEFAULT_TIMEOUT, CommandRun
lazy from playground.drill.records import Named
lazy from playground.drill.run import DrillRun, caution_for, choose_drills
lazy from playground.drill.saving import add_branches
lazy from playground.drill.waiting_run import WAITING_TIMEOUT, WaitingRun
lazy from playground.host.junit import DRILL_REPORT
lazy from playground.host.outputs import Output, write_outputs
lazy from playground.report.drills import HOW_TO_START, format_junit, progress_text, report_items

_TITLE = "Drills"


async def run_drills(app: Window) -> None:
    chosen = await _choose_run(app)
    if not chosen:
        return
    run, junit_file = chosen
    destination = await confirm_destination(app, parse_destination(junit_file)) if junit_file else None
    if junit_file and not destination:
        return
    async with run:
        if not (named := await _name_calls(app, run)):
            return
        await _watch(app, run, run.play(named))
    if destination:
        try:
            write_outputs([Output(destination.path, DRILL_REPORT, format_junit(run))], destination.force)
        except InputError as error:  # the results are still to be shown
            app.notify(str(error), severity="error", markup=False)
    choices = {"enter": "keep each drill as a branch"} if run.trials else {}
    if await view(app, _TITLE, lambda: report_items(run), choices):
        add_branches(run, app.session)
        app.advance()


async def _choose_run(app: Window) -> tuple[DrillRun, str] | None:
    """With the name of its JUnit report."""
    program = app.proxy.program if app.proxy else None
    typed = [each.text for each in app.proxy.interceptor.log.typed if not each.is_end] if app.proxy else []

    def read(values: JsonObject) -> tuple[DrillRun, str]:
        command, drills = tuple(split_command(values["command"])), choose_drills([values["only"]])
        if values["timeout"] < 0:
            raise InputError("a time cannot be negative")
        port = checked_port(values["port"])
        if not command:
            return WaitingRun(drills, port, values["timeout"] or WAITING_TIMEOUT), values["junit"]
        lines, folder = [values["input"]] if values["input"] else typed, program.folder if program else None
        return CommandRun(drills, command, lines, values["timeout"] or DEFAULT_TIMEOUT, folder, port), values["junit"]

    fields = [
        Field("command", "Program", shlex.join(program.command) if program else "", "none: wait for a running app"),
        Field(
            "input", "A line for its input", "", f"the {count(len(typed), 'line')} that you typed" if typed else "none"
        ),
        Field("only", "Drills", "", "all, or names with commas between"),
        Field("timeout", "Seconds to wait", 0.0),
        Field("junit", "JUnit report", "", "none"),
        Field("port", "Port, or 0 for any", 0),
    ]
    note = (
        "The program is started once for each drill, and gets simulated replies. No key is needed. "
        f"With 0, the wait for a request is {DEFAULT_TIMEOUT:g} seconds, or {WAITING_TIMEOUT:g} for a running app."
    )
    return await app.push_screen_wait(Form("Drill a program", fields, read, note))


async def _name_calls(app: Window, run: DrillRun) -> Named | None:
    def read(text: str) -> Named:
        named = parse_named(each for each in text.splitlines() if each.strip() and not each.lstrip().startswith("#"))
        if not named:
            raise InputError("name a call that is safe to make: take the # from its line")
        return named

    declarations = await _watch(app, run, run.declarations())
    if not declarations:
        return None
    tools = app.proxy.interceptor.marks.over(dict(app.session.state.tools)) if app.proxy else app.session.state.tools
    replies = [node.step for node in app.session.path() if isinstance(node.step, Reply)]
    seen = {written(call): call.name for reply in replies for call in reply.reading.calls}
    offered = {text: name for text, name in seen.items() if name in run.server.declared}
    offered |= {written(example_call(each)): "" for each in declarations if each["name"] not in offered.values()}
    # Only a call that the model has made, to a tool that is marked as read-only, is known to be safe.
    safe = [text for text, name in offered.items() if name in tools and tools[name].read_only][:2]
    text = "\n".join(each if each in safe else f"# {each}" for each in offered)
    note = f"Name one or two calls, each as NAME=JSON. A line with # is left out. {caution_for(run.drills)}"
    return await app.push_screen_wait(
        Editor("Calls that the drills may make", visible(text), read, note, accept="drill")
    )


async def _watch[Outcome](app: Window, run: DrillRun, work: Awaitable[Outcome]) -> Outcome | None:
    paste_line = run.server.paste_line if isinstance(run, WaitingRun) else ""

    def progress() -> Iterator[Item]:
        yield line((progress_text(run) or "Waiting for the program's first request with tools.", "strong"))
        if paste_line:
            yield from paragraphs(f"{HOW_TO_START}\n{paste_line}")
        if run.verdicts:
            yield from report_items(run)

    return await watch(app, _TITLE, work, progress, to_copy=paste_line)
