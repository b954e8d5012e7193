"""`mcp.json` as editors write it. A session names only the file, so that its secrets stay in it."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.errors import InputError
from playground.host.commands import split_command
from playground.host.environment import read_environment
from playground.host.files import about
from playground.host.secrets import remember_argument_secrets, remember_if_secret

_HOLDERS = ("mcpServers", "servers", "context_servers")
_VARIABLE = re.compile(
    r"\$\{(?:(?P<scope>env|input):)?(?P<name>[\w.-]+|/)(?::-(?P<default>[^}]*))?\}"
    r"|\$\{(?P<editors>(?:config|command|extensionInstallFolder|workspaceFolder(?:Basename)?):[^}]+)\}"
    r"|\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*)"
)


@dataclass(frozen=True)
class ServerConfig:
    """How to reach one server. The repr leaves out whatever may hold a secret."""

    command: tuple[str, ...] = field(default=(), repr=False)
    url: str = field(default="", repr=False)
    transports: tuple[str, ...] = ("http", "sse")  # tried in this order, as the protocol advises
    env: dict[str, str] = field(default_factory=dict, repr=False)
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    folder: Path | None = None


def server_from_option(target: str) -> ServerConfig:
    """What `--mcp` takes: a command or a URL."""
    if target.startswith(("http://", "https://")):
        return ServerConfig(url=target)
    return ServerConfig(tuple(split_command(target)))


def server_entries(document: Json) -> JsonObject | None:
    """Each server's entry by its name, or None if the document is no MCP configuration."""
    for holder in (as_object(document), as_object(as_object(document).get("mcp"))):
        for key in _HOLDERS:
            if isinstance(holder.get(key), dict):
                return dict(holder[key])
    return None


def servers_switched_on(document: Json, notes: list[str]) -> list[str]:
    """The notes name the servers that gemini-cli's lists leave out, since nothing in their own entries says so."""
    settings = as_object(document)
    settings = settings | {f"mcp.{key}": value for key, value in as_object(settings.get("mcp")).items()}
    # Older releases of gemini-cli wrote the second name of each.
    allowing = "mcp.allowed" if "mcp.allowed" in settings else "allowMCPServers"
    excluding = "mcp.excluded" if "mcp.excluded" in settings else "excludeMCPServers"
    allowed, excluded = _names(settings, allowing), _names(settings, excluding)
    switched_on = []
    for name, entry in (server_entries(document) or {}).items():
        if name in excluded:
            notes.append(f"{name} is left out: it is in {excluding}")
        elif allowed and name not in allowed:
            notes.append(f"{name} is left out: it is not in {allowing}")
        elif as_object(entry).get("disabled") is not True and as_object(entry).get("enabled") is not False:
            switched_on.append(name)
    return switched_on


def lets_through(entry: Json, tool: str) -> bool:
    """As in gemini-cli, an empty includeTools lets nothing through, and `name(...)` there stands for the name."""
    fields = as_object(entry)
    if tool in (*_names(fields, "excludeTools"), *_names(fields, "disabledTools")):
        return False
    included = _names(fields, "includeTools")
    return fields.get("includeTools") is None or any(each == tool or each.startswith(f"{tool}(") for each in included)


def _names(fields: JsonObject, key: str) -> list[str]:
    if not isinstance(fields.get(key), list | None):
        raise InputError(f"{key} must be a list of names")
    return [*map(str, as_list(fields.get(key)))]


def server_from_entry(entry: Json, file: Path, variables: Mapping[str, str]) -> ServerConfig:
    entry = as_object(entry)
    for key in ("includeTools", "excludeTools", "disabledTools"):
        _names(entry, key)  # checked now, so that a mistake costs only this server
    # An editor keeps the file in a folder of its own, such as .vscode, and starts the server in the one above.
    workspace = file.parent.parent if file.parent.name.startswith(".") else file.parent
    built_in = _built_in_variables(file, workspace)

    def expanded(value: Json) -> str:
        text = value if isinstance(value, str) else str(value).lower()
        return _VARIABLE.sub(lambda match: _value_of(match, variables, built_in), text)

    def table(key: str) -> dict[str, str]:
        values = {name: expanded(value) for name, value in as_object(entry.get(key)).items() if value is not None}
        for name, value in values.items():
            remember_if_secret(name, value)
        return values

    if url := expanded(entry.get("url") or entry.get("httpUrl") or entry.get("serverUrl") or ""):
        if not url.startswith(("http://", "https://")):
            raise InputError("its url must begin with http:// or https://")
        remember_argument_secrets([url])
        kind = as_text(entry.get("type") or entry.get("transport")).lower()
        transports = ("sse",) if kind == "sse" else ("http",) if "http" in kind else ("http", "sse")
        return ServerConfig(url=url, transports=transports, headers=table("headers"))
    if not as_text(entry.get("command")).strip():
        raise InputError('it needs a "command" or a "url"')
    command, arguments = expanded(entry["command"]), [*map(expanded, as_list(entry.get("args")))]
    remember_argument_secrets(arguments)
    env = {}
    if env_file := entry.get("envFile"):
        with about("envFile"):
            env = read_environment(workspace / expanded(env_file)).from_file
    words = server_from_option(command).command if " " in command and not os.path.exists(command) else (command,)
    return ServerConfig((*words, *arguments), env=env | table("env"), folder=workspace / expanded(entry.get("cwd", "")))


def _built_in_variables(file: Path, workspace: Path) -> dict[str, str]:
    """Those of VS Code and of gemini-cli's extensions that need no open editor."""
    folder, name = str(workspace), workspace.name
    return {
        **dict.fromkeys(("workspaceFolder", f"workspaceFolder:{name}", "workspaceRoot", "cwd"), folder),
        **dict.fromkeys(
            ("workspaceFolderBasename", f"workspaceFolderBasename:{name}", "workspaceRootFolderName"), name
        ),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "userHome": str(Path.home()),
        "extensionPath": str(file.parent),
        "workspacePath": os.getcwd(),
    }


def _value_of(match: re.Match[str], variables: Mapping[str, str], built_in: Mapping[str, str]) -> str:
    name = match["name"] or match["editors"] or match["bare"]
    if name in built_in and not match["scope"] and not match["bare"]:
        return built_in[name]
    if match["editors"]:
        raise InputError(f"only an editor can fill in {match[0]}. Write the value, or use ${{env:NAME}}")
    if match["scope"] == "input":  # An editor would ask for it. Here it comes from the variable of that name.
        name = re.sub(r"\W", "_", name).upper()
    if name in variables:
        remember_if_secret(name, variables[name])
        return variables[name]
    if match["default"] is None and not match["bare"]:
        raise InputError(f"it needs the variable {name}. Put that in .env or in the environment")
    return match[0] if match["bare"] else match["default"]
