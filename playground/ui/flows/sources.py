"""What happens after the first frame: loading the tools and the SDK, and reloading a file when it is saved."""

import asyncio
from contextlib import suppress
from functools import partial

from playground.backends.ollama import best_model, local_models
from playground.core.kinds import Origin, Service
from playground.core.session import last_answer, latest_reply
from playground.core.wording import names
from playground.dialects.requests import check_allowed_names
from playground.engine.sources import LAST_GOOD
from playground.errors import InputError
from playground.host.secrets import key_from_environment
from playground.tools.surroundings import choose_python
from playground.ui.dialogs.form import ask
from playground.ui.window import Window

_WATCH_INTERVAL = 0.2


async def start(app: Window) -> None:
    engine = app.engine
    try:
        app.warn(await engine.start())
        check_allowed_names(engine.state)
    except InputError as error:
        app.source_problem = str(error)
    app.loading_tools = False
    app.session_changed()
    app.run_worker(partial(_watch, app))  # type: ignore[arg-type]
    note_backend(app)
    if app.view_state.connection.backend is Service.OFFLINE and not (app.proxy or key_from_environment()):
        with suppress(InputError):
            app.local_model = await asyncio.to_thread(lambda: best_model(local_models(0.5), 0.5))
            app.redraw(everything=True)
    await asyncio.shield(engine.warm_up(engine.state.settings.api))


def note_backend(app: Window) -> None:
    last, connection = last_answer(app.session.tip), app.view_state.connection
    if not last or app.proxy or last.origin is not Origin.SERVER or last.backend is Service.REPLAY:
        return
    if last.base_url and not connection.base_url:
        app.say(f"This session talked to {last.base_url}. Nothing goes there unless you name that URL.", "warning")
    elif last.backend != connection.backend:
        app.say(f"This session was on the {last.backend} backend, and goes on with the {connection.label}.", "warning")


async def _watch(app: Window) -> None:
    """A request checks the files for itself, so this only shows a save early."""
    while True:
        await asyncio.sleep(_WATCH_INTERVAL)
        sources = app.engine.sources
        saved, notes = ([], []) if app.job else await sources.read_saved()
        if saved:
            if app.view_state.editable:
                sources.take_changes()
            _report(app, sources.problems, f"Reloaded {names(saved, 3)}.")
            app.warn(notes)


def _report(app: Window, problems: list[str], done: str) -> None:
    stays = f" {LAST_GOOD}" if app.session.state.tools else ""
    app.source_problem = "\n".join(f"{problem.rstrip('.')}.{stays}" for problem in problems)
    app.clear_notifications()
    if problems:
        app.say("The reload failed. The end of the timeline says why.", "error")  # that may be out of view
    else:
        app.say(f"{done} {app.keymap.get_key('ask_again')} asks again." if app.view_state.started else done)
    app.redraw()


def reload_tools(app: Window, done: str = "Reloaded.") -> None:
    async def reload() -> None:
        _report(app, await app.engine.sources.reload(), done)

    app.start_job(reload)


async def choose_interpreter(app: Window) -> None:
    launch, note = app.engine.launch, "An interpreter, or the folder of a virtual environment."
    if chosen := await ask(app, "Run the tools in", lambda name: choose_python(name, []), launch.python, note):
        await app.engine.sources.move_to(launch.project, chosen)
        reload_tools(app, f"The tools now run in {chosen}.")


def use_recorded(app: Window) -> None:
    node, _ = latest_reply(app.view_state.row.node if app.view_state.row.reply else app.session.tip)
    if node is None:
        raise InputError("No request has been recorded on this branch yet.")
    app.engine.sources.use_recorded(node.before)
    app.advance()


def follow_source(app: Window) -> None:
    app.session.configure({"follow_source": True})
    reload_tools(app, "Requests follow the source again.")
