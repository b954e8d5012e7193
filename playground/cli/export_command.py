import sys
from pathlib import Path

import click

from playground.cli.output import ask_first, branch_option, force_option, notice, write, yes_option
from playground.cli.sessions import read_session, session_argument
from playground.engine import Engine
from playground.export import FORMATS
from playground.host.secrets import public_url
from playground.launch import Launch
lazy from playground.export.otlp import post_trace


@click.command("export")
@session_argument
@click.option("--format", "form", type=click.Choice(list(FORMATS)), default="python", show_default=True)
@click.option("--output", "-o", type=click.Path(path_type=Path), help="The file to write, in place of standard output.")
@click.option("--offline", is_flag=True, help="Make a script or notebook replay the recorded replies by default.")
@click.option("--otlp", metavar="URL", help="Send the trace to this OTLP/HTTP endpoint.")
@force_option
@yes_option
@branch_option
def command(
    session: Path, form: str, output: Path | None, offline: bool, otlp: str | None, force: bool, yes: bool, branch: str
) -> None:
    """Write a branch of SESSION as code or a report."""
    opened = read_session(session, branch)
    engine = Engine(opened.session, Launch(project=opened.project))
    # Without a terminal or --yes, the engine refuses an untrusted session.
    if (output or not otlp) and (yes or sys.stdin.isatty()) and (warning := engine.describe_untrusted_code(form)):
        ask_first(warning, yes)
        yes = True
    if output:
        notice(engine.export(form, output, offline, force=force, yes=yes).describe_outputs())
    elif not otlp:
        write(engine.export(form, offline=offline, yes=yes).text.removesuffix("\n"))
    if otlp:
        post_trace(otlp, engine.export("otlp").text)
        notice(f"Sent the trace to {public_url(otlp)}")
