"""Which API a URL belongs to."""

import re
from urllib.parse import unquote

from playground.apis import APIS
from playground.core.kinds import Service
from playground.core.values import JsonObject, as_text
from playground.dialects import api_of, dialect_of
from playground.dialects.requests import Request


def _path(url: str) -> str:
    return unquote(url.partition("?")[0]).rstrip("/")


def is_model_route(url: str) -> bool:
    return any(dialect_of(api).route(_path(url), {}) for api in APIS)


def is_live_route(url: str) -> bool:
    return "BidiGenerateContent" in _path(url)


def backend_of(url: str) -> Service:
    marks = ("/publishers/", "/projects/", "/v1beta1/", "aiplatform.")
    return Service.VERTEX if any(mark in _path(url) for mark in marks) else Service.DEVELOPER


def request_at(url: str, body: JsonObject) -> Request:
    """Where the URL is no model's route, or is not known, the body tells the API."""
    for api in APIS:
        if found := dialect_of(api).route(_path(url), body):
            return Request(api, found[0], body, found[1])
    return Request(api_of(body), as_text(body.get("model")), body, body.get("stream") is True)


def public_path(url: str) -> str:
    """The path, with no part of the query that could be a key."""
    path = re.sub(r"^\w+://[^/]*", "", url.partition("?")[0])
    return path + ("?alt=sse" if "alt=sse" in url.partition("?")[2] else "")


def vertex_host(location: str) -> str:
    if location == "global":
        return "aiplatform.googleapis.com"
    return f"{location}-aiplatform.googleapis.com" if "-" in location else f"aiplatform.{location}.rep.googleapis.com"
