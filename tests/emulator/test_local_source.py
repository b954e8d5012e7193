"""`--local`, against a loopback server in Ollama's place. tests/local has the real one."""

import asyncio
import threading

import pytest

from playground.backends import ollama
from playground.backends.local_source import LocalModel
from tests.emulator.serving import ROUTE, converse, send, serving
from tests.loopback import Raw
from tests.support import request, user


def says(content=None, arguments=None):
    calls = [{"id": "x", "function": {"name": "read", "arguments": arguments}}] if arguments else None
    return {
        "choices": [
            {"message": {"role": "assistant", "content": content, "tool_calls": calls}, "finish_reason": "stop"}
        ]
    }


@pytest.fixture
def local(server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    monkeypatch.setattr(ollama, "local_models", lambda: ["smol"])
    return LocalModel("smol")


@pytest.mark.parametrize(
    "settings", [{"model": "gemini-2.5-flash"}, {"api": "interactions", "stateful": True}, {"model": "gemini-made-up"}]
)
async def test_any_route_and_model_is_answered_by_the_local_one(server, local, settings):
    server.play(says(arguments='{"city": "Oslo"}'), says("It is warm."))
    async with serving(local) as served:
        _, replies = await converse(served.client, system="Be brief.", temperature=0.0, max_output=50, **settings)
    assert (replies[0].reading.calls[0].args, replies[1].reading.text, replies[1].reading.model) == (
        {"city": "Oslo"},
        "It is warm.",
        "smol",
    )
    seen = server.seen[1]
    system, prompt, call, result = seen.body["messages"]
    assert (seen.path, seen.body["model"], system["content"], prompt["content"]) == (
        "/v1/chat/completions",
        "smol",
        "Be brief.",
        "Weather?",
    )
    assert (result["tool_call_id"], result["content"]) == (call["tool_calls"][0]["id"], '{"celsius": 20}')
    assert [each["function"]["name"] for each in seen.body["tools"]] == ["read", "write"]
    assert (seen.body["temperature"], seen.body["max_tokens"]) == (0, 50)
    assert "authorization" not in seen.headers
    assert not served.complaints


async def test_what_the_local_model_cannot_do_is_said(server, local):
    server.play(says(arguments="{oops"), says("No."), says(), Raw(["out of memory"], 500))
    picture = user("Look") | {"parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}, {"text": "Look"}]}
    async with serving(local) as served:
        assert (await send(served.client, request(picture))).reading.finish == "MALFORMED_FUNCTION_CALL"
        await send(served.client, request(toolConfig={"functionCallingConfig": {"mode": "ANY"}}))
        assert [(await send(served.client, request())).status for _ in range(2)] == [200, 502]
    for complaint, words in zip(served.complaints, ("media", "mode ANY", "empty", "out of memory"), strict=True):
        assert words in complaint.message


async def test_a_cut_context_is_said(server, local):
    server.play(says("What?") | {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 40}})
    async with serving(local) as served:
        await send(served.client, request(user("word " * 1000)))
    (complaint,) = served.complaints
    assert "Ollama cut the request" in complaint.message


async def test_a_client_that_gives_up_ends_the_request_to_the_model(server, local):
    released, ended = threading.Event(), asyncio.Event()
    server.play(Raw([lambda: released.wait(10) and b""]))
    reply_to = local.reply_to

    async def watched(asked):
        try:
            return await reply_to(asked)
        finally:
            ended.set()

    local.reply_to = watched
    async with serving(local) as served:
        sending = asyncio.create_task(served.client.post(ROUTE, json=request().body))
        while not server.seen:
            await asyncio.sleep(0.01)
        sending.cancel()
        await asyncio.wait_for(ended.wait(), 5)
        released.set()
    assert not served.complaints
