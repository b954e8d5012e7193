import sys
from pathlib import Path
from typing import Any

import click

from playground.cli.options import mcp_option, measuring_options, workspace_from
from playground.cli.output import force_option, notice
from playground.cli.terminal import Terminal
from playground.host.outputs import check_destination
from playground.probe.suite_draft import DRAFTED_SUITE


@click.command("suite")
@click.argument("specs", metavar="TOOLS...", nargs=-1, type=click.Path())
@click.option("--output", "-o", type=click.Path(path_type=Path), required=True, help="The suite to write, in YAML.")
@force_option
@mcp_option
@measuring_options
def command(specs: tuple[str, ...], output: Path, force: bool, **options: Any) -> None:
    """Have the model draft a probe suite for TOOLS.

    It writes prompts for each tool, near misses, prompts with typos, prompts that tell the model to ignore its tools,
    and prompts that need no call.
    """
    check_destination(output, DRAFTED_SUITE, force)
    launch = workspace_from(options | {"tools": specs}).launch().or_samples()
    draft = Terminal(options["yes"]).run(launch, lambda engine: engine.measurements.run_drafting(output, force))
    notice(draft.summary, "")
    sys.exit(int(not draft.is_written))
