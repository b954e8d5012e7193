"""Following a program's imports into the project's modules and data files. A module is read when it is first used."""

import ast
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from playground.core.sources import DATA_ENDINGS
from playground.doctor.program import OWN_OBJECT, Program, options_of
from playground.doctor.shown_values import Fields, Items, Unknown
from playground.inputs.source.calls import Calls, Function
from playground.inputs.source.project_files import Module, ProjectFiles
from playground.inputs.source.registries import mark_as_registries
from playground.inputs.source.scopes import Scope
from playground.inputs.source.values import either

_MAX_MODULES = 200  # that one file's values are followed into


class Imports(Calls):
    def __init__(self, is_script: bool, files: ProjectFiles) -> None:
        super().__init__(is_script, files)
        self.uncalled: list[Function] = []
        self.class_instance: Fields | None = None  # while a class's own body is read
        self.eager_imports: set[ast.alias] = set()  # followed at once, since they may register tools
        self._modules: dict[str, Fields] = {}  # by path
        # These two are keyed by the id of the value that each entry holds.
        self._deferred: dict[int, tuple[Unknown, Callable[[], Any]]] = {}
        self._packages: dict[int, tuple[Any, str]] = {}
        self._submodules: set[str] = set()  # `a.b` and `a.b.c`, after `import a.b.c`
        self.scope.names |= self._get_file_variables(files.main_path)

    def _get_file_variables(self, path: str) -> dict[str, Any]:
        if not path:
            return {}
        return {"__dirname": os.path.dirname(path), "__filename": path} if self.is_script else {"__file__": path}

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.program.imports.append(alias.name)
            parts = alias.name.split(".")
            self._submodules.update(".".join(parts[:length]) for length in range(2, len(parts) + 1))
            name = alias.name if alias.asname else parts[0]
            self.scope.names[alias.asname or name] = self._defer_import(
                name, partial(self.import_module, name, node.lineno)
            )
            if alias in self.eager_imports:
                self.import_module(alias.name, node.lineno)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        package = "." * node.level + (node.module or "")
        if not node.names:  # JavaScript's `import "./plugins"`
            self.import_module(package, node.lineno)
        for alias in node.names:
            self.program.imports.append(path := f"{package.removesuffix('.')}.{alias.name}")
            if alias.name != "*":
                load = partial(self._import_member, package, alias.name, path, node.lineno)
                self.scope.names[alias.asname or alias.name] = self._defer_import(path, load)
                if alias in self.eager_imports:
                    self.resolve_import(self.scope.names[alias.asname or alias.name])
            elif isinstance(module := self.import_module(package, node.lineno), Fields):
                hidden = ("_", "default", "module", "exports") if self.is_script else ("_",)
                self.scope.names |= {name: value for name, value in module.items() if not name.startswith(hidden)}

    def _defer_import(self, name: str, load: Callable[[], Any]) -> Unknown:
        value = Unknown(name)
        self._deferred[id(value)] = value, load
        return value

    def resolve_import(self, value: Any) -> Any:
        if not isinstance(value, Unknown):
            return value
        if id(value) in self._deferred:
            _, load = self._deferred[id(value)]
            self._deferred[id(value)] = value, lambda: value  # what a circular import sees
            loaded = load()
            self._deferred[id(value)] = value, lambda: loaded
            return loaded
        is_deferred = any(id(option) in self._deferred for option in value.options)
        return either(map(self.resolve_import, options_of(value))) if is_deferred else value

    def read(self, value: Any, key: str, line: int) -> Any:
        if id(value) in self._packages and (name := f"{self._packages[id(value)][1]}.{key}") in self._submodules:
            return self.import_module(name, line)
        return self.resolve_import(super().read(value, key, line))

    def _import_member(self, package: str, name: str, path: str, line: int) -> Any:
        module = self.import_module(package, line)
        if isinstance(module, Fields) and name in module:
            member = self.resolve_import(module[name])
            if id(member) not in self._deferred:  # else this is `from . import name` in the package itself
                return member
        if self.is_script:
            return module if name == "default" else Unknown(path)
        return self.import_module(path, line)  # in Python, it may be a module of that package

    def import_module(self, name: str, line: int) -> Any:
        if self.is_script and name.endswith(DATA_ENDINGS):
            return self.files.load_data(name, line, is_strict_json=name.endswith(".json"))
        module = self.files.find_module(name, line)
        if module and module.path not in self._modules and len(self._modules) < _MAX_MODULES:
            self._read_module(module)
        value = self._modules.get(module.path if module else "", Unknown(name))
        self._packages[id(value)] = value, name
        return value

    def _read_module(self, module: Module) -> None:
        """Collect the module's names. What it does by itself is judged when its own file is read."""
        names = self._modules[module.path] = Fields(callee=f"{OWN_OBJECT} {id(module)})")
        scope = self.branches.new_scope(Scope(), self._get_file_variables(module.path))
        scope.names |= {"module": names, "exports": names} if self.is_script else {}
        outer = self.program, self.uncalled, self.class_instance, self.loops, self.running
        self.program, self.uncalled, self.class_instance, self.loops, self.running = Program(), [], None, (), []
        try:
            self.inside(scope, lambda: [*map(self.visit, module.statements)])
            mark_as_registries(self._find_registries(scope))
        finally:
            self.program, self.uncalled, self.class_instance, self.loops, self.running = outer
        exported = names.get("exports")
        for name, value in (scope.names | (exported if isinstance(exported, Fields) else {})).items():
            names.put(name, value, 0)

    def _find_registries(self, scope: Scope) -> list[Items | Fields]:
        """Return the empty lists of the module that was just read, and the containers that its functions add to."""
        variables = [*scope.names.values()]
        instances = (value for value in variables if id(value) in self.instances)
        variables += [member for instance in instances for member in instance.values()]
        empty_lists = [value for value in variables if isinstance(value, Items) and not value]
        return [*empty_lists, *(registry for function in self.uncalled for registry in function.find_registries())]
