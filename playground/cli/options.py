"""The options that several commands share."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from playground.apis import APIS
from playground.cli.option_groups import all_of
from playground.cli.output import ask_first, yes_option
from playground.core.kinds import Mode, Oversize
from playground.core.phases import read_phases
from playground.core.settings import BUILTINS
from playground.core.values import JsonObject, as_response, parse_json
from playground.errors import InputError
from playground.host.files import about
from playground.store.session_files import Opened
from playground.workspace import Workspace
lazy from playground.dialects.extra_fields import parse_assignment

type Options = dict[str, Any]


model_option = click.option("--model", metavar="ID", help="Any model id.")
python_options = all_of(
    click.option("--python", type=click.Path(), help="The interpreter or virtual environment for the tools."),
    click.option(
        "--bind", multiple=True, metavar="NAME=VALUE", help="What your program would give its tools. Repeatable."
    ),
)
mcp_option = click.option("--mcp", multiple=True, metavar="COMMAND_OR_URL", help="An MCP server. Repeatable.")
env_file_option = click.option("--env-file", type=click.Path(), help="Variables for the tools, and a key (.env).")
api_option = click.option(
    "--api", type=click.Choice(APIS), help="generateContent (the default), Interactions or chat completions."
)
concurrency_option = click.option(
    "--concurrency", type=click.IntRange(1, 100), default=8, show_default=True, help="Requests at a time."
)
otlp_option = click.option("--otlp", metavar="URL", help="At the end, send the trace to this OTLP/HTTP endpoint.")
connection_options = all_of(
    env_file_option,
    click.option("--vertex", is_flag=True, help="Use Vertex AI."),
    click.option("--project", metavar="ID", help="The Vertex project."),
    click.option("--location", metavar="NAME", help="The Vertex location."),
    click.option("--base-url", metavar="URL", help="Send requests here instead of to Google."),
    click.option("--key-env", metavar="NAME", help="Take the key from this variable."),
    click.option("--local", is_flag=True, help="Use a model in Ollama, which needs no key. It is not Gemini."),
    click.option("--offline", is_flag=True, help="Use the offline stand-in, even with a key."),
)
measuring_options = all_of(yes_option, api_option, model_option, python_options, connection_options)
tool_options = all_of(
    click.option(
        "--tools", multiple=True, type=click.Path(), help="A file, folder or module, or one:object. Repeatable."
    ),
    mcp_option,
    python_options,
)
session_options = all_of(
    tool_options,
    model_option,
    click.option("--system", metavar="TEXT", help="The system instruction."),
    click.option("--system-file", type=click.Path(), help="A file that holds it, reloaded on save."),
    click.option("--temperature", type=float, metavar="X", help="From 0 to 2."),
    click.option("--seed", type=int, metavar="N", help="The seed for sampling."),
    click.option(
        "--set", "assignments", multiple=True, metavar="PATH=VALUE", help="Any other field of the request. Repeatable."
    ),
    click.option(
        "--mode", type=click.Choice([*map(str, Mode)], case_sensitive=False), help="The function calling mode."
    ),
    click.option("--allow", "allowed", multiple=True, metavar="NAME", help="Allow only this function. Repeatable."),
    click.option("--once", is_flag=True, default=None, help="Mode and names hold for one request, then AUTO."),
    click.option(
        "--phase",
        "phases",
        multiple=True,
        metavar="NAME=TOOL,TOOL",
        help="A set of tools. The first is active. Repeatable.",
    ),
    click.option("--fake", multiple=True, metavar="NAME=JSON", help="Always answer this function so. Repeatable."),
    click.option("--max-turns", type=click.IntRange(0), metavar="N", help="The turn cap (8); 0 for none."),
    click.option("--max-result-kb", type=click.IntRange(0), metavar="N", help="A larger result is oversize (20)."),
    click.option("--oversize", type=click.Choice([*map(str, Oversize)]), help="What happens to such a result (warn)."),
    click.option("--tool-timeout", type=float, metavar="SECONDS", help="How long a tool may run (30)."),
    click.option("--request-timeout", type=float, metavar="SECONDS", help="How long the server may be silent (120)."),
    click.option("--retries", type=click.IntRange(0), metavar="N", help="Retries after a transient failure (3)."),
    click.option("--thinking", metavar="LEVEL", help="minimal, low, medium, high, xhigh or a number of tokens."),
    click.option("--max-output", type=click.IntRange(0), metavar="TOKENS", help="The output limit."),
    click.option("--stream/--no-stream", default=None, help="Stream replies (on)."),
    click.option("--stream-args", is_flag=True, default=None, help="Stream arguments too (Vertex, Interactions)."),
    api_option,
    click.option("--stateful", is_flag=True, default=None, help="Interactions: store the conversation at Google."),
    click.option(
        "--builtin", "builtins", multiple=True, type=click.Choice(BUILTINS), help="A built-in tool. Repeatable."
    ),
    click.option("--attach", multiple=True, type=click.Path(path_type=Path), help="An image or a PDF. Repeatable."),
    connection_options,
    click.option("--yes", "-y", is_flag=True, help="Use what [tool.playground] names without asking."),
)


def workspace_from(options: Options, opened: Opened | None = None, has_tools: bool = False) -> Workspace:
    """The options as the command line gives them. What needs the user's consent is asked on the terminal."""
    parsed: Options = {"fake": [*map(_fake, options.get("fake", ()))]}
    if phases := options.get("phases"):
        parsed["phases"] = read_phases(list(phases))
    if assignments := options.get("assignments"):
        parsed["extra"] = dict(map(parse_assignment, assignments))
    return Workspace(options | parsed, partial(ask_first, yes=options.get("yes", False)), opened, has_tools)


def _fake(text: str) -> tuple[str, JsonObject]:
    name, _, value = text.partition("=")
    try:
        with about(f"--fake {name}"):
            return name.strip(), as_response(parse_json(value))
    except InputError as error:
        raise InputError(f"""{error}. Write it as --fake '{name}={{"output": "text"}}'.""") from None
