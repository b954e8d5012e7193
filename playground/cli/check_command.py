import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click

from playground.cli.options import env_file_option, mcp_option, python_options
from playground.cli.output import as_json_option, force_option, show, show_json, yes_option
from playground.cli.terminal import Terminal
from playground.cli.tools_or_program import TakesProgram, launch_for_tools
from playground.cli.verdict import check_sarif_destination, finish, sarif_option, strict_option
from playground.core.models import DEFAULT_MODEL
from playground.doctor.cause import Finding
from playground.doctor.declarations import Declared, Route, check
from playground.engine import Engine
from playground.errors import InputError
from playground.report.checks import check_items, check_json
lazy from playground.doctor.sent_tools import compare_with_request
lazy from playground.proxy.first_request import first_request_with_tools
lazy from playground.tools.finding_locations import locate_findings


class _Loaded(NamedTuple):
    tools: list[Declared]
    model: str
    notes: list[str]
    failures: list[str]
    others: Sequence[Finding] = ()  # on the rest of a program's request
    origins: Sequence[str] = ()  # the tool specs and MCP commands that were loaded


@click.command("check", cls=TakesProgram)
@click.argument("specs", metavar="[TOOLS]... [-- COMMAND...]", nargs=-1, type=click.Path())
@click.option("--route", type=click.Choice([*map(str, Route)]), help="The route that the tools take, if you know it.")
@click.option("--vertex", "for_vertex", is_flag=True, help="The tools are for Vertex AI.")
@mcp_option
@python_options
@env_file_option
@yes_option
@sarif_option
@force_option
@strict_option
@as_json_option
def command(
    specs: tuple[str, ...],
    program: tuple[str, ...],
    route: str | None,
    for_vertex: bool,
    sarif: Path | None,
    force: bool,
    strict: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Say what Gemini would refuse or lose in these tools on each route, and what each costs in tokens.

    Python code is imported, and MCP servers are started, to find them. COMMAND is run against the emulator up to its
    first request with tools, and that request's are checked. With both, what COMMAND sends is compared with TOOLS.
    The exit status is 1 if there is an error, and 2 if there was no tool to check.
    """
    check_sarif_destination(sarif, force)
    is_named = specs or options["mcp"]
    loaded = _load(specs, options) if is_named or not program else _Loaded([], DEFAULT_MODEL, [], [])
    loaded = _as_sent_by(program, loaded, for_vertex) if program else loaded
    tools = [each.known_to_take(Route(route)) for each in loaded.tools] if route else loaded.tools
    checked = check(tools, loaded.model, for_vertex, loaded.notes, loaded.failures, loaded.others)
    if as_json:
        show_json(check_json(checked))
    else:
        show(check_items(checked))
    findings = locate_findings(checked, [*loaded.origins], program) if sarif else checked.findings
    unchecked_reason = "" if checked.tools else "no function is declared. Built-in tools have no schema to check."
    finish("check", findings, sarif, strict, force, unchecked_reason=unchecked_reason)


def _load(specs: tuple[str, ...], options: dict[str, Any]) -> _Loaded:
    launch, terminal = launch_for_tools(specs, options, reads_all_agents=True), Terminal(options["yes"])
    if not (launch.tools or launch.mcp):  # the sample tools would pass, and a build would trust that
        raise InputError("Name the tools to check, or list them under [tool.playground] in pyproject.toml.")

    async def read(engine: Engine) -> _Loaded:
        tools, model = engine.tools.to_check(), engine.state.settings.model
        return _Loaded(tools, model, terminal.opening_notes, engine.tools.failures, (), (*launch.tools, *launch.mcp))

    return terminal.run(launch, read)


def _as_sent_by(program: tuple[str, ...], loaded: _Loaded, vertex: bool) -> _Loaded:
    request = asyncio.run(first_request_with_tools(program, takes_faulty=True))
    sent = compare_with_request(request, vertex, loaded.tools)
    # What the loader could not declare is moot beside what the program did send.
    return loaded._replace(tools=sent.tools, model=request.view.setup.model, notes=[], others=sent.findings)
