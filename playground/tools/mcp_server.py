"""Listing and calling the tools of one MCP server."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any

lazy from mcp import ConnectionClosedError, MCPError, SessionNotFoundError

from playground.core.sources import Offer
from playground.core.steps import Tool
from playground.core.values import JsonObject, parse_json
from playground.core.wording import function_name
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.tools.mcp_config import ServerConfig
from playground.tools.mcp_connection import CONNECT_TIMEOUT, Connection, denial, reason, watch_error_statuses
from playground.worker.mcp_results import answer_of
from playground.worker.serve import MAX_RESULT

_MOST_PAGES = 1000


class _SessionEnded(InputError):
    """The server turned a request away without acting on it, because it does not know the session."""

    def __init__(self) -> None:
        super().__init__("the MCP server forgets each session that it starts (HTTP 404)")


class McpServer:
    """Connects when first needed, and again after the server has died or ended the session."""

    def __init__(self, config: ServerConfig, variables: Mapping[str, str]) -> None:
        self._config, self._variables = config, variables
        self._current: Connection | None = None
        self._connections: set[Connection] = set()  # with earlier ones, on which a call still waits

    async def list_tools(self, source: str) -> Offer:
        with suppress(_SessionEnded):
            return await self._offer(source)
        return await self._offer(source)

    async def call(self, name: str, args: JsonObject, timeout: float) -> JsonObject:
        """An answer in the worker's form. A call is sent again only if the server turned it away with its session."""
        with suppress(_SessionEnded):
            return await self._answer(name, args, timeout)
        return await self._answer(name, args, timeout)

    async def close(self) -> None:
        connections, self._connections, self._current = self._connections, set(), None
        await asyncio.gather(*map(Connection.close, connections))

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        if self._current is None or self._current.is_over:
            self._current = Connection(self._config, self._variables)
            self._connections.add(self._current)
        connection = self._current
        connection.users += 1
        try:
            await connection.opened()
            yield connection
        finally:
            connection.users -= 1
            for unused in [each for each in self._connections if each is not self._current and not each.users]:
                await unused.close()
                self._connections.discard(unused)

    def _give_up(self, connection: Connection) -> None:
        """Later requests get a new connection. This one is closed once the calls that share it have their answers."""
        if connection is self._current:
            self._current = None

    async def _offer(self, source: str) -> Offer:
        async with self._connected() as connection:
            offer = Offer(instructions=(connection.client.instructions or "").strip())
            offer.tools = [_tool(found, source, offer.notes) for found in await self._list(connection)]
            return offer

    async def _list(self, connection: Connection) -> list[Any]:
        tools, cursor, statuses = [], None, watch_error_statuses()
        try:
            for _ in range(_MOST_PAGES):
                page = await asyncio.wait_for(connection.client.list_tools(cursor=cursor), CONNECT_TIMEOUT)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    connection.tools = tools
                    return tools
        except Exception as error:  # noqa: BLE001 - the SDK passes on whatever its transport raised
            self._give_up(connection)
            if isinstance(error, SessionNotFoundError):
                raise _SessionEnded from None
            problem = denial(self._config, statuses) or f"the server did not list its tools: {reason(error)}"
            raise InputError(problem) from None
        raise InputError(f"the server's list of tools did not end after {_MOST_PAGES} pages")

    async def _answer(self, name: str, args: JsonObject, timeout: float) -> JsonObject:
        async with self._connected() as connection:
            # The SDK learns from the list how to send a call and check its result.
            tools = await self._list(connection) if connection.tools is None else connection.tools
            statuses = watch_error_statuses()
            try:
                result = await asyncio.wait_for(connection.client.call_tool(name, args), timeout)
            except TimeoutError:
                return {"origin": "timeout", "error": f"The tool timed out after {timeout:g} s."}
            except Exception as error:  # noqa: BLE001
                return self._failure(connection, error, statuses)
            try:
                if not result.is_error and any(tool.name == name for tool in tools):
                    await connection.client.session.validate_tool_result(name, result)
            except Exception as error:  # noqa: BLE001 - the schema is the server's, and may itself be broken
                cause = scrub(str(error).partition("\n")[0])
                return {"origin": "raised", "error": f"The result breaks the server's own outputSchema. {cause}"}
        text = result.model_dump_json(by_alias=True, exclude_none=True)
        if len(text) > MAX_RESULT:
            return {"origin": "too-large", "error": f"The result is larger than the limit of {MAX_RESULT // 10**6} MB."}
        return answer_of(parse_json(text))

    def _failure(self, connection: Connection, error: Exception, statuses: list[int]) -> JsonObject:
        if isinstance(error, SessionNotFoundError):
            self._give_up(connection)
            raise _SessionEnded from None
        if problem := denial(self._config, statuses):
            raise InputError(problem) from None
        if not isinstance(error, MCPError) or isinstance(error, ConnectionClosedError):
            self._give_up(connection)
            return {"origin": "crashed", "error": f"The MCP server went away: {reason(error)}."}
        said = scrub(str(error))
        if 400 in statuses:
            # Many servers answer so to a session that they do not know. It may mean anything, so nothing is resent.
            self._give_up(connection)
            said = f"{said.rstrip('.')} (HTTP 400). It may have restarted, so the next call starts a new session."
        return {"origin": "raised", "error": said}


def _tool(found: Any, source: str, notes: list[str]) -> Tool:
    """The schema goes through whole, as JSON Schema. The Gemini SDK's converter would lose keywords."""
    name = function_name(found.name)
    if name != found.name:
        notes.append(f"{found.name} is declared as {name}, a name that Gemini takes")
    declaration = {"name": name, "description": found.description or "", "parametersJsonSchema": found.input_schema}
    return Tool(declaration, source, found.name, read_only=bool(found.annotations and found.annotations.read_only_hint))
