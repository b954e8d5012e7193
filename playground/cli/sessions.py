"""Opening a session for a command that only reads it."""

from pathlib import Path

import click

from playground.cli.output import notices
from playground.store.session_files import Opened, open_session

session_argument = click.argument("session", type=click.Path(path_type=Path))


def read_session(path: Path, branch: str = "") -> Opened:
    opened = open_session(path)
    notices(opened.notices)
    opened.session.switch(branch or opened.session.branch)
    return opened
