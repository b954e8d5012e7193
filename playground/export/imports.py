"""The import statements with which an exported file reaches the user's code."""

import builtins
import keyword
import os
import sys
from pathlib import Path

from playground.core.literals import literal
from playground.core.sources import Source, SourceKind
from playground.core.values import Json
from playground.export.definitions import Module, Modules
from playground.host.project import Project

# What the templates define or import themselves.
_OURS = """
    generate wait answer ask connect run replay stop_reason plain is_text joined with_history client history prompt
    ast asyncio atexit base64 contextlib datetime functools inspect itertools json os re runpy sys typing
    typing_extensions shutil subprocess warnings run_replay session OPTIONS
    httpx2 genai error errors types interactions pytest mcp fastmcp tool_context
    Any Callable Counter Iterable Path validate_call to_jsonable_python start_blocking_portal
    BaseTool FunctionTool ToolContext Session InMemorySessionService InvocationContext LlmAgent
    Tool RunContext RunUsage TestModel
    MODEL TOOLS MAX_TURNS CONFIG CONFIGS WRAP_UP DECLARATIONS PROMPTS RECORDED HERE DEPS CALLS TURNS
    resolve_hints OPEN LOOP MEDIA SERVER CONTEXT RUN_CONFIG ToolRuntime args
    escape find_errors check_call take_entry Iterator OFFLINE READ_ONLY SCHEMAS DEFINITIONS FAKES REJECTED_WRITES
    shortened trimmed cut size_of write_summary idempotency_key reports_failure bisect uuid
"""
_RESERVED = frozenset([*_OURS.split(), *dir(builtins)])


def is_name(text: Json) -> bool:
    return isinstance(text, str) and text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


class Imports:
    def __init__(self, project: Project, folder: Path, may_copy: bool) -> None:
        """`folder` is where the file will be. If `may_copy`, a sample that ships with playground is put beside it."""
        self.project, self.folder, self._may_copy = project, folder, may_copy
        self.statements: list[str] = []
        self.by_path: list[str] = []  # for the files that no import statement can name
        self.copies: dict[Path, Path] = {}  # each to be made, with its original
        self._roots: list[Path] = []
        self._locals: dict[tuple[str, str], str] = {}
        self._modules: dict[Path | None, Modules] = {}

    @property
    def search_path(self) -> list[str]:
        """The folders that must be put on `sys.path`, relative to the file."""
        return [self.relative(root) for root in dict.fromkeys(self._roots) if root != self.folder]

    @property
    def own_packages(self) -> list[str]:
        """The packages that a formatter cannot find in the project yet."""
        return ["sample_tools"] if self.copies else []

    def relative(self, path: Path) -> str:
        path = next((copy for copy, original in self.copies.items() if original == path), path)
        return Path(os.path.relpath(path, self.folder)).as_posix()

    def module(self, source: Source, name: str) -> Module | None:
        """The module of this name that a source would import, or with no name the source itself."""
        file = self._file_of(source)
        if file not in self._modules:
            near = [_package_root(file), *Project.around(file.parent).import_roots] if file else []
            roots = [self.project.root, self.project.root / "src", *near]
            self._modules[file] = Modules(list(dict.fromkeys(roots)))
        modules = self._modules[file]
        if name:
            return modules.named(name) if all(map(is_name, name.split("."))) else None
        return modules.at(file) if file else None

    def expression(self, source: Source, address: list[Json]) -> str | None:
        """Source for the object at an address from a session file, or None if it is not a proper one."""
        if len(address) < 2 or not isinstance(address[0], str) or not is_name(address[1]):
            return None
        module_name, variable, *steps = address
        tail = [_step(each) for each in steps]
        if None in tail or (module_name and not all(map(is_name, module_name.split(".")))):
            return None
        local = self._import(source, module_name, variable)
        return local and local + "".join(filter(None, tail))

    def _import(self, source: Source, module_name: str, variable: str) -> str | None:
        module, own = self.module(source, module_name), self.module(source, "")
        if not module_name and source.kind is SourceKind.MODULE:
            module_name = source.location
        if module is None:  # it is installed, and no part of the project
            is_proper = all(map(is_name, module_name.split(".")))
            return self._bind(module_name, variable) if is_proper else None
        if own and own.imports_a_neighbour and not (own.file.parent / "__init__.py").exists():
            self._roots.append(own.file.parent)
        if module.file in self.copies.values():
            return self._bind(f"sample_tools.{module.file.stem}", variable)
        stem = module.file.parent if module.file.name == "__init__.py" else module.file.with_suffix("")
        root = stem.parents[module_name.count(".")] if module_name else self._root_of(module)
        parts = stem.relative_to(root).parts
        if module.file.is_relative_to(self.project.root) and source.kind is not SourceKind.SAMPLE:
            self._roots += [each for each in self._roots_needed_by(module) if each != root]
        self._roots.append(root)
        if all(map(is_name, parts)) and parts[0] not in sys.stdlib_module_names:
            return self._bind(".".join(parts), variable)
        return self._bind(self.relative(module.file), variable, by_path=True)

    def _roots_needed_by(self, module: Module) -> list[Path]:
        tops = {name.partition(".")[0] for level, name in module.imported.values() if not level}
        roots = (self.project.root, self.project.root / "src")
        return [root for root in roots if any((root / top).is_dir() or (root / f"{top}.py").is_file() for top in tops)]

    def _root_of(self, module: Module) -> Path:
        """The folder from which the module has its most natural name."""
        root = _package_root(module.file)
        if root == self.folder or root in self._roots or module.imports_a_neighbour:
            return root
        for candidate in (self.project.root / "src", self.project.root):
            is_inside = root.is_relative_to(candidate) and all(map(is_name, root.relative_to(candidate).parts))
            if is_inside and root == module.file.parent:
                return candidate
        return root

    def _bind(self, module: str, variable: str, by_path: bool = False) -> str:
        if (module, variable) not in self._locals:
            local = variable
            while local in _RESERVED or local.startswith(("from_", "test_")) or local in self._locals.values():
                local = f"my_{local}"
            self._locals[module, variable] = local
            if by_path:
                self.by_path.append(f"{local} = runpy.run_path(str(HERE / {literal(module)}))[{literal(variable)}]")
            else:
                self.statements.append(
                    f"from {module} import {variable}" + ("" if local == variable else f" as {local}")
                )
        return self._locals[module, variable]

    def _file_of(self, source: Source) -> Path | None:
        file = self.project.path_of(source)
        is_ours = file and source.kind is SourceKind.SAMPLE and not self.folder.is_relative_to(file.parent.parent)
        if file and is_ours and self._may_copy and file.is_file():
            copy = self.folder / "sample_tools" / file.name
            if not copy.exists() or copy.read_bytes() == file.read_bytes():
                self.copies[copy] = file
        return file and Path(os.path.normpath(file))


def _package_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())


def _step(step: Json) -> str | None:
    if isinstance(step, list) and len(step) == 1 and isinstance(step[0], str | int):
        return f"[{literal(step[0])}]"
    return f".{step}" if is_name(step) else None
