"""An MCP server object, from FastMCP or the MCP SDK. Its own client talks to it in memory, as a host would."""

from __future__ import annotations

import importlib
import inspect
from typing import Any

from ..coroutines import wait_for
from ..found import Findings, Found, called_through, declare, is_a
from ..mcp_results import Answer, answer_of


def read(value: Any, module: Any) -> Findings:
    server = value
    if not is_a(value, "fastmcp", "FastMCP") and not is_a(value, "mcp", "MCPServer", "FastMCP"):
        server = importlib.import_module("fastmcp").FastMCP("playground")
        server.add_tool(value)
    return wait_for(_read_server(server))


async def _read_server(server: Any) -> Findings:
    is_fastmcp = is_a(server, "fastmcp", "FastMCP")
    client = importlib.import_module("fastmcp" if is_fastmcp else "mcp").Client(server)
    await client.__aenter__()  # it stays open, so that the server's lifespan runs once for all calls
    listed = await client.list_tools()
    findings = Findings(instructions=server.instructions or "")
    for tool in listed if is_fastmcp else listed.tools:
        fields = tool.model_dump(by_alias=True, exclude_none=True)
        registered = server.get_tool(tool.name) if is_fastmcp else server._tool_manager.get_tool(tool.name)
        registered = await registered if inspect.isawaitable(registered) else registered
        found = Found(
            tool.name,
            declare(tool.name, tool.description, fields["inputSchema"]),
            _runner(client.call_tool_mcp if is_fastmcp else client.call_tool, tool.name),
            getattr(registered, "fn", None),
            read_only=fields.get("annotations", {}).get("readOnlyHint") is True,
        )
        findings.tools.append(called_through("fastmcp" if is_fastmcp else "mcp", server, found))
    return findings


def _runner(call_tool: Any, name: str) -> Any:
    async def run(args: dict[str, Any]) -> Answer:
        result = await call_tool(name, args)
        return answer_of(result.model_dump(mode="json", by_alias=True, exclude_none=True))

    return run
