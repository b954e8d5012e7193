"""The main screen. It lays out the panes, and keeps them showing what the engine holds. It knows no flow."""

import asyncio
import traceback
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, Literal

from msgspec.structs import asdict
from rich.console import RenderableType
from rich.text import Text
from textual.app import App, ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.reactive import Reactive
from textual.widget import Widget
from textual.worker import Worker, WorkerError

from playground.core.controller_status import ControllerStatus, build_loop_status
from playground.core.session import Session, back_from
from playground.core.steps import Media, Reply
from playground.core.wording import clip, suggestion, visible
from playground.errors import DeclinedError, InputError
from playground.host.config import Config
from playground.host.process import stop_collecting_what_lives
from playground.host.secrets import scrub
from playground.launch import Launch, sample_specs
from playground.store.saver import Saver
from playground.ui.keymap import Keymap
from playground.ui.layout import open_unasked, shown_panes
from playground.ui.panes.inspector import Inspector
from playground.ui.panes.prompt_box import PromptBox
from playground.ui.panes.status_bars import build_footer_labels, build_header_labels
from playground.ui.panes.timeline import TimelinePane
from playground.ui.panes.tools import ToolsPane
from playground.ui.view_state import Activity, Pane, ProxyStatus, Status, ViewState
from playground.ui.widgets.bar import Bar
lazy from playground.doctor.advice import advice_on
lazy from playground.doctor.paths import tool_at
lazy from playground.engine import Engine
lazy from playground.proxy.server import Proxy
lazy from playground.proxy.status import build_program_status, is_program_branch

_STEPS_BETWEEN_COLLECTIONS = 1000
_CANCEL_TIMEOUT_SECONDS = 2.0


