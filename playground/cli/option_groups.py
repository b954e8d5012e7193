"""Options that `serve` shares with other commands. They stand apart from `options.py`, which is slow to import."""

from collections.abc import Callable
from typing import Any

import click

execute_tool_option = click.option(
    "--execute-tool",
    multiple=True,
    metavar="NAME",
    help="Let the offline stand-in's calls run this tool, although it may write. Repeatable.",
)


def all_of[Command: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate
