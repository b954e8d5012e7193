import asyncio
import select
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import click

from playground.cli.output import as_json_option, ask_line, force_option, notice, show, show_json, write
from playground.cli.serving import port_for, port_option, reporting_saves
from playground.core.values import JsonObject, as_text
from playground.core.wording import clip
from playground.drill.calls import example_call, parse_named, written
from playground.drill.command_run import DEFAULT_TIMEOUT, CommandRun
from playground.drill.records import Named
from playground.drill.run import DrillRun, caution_for, choose_drills
from playground.drill.saving import add_branches
from playground.drill.waiting_run import WAITING_TIMEOUT, WaitingRun
from playground.errors import InputError
from playground.host.files import read_input
from playground.host.junit import DRILL_REPORT
from playground.host.outputs import Output, check_destination, check_distinct_paths, write_outputs
from playground.report.drills import (
    HOW_TO_START,
    NOTHING_CHECKED,
    format_junit,
    format_notes,
    progress_text,
    summary_line,
    verdict_lines,
)
from playground.store.saver import Saver

_NOTHING_CHECKED, _INTERRUPTED = 2, 130
_MAX_WIDTH = 120
_TIME_FOR_A_PIPE = 0.2  # seconds. Some callers leave a pipe open that they will never write to


@click.command("drill", context_settings={"allow_interspersed_args": False})
@click.argument("program", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--call", "calls", multiple=True, metavar="NAME=JSON", help="A call that may be made. Two are best.")
@click.option("--only", multiple=True, metavar="NAME", help="Run this drill, and not all. Repeatable.")
@click.option("--input", "typed", multiple=True, metavar="LINE", help="A line of the program's input. Repeatable.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    metavar="SECONDS",
    help=f"How long to wait for the next request: {DEFAULT_TIMEOUT:g}, or {WAITING_TIMEOUT:g} with no COMMAND.",
)
@port_option
@click.option("--junit", "junit_file", type=click.Path(path_type=Path), help="Write a JUnit report.")
@click.option("--save", type=click.Path(path_type=Path), help="Keep each drill as a branch of this session.")
@force_option
@as_json_option
def command(
    program: tuple[str, ...],
    calls: tuple[str, ...],
    only: tuple[str, ...],
    typed: tuple[str, ...],
    timeout: float | None,
    port: int | None,
    junit_file: Path | None,
    save: Path | None,
    force: bool,
    as_json: bool,
) -> None:
    """Give a program replies that Gemini can give, and judge what it does next. No key is needed.

    COMMAND is started once for each drill. With none, each new conversation gets the next drill. The program really
    runs its tools, so only the calls that you name are made.

    The exit status is 1 if a drill failed or Gemini would refuse a request, and 2 if nothing was checked.
    """
    named, drills, port = parse_named(calls), choose_drills(only), port_for(program, port)
    if typed and not program:
        raise InputError("--input is for a command that playground starts.")
    check_distinct_paths([junit_file, save])
    if junit_file:
        check_destination(junit_file, DRILL_REPORT, force)
    saver = Saver.at(save) if save else None
    if program:
        lines = typed or (_piped_lines() if named else ())
        run: DrillRun = CommandRun(drills, program, lines, timeout or DEFAULT_TIMEOUT, port=port)
    else:
        run = WaitingRun(drills, port, timeout or WAITING_TIMEOUT)
    run.on_change = _Progress(run, to_stderr=as_json)
    was_interrupted = True
    with suppress(KeyboardInterrupt, asyncio.CancelledError):
        asyncio.run(_drill(run, named, as_json))
        was_interrupted = False
    _clear_progress()
    status = 1 if run.has_failed else _INTERRUPTED if was_interrupted else 0 if run.has_checked else _NOTHING_CHECKED
    show([*format_notes(run.notes, min(_get_terminal_width(), _MAX_WIDTH)), summary_line(run)], err=as_json)
    if status == _NOTHING_CHECKED:
        notice(NOTHING_CHECKED, "error")
    if as_json:
        show_json(run.as_json())
    try:
        if saver:
            with reporting_saves(saver):
                add_branches(run, saver.session)
    finally:
        if junit_file:
            write_outputs([Output(junit_file, DRILL_REPORT, format_junit(run))], force)
    sys.exit(status)


def _get_terminal_width() -> int:
    return shutil.get_terminal_size((_MAX_WIDTH, 24)).columns


def _piped_lines() -> tuple[str, ...]:
    with suppress(OSError, ValueError):  # Windows cannot wait on a pipe
        if not sys.stdin.isatty() and select.select([sys.stdin], [], [], _TIME_FOR_A_PIPE)[0]:
            return tuple(read_input().splitlines())
    return ()


async def _drill(run: DrillRun, named: Named, as_json: bool) -> None:
    task = asyncio.current_task()
    assert task
    with suppress(NotImplementedError, AttributeError):  # Windows has neither
        for number in (signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with run:
        if isinstance(run, WaitingRun):
            notice(HOW_TO_START)
            write(run.server.paste_line, err=as_json)
        named = named or _ask_for_calls(await run.declarations())
        notice(caution_for(run.drills))
        await run.play(named)


def _ask_for_calls(declarations: list[JsonObject]) -> Named:
    notice("The program declares these tools, shown here with made-up arguments:", "")
    for each in declarations:
        notice(f"  {written(example_call(each))}", "")
        notice(f"      {clip(as_text(each.get('description')), 100)}")
    notice("It will really run the calls that you name. Type one or two as NAME=JSON, and then an empty line.", "")
    named = parse_named(iter(lambda: ask_line("call> "), ""))
    if not named:
        example = shlex.quote(written(example_call(declarations[0])))
        raise InputError(
            f"no call was named, so no drill was run. Name one that is safe to make, as in --call {example}"
        )
    return named


def _clear_progress() -> None:
    if sys.stderr.isatty():
        click.echo("\r\x1b[K", nl=False, err=True)


class _Progress:
    """Prints each verdict as it comes, and below it the drill that is running."""

    def __init__(self, run: DrillRun, to_stderr: bool) -> None:
        self._run, self._to_stderr, self._shown = run, to_stderr, 0

    def __call__(self) -> None:
        run, width = self._run, _get_terminal_width()
        _clear_progress()
        for number, verdict in enumerate(run.verdicts[self._shown :], self._shown):
            show(verdict_lines(verdict, run.verdicts[:number], min(width, _MAX_WIDTH)), err=self._to_stderr)
        self._shown = len(run.verdicts)
        if sys.stderr.isatty():
            click.echo(progress_text(run)[: width - 1], nl=False, err=True)
