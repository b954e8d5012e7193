"""Starting, opening, importing and moving sessions."""

from datetime import datetime
from pathlib import Path

from playground.core.session import Session
from playground.core.wording import clip
from playground.emulator.scenarios import SCENARIOS
from playground.errors import InputError
from playground.host.places import bundled, expand_path
from playground.inputs.conversations import Traffic, session_from
from playground.inputs.exchanges import FORMS, import_file, import_text
from playground.launch import sample_specs
from playground.report.lines import line
from playground.store.saver import Saver
from playground.store.session_files import is_session, list_sessions, open_session
from playground.ui.dialogs.editor import Editor
from playground.ui.dialogs.form import ask
from playground.ui.dialogs.menu import choose, confirm
from playground.ui.flows.sources import note_backend
from playground.ui.view_state import Tab
from playground.ui.window import Window


async def _may_leave(app: Window) -> bool:
    return not app.saver.problem or await confirm(app, "Leave this session?", app.saver.problem, "Leave it unsaved")


async def _show(app: Window, saver: Saver) -> None:
    if saver.project != app.engine.launch.project:  # its paths count from another root
        await app.engine.sources.move_to(saver.project)
    app.adopt(saver)
    note_backend(app)


async def create_session(app: Window) -> None:
    if await _may_leave(app):
        saver = Saver(app.engine.start_afresh())
        saver.project = app.saver.project
        app.adopt(saver)


async def play_scenario(app: Window, index: int | None = None) -> None:
    if index is None:
        options = [
            (n, line((each.title, "strong"), (f"  {each.summary}", "muted"))) for n, each in enumerate(SCENARIOS)
        ]
        index = await choose(app, "Play a scenario", options, "It starts a new session, with the sample tools.")
        if index is None or not await _may_leave(app):
            return
        session = Session()
        session.configure({"model": app.session.state.settings.model, "api": app.session.state.settings.api})
        await _show(app, Saver(session))
        await app.engine.sources.load(sample_specs())
    chosen = SCENARIOS[index]

    async def play() -> None:
        app.session.configure(chosen.settings)
        if continuation := app.engine.controller.submit_prompt(chosen.prompt):
            await continuation()

    if not app.view_state.busy:
        app.timeline.focus()
        app.start_job(play)


async def open_recent(app: Window) -> None:
    recent = [each for each in list_sessions()[:200] if each.path != app.saver.path]
    dates = (f"{datetime.fromtimestamp(each.modified).astimezone():%b %d %H:%M}  " for each in recent)
    options = [
        (each.path, line((date, "muted"), clip(each.title or each.path.name)))
        for each, date in zip(recent, dates, strict=True)
    ]
    examples = sorted(list_sessions(bundled("sessions")))
    options += [
        (each.path, line(("example       ", "accent"), clip(each.title), (f"  {each.path.stem}", "muted")))
        for each in examples
    ]
    if (path := await choose(app, "Open a session", options)) and await _may_leave(app):
        await _show(app, Saver.resume(open_session(path)))


async def import_traffic(app: Window) -> None:
    def read(text: str) -> Path | list[Traffic]:
        name = text.strip()
        if name and "\n" not in name and len(name) < 250 and not name.startswith(("{", "[", "curl ")):
            path = expand_path(name)
            return path if is_session(path) else import_file(path)
        if not name:
            raise InputError("nothing is pasted yet")
        return import_text(text)

    note = f"Paste it, or type a file's path. {FORMS} Keys are removed, and nothing is sent."
    found = await app.push_screen_wait(Editor("Import", "", read, note))
    if found and await _may_leave(app):
        saver = Saver.resume(open_session(found)) if isinstance(found, Path) else Saver(session_from(found))
        if not isinstance(found, Path):
            saver.flush()
        await _show(app, saver)
        app.inspector.select(Tab.DOCTOR)
        app.wants_inspector = True
        app.arrange()


async def save_as(app: Window) -> None:
    note = app.saver.problem or f"It is saved as {app.saver.path}. From now on, steps go to the new file."
    start = str(Path.cwd() / app.saver.path.name)
    if await ask(app, "Save the session as", lambda name: app.saver.move_to(expand_path(name)), start, note):
        app.say(f"Saving as {app.saver.path}")
    app.redraw()


async def save_elsewhere(app: Window) -> None:
    """Saving has just failed."""
    if len(app.screen_stack) == 1 and app.saver.problem and not app.view_state.typing:
        await save_as(app)
    elif app.saver.problem:
        app.say(f"{app.saver.problem} The palette can save it in another place.", "error")
