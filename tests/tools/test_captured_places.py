"""Finding where a project defines a tool that is known only from a request."""

import os
from pathlib import Path

import pytest

from playground.core.steps import Tool
from playground.errors import InputError
from playground.host import source_files
from playground.tools.captured_places import places_of
from tests.support import write

TOOL = Tool({"name": "refund", "description": "Give the money back."})
PLAIN = 'def refund():\n    """Give the money back."""\n'


def found(tool=TOOL, command=()):
    return [(os.path.relpath(each.file), each.line) for each in places_of(tool, Path.cwd(), command)]


@pytest.mark.parametrize(
    ("file", "source"),
    [
        ("a.py", 'x = run("refund")\nasync def refund():  # HERE\n    """Give the\n    money back."""'),
        ("a.py", 'def refund(): ...\nT = {  # HERE\n "name": "refund",\n "description": "Give the money back."}'),
        ("a.py", 'def refund():\n "Ours."\nD = Declaration(name="refund", description="Give the money back.")  # HERE'),
        ("a.py", '@tool("refund")\ndef give_back():  # HERE\n    "Give the money back."'),
        ("a.py", '@function_tool(name_override="refund")\ndef give_back(): ...  # HERE'),
        ("a.py", 'class Refund(BaseTool):  # HERE\n    name: str = "refund"\n    description: str = TEXT'),
        ("a.py", 'def refund(): ...\nT = {"refund": {"description": TEXT}}  # HERE\nif name == "refund": ...'),
        ("a.py", 'x = "\\d"\ndef refund(:  # HERE'),
        ("a.ts", 'const run = { refund: () => 1 };\nconst t: D = { name: "refund", description: TEXT }; // HERE'),
        ("a.ts", '// é refund\nconst tools = {\n refund: tool({ description: "Give the money back." }), // HERE\n};'),
        ("a.mjs", "const refund = tool({ description: TEXT }); // HERE\nask({ tools: { refund } }); refund_all();"),
        ("a.js", 'log("refund");\nserver.registerTool(`refund`, { description: TEXT }, run); // HERE'),
        ("a.tsx", "const p = <b>refund</b>;\nconst t = tool(run, { 'name': 'refund' }); // HERE"),
        ("a.ts", "const giveBack = tool({ description: TEXT }); // HERE\nask({ tools: { refund: giveBack } });"),
        ("a.json", '[{"name": "refunds"},\n{"name": "refund", "note": "HERE"}]'),
        ("a.go", 'call("refund")\nd := Declaration{Name: "refund"} // HERE'),
    ],
)
def test_the_definition_is_told_from_a_handler_and_from_a_mention(file, source):
    write(file, source)
    line = next(number for number, text in enumerate(source.split("\n"), 1) if "HERE" in text)
    assert found() == [(file, line)]


def test_installed_ignored_and_hidden_files_are_not_searched():
    for folder in ("node_modules/a", "env/lib", ".cache", "out", "src/old"):
        write(f"{folder}/a.py", PLAIN)
    write("env/pyvenv.cfg", ""), write(".gitignore", "out/\n*.py\n"), write("src/.gitignore", "!*.py\nold\n")
    with pytest.raises(InputError, match="No source file in .* defines refund. It may come from an MCP server"):
        found()
    write("src/a.py", PLAIN)
    assert found() == [("src/a.py", 1)]


def test_equal_definitions_are_all_offered_unless_the_command_names_one():
    for file in ("one.py", "two.py", "tests/test_one.py"):
        write(file, PLAIN)
    assert found() == [("one.py", 1), ("two.py", 1)]
    assert found(command=["python", "./two.py"]) == [("two.py", 1)]


def test_a_tool_of_adks_own_and_too_large_a_folder_are_explained(monkeypatch):
    with pytest.raises(InputError, match="that agent's own `description`"):
        found(Tool({"name": "transfer_to_agent"}))
    monkeypatch.setattr(source_files, "MAX_ENTRIES", 1)
    write("a.py", PLAIN), write("b.py", PLAIN)
    with pytest.raises(InputError, match="more than 1 files"):
        found()
