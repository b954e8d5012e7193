"""Secrets in the command or URL of an MCP server that `--mcp` names.

Such a target becomes the source of its tools, which sessions, reports and exports all quote. So each secret in it is
replaced by a reference, `${env:NAME}`, and its value stays in this process. A later run reads it from that variable.
"""

import os
import re
import shlex
from collections.abc import Mapping
from itertools import count
from pathlib import Path
lazy from urllib.parse import urlsplit

from playground.errors import InputError
from playground.host.commands import split_command
from playground.host.secrets import remember, replace_argument_secrets

VARIABLE_REFERENCE = re.compile(r"\$\{env:(\w+)\}")
_values: dict[str, str] = {}  # by variable name


def hide_secrets(target: str) -> str:
    """Return `target`, a command or a URL, with a variable reference in place of each secret."""
    is_url = target.startswith(("http://", "https://"))
    arguments = (target,) if is_url else tuple(split_command(target))
    server_name = _get_server_name(arguments)
    replaced = replace_argument_secrets(
        arguments, lambda name, secret: f"${{env:{_assign_variable(server_name, name, secret)}}}"
    )
    if replaced == arguments:
        return target
    return replaced[0] if is_url else " ".join(map(_quote_argument, replaced))


def expand_secrets(text: str, variables: Mapping[str, str]) -> str:
    """Return `text` with each variable reference replaced by its value, from this process or from `variables`."""

    def get_value(match: re.Match[str]) -> str:
        if not (value := _values.get(match[1]) or variables.get(match[1])):
            raise InputError(f"its secret is not saved with the session. Set the variable {match[1]} to it")
        remember(value)
        return value

    return VARIABLE_REFERENCE.sub(get_value, text)


def _get_server_name(arguments: tuple[str, ...]) -> str:
    """Return a host or a program name, so that one server's variable is never sent to another."""
    if url := next((argument for argument in arguments if argument.startswith(("http://", "https://"))), ""):
        try:
            return (urlsplit(url).hostname or "").removeprefix("mcp.")
        except ValueError as error:
            raise InputError(f"the MCP server's URL is invalid: {error}") from None
    plain_arguments = replace_argument_secrets(arguments, lambda name, secret: "=")
    programs = (argument for argument in plain_arguments if re.fullmatch(r"[^-=][^=]*[./-][^=]*", argument))
    return Path(next(programs, arguments[0] if arguments else "")).stem.removeprefix("mcp-")


def _assign_variable(server_name: str, secret_name: str, secret: str) -> str:
    """Return the name of the variable for `secret`: one that already holds it, or else a new one."""
    if re.fullmatch(r"[A-Z][A-Z\d_]*", secret_name):  # as in `env TOKEN=… server`
        base_name = secret_name
    else:
        exported_names = (name for name, value in os.environ.items() if value == secret and name.isidentifier())
        new_name = re.sub(r"[^A-Z\d]+", "_", f"MCP_{server_name}_{secret_name or 'TOKEN'}".upper())
        base_name = next(exported_names, new_name)
    candidates = (f"{base_name}_{number}" if number > 1 else base_name for number in count(1))
    name = next(name for name in candidates if _values.get(name, os.environ.get(name, secret)) == secret)
    _values[name] = secret
    return name


def _quote_argument(argument: str) -> str:
    without_references = VARIABLE_REFERENCE.sub("x", argument)
    return argument if shlex.quote(without_references) == without_references else shlex.quote(argument)
