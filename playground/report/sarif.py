"""Findings as SARIF 2.1.0, which code scanning and editors read."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from playground.core.kinds import Severity
from playground.core.values import JsonObject
from playground.doctor.cause import Finding
from playground.doctor.causes import CAUSES
from playground.host.outputs import Output, OutputKind, write_outputs
from playground.report.findings import build_finding_json, describe_cell

_SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
_LEVELS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.HINT: "note"}
_PROPERTIES = ("tool", "client", "routes", "reason", "cell", "cell_line")
_PROJECT_FILES = ("pyproject.toml", "package.json", "requirements.txt", "go.mod", "README.md")
SARIF_REPORT = OutputKind(
    "SARIF report",
    r'\{\s*"\$schema": "[^"]*",\s*"version": "2\.1\.0",\s*"runs": \[\s*\{\s*"tool": \{\s*"driver": \{\s*'
    r'"name": "playground",',
    is_editable=False,
)


def save_sarif(
    file: Path, command_name: str, findings: list[Finding], default_file: str = "", force: bool = False
) -> None:
    """GitHub rejects an upload in which two runs share a category, so the category includes the file's name."""
    report = build_sarif(findings, f"playground/{command_name}/{file.stem}/", default_file)
    write_outputs([Output(file, SARIF_REPORT, json.dumps(report, indent=2) + "\n")], force)


def build_sarif(findings: list[Finding], category: str, default_file: str = "") -> JsonObject:
    """`default_file` is for the findings that name none. GitHub rejects a result that has no physical location."""
    causes = [CAUSES[each] for each in dict.fromkeys(finding.cause for finding in findings)]
    rules = [
        {"id": cause.id, "shortDescription": {"text": cause.summary}, "fullDescription": {"text": cause.summary}}
        | {"help": {"text": cause.fix}}
        for cause in causes
    ]
    driver = {"name": "playground", "version": version("gemini-tool-playground"), "rules": rules}
    results = [_result(finding, default_file or _find_project_file()) for finding in findings]
    run = {"tool": {"driver": driver}, "automationDetails": {"id": category}, "results": results}
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _find_project_file() -> str:
    """Return a file that stands for the whole project."""
    return next(filter(os.path.isfile, _PROJECT_FILES), _PROJECT_FILES[-1])


def _build_uri(file: str) -> str:
    path = Path(os.path.abspath(file))
    if os.path.isabs(file) and not path.is_relative_to(Path.cwd()):
        return path.as_uri()
    return quote(Path(os.path.relpath(path)).as_posix(), errors="surrogateescape")


def _result(finding: Finding, default_file: str) -> JsonObject:
    artifact, region = {"uri": _build_uri(finding.file or default_file)}, {"startLine": finding.line or 1}
    location: JsonObject = {"physicalLocation": {"artifactLocation": artifact, "region": region}}
    location |= {"logicalLocations": [{"name": finding.tool, "kind": "function"}]} if finding.tool else {}
    cell = describe_cell(finding)
    # A reader takes [text](place) in a message for a link.
    text = f"{f'In {cell}: ' if cell else ''}{finding.message} Fix: {finding.fix}".replace("](", "\\](")
    extras = {key: value for key, value in build_finding_json(finding).items() if key in _PROPERTIES}
    return {
        "ruleId": finding.cause,
        "level": _LEVELS[finding.severity],
        "message": {"text": text},
        "locations": [location],
        "properties": extras,
    }
