"""The Interactions API's tool changes, continuation, response formats, background runs and storage."""

import json
from contextlib import asynccontextmanager

import pytest
from google import genai

from playground.dialects.requests import Request, build_request
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.gate import check_request
from playground.emulator.stand_in import StandIn
from playground.inputs.conversations import Exchange, session_from
from tests.doctor.test_causes import STEP_CALL, STEP_RESULT, THOUGHT, interaction
from tests.emulator.serving import send, serving
from tests.support import received

MODEL = "gemini-3.8-flash"
BOOK = {"type": "function", "name": "book_room", "description": "Book a meeting room for one hour."}
ADD_BOOK = {"type": "system_input", "added_tools": [BOOK]}
WEATHER_CALL = {"calls": [{"name": "get_weather"}]}
SEGMENTS = [
    {"text": "One, ", "finish": "CONTINUATION"},
    {"text": "two, ", "finish": "CONTINUATION"},
    {"text": "three."},
]


@asynccontextmanager
async def serve_sdk(source):
    async with serving(source) as served:
        client = genai.Client(api_key="dummy", http_options={"base_url": f"http://127.0.0.1:{served.port}"})
        yield client.aio, served
        await client.aio.aclose()


async def test_an_added_tool_can_be_called_later_in_a_stored_conversation():
    async with serving(
        [WEATHER_CALL, {"calls": [{"name": "book_room"}]}, {"calls": [{"name": "book_room"}]}]
    ) as served:
        reply = await send(served.client, interaction())
        for extra_steps in ([ADD_BOOK], []):
            result = STEP_RESULT | {"call_id": reply.reading.calls[0].id}
            following = interaction(previous_interaction_id=reply.reading.response_id)
            reply = await send(served.client, following.with_history([*extra_steps, result]))
            assert [call.name for call in reply.reading.calls] == ["book_room"]
    assert not served.complaints


async def test_a_removed_tool_cannot_be_called():
    removal = {"type": "system_input", "removed_tools": [{"type": "function", "name": "get_weather"}]}
    async with serving([WEATHER_CALL]) as served:
        reply = await send(served.client, interaction(ADD_BOOK, removal))
    assert "does not declare get_weather. It declares book_room." in reply.reading.error.message


def test_an_added_tool_is_checked_like_any_other():
    assert not diagnose(Case(interaction(THOUGHT, STEP_CALL, STEP_RESULT, ADD_BOOK)))
    ruling = check_request(Case(interaction(ADD_BOOK | {"added_tools": [BOOK | {"name": "book room"}]})))
    assert (ruling.status, ruling.findings[0].where) == (400, "/request/input/1/added_tools/0/name")


def test_a_request_with_an_added_tool_is_rebuilt_and_edited_without_a_duplicate():
    original = interaction(ADD_BOOK)
    assert build_request(session_from([Exchange(original)]).state).body == original.body
    edited = original.with_setup(builtins=("google_search",))
    assert [tool.get("name") for tool in edited.body["tools"]] == ["get_weather", None]


@pytest.mark.parametrize("store", [True, False])
@pytest.mark.parametrize("stream", [True, False])
async def test_the_sdk_continues_an_interaction_by_its_token(store, stream):
    async with serve_sdk(SEGMENTS) as (client, served):
        created = await client.interactions.create(
            model=MODEL, input="Count", store=store, stream=stream, automatic_continuation=True
        )
        if stream:
            deltas = [event.delta async for event in created if event.event_type == "step.delta"]
        text = "".join(delta.text for delta in deltas if delta.type == "text") if stream else created.output_text
    assert (text, served.complaints) == ("One, two, three.", [])


async def test_the_sdk_continues_generate_content_by_its_token():
    async with serve_sdk(SEGMENTS) as (client, served):
        response = await client.models.generate_content(model=MODEL, contents="Count")
        chunks = [
            chunk.text async for chunk in await client.models.generate_content_stream(model=MODEL, contents="Count")
        ]
    assert (response.text, "".join(filter(None, chunks)), served.complaints) == (*["One, two, three."] * 2, [])


def test_a_continuation_needs_no_input():
    body = {"model": MODEL, "previous_interaction_id": "v1_a", "continuation_token": "AAAA"}
    assert {finding.severity for finding in diagnose(Case(Request("interactions", MODEL, body)))} <= {"hint"}


SCHEMA = {"type": "object", "properties": {"count": {"type": "integer"}}, "required": ["count"]}
TEXT_FORMAT = {"type": "text", "mime_type": "application/json", "schema": SCHEMA}


@pytest.mark.parametrize(
    "fields",
    [
        {"response_format": TEXT_FORMAT},
        {"response_format": [{"type": "image", "mime_type": "image/jpeg"}, TEXT_FORMAT]},
        {"response_format": SCHEMA, "response_mime_type": "application/json"},
    ],
)
async def test_every_form_of_response_format_is_honoured(fields):
    async with serving(StandIn()) as served:
        assert json.loads((await send(served.client, interaction(tools=None, **fields))).reading.text) == {"count": 1}


async def test_a_background_interaction_is_pending_until_it_is_retrieved():
    async with serve_sdk([{"text": "Done."}]) as (client, served):
        created = await client.interactions.create(model=MODEL, input="Work", background=True)
        assert (created.status, created.steps or []) == ("in_progress", [])
        finished = await client.interactions.get(created.id)
        assert (finished.status, finished.output_text) == ("completed", "Done.")
        events = [event.event_type async for event in await client.interactions.get(created.id, stream=True)]
        assert events[-1] == "interaction.completed"
        assert (await client.interactions.cancel(created.id)).status == "completed"
        await client.interactions.delete(created.id)
        assert (await served.client.get(f"/v1/interactions/{created.id}")).json()["error"]["code"] == "not_found"
    assert not served.complaints


def test_a_pending_response_is_an_error_only_without_background():
    pending = received({"id": "v1_a", "status": "in_progress"}, "interactions")
    assert not diagnose(Case(interaction(background=True), pending))
    assert diagnose(Case(interaction(), pending))[0].cause == "request-failed"


@pytest.mark.parametrize("stream", [True, False])
async def test_an_unstored_interaction_has_no_id(stream):
    async with serving([{"text": "Hi"}]) as served:
        response = await served.client.post("/v1/interactions", json=interaction(store=False, stream=stream).body)
    assert "completed" in response.text
    assert 'id"' not in response.text


async def test_arguments_are_streamed_in_fragments_on_request():
    config = {"stream_function_call_arguments": True}
    sent = interaction(stream=True, generation_config=config)
    script = [{"calls": [{"name": "get_weather", "args": {"city": "San Francisco"}}], "unchecked": True}]
    async with serving(script) as served:
        reply = await send(served.client, sent)
    assert sum(event.get("delta", {}).get("type") == "arguments_delta" for event in reply.events) > 1
    assert reply.reading.calls[0].args == {"city": "San Francisco"}
