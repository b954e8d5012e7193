"""Every operation on a session, with no screen. The screen, the commands and the Python API are front ends on it.

A front end decides calls and advances the session through `engine.controller`. For anything else it calls a
collaborator by name, as in `engine.tools.remove(name)`. It never reaches the parts beneath.
"""

from asyncio import Future
from collections.abc import Iterable
from copy import replace
from pathlib import Path
from typing import Any, Self

from playground.backends.backend import Backend
from playground.backends.connection import Connection
from playground.core.kinds import Origin
from playground.core.loop import Action
from playground.core.session import Node, Session, back_from
from playground.core.settings import flattened
from playground.core.sources import carry_over
from playground.core.state import State
from playground.core.values import JsonObject
from playground.doctor import case_at, diagnose
from playground.doctor.case import Case
from playground.doctor.cause import Finding
from playground.engine.branches import Branches
from playground.engine.calls import Calls
from playground.engine.controller import SessionController
from playground.engine.front_end import FrontEnd
from playground.engine.large_results import trim_results
from playground.engine.loop import Loop
from playground.engine.loop_controller import LoopController
from playground.engine.measurements import Measurements
from playground.engine.overrides import Overrides
from playground.engine.parts import Parts
from playground.engine.program import ProgramRunner
from playground.engine.replays import Replays
from playground.engine.runner import Runner
from playground.engine.sources import Sources
from playground.engine.tools import Tools
from playground.errors import DeclinedError
from playground.export import Export
from playground.host.secrets import public_url
from playground.launch import Launch
lazy from playground.engine.program_controller import ProgramController
lazy from playground.export.render import render
lazy from playground.export.untrusted_code import find_untrusted_code, format_trust_warning
lazy from playground.host.outputs import write_outputs
lazy from playground.proxy.server import Proxy
lazy from playground.proxy.status import is_program_branch
lazy from playground.tools.in_process import InProcess


