"""The worker and the proxy's hook run on Python 3.9 with no packages. PLAYGROUND_TEST_PYTHON39 names an interpreter."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from playground.proxy.variables import with_hooks
from playground.tools.toolbox import Toolbox
from tests.loopback import answer
from tests.support import LOOPBACK_ONLY, ROOT, cli_json, write

ORIGINAL_ENVIRONMENT = dict(os.environ)  # each test gets another HOME, in which pyenv and uv find nothing
TOOLS = '''
from __future__ import annotations
import dataclasses, datetime, sys
from typing import TYPE_CHECKING, Generic, Optional, TypedDict, TypeVar
if TYPE_CHECKING:
    from models import Size
    from not_installed import Missing
T = TypeVar("T")
READ_ONLY = ["get_version"]
@dataclasses.dataclass
class Box(Generic[T]):
    item: T
class Order(TypedDict):
    size: Size
    days: Box[list[datetime.date]]
def get_version() -> Missing:
    """Return the interpreter's version."""
    return sys.version_info[:2]
async def place_order(order: Order, note: Optional[str] = None): return [order["size"].name, order["days"].item[0].year]
def unresolved(value: Missing): ...
'''


def run_command(*command):
    """Return the command's stdout, or an empty string if it is missing or fails."""
    try:
        process = subprocess.run(
            command, capture_output=True, text=True, env=ORIGINAL_ENVIRONMENT, timeout=60, check=True
        )
    except OSError, subprocess.SubprocessError:
        return ""
    return process.stdout.strip()


def find_candidates():
    if configured := ORIGINAL_ENVIRONMENT.get("PLAYGROUND_TEST_PYTHON39"):
        yield configured
        return
    yield "python3.9"
    if prefix := run_command("pyenv", "prefix", "3.9"):
        yield str(Path(prefix, "bin", "python"))
    yield run_command("uv", "python", "find", "--no-project", "3.9")


@pytest.fixture(scope="module")
def python39(tmp_path_factory):
    """The interpreter of an empty Python 3.9 virtual environment."""
    for candidate in filter(None, find_candidates()):
        if run_command(candidate, "-c", "import sys; print(sys.version_info[:2])") == "(3, 9)":
            directory = tmp_path_factory.mktemp("python39")
            run_command(candidate, "-m", "venv", "--without-pip", str(directory))
            return str(directory / "bin" / "python")
    reason = "Python 3.9 was not found through PATH, pyenv or uv. Set PLAYGROUND_TEST_PYTHON39 to its executable."
    if ORIGINAL_ENVIRONMENT.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def run_python(python, *arguments, **variables):
    process = subprocess.run(
        [python, "-B", *arguments], capture_output=True, text=True, env=os.environ | variables, timeout=60, check=False
    )
    assert (process.returncode, process.stderr) == (0, "")
    return process.stdout


async def test_tools_load_and_run(python39):
    write("models.py", "import enum\nclass Size(enum.Enum):\n    SMALL = 's'")
    write("t.py", TOOLS)
    assert "get_version" in json.dumps(cli_json("tools", "t.py", "--python", python39))
    async with Toolbox(python39) as toolbox:
        loaded = await toolbox.load(["t.py"])
        get_version, place_order = loaded.tools
        assert get_version.read_only
        assert "unresolved cannot be declared: value: cannot resolve the name Missing" in loaded.notes[0]
        assert (await toolbox.run(0, get_version, {}, 10, False)).response == {"output": [3, 9]}
        order = {"size": "s", "days": {"item": ["2027-01-02"]}}
        assert (await toolbox.run(0, place_order, {"order": order}, 10, False)).response == {"output": ["SMALL", 2027]}


def test_every_worker_module_imports(python39):
    package = ROOT / "playground"
    paths = (path.relative_to(package).with_suffix("") for path in (package / "worker").rglob("*.py"))
    names = sorted(".".join(path.parts).removesuffix(".__init__") for path in paths)
    program = """
import importlib, sys
sys.path.append(sys.argv[1])
for name in sys.argv[2:]:
    print(importlib.import_module(name).__name__)
"""
    assert "worker.adapters.adk" in names
    assert run_python(python39, "-c", program, str(package), *names).split() == names


def test_the_hook_redirects_a_request(python39, server):
    path = "/v1beta/models/gemini-3.8-flash:generateContent"
    program = f"""{LOOPBACK_ONLY}
import urllib.request
print(urllib.request.urlopen("https://generativelanguage.googleapis.com{path}", b"{{}}").read().decode())
"""
    server.play(answer("Hello."))
    assert json.loads(run_python(python39, write("program.py", program), **with_hooks(server.url))) == answer("Hello.")
    assert [request.path for request in server.seen] == [path]
