"""Substituting the type arguments of generic aliases and classes."""

from __future__ import annotations

import typing
from collections.abc import Iterator
from typing import Any

from .annotation_values import (
    evaluate_attribute,
    get_class_annotations,
    get_namespace,
    map_arguments,
    resolve_hint,
)

TypeArguments = dict[Any, Any]  # by type parameter. That of a TypeVarTuple is a tuple


def is_type_alias(hint: Any) -> bool:
    """Match by name, to include the backport in typing_extensions."""
    return type(hint).__name__ == "TypeAliasType"


def expand_alias(alias: Any, arguments: tuple[Any, ...]) -> Any:
    return _substitute(evaluate_attribute(alias, "value"), _bind_arguments(alias.__type_params__, arguments))


def get_upper_bound(variable: Any) -> Any:
    """Return the type that a type variable with no argument accepts."""
    union: Any = typing.Union
    if constraints := evaluate_attribute(variable, "constraints"):
        return union[tuple(constraints)]
    return evaluate_attribute(variable, "bound") or Any


class ClassFields:
    """The annotated fields of a class and its bases. A hint is evaluated only when it is requested."""

    def __init__(self, cls: Any, arguments: tuple[Any, ...]) -> None:
        ancestors = dict(_find_ancestors(cls, arguments))
        is_typed_dict = hasattr(cls, "__required_keys__")  # its MRO does not list its bases
        self._inherited_arguments = {key: value for bound in ancestors.values() for key, value in bound.items()}
        self._ancestors = ancestors
        self._annotations: dict[str, tuple[Any, Any]] = {}
        for owner in ancestors if is_typed_dict else reversed(cls.__mro__):
            for name, annotation in get_class_annotations(owner).items():
                is_inherited = is_typed_dict and name in self._annotations and self._annotations[name][0] == annotation
                if not is_inherited:
                    self._annotations[name] = annotation, owner

    @property
    def names(self) -> list[str]:
        return list(self._annotations)

    def get_hint(self, name: str) -> Any:
        return self.resolve_annotation(*self._annotations[name]) if name in self._annotations else Any

    def resolve_annotation(self, annotation: Any, owner: Any) -> Any:
        arguments = {**self._inherited_arguments, **self._ancestors.get(owner, {})}
        return _substitute(resolve_hint(annotation, get_namespace(owner)), arguments)

    def find_class_option(self, name: str, unset: tuple[Any, ...]) -> tuple[Any, Any] | None:
        """Return the nearest value of the class attribute `name` that is not in `unset`, with its class."""
        options = ((getattr(owner, name, unset[0]), owner) for owner in reversed(self._ancestors))
        return next((option for option in options if option[0] not in unset), None)


def _find_ancestors(cls: Any, arguments: tuple[Any, ...]) -> Iterator[tuple[Any, TypeArguments]]:
    """Yield the bases of `cls` and then `cls`, each with its type arguments."""
    bound = _bind_arguments(getattr(cls, "__parameters__", ()), arguments)
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin = typing.get_origin(base) or base
        if isinstance(origin, type) and origin.__module__ not in ("builtins", "typing"):
            base = _substitute(resolve_hint(base, get_namespace(cls)), bound)
            yield from _find_ancestors(origin, typing.get_args(base))
    yield cls, bound


def _bind_arguments(parameters: tuple[Any, ...], arguments: tuple[Any, ...]) -> TypeArguments:
    """A parameter that has neither an argument nor a default is left out."""
    bound: TypeArguments = {}
    remaining = list(arguments)
    for index, parameter in enumerate(parameters):
        if type(parameter).__name__ == "TypeVarTuple":
            count = max(len(remaining) - (len(parameters) - index - 1), 0)
            bound[parameter], remaining = tuple(remaining[:count]) if arguments else (Any, ...), remaining[count:]
        elif remaining:
            bound[parameter] = remaining.pop(0)
        elif hasattr(parameter, "has_default") and parameter.has_default():
            bound[parameter] = _substitute(evaluate_attribute(parameter, "default"), bound)
    return bound


def _substitute(hint: Any, arguments: TypeArguments) -> Any:
    def replace_argument(argument: Any) -> list[Any]:
        if getattr(typing.get_origin(argument), "_name", "") == "Unpack":
            return list(arguments.get(typing.get_args(argument)[0], [argument]))
        return [_substitute(argument, arguments)]

    if not arguments:
        return hint
    if isinstance(hint, typing.TypeVar):
        return arguments.get(hint, hint)
    # A parameterized pydantic model is a class, with no `__args__`.
    if isinstance(hint, type) and (parameters := getattr(hint, "__pydantic_generic_metadata__", {}).get("parameters")):
        model: Any = hint
        return model[tuple(arguments.get(parameter, parameter) for parameter in parameters)]
    return map_arguments(hint, replace_argument)
