"""Defaults: the user's from config.toml, and the project's from [tool.playground] in pyproject.toml."""

import json
import os
from copy import replace
from pathlib import Path
lazy import tomllib

from msgspec import Struct, field

from playground.core.phases import read_phases
from playground.core.records import Record, decode
from playground.core.settings import Settings
from playground.core.values import JsonObject, as_object, as_text
from playground.errors import InputError
from playground.host.files import about, read_text
from playground.host.places import config_file
lazy from playground.dialects.extra_fields import parse_assignment

# What a project's table may name only with the user's consent, since the project may be someone else's.
_NEEDS_CONSENT = ("tools", "mcp", "python", "base_url", "system_file", "env_file", "bind")
_SPELLINGS = {"allow": "allowed", "set": "extra", "builtin": "builtins"}
_LISTS = ("tools", "mcp", "allowed", "builtins", "breakpoints", "bind")


class Config(Record, frozen=True):
    settings: JsonObject = field(name="settings", default_factory=dict)
    tools: tuple[str, ...] = field(name="tools", default=())
    mcp: tuple[str, ...] = field(name="mcp", default=())
    bind: tuple[str, ...] = field(name="bind", default=())
    python: str = field(name="python", default="")
    system_file: str = field(name="system_file", default="")
    env_file: str = field(name="env_file", default="")
    offline: bool = field(name="offline", default=False)
    vertex: bool = field(name="vertex", default=False)
    base_url: str = field(name="base_url", default="")
    project: str = field(name="project", default="")
    location: str = field(name="location", default="")
    theme: str = field(name="theme", default="")
    keys: JsonObject = field(name="keys", default_factory=dict)


class Defaults(Struct, frozen=True):
    config: Config
    from_project: frozenset[str] = frozenset()  # the keys that need consent and that the project's table set


def read_defaults(root: Path) -> Defaults:
    mine = _read(config_file(), ())
    table = _read(root / "pyproject.toml", ("tool", "playground"))
    theirs = _from_root(table, root)
    if theirs.keys() & {"tools", "mcp"}:
        mine |= {"tools": (), "mcp": ()}
    if "system" in theirs:
        mine.pop("system_file", None)
    tables = {key: as_object(mine.get(key)) | theirs[key] for key in ("extra", "keys") if key in theirs}
    return Defaults(_as_config(mine | theirs | tables), frozenset(table).intersection(_NEEDS_CONSENT))


def _read(path: Path, table: tuple[str, ...]) -> JsonObject:
    # A project that never mentions us is not parsed: that saves time, and its mistakes are not ours to report.
    if not path.is_file() or (table and b"playground" not in path.read_bytes()):
        return {}
    with about(f"{os.path.relpath(path)}, [{'.'.join(table)}]" if table else path):
        try:
            written = tomllib.loads(read_text(path))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f"not valid TOML: {error}") from None
        for key in table:
            written = as_object(written.get(key))
        values = respelled(written)
        if isinstance(values.get("bind"), dict):
            values["bind"] = [
                f"{name}={each if isinstance(each, str) else json.dumps(each, default=str)}"
                for name, each in values["bind"].items()
            ]
        Settings().changed(_as_config(values).settings)
    return values


def respelled(written: JsonObject) -> JsonObject:
    """Settings as a session stores them, from the forms that a config, a suite or a keyword may give them in.

    A key may be spelled as its option is, and a list of one as its item.
    """
    values = {_SPELLINGS.get(key, key.replace("-", "_")): value for key, value in written.items()}
    values |= {key: [values[key]] for key in (*_LISTS, "extra") if isinstance(values.get(key), str)}
    values |= {key: [] for key in _LISTS if key in values and values[key] is None}
    if isinstance(values.get("phase"), list | dict) or "=" in as_text(values.get("phase")):  # spelled as the option
        values["phases"] = values.pop("phase")
    if values.get("phases") is not None:
        values["phases"] = read_phases(values["phases"])
    if type(values.get("thinking")) is int:
        values["thinking"] = str(values["thinking"])
    if isinstance(values.get("extra"), list):
        values["extra"] = dict(parse_assignment(str(each)) for each in values["extra"])
    return values


def _as_config(values: JsonObject) -> Config:
    ours = set(Config.__struct_encode_fields__) - {"settings"}
    config = decode(Config, {key: value for key, value in values.items() if key in ours})
    return replace(config, settings={key: value for key, value in values.items() if key not in ours})


def _from_root(table: JsonObject, root: Path) -> JsonObject:
    """The table's paths count from the project's root, wherever playground is started."""

    def located(name: str) -> str:
        return str(root / name) if name and (root / name.partition(":")[0]).exists() else name

    paths: JsonObject = {key: located(table[key]) for key in ("python", "system_file", "env_file") if key in table}
    if "tools" in table:
        paths["tools"] = [*map(located, table["tools"])]
    return table | paths
