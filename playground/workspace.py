"""From options, the config files and the project's `.env` to the way in which a session starts."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from playground.apis import APIS, DEFAULT_API
from playground.backends.connection import Connection, connect, local_settings
from playground.core.kinds import Service
from playground.core.session import last_answer
from playground.core.settings import Settings
from playground.core.values import JsonObject
from playground.errors import InputError
from playground.host.config import read_defaults
from playground.host.environment import Environment, find_environment
from playground.host.files import read_attachment
from playground.host.places import expand_path
from playground.host.project import Project
from playground.host.secrets import public_url
from playground.host.trust import Trust
from playground.launch import Launch
from playground.store.session_files import Opened
from playground.tools.bound_secrets import public_text
from playground.tools.bound_values import parse_bindings
from playground.tools.specs import resolve
lazy from playground.dialects import dialect_of
lazy from playground.dialects.extra_fields import checked_fields

_DEFAULTED = {"tools", "mcp", "python", "system_file", "env_file", "base_url", "bind"}


class Workspace:
    def __init__(
        self, options: dict[str, Any], ask: Callable[[str], None], opened: Opened | None = None, has_tools: bool = False
    ) -> None:
        """`ask` raises unless the user agrees. A session that is `opened` keeps its own tools and settings."""
        self.project = opened.project if opened else Project.around()
        self._opened, self._given = (
            opened,
            {name: value for name, value in options.items() if value not in (None, (), [])},
        )
        self._given_bindings = self._given.pop("bind", ())  # they add to those of the config
        defaults = read_defaults(self.project.root)
        self.config = defaults.config
        used = _DEFAULTED - self._given.keys()
        if opened or has_tools or self._given.keys() & {"tools", "mcp"}:
            used -= {"tools", "mcp"}
        if opened:
            used -= {"bind"}
        if opened or "system" in self._given:
            used -= {"system_file"}
        if options.get("offline"):
            used -= {"base_url"}
        self._options = self._given | {key: getattr(self.config, key) for key in used}
        if project_keys := sorted(used & defaults.from_project):
            self._ask_about(project_keys, ask)

    def __getitem__(self, name: str) -> Any:
        """An option's value, or else that of the config."""
        return self._options.get(name) or ""

    @property
    def _api(self) -> str:
        before = self._opened.session.state.settings.api if self._opened else self.config.settings.get("api")
        return str(self["api"] or before or DEFAULT_API)

    @cached_property
    def settings(self) -> JsonObject:
        """The settings that the options give."""
        settings = {key: value for key, value in self._given.items() if key in Settings().as_changes()}
        if "phases" in settings:
            settings.setdefault("phase", "")  # the first, whichever an opened session was in
        if settings.pop("local", False):
            if clash := next((key for key in ("offline", "vertex", "base_url", "key_env") if self._given.get(key)), ""):
                raise InputError(
                    f"--local cannot go with --{clash.replace('_', '-')}. Set OLLAMA_HOST to name a server."
                )
            settings = local_settings(self["model"]) | settings
        return settings | {"follow_source": False} if self["recorded"] else settings

    @cached_property
    def environment(self) -> Environment:
        folders = [*reversed(self.project.import_roots)]
        with suppress(InputError):  # ADK keeps the file beside the agent
            paths = (
                self.project.path_of(each.source) for spec in self["tools"] for each in resolve(spec, self.project)
            )
            folders += [folder for path in paths if path for folder in (path.parent, Project.around(path.parent).root)]
        return find_environment(expand_path(self["env_file"]) if self["env_file"] else None, folders)

    def connection(self) -> Connection:
        """The latest reply of an opened session may suggest a backend, but never a URL that the user has not named."""
        trust, config = Trust(), self.config
        is_chosen = self["vertex"] or self["project"] or self["local"] or "base_url" in self._given
        wanted: dict[str, Any] = {
            "offline": bool(self["offline"] or (config.offline and not is_chosen)),
            "vertex": bool(self["vertex"] or config.vertex),
            "base_url": self["base_url"],
            "project": self["project"] or config.project,
            "location": self["location"] or config.location,
            "local": bool(self["local"]),
            "key_env": self["key_env"],
            "needs_key": self._api == DEFAULT_API or dialect_of(self._api).call_sdk is not None,
            "env": self.environment,
        }
        connection = connect(**wanted)
        if self["base_url"]:
            trust.grant(public_url(connection.base_url))
        last = last_answer(self._opened.session.tip) if self._opened else None
        if last is None or is_chosen or self["live"]:
            return connection
        wanted["offline"] |= last.backend is Service.OFFLINE
        wanted["vertex"] |= last.backend is Service.VERTEX
        wanted["local"] |= last.backend is Service.LOCAL
        if trust.allows(last.base_url) and not connection.base_url:
            wanted["base_url"] = last.base_url
        with suppress(InputError):
            return connect(**wanted)
        return connection

    def launch(self, connects: bool = True) -> Launch:
        """A command that sends nothing need not have a connection that works."""
        if "system" in self._given and "system_file" in self._given:
            raise InputError("give --system or --system-file, not both")
        settings, defaults, notes = self.settings, {} if self._opened else dict(self.config.settings), []
        before = self._opened.session.state.settings if self._opened else Settings()
        api = before.changed(defaults | settings).api
        for layer in (each for each in (defaults, settings) if each.get("extra")):
            layer["extra"], warnings = checked_fields(api, layer["extra"])
            notes += warnings
        launch = Launch(
            self.connection() if connects else Connection(),
            settings,
            tuple(self["tools"]),
            tuple(self["mcp"]),
            self["python"],
            dict(self["fake"]),
            tuple(map(read_attachment, self["attach"])),
            defaults,
            self["system_file"],
            self.project,
            self.environment,
            tuple(notes),
            parse_bindings([*self["bind"], *self._given_bindings]),
            bool(self["yes"]),
            tuple(self["execute_tool"]),
        )
        if not self._opened and connects:
            _check_together(launch)
        return launch

    def _ask_about(self, keys: Iterable[str], ask: Callable[[str], None]) -> None:
        """The project may be a stranger's, so what its table names is asked about once."""
        trust, root = Trust(), self.project.root
        shown = {"bind": [f"{name}={public_text(name, text)}" for name, text in parse_bindings(self["bind"]).items()]}
        items = [
            f"{key} = {public_url(each) if key == 'base_url' else each.removeprefix(f'{root}{os.sep}')}"
            for key in keys
            for each in ([self[key]] if isinstance(self[key], str) else shown.get(key, self[key]))
            if each
        ]
        if unknown := [item for item in items if not trust.allows(f"{root}: {item}")]:
            listed = "".join(f"\n  {item}" for item in unknown)
            ask(f"[tool.playground] in {root / 'pyproject.toml'} names what would run as you, or get your key:{listed}")
            for item in unknown:
                trust.grant(f"{root}: {item}")


def _check_together(launch: Launch) -> None:
    settings = Settings().changed(launch.settings_over(Settings()))
    if "mode" in launch.settings or not launch.tools:  # otherwise an agent may yet set the mode
        launch.check_allowed(settings)
    if settings.builtins and not dialect_of(settings.api).call_sdk:
        raise InputError("--builtin needs one of Gemini's own APIs. Chat completions have no built-in tools.")
    if settings.stateful and not dialect_of(settings.api).previous_key:
        raise InputError(f"--stateful needs --api {' or '.join(api for api in APIS if dialect_of(api).previous_key)}.")
