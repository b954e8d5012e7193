"""The bytes of one HTTP exchange, on their way to the upstream and back."""

import asyncio
import codecs
import zlib
from contextlib import suppress
from copy import replace

import httpx2

from playground.backends.recorder import MAX_RESPONSE, Recorder
from playground.core.endings import HUNG_UP, NOT_RECORDED
from playground.core.steps import Reply
from playground.core.values import parse_json
from playground.dialects import with_reading
from playground.dialects.requests import Request
from playground.dialects.routes import backend_of, public_path
from playground.errors import InputError, TooLargeError
from playground.host.secrets import public_url
from playground.proxy.incoming import Incoming, Message, error_response
from playground.proxy.upstream import Upstream, end_to_end

_MAX_UNPARSED_LENGTH = 100_000  # where the recorder truncates a body that it cannot parse


class Forwarding:
    """Bytes flow to the client as they arrive, unless they are held back."""

    def __init__(self, incoming: Incoming, upstream: Upstream, hold_back: bool = False) -> None:
        self._incoming, self._upstream, self._hold_back = incoming, upstream, hold_back
        self._held_back: list[Message] = []
        self._is_over = False  # the upstream has sent all that it will
        self._tap: _Tap | None = None

    async def unrecorded(self) -> None:
        await self._until_hang_up(None)

    async def recorded(self, request: Request) -> Reply:
        """What the client has received, or will receive if it is held back."""
        target = self._incoming.target
        base_url = public_url(str(self._upstream.url_for(target)))
        recorder = Recorder(request.api, backend_of(target), request.stream, base_url)
        recorder.path = public_path(target)
        try:
            await self._until_hang_up(recorder)
        except asyncio.CancelledError:  # playground is stopping, and the partial reply is still recorded
            if not self._is_over:
                recorder.fail("cancelled")
                return recorder.finish()
        reply = recorder.finish()
        if self._tap and not reply.fault and (reason := self._tap.error_message or _explain_unparsed(reply.unparsed)):
            return with_reading(replace(reply, fault=NOT_RECORDED, fault_detail=reason))
        # Many clients close as soon as they have read the last event.
        if self._is_over or not (self._hold_back or reply.reading.incomplete or not reply.reading.body):
            return reply
        if self._hold_back or not reply.status:
            return with_reading(Reply(reply.api, reply.backend, status=0, fault=HUNG_UP, seconds=reply.seconds))
        recorder.fail(HUNG_UP)
        return recorder.finish()

    async def release(self) -> None:
        for message in self._held_back:
            await self._incoming.send(message)

    async def _until_hang_up(self, recorder: Recorder | None) -> None:
        """Otherwise the model would go on writing, at the user's cost, for nobody."""
        passing = asyncio.ensure_future(self._pass(recorder))
        try:
            await asyncio.wait([passing, self._incoming.gone], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not self._is_over:
                passing.cancel()
        with suppress(asyncio.CancelledError):
            await passing

    async def _pass(self, recorder: Recorder | None) -> None:
        try:
            response = await self._upstream.send(self._incoming, recorder is not None)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            host = self._upstream.url_for(self._incoming.target).netloc.decode()
            problem, self._is_over = f"{host}: {str(error) or type(error).__name__}", True
            if recorder:
                recorder.fail("unreachable", problem)
            message = f"playground proxy cannot reach its upstream, {problem}"
            return await self._incoming.respond(error_response(502, message), "unreachable")
        tap, headers = _Tap(recorder, response) if recorder else None, end_to_end(response.headers.raw)
        self._tap = tap
        try:
            await self._send({"type": "http.response.start", "status": response.status_code, "headers": headers})
            async for chunk in response.aiter_raw():
                await self._send({"type": "http.response.body", "body": chunk, "more_body": True})
                if tap:
                    tap.feed(chunk)
            self._is_over = True
            await self._send({"type": "http.response.body"})
        except httpx2.HTTPError as error:  # the response is left unfinished, so the client sees the drop too
            self._is_over = True
            if recorder:
                recorder.fail("dropped", str(error) or type(error).__name__)
        finally:
            await response.aclose()
        return None

    async def _send(self, message: Message) -> None:
        if self._hold_back:
            self._held_back.append(message)
        else:
            await self._incoming.send(message)


class _Tap:
    """Decodes a copy of the bytes for the recorder."""

    def __init__(self, recorder: Recorder, response: httpx2.Response) -> None:
        recorder.begin(response.status_code, response.headers)
        self._recorder = recorder
        encoding = response.headers.get("content-encoding", "").lower() or "identity"
        # Why the rest of the body is not recorded. It still passes through.
        self.error_message = "" if encoding in ("gzip", "identity") else f"it has Content-Encoding {encoding}"
        self._unzip = zlib.decompressobj(wbits=31) if encoding == "gzip" else None
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def feed(self, chunk: bytes) -> None:
        if self.error_message:
            return
        try:
            self._recorder.feed(self._decode(self._unzip.decompress(chunk, MAX_RESPONSE + 1) if self._unzip else chunk))
        except InputError as error:
            self.error_message = str(error)
        except zlib.error as error:
            self.error_message = f"its gzip data is invalid ({error})"


def _explain_unparsed(unparsed: str) -> str:
    """Return which limit of ours left part of a response unparsed or truncated, or "" if none did."""
    if not unparsed:
        return ""
    try:
        parse_json(unparsed)
    except TooLargeError as error:
        return str(error)
    except InputError:
        pass
    if len(unparsed) >= _MAX_UNPARSED_LENGTH:
        return f"it could not be parsed, and only its first {_MAX_UNPARSED_LENGTH:,} characters are stored"
    return ""
