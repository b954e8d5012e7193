"""The options and the ending that `doctor` and `check` share, so that either can guard a build."""

import sys
from pathlib import Path
from typing import NoReturn

import click

from playground.core.kinds import Severity
from playground.doctor.cause import Finding
from playground.errors import InputError
lazy from playground.host.outputs import check_destination
lazy from playground.report.sarif import SARIF_REPORT, save_sarif

sarif_option = click.option(
    "--sarif", type=click.Path(path_type=Path, dir_okay=False), help="Also write the findings to this file, as SARIF."
)
strict_option = click.option("--strict", is_flag=True, help="Exit with 1 on a warning too.")


def check_sarif_destination(sarif_file: Path | None, force: bool) -> None:
    if sarif_file:
        check_destination(sarif_file, SARIF_REPORT, force)


def finish(
    command_name: str,
    findings: list[Finding],
    sarif_file: Path | None,
    strict: bool,
    force: bool,
    default_file: str = "",
    unchecked_reason: str = "",
) -> NoReturn:
    """Exit with 1 on a failing finding, or else with 2 if `unchecked_reason` says why nothing was checked."""
    failing = (Severity.ERROR, Severity.WARNING) if strict else (Severity.ERROR,)
    has_failed = any(finding.severity in failing for finding in findings)
    if unchecked_reason and not has_failed:
        # No SARIF is written: code scanning would take an empty run to mean that every earlier alert is fixed.
        raise InputError(f"Nothing was checked: {unchecked_reason}")
    if sarif_file:
        save_sarif(sarif_file, command_name, findings, default_file, force)
    sys.exit(1 if has_failed else 0)
