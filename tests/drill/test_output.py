"""Each result shows the program's output: redacted, truncated and escaped."""

import json
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from playground.drill.program_output import MAX_OUTPUT_CHARACTERS, create_excerpt, find_new_lines, truncate_output
from playground.host.secrets import remember
from tests.drill.support import CALL_OPTIONS, drilled, planted
from tests.support import cli, write


def test_output_is_in_every_format_as_text():
    source = f"""
import runpy, sys
sys.argv = ["", "tells"]
def print_with_prefix(*values, **options):
    print("\\x1b[31m<b>[bold]receipt\\x1b[0m \\x1b]0;title\\x07\\x00", *values, **options)
runpy.run_path({planted()[2]!r}, {{"print": print_with_prefix}}, "__main__")
"""
    options = ("--only", "one-call,rate-limit", *CALL_OPTIONS, "--json", "--junit", "j.xml", "--save", "s.jsonl")
    process = cli("drill", *options, "--", sys.executable, write("app.py", source))
    expected = r"<b>[bold]receipt \u001b]0;title\u0007\u0000"
    outputs = [drill["output"] for drill in json.loads(process.stdout)["drills"]]
    junit_outputs = [element.text for element in ElementTree.parse("j.xml").iter("system-out")]
    assert [expected in text for text in (*outputs, *junit_outputs)] == [True] * 4
    assert (f"│ {expected}" in process.stderr, "\x1b" in process.stderr) == (True, False)
    message = "Sorry, that failed: HTTP 429."
    assert [message in text for text in (outputs[1], process.stderr, Path("s.jsonl").read_text())] == [True] * 3


async def test_excerpt_is_the_evidence_and_not_the_end_of_the_output():
    run = await drilled("tells second-prompt says-goodbye", "one-call,rate-limit")
    assert run.verdicts[0].excerpt == ("Assistant: The drill is over, and this is its answer.",)
    assert run.verdicts[1].excerpt == ("Assistant: Sorry, that failed: HTTP 429.",)


def test_long_output_keeps_what_follows_the_response_and_the_end():
    banner = "banner\n" * 5000
    output = truncate_output(f"{banner}after the response\n{'log\n' * 5000}last line", len(banner))
    assert output.startswith("[35,000 characters omitted]\nafter the response\n")
    assert output.endswith("last line")
    assert len(output) < MAX_OUTPUT_CHARACTERS + 100


def test_truncation_leaves_no_part_of_a_secret():
    secret = "dummy-secret-0123456789"
    remember(secret, ignores_context=True)
    for padding in range(MAX_OUTPUT_CHARACTERS - len(secret), MAX_OUTPUT_CHARACTERS, 4):
        assert "6789" not in truncate_output(f"{'a ' * 50}{secret} {'b' * padding}", MAX_OUTPUT_CHARACTERS)
    assert "dummy" not in create_excerpt(f"{'a ' * 95}{secret}")[0]


def test_excerpt_of_a_node_crash_has_the_error_and_not_its_properties():
    trace = "Error: 429\n    at send (file:///a.mjs:1:2)\n    at run (file:///a.mjs:3:4) {\n  status: 429\n}\n\nNode.js v26.1.0"
    assert create_excerpt(trace) == ("Error: 429",)


def test_library_notice_is_not_a_message_to_the_user():
    notices = "Warning: there are non-text parts in the response\n/lib/a.py:3: UserWarning: odd value\n  warn(value)\n"
    assert find_new_lines(f"{notices}None\nIt failed.\n", set()) == ["It failed."]


@pytest.mark.parametrize("input_lines", [["Reserve Dune."], ["Reserve Dune.", "Thanks."]])
async def test_excerpt_omits_the_next_input_prompt_and_its_echo(input_lines):
    run = await drilled("echoes-input tells", "one-call,empty-reply", typed=input_lines)
    expected = [("Assistant: The drill is over, and this is its answer.",), ("Assistant: None",)]
    assert [verdict.excerpt for verdict in run.verdicts] == expected
