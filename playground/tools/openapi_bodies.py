"""Writing the body of an OpenAPI request: JSON, a form, an upload, XML or text."""

import mimetypes
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from playground.core.values import Json, JsonObject
from playground.errors import InputError
from playground.host.files import about
from playground.tools.openapi_formats import Body, Format, Syntax, syntax_of
from playground.tools.openapi_styles import as_media_type, in_query, text_of
from playground.tools.openapi_xml import xml_of

type Part = tuple[str, tuple[str | None, bytes, str | None]]  # a field, with its file name, content and media type


def body_options(body: Body, value: Json) -> dict[str, Any]:
    """The keywords that make httpx2 send it."""
    syntax = syntax_of(body.media_type)
    if syntax is Syntax.MULTIPART:
        if not isinstance(value, dict):
            raise InputError("a multipart form must be an object")
        return {"files": list(_parts(body, value))}
    if syntax is Syntax.FORM and isinstance(value, dict):
        return {"content": "&".join(filter(None, _form_pairs(body, value)))}
    if syntax is Syntax.XML and body.xml_schema and not isinstance(value, str):
        return {"content": xml_of(value, body.xml_schema)}
    return {"content": as_media_type(value, body.media_type)}


def _items(value: Json, form: Format) -> list[Json]:
    """A list is sent as one field for each item, unless a style says how."""
    return [each for each in (value if isinstance(value, list) and not form.style else [value]) if each is not None]


def _form_pairs(body: Body, fields: JsonObject) -> Iterator[str]:
    for name, value in fields.items():
        form = body.fields.get(name, Format())
        with about(name):
            yield from [in_query(name, item, form) for item in _items(value, form)]


def _parts(body: Body, fields: JsonObject) -> Iterator[Part]:
    for name, value in fields.items():
        form = body.fields.get(name, Format())
        items = _items(value, form)
        for number, item in enumerate(items, 1):
            with about(name):
                yield from _parts_of(name, item, form, f"{name}-{number}" if len(items) > 1 else name)


def _parts_of(name: str, item: Json, form: Format, stem: str) -> list[Part]:
    if form.style:
        pairs = parse_qsl(in_query(name, item, form), keep_blank_values=True)
        return [(key, (None, text.encode(), None)) for key, text in pairs]
    if form.is_file and isinstance(item, str):
        # A server takes a part for a file only if it has a file name.
        suffix = "" if form.media_type.endswith("octet-stream") else mimetypes.guess_extension(form.media_type) or ""
        return [(name, (stem + suffix, item.encode(), form.media_type))]
    if form.media_type and not form.is_file:
        return [(name, (None, as_media_type(item, form.media_type).encode(), form.media_type))]
    return [(name, (None, text_of(item).encode(), "application/json" if isinstance(item, dict | list) else None))]
