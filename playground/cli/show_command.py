import shutil
from pathlib import Path

import click

from playground.cli.output import as_json_option, branch_option, show, show_json
from playground.cli.sessions import read_session, session_argument
from playground.report.comparison import branch_tree, side_by_side
from playground.report.lines import BLANK
from playground.report.summary import summary
from playground.report.timeline_text import timeline_lines


@click.command("show")
@session_argument
@branch_option
@click.option("--compare", metavar="NAME", help="Show this branch beside it, from where they part.")
@as_json_option
def command(session: Path, branch: str, compare: str | None, as_json: bool) -> None:
    """Print the current branch of SESSION."""
    opened = read_session(session, branch)
    tree, width = opened.session, shutil.get_terminal_size((160, 24)).columns
    if as_json:
        show_json(summary(tree, opened.path))
    elif compare:
        show(side_by_side(tree, tree.branch, compare, width))
    else:
        show(timeline_lines(tree.tip, width))
        if len(tree.branches) > 1:
            show([BLANK, *(line for _, line in branch_tree(tree))])
