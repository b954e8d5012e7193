"""Finding a file for the findings of `check` whose tools came from an MCP server or from a running program."""

import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from playground.core.sources import Place
from playground.core.steps import Tool
from playground.doctor.cause import Finding
from playground.doctor.declarations import Checked
from playground.errors import InputError
from playground.host.commands import split_command
from playground.tools.captured_places import places_of


def locate_findings(checked: Checked, origins: list[str], command: Sequence[str]) -> list[Finding]:
    """Give each finding that has no file its tool's definition, or else a project file on the command line.

    `origins` are the tool specs and the `--mcp` targets, and `command` is the program after `--`.
    """
    arguments = [*command]
    for origin in origins:
        with suppress(InputError):
            arguments += (origin, origin.rpartition(":")[0], *split_command(origin))
    script = next(filter(_is_project_file, arguments), "")
    tools = {tool.name: tool for tool in checked.tools}

    @cache
    def find_definition(name: str) -> Place:
        if tool := tools.get(name):
            with suppress(InputError):
                definition = Tool(tool.declaration | {"name": tool.name_on_server or name})
                return places_of(definition, Path.cwd(), arguments)[0]
        return Place(script)

    return [
        finding if finding.file else finding._replace(**find_definition(finding.tool)._asdict())
        for finding in checked.findings
    ]


def _is_project_file(argument: str) -> bool:
    """An interpreter in `.venv` or a launcher in `node_modules` is not part of the repository."""
    parts = Path(os.path.relpath(argument)).parts if os.path.isfile(argument) else ("..",)
    return not any(part in ("..", ".venv", "venv", "node_modules") for part in parts)
