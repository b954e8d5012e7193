"""Compressed request bodies, and the routes that the hooks redirect on a gateway's host."""

import gzip
import json
import shutil
import sys

import pytest

from playground.proxy import incoming
from tests.emulator.serving import ROUTE, serving
from tests.proxy.test_any_client import NODE_LOOPBACK_ONLY
from tests.support import LOOPBACK_ONLY, cli, request, write

BODY = json.dumps(request().body).encode()
GZIP_BODY = gzip.compress(BODY)


@pytest.mark.parametrize(
    ("body", "encoding"),
    [(GZIP_BODY, "gzip"), (gzip.compress(BODY[:9]) + gzip.compress(BODY[9:]), "GZIP"), (BODY, "identity")],
)
async def test_a_gzip_body_is_accepted(body, encoding):
    async with serving([{"text": "Hello"}]) as served:
        headers = {"content-encoding": encoding}
        assert "Hello" in (await served.client.post(ROUTE, content=body, headers=headers)).text
        counted = await served.client.post(
            ROUTE.replace("generateContent", "countTokens"), content=body, headers=headers
        )
    assert counted.json()["totalTokens"] > 0


@pytest.mark.parametrize(
    ("body", "encoding", "expected"),
    [
        (gzip.compress(b" " * 10_001), "gzip", "decompressed body exceeds the limit of 10000 bytes"),
        (GZIP_BODY[:-12], "gzip", "not valid gzip data"),
        (GZIP_BODY[:10] + b"\xff" * 30, "gzip", "not valid gzip data"),
        (BODY, "gzip", "not valid gzip data"),
        (BODY, "br", "Content-Encoding br"),
    ],
)
async def test_an_undecodable_body_is_rejected(body, encoding, expected, monkeypatch):
    monkeypatch.setattr(incoming, "MAX_FILE", 10_000)
    async with serving([{"text": "Hello"}]) as served:
        response = await served.client.post(ROUTE, content=body, headers={"content-encoding": encoding})
    assert (response.status_code, served.emulator.refusals) == (400, 1)
    assert expected in response.json()["error"]["message"]


def test_a_replaced_body_is_no_longer_marked_as_compressed():
    scope = {"headers": [(b"content-encoding", b"gzip")], "raw_path": ROUTE.encode(), "query_string": b""}
    received = incoming.Incoming(scope, None, None)
    received.body = GZIP_BODY
    assert (received.json(), received.body) == (request().body, GZIP_BODY)  # forwarded as it came
    received.replace_body(b'{"contents": []}')
    assert (received.json(), received.headers) == ({"contents": []}, [])


# Each program creates an interaction on three paths of the mock gateway and gets it, then gets an unrelated resource.
PYTHON_CLIENT = f"""{LOOPBACK_ONLY}
import json, urllib.request
for prefix in sys.argv[2:]:
    url = sys.argv[1] + prefix + "/interactions"
    body = json.dumps({{"model": "gemini-3.8-flash", "input": "Hi"}}).encode()
    created = json.load(urllib.request.urlopen(url, body))
    print(json.load(urllib.request.urlopen(url + "/" + created["id"]))["status"])
urllib.request.urlopen(sys.argv[1] + "/v1/interactions/42", b"{{}}")
"""
NODE_CLIENT = """
const [gateway, ...prefixes] = process.argv.slice(2);
for (const prefix of prefixes) {
  const url = `${gateway}${prefix}/interactions`;
  const body = JSON.stringify({ model: "gemini-3.8-flash", input: "Hi" });
  const created = await (await fetch(url, { method: "POST", body })).json();
  console.log((await (await fetch(`${url}/${created.id}`)).json()).status);
}
await fetch(`${gateway}/v1/interactions/42`, { method: "POST", body: "{}" });
"""


@pytest.mark.parametrize(
    "language",
    ["python", pytest.param("node", marks=pytest.mark.skipif(not shutil.which("node"), reason="it needs Node"))],
)
def test_interactions_on_a_gateways_host_reach_the_strict_emulator(language, server):
    server.play({})
    if language == "python":
        command = (sys.executable, write("app.py", PYTHON_CLIENT))
    else:
        command = ("node", "--require", f"./{write('guard.cjs', NODE_LOOPBACK_ONLY)}", write("app.mjs", NODE_CLIENT))
    prefixes = ("/v1", "/gateway/v1beta", "/v1beta1/projects/p/locations/global")
    done = cli("serve", "--script", write("replies.yaml", "- text: Hello"), "--", *command, server.url, *prefixes)
    assert done.stdout.split() == ["completed"] * 3
    assert [seen.path for seen in server.seen] == ["/v1/interactions/42"]
