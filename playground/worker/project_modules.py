"""Importing the user's code, and keeping track of the project's files so that they can be imported afresh."""

from __future__ import annotations

import contextlib
import importlib
import importlib.machinery
import importlib.util
import linecache
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .gate import Stop, gate

_OURS = os.path.dirname(os.path.abspath(__file__))
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
# A project often keeps its instruction in one of these, and reads it while it is imported.
_TEXT_FILES = (".md", ".txt", ".j2", ".jinja", ".jinja2", ".prompt", ".yaml", ".yml", ".toml")


def is_project_file(path: str) -> bool:
    """Anything that is not installed, so an editable package beside the project counts too."""
    installed = "site-packages" in path or "dist-packages" in path or path.startswith((_STANDARD_LIBRARY, _OURS))
    return not installed and not path.startswith("<")


def describe_import_error(error: BaseException) -> str:
    """Return the error's type and message, after the project's file and line that raised it, if there is one."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if is_project_file(frame.filename)]
    file, line, message = (frames[-1].filename, frames[-1].lineno, str(error)) if frames else ("", 0, str(error))
    if isinstance(error, SyntaxError) and error.filename:
        file, line, message = error.filename, error.lineno, error.msg
    location = f"{os.path.relpath(file)}, line {line}: " if file else ""
    return f"{location}{type(error).__name__}: {' '.join(message.split())[:400]}"


class Tracker:
    """An import hook that notes each project file as it is read."""

    def __init__(self) -> None:
        self.pinned: dict[str, str] = {}  # text to use in place of a file's: its last good version
        self.importing = False
        self._unreported: dict[str, dict[str, Any]] = {}
        self._modules: set[str] = set()

    def install(self) -> None:
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    @contextlib.contextmanager
    def track_imports(self) -> Iterator[None]:
        """Treat an import that runs after the named module has loaded as a part of that load."""
        was_importing, self.importing = self.importing, True
        try:
            yield
        finally:
            self.importing = was_importing

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        finders = [finder for finder in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        if spec and type(spec.loader) is importlib.machinery.SourceFileLoader and is_project_file(spec.origin or "<"):
            spec.loader = _Loader(name, spec.origin or "")
        elif spec and spec.loader is None and all(map(is_project_file, spec.submodule_search_locations or ())):
            self._modules.add(name)  # a package with no __init__.py, which holds its old submodules
        return spec

    def read_module(self, name: str, path: str) -> str:
        self._modules.add(name)
        if path in self.pinned:
            return self.pinned[path]
        record = self._note(path)
        text = record["text"] = importlib.util.decode_source(Path(path).read_bytes())
        return text

    def report(self) -> dict[str, dict[str, Any]]:
        """The files read since the last report, each with its stamp and, for a module, its text."""
        files, self._unreported = self._unreported, {}
        return files

    def forget_modules(self) -> None:
        for name in self._modules:
            sys.modules.pop(name, None)
        self._modules = set()

    def _note(self, path: str) -> dict[str, Any]:
        status = os.stat(path)
        record = self._unreported[path] = {"stamp": [status.st_mtime_ns, status.st_size]}
        return record

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if self.importing and event == "open" and arguments[1] == "r" and str(arguments[0]).endswith(_TEXT_FILES):
            path = os.path.abspath(arguments[0])
            if is_project_file(path) and os.path.isfile(path):
                self._note(path)


tracker = Tracker()


class _Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, module: types.ModuleType) -> None:
        """A script that was stopped, or that waits for input, keeps what it had defined by then."""
        stops = len(gate.stops)
        try:
            super().exec_module(module)
        except BaseException as error:
            if not tracker.importing:
                raise
            if isinstance(error, EOFError) and "reading a line" in str(error):
                gate.stops.append(Stop("waits for input", traceback.extract_tb(error.__traceback__)))
            if len(gate.stops) == stops:
                raise

    def get_code(self, fullname: str) -> types.CodeType | None:
        text = tracker.read_module(fullname, self.path)
        # A traceback must show the lines that ran, even if the file has been saved since.
        linecache.cache[self.path] = (len(text), None, text.splitlines(keepends=True), self.path)
        if self.path not in tracker.pinned and self._bytecode_is_newer():
            return super().get_code(fullname)
        # dont_inherit: this file's own `from __future__` must not reach the user's.
        return compile(text, self.path, "exec", dont_inherit=True)

    def _bytecode_is_newer(self) -> bool:
        """Python compares whole seconds and sizes, so it would miss a quick edit that keeps the length."""
        try:
            return os.stat(importlib.util.cache_from_source(self.path)).st_mtime_ns > os.stat(self.path).st_mtime_ns
        except OSError:
            return False


def add_to_path(*folders: Path) -> None:
    for folder in folders:
        if folder.is_dir() and str(folder) not in sys.path:
            sys.path.insert(0, str(folder))


def import_file(path: Path, roots: list[Path]) -> types.ModuleType:
    """Import it under the name that its neighbours would use, so that they share its state."""
    folder, names = _package_of(path, roots)
    add_to_path(folder)
    if len(names) == 1 or not (path.parent / "__init__.py").is_file():
        add_to_path(path.parent)
    elif str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # last, or a package's own `types.py` would hide the real one
    name = ".".join(names[:-1] if path.stem == "__init__" else names)
    if _leads_to(name, path):
        return importlib.import_module(name)
    # Another module has its name, as json has that of a file called json.py.
    while name in sys.modules and getattr(sys.modules[name], "__file__", None) != str(path) or not name.endswith("_"):
        name += "_"
    if name not in sys.modules:
        loader: Any = _Loader(name, str(path))  # typeshed's loader protocol requires load_module, which 3.15 removed
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec
        assert spec.loader
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _leads_to(name: str, path: Path) -> bool:
    """Whether importing the name would run this file. Nothing is imported to find out."""
    top, *rest = name.split(".")
    try:
        spec = importlib.util.find_spec(top) if top else None
    except ValueError:
        return False
    if spec is None or not rest:
        return spec is not None and spec.origin == str(path)
    wanted = path.parent if path.stem == "__init__" else path.with_suffix("")
    return any(Path(folder, *rest) == wanted for folder in spec.submodule_search_locations or ())


def _package_of(path: Path, roots: list[Path]) -> tuple[Path, list[str]]:
    """The folder from which the file is imported, and the parts of its dotted name."""
    folder, names = path.parent, [path.stem]
    while (folder / "__init__.py").is_file() and folder != folder.parent:
        folder, names = folder.parent, [folder.name, *names]
    text = tracker.pinned.get(str(path)) or path.read_text(encoding="utf-8", errors="replace")
    levels = max(map(len, re.findall(r"^[ \t]*(?:lazy +)?from +(\.+)", text, re.MULTILINE)), default=0)
    if levels < len(names):
        return folder, names
    # Its relative imports climb through folders that have no __init__.py.
    above = [root for root in roots if root in path.parents and len(path.relative_to(root).parts) > levels]
    folder = above[-1] if above else path.parents[min(levels, len(path.parents) - 1)]
    return folder, list(path.with_suffix("").relative_to(folder).parts)
