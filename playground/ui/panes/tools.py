"""The tool list."""

from playground.core.kinds import Severity
from playground.core.steps import Tool
from playground.core.wording import clip
from playground.report.lines import Line, Span, line
from playground.report.wrapping import with_tail
from playground.ui.view_state import Status
from playground.ui.widgets.bar import Pressed
from playground.ui.widgets.row_list import RowList

_FINDINGS = {
    Severity.ERROR: ("the doctor has an error", "error"),
    Severity.WARNING: ("the doctor has a warning", "warn"),
    Severity.HINT: ("the doctor has a hint", "muted"),
}


class ToolsPane(RowList):
    def __init__(self) -> None:
        super().__init__("tools")
        self.border_title = "Tools"
        self.tools: list[Tool] = []
        self.badges: dict[str, Severity] = {}  # the worst finding on each tool
        self._allowed: tuple[str, ...] = ()
        self._runs_tools_externally = False

    @property
    def tool(self) -> Tool | None:
        return self.tools[self.cursor] if self.tools else None

    def show(self, status: Status) -> None:
        self.tools, self._allowed = list(status.state.tools.values()), status.state.settings.allowed
        self._runs_tools_externally = status.controller.runs_tools_externally
        subtitle = "loading…" if status.loading_tools else f"{sum(tool.enabled for tool in self.tools)} on"
        if subtitle != self.border_subtitle:
            self.border_subtitle = subtitle
        self.lay_out()

    def row_count(self) -> int:
        return len(self.tools)

    def row_height(self, index: int, width: int) -> int:
        return len(self.row_lines(index, width)) if self._remarks(self.tools[index]) else 1

    def row_lines(self, index: int, width: int) -> list[Line]:
        tool = self.tools[index]
        has_code = tool.function or self._runs_tools_externally
        kind = ("no code", "muted") if not has_code else ("reads", "muted") if tool.read_only else ("writes", "warn")
        switch = ("✓ ", "ok") if tool.enabled else ("✗ ", "muted")
        name = (clip(tool.name, width - len(kind[0]) - 4), "" if tool.enabled else "muted")
        return [with_tail(line(switch, name), [kind], width), *(line("  ", each) for each in self._remarks(tool))]

    def _remarks(self, tool: Tool) -> list[Span]:
        severity = self.badges.get(tool.name)
        remarks = (
            (tool.name in self._allowed, ("an allowed name", "accent")),
            (tool.fake is not None, ("always faked", "warn")),
            (tool.fake is None and tool.always_approve, ("always approved", "warn")),
            (severity, _FINDINGS[severity or Severity.HINT]),
        )
        return [remark for applies, remark in remarks if applies]

    def searchable(self, index: int) -> str:
        return f"{self.tools[index].name} {self.tools[index].description}"

    def clicked(self, column: int, times: int) -> None:
        is_on_kind = column >= self.row_width - len("no code")
        if action := "toggle_tool" if column == 0 else "edit" if times == 2 else "read_only" if is_on_kind else "":
            self.post_message(Pressed(action))
