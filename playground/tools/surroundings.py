"""What a source's code runs with: an interpreter, variables and an import path.

The current folder may be a stranger's. Its virtual environment, its modules and its `.env` can all run code, so they
are used only for code that the user has named in that folder.
"""

import os
import shutil
import sys
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from playground.core.sources import Source, SourceKind
from playground.core.wording import names
from playground.errors import InputError
from playground.host.environment import Environment
from playground.host.places import expand_path
from playground.host.project import Project
from playground.host.secrets import KEY_VARIABLES, remember_environment_secrets
from playground.tools.mcp_config import server_from_option


class Surroundings(NamedTuple):
    python: str
    variables: dict[str, str]
    notes: list[str]  # on what was held back


def surroundings_of(source: Source, project: Project, environment: Environment, python: str) -> Surroundings:
    """`python` is the interpreter that the user chose, if any."""
    remember_environment_secrets(os.environ)
    if source.kind is SourceKind.SAMPLE:
        return Surroundings(choose_python(python, []), dict(os.environ), [])
    path = project.path_of(source)
    folders = [*reversed(project.import_roots)] if _is_in(project, source) else []
    folders += [path.parent, Project.around(path.parent).root] if path else []
    usable = environment if _may_use(environment, project, source) else environment.harmless_part()
    notes = []
    if held_back := sorted(environment.from_file.keys() - usable.from_file.keys() - {*os.environ, *KEY_VARIABLES}):
        file = os.path.relpath(environment.file or "")
        notes.append(
            f"it does not get {names(held_back)} from {file}, because you named no code in that folder. "
            f"If you trust the file, add --env-file {file}"
        )
    return Surroundings(choose_python(python, folders), usable.variables(), notes)


def import_roots_of(source: Source, project: Project) -> list[Path]:
    """Later ones come first on the import path. A file may lie in another project, or in one inside this."""
    path = project.path_of(source) if source.kind is SourceKind.FILE else None
    roots = project.import_roots if _is_in(project, source) else []
    return list(dict.fromkeys([*roots, *(Project.around(path.parent).import_roots if path else [])]))


def _is_in(project: Project, source: Source) -> bool:
    """Whether naming this source is naming code in the project."""
    match source.kind:
        case SourceKind.MODULE:
            return project.holds(source) or project.holds(source._replace(location=source.location.partition(".")[0]))
        case SourceKind.FILE:
            return Path(os.path.normpath(project.root / source.location)).is_relative_to(project.root)
        case SourceKind.MCP:
            words = server_from_option(source.location).command
            files = [Path(os.path.abspath(word)) for word in words if os.path.isfile(word) and _is_code(word)]
            modules = [Source(SourceKind.MODULE, name) for option, name in pairwise(words) if option == "-m"]
            return any(file.is_relative_to(project.root) for file in files) or any(map(project.holds, modules))
        case SourceKind.SAMPLE | SourceKind.SYSTEM | SourceKind.OBJECT:
            return False


def _is_code(file: str) -> bool:
    """As opposed to a data file that a server is told to read."""
    return file.endswith((".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".go", ".jar")) or os.access(file, os.X_OK)


def _may_use(environment: Environment, project: Project, source: Source) -> bool:
    if environment.file is None or environment.is_named:
        return True
    folder, path = environment.file.parent.resolve(), project.path_of(source)
    holds_the_source = path is not None and Path(os.path.normpath(path)).is_relative_to(folder)
    return holds_the_source or (folder.is_relative_to(project.root) and _is_in(project, source))


def _python_in(environment: Path) -> Path:
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def choose_python(chosen: str, folders: Iterable[Path]) -> str:
    """The one that the user named, else the active virtual environment or one in these folders, else ours."""
    if chosen:
        path = expand_path(chosen)
        if found := shutil.which(str(_python_in(path) if path.is_dir() else path)):
            return os.path.abspath(found)  # not resolved: the link is what makes it that environment
        raise InputError(f"{chosen} is not a Python interpreter. Give --python one, or a virtual environment.")
    candidates = [Path(active) for active in [os.environ.get("VIRTUAL_ENV")] if active]
    candidates += [folder / name for folder in folders for name in (".venv", "venv")]
    if os.environ.get("CONDA_DEFAULT_ENV", "base") != "base":
        candidates.append(Path(os.environ.get("CONDA_PREFIX", "")))
    return next((str(_python_in(each)) for each in candidates if _python_in(each).is_file()), sys.executable)
