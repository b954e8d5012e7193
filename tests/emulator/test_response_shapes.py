"""Emulated responses have the chunks, ids and keys of recorded ones."""

import itertools
import re

import pytest

from playground.core.kinds import Service
from playground.core.models import family
from playground.core.steps import Reply
from playground.dialects import with_reading
from playground.dialects.dialect import Draft
from playground.dialects.requests import Request
from playground.dialects.routes import backend_of, request_at
from playground.dialects.sse import read_events
from playground.emulator.replies import lifelike_reply
from playground.emulator.stand_in import StandIn
from tests.emulator.serving import send, serving
from tests.recordings import read_exchanges
from tests.support import needs_shared, request, user

PARALLEL = [
    {"calls": [{"name": "get_weather", "args": {"city": city}} for city in ("Oslo", "Lima")]},
    {"text": "Warm."},
]


def build_stream_request(*contents, **fields):
    plain = request(*contents, **fields)
    return Request(plain.api, plain.model, plain.body, stream=True)


def get_chunk_shapes(events):
    """Describe each chunk by its parts and finish keys. Consecutive text chunks of one shape count once."""
    shapes = []
    for candidate in (event["candidates"][0] for event in events):
        parts = tuple(
            ("call" if "functionCall" in part else "text" if part["text"] else "empty", "thoughtSignature" in part)
            for part in candidate["content"].get("parts", ())
            if not part.get("thought")
        )
        shape = (parts, "finishReason" in candidate, "finishMessage" in candidate)
        if parts and not (shapes[-1:] == [shape] and parts[0][0] == "text"):
            shapes.append(shape)
    return shapes


@needs_shared
def test_each_recorded_stream_of_gemini_3_or_later_is_emulated_chunk_for_chunk():
    compared_count = 0
    for name, exchange in read_exchanges():
        sent = request_at(exchange["path"], exchange["request"])
        if "sse" not in exchange or sent.api != "generate" or not family(sent.model).needs_signatures:
            continue
        events = read_events(exchange["sse"])[0]
        reading = with_reading(Reply(events=events)).reading
        if reading.finish == "STOP" and not any(piece.signature for piece in reading.pieces):
            continue  # one early preview response has no signature
        draft = Draft(reading.text, tuple(call._replace(id=None) for call in reading.calls), finish=reading.finish)
        emulated = lifelike_reply(draft, sent, Service.OFFLINE, backend_of(exchange["path"]) is Service.VERTEX)
        assert get_chunk_shapes(emulated.events) == get_chunk_shapes(events), name
        assert emulated.reading.model == reading.model, name
        compared_count += 1
    assert compared_count >= 60


async def test_parallel_calls_arrive_in_separate_chunks_with_numeric_ids():
    async with serving(PARALLEL) as served:
        reply = await send(served.client, build_stream_request())
    assert get_chunk_shapes(reply.events) == [
        ((("call", True),), False, False),
        ((("call", False),), False, False),
        ((("empty", False),), True, False),
    ]
    assert all(re.fullmatch(r"call_\d+", call.id) for call in reply.reading.calls)


async def test_a_client_that_keeps_only_one_chunk_fails():
    async with serving(PARALLEL) as served:
        events = (await send(served.client, build_stream_request())).events
        first, second, last = (event["candidates"][0]["content"] for event in events)

        async def send_results(model_turn):
            calls = (part["functionCall"] for part in model_turn["parts"])
            results = [{"functionResponse": {"id": call["id"], "name": call["name"], "response": {}}} for call in calls]
            return await send(served.client, request(user("Weather?"), model_turn, {"role": "user", "parts": results}))

        assert len(first["parts"]) == 1  # such a client loses the second call
        assert "functionCall" not in last["parts"][0]  # and such a client loses both
        assert "missing a thought_signature" in (await send_results(second)).reading.error.message
        assert (await send_results(first | {"parts": first["parts"] + second["parts"]})).reading.text == "Warm."


@pytest.mark.parametrize(("has_tools", "is_stream"), list(itertools.product([False, True], repeat=2)))
async def test_gemini_2_5_signs_its_first_text_only_if_functions_are_declared(has_tools, is_stream):
    build = build_stream_request if is_stream else request
    async with serving([{"text": "Warm and dry."}]) as served:
        reply = await send(served.client, build(model="gemini-2.5-flash", **({} if has_tools else {"tools": None})))
    assert (bool(reply.reading.pieces[0].signature), reply.reading.text) == (has_tools, "Warm and dry.")


@pytest.mark.parametrize(
    ("source", "expected"),
    [(StandIn(), "negative"), ([{"text": "negative"}], "negative"), ([{"text": "Hi"}], "positive")],
)
async def test_an_enum_response_is_a_bare_member(source, expected):
    schema = {"type": "STRING", "enum": ["positive", "negative"]}
    config = {"responseMimeType": "text/x.enum", "responseSchema": schema}
    async with serving(source) as served:
        reply = await send(served.client, request(user("A negative review"), tools=None, generationConfig=config))
    assert reply.reading.text == expected
