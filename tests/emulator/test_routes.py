"""The emulator over HTTP, on every route."""

import asyncio
import base64
import json

import pytest
from google import genai
from google.genai import errors, types

from playground.apis import APIS
from playground.core.session import replies_of
from playground.core.signatures import PLACEHOLDER
from playground.dialects.dialect import Draft
from playground.dialects.requests import build_request
from playground.emulator import stored
from playground.emulator.recording import Recording
from playground.emulator.source import ReplySource
from playground.emulator.stand_in import StandIn
from playground.inputs.conversations import Exchange, session_from
from playground.proxy import incoming
from tests.doctor.test_causes import ASK, OSLO, RESULT, STEP_RESULT, interaction, signed, subset
from tests.emulator.serving import CHAIN, READ, ROUTE, converse, send, serving
from tests.loopback import answer, calls
from tests.recordings import read_exchanges
from tests.support import declaration, needs_shared, received, request, started, user

HELLO = [{"text": "Hello there."}]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("api", "more"),
    [*((api, {}) for api in APIS), ("interactions", {"stateful": True}), ("generate", {"vertex": True})],
)
async def test_a_parallel_call_and_a_chain_on_every_route(api, more, stream):
    async with serving(CHAIN) as served:
        _, replies = await converse(served.client, api=api, stream=stream, **more)
    readings = [reply.reading for reply in replies]
    assert [[call.name for call in each.calls] for each in readings] == [["read", "read"], ["write"], []]
    assert readings[-1].text == "It is warm in all three."
    assert len({call.id for each in readings for call in each.calls} - {None}) == (0 if more.get("vertex") else 3)
    assert [sum(bool(piece.signature) for piece in each.pieces) for each in readings[:2]] == [1, 1]
    assert 0 < readings[0].usage.prompt < readings[1].usage.prompt < readings[1].usage.total
    assert not served.complaints


@pytest.mark.parametrize(
    ("model", "has_id", "is_signed", "chunks"),
    [
        ("gemini-3.8-flash", True, True, 3),
        ("gemini-2.5-flash", False, True, 1),
        ("gemini-2.5-flash-lite", False, False, 1),
    ],
)
async def test_a_reply_is_that_of_its_family(model, has_id, is_signed, chunks):
    async with serving(CHAIN) as served:
        _, (first, *_) = await converse(served.client, model=model, stream=True)
    call = first.reading.calls[0]
    assert (bool(call.id), bool(call.signature), len(first.events), first.reading.model) == (
        has_id,
        is_signed,
        chunks,
        model,
    )
    assert [each["candidates"][0].get("finishReason") for each in first.events] == [*[None] * (chunks - 1), "STOP"]


async def test_a_streamed_answer_ends_on_an_empty_signed_text():
    async with serving(HELLO) as served:
        stream = await served.client.post(f"{ROUTE.replace(':g', ':streamG')}?alt=sse", json=request().body)
        array = await served.client.post(ROUTE.replace(":g", ":streamG"), json=request().body)
    assert stream.text.endswith("}\r\n\r\n")
    parts = [each["candidates"][0]["content"]["parts"][0] for each in array.json()]
    assert [(part["text"], "thoughtSignature" in part) for part in parts] == [
        ("Hello", False),
        (" there.", False),
        ("", True),
    ]


def key_paths(value, path=""):
    if isinstance(value, dict):
        return {
            each
            for key, member in value.items()
            if key not in ("args", "arguments")
            for each in {f"{path}/{key}", *key_paths(member, f"{path}/{key}")}
        }
    return {each for item in value for each in key_paths(item, path)} if isinstance(value, list) else set()


@needs_shared
@pytest.mark.parametrize(
    ("api", "vertex", "mark"),
    [
        ("generate", False, "/v1beta/models"),
        ("generate", True, "/publishers/"),
        ("interactions", False, "/interactions"),
    ],
)
async def test_a_reply_has_no_key_that_the_recordings_lack(api, vertex, mark):
    recorded = key_paths([each.get("response") for _, each in read_exchanges() if mark in each["path"]])
    async with serving(CHAIN) as served:
        _, replies = await converse(served.client, api=api, vertex=vertex, stream=False)
    assert key_paths([reply.body for reply in replies]) <= recorded


@pytest.mark.parametrize(
    ("api", "form"),
    [
        ("generate", lambda message: {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}),
        ("openai", lambda message: [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]),
        ("interactions", lambda message: {"error": {"code": "invalid_request", "message": message}}),
    ],
)
async def test_a_refusal_has_the_form_of_its_route(api, form):
    asked = build_request(started(api=api, stream=True).state)
    async with serving(HELLO) as served:
        reply = await send(served.client, asked.with_setup(declarations=(declaration(),) * 2))
    assert (reply.status, reply.body) == (400, form("Duplicate function declaration found: get_weather"))
    assert (served.emulator.refusals, served.complaints[0].findings[0].cause) == (1, "bad-function-name")


