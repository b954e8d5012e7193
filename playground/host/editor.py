"""Opening a file at a line in the user's editor."""

import os
import shutil
import subprocess
from pathlib import Path

from playground.errors import InputError
from playground.host.commands import split_command

_WITH_GOTO = ("code", "code-insiders", "codium", "cursor", "windsurf")
_WITH_COLON = ("subl", "zed", "hx", "helix")
_WITH_LINE_OPTION = ("pycharm", "idea", "charm", "kate", "mate")


def editor_command(file: Path, line: int) -> list[str]:
    chosen = os.environ.get("VISUAL") or os.environ.get("EDITOR") or next(filter(shutil.which, ("nano", "vi")), "")
    command = [chosen] if os.path.isfile(chosen) else split_command(chosen)
    if not command:
        raise InputError(f"Set $VISUAL or $EDITOR to your editor. The source is at {file}:{line}.")
    name = Path(command[0]).stem.lower()
    if name in _WITH_GOTO:
        return [*command, "--goto", f"{file}:{line}"]
    if name in _WITH_COLON:
        return [*command, f"{file}:{line}"]
    if name in _WITH_LINE_OPTION:
        return [*command, "--line", str(line), str(file)]
    return [*command, f"+{line}", str(file)]


def open_in_editor(file: Path, line: int) -> None:
    command = editor_command(file, line)
    try:
        subprocess.run(command, check=False)
    except OSError as error:
        raise InputError(f"{command[0]} cannot be started: {error.strerror}. Check $VISUAL and $EDITOR.") from None
