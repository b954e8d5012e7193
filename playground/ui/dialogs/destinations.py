"""Asking where to write an output, and whether it may replace a file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from textual.app import App

from playground.host.places import expand_path
from playground.ui.dialogs.form import ask
from playground.ui.dialogs.menu import confirm
lazy from playground.host.atomic_files import check_writable
lazy from playground.host.outputs import is_occupied, is_stream


class Destination(NamedTuple):
    path: Path
    force: bool  # the user has agreed to replace what is there


def parse_destination(text: str) -> Path:
    """Return the path that `text` names, or raise `InputError` if it cannot be written."""
    path = expand_path(text)
    if not is_stream(path):
        check_writable(path)
    return path


async def ask_destination(app: App[Any], title: str, default: str, note: str = "") -> Destination | None:
    path = await ask(app, title, parse_destination, default, note)
    return await confirm_destination(app, path) if path else None


async def confirm_destination(app: App[Any], path: Path, companions: Iterable[Path] = ()) -> Destination | None:
    """Ask if `path` or any of `companions` has content. Return None if the user declines."""
    note = "\n".join(f"{file} exists." for file in (path, *companions) if is_occupied(file))
    if note and not await confirm(app, "Replace it?", note, "Replace it"):
        return None
    return Destination(path, force=bool(note))
