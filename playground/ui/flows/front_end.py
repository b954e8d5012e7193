"""The engine's front end for the screen: it asks in dialogs."""

from collections.abc import Iterable, Sequence

from playground.core.sources import Source
from playground.core.wording import count
from playground.engine.front_end import FrontEnd
from playground.errors import DeclinedError
from playground.probe.job import Job
from playground.report.lines import Line, line
from playground.ui.dialogs.menu import choose, confirm
from playground.ui.dialogs.viewer import watch
from playground.ui.flows.bound_values import supply
from playground.ui.window import Window
lazy from playground.proxy.server import Proxy
lazy from playground.ui.flows.proxy import listen


class Dialogs(FrontEnd):
    def __init__(self, app: Window) -> None:
        self._app = app
        self._last_message = ""

    def on_activity(self) -> None:
        self._app.redraw_soon()

    def warn(self, notes: Iterable[str]) -> None:
        self._app.warn(notes)

    def notify(self, message: str) -> None:
        if message == self._last_message:  # otherwise each repeated key would cover more of the timeline
            self._app.clear_notifications()
        self._last_message = message
        self._app.say(message)

    def get_key(self, action_id: str) -> str:
        return self._app.keymap.get_key(action_id)

    def on_breakpoint(self, breakpoint_text: str) -> None:
        self._app.paused_by = breakpoint_text

    def on_restart(self) -> None:
        self._app.advance()

    def on_program_restart(self) -> None:
        self._app.source_problem = ""
        self._app.timeline.go_to_end()

    def on_program_exit(self, exit_status: int, refusal_count: int, error_message: str) -> None:
        self._app.source_problem = error_message
        self._app.redraw()
        refusals = f", and the emulator refused {count(refusal_count, 'request')}" if refusal_count else ""
        self._app.say(
            f"The program ended with status {exit_status}{refusals}. The palette shows its output.",
            "warning" if exit_status or refusal_count else "information",
        )

    def start_proxy(self, proxy: Proxy) -> None:
        listen(self._app, proxy)

    async def choose[Value](self, title: str, options: Sequence[tuple[Value, str]], note: str) -> Value | None:
        return await choose(self._app, title, options, note)

    async def may_run(self, sources: list[str]) -> bool:
        listed = "\n".join(self._app.engine.launch.project.trust_key(Source.parse(name)) for name in sources)
        note = f"This session may be someone else's. It names this code, which would run as you:\n\n{listed}"
        return await self._trusts(note)

    async def _trusts(self, note: str) -> bool:
        return bool(await choose(self._app, "Run this code?", [(False, "No"), (True, "Yes, I trust it")], note))

    async def supplies(self, name: str, reason: str) -> bool:
        return await supply(self._app, name, reason)

    async def confirm_import(self, warning: str) -> None:
        if not await self._trusts(warning):
            raise DeclinedError

    async def confirm_requests(self, title: str, notice: str) -> None:
        if not await confirm(self._app, title, notice, "Send them"):
            raise DeclinedError

    async def watch[Report](self, job: Job[Report]) -> Report | None:
        def progress() -> list[Line]:
            return [line(f"{job.stage or job.title}: {job.requests} of at most {job.budget} requests")]

        return await watch(self._app, job.title, job.run(), progress)
