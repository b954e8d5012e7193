"""Reading how the user's tools are written. The source is parsed, and never run."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from playground.errors import InputError
from playground.host.files import read_bytes

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Definition(NamedTuple):
    module: Module
    name: str
    node: ast.stmt

    @property
    def names(self) -> set[str]:
        """The names that its declaration depends on, such as the types of its parameters."""
        node = self.node
        if isinstance(node, _FUNCTIONS):
            return _names_in([node.args, *node.decorator_list, *node.type_params])
        if isinstance(node, ast.ClassDef):
            fields = (statement for statement in node.body if not isinstance(statement, _FUNCTIONS))
            return _names_in([*node.bases, *node.keywords, *node.type_params, *fields])
        return _names_in([node]) - {self.name}

    def with_its_types(self) -> list[Definition]:
        found, waiting = {}, [self]
        while waiting:
            each = waiting.pop()
            if (each.module.file, each.name) not in found:
                found[each.module.file, each.name] = each
                waiting += filter(None, map(each.module.find, sorted(each.names)))
        return list(found.values())

    @property
    def is_self_contained(self) -> bool:
        """It uses no variable of its module, no import and no file, so no other tool can change what it gives."""
        module, seen, waiting = self.module, set[str](), [self.node]
        while waiting:
            node = waiting.pop()
            if any(isinstance(each, ast.Import | ast.ImportFrom | ast.Global) for each in ast.walk(node)):
                return False
            for name in _names_in(getattr(node, "body", [node])) - seen:
                seen.add(name)
                if isinstance(own := module.own.get(name), (*_FUNCTIONS, ast.ClassDef)):
                    waiting.append(own)
                elif own or name in ("open", "self") or name in module.imported:
                    return False
        return True


def _names_in(nodes: list[ast.AST] | list[ast.stmt]) -> set[str]:
    names = set()
    for node in (each for top in nodes for each in ast.walk(top)):
        if isinstance(node, ast.Name):
            names.add(node.id)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names.add(f"{node.value.id}.{node.attr}")
        elif isinstance(node, ast.arg | ast.AnnAssign) and isinstance(node.annotation, ast.Constant):
            names.add(str(node.annotation.value))
    return names


class Modules:
    """The modules that can be imported from some folders."""

    def __init__(self, roots: list[Path]) -> None:
        self.roots = roots
        self._read: dict[Path, Module] = {}

    def at(self, file: Path) -> Module:
        return self._read.setdefault(file, Module(file, self))

    def named(self, name: str, roots: list[Path] | None = None) -> Module | None:
        stems = (root.joinpath(*name.split(".")) for root in roots or self.roots)
        files = (file for stem in stems for file in (stem / "__init__.py", Path(f"{stem}.py")))
        return next((self.at(file) for file in files if file.is_file()), None)


class Module:
    def __init__(self, file: Path, modules: Modules) -> None:
        self.file, self._modules = file, modules

    @cached_property
    def tree(self) -> ast.Module:
        """Empty if the file is gone or broken, since the session can be exported all the same."""
        with suppress(OSError, InputError, SyntaxError, ValueError, RecursionError):
            return ast.parse(read_bytes(self.file))
        return ast.Module([], [])

    @cached_property
    def own(self) -> dict[str, ast.stmt]:
        """Its functions, classes, type aliases and variables, and the methods of its classes as `Class.method`."""
        named = dict(_named(self.tree.body))
        classes = {name: node for name, node in named.items() if isinstance(node, ast.ClassDef)}
        return named | {f"{owner}.{name}": each for owner, node in classes.items() for name, each in _named(node.body)}

    @cached_property
    def imported(self) -> dict[str, tuple[int, str]]:
        """Each imported name, with its level of relative import and its full dotted name."""
        names: dict[str, tuple[int, str]] = {}
        for node in ast.walk(self.tree):
            if isinstance(node, ast.ImportFrom):
                prefix = f"{node.module}." if node.module else ""
                names |= {each.asname or each.name: (node.level, prefix + each.name) for each in node.names}
            elif isinstance(node, ast.Import):
                names |= {each.asname or each.name: (0, each.name) for each in node.names}
        return names

    @property
    def imports_a_neighbour(self) -> bool:
        """By its bare name, which works only with the module's own folder on the import path."""
        tops = {name.partition(".")[0] for level, name in self.imported.values() if not level}
        return any(self._modules.named(top, [self.file.parent]) for top in tops - {self.file.stem})

    def find(self, name: str, hops: int = 5) -> Definition | None:
        if name in self.own:
            return Definition(self, name, self.own[name])
        first, dot, rest = name.partition(".")
        if first not in self.imported or not hops:
            return None
        level, dotted = self.imported[first]
        module_name, _, member = f"{dotted}{dot}{rest}".rpartition(".")
        roots = list(self.file.parents)[level - 1 : level] if level else None
        module = self._modules.named(module_name, roots) if module_name or level else None
        return module.find(member, hops - 1) if module else None


def _named(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    for node in statements:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield node.name, node
        elif isinstance(node, ast.TypeAlias):
            yield node.name.id, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if isinstance(target, ast.Name):
                yield target.id, node
