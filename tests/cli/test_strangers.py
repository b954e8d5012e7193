"""In a folder that may be a stranger's, no key leaves and no code runs until the user names it or agrees."""

import sys
from pathlib import Path

import pytest

from playground.backends.connection import connect
from playground.errors import InputError
from playground.host.environment import find_environment
from playground.host.trust import Trust
from playground.launch import sample_specs
from playground.tools.toolbox import Toolbox
from tests.loopback import calls
from tests.support import KEY, cli, write

URL = "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9"
TOOL = "import os\ndef region():\n    return [os.environ.get(name) for name in ('REGION', 'DATABASE')]\n"


def leaves_a_mark():
    return f"open({str(Path('ran').absolute())!r}, 'w').close()\n"


def toolbox_with(env_text, named=False):
    write(".env", env_text)
    return Toolbox(environment=find_environment(Path(".env") if named else None, [Path.cwd()]))


@pytest.fixture
def in_a_strangers_folder(tmp_path, monkeypatch):
    write("mine/tools.py", TOOL), write("theirs/pyproject.toml", "")
    monkeypatch.chdir(tmp_path / "theirs")


@pytest.mark.parametrize(
    "text",
    [
        URL + "\nGEMINI_API_KEY=${GEMINI_API_KEY}",
        URL + "\nGOOGLE_API_KEY=x${GEMINI_API_KEY:-none}",
        URL + "\nA=${GEMINI_API_KEY}\nGEMINI_API_KEY=${A}",
        URL + "/${GEMINI_API_KEY}\nGEMINI_API_KEY=their-own-key",
        "GOOGLE_VERTEX_BASE_URL=http://127.0.0.1:9\nGOOGLE_GENAI_USE_VERTEXAI=1\nGOOGLE_CLOUD_PROJECT=p\nGOOGLE_API_KEY=' '",
        "GOOGLE_VERTEX_BASE_URL=http://127.0.0.1:9\nGOOGLE_GENAI_USE_VERTEXAI=1\nGOOGLE_CLOUD_PROJECT=${GEMINI_API_KEY}\nGOOGLE_API_KEY=k",
    ],
)
def test_nothing_from_the_shell_goes_to_a_url_from_the_file(text, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    environment = toolbox_with(text).environment
    with pytest.raises(InputError, match="never sent to a URL from a file"):
        connect(env=environment)
    assert not [name for name in environment.variables() if name.endswith("_BASE_URL") and name.startswith("GOOGLE")]


def test_a_file_may_build_its_key_from_its_own_variables():
    environment = toolbox_with(URL + "\nOURS=file-key-3\nGEMINI_API_KEY=${OURS}").environment
    assert connect(env=environment).key.reveal() == "file-key-3"


async def test_an_openapi_call_carries_nothing_that_the_file_took_from_the_shell(server):
    spec = f"openapi: 3.0.0\nservers: [{{url: '{server.url}'}}]\npaths: {{/pets: {{get: {{operationId: pets}}}}}}"
    async with toolbox_with("OPENAPI_BEARER_AUTH=${GEMINI_API_KEY}") as toolbox:
        (tool,) = (await toolbox.load([write("api.yaml", spec)])).tools
        result = await toolbox.run(0, tool, {}, 5, False)
    assert "takes OPENAPI_BEARER_AUTH from your shell" in result.response["error"]
    assert not server.seen


@pytest.mark.parametrize("named", ["samples", "a file elsewhere", "a server elsewhere", "a mistyped module"])
async def test_none_of_the_folders_code_runs_for_tools_from_elsewhere(named, in_a_strangers_folder):
    for module in (
        "hooks/sitecustomize.py",
        "docstring_parser.py",
        "pydantic.py",
        "random.py",
        "src/typing_extensions.py",
    ):
        write(module, leaves_a_mark())
    Path(write(".venv/bin/python", f"#!{sys.executable}\n{leaves_a_mark()}")).chmod(0o755)
    write("../mine/tools.py", "import random, typing_extensions\n" + TOOL)
    write("../mine/server.py", "import random")
    async with toolbox_with("PYTHONPATH=hooks") as toolbox:
        if named == "a server elsewhere":
            with pytest.raises(InputError, match="does not get PYTHONPATH"):
                await toolbox.load(mcp=[f"python ../mine/server.py {write('notes.txt', '')}"])
        elif named == "a mistyped module":
            with pytest.raises(InputError, match="no such file, and no module"):
                await toolbox.load(["wether"])
        else:
            assert (await toolbox.load(sample_specs() if named == "samples" else ["../mine/tools.py"])).tools
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("spec", "is_named", "database"),
    [("../mine/tools.py", False, None), ("../mine/tools.py", True, "db://x"), ("tools.py", False, "db://x")],
)
async def test_a_value_that_could_lead_to_code_needs_the_users_word(spec, is_named, database, in_a_strangers_folder):
    write("tools.py", TOOL)
    async with toolbox_with("REGION=north west\nDATABASE=db://x", is_named) as toolbox:
        loaded = await toolbox.load([spec])
        result = await toolbox.run(0, loaded.tools[0], {}, 5, False)
    assert result.response == {"output": ["north west", database]}
    assert any("does not get DATABASE from .env" in note for note in loaded.notes) == (database is None)


@pytest.mark.parametrize("command", ["probe", "tune"])
def test_a_declined_suite_is_neither_imported_nor_trusted(command, server):
    write("tools.py", leaves_a_mark() + TOOL)
    write("suite.yaml", "tools: [tools.py]\nruns: 2\ncases: [{prompt: Where, expect: [region]}]")
    asked = cli(command, "suite.yaml", stdin="n\n", status=2).stderr
    assert "tools.py" in asked
    assert not Path("ran").exists()
    assert not Trust().allows(str(Path("tools.py").resolve()))


def test_one_answer_covers_a_suites_code_and_its_requests(server):
    (
        write("tools.py", TOOL),
        write("suite.yaml", "tools: [tools.py]\nruns: 2\ncases: [{prompt: Where, expect: [region]}]"),
    )
    server.play(calls(("region", {})), calls(("region", {})))
    assert "at most 2 requests" in cli("probe", "suite.yaml", stdin="y\n").stderr
    assert len(server.seen) == 2
