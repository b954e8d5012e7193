"""`check`."""

import json
import sys
from pathlib import Path

import pytest

from playground.doctor.declarations import Declared, Route, check
from playground.doctor.losses import losses
from playground.report.checks import check_items
from playground.report.lines import plain
from tests.support import cli, cli_json, desk_app, write

ALL = ("parameters", "json-schema", "openai")


def an_object(**properties):
    return {
        "type": "object",
        "properties": {name: each | {"description": "A value."} for name, each in properties.items()},
    }


def tool(schema, name="tag", key="parametersJsonSchema"):
    return {"name": name, "description": "Put tags on one note.", key: schema}


def verdicts(declaration, route, vertex=False):
    findings = check([Declared(declaration, route, may_be_converted=True)], "gemini-3.8-flash", vertex).findings
    return [(each.cause, each.severity, each.routes) for each in findings]


ABOVE_ZERO, CLOSED = (
    an_object(n={"type": "number", "exclusiveMinimum": 0}),
    an_object() | {"additionalProperties": False},
)


@pytest.mark.parametrize(
    ("declaration", "route", "expected"),
    [
        (tool(an_object(n={"type": "number"})), None, None),
        (tool(ABOVE_ZERO, key="parameters"), Route.PARAMETERS, ("schema-unsupported", "error", ALL[:1])),
        (tool(ABOVE_ZERO), Route.JSON_SCHEMA, ("schema-unsupported", "warning", ALL[:1])),
        (tool(ABOVE_ZERO), None, ("schema-unsupported", "error", ALL[:1])),
        (tool(CLOSED), None, ("schema-unsupported", "warning", ALL[:1])),
        (tool(CLOSED), Route.JSON_SCHEMA, ("schema-unsupported", "hint", ALL[:1])),
        (tool(CLOSED), Route.PARAMETERS, ("schema-unsupported", "error", ALL[:1])),
        (tool(an_object(n={"type": "array"})), None, ("array-without-items", "error", ALL[:1])),
        (tool(an_object(), "1st"), Route.OPENAI, ("bad-function-name", "error", ALL)),
    ],
)
def test_a_fault_names_its_routes_and_is_an_error_only_where_the_tool_may_meet_it(declaration, route, expected):
    assert verdicts(declaration, route) == ([expected] if expected else [])


def test_vertex_reads_a_chat_completions_schema_as_it_does_parameters():
    assert verdicts(tool(ABOVE_ZERO), Route.OPENAI, vertex=True) == [
        ("schema-unsupported", "warning", ("parameters", "openai"))
    ]


def test_the_table_says_refused_even_of_a_route_that_the_tool_does_not_take():
    row = [*map(plain, check_items(check([Declared(tool(CLOSED), Route.JSON_SCHEMA)], "gemini-3.8-flash", False)))][1]
    assert row.split()[2:] == ["✗", "refused", "✓", "*", "✓"]


STOP = {"type": "object", "properties": {"at": {"type": "integer", "minimum": 0}, "more": {"type": "object"}}}
WRITTEN = {
    "type": "object",
    "$defs": {"Stop": STOP},
    "properties": {"stop": {"anyOf": [{"$ref": "#/$defs/Stop"}, {"type": "null"}]}},
}


@pytest.mark.parametrize(
    ("sent", "lost"),
    [
        (STOP | {"type": ["object", "null"]}, []),
        (
            {"type": "object", "properties": {"at": {"type": "integer"}}},
            ["`stop.more` is left out", "`stop.at` loses `minimum`"],
        ),
        (
            STOP | {"properties": STOP["properties"] | {"more": {"type": "string"}}},
            ["`stop.more` is sent as string, and not object"],
        ),
    ],
)
def test_only_a_loss_counts_as_a_change(sent, lost):
    assert losses(WRITTEN, {"type": "object", "properties": {"stop": sent}}) == lost


def test_a_schema_that_refers_to_itself_is_compared():
    looped = {"type": "object", "properties": {name: {"$ref": "#"} for name in "abcdefgh"}}
    assert losses(looped, looped) == []


