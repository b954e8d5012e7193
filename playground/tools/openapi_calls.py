"""Calling an OpenAPI operation over HTTP."""

import asyncio
import base64
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx2

from playground.core.schema import snake
from playground.core.values import Json, JsonObject, as_text, compact, parse_json
from playground.core.wording import clip, names
from playground.errors import InputError
from playground.host.files import about
from playground.host.secrets import remember, scrub
from playground.tools.openapi import Argument, Operation
from playground.tools.openapi_bodies import body_options
from playground.tools.openapi_styles import in_cookies, in_header, in_path, in_query
from playground.worker.results import media_type
from playground.worker.serve import MAX_RESULT

BASE_URL_VARIABLE = "OPENAPI_BASE_URL"


async def call_operation(
    operation: Operation, args: JsonObject, timeout: float, variables: Mapping[str, str]
) -> JsonObject:
    """An answer in the worker's form. Redirects are not followed, so a credential goes only where it was meant to."""
    base = variables.get(BASE_URL_VARIABLE) or operation.server
    if not base.startswith(("http://", "https://")):
        problem = (
            f"The document names no server with a host. Set {BASE_URL_VARIABLE} to its whole URL, or fake the result."
        )
        return {"origin": "needs-program", "error": problem}
    try:
        path, options = _request(operation, args, variables)
        async with (
            asyncio.timeout(timeout),
            httpx2.AsyncClient(timeout=None) as client,
            client.stream(operation.method.upper(), base.rstrip("/") + path, **options) as response,
        ):
            body = bytearray()
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESULT:
                    return {
                        "origin": "too-large",
                        "error": f"The result is over the limit of {MAX_RESULT // 10**6} MB.",
                    }
    except TimeoutError:
        return {"origin": "timeout", "error": f"The server did not answer in {timeout:g} s."}
    except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
        return {"origin": "raised", "error": scrub(f"The request to {base} failed: {error or type(error).__name__}")}
    answer = _answer(operation, response.status_code, bytes(body))
    if unknown := [name for name in args if name not in operation.arguments]:
        answer["printed"] = f"Not sent, as the document lacks it: {names(unknown)}. {answer.get('printed', '')}".strip()
    return answer


@dataclass
class _Request:
    """Each value is already written out. They are kept by name, so that a credential replaces an argument."""

    path: str
    query: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, list[str]] = field(default_factory=dict)

    def add(self, argument: Argument, value: Json) -> None:
        name, form = argument.name, argument.format
        if argument.place == "path":
            if (segment := in_path(name, value, form)) in ("", ".", ".."):
                raise InputError(f"it cannot be {compact(value)}, as that would name another path")
            self.path = self.path.replace(f"{{{name}}}", segment)
        elif argument.place == "query":
            self.query[name] = in_query(name, value, form)
        elif argument.place == "cookie":
            self.cookies[name] = [*map(_header_text, in_cookies(name, value, form))]
            if any(";" in pair for pair in self.cookies[name]):
                raise InputError("a cookie cannot hold a semicolon")
        else:
            self.headers[name.lower()] = _header_text(in_header(value, form))


def _header_text(text: str) -> str:
    """httpx2 would refuse it too, but with words that quote the value."""
    if not (text.isascii() and text.isprintable()):
        raise InputError("a header can hold only printable ASCII")
    return text.strip()


def _request(operation: Operation, args: JsonObject, variables: Mapping[str, str]) -> tuple[str, dict[str, Any]]:
    # Some documents tell operations apart by a fragment, which is not sent.
    request, fields, body = _Request(operation.path.partition("#")[0]), {}, None
    for name, value in args.items():
        argument = operation.arguments.get(name)
        if argument and argument.place == "field":
            fields[argument.name] = value
        elif argument and argument.place == "body":
            body = value
        elif argument and value is not None:
            with about(name):
                request.add(argument, value)
    for name, argument in operation.arguments.items():
        if argument.place == "path" and args.get(name) is None:
            raise InputError(f"{name} is missing, and the path needs it")
    _add_credentials(operation, variables, request)
    if cookies := [pair for pairs in request.cookies.values() for pair in pairs]:
        request.headers["cookie"] = "; ".join(filter(None, (request.headers.get("cookie"), *cookies)))
    if any(argument.place == "field" for argument in operation.arguments.values()):
        body = fields
    options: dict[str, Any] = {"headers": request.headers}
    if operation.body and body is not None:
        with about("the body"):
            options |= body_options(operation.body, body)
        if "content" in options:  # httpx2 names a multipart body itself, with its boundary
            request.headers["content-type"] = operation.body.media_type
    path, _, own_query = request.path.partition("?")
    query = "&".join(filter(None, (own_query, *request.query.values())))
    return f"{path}?{query}" if query else path, options


def credential_variable(scheme: str) -> str:
    """The scheme bearerAuth is read from OPENAPI_BEARER_AUTH. The prefix keeps other keys out of reach."""
    return "OPENAPI_" + re.sub(r"[\W_]+", "_", scheme if scheme.isupper() else snake(scheme)).strip("_").upper()


def _add_credentials(operation: Operation, variables: Mapping[str, str], request: _Request) -> None:
    for schemes in operation.security:
        secrets = {name: variables.get(credential_variable(name), "") for name in schemes}
        if not schemes or not all(secrets.values()):
            continue
        for name, scheme in schemes.items():
            secret = secrets[name]
            encoded = base64.b64encode(secret.encode()).decode()
            for spelling in (secret, quote(secret, safe=""), encoded):  # a server may echo what it got
                remember(spelling)
            with about(credential_variable(name)):
                if scheme.get("type") == "apiKey":
                    place = scheme["in"] if scheme.get("in") in ("query", "cookie") else "header"
                    request.add(Argument(as_text(scheme.get("name")), place), secret)
                else:
                    is_basic = as_text(scheme.get("scheme")).lower() == "basic"
                    request.add(
                        Argument("authorization", "header"), f"Basic {encoded}" if is_basic else f"Bearer {secret}"
                    )
        return


def _answer(operation: Operation, status: int, body: bytes) -> JsonObject:
    text = scrub(body.decode(errors="replace"))
    if status >= 300:
        sources = [credential_variable(name) for schemes in operation.security for name in schemes]
        advice = f"Its credential is read from {' or '.join(sources)}." if sources and status in (401, 403) else ""
        return {"origin": "raised", "error": f"HTTP {status}: {clip(text, 2000)}", "printed": advice}
    if kind := media_type(body):
        media = [{"mime_type": kind, "data": base64.b64encode(body).decode()}]
        return {"origin": "ran", "value": f"attachment 1 ({kind})", "media": media}
    with suppress(InputError):
        return {"origin": "ran", "value": parse_json(text)}
    return {"origin": "ran", "value": text or {"status": status}}
