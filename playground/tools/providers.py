"""The kinds of source other than Python. Each reads its tools, and calls them."""

import asyncio
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import replace
from pathlib import Path

from playground.core.sources import Offer, Place, Source
from playground.core.steps import Tool
from playground.core.values import JsonObject
from playground.core.wording import free_name, names, suggestion
from playground.errors import InputError
from playground.host.files import about, read_data, read_text
from playground.host.stamps import Stamp, stamp_of
from playground.tools import mcp_config, openapi
from playground.tools.declarations import from_data
from playground.tools.mcp_secrets import expand_secrets
from playground.tools.mcp_server import McpServer
lazy from playground.tools.openapi_calls import call_operation


class Provider(ABC):
    stamps: Mapping[str, Stamp] = frozendict()  # of the files that it has read

    @abstractmethod
    async def read(self, source: Source) -> Offer: ...

    async def call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        raise InputError(f"{tool.source} has no code to run")

    async def close(self) -> None:  # noqa: B027 - most hold nothing open
        pass


class McpOption(Provider):
    """A server that `--mcp` names."""

    def __init__(self, target: str, variables: Mapping[str, str]) -> None:
        config = mcp_config.server_from_option(target)
        command = tuple(expand_secrets(argument, variables) for argument in config.command)
        self._server = McpServer(replace(config, command=command, url=expand_secrets(config.url, variables)), variables)

    async def read(self, source: Source) -> Offer:
        return await self._server.list_tools(str(source))

    async def call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        return await self._server.call(tool.function, args, timeout)

    async def close(self) -> None:
        await self._server.close()


class SystemFile(Provider):
    """A file that holds the system instruction."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def read(self, source: Source) -> Offer:
        self.stamps = {str(self._path): stamp_of(self._path)}
        return Offer(settings={"system": read_text(self._path).strip()})


class DataFile(Provider):
    """A JSON or YAML file: declarations, an OpenAPI document, or an editor's list of MCP servers."""

    def __init__(self, path: Path, variables: Mapping[str, str], borrowed: frozenset[str]) -> None:
        """`borrowed` are the variables that a `.env` filled in from the shell."""
        self._path, self._variables, self._borrowed = path, variables, borrowed
        self._operations: dict[str, openapi.Operation] = {}
        self._servers: dict[str, McpServer] = {}

    async def read(self, source: Source) -> Offer:
        self.stamps = {str(self._path): stamp_of(self._path)}
        document = read_data(self._path)
        if openapi.is_spec(document):
            offer = Offer()
            self._operations = openapi.read_operations(document, self._path, offer.notes)
            for name, operation in self._operations.items():
                offer.tools.append(Tool(operation.declaration, str(source), name, read_only=operation.only_reads))
        elif (entries := mcp_config.server_entries(document)) is not None:
            offer = await self._read_servers(source, document, entries)
            source = source._replace(member="")
        else:
            offer = from_data(document, str(source))
        if source.member:
            _check_member(source.member, [tool.name for tool in offer.tools], "function")
            offer = Offer([tool for tool in offer.tools if tool.name == source.member])
        offer.places = {tool.key: offer.places.get(tool.key, Place(str(self._path))) for tool in offer.tools}
        return offer

    async def _read_servers(self, source: Source, document: JsonObject, entries: JsonObject) -> Offer:
        if source.member:
            _check_member(source.member, list(entries), "server")
        offer = Offer()
        wanted = [source.member] if source.member else mcp_config.servers_switched_on(document, offer.notes)
        servers: dict[str, McpServer] = {}
        # A server that the user's editor keeps for other work may fail, and must not stop the rest.
        listed = await asyncio.gather(*(self._list(source, name, entries[name], servers) for name in wanted))
        offer.notes += [note for each in listed for note in each.notes]
        offer.failures = [failure for each in listed for failure in each.failures]
        offer.instructions = "\n\n".join(each.instructions for each in listed if each.instructions)
        for name, each in zip(wanted, listed, strict=True):
            for tool in (one for one in each.tools if mcp_config.lets_through(entries[name], one.function)):
                declared = free_name(tool.name, name, {other.name for other in offer.tools})
                offer.tools.append(replace(tool.declaring(name=declared), function=f"{name}/{tool.function}"))
        if offer.tools:
            self._servers, servers = servers, self._servers
        await asyncio.gather(*map(McpServer.close, servers.values()))
        if not offer.tools:
            raise InputError(
                ". ".join(each.rstrip(".") for each in offer.notes)
                or "it names no MCP server that is switched on and has tools"
            )
        return offer

    async def _list(self, source: Source, name: str, entry: JsonObject, servers: dict[str, McpServer]) -> Offer:
        try:
            with about(name):
                config = mcp_config.server_from_entry(entry, self._path, self._variables)
                # A server that is a script of the project is started again when that script is saved.
                scripts = [str((config.folder or Path()) / word) for word in config.command if word.endswith(".py")]
                self.stamps = dict(self.stamps) | {
                    script: stamp_of(script) for script in scripts if os.path.isfile(script)
                }
                servers[name] = McpServer(config, self._variables)
                return await servers[name].list_tools(str(source))
        except InputError as error:
            return Offer(notes=[str(error)], failures=[str(error)])

    async def call(self, tool: Tool, args: JsonObject, timeout: float, concurrent: bool) -> JsonObject:
        if operation := self._operations.get(tool.function):
            if taken := sorted(name for name in self._borrowed - os.environ.keys() if name.startswith("OPENAPI_")):
                raise InputError(
                    f"The .env file takes {names(taken)} from your shell, and your own values are never sent to a URL "
                    "from a file. Write the value in that file, or set that variable in the shell."
                )
            return await call_operation(operation, args, timeout, self._variables)
        for name, server in self._servers.items():
            if tool.function.startswith(f"{name}/"):
                return await server.call(tool.function.removeprefix(f"{name}/"), args, timeout)
        raise InputError(f"{tool.source} no longer offers {tool.function}.")

    async def close(self) -> None:
        await asyncio.gather(*map(McpServer.close, self._servers.values()))


def _check_member(member: str, known: list[str], noun: str) -> None:
    if member not in known:
        raise InputError(f"there is no {noun} {member}. It has: {names(known)}.{suggestion(member, known)}")
