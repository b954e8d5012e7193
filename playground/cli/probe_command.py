import sys
from pathlib import Path
from typing import Any

import click

from playground.cli.options import concurrency_option, measuring_options, workspace_from
from playground.cli.output import as_json_option, force_option, notice, show, show_json
from playground.cli.saving import close_saver, enable_save_fallback, require_saved
from playground.cli.terminal import Terminal
from playground.host.junit import PROBE_REPORT
from playground.host.outputs import Output, check_destination, check_distinct_paths, write_outputs
from playground.probe.suite_run import SuiteRun, add_run
from playground.report.measures import suite_items
from playground.store.saver import Saver, is_session_to_keep


@click.command("probe")
@click.argument("suite", type=click.Path(path_type=Path))
@click.option("--runs", type=click.IntRange(1), help="Runs of each case, in place of the suite's.")
@click.option("--min-rate", type=click.FloatRange(0, 1), help="Exit with 1 if any case passes less often, such as 0.9.")
@click.option("--junit", type=click.Path(path_type=Path), help="Write a JUnit report here.")
@click.option(
    "--failures", type=click.Path(path_type=Path), help="Save the failed runs in this session, a branch each."
)
@click.option("--fresh", is_flag=True, help="Do not resume an interrupted run.")
@click.option("--batch", is_flag=True, help="Submit it to the Batch API. Run the same command later for the report.")
@force_option
@concurrency_option
@as_json_option
@measuring_options
def command(
    suite: Path, min_rate: float | None, junit: Path | None, failures: Path | None, force: bool, **options: Any
) -> None:
    """Measure how often the right calls fire for each prompt and variant in SUITE. No tool runs."""
    check_distinct_paths([junit, failures])
    if junit:
        check_destination(junit, PROBE_REPORT, force)
    if failures:
        is_session_to_keep(failures)  # raises for any other kind of file
    launch = workspace_from(options, has_tools=True).launch()
    how = {name: options[name] for name in ("runs", "concurrency", "fresh", "batch")}
    run = Terminal(options["yes"]).run(launch, lambda engine: engine.measurements.probe(suite, **how))
    if run.waiting:
        notice(run.waiting, "")
        if options["as_json"]:
            show_json({"batches": run.batches, "requests": run.sampler.sent})
        sys.exit(int(min_rate is not None))  # a rate that is not known yet must not pass for a good one
    result = run.as_json()
    if options["as_json"]:
        show_json(result)
    else:
        show(suite_items(result))
    if junit:
        write_outputs([Output(junit, PROBE_REPORT, run.junit(1.0 if min_rate is None else min_rate))], force)
    if failures:
        _save_failures(run, failures)
    cases = [case for score in run.scores for case in score.cases]
    below = min_rate is not None and run.falls_below(min_rate)
    if run.stopped:
        notice(f"{run.stopped} The results so far are kept: run the same command to go on.", "error")
    elif below:
        notice(f"A case passed less often than {min_rate:.0%}, or most of its requests failed.", "error")
    sys.exit(int(bool(run.stopped) or below or not any(case.judged for case in cases)))


def _save_failures(run: SuiteRun, path: Path) -> None:
    failed = run.failed_runs()
    saver = Saver.at(path)
    enable_save_fallback(saver)
    for number, each in enumerate(failed, 1):
        add_run(saver.session, f"{each.variant.name} run {number}", each)
    close_saver(saver)
    require_saved(saver)
    notice(f"Open the {len(failed)} failed runs with: playground open {saver.path}" if failed else "No run failed.")
