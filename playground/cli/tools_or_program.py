"""For the commands that take tools to load or a program to run, and telling the two apart after `--`."""

import os
import shutil
from copy import replace
from typing import Any

import click

from playground.cli.options import workspace_from
from playground.core.sources import FILE_ENDINGS
from playground.launch import Launch
from playground.tools.inspection_environment import InspectionEnvironment


class TakesProgram(click.Command):
    """It gives its callback a `program`, which is empty unless one follows `--`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        dashes = args.index("--") if "--" in args else len(args)
        after = args[dashes + 1 :]
        program = tuple(after) if after and _is_program(after[0]) else ()
        rest = super().parse_args(ctx, args[:dashes] if program else args)
        ctx.params["program"] = program
        return rest


def _is_program(word: str) -> bool:
    """What could name tools still does, since `--` has always been able to come before them."""
    names_tools = word.lower().endswith(FILE_ENDINGS) or os.path.isdir(word) or os.path.isfile(f"{word}.py")
    return shutil.which(word) is not None and not names_tools


def launch_for_tools(specs: tuple[str, ...], options: dict[str, Any], reads_all_agents: bool = False) -> Launch:
    """Neither an instruction file nor allowed names bear on the declarations, so a fault in them is not reported."""
    launch = workspace_from(options | {"tools": specs, "offline": True}).launch(connects=False)
    defaults = {key: value for key, value in launch.defaults.items() if key != "allowed"}
    environment = InspectionEnvironment.from_environment(launch.environment, reads_all_agents)
    return replace(launch, system_file="", defaults=defaults, environment=environment)
