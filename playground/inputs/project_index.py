"""Resolving imports and data paths to a project's files, and parsing each of those once."""

import ast
import json
import os
import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from playground.core.sources import DATA_ENDINGS
from playground.core.values import Json
from playground.doctor.evidence import LINES_PER_FILE
from playground.doctor.program import INVALID_FILE, path_of
from playground.doctor.shown_values import Fields, Items, Unknown
from playground.errors import InputError
from playground.host.files import is_json, json_as_yaml, parse_data, read_text
from playground.host.project import Project
from playground.host.secrets import without_keys
from playground.host.source_files import source_files
from playground.inputs.relevance import LARGE_FILE_LENGTH, find_relevant_lines, may_declare_tools
from playground.inputs.source import ENDINGS, Language, parse
from playground.inputs.source.file_paths import WILDCARD
from playground.inputs.source.project_files import Module, ProjectFiles
lazy from playground.host.yaml_data import lines_of

_MAX_MODULE_LENGTH = 100_000  # of those that are followed. A larger one is still read on its own
_SMALL_MODULE_LENGTH = 3_000  # such a module is always followed, since it may only re-export
_MAX_DATA_LENGTH = 1_000_000
_MAX_LOCATED_DATA_LENGTH = 200_000  # the YAML parser, which gives the lines, is too slow for a larger file
_MAY_HOLD_DECLARATION = re.compile(r"""\b(?:name|properties|tools)["']? *:""")
_MAX_HELPER_LINES = 15  # a function of this length is followed wherever it is called
_MAY_BE_USED_IN_REQUEST = re.compile(  # matched against lowercase text
    r"tool|declaration|parameters|properties|function_?(?:call|response)|generate_?content|parts|gemini|\.json|\.ya?ml"
)


