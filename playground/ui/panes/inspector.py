"""The right-hand pane, with its tabs."""

from collections.abc import Iterable
from functools import partial

from textual.app import ComposeResult
from textual.containers import Vertical

from playground.emulator.scenarios import SCENARIOS
from playground.report.lines import BLANK, Item, line, paragraphs
from playground.report.timeline import RowKind
from playground.ui.panes.doctor import DoctorPane
from playground.ui.view_state import Tab, ViewState
from playground.ui.widgets.bar import Bar, Label, Pressed
from playground.ui.widgets.row_list import RowList
from playground.ui.widgets.text_view import TextView
lazy from playground.report import details


class Inspector(Vertical):
    def __init__(self) -> None:
        super().__init__(id="inspector")
        self.tab = Tab.STEP
        self.view, self.doctor, self._tabs = TextView("details"), DoctorPane(), Bar("tabs")
        self.doctor.display = False
        self._shown: tuple[object, ...] = ()

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self.view, self.doctor)

    @property
    def pane(self) -> TextView | DoctorPane:
        return self.doctor if self.tab is Tab.DOCTOR else self.view

    @property
    def enter_label(self) -> str:
        return "go there" if self.doctor.has_focus and self.doctor.finding else ""

    def select(self, tab: Tab) -> None:
        focused, self.tab = self.has_focus_within, tab
        self.view.display, self.doctor.display = tab is not Tab.DOCTOR, tab is Tab.DOCTOR
        if focused:
            self.pane.focus()
        self.post_message(RowList.Moved())

    def on_pressed(self, message: Pressed) -> None:
        message.stop()
        self.select(Tab(message.action))

    def show(self, view: ViewState) -> None:
        self._tabs.show([*map(self._label, Tab)])
        subject = (
            (self.tab, view.tool.name) if view.tool else (self.tab, view.row.kind, view.row.node, view.row.position)
        )
        controller = view.controller
        version = (view.tip, (controller.output, controller.has_intercepted_request) if _is_on_output(view) else None)
        if self.tab is not Tab.DOCTOR and (*subject, version) != self._shown:
            self.view.show(partial(_items, view), keep_place=subject == self._shown[:-1])
            self._shown = (*subject, version)

    def _label(self, tab: Tab) -> Label:
        has_news = tab is Tab.DOCTOR and bool(self.doctor.serious)
        style = "selected" if tab is self.tab else "warn" if has_news else "muted"
        return Label([(f" {tab}! " if has_news else f" {tab} ", style)], tab)


def _is_on_output(view: ViewState) -> bool:
    """Return whether the cursor is below the steps, where the controller has output to show."""
    return bool(view.controller.output) and view.step_row.kind is RowKind.NOW


def _items(view: ViewState) -> Iterable[Item]:
    controller = view.controller
    if view.tab is Tab.STEP and view.row.kind is RowKind.OFFER and not view.tool:
        scenario = SCENARIOS[view.row.position]
        heading = [line((scenario.title, "strong")), line((scenario.summary, "muted"))]
        return [*heading, BLANK, line(f"“{scenario.prompt}”")]
    if view.tab is Tab.STEP and view.tool:
        return details.tool_items(view.tool, controller.runs_tools_externally)
    if _is_on_output(view):
        if controller.has_intercepted_request and view.tab is not Tab.RESPONSE:
            return details.held_request_items(view.state)
        if view.tab is Tab.STEP and controller.output_title:
            return [line((controller.output_title, "accent")), *paragraphs(controller.output)]
        if view.tab is Tab.STEP:
            return [line((controller.output, "muted"))]
    if view.state.socket:
        return _live(view)
    items = {Tab.REQUEST: details.request_items, Tab.RESPONSE: details.response_items}.get(view.tab, details.step_items)
    return items(view.step_row, view.tip)


def _live(view: ViewState) -> Iterable[Item]:
    row = view.step_row
    if view.tab is Tab.STEP and row.kind in (RowKind.STEP, RowKind.CHANGE):
        return details.step_items(row, view.tip)
    return details.setup_items(view.tip) if view.tab is Tab.REQUEST else details.live_items(row.node)
