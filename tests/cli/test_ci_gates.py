"""`doctor` and `check` in a build: what passes, and whether GitHub and pre-commit can use the result."""

import json
import os
import pty
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
import yaml

from tests.cli.test_check import ABOVE_ZERO, SENDS, SERVER, tool
from tests.doctor.programs import PROGRAMS, SOUND_PYTHON
from tests.support import ROOT, cli, write

GO_SOURCE = 'import "google.golang.org/genai"\nvar tools []*genai.Tool\n'


def read_run(file):
    (run,) = json.loads(Path(file).read_text())["runs"]
    return run


def list_locations(file):
    locations = (result["locations"][0]["physicalLocation"] for result in read_run(file)["results"])
    return [(location["artifactLocation"]["uri"], location["region"]["startLine"]) for location in locations]


@pytest.mark.parametrize(
    ("name", "text"),
    [("main.go", GO_SOURCE), ("sums.py", "print(1 + 1)\n"), ("broken.py", "def ask(gemini, tools:\n")],
)
def test_source_of_which_nothing_was_checked_exits_with_2(name, text):
    write(name, text)
    for target in (name, "."):
        done = cli("doctor", target, "--sarif", "out.sarif", status=2)
        assert "Nothing was checked" in done.stderr
        assert "No findings" not in done.stdout
    assert not Path("out.sarif").exists()


def test_the_pre_commit_hook_blocks_a_fault_and_no_repository_without_gemini_code():
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (documented,) = yaml.safe_load(
        re.search(r"(?s)```yaml\n(repos:.*?)```", (ROOT / "docs/checking.md").read_text())[1]
    )["repos"][0]["hooks"]
    assert (documented["entry"], documented["files"]) == (hook["entry"], hook["files"])
    suffixes = (".py", ".ipynb", ".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx", ".json", ".yml", ".md")
    assert [suffix for suffix in suffixes if not re.search(hook["files"], f"src/a{suffix}")] == [".md"]
    arguments = shlex.split(hook["entry"])[1:]
    write("sums.py", "print(1 + 1)\n")
    assert "Nothing was checked" in cli(*arguments).stdout
    write("ask.cts", PROGRAMS["unknown-field: a setting beside the config"])
    cli(*arguments, status=1)


def test_check_with_only_built_in_tools_exits_with_2():
    write("search.py", 'config = {"system_instruction": "Search.", "tools": [{"google_search": {}}]}\n')
    done = cli("check", "search.py", status=2)
    assert "No findings" not in done.stdout


def test_each_sarif_file_has_its_own_category_and_each_result_a_location():
    write("ask.py", SOUND_PYTHON)
    write("web/main.go", GO_SOURCE)
    write("server.py", SERVER)
    write("send.py", SENDS)
    cli("doctor", ".", "--sarif", "sarif/doctor.sarif")
    cli("check", "--mcp", f"{sys.executable} server.py", "--sarif", "sarif/mcp.sarif", status=1)
    tools = json.dumps([{"functionDeclarations": [tool(ABOVE_ZERO, key="parameters")]}, {"googleSearch": {}}])
    cli("check", "--sarif", "sarif/program.sarif", "--", sys.executable, "send.py", tools, status=1)
    cli("check", "--sarif", "sarif/inline.sarif", "--", sys.executable, "-c", SENDS, tools, status=1)
    categories = {read_run(file)["automationDetails"]["id"].rpartition("/")[0] for file in Path("sarif").iterdir()}
    assert len(categories) == 4
    assert list_locations("sarif/doctor.sarif") == [("send.py", 3), ("web/main.go", 1)]
    assert list_locations("sarif/mcp.sarif") == [("server.py", 8)]
    assert set(list_locations("sarif/program.sarif")) == {("send.py", 1)}
    assert set(list_locations("sarif/inline.sarif")) == {("README.md", 1)}


def test_progress_is_shown_only_on_a_terminal():
    for index in range(12):
        write(f"ask_{index}.py", SOUND_PYTHON)
    assert "Reading" not in cli("doctor", ".").stderr
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "playground", "doctor", "."]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}
    ) as child:
        os.close(terminal)
        output = b""
        with suppress(OSError):  # Linux raises EIO once the child has exited
            while chunk := os.read(controller, 4096):
                output += chunk
        assert child.stdout.read().decode() == "✓ No findings.\n"
    os.close(controller)
    assert b"Reading" in output
    assert b"100%" in output
