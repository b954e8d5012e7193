"""Resolving a module's lazy imports (PEP 810), each only when it is needed.

Until its first use, a lazily imported name holds a proxy in the module's `__dict__`.
"""

from __future__ import annotations

import importlib.util
import sys
import types
from collections.abc import Container
from typing import Any

from .project_modules import describe_import_error, is_project_file, tracker

IMPORT_ERRORS = (Exception, SystemExit)  # an import runs arbitrary code


def is_lazy(value: Any) -> bool:
    return type(value) is getattr(types, "LazyImportType", None)


def is_project_import(value: Any) -> bool:
    """Return whether `value` is a pending lazy import from the project, as opposed to an installed library."""
    return is_lazy(value) and _is_project_module(_get_target(value))


def resolve_name(namespace: dict[str, Any], name: str, default: Any = None) -> Any:
    """Like `namespace.get`, but run a pending lazy import of `name`, and raise its error if it fails."""
    value: Any = namespace.get(name, default)
    if is_lazy(value):
        with tracker.track_imports():
            value = namespace[name] = value.resolve()
    return value


def resolve_project_imports(namespace: dict[str, Any], extra_names: Container[str] = ()) -> list[str]:
    """Run the lazy imports of project modules and of `extra_names`. Return a message for each that fails."""
    messages = []
    for name, value in list(namespace.items()):
        if is_project_import(value) or (is_lazy(value) and name in extra_names):
            try:
                resolve_name(namespace, name)
            except IMPORT_ERRORS as error:
                messages.append(f"the lazy import of {name} failed: {describe_import_error(error)}")
    return messages


def uses_package(namespace: dict[str, Any], package: str) -> bool:
    """Return whether `package` is imported, after running any lazy import of it in `namespace`."""
    for name, value in list(namespace.items()):
        if package not in sys.modules and is_lazy(value) and f"{_get_target(value)}.".startswith(f"{package}."):
            try:
                resolve_name(namespace, name)
                importlib.import_module(package)  # `lazy import a.b` resolves only `a`
            except IMPORT_ERRORS:
                return False
    return package in sys.modules


def _get_target(proxy: Any) -> str:
    """Return the absolute dotted name that `proxy` imports. Only its repr exposes that."""
    return repr(proxy).partition("'")[2].rpartition("'")[0]


def _is_project_module(dotted_name: str) -> bool:
    """Decide by the location of the top-level package, which is found without importing it."""
    try:
        spec = importlib.util.find_spec(dotted_name.partition(".")[0])
    except (ImportError, ValueError):
        return False
    if spec is None:
        return False
    paths = [spec.origin or ""] if spec.has_location else spec.submodule_search_locations or ()
    return any(map(is_project_file, paths))
