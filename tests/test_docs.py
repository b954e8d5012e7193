import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from playground.cli import COMMANDS
from playground.core.settings import Settings
from playground.drill.run import DRILLS
from playground.host.config import Config
from tests.processes import python
from tests.proxy.test_any_client import NODE_LOOPBACK_ONLY
from tests.support import LOOPBACK_ONLY, ROOT, cli, write

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands_in(page):
    return re.findall(r"^\$ (.*)", page.read_text(), re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if commands_in(page)], ids=lambda page: page.stem)
def test_the_commands_run(page):
    for folder in ("sample_tools", "examples"):
        shutil.copytree(ROOT / folder, folder)
    Path("examples/order.py").unlink()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    for command in commands_in(page):
        program, *words = shlex.split(command)
        if page.name != "tour.md" and program in ("playground", "python"):  # the tour tries the installed command
            done = python(*(["-m", program] if program == "playground" else []), *words, env=environment)
        else:
            done = subprocess.run(command, shell=True, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    if page.name == "exports.md":
        assert Path("examples/order.py").read_text() == (ROOT / "examples/order.py").read_text()


def test_links_lead_somewhere():
    for page in PAGES:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\(([^)#:]+)(?:#([^)]+))?\)", prose):
            assert (page.parent / target).exists(), (page.name, target)
            assert not anchor or f"# {anchor.replace('-', ' ')}\n" in (
                page.parent / target
            ).read_text().lower().replace("-", " ")


def test_the_reference_names_every_command_and_setting():
    text = (ROOT / "docs/reference.md").read_text()
    keys = {*Settings.__struct_fields__, *Config.__struct_fields__} - {"settings"}
    assert not [name for name in (*keys, *COMMANDS) if not re.search(rf"`(playground |\[)?{name}\b", text)]


def write_emulator_examples():
    """A block that opens with a file's name in a comment is that file."""
    for name, text in re.findall(
        r"```\w+\n(?:#|//) (\S+)\n(.*?)```", (ROOT / "docs/emulator.md").read_text(), re.DOTALL
    ):
        Path(name).write_text(text)


def test_the_emulators_pytest_example_passes():
    write_emulator_examples()
    shutil.copytree(ROOT / "examples", "examples")
    write("conftest.py", LOOPBACK_ONLY)
    said = python("-m", "pytest", "-p", "no:hypothesispytest", "test_shop.py").stdout
    assert "1 passed" in said
    assert "GeminiWarning" not in said


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_the_emulators_node_example_passes_until_it_drops_the_signature():
    write_emulator_examples()
    page, example = (ROOT / "docs/emulator.md").read_text(), Path("agent.test.mjs")
    command = re.search(r"^playground (serve .* node .*)", page, re.MULTILINE)[1].split()
    write("guard.cjs", NODE_LOOPBACK_ONLY)
    example.write_text(f'import "./guard.cjs";\n{example.read_text()}')
    cli(*command)
    rebuilt = 'push({ role: "model", parts: calls.map((functionCall) => ({ functionCall })) },'
    example.write_text(example.read_text().replace("push(content,", rebuilt))
    said = cli(*command, status=1).stderr
    for line in re.search(r"```text\n(.*?)\n```", page, re.DOTALL)[1].splitlines():
        assert line.removesuffix(" …") in said


def test_the_manual_describes_each_drill_as_its_record_does():
    rows = [f"| `{each.name}` | {each.reply[:-1]} | {each.sound} | {each.source} |" for each in DRILLS.values()]
    assert [row for row in rows if row not in (ROOT / "docs/drills.md").read_text()] == []
