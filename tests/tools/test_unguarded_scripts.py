"""Importing a module never reaches Gemini, and still gives the tools that it had defined."""

import shlex

import pytest

from playground.errors import InputError
from tests.loopback import answer, calls
from tests.processes import python
from tests.support import LOOPBACK_ONLY, cli, write

SCRIPT = """
import os
URL = os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/m:generateContent"
def early(): ...
{}
def late(): ...
"""
SDK = "from google import genai; client = genai.Client(); client.models.generate_content(model='m', contents='Hi')"


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (SDK, "line 5 sends a model request, which was stopped"),
        ("import requests; requests.post(URL)", "line 5 sends"),
        ("import urllib.request; urllib.request.urlopen(URL, b'{}')", "line 5 sends"),
        ("import urllib3; urllib3.request('POST', URL, json={})", "line 5 sends"),
        ("import asyncio, httpx2; asyncio.run(httpx2.AsyncClient().post(URL))", "line 5 sends"),
        ("import requests; requests.post(os.environ.pop('GOOGLE_GEMINI_BASE_URL') + '/v1beta/files')", "line 5 sends"),
        (
            "import requests; [os.environ.pop(f'GOOGLE_{n}_BASE_URL') for n in ('GEMINI', 'VERTEX')]; requests.post(URL)",
            "line 5 sends",
        ),
        ("import sys; sys.audit('socket.getaddrinfo', b'us-east1-aiplatform.googleapis.com', 443)", "line 5 sends"),
        ("while input('> '): pass", "line 5 waits for input"),
    ],
)
async def test_the_script_is_stopped_there(line, said, toolbox, server):
    loaded = await toolbox.load([write("script.py", SCRIPT.format(line))])
    assert not server.seen
    assert [tool.name for tool in loaded.tools] == ["early"]
    assert said in loaded.notes[0]


async def test_a_neighbour_that_is_stopped_does_not_stop_the_module_that_imports_it(toolbox, server):
    write("script.py", SCRIPT.format("import requests; requests.post(URL)"))
    loaded = await toolbox.load([write("tools.py", "import script\ndef mine(): ...")])
    assert [tool.name for tool in loaded.tools] == ["mine"]
    assert "line 5 of script.py sends" in loaded.notes[0]


async def test_a_loop_that_swallows_the_stop_is_ended_and_explained(toolbox, server):
    loop = "import urllib.request\nwhile True:\n    try: urllib.request.urlopen(URL, b'{}')\n    except: pass"
    with pytest.raises(InputError, match="Its model requests were stopped"):
        await toolbox.load([write("script.py", SCRIPT.format(loop))])


async def test_a_tool_may_ask_gemini_when_it_is_called(toolbox, server):
    source = SCRIPT.format("import requests\ndef ask(): return requests.post(URL, json={}).status_code")
    tool = (await toolbox.load([write("script.py", source) + ":ask"])).tools[0]
    assert (await toolbox.run(0, tool, {}, 10, False)).response == {"output": 200}


def test_the_suggested_command_shows_the_request(server):
    body = "import requests; requests.post(URL, json={'contents': [{'parts': [{'text': 'Hi'}]}]})"
    said = cli("tools", write("my script.py", LOOPBACK_ONLY + SCRIPT.format(body))).stderr
    _, proxy, *command = shlex.split(said.partition("run: ")[2].splitlines()[0])
    assert "200 STOP" in cli(proxy, "--headless", *command).stdout


def test_an_export_does_not_import_a_script_that_would_send_its_requests(server):
    script = "from google import genai\ndef rain(): return 3\nclient = genai.Client()\n"
    write("script.py", script + "client.models.generate_content(model='gemini-3.8-flash', contents='Hi')")
    server.play(calls(("rain", {})), answer())
    cli("run", "Rain?", "--tools", "script.py", "--save", "s.jsonl")
    cli("export", "s.jsonl", "-o", "loop.py")
    assert "{'output': 3}" in python("loop.py", "--offline").stdout
    assert len(server.seen) == 2
