"""What every dialect must do. A new folder under playground/dialects is tested here with no change."""

from copy import replace

import pytest

from playground.apis import APIS
from playground.core.kinds import Mode
from playground.core.reading import Call
from playground.core.session import Session
from playground.core.steps import Media, Prompt, Reply, Result
from playground.dialects import api_of, dialect_of, with_reading
from playground.dialects.capture import capture
from playground.dialects.dialect import Draft
from playground.dialects.requests import build_request
from playground.dialects.routes import is_model_route, request_at
from playground.doctor import case_for, diagnose
from tests.loopback import SIGNATURE
from tests.support import started

pytestmark = pytest.mark.parametrize("api", APIS)
CALLS = (Call("read", {"city": "Oslo"}, "a"), Call("write", {"n": [1, {"x": None}]}, "b"))


def conversation(api, **settings):
    session = started(api=api, **settings)
    body = dialect_of(api).compose(Draft("Looking.", CALLS, SIGNATURE))
    session.extend([with_reading(Reply(api, body=body)), Result(0, {"celsius": 3}), Result(1, {"error": "No."})])
    return session


@pytest.mark.parametrize("streamed", [False, True])
def test_a_reply_reads_as_it_was_composed(api, streamed):
    dialect = dialect_of(api)
    body = dialect.compose(Draft("Looking.", CALLS, SIGNATURE, "Hm.", model="m", response_id="r"))
    reading = with_reading(Reply(api, events=dialect.split(body)) if streamed else Reply(api, body=body)).reading
    assert [call[:3] for call in reading.calls] == [call[:3] for call in CALLS]
    assert not reading.incomplete
    assert (reading.text, reading.model, reading.response_id) == ("Looking.", "m", "r")
    assert SIGNATURE in [piece.signature for piece in reading.pieces]
    where = next(piece.where for piece in reading.pieces if piece.call)
    assert dialect.read(dialect.revise_call(reading.body, where, {"city": "Lima"})).calls[0].args == {"city": "Lima"}


def test_a_stream_that_never_ends_is_incomplete_and_any_json_can_be_read(api):
    assert with_reading(Reply(api, events=[])).reading.incomplete
    for junk in (None, 3, [], {"candidates": 1, "steps": "x", "choices": [None]}):
        assert not with_reading(Reply(api, body=junk)).reading.calls


def test_a_request_shows_its_settings_and_history_in_the_view(api):
    settings = {
        "system": "Be brief.",
        "mode": Mode.ANY,
        "allowed": ("read",),
        "max_output": 9,
        "model": "gemini-3.5-flash",
    }
    session = conversation(api, **settings)
    session.append(Prompt("And this?", (Media("image/png", "AAAA"),)))
    view = build_request(session.state).view
    assert {key: getattr(view.setup, key) for key in settings} == settings
    assert view.names == ["read", "write"]
    assert [part.id.text for part in view.parts if part.kind in ("call", "result")] == ["a", "b", "a", "b"]
    assert [part.signature.text for part in view.parts if part.signature] == [SIGNATURE]
    assert view.prompt == "And this?"


def test_changing_one_setting_leaves_the_rest_of_a_body_alone(api):
    request = build_request(conversation(api).state)
    odd = request.with_body(request.body | {"fieldOfTheFuture": 1})
    assert odd.with_setup(system="New.").with_setup(system="").body == odd.body
    assert odd.with_setup(mode=Mode.NONE).view.setup == replace(request.view.setup, mode=Mode.NONE)


@pytest.mark.parametrize("stream", [False, True])
def test_a_request_is_recognised_and_rebuilt_exactly(api, stream):
    request = build_request(conversation(api, stream=stream, temperature=0.5).state)
    path = request.dialect.path(request.model, stream, False)
    assert is_model_route(path)
    assert request_at(path, request.body) == request
    assert api_of(request.body) == api
    session = Session()
    session.extend(capture(session.state, request, 0))
    assert build_request(session.state) == request


def test_the_doctor_finds_no_fault_in_our_own_requests(api):
    assert {each.severity for each in diagnose(case_for(conversation(api).state))} <= {"hint"}


async def test_the_loop_runs_through_the_sdk_on_the_stand_in(api, make_engine):
    engine = await make_engine(api=api)
    engine.loop.prompt("What is the weather where Ada works?")
    assert (await engine.loop.finish()).reason == "answered"
    assert engine.state.turn.number == 3
