"""The proxy beside the screen."""

from functools import partial
from pathlib import Path

from playground.core.session import Session
from playground.core.values import JsonObject
from playground.emulator.emulator import Complaint, Gravity
from playground.errors import InputError
from playground.host.commands import split_command
from playground.proxy.interceptor import Interceptor
from playground.proxy.sources import choose_source, proxy_emulator, read_resume
from playground.report.complaints import complaint_items
from playground.report.lines import paragraphs, plain
from playground.store.saver import Saver
from playground.ui.dialogs.clipboard import copy_text
from playground.ui.dialogs.form import Field, Form
from playground.ui.dialogs.viewer import view
from playground.ui.window import Window
lazy from playground.proxy.listener import DEFAULT_PORT
lazy from playground.proxy.server import Proxy
lazy from playground.proxy.status import is_program_branch


async def start_proxy(app: Window) -> None:
    saver = Saver(Session())

    def read(values: JsonObject) -> Proxy:
        port = checked_port(values["port"])
        command = tuple(split_command(values["command"]))
        script, replay = (Path(values[key]) if values[key] else None for key in ("script", "replay"))
        source = choose_source(values["offline"], script, values["local"], replay, values["model"], app.warn)
        emulator = proxy_emulator(source, values["strict"] or not replay, values["upstream"])
        proxy = Proxy(Interceptor(saver.session), values["upstream"], port, emulator)
        proxy.interceptor.rules.steps = values["step"]
        if values["resume"]:
            proxy.interceptor.resume = read_resume(Path(values["resume"]), values["until"] or None, app.warn)
        proxy.set_program(command)
        return proxy

    fields = [
        Field("port", "Port", DEFAULT_PORT),
        Field("upstream", "Upstream", "", "a base URL that is set already, or Google"),
        Field("command", "Program to start", "", "none: start it yourself"),
        Field("replay", "Session to replay", "", "a saved session"),
        Field("strict", "Strict replay", True, "refuse what Gemini would refuse"),
        Field("script", "Script of replies", "", "a YAML or JSON file"),
        Field("offline", "Offline stand-in", False),
        Field("local", "Local model", False),
        Field("model", "Local model's name", "", "the first with tools"),
        Field("step", "Step through it", False, "each call and each result waits"),
        Field("resume", "Session to resume", "", "replayed until a request differs"),
        Field("until", "Exchanges to resume", 0, "0: all that are equal"),
    ]
    note = "Traffic goes into a new session. It is forwarded, unless you choose something else to answer it."
    if proxy := await app.push_screen_wait(Form("Start the proxy", fields, read, note)):
        app.engine.proxy = proxy
        app.adopt(saver)
        await serve(app)


async def serve(app: Window) -> None:
    assert app.proxy
    listen(app, app.proxy)
    await app.engine.program.run()


def listen(app: Window, proxy: Proxy) -> None:
    interceptor = proxy.interceptor

    def may_follow() -> bool:
        is_idle = not app.job and len(app.screen_stack) == 1
        return is_program_branch(proxy) and is_idle and (app.timeline.at_end or bool(shown))

    shown: list[object] = []

    def changed() -> None:
        hold = interceptor.shown_hold
        if hold and hold not in shown and len(app.screen_stack) == 1:
            app.advance()
        elif shown and not hold and interceptor.is_current_branch_intercepted:
            app.timeline.go_to_end()
        shown[:] = [hold] if hold else []
        app.redraw_soon()

    interceptor.may_follow, interceptor.on_change = may_follow, changed
    if emulator := proxy.emulator:
        emulator.source.has_approver = True
        emulator.on_complaint = partial(_show_complaint, app)
    proxy.on_notice = lambda text: app.say(text, "warning")
    proxy.start()
    app.warn(proxy.cautions)


def _show_complaint(app: Window, complaint: Complaint) -> None:
    """Only what the timeline and the doctor's pane do not show."""
    if complaint.gravity is Gravity.LET_THROUGH or not complaint.findings:
        app.say(plain(next(complaint_items(complaint))), "warning")


def toggle_stepping(app: Window) -> None:
    assert app.proxy
    rules = app.proxy.interceptor.rules
    rules.steps, rules.is_continuing = not rules.steps, False
    app.say("Each call and each result now waits for you." if rules.steps else "Calls and results now pass.")


def drop_edits(app: Window) -> None:
    assert app.proxy
    app.proxy.interceptor.drop_edits()


def send_empty_line(app: Window) -> None:
    if app.proxy and app.proxy.program:
        app.proxy.program.type("")


def end_input(app: Window) -> None:
    if app.proxy and app.proxy.program:
        app.proxy.program.end_input()


def cycle_interception(app: Window) -> None:
    assert app.proxy
    holds, shown = app.proxy.interceptor.holds, app.proxy.interceptor.shown_hold
    following = holds.index(shown) + 1 if shown else 0
    app.session.switch(holds[following % len(holds)].place.branch)
    app.advance()


async def copy_paste_line(app: Window) -> None:
    """The emulator's line wraps on the screen, so a selection with the mouse would break it."""
    assert app.proxy
    await copy_text(app, app.proxy.paste_line)


async def show_program_output(app: Window) -> None:
    if app.proxy and (program := app.proxy.program):
        await view(app, " ".join(program.command), lambda: paragraphs(program.output or "It has printed nothing yet."))


def checked_port(port: int) -> int:
    if not 0 <= port <= 65535:
        raise InputError("a port is between 0 and 65535")
    return port
