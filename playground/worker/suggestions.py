"""Commands that a note suggests. Each must work when it is pasted into a shell in the current folder."""

from __future__ import annotations

import linecache
import os
import re
import shlex
import sys
import types


def proxy_command(module: types.ModuleType | None, file: str | None) -> str:
    """The command that runs this script through the proxy."""
    return shlex.join(["playground", "proxy", "--", _shortest(sys.executable), *_as_program(module, file)])


def command_that_shows(module: types.ModuleType | None, needs_state: bool) -> str:
    """The command that shows what the module's program really sends. `adk run` would start it with no state."""
    file = getattr(module, "__file__", None) or ""
    if re.search(r"""^if\b.*['"]__main__['"]""", "".join(linecache.getlines(file)), re.MULTILINE):
        return proxy_command(module, file)
    adk = os.path.join(os.path.dirname(sys.executable), "adk")
    variables = getattr(module, "__dict__", {})  # getattr on the module would run a lazy import
    has_agent = "root_agent" in variables or "root_agent" in getattr(variables.get("agent"), "__dict__", {})
    if has_agent and not needs_state and os.path.basename(file) in ("agent.py", "__init__.py") and os.path.isfile(adk):
        return shlex.join(["playground", "proxy", "--", _shortest(adk), "run", _shortest(os.path.dirname(file))])
    return "playground proxy"  # which says how to point any program at it


def _as_program(module: types.ModuleType | None, file: str | None) -> list[str]:
    """A module of a package may import its neighbours, which works only with -m."""
    if module and module.__package__ and os.path.exists(module.__name__.partition(".")[0]):
        return ["-m", module.__name__]
    return [_shortest(file or "")]


def _shortest(path: str) -> str:
    relative = os.path.relpath(path) if path else ""
    return path if relative.startswith("..") else relative
