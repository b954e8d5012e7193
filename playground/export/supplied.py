"""Source for the values of `--bind`, from what a session recorded of them."""

import ast
import re

from playground.core.literals import Name, call_of, literal
from playground.core.sources import Source
from playground.core.values import Json, as_list, as_object, as_text
from playground.export.imports import Imports, is_name
from playground.host.secrets import REMOVED
from playground.worker.bound_forms import WITHHELD


class Unwritable(Exception):
    """Exported code cannot reach the value, as when it was an object in the program that made the session."""


def supplied_source(recipe: Json, name: str, source: Source, imports: Imports) -> Name:
    """docs/session-format.md gives the keys of a recipe."""
    fields = as_object(recipe)
    if "entries" in fields:
        entries = {
            key: supplied_source(each, key, source, imports) for key, each in as_object(fields["entries"]).items()
        }
        text = literal(entries)
        if fields.get("base"):
            text = f"({supplied_source(fields['base'], name, source, imports).source} | {text})"
        if fields.get("runtime"):
            given = "".join(f"{key}={literal(entries.get(key))}, " for key in ("state", "context", "store"))
            text = f'ToolRuntime({given}config={{}}, stream_writer=print, tool_call_id="1")'
    elif "address" in fields:
        text = _imported(fields["address"], source, imports)
    elif "value" in fields:
        value = _with_secrets_from_variables(fields["value"], name)
        text = _instance(_class(fields["class"], source, imports), value) if "class" in fields else literal(value)
    else:
        raise Unwritable
    return Name(f"{text}[{literal(fields['key'])}]" if "key" in fields else text)


def _instance(kind: str, fields: object) -> str:
    has_plain_keys = isinstance(fields, dict) and all(map(is_name, fields))
    return call_of(kind, as_object(fields)).source if has_plain_keys else f"{kind}(**{literal(fields)})"


def _class(address: Json, source: Source, imports: Imports) -> str:
    """Only a class of the project, since the export calls it, and the session may be someone else's."""
    module_name, *names = as_list(address) or [""]
    module = imports.module(source, as_text(module_name))
    definition = module and module.find(".".join(map(str, names)))
    if not definition or not isinstance(definition.node, ast.ClassDef):
        raise Unwritable
    return _imported(address, source, imports)


def _imported(address: Json, source: Source, imports: Imports) -> str:
    if expression := imports.expression(source, as_list(address)):
        return expression
    raise Unwritable


def _with_secrets_from_variables(value: Json, name: str) -> object:
    if isinstance(value, dict):
        return {key: _with_secrets_from_variables(item, f"{name}_{key}") for key, item in value.items()}
    if isinstance(value, list):
        return [_with_secrets_from_variables(item, name) for item in value]
    is_secret = isinstance(value, str) and (REMOVED in value or value == WITHHELD)
    variable = re.sub("[^A-Z0-9]+", "_", name.upper()).strip("_")
    return Name(f'os.environ["{variable}"]') if is_secret else value
