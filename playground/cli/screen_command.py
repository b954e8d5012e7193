import sys
from typing import Any

import click

from playground.cli.options import otlp_option, session_options, workspace_from
from playground.cli.otlp import send_trace
from playground.core.session import Session
from playground.errors import InputError
from playground.host.config import Config
from playground.host.files import about, read_text
from playground.host.places import expand_path
from playground.launch import Launch
from playground.store.saver import Saver
from playground.tools.specs import resolve
lazy from playground.cli.saving import close_saver, require_saved
lazy from playground.proxy.server import Proxy
lazy from playground.tools.surroundings import choose_python
lazy from playground.ui.app import Playground


@click.command("screen")
@click.argument("specs", metavar="[TOOLS]...", nargs=-1, type=click.Path())
@otlp_option
@session_options
def command(specs: tuple[str, ...], otlp: str | None, **options: Any) -> None:
    """Open the screen, on TOOLS, or on what [tool.playground] names, or on the sample tools."""
    workspace = workspace_from(options | {"tools": (*specs, *options["tools"])})
    open_screen(Saver(Session()), workspace.launch().or_samples(), workspace.config, otlp=otlp)


def open_screen(
    saver: Saver, launch: Launch, config: Config, proxy: Proxy | None = None, otlp: str | None = None
) -> None:
    for spec in launch.tools:
        resolve(spec, launch.project)  # a wrong path is best said before the screen takes over
    if launch.system_file:
        with about(launch.system_file):
            read_text(expand_path(launch.system_file))
    if launch.python:
        choose_python(launch.python, [])
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("the screen needs a terminal. Use `playground run`, `show` or `proxy --headless` instead.")
    app = Playground(saver, launch, config, proxy)
    app.run()
    close_saver(app.saver)
    if app.saver.path.is_file() and not app.saver.problem:
        click.echo(f"Saved. Reopen with: playground open {app.saver.path}", err=True)
    send_trace(otlp, app.session.nodes)
    require_saved(app.saver)
    sys.exit(app.return_code)
