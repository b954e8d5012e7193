from collections.abc import Iterator
from pathlib import Path

import click

from playground.cli.output import as_json_option, notices, show, show_json
from playground.core.session import Session
from playground.probe.stats import statistics
from playground.report.measures import stats_items
from playground.store.session_files import read_many


@click.command("stats")
@click.argument("sessions", nargs=-1, type=click.Path(path_type=Path))
@as_json_option
def command(sessions: tuple[Path, ...], as_json: bool) -> None:
    """Show figures by served model, over SESSIONS (files or folders) or over every saved session."""
    problems: list[str] = []
    stats = statistics(_noting_live(read_many(sessions, problems), problems))
    notices(dict.fromkeys(problems))
    if as_json:
        show_json(stats)
    else:
        show(stats_items(stats))


def _noting_live(sessions: Iterator[Session], problems: list[str]) -> Iterator[Session]:
    for session in sessions:
        if any(tip and tip.state.socket for tip in session.branches.values()):
            problems.append("Live sessions are not counted.")
        yield session
