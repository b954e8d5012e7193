"""The exported test of a session fails when the request that would be sent today differs."""

import os
from pathlib import Path

import pytest

import playground
from playground.core.steps import Declare
from tests.export.running import assert_tidy, without_key
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import cli, cli_json, write

AGENT = '''
READ_ONLY = ["find_order"]
def find_order(order_id: int):
    """Look up an order."""
    return {"status": "sent"}
def cancel_order(order_id: int):
    """Cancel an order."""
config = {"tools": [find_order], "system_instruction": "You look after orders.", "temperature": 0.5}
'''
SDK_AGENT = "from google.genai import types\n" + AGENT.replace("config = {", "config = types.GenerateContentConfig(**{")
SDK_AGENT = SDK_AGENT.replace("0.5}", "0.5})")
DECLARATIONS = '[{"name": "refund", "description": "Give the money back."}]'


def record_and_export(server, *options):
    server.play(calls(("find_order", {"order_id": 1})), answer())
    cli("run", "Find order 1", "--save", "s.jsonl", *options)
    cli("export", "s.jsonl", "--format=pytest", "-o", "tests/test_it.py")


def run_exported_test(**variables):
    """Run as in CI: without our pytest plugin, a key or any record of trust."""
    variables |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    variables["XDG_DATA_HOME"] = str(Path("ci-data").resolve())
    return python("-m", "pytest", "-q", "tests", env=without_key() | variables)


@pytest.mark.parametrize("spec", ["agent.py", "agent.py:config"])
def test_an_emptied_tool_list_fails(server, spec):
    write("agent.py", SDK_AGENT)
    record_and_export(server, "--tools", spec)
    assert "2 passed, 1 skipped" in run_exported_test().stdout
    write("agent.py", SDK_AGENT.replace("[find_order]", "[]"))
    assert "FAILED tests/test_it.py::test_the_request_is_as_recorded" in run_exported_test().stdout


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("after orders", "after refunds", "instruction: You look after [-orders.-] {+refunds.+}"),
        ("[find_order]", "[find_order, cancel_order]", "cancel_order: {+declared+}"),
        ("[find_order]", "[cancel_order]", "find_order: [-declared-]"),
        ("0.5", "1.5", "temperature: [-0.5-] {+1.5+}"),
        ("def find_order(order_id: int)", "def find_order(order_id: str)", "[-integer-] {+string+}"),
    ],
)
def test_each_change_to_the_request_is_named(server, old, new, expected):
    write("agent.py", AGENT)
    record_and_export(server, "--tools", "agent.py")
    write("agent.py", AGENT.replace(old, new))
    assert expected in cli("replay", "tests/test_it.recording.jsonl", "--request", status=1).stdout


def test_a_changed_json_declaration_or_instruction_file_fails(server):
    write("tools.json", DECLARATIONS)
    write("system.md", "Be brief.")
    server.play(answer())
    cli("run", "Hello", "--save", "s.jsonl", "--tools", "tools.json", "--system-file", "system.md")
    cli("export", "s.jsonl", "--format=pytest", "-o", "tests/test_it.py")
    assert_tidy("tests/test_it.py")
    assert "1 passed, 1 skipped" in run_exported_test().stdout
    write("tools.json", DECLARATIONS.replace("money", "cash"))
    write("system.md", "Be kind.")
    output = run_exported_test().stdout
    assert "refund: Give the [-money-] {+cash+} back." in output
    assert "instruction: Be [-brief.-] {+kind.+}" in output
    os.remove("tools.json")
    assert "tools.json is not in" in run_exported_test().stdout


def test_a_test_that_skips_every_call_fails(server):
    write("agent.py", AGENT.replace('READ_ONLY = ["find_order"]', ""))
    record_and_export(server, "--tools", "agent.py")
    process = run_exported_test()
    assert process.returncode == 1
    assert "Every call was skipped" in process.stdout
    assert "3 passed, 1 skipped" in run_exported_test(RUN_WRITES="1").stdout
    assert "only with --writes" in cli("replay", "s.jsonl", status=2).stdout


def test_options_bound_values_and_phases_of_the_session_are_no_change(server):
    source = AGENT.replace("find_order(order_id: int)", "find_order(order_id: int, shop: str)")
    write("agent.py", source := source.replace("[find_order]", "[find_order, cancel_order]"))
    options = ["--system", "Mine.", "--bind", "shop=Oslo", "--phase", "a=find_order", "--phase", "b=cancel_order"]
    record_and_export(server, "--tools", "agent.py", *options)
    assert "2 passed, 1 skipped" in run_exported_test().stdout
    write("agent.py", source.replace("Cancel an", "Delete an"))
    assert cli_json("replay", "s.jsonl", "--request", status=1)["problems"] == [
        "cancel_order: [-Cancel-] {+Delete+} an order."
    ]


async def test_a_description_that_was_edited_only_in_the_session_is_no_change(make_engine, server):
    engine = await make_engine(AGENT)
    engine.session.append(Declare((engine.state.tools["find_order"].declaring(description="Edited."),)))
    outcome = await engine.replays.compare_request()
    assert (outcome.compared, outcome.problems) == (1, [])


def test_tools_that_no_file_declares_are_named_and_are_no_pass(server):
    def find_order(order_id: int):
        """Look up an order."""

    server.play(answer())
    with playground.start([find_order]) as session:
        session.run("Hello").save("s.jsonl")
        assert 'not checked: "find_order"' in session.export("pytest", "tests/test_it.py")
    assert "Nothing is checked unless GEMINI_LIVE is set" in run_exported_test().stdout
    assert "no file or server declares them: find_order" in cli("replay", "s.jsonl", "--request", status=2).stdout


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--request", "--live"], "--request and --live cannot be combined"),
        (["--request", "--writes"], "--writes cannot be combined with --request"),
        (["--ignore-arguments"], "--ignore-arguments needs --live"),
        (["--varying", "x"], "--varying needs -- COMMAND"),
        (["--", "python"], "holds no run of a program"),
    ],
)
def test_options_of_another_comparison_are_rejected(arguments, expected):
    assert expected in cli("replay", "sessions/chain.jsonl", *arguments, status=2).stderr


@pytest.mark.parametrize(
    "listing",
    [
        "tools = [find_order]",
        "TOOLS = (find_order,)\ndef ask(client): client.models.generate_content(model='m', config={'tools': [find_order]})",
        "config = {'tools': [find_order], 'system_instruction': None}",
        "def ask(client): client.models.generate_content(model='gemini-3.8-flash', config={'tools': [find_order]})",
    ],
)
def test_an_emptied_list_differs_although_the_function_is_still_public(server, listing):
    function = 'def find_order(order_id: int):\n    """Look up an order."""\n'
    write("agent.py", function + listing)
    record_and_export(server, "--tools", "agent.py")
    cli("replay", "s.jsonl", "--request")
    write("agent.py", function + listing.replace("[find_order]", "[]"))
    assert "agent.py no longer passes any tools" in cli("replay", "s.jsonl", "--request", status=1).stdout


def test_an_instruction_that_cannot_be_read_is_named_in_a_warning(server):
    source = AGENT[: AGENT.index("config =")] + (
        "def ask(client, name):\n"
        "    config = {'tools': [find_order], 'system_instruction': f'Help {name}.'}\n"
        "    client.models.generate_content(model='gemini-3.8-flash', config=config)\n"
    )
    write("agent.py", source)
    record_and_export(server, "--tools", "agent.py")
    assert "UserWarning: agent.py is compared only in part: its instruction" in run_exported_test().stdout
