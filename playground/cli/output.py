"""Results go to standard output; notices, questions and progress to standard error."""

import json
import os
import signal
import sys
from collections.abc import Iterable

import click

from playground.core.values import Json
from playground.core.wording import visible
from playground.errors import DeclinedError
from playground.host.secrets import scrub
from playground.report.lines import Code, Item

_COLOURS = {"ok": "green", "warn": "yellow", "error": "red", "accent": "cyan", "thought": "magenta"}

as_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
force_option = click.option(
    "--force", is_flag=True, help="Replace a file that is not an earlier output of the same kind."
)
branch_option = click.option("--branch", default="", metavar="NAME", help="A branch other than the current one.")


def _styled(text: str, style: str) -> str:
    text = visible(scrub(text))
    if not style or os.environ.get("NO_COLOR"):
        return text
    return click.style(text, fg=_COLOURS.get(style), bold=style == "strong" or None, dim=style == "muted" or None)


def write(text: str, err: bool = False) -> None:
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    click.echo(text.encode(encoding, "backslashreplace").decode(encoding), err=err)


def show(items: Iterable[Item], err: bool = False) -> None:
    for item in items:
        spans = [(item.text, "")] if isinstance(item, Code) else item
        write("".join(_styled(text, style) for text, style in spans).rstrip(), err)


def show_json(value: Json) -> None:
    click.echo(scrub(json.dumps(value, indent=2)))


def notice(text: str, style: str = "muted") -> None:
    write(_styled(text, style), err=True)


def notices(texts: Iterable[str]) -> None:
    for text in texts:
        notice(text, "warn")


def ask_line(question: str) -> str:
    # An event loop puts ctrl+c off until it next runs, which it cannot do while we wait here.
    loops_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        click.echo(question, nl=False, err=True)
        return sys.stdin.readline().strip()
    finally:
        signal.signal(signal.SIGINT, loops_handler)


def agrees(statement: str) -> bool:
    notice(statement, "")
    return ask_line("Go ahead? [y/N] ").lower() in ("y", "yes")


def ask_first(statement: str, yes: bool) -> None:
    if yes:
        notice(statement, "")
    elif not agrees(statement):
        raise DeclinedError("stopped before it began. Answer y, or pass --yes.")
