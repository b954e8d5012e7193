"""The drills on real clients: today's releases, and our own exports."""

import shutil
import sys
from pathlib import Path

import pytest

from playground.drill.calls import parse_named
from playground.drill.command_run import CommandRun
from playground.drill.run import choose_drills
from playground.drill.valid import VALID
from tests.drill.support import graded
from tests.frameworks.test_clients import command_for
from tests.support import LOOPBACK_ONLY, SHARED, cli, needs_shared, write

CALLS = parse_named(['check_stock={"title": "Dune"}', 'check_stock={"title": "Emma"}'])
ID_DROPPED, REORDERED = "The id of the call to `check_stock` was dropped", "came back in another order"
TURN_CHANGES = {
    "langchain_client": {ID_DROPPED, REORDERED},
    "langchain_js_client": {ID_DROPPED},  # the drill in which it reorders parts fails
    "litellm_client": {REORDERED},
}


async def drilled(command, only=()):
    async with CommandRun(choose_drills(only), tuple(map(str, command)), timeout=90) as run:
        await run.play(CALLS)
    return run


@needs_shared
@pytest.mark.parametrize(
    "client", sorted((SHARED / "frameworks/clients").glob("*_client.*")), ids=lambda path: path.name
)
async def test_todays_releases_fail_only_as_the_manual_says(client, monkeypatch):
    run = await drilled(command_for(Path(shutil.copy(client, ".")), monkeypatch), [each.name for each in VALID])
    failures, warnings = graded(run, "failed").values(), graded(run, "warning").values()
    assert ["spread over 2 turns" in text for text in failures] == [True] * 4 * (client.stem == "langchain_js_client")
    changes = [{change for change in (ID_DROPPED, REORDERED) if change in text} for text in warnings]
    assert all(changes), warnings
    assert set().union(*changes) == TURN_CHANGES.get(client.stem, set())
    assert len(graded(run, "passed", "warning")) >= 9
    assert (graded(run, "inconclusive"), run.notes) == ({}, [])


@pytest.mark.parametrize("options", ["--stream", "--no-stream", "--api interactions", "--api openai"])
async def test_an_exported_script_gets_not_even_a_warning(options, monkeypatch):
    write("shop.py", 'def check_stock(title: str):\n    """Count copies."""\n    return {"title": title}')
    cli("run", 'Check the stock of "Dune"', "--offline", "--tools", "shop.py", "--save", "s.jsonl", *options.split())
    cli("export", "s.jsonl", "-o", "loop.py")
    monkeypatch.setenv("PYTHONPATH", str(Path(write("guard/sitecustomize.py", LOOPBACK_ONLY)).parent))
    run = await drilled([sys.executable, "loop.py"])
    assert graded(run, "failed", "warning", "inconclusive") == {}
    assert len(graded(run, "passed")) >= 20


async def test_a_streaming_chat_loses_its_result_as_the_manual_says(monkeypatch):
    source = """
from google import genai

def check_stock(title: str) -> int:
    return 2

client = genai.Client()
chat = client.chats.create(model="gemini-3.8-flash", config={"tools": [check_stock]})
for prompt in ("Is Dune in stock?", "Thank you."):
    try:
        print(*(chunk.text for chunk in chat.send_message_stream(prompt)))
    except genai.errors.APIError as error:
        print(error)
"""
    run = await drilled(command_for(Path(write("chat.py", source)), monkeypatch), ["rate-limit-after-tool"])
    assert "kept the call and lost its result" in run.verdicts[0].message
    assert "get_history()" in run.verdicts[0].fix
