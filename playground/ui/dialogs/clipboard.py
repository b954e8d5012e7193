"""Copying. Only the system clipboard can confirm it, so otherwise a file is offered as well."""

import asyncio
from typing import Any

import pyperclip
from textual.app import App

from playground.core.wording import size
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.ui.dialogs.destinations import ask_destination
lazy from playground.host.outputs import Output, OutputKind, write_outputs

_UNCONFIRMED = (
    "There is no system clipboard here, so the text went to your terminal's (OSC 52). That works over SSH, but "
    "cannot be confirmed. Enter saves it as a file too; Escape does not."
)


async def copy_text(app: App[Any], text: str) -> None:
    text = scrub(text).encode(errors="backslashreplace").decode()
    app.copy_to_clipboard(text)
    try:
        await asyncio.to_thread(pyperclip.copy, text)
    except pyperclip.PyperclipException, OSError:
        if destination := await ask_destination(app, "Copy", "playground-copy.txt", _UNCONFIRMED):
            try:
                write_outputs([Output(destination.path, OutputKind("copied text"), text)], destination.force)
            except InputError as error:
                app.notify(str(error), severity="error", markup=False)
            else:
                app.notify(f"Saved as {destination.path}", markup=False)
    else:
        app.notify(f"Copied {size(len(text))}.")
