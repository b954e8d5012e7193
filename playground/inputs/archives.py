"""HTTP exchanges in HAR files, VCR cassettes and recorded conversations."""

import base64
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from playground.core.values import Json, JsonObject, as_count, as_list, as_object, as_text
from playground.errors import InputError
from playground.host.files import MAX_FILE
from playground.host.secrets import SECRET_HEADERS, remember, remember_query_keys


class Recorded(NamedTuple):
    url: str
    request: Json  # text, or JSON already
    status: int = 200
    response: Json = None  # the same


def remember_secrets(url: str, headers: Json) -> None:
    """Remember the request's keys, so that they are also removed wherever else the file repeats them."""
    remember_query_keys(url)
    named = [(as_object(each).get("name"), as_object(each).get("value")) for each in as_list(headers)]
    for name, value in [*named, *as_object(headers).items()]:
        if as_text(name).lower() in SECRET_HEADERS:
            for each in as_list(value) or [value]:
                remember(as_text(each))


def read_archive(document: JsonObject) -> list[Recorded] | None:
    """Returns None if the document is no HAR file, cassette or recorded conversation."""
    if "entries" in as_object(document.get("log")):
        return list(_har(as_list(document["log"]["entries"])))
    if "interactions" in document or "http_interactions" in document:
        return list(_cassette(as_list(document.get("interactions") or document.get("http_interactions"))))
    if "exchanges" in document:
        return [
            Recorded(
                as_text(each.get("path")),
                each.get("request"),
                as_count(each.get("status")) or 200,
                each.get("sse", each.get("response")),
            )
            for each in map(as_object, as_list(document["exchanges"]))
        ]
    return None


def _har(entries: list[Json]) -> Iterator[Recorded]:
    for entry in map(as_object, entries):
        request, response = as_object(entry.get("request")), as_object(entry.get("response"))
        url, content = as_text(request.get("url")), as_object(response.get("content"))
        remember_secrets(url, request.get("headers"))
        text = as_text(content.get("text"))
        body = _decoded(text) if content.get("encoding") == "base64" else text
        yield Recorded(url, as_object(request.get("postData")).get("text"), as_count(response.get("status")), body)


def _cassette(interactions: list[Json]) -> Iterator[Recorded]:
    for interaction in map(as_object, interactions):
        request, response = as_object(interaction.get("request")), as_object(interaction.get("response"))
        url, status = as_text(request.get("uri") or request.get("url")), response.get("status")
        remember_secrets(url, request.get("headers"))
        code = as_object(status).get("code") or response.get("status_code") or status
        yield Recorded(url, _cassette_body(request), as_count(code), _cassette_body(response))


def _cassette_body(message: JsonObject) -> Json:
    body = message.get("parsed_body") or message.get("body") or message.get("content")
    if isinstance(body, dict) and body.keys() & {"string", "base64_string"}:
        body = body.get("string") or body.get("base64_string")
    # JSON and event streams never look like base64, so what does was stored as binary.
    is_binary = isinstance(body, str) and body and not any(mark in body[:200] for mark in "{[:<")
    return _decoded(str(body)) if is_binary else body


def _decoded(text: str) -> str:
    try:
        data = base64.b64decode(text)
        if data.startswith(b"\x1f\x8b"):
            unzip = zlib.decompressobj(wbits=31)
            data = unzip.decompress(data, MAX_FILE)
            if unzip.unconsumed_tail:
                raise InputError("a compressed body is larger than the limit")
    except ValueError, zlib.error:
        return text
    return data.decode(errors="replace")
