"""A WebSocket between a program and the upstream. Its messages pass as they are, and a copy is recorded."""

import asyncio
import logging
import time
from contextlib import suppress
from copy import replace

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.typing import Subprotocol

from playground.core.kinds import Sender
from playground.core.live import DROPPED, NO_CODE, member
from playground.core.steps import Close
from playground.core.values import as_text, parse_json
from playground.errors import InputError
from playground.host.files import MAX_FILE
from playground.host.secrets import scrub
from playground.inputs.live_log import LiveLog
from playground.proxy.incoming import Incoming, Message
from playground.proxy.listener import LOOPBACK
from playground.proxy.upstream import Upstream, end_to_end

_HANDSHAKE = tuple(b"sec-websocket-" + name for name in (b"key", b"version", b"extensions", b"protocol"))
_PAUSE = 1.5  # seconds without a word, after which a transcript is shown although its turn goes on
_STOPPED = Close(Sender.PROXY, CloseCode.GOING_AWAY, "playground was stopped.")
_SILENT = logging.getLogger(__name__)
_SILENT.disabled = True  # the library logs the handshake, and the key is in it


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception:
        """Whether the key follows a redirect is for the program to decide."""
        return exc


class LiveRelay:
    def __init__(self, incoming: Incoming, upstream: Upstream, log: LiveLog | None) -> None:
        self._incoming, self._upstream, self._log = incoming, upstream, log
        self._began = time.monotonic()
        self._is_accepted = False

    async def run(self) -> None:
        close = _STOPPED
        try:
            close = await self._relay()
        finally:
            if self._log:
                self._log.close(replace(close, code=int(close.code), seconds=self._seconds))

    @property
    def _seconds(self) -> float:
        return round(time.monotonic() - self._began, 3)

    async def _relay(self) -> Close:
        incoming, first = self._incoming, None
        await incoming.receive()
        if self._upstream.needs_location(incoming.path):
            await self._accept(None)
            if (first := _data_in(message := await incoming.receive())) is None:
                return _close_in(message)
            self._record(Sender.CLIENT, first)
        try:
            server = await self._connect(_model_in(first))
        except (OSError, WebSocketException, ImportError, ValueError) as error:  # ImportError: a SOCKS proxy is set
            return await self._refuse(error)
        if not self._is_accepted:
            await self._accept(server.subprotocol)
        pumps = [asyncio.ensure_future(self._to_server(server, first)), asyncio.ensure_future(self._to_client(server))]
        try:
            while not (done := (await asyncio.wait(pumps, timeout=_PAUSE / 3, return_when=asyncio.FIRST_COMPLETED))[0]):
                if self._log and (last := self._log.last_words_at) is not None and self._seconds - last > _PAUSE:
                    self._log.flush()
            close = next(pump for pump in pumps if pump in done).result()
            await (self._close_client(close) if close.sender is Sender.SERVER else _close_server(server, close))
            return close
        finally:
            for pump in pumps:
                pump.cancel()
            server.transport.close()

    async def _connect(self, model: str) -> ClientConnection:
        incoming = self._incoming
        # Only the path comes from the client. An SDK doubles its first slash when a base URL has no path, as ours.
        base = self._upstream.url_for(incoming.path, model)
        path = f"{base.raw_path.decode().rstrip('/')}/{incoming.target.lstrip('/')}"
        headers = [
            (name.decode(), value.decode("latin-1")) for name, value in end_to_end(incoming.headers, *_HANDSHAKE)
        ]
        offered = [Subprotocol(each.strip()) for each in incoming.header("sec-websocket-protocol").split(",") if each]
        return await _Connect(
            str(base.copy_with(scheme="wss" if base.scheme == "https" else "ws", raw_path=path.encode("latin-1"))),
            additional_headers=headers,
            subprotocols=offered or None,
            user_agent_header=None,
            proxy=None if LOOPBACK.fullmatch(base.netloc.decode()) else True,  # it would use HTTPS_PROXY even there
            ping_interval=None,  # Gemini can take longer to answer one than the library waits
            close_timeout=1,
            max_size=MAX_FILE,
            logger=_SILENT,
        )

    async def _accept(self, subprotocol: str | None) -> None:
        self._is_accepted = True
        with suppress(OSError):  # the program has gone, as the next message will say
            await self._incoming.send({"type": "websocket.accept", "subprotocol": subprotocol})

    async def _refuse(self, error: Exception) -> Close:
        """The program gets the upstream's own refusal where that is still possible."""
        if isinstance(error, InvalidStatus):
            response = error.response
            close = Close(
                Sender.PROXY, CloseCode.BAD_GATEWAY, f"The upstream refused it with HTTP {response.status_code}."
            )
            if not self._is_accepted:
                raw = [
                    (name.encode(), value.encode("latin-1", "replace")) for name, value in response.headers.raw_items()
                ]
                start = {"status": response.status_code, "headers": end_to_end(raw, b"content-length")}
                with suppress(OSError):
                    await self._incoming.send({"type": "websocket.http.response.start", **start})
                    await self._incoming.send({"type": "websocket.http.response.body", "body": bytes(response.body)})
                return close
        else:
            problem = scrub(f"playground proxy cannot reach its upstream: {str(error) or type(error).__name__}")
            close = Close(Sender.PROXY, CloseCode.BAD_GATEWAY, problem)
        if not self._is_accepted:
            await self._accept(None)
        await self._close_client(close)
        return close

    async def _to_server(self, server: ClientConnection, first: str | bytes | None) -> Close:
        data = first
        while True:
            if data is not None:
                with suppress(ConnectionClosed):  # the other pump reports it, after what is still to be delivered
                    await server.send(data)
            if (data := _data_in(message := await self._incoming.receive())) is None:
                return _close_in(message)
            self._record(Sender.CLIENT, data)

    async def _to_client(self, server: ClientConnection) -> Close:
        while True:
            try:
                data = await server.recv()
            except ConnectionClosed as closed:
                received = closed.rcvd
                return (
                    Close(Sender.SERVER, received.code, received.reason) if received else Close(Sender.SERVER, DROPPED)
                )
            with suppress(OSError):  # what the program did not get is not recorded
                await self._incoming.send(
                    {"type": "websocket.send", "text" if isinstance(data, str) else "bytes": data}
                )
                self._record(Sender.SERVER, data)

    def _record(self, sender: Sender, data: str | bytes) -> None:
        if self._log:
            self._log.add_data(sender, data, self._seconds)

    async def _close_client(self, close: Close) -> None:
        if close.code != DROPPED:  # the server drops the connection when we return
            await self._incoming.close_socket(None if close.code == NO_CODE else close.code, close.reason)


async def _close_server(server: ClientConnection, close: Close) -> None:
    if close.code == NO_CODE:
        await server.close(None)  # type: ignore[arg-type]  # the library then sends no code
    elif close.code != DROPPED:
        await server.close(close.code, close.reason)


def _data_in(message: Message) -> str | bytes | None:
    data: str | bytes | None = message.get("bytes") if message.get("text") is None else message["text"]
    return data


def _close_in(message: Message) -> Close:
    if "reason" in message:  # uvicorn gives one only when a close frame came
        return Close(Sender.CLIENT, message["code"], message["reason"])
    if message["code"] == CloseCode.SERVICE_RESTART:
        return _STOPPED
    return Close(Sender.CLIENT, DROPPED)


def _model_in(setup: str | bytes | None) -> str:
    with suppress(InputError, UnicodeDecodeError):
        return as_text(
            member(parse_json(setup.decode() if isinstance(setup, bytes) else setup or ""), "setup", "model")
        )
    return ""
