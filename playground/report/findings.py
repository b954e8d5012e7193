"""The doctor's findings in words."""

import re
from collections.abc import Iterator

from playground.core.kinds import Severity
from playground.core.values import JsonObject
from playground.doctor import CHECKED, CHECKED_IN_LIVE
from playground.doctor.case import Case
from playground.doctor.cause import Finding
from playground.doctor.paths import subject_at
from playground.report.lines import BLANK, Line, Span, line

MARKS: dict[Severity, Span] = {
    Severity.ERROR: ("✗ error", "error"),
    Severity.WARNING: ("! warning", "warn"),
    Severity.HINT: ("· hint", "muted"),
}
_CELL_POINTER = re.compile(r"/cells/(\d+)(?:/source/(\d+))?")


def get_cell_fields(finding: Finding) -> dict[str, int]:
    """Return the 1-based `cell` of a finding in a notebook, and its `cell_line` unless it is in the cell's output."""
    match = _CELL_POINTER.match(finding.where)
    indexes = zip(("cell", "cell_line"), match.groups(), strict=True) if match else ()
    return {key: int(index) + 1 for key, index in indexes if index}


def describe_cell(finding: Finding) -> str:
    fields = get_cell_fields(finding)
    if "cell_line" in fields:
        return f"cell {fields['cell']}, line {fields['cell_line']}"
    return f"the output of cell {fields['cell']}" if fields else ""


def build_finding_json(finding: Finding) -> JsonObject:
    return finding.as_json() | get_cell_fields(finding)


def finding_items(case: Case | None, finding: Finding) -> Iterator[Line]:
    subject = subject_at(case.view, finding.where) if case and finding.where else ""
    subject = subject or (f"tool {finding.tool}" if finding.tool else "")
    details = (finding.reason, subject, _place_of(finding), finding.client, ", ".join(finding.routes))
    subject = " · ".join(str(each) for each in details if each)
    yield line(MARKS[finding.severity], " ", (finding.cause, "strong"), (f" · {subject}" if subject else "", "muted"))
    yield line(f"  {finding.message}")
    yield line(("  Fix: ", "ok"), finding.fix)
    if finding.where and not get_cell_fields(finding):
        yield line((f"  {finding.where}", "muted"))


def _place_of(finding: Finding) -> str:
    if cell := describe_cell(finding):
        return f"{finding.file}, {cell}" if finding.file else cell
    if not finding.line:
        return finding.file
    return f"{finding.file}:{finding.line}" if finding.file else f"line {finding.line}"


def all_clear(case: Case, offer: str) -> Iterator[Line]:
    """`offer` is of an experiment, which needs a request."""
    yield line(("✓ No errors or warnings.", "ok"), " Checked:")
    yield from (line((f"  · {what}", "muted")) for what in (CHECKED_IN_LIVE if case.live else CHECKED))
    if not (case.view.declarations or case.view.cache):
        yield line("It declares no functions, so none can fire.")
    elif not case.live:
        yield line(offer)


def report(case: Case | None, findings: list[Finding]) -> Iterator[Line]:
    if case and all(finding.severity == Severity.HINT for finding in findings):
        yield from all_clear(case, "If a call still does not fire, `playground why` looks for the cause by experiment.")
    if not case and not findings:
        yield line(("✓ No findings.", "ok"))
    for finding in findings:
        if finding is not findings[0] or (case and finding.severity is Severity.HINT):
            yield BLANK
        yield from finding_items(case, finding)
