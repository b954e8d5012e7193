"""`tools -- COMMAND`."""

import json
import sys
from pathlib import Path

from tests.support import cli, desk_app, write


def test_it_prints_what_the_program_declares_and_no_tool_runs():
    done = cli("tools", "--json", "--", *desk_app(), stdin="Refund the course\n")
    assert [each["description"] for each in json.loads(done.stdout)] == ["Look up the course.", "Give the money back."]
    assert (done.stderr, Path("refunds.txt").exists()) == ("You: ", False)


def test_a_request_without_tools_is_answered_and_a_program_with_none_is_explained():
    desk_app()
    command = desk_app("(find_course, refund_course)]", "(find_course,) if len(history) > 1]")
    assert "Look up the course." in cli("tools", "--", *command, stdin="Hello\nAgain\n").stdout
    assert "none of its requests declared" in cli("tools", "--", *command, stdin="Hello\nquit\n", status=2).stderr
    silent = cli("tools", "--", sys.executable, "-c", "import sys; sys.stdin.read()", status=2)
    assert "echo Hello |" in silent.stderr


def test_tools_after_two_dashes_are_still_loaded_even_if_they_could_be_run():
    write("sh.py", 'def lookup(city: str):\n    """Find a city."""\n')
    Path("sh.py").chmod(0o755)
    for spec in ("./sh.py", "sh"):
        assert json.loads(cli("tools", "--json", "--", spec).stdout)[0]["name"] == "lookup"
