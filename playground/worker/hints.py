"""Type hints to JSON Schema, and JSON arguments back to those types.

The user's environment may not have pydantic. Where it does, pydantic handles the types that only it knows.
"""

from __future__ import annotations

import collections.abc
import contextlib
import dataclasses
import datetime
import decimal
import enum
import importlib
import inspect
import pathlib
import sys
import typing
import uuid
from collections.abc import Container, Iterator
from typing import Any, Callable

from .annotation_values import UNION_TYPES, get_namespace, get_parameter_hint, get_signature
from .generics import ClassFields, expand_alias, get_upper_bound, is_type_alias
from .mappings import DICT_TYPES
from .type_names import Undeclarable, UnresolvedName, resolve_global

Schema = dict[str, Any]
Convert = Callable[[Any], Any]

_PLAIN = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_FROM_TEXT: dict[Any, tuple[str, Convert]] = {
    datetime.datetime: ("date-time", lambda text: datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))),
    datetime.date: ("date", datetime.date.fromisoformat),
    datetime.time: ("time", lambda text: datetime.time.fromisoformat(text.replace("Z", "+00:00"))),
    uuid.UUID: ("uuid", uuid.UUID),
    decimal.Decimal: ("", decimal.Decimal),
    pathlib.Path: ("", pathlib.Path),
}
_SEQUENCES = (list, set, frozenset, tuple, collections.abc.Sequence, collections.abc.Iterable, collections.abc.Set)
_MAPPINGS = (*DICT_TYPES, collections.abc.Mapping, collections.abc.MutableMapping)
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly", "Final")
_MAX_TYPE_DEPTH = 40  # `type Nested[T] = T | Nested[list[T]]` expands without end


def _same(value: Any) -> Any:
    return value


def _choice(values: list[Any]) -> Schema:
    kinds = {_PLAIN.get(type(value)) for value in values}
    if None in kinds:
        raise Undeclarable(f"the choices {values!r} are not all JSON values")
    return {"type": kinds.pop(), "enum": values} if len(kinds) == 1 else {"enum": values}


def _checked(kind: type) -> Convert:
    def convert(value: Any) -> Any:
        whole = kind is int and isinstance(value, float) and value.is_integer()  # JSON does not tell 3 from 3.0
        if type(value) is kind or whole or (kind is float and type(value) is int):
            return None if value is None else kind(value)
        raise TypeError(f"expected {_PLAIN[kind]}, got {value!r}")

    return convert


def _expect(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"expected {kind.__name__}, got {value!r}")
    return value


def _marks(hint: Any) -> set[str]:
    """Which of Required, NotRequired and ReadOnly wrap a hint, in any order and inside Annotated too."""
    origin = typing.get_origin(hint)
    name = getattr(origin, "_name", "")
    if origin is typing.Annotated or name in _QUALIFIERS:
        return {name} | _marks(typing.get_args(hint)[0])
    return set()


def _call_first(converters: list[Convert]) -> Convert:
    """`converters` is filled later, when the recursive type is complete."""
    return lambda value: converters[0](value)


def _get_type_name(hint: Any) -> str:
    return str((typing.get_origin(hint) or hint).__name__)


def _get_unset_extra_items() -> tuple[Any, ...]:
    modules = (typing, sys.modules.get("typing_extensions"))
    return tuple(getattr(module, "NoExtraItems", None) for module in modules)


def _is_sentinel(value: Any) -> bool:
    """Return whether `value` is a PEP 661 sentinel, which marks an omitted argument and has no JSON form."""
    return type(value).__name__.lower() == "sentinel"


@contextlib.contextmanager
def _prefix_errors(field_name: str) -> Iterator[None]:
    try:
        yield
    except Undeclarable as error:
        error.args = (f"{field_name}: {error}",)
        raise
    except Exception as error:  # evaluating a hint runs the user's code
        raise Undeclarable(f"{field_name}: {type(error).__name__}: {error}") from error


def _complete_model(model: Any) -> None:
    """Give a pydantic model the names that its module imports under `if TYPE_CHECKING:`."""
    names: dict[str, Any] = {}
    while getattr(model, "__pydantic_complete__", True) is False and hasattr(model, "model_rebuild"):
        try:
            model.model_rebuild(_types_namespace=names)
            return
        except NameError as error:
            name = getattr(error, "name", None)
            if not name or name in names:
                raise
            names[name] = resolve_global(get_namespace(model).global_names, name)


