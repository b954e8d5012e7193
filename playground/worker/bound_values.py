"""The values of `--bind`: what the user's program would supply to its tools, and the model never sees."""

from __future__ import annotations

import contextlib
import contextvars
import importlib
import importlib.util
import inspect
import json
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .annotation_values import get_parameter_hint, get_signature
from .bound_forms import OBJECT, WITHHELD
from .found import Found, Missing, Supplied, WrongValue, cannot_run, plain_function
from .generics import expand_alias, is_type_alias
from .hints import Signature
from .mappings import DICT_TYPES
from .project_modules import import_file, is_project_file
from .results import to_json

# These name what a framework hands over. A parameter of its tools that happens to be called so is the model's.
_OF_FRAMEWORKS = ("state", "deps", "context", "config")
SCHEMA_KEYS = ("parameters", "parametersJsonSchema", "parameters_json_schema", "input_schema")


class BoundValues:
    def __init__(self, texts: dict[str, str] | None = None, objects: dict[str, Any] | None = None) -> None:
        """`objects` are given as they are, by the Python API."""
        self.texts, self.objects = texts if texts is not None else {}, objects or {}
        self.written: dict[str, Any] = {}  # into the state, by the calls of this branch
        self.notes: list[str] = []
        self.memory: dict[str, Any] = {}  # what a framework's tools share between calls, such as ADK's session

    def __contains__(self, name: object) -> bool:
        return name in self.texts or name in self.objects

    @contextlib.contextmanager
    def in_force(self) -> Iterator[None]:
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def get(self, name: str, kind: Any = None) -> Supplied | None:
        """`kind` is the type that the program would give it."""
        if name not in self.texts:
            return Supplied(self.objects[name], {}, {}) if name in self.objects else None
        text = self.texts[name]
        if text == WITHHELD:
            return None
        try:
            value, recipe = _read(text, kind)
        except Exception as error:  # noqa: BLE001 - an import or a constructor runs the user's code
            raise WrongValue(f"--bind {name}: {type(error).__name__}: {str(error)[:300]}") from None
        if OBJECT.fullmatch(text) and "address" not in recipe:
            self.notes.append(f"--bind {name} is passed as text, since there is no object {text}")
        return Supplied(value, {name: text}, recipe)

    def state_now(self, bound: Supplied | None) -> dict[str, Any]:
        """Without a secret that a tool wrote, since we are not given it back."""
        written = {key: value for key, value in self.written.items() if "[key removed]" not in json.dumps(value)}
        return {
            key: json.loads(text) if (text := as_json_text(value)) else value
            for key, value in {**as_state(bound), **written}.items()
        }

    def state(self) -> Supplied | None:
        """The state as it was bound: `state` is the whole of it, and `state.KEY` one entry."""
        whole = self.get("state")
        names = [name for name in (*self.texts, *self.objects) if name.startswith("state.")]
        parts = {name: part for name in names if (part := self.get(name))}
        if not parts:
            return whole
        value, texts, recipes = dict(as_state(whole)), dict(whole.texts if whole else {}), {}
        for name, part in parts.items():
            key = name.partition(".")[2]
            value[key], recipes[key] = part.value, part.recipe
            texts.update(part.texts)
        return Supplied(value, texts, {"entries": recipes, "base": whole and whole.recipe})


_current: contextvars.ContextVar[BoundValues] = contextvars.ContextVar("bindings")


def bindings() -> BoundValues:
    """The bound values of the load that is under way."""
    return _current.get(None) or BoundValues()


def as_state(supplied: Supplied | None) -> dict[str, Any]:
    if supplied and not isinstance(supplied.value, DICT_TYPES):
        raise WrongValue("""--bind state takes a JSON object, as in --bind 'state={"user": "ada"}'""")
    return supplied.value if supplied else {}


def as_json_text(value: Any) -> str:
    """The value as JSON, or an empty text if JSON would not give it back as it is."""
    try:
        text = json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return ""
    return text if json.loads(text) == value else ""


def value_or_missing(supplied: Supplied | None, what: str, name: str) -> Any:
    return supplied.value if supplied else Missing(what, name)


