import sys
from pathlib import Path
from typing import Any

import click

from playground.cli.options import concurrency_option, measuring_options, workspace_from
from playground.cli.output import as_json_option, notice, show, show_json
from playground.cli.terminal import Terminal
from playground.engine import Engine
from playground.probe.tuner import DEFAULT_BUDGET
from playground.report.measures import tuning_items


@click.command("tune")
@click.argument("suite", type=click.Path(path_type=Path))
@click.option("--budget", type=click.IntRange(1), default=DEFAULT_BUDGET, show_default=True, help="The most requests.")
@click.option("--write", is_flag=True, help="Put a proven description into the file that it came from.")
@click.option("--force", is_flag=True, help="With --write, edit a file although it has changed since tuning began.")
@concurrency_option
@as_json_option
@measuring_options
def command(suite: Path, write: bool, force: bool, **options: Any) -> None:
    """Rewrite descriptions until the calls in SUITE fire, and prove the gain on unseen cases. No tool runs.

    The exit status is 1 if it was stopped before a verdict. The same command then goes on from there.
    """

    async def tune(engine: Engine) -> bool:
        tuned = await engine.measurements.tune(suite, options["budget"], options["concurrency"], will_write=write)
        if options["as_json"]:
            show_json(tuned.report)
        else:
            show(tuning_items(tuned.result, tuned.report["requests"]))
        if write and tuned.result.improved:
            notice(await tuned.write(force), "ok")
        elif write:
            notice("Nothing was written.")
        return tuned.result.stopped

    sys.exit(int(Terminal(options["yes"]).run(workspace_from(options, has_tools=True).launch(), tune)))
