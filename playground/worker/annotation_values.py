"""Evaluating annotations one at a time, so that one that cannot be resolved does not affect the others.

An annotation may be a value, a string or, from Python 3.14, part of a compiled `__annotate__` function (PEP 649).
"""

from __future__ import annotations

import ast
import functools
import importlib
import inspect
import re
import sys
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

from .found import closed_over, plain_function
from .lazy_imports import IMPORT_ERRORS, is_lazy
from .type_names import resolve_global

UNION_TYPES = (typing.Union, getattr(types, "UnionType", typing.Union))
_annotationlib: Any = importlib.import_module("annotationlib") if sys.version_info >= (3, 14) else None
_OBJECT_REPR = re.compile(r"<\w+ .*? at 0x\w+>")  # how annotationlib writes a lambda or a generator


class Namespace(NamedTuple):
    """The names that an annotation can use."""

    global_names: dict[str, Any]
    local_names: dict[str, Any]


class _Lookup(dict[str, Any]):
    """The `locals` for `eval`. It starts with the local names, and resolves a global name on demand."""

    def __init__(self, namespace: Namespace) -> None:
        super().__init__(namespace.local_names)
        self._global_names = namespace.global_names

    def __missing__(self, name: str) -> Any:
        return resolve_global(self._global_names, name)


class DeferredAnnotation:
    """One entry of an `__annotate__` function. With no `key`, the result of a function such as `evaluate_value`."""

    def __init__(self, annotate: Any, key: str | None, source_text: str) -> None:
        self._annotate, self._key, self._source_text = annotate, key, source_text

    def evaluate(self) -> Any:
        """Run the compiled code with the globals that this entry needs, since the text can be inexact."""
        closure = closed_over(self._annotate)
        class_dict = closure.pop("__classdict__", {})
        class_names = _select_type_names(class_dict, _stringify(self._annotate) if class_dict and self._key else ())
        namespace = Namespace(self._annotate.__globals__, {**closure, **class_names})
        used_names = _find_names(self._source_text)
        if used_names & (class_dict.keys() - class_names.keys()):  # as in `date: date = None`
            return resolve_hint(self._source_text, namespace)
        code_names = self._annotate.__code__.co_names
        variables = {
            name: value for name, value in namespace.global_names.items() if not (name in code_names and is_lazy(value))
        }
        for name in sorted(used_names.intersection(code_names) - namespace.local_names.keys()):
            variables[name] = resolve_global(namespace.global_names, name)
        function, forward_ref = _replace_globals(self._annotate, variables), _annotationlib.Format.FORWARDREF
        if self._key is None:
            return resolve_hint(_annotationlib.call_evaluate_function(function, forward_ref), namespace)
        return resolve_hint(_annotationlib.call_annotate_function(function, forward_ref)[self._key], namespace)


def get_signature(function: Any) -> inspect.Signature:
    """Like `inspect.signature`, but an annotation neither raises nor runs a lazy import. See `get_parameter_hint`."""
    if _annotationlib is None:
        return inspect.signature(function)
    options: dict[str, Any] = {"annotation_format": _annotationlib.Format.FORWARDREF}
    return inspect.signature(_defer_annotations(function), **options)


def get_parameter_hint(function: Any, parameter: inspect.Parameter) -> Any:
    plain = plain_function(function)
    owners = (*type(getattr(function, "__self__", None)).__mro__[::-1], plain)
    local_names = {name: value for owner in owners for name, value in _get_type_parameters(owner).items()}
    return resolve_hint(parameter.annotation, Namespace(plain.__globals__, local_names))


def get_class_annotations(cls: Any) -> dict[str, Any]:
    """Return the unresolved annotations in the body of `cls`. Those of a TypedDict may include its bases'."""
    if _annotationlib is None:
        return dict(vars(cls).get("__annotations__", {}))
    annotations = dict(_annotationlib.get_annotations(cls, format=_annotationlib.Format.FORWARDREF))
    annotate = getattr(cls, "__annotate__", None)
    if not inspect.isfunction(annotate):
        return annotations
    # TypedDict and NamedTuple wrap the function that the compiler generated.
    for candidate in (annotate, *closed_over(annotate).values()):
        if inspect.isfunction(candidate) and candidate.__globals__.get("__name__") == cls.__module__:
            deferred = _split_annotate_function(candidate)
            is_typed_dict = hasattr(cls, "__required_keys__")
            return deferred if is_typed_dict and deferred else {**annotations, **deferred}
    return annotations


def get_namespace(owner: Any) -> Namespace:
    """Return the names for the annotations of a class, or for the value of a type alias or a type variable."""
    module = sys.modules.get(getattr(owner, "__module__", None) or "")
    class_names = _select_type_names(vars(owner), get_class_annotations(owner)) if isinstance(owner, type) else {}
    return Namespace(vars(module) if module else {}, {**_get_type_parameters(owner), **class_names})