class ProjectIndex:
    def __init__(self, root: Path, files: Collection[Path] | None = None) -> None:
        """`files` are the modules that may be followed. Without them, any module under `root` may be."""
        self.root = os.path.abspath(root)
        self._paths = None if files is None else {*map(os.path.abspath, files)}
        self.names: list[str] = []  # of the files that were followed, in the order of their line offsets
        self.paths: list[str] = []
        self.relevant_lines: list[list[int] | None] = []
        self.ignored: dict[str, set[int]] = {}
        self.resolve_module = cache(self._resolve_module)
        self.parse_module = cache(self._parse_module)
        self.parse_data = cache(self._parse_data)
        self.find_json_error = cache(self._find_json_error)

    @classmethod
    def from_file(cls, file: Path) -> ProjectIndex:
        """Return the index of the file's project, which includes the packages that contain the file."""
        root = Project.around(file.parent).root
        while (root / "__init__.py").is_file() and root != root.parent:
            root = root.parent
        is_installed = root.name.endswith("-packages")
        if is_installed:  # its neighbours are other libraries
            root /= file.resolve().relative_to(root).parts[0]
        return cls(Path.cwd() if root.is_relative_to(Path.cwd()) and not is_installed else root)

    def get_name(self, file: Path | str) -> str:
        """Return the path from the working directory, as editors and CI expect, unless the project lies outside it."""
        is_inside = Path(self.root).is_relative_to(Path.cwd()) or Path.cwd().is_relative_to(self.root)
        return Path(os.path.relpath(file, "." if is_inside else self.root)).as_posix()

    def _register(self, path: str, text: str) -> int:
        """Return the offset that is added to the file's line numbers, so that a line also identifies its file."""
        self.names.append(self.get_name(path))
        self.paths.append(path)
        self.relevant_lines.append(find_relevant_lines(text))
        return len(self.names) * LINES_PER_FILE

    def _resolve_module(self, directory: str, language: Language, name: str) -> str:
        list_paths = self._list_script_paths if language is Language.SCRIPT else self._list_python_paths
        return next(filter(self._is_module, list_paths(directory, name)), "")

    def _is_module(self, path: str) -> bool:
        if self._paths is not None:
            return path in self._paths
        return path.startswith(self.root + os.sep) and os.path.isfile(path)

    def _list_script_paths(self, directory: str, name: str) -> Iterator[str]:
        # `@/` and `~/` are the usual aliases for the root of a package.
        if not name.startswith((".", "@/", "~/")):
            return
        for base in [directory] if name.startswith(".") else self._list_import_roots(directory):
            path = os.path.normpath(os.path.join(base, name.lstrip("@~").removeprefix("/")))
            stems = (path, os.path.splitext(path)[0], os.path.join(path, "index"))
            yield from (stem + suffix for stem in stems for suffix in ENDINGS if suffix != ".py")

    def _list_python_paths(self, directory: str, name: str) -> Iterator[str]:
        level, path = len(name) - len(name.lstrip(".")), name.lstrip(".").replace(".", os.sep)
        if level:
            bases = [os.path.join(directory, *[".."] * (level - 1))]
        else:
            bases = [directory, *self._list_import_roots(directory), os.path.dirname(self.root)]
        for stem in (os.path.normpath(os.path.join(base, path)) for base in bases):
            yield from (os.path.join(stem, "__init__.py"), f"{stem}.py")

    def _list_ancestors(self, directory: str) -> list[str]:
        ancestors = (Path(directory), *Path(directory).parents)
        return [str(ancestor) for ancestor in ancestors if ancestor.is_relative_to(self.root)]

    def _list_import_roots(self, directory: str) -> list[str]:
        """A repository may hold several projects, so any ancestor that is not a Python package may be a root."""
        ancestors = self._list_ancestors(directory)
        roots = [path for path in ancestors if path == self.root or not self._is_module(f"{path}{os.sep}__init__.py")]
        return [path for root in roots for path in (root, os.path.join(root, "src"))]

    def _parse_module(self, path: str, is_indirect: bool) -> Module | None:
        """`is_indirect` says that a followed module or a large file imports it. Then only declarations count."""
        try:
            text = read_text(Path(path))
        except InputError, OSError:  # the directory's scan names it
            return None
        if len(text) > _MAX_MODULE_LENGTH:
            return None
        if len(text) > _SMALL_MODULE_LENGTH and not (_is_package_index(path) or may_declare_tools(text)):
            is_used = (
                find_relevant_lines(text)
                if len(text) > LARGE_FILE_LENGTH
                else _MAY_BE_USED_IN_REQUEST.search(text.lower())
            )
            if is_indirect or not is_used:
                return None
        if is_indirect:
            return self.parse_module(path, False)
        statements = parse(without_keys(text)[0], ENDINGS[Path(path).suffix])[0]
        offset = self._register(path, text)
        for node in {node for statement in statements for node in ast.walk(statement)}:
            if "lineno" in vars(node):
                vars(node)["lineno"] += offset
        return Module(path, statements)

    def resolve_data(self, path: str, directory: str) -> str:
        """Return the file that `path` most likely means: the nearest to `directory`, or else the only match."""
        tail = path.rpartition(f"{WILDCARD}/")[2]
        if WILDCARD in tail:
            return ""
        bases = (*self._list_ancestors(directory), os.getcwd(), os.path.join(self.root, "src"))
        candidates = (os.path.normpath(os.path.join(base, tail.removeprefix("@/"))) for base in bases)
        if nearest := next(filter(os.path.isfile, candidates), ""):
            return nearest
        matches = [file for file in self._data_files if file.endswith(os.sep + tail)] if tail != path else []
        return matches[0] if len(matches) == 1 else ""

    @cached_property
    def _data_files(self) -> list[str]:
        with suppress(InputError):
            return [*map(str, source_files(Path(self.root), DATA_ENDINGS))]
        return []

    def _find_json_error(self, path: str) -> str:
        """Return why a strict JSON parser rejects the file, or an empty string."""
        with suppress(InputError, OSError, RecursionError, ValueError):
            try:
                json.loads(read_text(Path(path)))
            except json.JSONDecodeError as error:
                position = f"line {error.lineno}, column {error.colno}"
                return f"{self.get_name(path)} is not valid JSON at {position} ({error.msg})"
        return ""

    def _parse_data(self, path: str) -> tuple[Json, dict[tuple[str | int, ...], int]] | None:
        """Return the file's value and the line of each member, unless it is invalid or cannot hold a declaration."""
        with suppress(InputError, OSError):
            text = read_text(Path(path))
            if len(text) <= _MAX_DATA_LENGTH and _MAY_HOLD_DECLARATION.search(text):
                text = without_keys(text)[0]
                value, offset = parse_data(text, Path(path)), self._register(path, "")
                lines: dict[tuple[str | int, ...], int] = {(): 1}
                if len(text) <= _MAX_LOCATED_DATA_LENGTH:
                    lines |= lines_of(json_as_yaml(text) if is_json(Path(path)) else text)
                return value, {keys: line + offset for keys, line in lines.items()}
        return None


