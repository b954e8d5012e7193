"""Programs that name Gemini's host themselves. Each refuses to connect anywhere but loopback."""

import shutil
import sys

import pytest

from tests.loopback import Loopback, answer
from tests.processes import fresh_python
from tests.support import LOOPBACK_ONLY, cli, write

NODE_LOOPBACK_ONLY = """
require("node:dns").lookup = (host) => { console.error(`refused ${host}`); process.exit(1); };
"""
URL = "https://generativelanguage.googleapis.com/v1beta/models/gemini-3.8-flash:generateContent"
BODY = '{"contents": [{"parts": [{"text": "Hi"}]}]}'


def through_the_proxy(*command, options=(), **more):
    return cli("proxy", "--headless", *options, "--", *command, **more)


@pytest.mark.parametrize("library", ["httpx2", "requests"])
def test_python_is_redirected_to_the_base_url_that_was_set_already(server, library, monkeypatch):
    write("mine/sitecustomize.py", "print('mine ran too')")
    monkeypatch.setenv("PYTHONPATH", "mine")
    server.play(answer("Hello there."))
    program = write(
        "app.py", f"{LOOPBACK_ONLY}\nimport {library}\nprint({library}.post({URL!r}, json={BODY}).text, input())"
    )
    output = through_the_proxy(sys.executable, program, stdin="typed\n", run=fresh_python).stdout
    assert all(each in output for each in ("Hello there.", "typed", "200 STOP"))
    assert output.count("mine ran too") == 2


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_node_is_redirected(server):
    fetch = f"fetch({URL!r}, {{method: 'POST', body: {BODY!r}}}).then(r => r.text()).then(console.log)"
    assert "Done." in through_the_proxy("node", write("app.cjs", NODE_LOOPBACK_ONLY + fetch)).stdout


def test_other_hosts_are_left_alone(server, monkeypatch):
    monkeypatch.delenv("HTTPS_PROXY")
    host = "generativelanguage.googleapis.com.example.invalid"
    program = write(
        "app.py", f"{LOOPBACK_ONLY}\nimport httpx2\nhttpx2.post('https://{host}/v1beta/models/m:generateContent')"
    )
    said = through_the_proxy(sys.executable, program, status=1).stderr
    assert f"refused {host}" in said
    assert not server.seen


def test_a_replay_with_no_match_shows_the_difference(server):
    cli("run", "Weather in Oslo?", "--save", "s.jsonl")
    program = write("app.py", f"{LOOPBACK_ONLY}\nimport httpx2\nprint(httpx2.post({URL!r}, json={BODY}).text)")
    output = through_the_proxy(sys.executable, program, options=("--replay", "s.jsonl"), status=1).stdout
    assert 'at turn 1. Recorded: "Weather in Oslo?" Now: "Hi"' in output


@pytest.mark.parametrize(("source", "status", "blames_grpc"), [("pass", 2, True), ("exit('No such file')", 1, False)])
def test_grpc_is_suspected_only_if_the_program_did_not_fail(source, status, blames_grpc, server):
    said = through_the_proxy(sys.executable, "-c", source, status=status).stderr
    assert ("gRPC" in said) == blames_grpc
    assert ("failed with status 1" in said) != blames_grpc


@pytest.fixture
def their_proxy():
    loopback = Loopback()
    yield loopback
    loopback.close()


def test_a_clients_own_proxy_never_sees_the_plain_request(server, their_proxy):
    source = f"""{LOOPBACK_ONLY}
import asyncio, os, httpx2, requests, urllib3
theirs = {their_proxy.url!r}
for url in ({URL!r}, os.environ["GOOGLE_GEMINI_BASE_URL"] + "/v1beta/models/m:generateContent"):
    httpx2.post(url, json={BODY}, proxy=theirs)
    asyncio.run(httpx2.AsyncClient(proxy=theirs).post(url, json={BODY}))
    requests.post(url, json={BODY}, proxies={{"all": theirs}})
    urllib3.ProxyManager(theirs).request("POST", url, json={BODY})
"""
    through_the_proxy(sys.executable, write("app.py", source))
    assert not their_proxy.seen
    assert len(server.seen) == 8


@pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")
def test_nor_does_a_dispatcher_in_node(server):
    options = f"{{method: 'POST', body: {BODY!r}, dispatcher: {{dispatch() {{ process.exit(3); }}}}}}"
    through_the_proxy("node", write("app.cjs", f"{NODE_LOOPBACK_ONLY}fetch({URL!r}, {options})"))
    assert len(server.seen) == 1


def test_the_hook_leaves_the_programs_own_modules_finders_and_variables_alone(server, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    write("requests.py", "MINE = 'mine'"), write("aiohttp.py", ""), write("httpx/__init__.py", "")
    source = """
import os, sys
class OldStyle:
    def find_module(self, name, path=None): return None
sys.meta_path.insert(1, OldStyle())
import requests, aiohttp, httpx, httpx2
print(requests.MINE, os.environ["NO_PROXY"], os.environ["no_proxy"])
"""
    assert (
        "mine * *" in through_the_proxy(sys.executable, write("app.py", source), options=["--allow-no-requests"]).stdout
    )


VERTEX_BY_VARIABLES = f"""{LOOPBACK_ONLY}
import sys, google.auth, google.oauth2.credentials
google.auth.default = lambda **_: (google.oauth2.credentials.Credentials(sys.argv[1]), None)
from google import genai
client = genai.Client()
print(client.models.generate_content(model="gemini-3.8-flash", contents="Hi").text)
"""


def test_vertex_chosen_by_variables_keeps_its_path_and_token_and_replays_without_one(server, monkeypatch):
    monkeypatch.delenv("GEMINI_API_KEY"), monkeypatch.delenv("GOOGLE_VERTEX_BASE_URL")
    for name, value in {"GENAI_USE_VERTEXAI": "TRUE", "CLOUD_PROJECT": "p1", "CLOUD_LOCATION": "us-east1"}.items():
        monkeypatch.setenv(f"GOOGLE_{name}", value)
    program = write("app.py", VERTEX_BY_VARIABLES)
    through_the_proxy(sys.executable, program, "dummy-token", options=("--save", "s.jsonl"))
    (seen,) = server.seen
    assert (
        seen.path == "/v1beta1/projects/p1/locations/us-east1/publishers/google/models/gemini-3.8-flash:generateContent"
    )
    assert seen.headers["authorization"] == "Bearer dummy-token"
    assert "Done." in through_the_proxy(sys.executable, program, options=("--replay", "s.jsonl")).stdout


def test_a_base_url_in_the_env_file_is_said_to_be_bypassed():
    write(".env", "GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:9")
    assert "give it to --upstream" in through_the_proxy(sys.executable, "-c", "pass", status=2).stderr
