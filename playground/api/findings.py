"""The doctor, from Python."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from playground.api.arguments import as_path
from playground.core.kinds import Severity
from playground.core.values import JsonObject
from playground.doctor import cause
from playground.doctor.diagnosis import judge
from playground.doctor.evidence import Given
from playground.host.secrets import scrub
from playground.inputs import evidence_in_file, evidence_in_object, evidence_in_text
from playground.report.findings import MARKS, build_finding_json
from playground.report.html import lines_as_html
from playground.report.lines import Line, line


@dataclass(frozen=True)
class Finding:
    """One finding. Its attributes are the keys that `playground doctor --json` prints."""

    cause: str
    severity: str
    where: str
    message: str
    fix: str
    line: int | None = None  # where the input was text or code
    reason: str | None = None  # for `request-failed`
    file: str | None = None  # where a directory, a notebook or an imported file was read
    tool: str | None = None  # the declaration at fault
    client: dict[str, str | None] | None = field(default=None, hash=False)  # its name and version
    cell: int | None = None  # in a notebook, counted from 1
    cell_line: int | None = None

    def _repr_html_(self) -> str:
        return lines_as_html(_lines(self))


def _lines(finding: Finding) -> list[Line]:
    place = f"line {finding.line}" if finding.line else finding.where
    place = f"cell {finding.cell}" if finding.cell else place
    heading = line(MARKS[Severity(finding.severity)], " ", (finding.cause, "strong"), (f" {place}", "muted"))
    return [heading, line(f"  {finding.message}"), line(("  Fix: ", "ok"), finding.fix)]


class Findings(list[Finding]):
    """A list of findings, the likeliest cause first."""

    @classmethod
    def of(cls, findings: Iterable[cause.Finding]) -> Findings:
        scrubbed: Iterable[JsonObject] = (
            {key: scrub(str(value)) if isinstance(value, str) else value for key, value in fields.items()}
            for fields in map(build_finding_json, findings)
        )
        return cls(Finding(**fields) for fields in scrubbed)

    def _repr_html_(self) -> str:
        return lines_as_html([each for finding in self for each in _lines(finding)] or [line(("No findings.", "ok"))])


def diagnose(subject: Any, *, model: str = "", vertex: bool = False, expect: str = "") -> Findings:
    """Explain an exception, an SDK object, a dict, text or a Path. Nothing is sent, and no code is run.

    `expect` names the function that should have fired.
    """
    given, is_text = Given(model, vertex, expect), isinstance(subject, os.PathLike | str)
    if isinstance(subject, os.PathLike):
        evidence = evidence_in_file(as_path(subject, "The file"), given)
    else:
        evidence = evidence_in_text(subject, given) if is_text else evidence_in_object(subject, given)
    findings = (finding for each in judge(evidence) for finding in each.findings)
    # An object's lines would be those of a text that the caller has never seen.
    return Findings.of(each if is_text else each._replace(line=0) for each in findings)
