"""The tools, MCP servers, commands and base URLs that this user has named or agreed to.

A session file only names these. Whether they may be used is recorded here, so it never travels with the file.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from playground.core.sources import Source, SourceKind
from playground.core.steps import Command, Tool
from playground.core.values import Json, JsonObject, as_object, as_text, canonical, sha256_hex
from playground.host.files import append_line, read_lines
from playground.host.places import data_folder
from playground.host.project import Project
from playground.host.secrets import scrub


class Trust:
    def __init__(self) -> None:
        self._file = data_folder() / "trusted.jsonl"
        self._pythons: dict[str, str] = {}
        with suppress(OSError):
            for record in map(as_object, read_lines(self._file)):
                self._pythons[as_text(record.get("source"))] = as_text(record.get("python"))

    def allows(self, source: str) -> bool:
        return source in self._pythons

    def python_for(self, source: str) -> str:
        """The interpreter that the user last chose for this file, if any."""
        return self._pythons.get(source, "")

    def grant(self, source: str, python: str = "") -> None:
        if self._pythons.get(source) != python:
            self._pythons[source] = python
            with suppress(OSError):  # then it holds for this run, and is asked for again
                append_line(self._file, {"source": source, "python": python})

    def grant_keys(self, keys: Iterable[str]) -> None:
        """Grant those of `keys` that are new. A source that is trusted already keeps its interpreter."""
        for key in keys:
            if not self.allows(key):
                self.grant(key)

    def grant_tools(self, tools: Iterable[Tool], project: Project) -> None:
        """Record `tools` as their trusted source gave them. Never pass tools that were read from a session file."""
        self.grant_keys(key for tool in tools for key in build_tool_keys(tool, project))


def build_tool_keys(tool: Tool, project: Project) -> list[str]:
    """Return the keys that exporting `tool` as code needs, or none if an export cannot call it.

    Trust in its source is not enough: an export imports the addresses in `tool.usage` without loading the source, and
    runs a read-only tool even offline.
    """
    source = Source.parse(tool.source)
    if not tool.function or not (source.is_python or source.kind is SourceKind.MCP):
        return []
    source_key = project.trust_key(source)
    usage = get_default_usage(tool) if tool.usage is None else tool.usage
    code_key = _build_key("tool", source_key, tool.function, usage) if source.is_python else source_key
    return [code_key, build_read_only_key(tool, project)] if tool.read_only else [code_key]


def build_read_only_key(tool: Tool, project: Project) -> str:
    return _build_key("read-only", project.trust_key(Source.parse(tool.source)), tool.function)


def get_default_usage(tool: Tool) -> JsonObject:
    """Return the `usage` of a plain function in its source's own module."""
    return {"address": ["", tool.function], "defined": ["", tool.function]}


def build_command_key(command: Command, directory: Path) -> str:
    return _build_key("command", os.path.realpath(directory), list(command.words), command.has_own_input)


def build_input_key(command: Command, directory: Path, line: str) -> str:
    return _build_key("input", build_command_key(command, directory), line)


def _build_key(kind: str, *values: Json) -> str:
    """`values` are redacted first, as they are in a session file."""
    return f"{kind} {sha256_hex(scrub(canonical(values)).encode())}"
