"""`check` on programs as people write them: with a client at import, several requests, or renamed MCP tools."""

import pytest

from playground.doctor.declarations import Declared
from playground.doctor.sent_tools import compare_with_request, match_tools
from tests.support import LOOPBACK_ONLY, cli, cli_json, declaration, request, write

TOOL = 'def pay():\n    """Pay the bill of the shop."""\n'


@pytest.mark.parametrize(
    "setup",
    [
        "from google import genai\nclient = genai.Client()",
        'import os\nkeys = os.environ["GEMINI_API_KEY"], os.environ["SEARCH_API_KEY"], os.environ["CHAT_TOKEN"]',
        'import os, sys\nif not os.getenv("MY_KEY"):\n    sys.exit("Set your key first.")',
    ],
)
def test_a_module_that_needs_a_key_at_import_is_checked_without_one(setup):
    write("shop.py", f"{LOOPBACK_ONLY}\n{setup}\n{TOOL}")
    assert [found["name"] for found in cli_json("check", "shop.py:pay")["tools"]] == ["pay"]


def test_a_placeholder_replaces_no_key_and_hides_no_other_error():
    write(".env", "GEMINI_API_KEY=from-the-file\n")
    write("shop.py", f'import os\nassert os.environ["GEMINI_API_KEY"] == "from-the-file"\n{TOOL}')
    cli("check", "shop.py")
    write("shop.py", f'import os\nkey = os.getenv("SEARCH_API_KEY")\n1 / 0\n{TOOL}')
    assert "ZeroDivisionError" in cli("check", "shop.py", status=2).stderr


def test_every_request_of_a_module_is_checked_or_named():
    write(
        "shop.py",
        """\
from google import genai
PAY = {"name": "pay", "description": "Pay the bill of the shop."}
SHIP = {"name": "ship it", "description": "Send the parcel to the customer."}
def pay(client):
    client.models.generate_content(model="m", contents="Hi", config={"tools": [{"function_declarations": [PAY]}]})
def ship(client):
    client.models.generate_content(model="m", contents="Hi", config={"tools": [{"function_declarations": [SHIP]}]})
def ask(client, tools):
    client.models.generate_content(model="m", contents="Hi", config={"tools": tools})
""",
    )
    output = cli_json("check", "shop.py", status=1)
    assert [(found["name"], found.get("agent")) for found in output["tools"]] == [("pay", None), ("ship it", "line 7")]
    assert [found["cause"] for found in output["findings"]] == ["bad-function-name", "not-checked"]
    assert "line 9" in output["findings"][1]["message"]


def test_the_rest_of_a_script_that_was_stopped_is_named():
    send = 'client = genai.Client()\nclient.models.generate_content(model="m", contents="Hi", config={"tools": [pay]})'
    write("shop.py", f"{LOOPBACK_ONLY}\nfrom google import genai\n{TOOL}{send}\n")
    (finding,) = cli_json("check", "shop.py")["findings"]
    assert (finding["cause"], finding["file"]) == ("not-checked", "shop.py")
    assert "after line" in finding["message"]
    assert "sends a model request" in finding["message"]


def test_a_script_that_waits_for_input_is_not_said_to_send_a_request():
    write("shop.py", f"{TOOL}input()\n")
    (finding,) = cli_json("check", "shop.py")["findings"]
    assert (finding["cause"], finding["file"], finding["line"]) == ("not-checked", "shop.py", 3)
    assert finding["message"].endswith("the code after line 3 was not imported, because that line waits for input.")


def build_mcp_tool(name, description, server="files"):
    return Declared(declaration(name, description), server=server)


@pytest.mark.parametrize(
    "sent_name",
    [
        "mcp_files_read-file",
        "mcp__files__read-file",
        "files_read_file",
        "files/read-file",
        "mcp_fil...-file",
        "files_read_91ac",
        "read-file_mcp_files",
        "mcp_read_file_files",
    ],
)
def test_a_renamed_mcp_tool_is_matched_and_not_the_clients_own_tool(sent_name):
    loaded = [build_mcp_tool("read-file", "Read one file of the share.")]
    sent = [declaration("read_file", "Read a local file."), declaration(sent_name, "Read one file of the share.")]
    assert match_tools(sent, loaded) == {1: 0}


def test_tools_of_one_name_are_matched_by_their_servers():
    first = build_mcp_tool("search", "Search.", "docs")
    second = build_mcp_tool("code_search", "Search.", "code")._replace(name_on_server="search")
    sent = [declaration("mcp_code_search", "Search."), declaration("mcp_docs_search", "Search.")]
    assert match_tools(sent, [first, second]) == {0: 1, 1: 0}


def test_a_dropped_tool_is_still_named_when_the_others_are_prefixed():
    loaded = [build_mcp_tool("list", "List the share."), build_mcp_tool("search", "Search the share.")]
    sent = [declaration("mcp_files_list", "List the share."), declaration("web_search", "Search the web.")]
    compared = compare_with_request(request(declarations=sent), False, loaded)
    assert [(found.cause, found.tool) for found in compared.findings] == [
        ("tools-not-sent", "search"),
        ("not-checked", ""),
    ]
    assert [found.server for found in compared.tools] == ["files", ""]


def test_the_agents_that_a_request_can_transfer_to_are_named():
    transfer = declaration("transfer_to_agent", agent_name={"type": "string", "enum": ["billing", "shipping"]})
    (finding,) = compare_with_request(request(declarations=[transfer]), False, []).findings
    assert finding.cause == "not-checked"
    assert "`billing`, `shipping`" in finding.message


@pytest.mark.parametrize("template", ["{}_mcp_files", "mcp_files_{}", "{}_v2", "x_{}_1"])
def test_an_affixed_tool_without_a_description_is_matched(template):
    loaded = [build_mcp_tool(name, "") for name in ("get_page", "tag")]
    sent = [declaration(template.format(name), "") for name in ("tag", "get_page")]
    assert match_tools(sent, loaded) == {0: 1, 1: 0}


def test_a_clients_own_tool_with_a_longer_name_is_not_matched():
    assert match_tools([declaration("search_web", "Search the web.")], [build_mcp_tool("search", "Find a file.")]) == {}


def test_the_check_of_a_program_says_that_later_requests_were_not_checked():
    (finding,) = compare_with_request(request(declarations=[declaration("pay")]), False, []).findings
    assert (finding.cause, finding.severity) == ("not-checked", "hint")
    assert "Only the first request" in finding.message


@pytest.mark.parametrize(("model", "causes"), [("2.5-flash-lite", ["builtin-with-functions"]), ("3.8-flash", [])])
def test_a_built_in_tool_with_functions_is_checked_against_the_modules_model(model, causes):
    tools = '[{"google_search": {}}, pay]'
    config = f'{{"tools": {tools}, "tool_config": {{"include_server_side_tool_invocations": True}}}}'
    send = f'client.models.generate_content(model="gemini-{model}", contents="Hi", config={config})'
    write("shop.py", f"from google import genai\n{TOOL}def ask(client):\n    {send}\n")
    assert [found["cause"] for found in cli_json("check", "shop.py", status=len(causes))["findings"]] == causes
