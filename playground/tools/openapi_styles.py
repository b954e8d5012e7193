"""Writing one value in an OpenAPI style. Most styles are RFC 6570 expansions, and the rest are derived from those."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

import uritemplate

from playground.core.values import Json, compact
from playground.errors import InputError
from playground.tools.openapi_formats import Format, Syntax, syntax_of

_OPERATORS = {"simple": "", "label": ".", "matrix": ";"}
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
# What allowReserved lets through: an escape that the value already had, and the reserved characters other than
# # [ ] & = +, which would change the query's meaning.
_RESERVED = re.compile(r"%25(?=[0-9A-Fa-f]{2})|%(?:21|24|27|28|29|2A|2C|2F|3A|3B|3F|40)")


def text_of(value: Json) -> str:
    return value if isinstance(value, str) else compact(value)


def as_media_type(value: Json, media_type: str) -> str:
    syntax = syntax_of(media_type)
    if syntax is Syntax.JSON:
        return compact(value)
    if syntax is Syntax.JSON_LINES and not isinstance(value, str):
        return "".join(f"{compact(line)}\n" for line in (value if isinstance(value, list) else [value]))
    if isinstance(value, dict | list) and syntax is not Syntax.TEXT_OR_JSON:
        raise InputError(f"an object or a list cannot be written as {media_type}. Give it as a string")
    return text_of(value)


def in_path(name: str, value: Json, form: Format) -> str:
    if not form.style:
        return quote(as_media_type(value, form.media_type), safe="")
    # Only matrix shows the name, and another style would read a leading dot in it as an operator.
    variable = name if form.style == "matrix" else "value"
    return _expanded(_OPERATORS[form.style], variable, _flat(value, form), form.explode)


def in_header(value: Json, form: Format) -> str:
    if syntax_of(form.media_type) is Syntax.JSON:
        return json.dumps(value)  # with escapes, since a header holds only ASCII
    return unquote(in_path("", value, form))


def in_cookies(name: str, value: Json, form: Format) -> list[str]:
    """Only the form style is percent-encoded."""
    if not form.style:
        return [f"{name}={in_header(value, form)}"]
    pairs = filter(None, in_query(name, value, form).split("&"))
    return [pair if form.style == "form" else unquote(pair) for pair in pairs]


def in_query(name: str, value: Json, form: Format) -> str:
    """Its `name=value` pairs, joined by &."""
    expanded: Any
    if not form.style:
        expanded = as_media_type(value, form.media_type)
    elif form.style == "deepObject":
        expanded = list(_bracketed(name, value))
    elif form.explode and isinstance(value, dict):  # RFC 6570 has no list in an object, but servers read it repeated
        lists = {key: each if isinstance(each, list) else [each] for key, each in value.items()}
        expanded = [(key, text) for key, each in lists.items() for text in _flat(each, form)]
    elif form.explode and isinstance(value, list):
        expanded = [text_of(each) for each in value if each is not None]
    else:
        expanded = _flat(value, form)
    query = _expanded("?", name, expanded, form.explode or form.style == "deepObject").removeprefix("?")
    if (delimiter := _DELIMITERS.get(form.style)) and not form.explode and isinstance(value, dict | list):
        if quote(delimiter) in query.partition("=")[2]:
            raise InputError(f"an item holds {delimiter!r}, where the style {form.style} would split it")
        query = query.replace(",", quote(delimiter))  # the commas within an item are encoded by now
    return _RESERVED.sub(lambda match: unquote(match[0]), query) if form.keeps_reserved else query


def _expanded(operator: str, name: str, value: Any, explode: bool) -> str:
    variable = quote(name, safe="")
    template = "{" + operator + variable + ("*" if explode else "") + "}"
    return "" if value == [] else uritemplate.expand(template, {variable: value})


def _flat(value: Json, form: Format) -> Any:
    """A text, or a list of texts or of pairs. The library would sort a dict, and write true as True."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if any(isinstance(each, dict | list) for each in members):
        raise InputError(f"it nests too deeply for the style {form.style}")
    if isinstance(value, dict):
        return [(key, text_of(each)) for key, each in value.items() if each is not None]
    return [text_of(each) for each in value if each is not None] if isinstance(value, list) else text_of(value)


def _bracketed(name: str, value: Json) -> Iterator[tuple[str, str]]:
    """OpenAPI defines one level. Deeper ones follow the convention of the servers that read this style."""
    if isinstance(value, dict):
        for key, each in value.items():
            yield from _bracketed(f"{name}[{key}]", each)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _bracketed(f"{name}[{index if isinstance(each, dict | list) else ''}]", each)
    elif value is not None:
        yield name, text_of(value)
