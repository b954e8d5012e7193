"""Plain functions as tools, and the functions that belong to a declaration."""

from __future__ import annotations

import inspect
import sys
import types
from typing import Any, Callable

from .annotation_values import get_signature
from .bound_values import bindings, parameters_in
from .found import Findings, Found, InvalidArguments, NeedsProgram, declare, plain_function
from .hints import Signature
from .injected import is_injected
from .lazy_imports import resolve_name, resolve_project_imports
from .mappings import DICT_TYPES, unfreeze
from .project_modules import is_project_file
from .results import to_json
from .type_names import Undeclarable


def from_function(function: Any, name: str) -> Findings:
    try:
        signature = Signature(function, to_json, bindings())
    except Exception as error:  # noqa: BLE001 - evaluating a hint runs the user's code
        problem = str(error) if isinstance(error, Undeclarable) else f"{type(error).__name__}: {error}"
        return Findings(notes=[f"{name} cannot be declared: {problem}"])
    docstring = inspect.getdoc(function if inspect.isroutine(function) else plain_function(function))
    declaration = declare(name, docstring, signature.schema)
    return Findings([Found(name, declaration, _typed_call(function, signature), function, raw_docstring=True)])


def caller_of(function: Any) -> Callable[[dict[str, Any]], Any]:
    """Arguments arrive as the hinted types where the hints allow it, and as JSON otherwise."""
    try:
        return _typed_call(function, Signature(function, to_json, bindings()))
    except Exception:  # noqa: BLE001
        return lambda args: function(**args)


def _typed_call(function: Any, signature: Signature) -> Callable[[dict[str, Any]], Any]:
    def call(args: dict[str, Any]) -> Any:
        try:
            arguments = signature.convert(args)
        except Exception as error:  # noqa: BLE001 - a type's own checks may raise anything
            raise InvalidArguments(str(error)) from None
        by_position = [each for each in signature.named if each.kind is each.POSITIONAL_ONLY]
        return function(*[arguments.pop(each.name, each.default) for each in by_position], **arguments)

    return call


def from_declaration(declaration: dict[str, Any], module: types.ModuleType | None) -> Findings:
    """The declaration as it is written, with the module's function of the same name attached."""
    declaration = unfreeze(declaration)
    name = str(declaration.get("function", declaration).get("name"))
    function, import_errors = _function_named(name, module) if module else None, []
    if module and not function:
        import_errors = resolve_project_imports(vars(module))
        function = _function_named(name, module)
    findings = Findings([Found(name, declaration, function and _dispatched(function, declaration), function)])
    if not function:
        findings.notes += import_errors
    else:
        _compare_parameters(findings, name, function, list(parameters_in(declaration)), module)
    return findings


def _compare_parameters(
    findings: Findings, name: str, function: Any, declared: list[str], module: types.ModuleType | None
) -> None:
    """A dispatcher may add arguments or rename them, and it does not run here."""
    parameters = get_signature(function).parameters.values()
    taken = [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    unknown = [each for each in declared if each not in taken]
    if unknown and not any(each.kind is each.VAR_KEYWORD for each in parameters):
        findings.differs(
            f"the function {name} has no parameter {', '.join(unknown)}, which is declared, so a call fails here"
        )
        return
    undeclared = (each for each in taken if each not in declared and each not in bindings())
    for each in (each for each in undeclared if not is_injected(each, function, module)):
        findings.differs(f"the parameter {each} is not declared. If your program supplies it, give --bind {each}=VALUE")


def _dispatched(function: Any, declaration: dict[str, Any]) -> Callable[[dict[str, Any]], Any]:
    """A parameter that the function needs and the declaration leaves out is one that the program's dispatcher adds."""
    call, declared = caller_of(function), parameters_in(declaration)
    needed = [
        each.name
        for each in get_signature(function).parameters.values()
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]

    def checked(args: dict[str, Any]) -> Any:
        # If the call has an argument that the function lacks, the two were merely given different names.
        is_misnamed = not args.keys() <= get_signature(function).parameters.keys()
        for name in (each for each in needed if each not in args and each not in declared and not is_misnamed):
            raise NeedsProgram(f"its parameter {name} is not declared, so your program must supply it", name)
        return call(args)

    return checked


def _namespaces_near(module: types.ModuleType) -> list[dict[str, Any]]:
    """The module's own names, then its dispatch tables, then the project's modules that it draws on."""
    values = list(vars(module).values())
    neighbours = [value for value in values if isinstance(value, types.ModuleType)]
    neighbours += [sys.modules.get(value.__module__, module) for value in values if inspect.isfunction(value)]
    in_project = [vars(each) for each in neighbours if is_project_file(getattr(each, "__file__", None) or "<")]
    return [vars(module), *(value for value in values if type(value) in DICT_TYPES), *in_project]


def values_near(module: types.ModuleType | None) -> list[Any]:
    """The variables of the module and of those near it, with the items of any list among them."""
    if module:
        resolve_project_imports(vars(module))
    values = [value for names in (_namespaces_near(module) if module else ()) for value in names.values()]
    return [item for value in values for item in (value if type(value) in (list, tuple) else [value])]


def _function_named(name: str, module: types.ModuleType) -> Any:
    values = (resolve_name(names, name) for names in _namespaces_near(module))
    return next(filter(plain_function, values), None)


def is_projects_class(kind: type) -> bool:
    return (
        is_project_file(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")
        and kind.__module__ != "builtins"
    )


def public_methods(instance: Any) -> dict[str, Any]:
    """The methods that the instance's own classes define. A library's base class, such as BaseModel, adds none."""
    kinds = [kind for kind in type(instance).__mro__ if kind is not object]
    own = [kind for kind in kinds if is_projects_class(kind)]
    methods = {}
    for kind in reversed(own or kinds[:1]):
        for name, member in vars(kind).items():
            if not name.startswith("_") and plain_function(getattr(member, "__func__", member)):
                methods[name] = getattr(instance, name)
    return methods
