"""Real clients, unchanged, through the proxy."""

import json
import shutil
from pathlib import Path

import pytest

from tests.frameworks.test_frameworks import PYTHON
from tests.loopback import Raw
from tests.proxy.test_any_client import NODE_LOOPBACK_ONLY
from tests.support import KEY, LOOPBACK_ONLY, ROOT, SHARED, cli, cli_json, needs_shared, write

NODE_MODULES = ROOT / ".venv-frameworks/node_modules"


def command_for(client, monkeypatch):
    """It runs under a guard that allows only loopback."""
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    if client.suffix == ".py":
        write("guard/sitecustomize.py", LOOPBACK_ONLY)
        monkeypatch.setenv("PYTHONPATH", "guard")
        return [PYTHON, client]
    Path("node_modules").symlink_to(NODE_MODULES)
    return ["node", "--require", f"./{write('guard.cjs', NODE_LOOPBACK_ONLY)}", client]


@needs_shared
@pytest.mark.parametrize(
    "client", sorted((SHARED / "frameworks/clients").glob("*_client.*")), ids=lambda path: path.name
)
def test_its_calls_are_seen_with_no_false_finding(client, server, monkeypatch):
    traffic = json.loads((SHARED / f"frameworks/traffic/{client.stem.removesuffix('_client')}.json").read_text())
    server.play(*(Raw([each["response"]]) for each in traffic["exchanges"]))
    for name in ("GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"):
        monkeypatch.setenv(name, KEY)
    command = command_for(Path(shutil.copy(client, ".")), monkeypatch)
    output = cli("proxy", "--headless", "--save", "s.jsonl", "--", *command).stdout
    assert [(each["name"], each["origin"]) for each in cli_json("show", "s.jsonl")["calls"]] == [
        ("check_stock", "captured")
    ]
    assert not [
        word for word in ("✗ error", "! warning", "part-not-sent-back", "signature-", "empty-parts") if word in output
    ]


def test_aiohttp_keeps_the_sdks_options_and_bypasses_the_clients_own_proxy(server):
    source = f"""{LOOPBACK_ONLY}
import asyncio, aiohttp
from google import genai
async def main():
    options = {{"async_client_args": {{"cookies": {{"mine": "kept"}}, "proxy": "http://127.0.0.1:9"}}}}
    client = genai.Client(http_options=options)
    await client.aio.models.generate_content(model="gemini-3.8-flash", contents="Hi")
    await client.aio.aclose()
    async with aiohttp.ClientSession("https://generativelanguage.googleapis.com", proxy="http://127.0.0.1:9") as session:
        await (await session.post("/v1beta/models/m:generateContent", json={{}})).read()
asyncio.run(main())
"""
    said = cli("proxy", "--headless", "--", PYTHON, write("app.py", source)).stderr
    assert [seen.headers.get("cookie") for seen in server.seen] == ["mine=kept", None]
    assert "Unclosed" not in said
