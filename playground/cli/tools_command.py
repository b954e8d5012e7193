import asyncio
from typing import Any

import click

from playground.cli.options import env_file_option, mcp_option, python_options
from playground.cli.output import as_json_option, notices, show, show_json, yes_option
from playground.cli.terminal import Terminal
from playground.cli.tools_or_program import TakesProgram, launch_for_tools
from playground.core.session import Session
from playground.core.steps import Note, Tool
from playground.engine import Engine
from playground.errors import InputError
from playground.report.details import tool_items
from playground.report.lines import BLANK, json_code, line
lazy from playground.proxy.first_request import first_request_with_tools


@click.command("tools", cls=TakesProgram)
@click.argument("specs", metavar="[TOOLS]... | -- COMMAND...", nargs=-1, type=click.Path())
@mcp_option
@python_options
@env_file_option
@yes_option
@as_json_option
def command(specs: tuple[str, ...], program: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Print the declarations that would be sent. Python code is imported to find them.

    COMMAND is run against the emulator up to its first request with tools, and that request's are printed.
    """
    if program and (specs or options["mcp"]):
        raise InputError("Give either tools to load or a command to run, and not both.")
    tools = _declared_by(program) if program else _loaded(specs, options)
    if as_json:
        show_json([tool.declaration for tool in tools])
    elif program:
        show(item for tool in tools for item in (line((tool.name, "strong")), *json_code(tool.declaration), BLANK))
    else:
        show(item for tool in tools for item in (*tool_items(tool), BLANK))


def _declared_by(program: tuple[str, ...]) -> list[Tool]:
    return [*map(Tool, asyncio.run(first_request_with_tools(program)).view.setup.declarations)]


def _loaded(specs: tuple[str, ...], options: dict[str, Any]) -> list[Tool]:
    session = Terminal(options["yes"]).run(launch_for_tools(specs, options).or_samples(), _session_of)
    notices(node.step.text for node in session.nodes if isinstance(node.step, Note))
    return list(session.state.tools.values())


async def _session_of(engine: Engine) -> Session:
    return engine.session
