"""The `playground` command. Each subcommand is imported only when it runs, so that help is instant."""

import importlib
import os
from typing import Any
lazy import difflib

import click

lazy from playground.cli.output import notice
lazy from playground.core.sources import Source, SourceKind
lazy from playground.errors import InputError
lazy from playground.host.logs import start_logging
lazy from playground.host.process import begin_fast_start, claim_process
lazy from playground.host.project import Project

COMMAND_GROUPS = {
    "Debug": {
        "screen": "Open the screen (the default). See its --help for the options.",
        "run": "Run a prompt to its end with no screen, approving every call.",
        "proxy": "Debug another program's traffic.",
        "tools": "Print the declarations that would be sent.",
    },
    "Diagnose": {
        "doctor": "Explain an error, log, project or request. Sends nothing.",
        "check": "Say what Gemini would refuse or lose in your tools. Sends nothing.",
        "why": "Find by experiment why a call never fires.",
    },
    "Test": {
        "drill": "Find a program's tool-calling bugs, with no key.",
        "serve": "Answer in Gemini's place, strictly, with no key.",
        "replay": "Compare a recording with today's tools or program.",
    },
    "Evaluate": {
        "probe": "Measure how often the right calls fire.",
        "suite": "Have the model draft a probe suite.",
        "tune": "Rewrite descriptions until the right calls fire.",
        "stats": "Show calls, caps, latency and tokens by served model.",
    },
    "Sessions": {
        "open": "Open a saved session where it was left.",
        "sessions": "List the saved sessions.",
        "show": "Print a session's current branch.",
        "import": "Turn captured traffic into a session.",
        "export": "Write a session as code or a report.",
    },
}
COMMANDS = [name for commands in COMMAND_GROUPS.values() for name in commands]


def _start_logging(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    if verbose:
        has_screen = context.command.name in ("screen", "open", "proxy")
        click.echo(f"Logging to {start_logging(to_terminal=not has_screen)}", err=True)


_VERBOSE = click.Option(
    ["--verbose"], is_flag=True, expose_value=False, callback=_start_logging, help="Log each request, call and reload."
)


def _names_code(word: str) -> bool:
    """`shop` is close to `show`, but may well be the project's package."""
    return os.path.exists(word) or Project.around().holds(Source(SourceKind.MODULE, word))


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"playground.cli.{cmd_name}_command").command
        if _VERBOSE not in command.params:
            command.params.append(_VERBOSE)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        name_width = max(map(len, COMMANDS))
        for title, commands in COMMAND_GROUPS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(name_width), summary) for name, summary in commands.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if args[:1] == ["--verbose"] and args[1:2] and args[1] in COMMANDS:
            args = [args[1], args[0], *args[2:]]
        first = args[0] if args else ""
        if first not in (*COMMANDS, "--help", "-h", "--version") and (args or not ctx.resilient_parsing):
            close = difflib.get_close_matches(first, COMMANDS, n=1)
            if close and first.isalpha() and not _names_code(first) and not ctx.resilient_parsing:
                ctx.fail(f"{first} is no command and no file. Did you mean {close[0]}?")
            args = ["screen", *args]
        if args[:1] in (["screen"], ["open"]):
            begin_fast_start()
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        claim_process()
        try:
            return super().invoke(ctx)
        except InputError as error:
            notice(f"Error: {error}", "error")
            ctx.exit(2)


@click.group(
    cls=_Commands, subcommand_metavar="[TOOLS]... | COMMAND", context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="gemini-tool-playground")
def main() -> None:
    """A terminal debugger for Gemini function calling.

    With no command it opens the screen, on TOOLS: files, folders, modules such as shop.agent:config, an OpenAPI
    document or an mcp.json. With none it takes what [tool.playground] names, or else the sample tools.
    Without GEMINI_API_KEY it runs on an offline stand-in.
    """