def recoded(change):
    return lambda signature: base64.b64encode(change(base64.b64decode(signature))).decode()


REAL = base64.b64encode(b"\x12\x60" + bytes(range(96))).decode()
DAMAGES = {
    "cut": lambda signature: signature[:64],
    "beheaded": recoded(lambda data: data[6:]),
    "changed": recoded(lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:]),
    "doubled": recoded(lambda data: data * 2),
    "encoded twice": lambda signature: base64.b64encode(signature.encode()).decode(),
}


@pytest.mark.parametrize("is_recorded", [False, True])
async def test_an_issued_signature_must_come_back_whole(is_recorded):
    first = calls(OSLO)
    first["candidates"][0]["content"]["parts"][0]["thoughtSignature"] = REAL
    recording = session_from([Exchange(request(ASK), received(first)), Exchange(signed(REAL), received(answer()))])
    script = [{"calls": [{"name": "get_weather"}]}, *HELLO]
    async with serving(Recording(recording) if is_recorded else script) as served:
        issued = (await send(served.client, request(ASK))).reading.calls[0].signature
        url_safe = issued.replace("+", "-").replace("/", "_").rstrip("=")
        never_issued = base64.b64encode(b"\x12\x60" + bytes(range(100, 196))).decode()
        for signature in (issued, url_safe, never_issued, PLACEHOLDER):
            assert (await send(served.client, signed(signature))).status == 200
        for name, damage in DAMAGES.items():
            refused = (await send(served.client, signed(damage(issued)))).reading.error
            assert refused.message == "Corrupted thought signature.", name
        assert served.emulator.refusals == len(DAMAGES)
        await send(served.client, request(*signed(issued[:64]).history, answer()["candidates"][0]["content"], ASK))
        assert "Corrupted" not in served.complaints[-1].message  # an earlier turn's is not read


async def test_a_silent_fault_is_answered_and_warned_of_once():
    wrong = signed(PLACEHOLDER).spliced(range(2, 3), [json.loads(json.dumps(RESULT).replace("c0", "mine"))])
    async with serving(HELLO * 2) as served:
        assert [(await send(served.client, wrong)).status for _ in range(2)] == [200, 200]
    assert [(each.gravity, each.findings[0].cause) for each in served.complaints] == [
        ("warning", "response-id-or-name-mismatch")
    ]
    assert not served.emulator.refusals


async def test_a_stored_conversation_is_checked_whole_and_forgotten_in_time(monkeypatch):
    monkeypatch.setattr(stored, "MOST_STORED", 3)
    async with serving(CHAIN) as served:
        session, _ = await converse(served.client, api="interactions", stateful=True)
        second = build_request(replies_of(session.path())[1][0].before)
        refused = await send(served.client, second.with_history(second.history[:1]))
        assert "number of function response parts" in refused.reading.error.message
        await converse(served.client, api="interactions", stateful=True)
        assert (await send(served.client, second)).body["error"]["code"] == "not_found"
        _, (unstored, *_) = await converse(served.client, api="interactions", stateful=False)
        assert not unstored.reading.response_id


@pytest.mark.parametrize("vertex", [False, True])
async def test_the_sdk_lists_and_gets_models_and_counts_tokens(vertex):
    async with serving(HELLO) as served:
        client = genai.Client(
            api_key="dummy", vertexai=vertex, http_options={"base_url": f"http://127.0.0.1:{served.port}"}
        )
        models = client.aio.models
        assert any(each.name.endswith("/gemini-3.8-flash") for each in (await models.list()).page)
        assert (await models.get(model="gemini-3.5-flash")).name.endswith("models/gemini-3.5-flash")
        counted = await models.count_tokens(model="gemini-3.8-flash", contents="word " * 80)
        assert (counted.total_tokens, counted.sdk_http_response.headers["x-playground"]) == (100, "estimated")
        with pytest.raises(errors.ClientError, match="404"):
            await models.get(model="gemini-3.8-flahs")
        with pytest.raises(errors.ClientError, match="404.*does not emulate POST.*It emulates generateContent"):
            await client.aio.caches.create(
                model="gemini-3.8-flash", config=types.CreateCachedContentConfig(contents="Hi")
            )
        await client.aio.aclose()
        assert (await served.client.get("/v1beta/openai/models")).json()["data"][0]["id"] == "models/gemini-3.8-flash"
        assert (await served.client.get("/v1beta1/publishers/google/models?pageSize=1000")).status_code == 400
    assert [each.gravity for each in served.complaints] == ["warning"]


