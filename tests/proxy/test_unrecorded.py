"""The session and the output name any model traffic that could not be recorded."""

import json
import sys
from pathlib import Path

import pytest

from playground.core.kinds import Sender
from playground.core.session import Session, last_answer
from playground.core.steps import Connect, Note
from playground.doctor.evidence import Given
from playground.inputs import evidence_in_file
from playground.inputs.conversations import Conversations
from playground.store.session_files import open_session
from tests.loopback import Raw, answer, calls, events
from tests.support import cli, request, until, write

ROUTE = "/v1beta/models/gemini-3.8-flash:generateContent"
DEEP = json.loads('{"a":' * 120 + "1" + "}" * 120)
JSON = {"content-type": "application/json"}
CLIENT = f"""
import contextlib, os, urllib.request
with contextlib.suppress(OSError):
    urllib.request.urlopen(os.environ["GOOGLE_GEMINI_BASE_URL"] + "{ROUTE}", open("request.json", "rb").read()).read()
"""


def read_notes(path):
    return [node.step.text for node in open_session(path).session.nodes if isinstance(node.step, Note)]


@pytest.mark.parametrize(("command", "status"), [(("proxy", "--headless"), 0), (("serve",), 1)])
def test_a_request_past_the_nesting_limit_is_reported(server, command, status):
    write("request.json", json.dumps(request(extra=DEEP).body))
    result = cli(*command, "--save", "s.jsonl", "--", sys.executable, "-c", CLIENT, status=status)
    (note,) = read_notes(Path("s.jsonl"))
    assert f"POST {ROUTE} and its response were not recorded: it nests more than 100 levels deep." in note
    assert (result.stdout + result.stderr).count(note) == 1
    assert "no model request came" not in result.stderr
    assert "were not recorded" in cli("show", "s.jsonl").stdout


@pytest.mark.parametrize(
    ("body", "reason"), [(b"{", "not valid JSON"), (b"[]", "not an object"), (b" " * 2000, "size")]
)
async def test_an_unreadable_request_is_noted_in_the_current_conversation(start, monkeypatch, body, reason):
    monkeypatch.setattr("playground.proxy.incoming.MAX_FILE", 1500)
    proxy = start()
    await proxy.client.post(ROUTE, json=request().body)
    await proxy.client.post(f"{ROUTE}?key=secret-key-12345", content=body)
    (note,) = read_notes(proxy.saver.path)
    assert reason in note
    assert "secret-key" not in note
    assert list(proxy.session.branches) == ["conversation 1"]


async def test_the_doctor_skips_a_branch_that_has_only_notes(start):
    proxy = start()
    await proxy.client.post(ROUTE, content=b"{")
    await proxy.client.post(ROUTE, json=request().body)
    assert list(proxy.session.branches) == ["not recorded", "conversation 1"]
    assert [case.branch for case in evidence_in_file(proxy.saver.path, Given()).cases] == ["conversation 1"]


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (Raw([json.dumps(calls(("f", DEEP)))], headers=JSON), "nests more than 100 levels"),
        (Raw(events(answer("a"), calls(("f", DEEP)), answer("b"))), "nests more than 100 levels"),
        (Raw([json.dumps(answer("x" * 300_000))], headers=JSON), "larger than the limit"),
        (Raw(["x" * 150_000], headers=JSON), "only its first 100,000 characters"),
        (Raw([b"not gzip"], headers=JSON | {"content-encoding": "gzip"}), "gzip"),
        (Raw([b"\x0b\x02"], headers=JSON | {"content-encoding": "br"}), "Content-Encoding br"),
    ],
)
async def test_an_unrecordable_response_passes_through_and_is_marked(start, server, monkeypatch, response, reason):
    monkeypatch.setattr("playground.backends.recorder.MAX_RESPONSE", 200_000)
    server.play(response)
    proxy = start()
    async with proxy.client.stream("POST", ROUTE, json=request().body) as received:
        content = b"".join([chunk async for chunk in received.aiter_raw()])
    assert content == b"".join(chunk if isinstance(chunk, bytes) else chunk.encode() for chunk in response.chunks)
    await until(lambda: not proxy.interceptor.under_way)
    saved_reply = last_answer(open_session(proxy.saver.path).session.tip)
    assert saved_reply.fault == "not-recorded"
    assert reason in saved_reply.fault_detail


def test_an_unrecorded_response_is_not_reported_as_a_failed_request(server):
    write("request.json", json.dumps(request().body))
    server.play(calls(("get_weather", DEEP)))
    output = cli("proxy", "--headless", "--save", "s.jsonl", "--", sys.executable, "-c", CLIENT).stdout
    expected = "The response was forwarded, but not recorded in full: it nests more than 100 levels deep."
    assert output.splitlines()[1:] == [expected]
    assert expected in cli("show", "s.jsonl").stdout


def test_a_live_message_past_the_nesting_limit_is_noted():
    log = Conversations(session := Session()).add_live(Connect("/live"))
    log.add_data(Sender.SERVER, json.dumps(DEEP).encode(), 0.0)
    assert session.tip.step == Note("A server message was not recorded in full: it nests more than 100 levels deep.")