class Window(App[None], inherit_bindings=False):
    CSS_PATH = "playground.tcss"
    TITLE = "playground"
    ENABLE_COMMAND_PALETTE = False  # ours is made from the action table
    AUTO_FOCUS = "#prompt"
    theme: Reactive[str] = Reactive("tokyo-night")  # assigning it later would parse the styles twice
    engine: Engine  # the app makes it when it is first used

    class SavingFailed(Message):
        pass

    def __init__(
        self, saver: Saver, launch: Launch, config: Config, proxy: Proxy | None, keymap: Keymap[Window]
    ) -> None:
        super().__init__()
        self.saver, self.keymap = saver, keymap
        self._launch, self._initial_proxy = launch, proxy  # the engine owns both once it exists
        self.attachments: tuple[Media, ...] = launch.attachments
        self.loading_tools, self.local_model = True, ""
        self.source_problem = self.paused_by = ""
        self.zoomed = False
        self.wants_inspector: bool | None = None  # None leaves it to the screen's width
        self.job: Worker[None] | None = None
        self.tools, self.timeline, self.inspector, self.prompt = ToolsPane(), TimelinePane(), Inspector(), PromptBox()
        self._header, self._footer = Bar("header"), Bar("footer")
        self._offers_scenarios = launch.tools == sample_specs()
        self._inspects_tool = False
        self._scheduled: set[Callable[[], Any]] = set()
        if config.theme and config.theme not in self.available_themes:
            raise InputError(
                f"config.toml: {config.theme} is not a theme.{suggestion(config.theme, self.available_themes)}"
            )
        if config.theme:
            self.theme = config.theme
        self.session.configure(launch.settings_over(self.session.state.settings))

    def compose(self) -> ComposeResult:
        yield from (self._header, Horizontal(self.tools, self.timeline, self.inspector, id="panes"))
        yield from (self.prompt, self._footer)

    def on_mount(self) -> None:
        self.adopt(self.saver)
        self.arrange()
        self.theme_changed_signal.subscribe(self, lambda _: self.screen.refresh())

    async def on_unmount(self) -> None:
        job = self.job
        self.workers.cancel_all()
        if job:  # it records its interrupted request or calls as it unwinds
            with suppress(WorkerError, TimeoutError):
                await asyncio.wait_for(job.wait(), _CANCEL_TIMEOUT_SECONDS)
        if self.proxy and self.proxy.program:
            await self.proxy.program.stop()
        if self.proxy:
            await self.proxy.stop()
        await self.engine.close()
        self.saver.close()

    def panic(self, *renderables: RenderableType) -> None:
        self._fatal_error()

    def _fatal_error(self) -> None:
        """Textual's own report prints every frame's local variables, where a key could be."""
        error = getattr(self._exception, "error", self._exception)  # a worker's failure wraps the real one
        report = "".join(traceback.format_exception(error)) if error else ""
        super().panic(Text(visible(scrub(report))))

    @property
    def session(self) -> Session:
        return self.saver.session

    @property
    def _has_engine(self) -> bool:
        return "engine" in vars(self)

    @property
    def proxy(self) -> Proxy | None:
        return self.engine.proxy if self._has_engine else self._initial_proxy

    def _get_controller_status(self) -> ControllerStatus:
        if self._has_engine:
            return self.engine.controller.get_status(is_busy=self.job is not None)
        # The first frame is drawn before the engine and its controllers are imported.
        if self.proxy and is_program_branch(self.proxy):
            return build_program_status(self.proxy, self.keymap.get_key)
        return build_loop_status(self.session.state, self.keymap.get_key)

    @property
    def status(self) -> Status:
        session, proxy, activity = self.session, self.proxy, None
        if self.job:
            activity = Activity(
                self.engine.loop.arriving, self.engine.loop.retry_at, frozenset(self.engine.runner.running)
            )
        return Status(
            tip=session.tip,
            state=session.state,
            branch=session.branch,
            branch_count=len(session.branches),
            connection=self.engine.launch.connection if self._has_engine else self._launch.connection,
            key_labels=self.keymap.labels,
            controller=self._get_controller_status(),
            activity=activity,
            proxy=_build_proxy_status(proxy) if proxy else None,
            saved=self.saver.saved,
            save_problem=self.saver.problem,
            source_problem=self.source_problem,
            paused_by=self.paused_by,
            findings=len(self.inspector.doctor.serious),
            loading_tools=self.loading_tools,
            offers_scenarios=self._offers_scenarios,
            local_model=self.local_model,
        )

    @property
    def view_state(self) -> ViewState:
        return self._build_view_state(self.status)

    def _build_view_state(self, status: Status) -> ViewState:
        doctor, focus = self.inspector.doctor, self._focused_pane()
        return ViewState(
            **asdict(status),
            focus=focus,
            row=self.timeline.row,
            tool=self.tools.tool if focus is Pane.TOOLS or (focus is Pane.INSPECTOR and self._inspects_tool) else None,
            tab=self.inspector.tab,
            has_inspector=self.inspector.display,
            has_repairs=doctor.examined is status.tip and any(each.repair for each in doctor.serious),
        )

    def _focused_pane(self) -> Pane:
        focused = self.screen_stack[0].focused if self.screen_stack else None
        ids = [each.id for each in focused.ancestors_with_self] if focused else []
        return next((pane for pane in Pane if pane in ids), Pane.PROMPT)

    def adopt(self, saver: Saver) -> None:
        """Show this session from now on."""
        if saver is not self.saver:
            self.saver.close()
            self.timeline.model.advice.clear()
            self.saver = saver
            if self.engine.session is not saver.session:
                self.engine.switch_to(saver.session, saver.from_elsewhere)
                self.source_problem = ""
        saver.on_problem = lambda: self.post_message(self.SavingFailed())
        saver.session.observers.append(self.session_changed)
        self.warn(saver.notices)
        self.session_changed()
        self.advance()

    def say(self, text: str, severity: Literal["information", "warning", "error"] = "information") -> None:
        timeout = 4 if severity == "information" else 12
        self.notify(visible(scrub(clip(text, 600))), severity=severity, markup=False, timeout=timeout)

    def warn(self, notes: Iterable[str]) -> None:
        for note in islice(notes, 5):
            self.say(note, "warning")

    async def reporting(self, work: Awaitable[object]) -> None:
        try:
            with suppress(DeclinedError):
                await work
        except InputError as error:
            self.say(str(error), "error")

    def start_job(self, work: Callable[[], Awaitable[object]], on_abort: Callable[[], None] = lambda: None) -> None:
        """Run `work` as the only job, once the tools have loaded. Escape cancels it.

        `on_abort` is called if `work` never starts: another job is running, or this one is cancelled while it waits.
        """
        if self.job:
            on_abort()
            raise InputError("Wait for the current step, or cancel it with Escape.")

        async def wait_for_tools() -> None:
            try:
                while self.loading_tools:
                    await asyncio.sleep(0.02)
            except asyncio.CancelledError:
                if self.is_running:
                    on_abort()
                raise

        async def run_job() -> None:
            ticker = self.set_interval(0.25, self.redraw_soon)  # for the countdown
            try:
                await wait_for_tools()
                await self.reporting(work())
            finally:
                ticker.stop()
                self.job = None
                if self.is_running:
                    self.session_changed()
                    self.advance()

        self.paused_by, self.timeline.warning = "", ""
        # App.run makes tasks eager, so a job may finish inside the call that starts it. Assign `self.job` first.
        self.job = self.run_worker(run_job, start=False)
        self.workers.add_worker(self.job, exclusive=False)
        self.redraw()

    def cancel_job(self) -> None:
        """Cancel the running job, and again at intervals if it ignores the cancellation or blocks in its cleanup."""
        if job := self.job:
            job.cancel()
            self.set_timer(_CANCEL_TIMEOUT_SECONDS, lambda: self.cancel_job() if self.job is job else None)

    def advance(self) -> None:
        """Move the cursor to whatever needs the user next. The focus never leaves the prompt by itself."""
        self.redraw()
        status = self.status
        if not status.state.is_empty:
            self.timeline.go_to_action()
        if status.controller.expects_prompt:
            self.prompt.focus()
        elif self._focused_pane() is not Pane.PROMPT:
            self.timeline.focus()

    def go_to(self, widget: Widget) -> None:
        """A closed pane must be shown before it can take the focus."""
        for pane in (self.tools, self.timeline, self.inspector):
            pane.display = pane.display or pane in widget.ancestors_with_self
        self.screen_stack[0].set_focus(widget)
        self.arrange()

    def redraw(self, everything: bool = False) -> None:
        if self.is_running:
            status = self.status
            self._header.show(*build_header_labels(status))
            self.timeline.show(status, everything)
            self.tools.show(status)
            self._follow_cursor(status)

    def redraw_soon(self) -> None:
        self._soon(0.02, self.redraw)

    def session_changed(self) -> None:
        self.redraw_soon()
        self._soon(0.05, self._start_examining)
        if len(self.session.nodes) % _STEPS_BETWEEN_COLLECTIONS == _STEPS_BETWEEN_COLLECTIONS - 1:
            self._soon(0.02, stop_collecting_what_lives)

    def _soon(self, delay: float, callback: Callable[[], Any]) -> None:
        """Call it once for a whole burst of changes."""

        def fire() -> None:
            self._scheduled.discard(callback)
            callback()

        if callback not in self._scheduled and self.is_running:
            self._scheduled.add(callback)
            self.set_timer(delay, fire)

    def _start_examining(self) -> None:
        if not self.job and not self.loading_tools:
            self.run_worker(self._examine, group="doctor", exclusive=True)  # type: ignore[arg-type]

    async def _examine(self) -> None:
        """The doctor examines the branch after every change, off the event loop, since a long history takes a while."""
        tip, doctor, known = self.session.tip, self.inspector.doctor, self.timeline.model.advice
        # In a very long session, each explanation costs as much as a whole examination.
        recent = islice(back_from(tip), 200 if tip and tip.id < 1000 else 5)
        replies = [node for node in recent if isinstance(node.step, Reply) and node.id not in known]
        case, findings = await asyncio.to_thread(self.engine.diagnose, tip)
        advice = await asyncio.to_thread(lambda: {node.id: advice_on(node) for node in replies})
        if tip is self.session.tip:
            doctor.show(tip, case, findings, self.status.get_key("why"))
            self.tools.badges = {
                name: each.severity for each in reversed(doctor.findings) if (name := tool_at(case.view, each.where))
            }
            first = doctor.serious[0] if doctor.serious and case.reply is None else None
            self.timeline.warning = f"{first.message} {first.fix}" if first else ""
            self.timeline.model.advise(advice)
            self.redraw()

    def _follow_cursor(self, status: Status) -> None:
        view = self._build_view_state(status)
        self.prompt.show(view)
        enter = self.prompt.enter_label if view.typing else self.inspector.enter_label or self.timeline.enter_label
        self._footer.show(*build_footer_labels(view, self.keymap, enter, self.attachments))
        if self.inspector.display:
            self.inspector.show(view)

    def arrange(self) -> None:
        focus, opened = self._focused_pane(), open_unasked(self.size.width)
        if self.wants_inspector is not None:
            opened = opened | {Pane.INSPECTOR} if self.wants_inspector else opened - {Pane.INSPECTOR}
        if self._inspects_tool:
            opened.add(Pane.TOOLS)
        self.zoomed &= focus is Pane.INSPECTOR
        shown = {focus} if self.zoomed else shown_panes(self.size.width, focus, opened)
        self.inspector.set_class(focus is Pane.INSPECTOR, "-focused")  # :focus-within would restyle every pane
        self.tools.set_class(shown == {Pane.TOOLS}, "-alone")
        for pane in (self.tools, self.timeline, self.inspector):
            pane.display = pane.id in shown

    def on_resize(self) -> None:
        self.call_after_refresh(self._rearrange)

    def _rearrange(self) -> None:
        self.arrange()
        self._follow_cursor(self.status)

    def on_descendant_focus(self) -> None:
        if len(self.screen_stack) == 1:
            focus = self._focused_pane()
            self._inspects_tool = focus is Pane.TOOLS or (self._inspects_tool and focus is Pane.INSPECTOR)
            self._rearrange()

    def on_row_list_moved(self) -> None:
        self._follow_cursor(self.status)

    def on_text_area_changed(self) -> None:
        self._follow_cursor(self.status)


def _build_proxy_status(proxy: Proxy) -> ProxyStatus:
    interceptor = proxy.interceptor
    return ProxyStatus(
        has_program=proxy.program is not None,
        is_program_running=proxy.program is not None and proxy.program.is_running,
        is_stepping=interceptor.rules.steps,
        interception_count=len(interceptor.holds),
        has_other_interceptions=len(interceptor.holds) > bool(interceptor.shown_hold),
        edits=interceptor.shown_edits.in_words(),
    )
