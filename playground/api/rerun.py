"""What the `gemini_rerun` fixture does."""

import os
from collections.abc import Sequence
from pathlib import Path

from playground.api.arguments import as_path
from playground.api.bridge import Bridge
from playground.api.emulated_gemini import Gemini, logging_kept
from playground.core.wording import visible
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.proxy.rerun import Rerun, get_program_run
from playground.store.session_files import open_session


def rerun(
    recording: object,
    command: Sequence[str | os.PathLike[str]],
    directory: Path,
    stdin_lines: Sequence[str],
    varying: Sequence[str],
    timeout: float,
    expected_status: int = 0,
) -> Gemini:
    """Run `command` against `recording`. Every problem is in the `refusals` of the return value."""
    for parameter, value in {"command": command, "typed": stdin_lines, "varying": varying}.items():
        if isinstance(value, str):
            raise InputError(f"{parameter} must be a list of strings, got str.")
    run = get_program_run(open_session(as_path(recording, "The recording")))
    with logging_kept():
        server = Rerun(run, varying)
        gemini = Gemini(server.url, strict=True)
        server.emulator.on_exchange, server.emulator.on_complaint = gemini.note_exchange, gemini.note_complaint
        arguments = tuple(os.fspath(argument) for argument in command)
        if problem := Bridge().wait(server.run(arguments, directory, stdin_lines, timeout, expected_status)):
            gemini.refusals.append(visible(scrub(problem)))
    return gemini