class Signature:
    """One function's parameters."""

    def __init__(self, function: Callable[..., Any], to_json: Convert, hidden: Container[str] = ()) -> None:
        """The model does not choose the `hidden` parameters, so they need no hint."""
        self._to_json = to_json
        self._definitions: Schema = {}
        self._building: list[tuple[Any, list[Convert]]] = []  # lists, since a hint may be unhashable
        self._recursive_hints: list[tuple[Any, str]] = []  # each with its name in $defs
        self._recursive_models: set[str] = set()
        parameters = get_signature(function).parameters.values()
        self.named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
        # What functools.partial has filled in, such as a connection, is not for the model to choose.
        self.named = [each for each in self.named if each.name not in getattr(function, "keywords", ())]
        fields = []
        for parameter in (each for each in self.named if each.name not in hidden):
            if parameter.annotation is parameter.empty and parameter.default is parameter.empty:
                raise Undeclarable(
                    f"the parameter {parameter.name} has no type hint. If your program supplies it, use --bind"
                )
            with _prefix_errors(parameter.name):
                fields.append((parameter.name, self._hint(function, parameter), parameter.default))
        self.schema, self.convert = self._record(fields)
        if self._definitions:
            self.schema["$defs"] = self._definitions

    def converter(self, hint: Any) -> Convert:
        return self._type(hint)[1]

    @staticmethod
    def _hint(function: Callable[..., Any], parameter: inspect.Parameter) -> Any:
        if parameter.annotation is parameter.empty:
            return Any if parameter.default is None or _is_sentinel(parameter.default) else type(parameter.default)
        return get_parameter_hint(function, parameter)

    def _record(self, fields: list[tuple[str, Any, Any]], convert_extra: Convert = _same) -> tuple[Schema, Convert]:
        """`fields` are names, hints and defaults. An ellipsis is a default that has no JSON form."""
        properties, converters, required, defaults = {}, {}, [], {}
        for name, hint, default in fields:
            if type(default).__name__ == "FieldInfo":  # x: int = Field(3, description=...)
                hint, field = typing.Annotated[hint, default], default
                default = (
                    inspect.Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)
                )
                defaults[name] = default
            with _prefix_errors(name):
                properties[name], converters[name] = self._type(hint)
            if default is inspect.Parameter.empty:
                required.append(name)
            elif default is not ... and default is not None:
                try:
                    properties[name] = {**properties[name], "default": self._to_json(default)}
                except (TypeError, ValueError):
                    continue
            elif default is None:
                converters[name] = self._union([converters[name], _checked(type(None))])

        def convert(value: Any) -> Any:
            given = {key: converters.get(key, convert_extra)(item) for key, item in _expect(value, dict).items()}
            return {**{key: item for key, item in defaults.items() if key not in required}, **given}

        schema = {"type": "object", "properties": properties}
        return ({**schema, "required": required} if required else schema), convert

    def _type(self, hint: Any) -> tuple[Schema, Convert]:
        origin, arguments = typing.get_origin(hint), typing.get_args(hint)
        if hint is Any or hint is object:
            return {}, _same
        if isinstance(hint, typing.TypeVar):
            return self._convert_type_variable(hint)
        if is_type_alias(origin or hint):
            return self._named(hint, lambda: self._type(expand_alias(origin or hint, arguments)))
        if origin is typing.Annotated:
            return self._annotated(hint, arguments)
        if getattr(origin, "_name", "") in _QUALIFIERS:
            return self._type(arguments[0])
        if getattr(origin, "_name", "") == "Literal":
            values = [each.value if isinstance(each, enum.Enum) else each for each in arguments]
            return _choice(values), lambda value: arguments[values.index(value)]
        if origin in UNION_TYPES:
            schemas, converters = zip(*(self._type(option) for option in arguments if not _is_sentinel(option)))
            return {"anyOf": list(schemas)} if len(schemas) > 1 else schemas[0], self._union(list(converters))
        if (origin or hint) in _SEQUENCES:
            return self._sequence(origin or hint, arguments)
        if (origin or hint) in _MAPPINGS:
            return self._mapping(origin or hint, *(arguments or (str, Any)))
        if hint is None or hint in _PLAIN:
            kind = type(None) if hint is None else hint
            return {"type": _PLAIN[kind]}, _checked(kind)
        if hint in _FROM_TEXT:
            form, parse = _FROM_TEXT[hint]
            return {"type": "string", **({"format": form} if form else {})}, lambda text: parse(_expect(text, str))
        if alias := getattr(hint, "__supertype__", None):
            return self._named(hint, lambda: self._type(alias))
        if isinstance(hint, type) and issubclass(hint, enum.Enum):
            return _choice([member.value for member in hint]), hint
        kind = origin or hint
        is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "__required_keys__") or hasattr(kind, "_fields")
        if is_record and not hasattr(kind, "__pydantic_fields__"):
            return self._named(hint, lambda: self._class(kind, arguments))
        return self._by_pydantic(hint)

    def _convert_type_variable(self, variable: Any) -> tuple[Schema, Convert]:
        try:
            return self._named(variable, lambda: self._type(get_upper_bound(variable)))
        except UnresolvedName:
            raise
        except Undeclarable:  # a bound such as a protocol, which JSON values may satisfy
            return {}, _same

    def _annotated(self, hint: Any, arguments: tuple[Any, ...]) -> tuple[Schema, Convert]:
        notes = [each for each in arguments[1:] if isinstance(each, str)]
        constrained = len(notes) < len(arguments) - 1 and "pydantic" in sys.modules
        notes += filter(None, (getattr(each, "description", None) for each in arguments[1:]))
        try:
            schema, convert = self._by_pydantic(hint) if constrained else self._type(arguments[0])
        except Undeclarable:  # before Python 3.12, pydantic refuses the TypedDict of the standard library
            schema, convert = self._type(arguments[0])
        return ({**schema, "description": notes[0]} if notes else schema), convert

    @staticmethod
    def _union(converters: list[Convert]) -> Convert:
        def convert(value: Any) -> Any:
            problems = []
            for each in converters:
                try:
                    return each(value)
                except (TypeError, ValueError) as error:
                    problems.append(str(error))
            raise TypeError("; ".join(problems))

        return convert

    def _sequence(self, kind: Any, arguments: tuple[Any, ...]) -> tuple[Schema, Convert]:
        if kind is tuple and arguments and arguments[-1] is not ...:
            schemas, converters = zip(*map(self._type, arguments))
            fixed = {"type": "array", "prefixItems": list(schemas), "minItems": len(schemas), "maxItems": len(schemas)}
            return fixed, lambda items: tuple(each(item) for each, item in zip(converters, _expect(items, list)))
        schema, convert = self._type(arguments[0] if arguments else Any)
        build = kind if kind in (set, frozenset, tuple) else list
        return {"type": "array", "items": schema}, lambda items: build(map(convert, _expect(items, list)))

    def _mapping(self, kind: Any, key_hint: Any, value_hint: Any) -> tuple[Schema, Convert]:
        schema, convert = self._type(value_hint)
        while is_type_alias(key_hint):
            key_hint = expand_alias(key_hint, ())
        key = key_hint if key_hint in (int, float) else self._type(key_hint)[1]
        mapping = {"type": "object", "additionalProperties": schema or True}
        build = kind if kind in DICT_TYPES else dict
        return mapping, lambda value: build((key(name), convert(item)) for name, item in _expect(value, dict).items())

    def _named(self, hint: Any, build: Callable[[], tuple[Schema, Convert]]) -> tuple[Schema, Convert]:
        """Inline a named type, unless it contains itself."""
        for enclosing_hint, converters in self._building:
            if enclosing_hint == hint:
                return {"$ref": f"#/$defs/{self._assign_name(hint)}"}, _call_first(converters)
        if len(self._building) > _MAX_TYPE_DEPTH:
            raise Undeclarable(f"{_get_type_name(hint)} nests more than {_MAX_TYPE_DEPTH} named types")
        self._building.append((hint, converters := []))
        try:
            schema, convert = build()
        finally:
            self._building.pop()
        converters.append(convert)
        if not any(hint == recursive_hint for recursive_hint, _ in self._recursive_hints):
            return schema, convert
        self._definitions[self._assign_name(hint)] = schema
        return {"$ref": f"#/$defs/{self._assign_name(hint)}"}, convert

    def _assign_name(self, hint: Any) -> str:
        """Return the key of a recursive type in $defs. `Tree[int]` and `Tree[str]` need different keys."""
        for recursive_hint, name in self._recursive_hints:
            if recursive_hint == hint:
                return name
        count = sum(_get_type_name(other) == _get_type_name(hint) for other, _ in self._recursive_hints)
        name = f"{_get_type_name(hint)}_{count + 1}" if count else _get_type_name(hint)
        self._recursive_hints.append((hint, name))
        return name

    def _class(self, kind: Any, arguments: tuple[Any, ...]) -> tuple[Schema, Convert]:
        class_fields, empty = ClassFields(kind, arguments), inspect.Parameter.empty

        def get_hint(name: str) -> Any:
            with _prefix_errors(name):
                return class_fields.get_hint(name)

        if dataclasses.is_dataclass(kind):
            missing = dataclasses.MISSING
            taken = [field for field in dataclasses.fields(kind) if field.init]
            defaults = {field.name: empty if field.default is missing else field.default for field in taken}
            defaults.update({field.name: ... for field in taken if field.default_factory is not missing})
        elif hasattr(kind, "_fields"):
            defaults = {name: kind._field_defaults.get(name, empty) for name in kind._fields}
        else:
            # With postponed annotations, __required_keys__ does not see Required or NotRequired.
            marks = {name: _marks(get_hint(name)) for name in class_fields.names}
            needed = {name for name in marks if "NotRequired" not in marks[name] and name in kind.__required_keys__}
            defaults = {name: empty if name in needed or "Required" in marks[name] else ... for name in marks}
        extra_schema, convert_extra = self._convert_extra_items(class_fields)
        fields = [(name, get_hint(name), default) for name, default in defaults.items()]
        schema, convert = self._record(fields, convert_extra)
        schema.update(extra_schema)

        def build(value: Any) -> Any:
            # A TypedDict takes any keys, so in a union the first would always win.
            if absent := [name for name in schema.get("required", ()) if name not in _expect(value, dict)]:
                raise TypeError(f"{kind.__name__} needs {', '.join(absent)}")
            return kind(**convert(value))

        return schema, build

    def _convert_extra_items(self, class_fields: ClassFields) -> tuple[Schema, Convert]:
        """Return the schema keywords and the converter for a TypedDict's `closed` or `extra_items` (PEP 728)."""
        if class_fields.find_class_option("__closed__", (None, False)):
            return {"additionalProperties": False}, _same
        extra_items = class_fields.find_class_option("__extra_items__", _get_unset_extra_items())
        if extra_items is None:
            return {}, _same
        hint = class_fields.resolve_annotation(*extra_items)
        if getattr(hint, "_name", "") in ("Never", "NoReturn"):
            return {"additionalProperties": False}, _same
        schema, convert = self._type(hint)
        return {"additionalProperties": schema or True}, convert

    def _by_pydantic(self, hint: Any) -> tuple[Schema, Convert]:
        _complete_model(hint)
        try:
            adapter = importlib.import_module("pydantic").TypeAdapter(hint)
            schema = adapter.json_schema()
        except Exception:  # noqa: BLE001 - pydantic is absent, or refuses in one of many ways
            raise Undeclarable(f"{getattr(hint, '__name__', hint)} has no JSON form") from None
        definitions = schema.pop("$defs", {})
        return self._inlined(schema, definitions, ()), adapter.validate_python

    def _inlined(self, schema: Any, definitions: Schema, within: tuple[str, ...]) -> Any:
        """pydantic's schema without its titles, which cost tokens, and without needless references."""
        if isinstance(schema, list):
            return [self._inlined(item, definitions, within) for item in schema]
        if not isinstance(schema, dict):
            return schema
        inlined: Schema = {}
        for key, value in schema.items():
            if key == "properties":
                inlined[key] = {name: self._inlined(child, definitions, within) for name, child in value.items()}
            elif key not in ("title", "discriminator"):
                is_data = key in ("default", "const", "enum", "examples")
                inlined[key] = value if is_data else self._inlined(value, definitions, within)
        name = inlined.get("$ref", "").rpartition("/")[2]
        if name in within:
            self._recursive_models.add(name)
        elif name:
            target = self._inlined(definitions[name], definitions, (*within, name))
            if name in self._recursive_models:
                self._definitions[name] = target
            else:
                del inlined["$ref"]
                return {**target, **inlined}
        return inlined
