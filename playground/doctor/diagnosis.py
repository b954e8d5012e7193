"""The doctor's answer to any input: whole exchanges where there are some, and otherwise the clues of a text."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, HINT, WARNING, Finding
from playground.doctor.causes import CAUSES
from playground.doctor.client_advice import advised
from playground.doctor.clients import Client
from playground.doctor.evidence import LINES_PER_FILE, WHOLE_FILE, Clues, Evidence, ProjectFile
from playground.doctor.shown_values import line_at
lazy from playground.doctor.clues import findings_in, findings_in_project_file
lazy from playground.doctor.source.coverage import find_unfollowed_tools

_MOST_SKIPPED = 20
_UNCHECKED_FIX = "Name the directory or the file that calls Gemini. For any other language, try `playground drill`."
_KEY_FIX = "Nothing here repeats or keeps it. If you have posted the text anywhere, replace the key."


class Diagnosis(NamedTuple):
    findings: list[Finding]
    case: Case | None = None  # if the input held a whole request
    unchecked_reason: str = ""  # if nothing in the input could be checked


def judge(evidence: Evidence) -> list[Diagnosis]:
    """One diagnosis for each conversation."""
    diagnoses = [Diagnosis(_with_advice(case, evidence.client), case) for case in evidence.cases]
    if evidence.clues:
        diagnoses.append(_diagnose_text(evidence, evidence.clues))
    if evidence.files is not None:
        diagnoses.append(_diagnose_files(evidence, evidence.files))
    findings = diagnoses[0].findings
    if body := evidence.shown_body:
        findings[:] = [each._replace(line=line_at(body, each.where.removeprefix("/request"))) for each in findings]
    skipped = evidence.skipped[:_MOST_SKIPPED]
    if more := len(evidence.skipped) - len(skipped):
        skipped.append(("", f"{more} more were left out too."))
    fix = CAUSES["not-checked"].fix if evidence.files is None else "If it calls Gemini, try `playground drill` on it."
    findings += [Finding(HINT, "", message, fix, cause="not-checked", file=file) for file, message in skipped]
    findings += _key_at(evidence.key_line)
    return diagnoses


def _key_at(line: int) -> list[Finding]:
    if not line:
        return []
    return [Finding(HINT, "", "There is an API key in this text.", _KEY_FIX, cause="key-in-text", line=line)]


def _diagnose_text(evidence: Evidence, clues: Clues) -> Diagnosis:
    findings = [_locate_in_module(finding, evidence.modules) for finding in findings_in(clues)]
    reason = (
        "the file could not be parsed."
        if evidence.is_source_file and _is_unparsed(clues)
        else evidence.unchecked_reason
    )
    is_recognized = any(finding.cause != "not-checked" for finding in findings)
    return Diagnosis(findings, None, "" if is_recognized else reason)


def _is_unparsed(clues: Clues) -> bool:
    program = clues.program
    return bool(clues.unread) and not (program.imports or program.made or program.definitions)


def _locate_in_module(finding: Finding, modules: Sequence[str]) -> Finding:
    module_number, line = divmod(finding.line, LINES_PER_FILE)
    return finding._replace(file=modules[module_number - 1], line=line) if module_number else finding


def _diagnose_files(evidence: Evidence, files: Iterable[ProjectFile]) -> Diagnosis:
    """A fault in a module that several files import is named once, at its worst."""
    findings, unfollowed, is_any_parsed = list[Finding](), list[Finding](), False
    followed: set[tuple[str, int]] = set()
    for file in files:
        is_any_parsed = is_any_parsed or not _is_unparsed(file.clues)
        found = (*findings_in_project_file(file.clues), *_key_at(file.key_line))
        findings += (_locate_in_file(finding, file) for finding in found)
        findings += _diagnose_stored_errors(file, evidence.is_directory)
        coverage = find_unfollowed_tools(file.clues.program)
        unfollowed += (_locate_in_file(hint, file) for hint in coverage.hints)
        imported_lines = (divmod(line, LINES_PER_FILE) for line in coverage.complete_lines if line >= LINES_PER_FILE)
        followed |= {(file.modules[number - 1], line) for number, line in imported_lines}
    # A helper's tools are unknown in its own file, and known in the file that calls it.
    hints = {(hint.file, hint.line, hint.where): hint for hint in unfollowed}.values()
    findings += (hint for hint in hints if (hint.file, hint.line) not in followed)
    findings.sort(key=lambda finding: (finding.severity.rank, finding.file, finding.line))
    unique: dict[tuple[str, int, str, str], Finding] = {}
    worst: dict[tuple[str, int, str, str], Finding] = {}
    for finding in findings:
        first = worst.setdefault((finding.file, finding.line, finding.cause, finding.tool), finding)
        if finding.severity is not HINT or first.severity is HINT:
            unique.setdefault((finding.file, finding.line, finding.where, finding.message), finding)
    if is_any_parsed:
        return Diagnosis([*unique.values()])
    reason = evidence.unchecked_reason or "no file that may call Gemini could be parsed."
    summary = Finding(HINT, "", f"Nothing was checked: {reason}", _UNCHECKED_FIX, cause="not-checked")
    return Diagnosis([*unique.values(), summary], None, reason)


def _locate_in_file(finding: Finding, file: ProjectFile) -> Finding:
    is_imported = finding.line >= LINES_PER_FILE
    finding = _locate_in_module(finding._replace(file=file.name), file.modules)
    if file.ignored.get(finding.file, set()) & {finding.line, WHOLE_FILE}:
        finding = finding._replace(severity=HINT, fix="A comment there says to ignore this.")
    if file.cell_locations and finding.line and not is_imported:
        location = file.cell_locations[finding.line - 1]
        return finding._replace(where=location.pointer, line=location.file_line)
    return finding


def _diagnose_stored_errors(file: ProjectFile, is_directory: bool) -> Iterator[Finding]:
    """An output may be older than the cell's code, so it does not fail the check of a whole directory."""
    for location, clues in file.stored_errors:
        for finding in findings_in(clues):
            if finding.cause != "not-checked":
                severity = WARNING if is_directory and finding.severity is ERROR else finding.severity
                located = _locate_in_file(finding._replace(severity=severity, line=0), file)
                yield located._replace(where=location.pointer, line=location.file_line)


def _with_advice(case: Case, client: Client | None) -> list[Finding]:
    return [advised(each, client) if client else each for each in diagnose(case)]
