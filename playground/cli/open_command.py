from pathlib import Path
from typing import Any

import click

from playground.cli.options import session_options, workspace_from
from playground.cli.screen_command import open_screen
from playground.errors import InputError
from playground.store.saver import Saver
from playground.store.session_files import list_sessions, open_session


@click.command("open")
@click.argument("session", type=click.Path(path_type=Path), required=False)
@click.option("--recorded", is_flag=True, help="Keep the recorded tools and instruction, instead of today's.")
@session_options
def command(session: Path | None, **options: Any) -> None:
    """Open SESSION where it was left, or else the latest one."""
    session = session or next((each.path for each in list_sessions()), None)
    if session is None:
        raise InputError("no session has been saved yet. Start one with `playground`.")
    opened = open_session(session)
    workspace = workspace_from(options, opened)
    open_screen(Saver.resume(opened), workspace.launch(), workspace.config)
