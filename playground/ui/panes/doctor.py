"""The Doctor tab."""

from playground.core.kinds import Severity
from playground.core.session import Node
from playground.report.lines import Line, line
from playground.ui.widgets.row_list import RowList
from playground.ui.widgets.text_view import wrap_line
lazy from playground.doctor.case import Case
lazy from playground.doctor.cause import Finding
lazy from playground.report.findings import all_clear, finding_items

_MOST_FINDINGS = 200


class DoctorPane(RowList):
    def __init__(self) -> None:
        super().__init__("doctor")
        self.examined: object = False  # the step that the findings are about, once there are any
        self.findings: list[Finding] = []
        self.blocks: list[list[Line]] = []

    @property
    def finding(self) -> Finding | None:
        """The one under the cursor. With no serious finding, the first row says so instead."""
        index = self.cursor - (len(self.blocks) - len(self.findings))
        return self.findings[index] if self.findings and index >= 0 else None

    @property
    def serious(self) -> list[Finding]:
        return [each for each in self.findings if each.severity is not Severity.HINT]

    def show(self, tip: Node | None, case: Case, findings: list[Finding], experiment_key: str) -> None:
        self.examined, self.findings, self.cursor = tip, findings[:_MOST_FINDINGS], 0
        self.blocks = [[*finding_items(case, each)] for each in self.findings]
        if not self.serious:
            offer = f"If a call still does not fire, press {experiment_key} to find the cause by experiment."
            self.blocks.insert(0, [*all_clear(case, offer)])
        self.lay_out()

    def row_count(self) -> int:
        return len(self.blocks)

    def row_height(self, index: int, width: int) -> int:
        return len(self.row_lines(index, width))

    def row_lines(self, index: int, width: int) -> list[Line]:
        return [row for each in self.blocks[index] for row in wrap_line(each, width)] + [line()]
