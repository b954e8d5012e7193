"""The statements that an export must run before pydantic can evaluate a tool's type hints."""

import ast
import builtins

from playground.export.definitions import Definition, Module
from playground.worker.type_names import find_type_checking_statements, get_bound_names


def has_deferred_names(definitions: list[Definition]) -> bool:
    """Return whether evaluating every annotation may raise NameError or run a lazy import."""
    modules = {definition.module for definition in definitions}
    return any(_find_deferred_statements(module) for module in modules) or any(map(_has_unknown_return, definitions))


def find_hint_statements(definitions: list[Definition]) -> dict[Module, list[str]]:
    """Return the deferred statements that the parameters need, by module, with an importer before what it imports."""
    names: dict[Module, set[str]] = {}
    for definition in definitions:
        names.setdefault(definition.module, set()).update(name.partition(".")[0] for name in definition.names)
    statements = {module: _select_statements(module, module_names) for module, module_names in names.items()}
    return {module: sources for module, sources in statements.items() if sources}


def _select_statements(module: Module, names: set[str]) -> list[str]:
    sources: list[str] = []
    for statement in reversed(_find_deferred_statements(module)):  # a statement may need earlier ones
        if get_bound_names(statement) & (names | {"*"}):
            names = names | {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
            sources.insert(0, ast.unparse(statement))
    return sources


def _find_deferred_statements(module: Module) -> list[ast.stmt]:
    """Return the lazy imports, as eager imports of one name each, and the statements under `if TYPE_CHECKING:`."""
    statements: list[ast.stmt] = []
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import) and node.is_lazy:
            statements += (ast.Import([alias]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.is_lazy:
            statements += (ast.ImportFrom(node.module, [alias], node.level) for alias in node.names)
    return [*statements, *find_type_checking_statements(module.tree)]


def _has_unknown_return(definition: Definition) -> bool:
    returns = getattr(definition.node, "returns", None)
    names = {node.id for node in ast.walk(returns) if isinstance(node, ast.Name)} if returns else set()
    return bool(names - {*definition.module.own, *definition.module.imported, *dir(builtins)})
