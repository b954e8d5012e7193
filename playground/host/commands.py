"""A command line as the user typed it, split into words."""

import os
import re
import shlex

from playground.errors import InputError

_WINDOWS_PATH = re.compile(r"""(?:^|[\s"'=])(?:[A-Za-z]:|\.\.?|\\)\\\w""")


def split_command(text: str) -> list[str]:
    """Quotes group words. A backslash escapes, except on Windows and in a command that has a Windows path."""
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if os.name == "nt" or _WINDOWS_PATH.search(text):
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"the command cannot be split into words: {error}") from None
