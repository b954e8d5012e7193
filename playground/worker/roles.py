"""Telling a module's tools from the functions that make up its program: the loop, the dispatcher and the routes."""

from __future__ import annotations

import ast
from typing import Any

from .call_sites import CallSites
from .static_values import FUNCTIONS

_APP_PACKAGES = ("fastapi", "starlette", "flask", "quart", "litestar", "sanic", "aiohttp", "typer", "click")


def functions_that_are_no_tools(sites: CallSites, variables: dict[str, Any]) -> dict[str, str]:
    """Each with the reason."""
    functions = {node.name: node for node in sites.tree.body if isinstance(node, FUNCTIONS)}
    reasons = dict.fromkeys(_helpers_of_an_app(sites.tree), "serves an app")
    for name, node in functions.items():
        if any(_is_of_an_app(decorator, variables) for decorator in node.decorator_list):
            reasons[name] = "serves an app"
        elif _dispatches(node):
            reasons[name] = "runs the model's calls"
    askers = {site.owner for site in sites.with_tools}
    mentions = {name: _names_in(node) for name, node in functions.items()}
    while callers := {name for name in functions if name not in askers and mentions[name] & askers}:
        askers |= callers
    return {**dict.fromkeys(askers, "gives tools to a model"), **reasons}


def class_with_own_tools(sites: CallSites) -> str:
    """As in `tools=[self.search]`. The module's functions are then only helpers."""
    for kind in (node for node in sites.tree.body if isinstance(node, ast.ClassDef)):
        methods = {node.name for node in kind.body if isinstance(node, FUNCTIONS)}
        lists = [node for node in ast.walk(kind) if isinstance(node, ast.List)]
        has_listed_method = any(getattr(item, "attr", "") in methods for node in lists for item in node.elts)
        if has_listed_method and any(site.owner == kind.name for site in sites.with_tools):
            return kind.name
    return ""


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_of_an_app(decorator: ast.expr, variables: dict[str, Any]) -> bool:
    """As in `@app.get("/")`."""
    while isinstance(decorator, (ast.Call, ast.Attribute)):
        decorator = decorator.func if isinstance(decorator, ast.Call) else decorator.value
    owner = variables.get(decorator.id) if isinstance(decorator, ast.Name) else None
    return any(base.__module__.partition(".")[0] in _APP_PACKAGES for base in type(owner).__mro__)


def _helpers_of_an_app(tree: ast.Module) -> set[str]:
    """As in `Depends(get_db)` and `FastAPI(lifespan=lifespan)`."""
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)]
    wiring = [node for node in calls if getattr(node.func, "id", "") in ("Depends", "FastAPI", "Starlette", "Route")]
    return {name for node in wiring for name in _names_in(node)}


def _dispatches(function: ast.AST) -> bool:
    """As in `TABLE[call.name](**call.args)`: it calls something that it has looked up, with keywords from a dict."""
    inside = list(ast.walk(function))
    own = {node.id for node in inside if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return any(
        isinstance(node.func, (ast.Subscript, ast.Call)) or getattr(node.func, "id", None) in own
        for node in inside
        if isinstance(node, ast.Call) and any(each.arg is None for each in node.keywords)
    )
