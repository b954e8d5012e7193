"""The HTTP server beneath the proxy and the emulator. It listens on loopback only."""

import asyncio
import re
import socket
from collections.abc import Callable, Generator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from playground.core.wording import clip
from playground.dialects.requests import Request
from playground.dialects.routes import is_model_route, public_path, request_at
from playground.errors import InputError, TooLargeError
from playground.host.files import MAX_FILE
from playground.host.secrets import scrub
from playground.proxy.incoming import Incoming, Message, Receive, Send, error_response
from playground.proxy.program import Program

DEFAULT_PORT = 8765
LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
NO_PATH = (
    "playground got a request with no path. google-genai sends that when it has a base URL and takes its Vertex "
    "project from variables. Let playground start the program, after `--`, or give Client its project and location."
)
_TLS_HELLO = b"\x16\x03"
_TRIED_TLS = (
    "A client tried TLS, which playground does not speak. google-genai for Python insists on it for a Live session, "
    "unless playground starts the program: playground proxy -- python app.py"
)
_NOTHING_CAME = (
    "The program ended, and no model request came to playground. If it did ask Gemini, it most likely used gRPC, "
    'as google-generativeai and vertexai do unless they are given transport="rest". Otherwise it is neither Python nor '
    "Node, or it has a base URL of its own: point that at {url}."
)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Generator[None]:
        yield  # signals belong to the screen or the command that we run inside


class _Http(H11Protocol):
    def __init__(self, on_tls: Callable[[], None], **options: Any) -> None:
        super().__init__(**options)
        self._on_tls, self._is_new = on_tls, True

    def data_received(self, data: bytes) -> None:
        if self._is_new and data.startswith(_TLS_HELLO):
            self._on_tls()
        self._is_new = False
        super().data_received(data)


class Listener:
    def __init__(self, port: int) -> None:
        try:
            self._socket = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise InputError(f"port {port} cannot be used ({error.strerror}). Choose another with --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port: int = self._socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.program: Program | None = None
        self.paste_line = ""
        self.on_notice: Callable[[str], None] = lambda text: None
        self.has_been_asked = self._has_noticed_tls = False
        config = uvicorn.Config(
            self,
            interface="asgi3",
            lifespan="off",
            http=partial(_Http, on_tls=self._noticed_tls),  # type: ignore[arg-type]
            ws="websockets-sansio",
            ws_max_size=MAX_FILE,
            ws_ping_interval=None,
            ws_per_message_deflate=False,
            log_config=None,
            log_level="critical",
            access_log=False,  # a query may hold a key
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_graceful_shutdown=1,
        )
        self._server = _Server(config)
        self._serving: asyncio.Task[None] | None = None
        self._request_tasks: set[asyncio.Task[Any]] = set()

    async def answer_model_request(self, incoming: Incoming, request: Request) -> None:
        raise NotImplementedError

    async def answer_other(self, incoming: Incoming) -> None:
        """Any other route, or a model request that cannot be read as one."""
        raise NotImplementedError

    async def answer_socket(self, incoming: Incoming) -> None:
        raise NotImplementedError

    async def answer_problem(self, incoming: Incoming, status: int, problem: str) -> None:
        """A request that is too large, or that met a bug of ours."""
        raise NotImplementedError

    def note_unrecorded_request(self, text: str) -> None:
        """A server that keeps a session adds `text` to it."""

    @property
    def missed_everything(self) -> str:
        """What to tell the user once the program has ended, if it never asked us for a reply."""
        if self.has_been_asked or not self.program or self.program.status is None:
            return ""
        if self.program.status:
            return f"No model request had come to playground. {self.program.failure}"
        return _NOTHING_CAME.format(url=self.url)

    def start(self) -> None:
        self._serving = asyncio.create_task(self._server.serve([self._socket]))

    async def stop(self) -> None:
        self._server.should_exit = True
        if self._serving:
            await self._serving

    def cancel_requests(self) -> None:
        """Cancel the requests in progress, so that ending the program is not recorded as its own disconnect."""
        while self._request_tasks:
            self._request_tasks.pop().cancel()

    def _noticed_tls(self) -> None:
        if not self._has_noticed_tls:
            self._has_noticed_tls = True
            self.on_notice(_TRIED_TLS)

    async def __call__(self, scope: Message, receive: Receive, send: Send) -> None:
        task = asyncio.current_task()
        assert task
        self._request_tasks.add(task)
        try:
            await self._handle_request(scope, receive, send)
        finally:
            self._request_tasks.discard(task)

    async def _handle_request(self, scope: Message, receive: Receive, send: Send) -> None:
        incoming = Incoming(scope, receive, send)
        if scope["type"] == "websocket":
            return await self._open_socket(incoming)
        if problem := _from_a_web_page(incoming):
            return await incoming.respond(error_response(403, problem), "refused")
        try:
            if await incoming.read_body():
                await self._answer(incoming)
        except TooLargeError as error:
            self._report_unrecorded(incoming, str(error))
            await self.answer_problem(incoming, 413, str(error))
        except Exception as error:  # noqa: BLE001 - the server's log is off, so nobody would hear of it
            problem = f"playground failed on this request, which is a bug: {error!r}"
            self._report_unrecorded(incoming, problem, "may not be recorded in full")
            await self.answer_problem(incoming, 500, problem)
        return None

    async def _open_socket(self, incoming: Incoming) -> None:
        if _from_a_web_page(incoming):
            return await incoming.close_socket(None, "")  # before the handshake, this is a 403
        self.has_been_asked = True
        try:
            return await self.answer_socket(incoming)
        except Exception as error:  # noqa: BLE001 - the server's log is off, so nobody would hear of it
            return self.on_notice(scrub(f"playground failed on a WebSocket, which is a bug: {error!r}"))

    async def _answer(self, incoming: Incoming) -> None:
        if request := self._parse_model_request(incoming):
            self.has_been_asked = True
            await self.answer_model_request(incoming, request)
        else:
            await self.answer_other(incoming)

    def _parse_model_request(self, incoming: Incoming) -> Request | None:
        try:
            return request_at(incoming.path, incoming.json()) if _is_model_request(incoming) else None
        except InputError as error:
            self._report_unrecorded(incoming, str(error))
            return None

    def _report_unrecorded(self, incoming: Incoming, reason: str, outcome: str = "were not recorded") -> None:
        if _is_model_request(incoming):
            self.has_been_asked = True
            incoming.remember_keys()
            path, reason = clip(scrub(public_path(incoming.path)), 200), clip(scrub(reason), 300).rstrip(".")
            self.note_unrecorded_request(f"POST {path} and its response {outcome}: {reason}.")


def _from_a_web_page(incoming: Incoming) -> str:
    """A web page must not reach us, by its own name or by rebinding one to loopback."""
    origin = incoming.header("origin")
    if not LOOPBACK.fullmatch(incoming.header("host")) or not incoming.path.startswith("/"):
        return "playground answers only to 127.0.0.1 and localhost."
    if origin and not LOOPBACK.fullmatch(origin.partition("://")[2]):
        return "playground refuses requests from other origins."
    return ""


def _is_model_request(incoming: Incoming) -> bool:
    return incoming.method == "POST" and is_model_route(incoming.path)
