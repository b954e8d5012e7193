"""Supplying a placeholder for a key that a module needs at import, for the commands that call no tool."""

from __future__ import annotations

import linecache
import os
import re
import traceback

from .load_modes import PLACEHOLDER_KEY_VARIABLE
from .project_modules import is_project_file

_KEY_IN_MESSAGE = re.compile(r"\b(?:[A-Z][A-Z0-9_]*_(?:KEY|TOKEN|SECRET)|(?:[a-z0-9]+_)+api_key)\b")
_KEY_IN_SOURCE = re.compile(r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](\w*(?:KEY|TOKEN|SECRET))["']""")


def set_placeholder_keys(error: BaseException) -> list[str]:
    """Set the unset key variables that may have caused `error`, and return their names.

    They are those in the error's message, or else those that the project's files in its traceback read.
    """
    placeholder = os.environ.get(PLACEHOLDER_KEY_VARIABLE)
    if not placeholder or isinstance(error, (ImportError, SyntaxError)):
        return []
    files = {frame.filename for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)}
    source = "".join(line for file in files for line in linecache.getlines(file))
    for candidates in ([name.upper() for name in _KEY_IN_MESSAGE.findall(str(error))], _KEY_IN_SOURCE.findall(source)):
        if missing_names := sorted({name for name in candidates if not os.environ.get(name)}):
            os.environ.update(dict.fromkeys(missing_names, placeholder))
            return missing_names
    return []
