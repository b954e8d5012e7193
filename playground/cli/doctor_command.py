import sys
from pathlib import Path

import click
lazy from rich.console import Console
lazy from rich.progress import track

from playground.cli.output import as_json_option, branch_option, force_option, notice, notices, show, show_json
from playground.cli.verdict import check_sarif_destination, finish, sarif_option, strict_option
from playground.doctor import diagnose, repair_all
from playground.doctor.case import Case
from playground.doctor.cause import ERROR, Finding
from playground.doctor.diagnosis import Diagnosis, judge
from playground.doctor.evidence import Given
from playground.errors import InputError
from playground.host.files import about, read_clipboard, read_input
from playground.host.outputs import check_distinct_paths
from playground.inputs import evidence_in_file, evidence_in_text
from playground.report.findings import build_finding_json, report
from playground.report.lines import line
lazy from playground.report.comparison import request_diff
lazy from playground.store.repaired import write_fixed

_MIN_FILES_FOR_PROGRESS = 10


@click.command("doctor")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True), required=False)
@click.option("--clipboard", is_flag=True, help="Read the clipboard in place of FILE.")
@click.option("--model", default="", metavar="ID", help="The model, for a request that does not name it.")
@click.option("--vertex", is_flag=True, help="The request is for Vertex AI.")
@click.option("--expect", default="", metavar="NAME", help="The function that should have fired.")
@click.option("--fix", is_flag=True, help="Make the mechanical fixes, and write the result to --output.")
@click.option("--output", "-o", type=click.Path(path_type=Path), help="Where --fix writes.")
@click.option("--allow-empty", is_flag=True, help="Exit with 0 although there was no source to check.")
@sarif_option
@force_option
@strict_option
@branch_option
@as_json_option
def command(
    file: Path | None,
    clipboard: bool,
    model: str,
    vertex: bool,
    expect: str,
    fix: bool,
    output: Path | None,
    allow_empty: bool,
    sarif: Path | None,
    force: bool,
    strict: bool,
    branch: str,
    as_json: bool,
) -> None:
    """Explain FILE, or standard input if it is -. Nothing is sent, and no code is run.

    It may hold an error, a traceback, a log, a printed object, a fragment of JSON, Python or JavaScript source, a
    notebook, a request or a session. If FILE is a directory, its source files are read. The exit status is 1 if
    there is an error (with --fix, if one remains), and 2 if there was no source to check.
    """
    if fix != bool(output):
        raise InputError("--fix and -o FILE go together")
    check_distinct_paths([output, sarif])
    check_sarif_destination(sarif, force)
    if clipboard == bool(file):
        raise InputError("give one of FILE, - for standard input, and --clipboard")
    file = None if file == Path("-") else file
    if file:
        evidence = evidence_in_file(file, Given(model, vertex, expect), branch)
    else:
        with about("the clipboard" if clipboard else "standard input"):
            evidence = evidence_in_text(read_clipboard() if clipboard else read_input(), Given(model, vertex, expect))
    notices(evidence.notices)
    if evidence.files is not None and evidence.file_count >= _MIN_FILES_FOR_PROGRESS and sys.stderr.isatty():
        console = Console(stderr=True)
        evidence.files = track(evidence.files, "Reading", evidence.file_count, console=console, transient=True)
    results = judge(evidence)
    if output:
        case = _fix(file, results[0].case, output, branch, force)
        results = [Diagnosis(diagnose(case), case)]
    results.sort(key=lambda result: not _has_error(result.findings))
    if as_json:
        numbered = [({"conversation": n} if len(results) > 1 else {}, each) for n, each in enumerate(results, 1)]
        show_json(
            {"findings": [build_finding_json(finding) | extra for extra, each in numbered for finding in each.findings]}
        )
    for number, (findings, examined, _) in enumerate([] if as_json else results, 1):
        if examined and len(results) > 1:
            about_it = (
                f"a Live session, on the branch {examined.branch}" if examined.live else examined.view.prompt[:60]
            )
            show([line((f"Conversation {number}: {about_it}", "accent"))])
        show(report(examined, findings))
    default_file = "" if evidence.is_directory else file.as_posix() if file else "clipboard" if clipboard else "stdin"
    findings = [finding for result in results for finding in result.findings]
    finish("doctor", findings, sarif, strict, force, default_file, "" if allow_empty else results[0].unchecked_reason)


def _has_error(findings: list[Finding]) -> bool:
    return any(finding.severity == ERROR for finding in findings)


def _fix(file: Path | None, case: Case | None, output: Path, branch: str, force: bool) -> Case:
    """A session gains a branch. Anything else is written as a request, in the form that it came in."""
    if case and case.live:
        raise InputError("--fix repairs a request, and a Live session has none. Run the doctor without it.")
    if case is None:
        raise InputError("--fix needs a whole request or a session, and this is neither. Run the doctor without it.")
    request, fixed = repair_all(case)
    write_fixed(file, case, request, output, branch, force)
    notices(f"Fixed: {finding.message}" for finding in fixed)
    show(request_diff(case.request, request, str(file or "input"), str(output)) if fixed else [], err=True)
    notice(f"Wrote {output}" if fixed else f"Nothing here has a mechanical fix. Wrote {output} unchanged.")
    return Case(request, None if fixed else case.reply, case.backend)
