"""From what the user names on the command line to sources."""

import re
from pathlib import Path
from typing import NamedTuple

from playground.core.sources import FILE_ENDINGS, Source, SourceKind
from playground.errors import InputError
from playground.host.files import about
from playground.host.places import expand_path, locate_sample
from playground.host.project import Project

_MODULE = re.compile(r"([^\W\d]\w*(?:\.[^\W\d]\w*)*)(?::([\w.]+))?")
_SCAFFOLDING = ("conftest.py", "setup.py")


class Wanted(NamedTuple):
    source: Source
    in_folder: bool = False  # then a file that will not load does not stop the others


def resolve(spec: str, project: Project) -> list[Wanted]:
    """A file, a folder or a module, with `:object` after a file or a module."""
    path, member = expand_path(spec), ""
    before, _, after = spec.rpartition(":")
    if before and not path.exists():
        path, member = expand_path(before), after
    path = locate_sample(path)
    is_tool_file = path.suffix.lower() in FILE_ENDINGS
    module = _MODULE.fullmatch(spec)
    # `shop.json` could be a module, but is far more often a file that is missing.
    if module and (member if path.is_dir() else not path.exists()):
        source = Source(SourceKind.MODULE, module[1], module[2] or "")
        if not is_tool_file or project.holds(source):
            return [Wanted(source)]
    with about(spec):
        path.stat()
        if path.is_dir() and member:
            return [Wanted(project.source_for(path / "__init__.py", member))]
        if path.is_dir():
            files = [each for each in sorted(path.iterdir()) if _may_hold_tools(each)]
            files = files or [each for each in [path / "__init__.py"] if each.is_file()]
            if not files:
                raise InputError("this folder has no Python, JSON or YAML files")
            return [Wanted(project.source_for(each), in_folder=True) for each in files]
        if not is_tool_file:
            raise InputError("tools come from .py, .json, .yaml or .yml files, a folder of them, or a module")
    return [Wanted(project.source_for(path, member))]


def _may_hold_tools(path: Path) -> bool:
    is_scaffolding = path.name.startswith(("_", ".", "test_")) or path.name in _SCAFFOLDING
    return path.is_file() and path.suffix.lower() in FILE_ENDINGS and not is_scaffolding