class FileInProject(ProjectFiles):
    def __init__(
        self, index: ProjectIndex, file: Path, language: Language, relevant_lines: list[int] | None = None
    ) -> None:
        """Without `relevant_lines`, every function of `file` is followed."""
        self._index, self._language = index, language
        self.main_path, self._relevant_lines = os.path.abspath(file), relevant_lines

    def _get_path(self, line: int) -> str:
        return self._index.paths[line // LINES_PER_FILE - 1] if line >= LINES_PER_FILE else self.main_path

    def find_module(self, name: str, line: int) -> Module | None:
        importer = self._get_path(line)
        path = self._index.resolve_module(os.path.dirname(importer), self._language, name)
        if path in ("", self.main_path):
            return None
        is_direct = (importer == self.main_path and not self.is_large(line)) or _is_package_index(importer)
        return self._index.parse_module(path, not is_direct)

    def load_data(self, path: str, line: int, *, is_strict_json: bool) -> Any:
        file = self._index.resolve_data(path, os.path.dirname(self._get_path(line)))
        unread = super().load_data(path, line, is_strict_json=is_strict_json)
        if file and is_strict_json and (reason := self._index.find_json_error(file)):
            origin = Fields(line, INVALID_FILE)
            origin.put("reason", reason, line)
            return Unknown(path_of(unread), origin=origin)
        if parsed := file and self._index.parse_data(file):
            value, lines = parsed
            return _attach_lines(value, (), lines, lines[()])
        return unread

    def _get_relevant_lines(self, line: int) -> list[int] | None:
        file_number = line // LINES_PER_FILE
        return self._index.relevant_lines[file_number - 1] if file_number else self._relevant_lines

    def is_package_index(self) -> bool:
        return _is_package_index(self.main_path)

    def is_large(self, line: int) -> bool:
        return self._get_relevant_lines(line) is not None

    def is_relevant(self, function: ast.FunctionDef | ast.AsyncFunctionDef, is_called: bool) -> bool:
        lines, first_line = self._get_relevant_lines(function.lineno), function.lineno % LINES_PER_FILE
        last_line = function.end_lineno or first_line
        is_helper = (is_called or function.name == "__init__") and last_line - first_line <= _MAX_HELPER_LINES
        if lines is None or is_helper:
            return True
        index = bisect_left(lines, first_line)
        return index < len(lines) and lines[index] <= last_line


def _is_package_index(path: str) -> bool:
    return Path(path).stem in ("__init__", "index")


def _attach_lines(value: Json, keys: tuple[str | int, ...], lines: dict[Any, int], outer_line: int) -> Any:
    line = lines.get(keys, outer_line)
    if isinstance(value, list):
        return Items(line, (_attach_lines(item, (*keys, index), lines, line) for index, item in enumerate(value)))
    if not isinstance(value, dict):
        return value
    fields = Fields(line)
    for key, member in value.items():
        fields.put(key, _attach_lines(member, (*keys, key), lines, line), lines.get((*keys, key), line))
    return fields