def test_a_file_gets_its_lines_its_doubles_its_tokens_and_sarif():
    sound = tool(an_object(n={"type": "number"}), "count", "parameters")
    write("tools.json", json.dumps([sound, tool(ABOVE_ZERO, key="parameters"), sound], indent=1))
    output = cli_json("check", "tools.json", "--sarif", "c.sarif", status=1)
    errors = {each["cause"]: each for each in output["findings"] if each["severity"] == "error"}
    assert errors.keys() == {"bad-function-name", "schema-unsupported"}
    assert [errors["schema-unsupported"][key] for key in ("file", "line", "tool", "routes")] == [
        "tools.json",
        16,
        "tag",
        ["parameters"],
    ]
    assert output["tools"][0]["tokens"] == -(-len(json.dumps(sound, ensure_ascii=False)) // 4)
    assert len(json.loads(Path("c.sarif").read_text())["runs"][0]["results"]) == len(output["findings"])


SERVER = '''
from typing import Annotated
from mcp.server.mcpserver import MCPServer
from pydantic import Field
server = MCPServer("notes")

@server.tool()
def pay(euros: Annotated[float, Field(gt=0, description="How much.")]) -> str:
    """Pay an amount to the shop."""
server.run()
'''


def test_an_mcp_server_is_named_and_so_is_one_that_does_not_start():
    write("server.py", SERVER)
    servers = {"till": {"command": sys.executable, "args": ["server.py"]}, "gone": {"command": "no-such-program"}}
    write("mcp.json", json.dumps({"mcpServers": servers}))
    refused, unread = cli_json("check", "mcp.json", "--yes", status=1)["findings"]
    assert (refused["tool"], refused["routes"]) == ("pay", ["parameters"])
    assert "exclusiveMinimum" in refused["message"]
    assert "MCP server `till`" in refused["message"]
    assert (unread["cause"], unread["severity"], unread["message"][:5]) == ("not-checked", "error", "gone:")


def test_a_function_that_cannot_be_declared_fails_and_having_no_tools_does_not_pass():
    assert "Name the tools" in cli("check", status=2).stderr
    write("shop.py", 'def pay(euros: float):\n    """Pay the shop."""\ndef send(to: "Nowhere"):\n    """Send it."""\n')
    finding = cli_json("check", "shop.py", status=1)["findings"][0]
    assert (finding["cause"], finding["tool"]) == ("callable-not-convertible", "send")


def test_sarif_replaces_an_earlier_report_and_no_other_file():
    source = 'def pay(euros: float):\n    """Pay the shop."""\n'
    write("shop.py", source)
    assert "--force" in cli("check", "shop.py", "--sarif", "shop.py", status=2).stderr
    assert Path("shop.py").read_text() == source
    for _ in range(2):
        cli("check", "shop.py", "--sarif", "report.json")
    assert json.loads(Path("report.json").read_text())["version"] == "2.1.0"


def test_what_a_program_sends_is_shown_beside_what_was_written():
    write("tools.json", json.dumps([tool(an_object(term={"type": "string"}), "find_course")]))
    printed = cli("check", "tools.json", "--strict", "--", *desk_app(), stdin="Refund it\n", status=1).stdout
    assert "An adapter changed `find_course`: `term` is left out." in printed
    assert "As written" in printed
    assert not Path("refunds.txt").exists()


def test_a_route_that_a_tool_is_known_not_to_take_passes_even_strictly():
    write("tools.json", json.dumps([tool(ABOVE_ZERO)]))
    cli("check", "tools.json", "--strict", status=1)
    cli("check", "tools.json", "--strict", "--route", "json-schema")


def test_a_description_that_the_tools_own_text_holds_is_not_lost():
    written, sent = an_object(n={"type": "number"}), {"type": "object", "properties": {"n": {"type": "number"}}}
    assert (losses(written, sent), losses(written, sent, "Args:\n  n: A\n  value.")) == (
        ["`n` loses `description`"],
        [],
    )


SENDS = """
import json, os, sys, urllib.request
body = {"contents": [{"role": "user", "parts": [{"text": "Hi"}]}], "tools": json.loads(sys.argv[1])}
url = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/gemini-3.8-flash:generateContent"
urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), {"x-goog-api-key": "dummy"}))
"""


@pytest.mark.parametrize(
    ("tools", "cause"),
    [
        ([{"functionDeclarations": [tool(an_object())]}, {"googleSearch": {}}], "builtin-with-functions"),
        ([{"type": "function", "function": tool(an_object(), key="parameters")}], "openai-shape"),
    ],
)
def test_the_rest_of_a_programs_request_is_checked_and_a_dropped_tool_is_named(tools, cause):
    write("tools.json", json.dumps([tool(an_object(), "ship")]))
    found = json.loads(
        cli("check", "tools.json", "--json", "--", sys.executable, "-c", SENDS, json.dumps(tools), status=1).stdout
    )["findings"]
    assert found[0]["cause"] == cause
    assert ("tools-not-sent", "ship") in [(each["cause"], each.get("tool")) for each in found]
