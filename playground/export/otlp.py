"""OTLP over HTTP, in JSON: how it writes a value, and how a trace is posted."""

import json
import math
from collections.abc import Iterable
from contextlib import suppress

lazy import httpx2

from playground.core.values import Json, JsonObject, as_object, as_text, compact, parse_json
from playground.core.wording import clip
from playground.errors import InputError
from playground.host.secrets import public_url, scrub

# Each level of a value takes up to four in OTLP, and protobuf's parsers stop at 100 as ours does.
_DEEPEST = 20
_INT64 = range(-(2**63), 2**63)


def encode_attributes(values: JsonObject) -> list[Json]:
    """Empty ones are left out, apart from an empty object. What OTLP cannot hold exactly goes as JSON text."""
    given = ((key, value) for key, value in values.items() if value or value == {})
    return _pairs((key, value if _fits(value, _DEEPEST) else compact(value)) for key, value in given)


def _fits(value: Json, levels: int) -> bool:
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return levels > 0 and all(_fits(each, levels - 1) for each in members)
    return type(value) is not int or value in _INT64


def _pairs(members: Iterable[tuple[str, Json]]) -> list[Json]:
    return [{"key": key, "value": _encoded(value)} for key, value in members]


def _encoded(value: Json) -> JsonObject:
    match value:
        case None:
            return {}  # OTLP has no null, and takes a value of no kind for it
        case bool():
            return {"boolValue": value}
        case int():
            return {"intValue": str(value)}
        case float():
            return {"doubleValue": value if math.isfinite(value) else json.dumps(value)}
        case list():
            return {"arrayValue": {"values": [*map(_encoded, value)]}}
        case dict():
            return {"kvlistValue": {"values": _pairs(value.items())}}
        case _:
            return {"stringValue": str(value)}


def post_trace(url: str, text: str) -> None:
    """Send a trace to an OTLP/HTTP endpoint. As in OpenTelemetry's own settings, a bare address gains `/v1/traces`."""
    content = scrub(text).encode(errors="backslashreplace")  # a lone surrogate becomes JSON's escape for it
    try:
        shown = public_url(url)
    except ValueError:
        raise InputError("an OTLP endpoint looks like http://localhost:4318") from None
    try:
        target = httpx2.URL(url)
        target = target.copy_with(path="/v1/traces") if target.path in ("", "/") else target
        response = httpx2.post(target, content=content, headers={"content-type": "application/json"}, timeout=30)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise InputError(f"the trace could not be sent to {shown}: {error}") from None
    location = str(response.next_request.url) if response.next_request else ""
    if problem := _problem(response.status_code, location, response.text):
        raise InputError(scrub(f"{shown} answered the trace with {problem}"))


def _problem(status: int, location: str, text: str) -> str:
    """What shows that the whole trace was not taken."""
    if status == 415:
        return "415. It may take only protobuf, as Phoenix does: put a collector before it."
    if location:
        # The trace holds prompts and results, so it goes only where the user has said.
        return f"{status}, a redirect to {clip(public_url(location), 200)}. If it should go there, name that address."
    if status >= 300:
        return f"{status}."
    if text.lstrip().lower().startswith(("<!doctype html", "<html")):
        return "a web page, so it is no OTLP endpoint. A collector usually listens on port 4318."
    partial: JsonObject = {}
    with suppress(InputError):
        partial = as_object(as_object(parse_json(text)).get("partialSuccess"))
    if (rejected := str(partial.get("rejectedSpans") or 0)) != "0":
        reason = clip(as_text(partial.get("errorMessage")), 200)
        return f"{status}, but rejected {clip(rejected, 20)} of its spans. {reason}".strip()
    return ""