class Engine:
    def __init__(self, session: Session, launch: Launch, front_end: FrontEnd | None = None) -> None:
        parts = self._parts = Parts(session, launch, front_end or FrontEnd())
        self.sources = Sources(parts)
        self.tools = Tools(parts, self.sources)
        self.calls = Calls(parts)
        self.runner = Runner(parts)
        self.loop = Loop(parts, self.sources, self.calls, self.runner)
        self.overrides = Overrides(parts, self.calls)
        self.branches = Branches(parts, self.sources, self.calls)
        self.replays = Replays(parts, self.sources, self.runner)
        self.measurements = Measurements(parts)
        self.program = ProgramRunner(parts)
        self._loop_controller = LoopController(
            parts,
            self.loop,
            self.calls,
            self.runner,
            self.tools,
            self.sources,
            self.overrides,
            self.branches,
            self.program,
        )

    @property
    def controller(self) -> SessionController:
        """The controller of the current branch. A session with a proxy can have branches of both kinds."""
        if self.proxy and is_program_branch(self.proxy):
            return ProgramController(
                self._parts, self.proxy, self._loop_controller, self.tools, self.overrides, self.program
            )
        return self._loop_controller

    @property
    def proxy(self) -> Proxy | None:
        """The proxy that records into the session, if there is one."""
        return self._parts.proxy

    @proxy.setter
    def proxy(self, proxy: Proxy | None) -> None:
        self._parts.proxy = proxy

    @property
    def session(self) -> Session:
        return self._parts.session

    @property
    def state(self) -> State:
        return self._parts.state

    @property
    def action(self) -> Action:
        return self._parts.action

    @property
    def launch(self) -> Launch:
        """The launch, with the connection, project and Python that are in use now."""
        parts, toolbox = self._parts, self._parts.toolbox
        launch = replace(parts.launch, connection=parts.backend.connection)
        return replace(launch, project=toolbox.project, python=toolbox.python, environment=toolbox.environment)

    async def start(self, objects: Iterable[InProcess] = ()) -> list[str]:
        """Apply the launch's settings, and load its tools and any objects of this process. Returns notes on them."""
        launch = self._parts.launch
        self.session.configure(launch.settings_over(self.state.settings))
        notes = await self.sources.load_launched(objects)
        if "phases" in launch.settings or "phases" in launch.defaults:
            notes += self.tools.check_phases(are_defaults="phases" not in launch.settings)
        for name, fake in launch.fakes.items():
            self.tools.change(name, fake=fake)
        if not self.state.link:
            launch.check_allowed(self.state.settings)
        return [*launch.notes, *notes]

    def configure(self, changes: JsonObject) -> None:
        """Change settings at the user's word, which then counts in a probe too."""
        if changes.keys() & {"phases", "phase"}:
            changes = self.tools.with_phase_checked(changes)
        self.session.configure(changes)
        self._parts.chosen.update(flattened(changes))
        trim_results(self._parts)

    def switch_to(self, session: Session, from_elsewhere: bool = False) -> None:
        self._parts.session, self.runner.from_elsewhere = session, from_elsewhere
        self._parts.toolbox.bound.restore(self.state.tools.values())
        self._parts.chosen.clear()
        self.sources.forget_unloaded()

    def start_afresh(self) -> Session:
        """Go on in a new session, with this one's tools and settings."""
        state, self._parts.session = self.state, Session()
        today = state.with_settings(follow_source=True)
        self.session.extend(carry_over(State(), today, Origin.LOADED))
        self.sources.take_changes()
        return self.session

    async def connect(self, connection: Connection) -> None:
        if connection.base_url:
            self._parts.toolbox.trust.grant(public_url(connection.base_url))
        old, self._parts.backend = self._parts.backend, Backend(connection)
        await old.close()

    def warm_up(self, api: str) -> Future[Any]:
        """Begin to import the client for this API, so that the first request need not wait for it."""
        return self._parts.backend.warm_up(api)

    async def list_models(self) -> list[str]:
        return await self._parts.backend.list_models(self.state.settings.api)

    def diagnose(self, tip: Node | None) -> tuple[Case, list[Finding]]:
        """Examine the request that waits at this step, or else the last exchange. Any thread may call this."""
        case = case_at(tip, self._parts.backend.connection.backend)
        has_prompt = tip is not None and tip.state.link is not None
        return case, [each for each in diagnose(case) if has_prompt or each.cause != "empty-parts"]

    def export(
        self,
        form: str,
        target: Path | None = None,
        offline: bool = False,
        until: Node | None = None,
        force: bool = False,
        yes: bool = False,
    ) -> Export:
        """Render the branch, up to `until` or whole, and write it to `target` if that is given."""
        export = self.render_export(form, target, offline, until, yes)
        write_outputs(export.outputs, force)
        return export

    def render_export(
        self, form: str, target: Path | None = None, offline: bool = False, until: Node | None = None, yes: bool = False
    ) -> Export:
        """Return what `export` would write. `yes` trusts, from now on, what `describe_untrusted_code` lists."""
        path, project = self._get_path(until), self._parts.toolbox.project
        if runnables := find_untrusted_code(form, self.session, path, project):
            if not (yes or self._parts.launch.agrees):
                raise DeclinedError(
                    f"{format_trust_warning(runnables)}\nIf you trust it, pass --yes (yes=True in Python)."
                )
            self._parts.toolbox.trust.grant_keys(key for runnable in runnables for key in runnable.trust_keys)
        return render(form, self.session, path, project, target, offline)

    def describe_untrusted_code(self, form: str, until: Node | None = None) -> str:
        """Return what the user must agree to before this export, or an empty string."""
        project = self._parts.toolbox.project
        return format_trust_warning(find_untrusted_code(form, self.session, self._get_path(until), project))

    def _get_path(self, until: Node | None) -> list[Node]:
        return list(back_from(until))[::-1] if until else self.session.path()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._parts.toolbox.close()
        await self._parts.backend.close()
