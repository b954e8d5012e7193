"""One connection to an MCP server, over stdio, streamable HTTP or SSE."""

import asyncio
import tempfile
from collections.abc import Mapping
from contextlib import AsyncExitStack, closing
from contextvars import ContextVar
from typing import IO, Any

lazy import httpx2
lazy from mcp import Client, StdioServerParameters, stdio_client
lazy from mcp.client.sse import sse_client
lazy from mcp.client.streamable_http import streamable_http_client

from playground.core.wording import clip, names
from playground.errors import InputError
from playground.host.secrets import KEY_VARIABLES, scrub
from playground.host.watchdog import Watchdog
from playground.tools.mcp_config import ServerConfig
from playground.worker.serve import MAX_RESULT

CONNECT_TIMEOUT = 60.0
# The SDK's errors do not tell a 401 from a 500. It sends each request in the context of the task that made it, so
# calls that run together each see their own statuses here.
_error_statuses: ContextVar[list[int]] = ContextVar("error_statuses")


def watch_error_statuses() -> list[int]:
    """A list that gains the HTTP status of each request of this task that fails from now on."""
    statuses: list[int] = []
    _error_statuses.set(statuses)
    return statuses


def denial(config: ServerConfig, statuses: list[int]) -> str:
    """What to do if the server denied access. Its own words are left out, since they may quote the token."""
    if 401 in statuses and config.headers:
        return (
            f"the MCP server did not accept the headers {names(config.headers)} (HTTP 401). "
            "Check that they hold the right token, and that it has not expired."
        )
    if 401 in statuses:
        return (
            'the MCP server wants a token (HTTP 401). Give its entry in an mcp.json "headers": '
            '{"Authorization": "Bearer ${TOKEN}"}, and set that variable. playground cannot sign in with OAuth.'
        )
    if 403 in statuses:
        return "the MCP server forbids this (HTTP 403). Check that it gets a token, and what that token may do."
    return ""


def reason(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if response := getattr(error, "response", None):  # the error's own text quotes the URL, which may hold a token
        return f"it answered with HTTP {response.status_code}"
    return clip(scrub(str(error)), 200) or type(error).__name__


class Connection:
    """It is opened once. A server that has died or lost its session needs a new one."""

    def __init__(self, config: ServerConfig, variables: Mapping[str, str]) -> None:
        self.client: Any = None
        self.tools: list[Any] | None = None  # as the server last listed them
        self.users = 0  # the requests that wait for it
        self._config = config
        self._variables = {name: value for name, value in variables.items() if name not in KEY_VARIABLES}
        self._statuses: list[int] = []  # of the requests that failed while it opened
        self._events: Any = None  # the response that carries every answer of an SSE server
        self._failures: list[str] = []
        self._last_words = ""
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self._holder = asyncio.create_task(self._hold())
        self._holder.add_done_callback(lambda _: self._settled.set())

    @property
    def is_over(self) -> bool:
        has_hung_up = self.client is not None and self._events is not None and self._events.is_closed
        return has_hung_up or self._closing.is_set() or self._holder.done()

    async def opened(self) -> None:
        try:
            await asyncio.wait_for(self._settled.wait(), CONNECT_TIMEOUT)
        except TimeoutError:
            await self.close()
            raise InputError(f"the MCP server did not answer in {CONNECT_TIMEOUT:g} s") from None
        if self.client is None:
            cause = next(iter(self._failures), "it turned a message away")
            problem = f"the MCP server did not start: {cause}. Check the command or URL.{self._last_words}"
            raise InputError(denial(self._config, self._statuses) or problem)

    async def close(self) -> None:
        self._closing.set()
        if self.client is not None:
            await asyncio.wait([self._holder], timeout=5)
        self._holder.cancel()
        await asyncio.wait([self._holder])

    async def _hold(self) -> None:
        """The SDK's client must be entered and left by one task."""
        await asyncio.to_thread(__import__, "mcp")
        self._statuses = watch_error_statuses()
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            for kind in self._config.transports if self._config.url else ("stdio",):
                try:
                    async with AsyncExitStack() as stack:
                        self.client = await self._client_over(kind, stack, log)
                        self._settled.set()
                        await self._closing.wait()
                except Exception as error:  # noqa: BLE001 - the SDK passes on whatever its transport raised
                    self._failures.append(reason(error))
                if self.client is not None:
                    return
            log.seek(0)
            self._last_words = "".join(f" It said: {clip(line, 200)}" for line in scrub(log.read()).splitlines()[-1:])

    async def _client_over(self, kind: str, stack: AsyncExitStack, log: IO[str]) -> Any:
        async def note_status(response: httpx2.Response) -> None:
            if response.is_error:
                _error_statuses.get([]).append(response.status_code)
            if kind == "sse" and response.request.method == "GET":
                self._events = response
            elif kind == "sse" and response.is_error:  # The SDK sends nothing more, and would leave the call waiting.
                self._closing.set()
                self._holder.cancel()

        def http_client(
            headers: dict[str, str] | None = None,
            timeout: httpx2.Timeout | None = None,
            auth: httpx2.Auth | None = None,
        ) -> httpx2.AsyncClient:
            return httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [note_status]})

        config, most = self._config, 2 * MAX_RESULT
        if kind == "sse":
            transport = sse_client(
                config.url, config.headers, httpx_client_factory=http_client, max_sse_event_size=most
            )
        elif kind == "http":
            http = await stack.enter_async_context(http_client(config.headers))
            transport = streamable_http_client(config.url, http_client=http, max_sse_event_size=most)
        else:
            command, *arguments = config.command or ("",)
            watchdog = stack.enter_context(closing(Watchdog()))
            env = self._variables | config.env | watchdog.variables
            parameters = StdioServerParameters(command=command, args=arguments, env=env, cwd=config.folder)
            transport = stdio_client(parameters, errlog=log)  # type: ignore[arg-type]
        # To check a result, the SDK may send a second request, whose failure would look like that of the call.
        return await stack.enter_async_context(Client(transport, validate_tool_results=False))