def _read(text: str, kind: Any) -> tuple[Any, dict[str, Any]]:
    """The value, and how an export would write it."""
    if (match := OBJECT.fullmatch(text)) and (module := _module_with(match[1], match[2].partition(".")[0])):
        value = module
        for name in match[2].split("."):
            value = getattr(value, name)
        return value, {"address": [module.__name__, *match[2].split(".")]}
    try:
        value = json.loads(text)
    except ValueError:
        value = text
    if kind is str and not isinstance(value, str):  # an id such as 42, typed without quotes
        value = text
    if isinstance(value, dict) and isinstance(kind, type) and kind not in (dict, object, Any):
        return kind(**json.loads(text)), {"value": value, "class": kind}
    return value, {"value": json.loads(json.dumps(value))}  # a copy, since a tool may change the value


def _module_with(name: str, variable: str) -> Any:
    """None for text that only looks like an object, such as `user:ada` or `email:ada`."""
    if name.endswith(".py"):
        return import_file(Path(name).absolute(), [])
    module = importlib.import_module(name) if importlib.util.find_spec(name.partition(".")[0]) else None
    is_projects = is_project_file(getattr(module, "__file__", None) or "<none>")
    return module if is_projects or hasattr(module, variable) else None


def hint_for(function: Any, name: str) -> Any:
    try:
        hint = get_parameter_hint(function, get_signature(function).parameters[name])
        while is_type_alias(alias := typing.get_origin(hint) or hint):
            hint = expand_alias(alias, typing.get_args(hint))
    except Exception:  # noqa: BLE001 - it has none, or none that can be evaluated
        return None
    hint = typing.get_args(hint)[0] if typing.get_origin(hint) is typing.Annotated else hint
    return None if hint is inspect.Parameter.empty else hint


def context_type(function: Any, name: str) -> Any:
    """The `Shop` of a parameter that is hinted as `ToolRuntime[Shop]`."""
    return next(iter(typing.get_args(hint_for(function, name))), None)


def parameters_in(declaration: dict[str, Any]) -> dict[str, Any]:
    return dict(next((_as_dict(each) for each in _schemas(declaration).values()), {}).get("properties") or {})


def _schemas(declaration: dict[str, Any]) -> dict[str, Any]:
    fields = declaration.get("function", declaration)
    return {key: fields[key] for key in SCHEMA_KEYS if fields.get(key)}


def _as_dict(schema: Any) -> dict[str, Any]:
    is_sdks = hasattr(schema, "model_dump") and not isinstance(schema, type)
    schema = schema.model_dump(mode="json", by_alias=True, exclude_none=True) if is_sdks else schema
    return schema if isinstance(schema, DICT_TYPES) else {}


def bind_parameters(tool: Found) -> None:
    """Give the tool each bound value that its function has a parameter for, and take those out of its declaration."""
    if not tool.run or not plain_function(tool.function):
        return
    names = [name for name in get_signature(tool.function).parameters if name in bindings()]
    if tool.framework:
        names = [name for name in names if name in parameters_in(tool.declaration) and name not in _OF_FRAMEWORKS]
    if not names:
        return
    values = {}
    for name in names:
        hint = hint_for(tool.function, name)
        supplied = bindings().get(name, hint if hint is str or not tool.framework else None)
        if supplied is None:
            tool.supplied[name] = Supplied(None, {name: WITHHELD}, {"value": WITHHELD})
            tool.run = cannot_run(f"its parameter {name} was bound, and must be given again", name)
            continue
        tool.supplied[name] = supplied
        values[name] = supplied.value if tool.framework else _as_hinted(supplied, tool.function, hint)
    run = tool.run
    tool.run = lambda args: run({**args, **values})
    tool.declaration = without_parameters(tool.declaration, names)


def _as_hinted(supplied: Supplied, function: Any, hint: Any) -> Any:
    """Text for a Path, a date or an enum becomes one, as an argument from the model would."""
    if supplied.recipe.keys() != {"value"} or hint is None:
        return supplied.value
    try:
        return Signature(function, to_json, hidden=get_signature(function).parameters).converter(hint)(supplied.value)
    except Exception:  # noqa: BLE001 - then the tool gets what the user gave
        return supplied.value


def without_parameters(declaration: dict[str, Any], names: list[str]) -> dict[str, Any]:
    fields = dict(declaration.get("function", declaration))
    for key, written in _schemas(declaration).items():
        schema = fields[key] = dict(_as_dict(written))
        if "properties" in schema:
            schema["properties"] = {name: each for name, each in schema["properties"].items() if name not in names}
        for listing in schema.keys() & {"required", "propertyOrdering"}:
            schema[listing] = [name for name in schema[listing] if name not in names]
    return {**declaration, "function": fields} if "function" in declaration else fields
