import asyncio
import sys
from pathlib import Path
from typing import Any

import click

from playground.cli import output
from playground.cli.options import connection_options, model_option, tool_options, workspace_from
from playground.cli.output import as_json_option, branch_option, notice, notices, show, show_json, yes_option
from playground.cli.sessions import read_session, session_argument
from playground.cli.terminal import Terminal
from playground.engine import Engine
from playground.errors import InputError
from playground.probe.replay import LiveFailure, Replay, live_notice
from playground.report.changes import coloured
from playground.report.measures import replay_items
from playground.store.session_files import Opened
lazy from playground.cli.program_replay import replay_program

_LIVE_OPTIONS = ("model", "recorded", "ignore_arguments")
_PROGRAM_OPTIONS = ("stdin", "varying", "timeout", "expect_status")
_TOOL_OPTIONS = ("writes", "tools", "mcp")


@click.command("replay")
@session_argument
@click.argument("program", metavar="[-- COMMAND...]", nargs=-1)
@click.option("--writes", is_flag=True, help="Run the writing tools too, instead of keeping their results.")
@click.option("--request", is_flag=True, help="Compare the declarations, instruction and settings, and run no tool.")
@click.option("--live", is_flag=True, help="Ask the model again, and report the first turn whose calls differ.")
@click.option("--recorded", is_flag=True, help="With --live, send the recorded tools and instruction, not today's.")
@click.option("--ignore-arguments", is_flag=True, help="With --live, compare only the names of the functions.")
@click.option("--stdin", is_flag=True, help="Give COMMAND the lines of standard input, not the recorded ones.")
@click.option(
    "--varying", multiple=True, metavar="REGEX", help="Text that may differ in COMMAND's requests. Repeatable."
)
@click.option("--timeout", type=click.FloatRange(0, min_open=True), metavar="SECONDS", help="For COMMAND (120).")
@click.option("--expect-status", type=int, metavar="N", help="The exit status that COMMAND must have (0).")
@yes_option
@branch_option
@as_json_option
@tool_options
@model_option
@connection_options
def command(session: Path, program: tuple[str, ...], branch: str, as_json: bool, **options: Any) -> None:
    """Compare SESSION with what today's tools return, or with the requests that COMMAND sends.

    The exit status is 1 on a difference, and 2 if nothing was compared.
    """
    _validate_options(program, options)
    opened = read_session(session, branch)
    if program:
        outcome = replay_program(opened, program, **{name: options.pop(name) for name in _PROGRAM_OPTIONS})
    else:
        outcome = _replay_session(opened, options)
    if as_json:
        show_json(outcome.as_json())
    else:
        show(replay_items(outcome))
    sys.exit(outcome.exit_status)


def _validate_options(program: tuple[str, ...], options: dict[str, Any]) -> None:
    modes = {"--request": options["request"], "--live": options["live"], "-- COMMAND": program}
    chosen_modes = [name for name, value in modes.items() if value]
    if len(chosen_modes) > 1:
        raise InputError(f"{' and '.join(chosen_modes)} cannot be combined: each compares something else.")
    for name in filter(options.get, (*_LIVE_OPTIONS, *_PROGRAM_OPTIONS, *_TOOL_OPTIONS)):
        option = f"--{name.replace('_', '-')}"
        if name in _LIVE_OPTIONS and not options["live"]:
            raise InputError(f"{option} needs --live")
        if name in _PROGRAM_OPTIONS and not program:
            raise InputError(f"{option} needs -- COMMAND")
        if name in _TOOL_OPTIONS and (program or options["request"]):
            raise InputError(f"{option} cannot be combined with {chosen_modes[0]}")


class _AsksAboutCode(Terminal):
    def __init__(self, yes: bool, live: bool) -> None:
        super().__init__(yes)
        self._live = live

    async def may_run(self, sources: list[str]) -> bool:
        statement = f"This session would run code that you have not used before: {', '.join(sources)}"
        if self._live:  # it can do without the code, so it never waits for a pipe
            return self.yes or (sys.stdin.isatty() and output.agrees(statement))
        output.ask_first(statement, self.yes)
        return True


def _replay_session(opened: Opened, options: dict[str, Any]) -> Replay:
    launch = workspace_from(options, opened).launch(connects=options["live"])
    engine = Engine(opened.session, launch, _AsksAboutCode(options["yes"], options["live"]))
    try:
        return asyncio.run(_run_replay(engine, options))
    except LiveFailure as failure:
        notice(str(failure), "error")
        sys.exit(1)


async def _run_replay(engine: Engine, options: dict[str, Any]) -> Replay:
    async with engine:
        if options["request"]:
            return await engine.replays.compare_request()
        if not options["live"]:
            return await engine.replays.against_tools(options["writes"], options["tools"], options["mcp"])
        engine.launch.connection.require_real("A live replay")
        notices(await engine.sources.load_stand_ins(options["tools"], options["mcp"]))
        if not options["recorded"]:
            notices(f"{problem.rstrip('.')}. Its recorded version is sent." for problem in await engine.sources.read())
        notice(live_notice(engine.session.path()), "")
        if changes := engine.replays.changes_since():
            notice("These have changed since the recording. --recorded sends them as they were.", "")
            show(coloured([f"  {text}" for text in changes]), err=True)
        return await engine.replays.against_model(options["model"] or "", options["ignore_arguments"])
