"""One HTTP request or WebSocket to our server, and the way to answer it."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from functools import cached_property
from typing import Any
lazy import gzip
lazy import zlib

from playground.core.values import JsonObject, parse_json
from playground.dialects.responses import Response, json_response
from playground.dialects.shared import error_body
from playground.errors import InputError, TooLargeError
from playground.host.files import MAX_FILE
from playground.host.secrets import SECRET_HEADERS, remember, remember_query_keys, scrub

type Message = dict[str, Any]  # of ASGI
type Receive = Callable[[], Awaitable[Message]]
type Send = Callable[[Message], Awaitable[None]]
_LONGEST_REASON = 123  # bytes, in a close frame


class ContentEncodingError(InputError):
    """A request body cannot be decoded, or its decompressed size exceeds `MAX_FILE`."""


def _decode_body(body: bytes, encoding: str) -> bytes:
    if encoding in ("", "identity"):
        return body
    if encoding not in ("gzip", "x-gzip"):
        raise ContentEncodingError(f"its body has Content-Encoding {encoding[:40]}, and only gzip is supported")
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(body)) as stream:
            decompressed = stream.read(MAX_FILE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise ContentEncodingError(f"its body is not valid gzip data ({error})") from None
    if len(decompressed) > MAX_FILE:
        raise ContentEncodingError(f"its decompressed body exceeds the limit of {MAX_FILE} bytes")
    return decompressed


def error_response(code: int, message: str) -> Response:
    return json_response(code, error_body(code, scrub(message)))


class Incoming:
    def __init__(self, scope: Message, receive: Receive, send: Send) -> None:
        self.method: str = scope.get("method", "GET")
        self.headers: list[tuple[bytes, bytes]] = scope["headers"]
        self.path: str = scope["raw_path"].decode("latin-1")
        self.target = self.path + ("?" + query.decode("latin-1") if (query := scope["query_string"]) else "")
        self.body = b""
        self.send, self.receive = send, receive

    def header(self, name: str) -> str:
        wanted = name.encode()
        return next((value.decode("latin-1") for key, value in self.headers if key == wanted), "")

    async def read_body(self) -> bool:
        """Returns whether the client stayed to send all of it."""
        chunks, size = [], 0
        while (message := await self.receive())["type"] == "http.request":
            chunks.append(message["body"])
            if (size := size + len(message["body"])) > MAX_FILE:
                raise TooLargeError(f"Request payload size exceeds the limit: {MAX_FILE} bytes.")
            if not message["more_body"]:
                self.body = b"".join(chunks)
                return True
        return False

    def replace_body(self, body: bytes) -> None:
        """Set an uncompressed `body` in place of the client's."""
        self.body = body
        self.headers = [(name, value) for name, value in self.headers if name != b"content-encoding"]

    def remember_keys(self) -> None:
        remember_query_keys(self.target)
        for name in SECRET_HEADERS:
            remember(self.header(name).removeprefix("Token "))

    def json(self) -> JsonObject:
        """Return the parsed body. Any key that the request came with is redacted from now on."""
        self.remember_keys()
        body = _decode_body(self.body, self.header("content-encoding").strip().lower())
        parsed = parse_json(body.decode("utf-8-sig", "replace") or "{}")
        if not isinstance(parsed, dict):
            raise InputError("the root is not an object")
        return parsed

    async def respond(self, response: Response, label: str) -> None:
        """`label` goes in the x-playground header, which says that no upstream gave this answer."""
        *early, last = [chunk.encode() for chunk in response.chunks] or [b""]
        headers = [(b"content-type", response.content_type.encode()), (b"x-playground", label.encode())]
        headers += [] if early else [(b"content-length", b"%d" % len(last))]
        await self.send({"type": "http.response.start", "status": response.status, "headers": headers})
        for chunk in early:
            await self.send({"type": "http.response.body", "body": chunk, "more_body": True})
        await self.send({"type": "http.response.body", "body": last})

    async def close_socket(self, code: int | None, reason: str) -> None:
        fitted = reason.encode()[:_LONGEST_REASON].decode(errors="ignore")
        with suppress(OSError):  # the client has gone
            await self.send({"type": "websocket.close", "code": code, "reason": fitted})

    @cached_property
    def gone(self) -> asyncio.Future[None]:
        """Done once the client has hung up, or has been answered in full."""
        return asyncio.ensure_future(self._disconnection())

    async def _disconnection(self) -> None:
        while (await self.receive())["type"] != "http.disconnect":
            pass

    async def while_connected[Value](self, work: Coroutine[Any, Any, Value]) -> Value | None:
        """The work is cancelled if the client hangs up first."""
        working = asyncio.ensure_future(work)
        try:
            either: list[asyncio.Future[Any]] = [working, self.gone]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
            return working.result() if working.done() else None
        finally:
            working.cancel()