def evaluate_attribute(owner: Any, name: str) -> Any:
    """Return the `value` of a type alias, or the `bound`, `constraints` or `default` of a type variable."""
    evaluate = getattr(owner, f"evaluate_{name}", None)
    if not inspect.isfunction(evaluate):
        value, namespace = getattr(owner, f"__{name}__"), get_namespace(owner)
        if isinstance(value, tuple):
            return tuple(resolve_hint(item, namespace) for item in value)
        return resolve_hint(value, namespace)
    text = _annotationlib.call_evaluate_function(_replace_globals(evaluate, {}), _annotationlib.Format.STRING)
    return DeferredAnnotation(evaluate, None, text).evaluate()


def resolve_hint(hint: Any, namespace: Namespace, enclosing_texts: tuple[str, ...] = ()) -> Any:
    """Evaluate the forward references in `hint`, at any depth. Raise `UnresolvedName` if one has an unknown name."""
    if isinstance(hint, DeferredAnnotation):
        return hint.evaluate()
    if isinstance(hint, typing.ForwardRef):
        owner_name = getattr(getattr(hint, "__owner__", None), "__module__", None)
        module = sys.modules.get(getattr(hint, "__forward_module__", None) or owner_name or "")
        local_names = {**namespace.local_names, **(getattr(hint, "__extra_names__", None) or {})}
        hint, namespace = hint.__forward_arg__, Namespace(vars(module) if module else namespace[0], local_names)
    if not isinstance(hint, str):
        return map_arguments(hint, lambda argument: [resolve_hint(argument, namespace, enclosing_texts)])
    if hint in enclosing_texts:  # a recursive alias that is not a `type` statement
        return typing.ForwardRef(hint)
    value = eval(hint.strip(), namespace.global_names, _Lookup(namespace))
    return resolve_hint(value, namespace, (*enclosing_texts, hint))


def map_arguments(hint: Any, replace: Callable[[Any], list[Any]]) -> Any:
    """Rebuild a subscripted `hint` with the items of `replace(argument)` in place of each type argument."""
    origin: Any = typing.get_origin(hint)
    old_arguments = typing.get_args(hint)
    is_literal = getattr(origin, "_name", "") == "Literal"
    arguments: list[Any] = []
    for index, argument in enumerate(old_arguments):
        is_value = is_literal or (origin is typing.Annotated and index > 0)
        arguments += [argument] if is_value and not isinstance(argument, typing.ForwardRef) else replace(argument)
    if len(arguments) == len(old_arguments) and all(new is old for new, old in zip(arguments, old_arguments)):
        return hint
    origin = typing.Union if origin in UNION_TYPES else origin
    return origin[arguments[0] if len(arguments) == 1 else tuple(arguments)]


def _defer_annotations(function: Any) -> Any:
    """Return a callable with the same signature, whose annotations are safe to read."""
    if inspect.ismethod(function):
        return types.MethodType(_defer_annotations(function.__func__), function.__self__)
    if getattr(function, "__signature__", None) is not None:
        return function
    if hasattr(function, "__wrapped__"):
        return _defer_annotations(function.__wrapped__)
    if isinstance(function, functools.partial):
        return functools.partial(_defer_annotations(function.func), *function.args, **function.keywords)
    annotate = getattr(function, "__annotate__", None)
    if not inspect.isfunction(function) or not inspect.isfunction(annotate) or _has_plain_annotations(function):
        return function
    copy = _replace_globals(function, function.__globals__)
    copy.__annotations__ = _split_annotate_function(annotate)
    return copy


def _has_plain_annotations(function: Any) -> bool:
    annotate = function.__annotate__
    has_lazy_name = any(is_lazy(annotate.__globals__.get(name)) for name in annotate.__code__.co_names)
    if has_lazy_name or "__classdict__" in annotate.__code__.co_freevars:
        return False
    try:
        return isinstance(function.__annotations__, dict)
    except IMPORT_ERRORS:
        return False


def _split_annotate_function(annotate: Any) -> dict[str, DeferredAnnotation]:
    return {key: DeferredAnnotation(annotate, key, text) for key, text in _stringify(annotate).items()}


def _stringify(annotate: Any) -> dict[str, str]:
    """annotationlib first calls the function as it is, which would run lazy imports, so it gets empty globals."""
    return dict(_annotationlib.call_annotate_function(_replace_globals(annotate, {}), _annotationlib.Format.STRING))


def _replace_globals(function: Any, global_names: dict[str, Any]) -> types.FunctionType:
    copy = types.FunctionType(function.__code__, global_names, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def _find_names(source_text: str) -> set[str]:
    try:
        tree = ast.parse(_OBJECT_REPR.sub("None", source_text))
    except SyntaxError:  # a string annotation that is not an expression
        return set()
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}


def _select_type_names(class_dict: Any, field_names: Any) -> dict[str, Any]:
    """Leave out a class's fields and methods, which may have the name of a type."""
    return {
        name: value
        for name, value in class_dict.items()
        if isinstance(value, type) or (name not in field_names and not hasattr(type(value), "__get__"))
    }


def _get_type_parameters(owner: Any) -> dict[str, Any]:
    parameters = getattr(owner, "__type_params__", ())
    return {parameter.__name__: parameter for parameter in parameters} if isinstance(parameters, tuple) else {}