async def test_bad_bodies_and_a_client_that_hangs_up_leave_it_serving(monkeypatch):
    monkeypatch.setattr(incoming, "MAX_FILE", 10_000)
    bodies = {
        b'{"contents": [': "Invalid JSON payload received. Unexpected token.",
        b"[]": "Invalid JSON payload received.",
        b"\xff\xfe": "Invalid JSON payload received.",
        b'{"contents": NaN}': "Invalid JSON payload received.",
        b"[" * 2500 + b"]" * 2500: "Invalid JSON payload received. Message too deep.",
        b"": "* GenerateContentRequest.contents: contents is not specified",
        b" " * 300_000: "Request payload size exceeds the limit: 10000 bytes.",
    }
    async with serving(HELLO) as served:
        for body, words in bodies.items():
            response = await served.client.post(ROUTE, content=body)
            assert (response.status_code, response.json()["error"]["message"][: len(words)]) == (400, words)
            assert response.headers["x-playground"]
        _, writer = await asyncio.open_connection("127.0.0.1", served.port)
        writer.write(f"POST {ROUTE} HTTP/1.1\r\nhost: localhost\r\ncontent-length: 500\r\n\r\n{{".encode())
        writer.close()
        assert (await send(served.client, request())).reading.text == "Hello there."
        assert (await served.client.get("/v1/models", headers={"origin": "https://example.com"})).status_code == 403
    assert served.emulator.refusals == len(bodies)


async def test_clients_side_by_side_each_get_their_own_replies():
    script = {
        f"client {n}.": [{"error": 503}, {"calls": [READ | {"args": {"city": str(n)}}]}, {"text": str(n)}]
        for n in range(20)
    }
    async with serving(script) as served:
        for expected in ([503], [200, 200]):
            done = await asyncio.gather(*(converse(served.client, f"I am Client {n}.") for n in range(20)))
            assert [[reply.status for reply in replies] for _, replies in done] == [expected] * 20
    assert [replies[-1].reading.text for _, replies in done] == [str(n) for n in range(20)]


async def test_the_stand_in_finishes_under_any_and_fills_in_json_output():
    finishing = request(
        *signed(PLACEHOLDER).history,
        declarations=[declaration(), declaration("final_result")],
        toolConfig={"functionCallingConfig": {"mode": "ANY"}},
    )
    schema = subset({"type": "INTEGER"}, required=["x"]).view.setup.declarations[0]["parameters"]
    structured = request(
        user("Say 7"), tools=None, generationConfig={"responseMimeType": "application/json", "responseSchema": schema}
    )
    async with serving(StandIn()) as served:
        assert (await send(served.client, finishing)).reading.calls[0].name == "final_result"
        assert json.loads((await send(served.client, structured)).reading.text) == {"x": 7}


async def test_a_bug_of_ours_is_a_500_that_fails_the_run():
    async with serving(ReplySource()) as served:
        reply = await send(served.client, request())
    assert (reply.status, served.emulator.refusals) == (500, 1)
    assert "which is a bug: NotImplementedError" in served.complaints[0].message


async def test_bad_json_is_refused_in_the_form_of_its_route():
    async with serving(HELLO) as served:
        assert (await served.client.post("/v1/interactions", content="{")).json()["error"]["code"] == "invalid_request"
        assert (await served.client.post("/v1beta/openai/chat/completions", content="{")).json()[0]["error"][
            "code"
        ] == 400


async def test_stored_interactions_are_limited_in_size_and_go_on_with_another_model(monkeypatch):
    monkeypatch.setattr(stored, "MOST_CHARACTERS", 5000)
    async with serving(CHAIN) as served:
        session, _ = await converse(served.client, api="interactions", stateful=True, model="gemini-2.5-flash-lite")
        second = build_request(replies_of(session.path())[1][0].before).with_setup(model="gemini-3.8-flash")
        assert (await send(served.client, second)).status == 200
        await send(served.client, build_request(started("long " * 900, api="interactions", stateful=True).state))
        assert (await send(served.client, second)).status == 404


async def test_warnings_stop_at_a_limit(monkeypatch):
    monkeypatch.setattr("playground.emulator.emulator._MOST_WARNINGS", 2)
    async with serving(HELLO) as served:
        for number in range(3):
            await served.client.get(f"/v1beta/files/{number}")
    assert len(served.complaints) == 2


async def test_a_recording_may_begin_in_the_middle_of_a_stored_conversation():
    asked = interaction(previous_interaction_id="earlier").with_history([STEP_RESULT])
    recorded = received(asked.dialect.compose(Draft("Warm.")), "interactions")
    async with serving(Recording(session_from([Exchange(asked, recorded)]))) as served:
        assert (await send(served.client, asked)).reading.text == "Warm."


async def test_a_key_in_the_prompt_is_not_repeated_in_a_reply():
    asked, key = request(user('Weather in "my-own-key-123"?')), {"x-goog-api-key": "my-own-key-123"}
    async with serving({"other": HELLO}) as served:
        assert "[key removed]" in (await served.client.post(ROUTE, json=asked.body, headers=key)).text
