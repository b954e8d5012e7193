"""Commands and tool files as people type them."""

import pytest

from playground.host.commands import split_command
from tests.support import cli_json, write


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (r"python C:\tools\server.py", ["python", r"C:\tools\server.py"]),
        (r'"C:\Program Files\node.exe" .\server.js', [r"C:\Program Files\node.exe", r".\server.js"]),
        (r"python my\ server.py --tag '#1'", ["python", "my server.py", "--tag", "#1"]),
    ],
)
def test_a_command_keeps_the_backslashes_of_a_windows_path(typed, words):
    assert split_command(typed) == words


def test_a_tools_file_may_have_comments_and_trailing_commas():
    write("tools.json", '// Ours\n[{"name": "look", /* short */ "description": "See http://x, too.",},]')
    assert "See http://x, too." in str(cli_json("tools", "tools.json"))
