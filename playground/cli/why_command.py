import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from playground.cli.options import connection_options, model_option, workspace_from
from playground.cli.output import as_json_option, ask_first, branch_option, notices, show, show_json, yes_option
from playground.cli.terminal import Terminal
from playground.core.session import Session
from playground.doctor.evidence import Given
from playground.engine import Engine
from playground.errors import InputError
from playground.inputs import evidence_in_file
from playground.launch import Launch
from playground.probe.experiment import DEFAULT_BUDGET, Verdict
from playground.report.lines import line
from playground.report.measures import experiment_items


@click.command("why")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--expect", default="", metavar="NAME", help="The function that should fire. Without it, any call counts."
)
@click.option("--budget", type=click.IntRange(1), default=DEFAULT_BUDGET, show_default=True, help="The most requests.")
@yes_option
@branch_option
@as_json_option
@model_option
@connection_options
def command(file: Path, expect: str, budget: int, yes: bool, branch: str, as_json: bool, **options: Any) -> None:
    """Find by experiment why the request in FILE draws no call, or a 400. No tool runs.

    The exit status is 1 if requests kept failing, so that nothing could be learned.
    """
    evidence = evidence_in_file(file, Given(options["model"] or ""), branch, needs_request=True)
    notices(evidence.notices)
    if evidence.cases[0].live:
        raise InputError(f"{file} holds a Live session, which playground cannot send again. Try `playground doctor`.")
    request = evidence.cases[0].request
    launch = Launch(workspace_from(options | {"yes": yes, "api": request.api}, has_tools=True).connection())
    experiment = Engine(Session(), launch, Terminal(yes)).measurements.experiment(request, expect, budget)
    ask_first(experiment.notice, yes)
    verdict = asyncio.run(Terminal(yes).watch(experiment)) or Verdict("Inconclusive: interrupted.", failed=True)
    if as_json:
        show_json(experiment.as_json(verdict))
    else:
        show([*experiment_items(experiment), line((verdict.summary, "ok" if verdict.kind else "warn"))])
    sys.exit(int(verdict.failed))
