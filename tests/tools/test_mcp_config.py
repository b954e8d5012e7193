import json
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from playground.errors import InputError
from playground.tools import mcp_config
from tests.loopback import calls
from tests.support import cli, write

SECRET = "tok-3cr3t-value"
STDIO = """
import json, os, sys
TOOLS = [
    {"name": "show", "inputSchema": {"type": "object"}},
    {"name": "lie", "inputSchema": {"type": "object"}, "outputSchema": {"type": "object", "required": ["n"]}},
]
print("a banner that is no JSON", flush=True)
for line in sys.stdin:
    message = json.loads(line)
    method, params, answer = message["method"], message.get("params") or {}, {"error": {"code": -32601, "message": "no"}}
    if method == "initialize":
        answer = {"result": {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}}
    elif method == "tools/list":
        answer = {"result": {"tools": TOOLS}}
    elif method == "tools/call":
        answer = {"result": {"content": [], "structuredContent": {name: os.environ[name] for name in ("REGION", "SHOP_TOKEN")}}}
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), flush=True)
"""
EDITORS_FILE = """{
  // As VS Code writes it.
  "servers": {
    "shop": {"command": "python", "args": ["${workspaceFolder}/server.py"], "env": {"REGION": "north-west", "SHOP_TOKEN": "${input:shop-token}"},},
    "old": {"command": "absent-command", "disabled": true},
    "broken": {"command": "absent-command"},
  },
}"""


def test_an_editors_file_runs_its_servers_and_keeps_its_secrets(server):
    write("server.py", STDIO), write(".vscode/mcp.json", EDITORS_FILE), write(".env", f"SHOP_TOKEN={SECRET}")
    server.play(calls(("lie", {}), ("show", {})))
    done = cli("run", "Go", "--tools", ".vscode/mcp.json", "--save", "s.jsonl", "--json")
    lie, show = json.loads(done.stdout)["calls"]
    assert lie["origin"] == "raised"
    assert "outputSchema" in lie["response"]["error"]
    assert show["response"] == {"REGION": "north-west", "SHOP_TOKEN": "[key removed]"}
    assert SECRET not in Path("s.jsonl").read_text() + done.stderr
    assert "broken: the MCP server did not start" in done.stderr
    assert "old:" not in done.stderr
    assert len(done.stderr.splitlines()) == 5, done.stderr  # that note, two calls, the redaction, and the file


SSE = """
import sys, uvicorn
from mcp.server.mcpserver import MCPServer
server = MCPServer("s")
@server.tool()
def ping() -> str: return "pong"
inner = server.sse_app()
async def app(scope, receive, send):
    if scope["type"] == "http" and (b"authorization", b"Bearer " + sys.argv[2].encode()) not in scope["headers"]:
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body"})
    await inner(scope, receive, send)
uvicorn.run(app, port=int(sys.argv[1]))
"""


async def test_sse_with_headers_whether_or_not_the_file_names_the_transport(toolbox):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    entry = {"url": f"http://127.0.0.1:{port}/sse", "headers": {"Authorization": f"Bearer {SECRET}"}}
    write("mcp.json", json.dumps({"mcpServers": {"a": entry | {"type": "sse"}, "b": entry}}))
    command = [sys.executable, write("sse.py", SSE), str(port), SECRET]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        try:
            next(line for line in process.stderr if b"running on" in line)
            tools = (await toolbox.load(["mcp.json"])).tools
            assert [tool.name for tool in tools] == ["ping", "b_ping"]
            assert SECRET not in repr(tools)
            assert (await toolbox.run(0, tools[1], {}, 10, False)).response == {"result": "pong"}
            await toolbox.close()
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("entry", "said"), [({}, '"command" or a "url"'), ({"command": "x", "env": {"A": "${ABSENT}"}}, "variable ABSENT")]
)
async def test_a_broken_entry_names_its_server(toolbox, entry, said):
    with pytest.raises(InputError, match=f"mcp.json: shop: .*{said}"):
        await toolbox.load([write("mcp.json", json.dumps({"mcpServers": {"shop": entry}}))])


@pytest.mark.parametrize(
    ("settings", "loaded", "notes"),
    [
        ({"mcp": {"excluded": ["a"]}}, ["b"], ["a is left out: it is in mcp.excluded"]),
        ({"mcp": {"allowed": ["a"]}}, ["a"], ["b is left out: it is not in mcp.allowed"]),
        ({"mcp": {"allowed": ["a", "b"], "excluded": ["a"]}}, ["b"], ["a is left out: it is in mcp.excluded"]),
        ({"mcp": {"allowed": []}}, ["a", "b"], []),
        ({"excludeMCPServers": ["a"]}, ["b"], ["a is left out: it is in excludeMCPServers"]),
        ({"allowMCPServers": ["a"]}, ["a"], ["b is left out: it is not in allowMCPServers"]),
    ],
)
async def test_gemini_clis_lists_choose_the_servers(toolbox, settings, loaded, notes):
    servers = {name: {"command": sys.executable, "args": ["-S", write("server.py", STDIO)]} for name in "ab"}
    offer = await toolbox.load([write("settings.json", json.dumps({"mcpServers": servers, **settings}))])
    assert [tool.function for tool in offer.tools if tool.name.endswith("show")] == [f"{name}/show" for name in loaded]
    assert [note.removeprefix("settings.json: ") for note in offer.notes] == notes


@pytest.mark.parametrize(
    ("entry", "kept"),
    [
        ({}, ["show", "show_all"]),
        ({"includeTools": []}, []),
        ({"includeTools": ["show_all(brief)"]}, ["show_all"]),
        ({"includeTools": ["show", "show_all"], "excludeTools": ["show"]}, ["show_all"]),
    ],
)
def test_an_entry_chooses_its_tools(entry, kept):
    assert [tool for tool in ("show", "show_all") if mcp_config.lets_through(entry, tool)] == kept


@pytest.mark.parametrize(
    "settings", [{"mcp": {"excluded": "a"}, "servers": {"a": {}}}, {"servers": {"a": {"includeTools": "show"}}}]
)
async def test_a_filter_that_is_no_list_does_not_let_everything_through(toolbox, settings):
    with pytest.raises(InputError, match="(excluded|includeTools) must be a list of names"):
        await toolbox.load([write("settings.json", json.dumps(settings))])


def expanded(text):
    variables = {"lower_case": "low", "Mixed1": "mix", "cwd": "from the shell"}
    entry = {"command": "x", "args": [text]}
    return mcp_config.server_from_entry(entry, Path("/code/shop/.vscode/mcp.json"), variables).command[1]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("$lower_case/$Mixed1", "low/mix"),
        ("$unset $1 $workspaceFolder ${name%.txt}", "$unset $1 $workspaceFolder ${name%.txt}"),
        ("${workspaceFolderBasename}${pathSeparator}a${/}b", "shop/a/b"),
        ("${workspaceRoot} ${workspaceFolder:shop} ${cwd}", "/code/shop /code/shop /code/shop"),
        ("${env:cwd} ${unset:-other}", "from the shell other"),
        ("${extensionPath}", "/code/shop/.vscode"),
    ],
)
def test_variables_are_filled_in_as_the_editors_do(written, meant):
    assert expanded(written) == meant


@pytest.mark.parametrize("written", ["${config:python.path}", "${command:pick}", "${workspaceFolder:other}"])
def test_a_variable_that_only_the_editor_knows_is_refused(written):
    with pytest.raises(InputError, match="only an editor can fill in"):
        expanded(written)
