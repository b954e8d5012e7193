import asyncio
import gzip
import json
import threading

import pytest

from playground.backends.backend import Backend
from playground.backends.connection import connect
from playground.core.session import replies_of
from playground.dialects.broken_requests import tamperings
from playground.dialects.requests import build_request, tamper_step
from playground.emulator.scenarios import SCENARIOS
from playground.errors import InputError
from tests.loopback import Raw, answer, calls, error, events, reply, retry_after
from tests.support import KEY, request

OSLO = ("get_weather", {"city": "Oslo"})
JSON = {"content-type": "application/json"}


async def finish(engine, prompt="Go"):
    engine.loop.prompt(prompt)
    return await engine.loop.finish()


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("api", ["generate", "interactions"])
@pytest.mark.parametrize("vertex", [False, True])
async def test_what_is_shown_is_what_was_sent(server, make_engine, api, stream, vertex):
    engine = await make_engine(api=api, stream=stream, vertex=vertex)
    server.play(calls(OSLO, ("get_weather", {"city": "Lima"})))
    assert (await finish(engine)).reason == "answered"
    sent = replies_of(engine.session.path())
    assert [seen.body for seen in server.seen] == [build_request(node.before).body for node, _ in sent]
    first = server.seen[0]
    assert first.path == sent[0][1].path == build_request(engine.state).dialect.path("gemini-3.8-flash", stream, vertex)
    assert first.headers["x-goog-api-key"] == KEY
    assert "google-genai-sdk" in first.headers["x-goog-api-client"]


async def test_a_vertex_project_is_in_the_path_and_the_label(server):
    connection = connect(project="demo", location="europe-west4")
    await Backend(connection).send(request())
    assert server.seen[0].path.startswith("/v1beta1/projects/demo/locations/europe-west4/publishers/google/models/")
    assert connection.label.startswith("Vertex demo/europe-west4")
    assert KEY not in repr(connection)


async def test_every_attempt_is_a_step(server, make_engine):
    engine = await make_engine()
    server.play(error(429, details=[retry_after(0.01)]), Raw(["busy"], 503, {"retry-after": "0"}))
    assert (await finish(engine)).reason == "answered"
    assert [each.status for _, each in replies_of(engine.session.path())] == [429, 503, 200]


@pytest.mark.parametrize(
    ("response", "reason", "said"),
    [
        (error(400, "API key not valid."), "error", "GEMINI_API_KEY"),
        (error(403, "Denied."), "error", "Denied."),
        (error(404, "No such model."), "error", "model id"),
        (error(500, "Oops."), "error", "later"),
        (Raw(["<html>"], 200, JSON), "error", "not JSON"),
        (Raw([], drop=True), "error", "dropped"),
        (Raw([lambda: threading.Event().wait(1)]), "error", "in time"),
        ({"promptFeedback": {"blockReason": "NEW_KIND"}}, "blocked", "NEW_KIND"),
        (reply({"text": "Hm"}, finish="CONTINUATION"), "max-tokens", "continue"),
    ],
)
async def test_a_failure_is_explained_after_exactly_one_request(server, make_engine, response, reason, said):
    server.play(response)
    stop = await finish(await make_engine(retries=0, request_timeout=0.3))
    assert (stop.reason, len(server.seen)) == (reason, 1)
    assert said in f"{stop.why} {stop.move}"


@pytest.mark.parametrize("ending", [{}, {"drop": True}, {"tail": events(error(500))}, {"tail": ['data: {"cand']}])
async def test_a_stream_that_ends_early_keeps_what_came_and_runs_nothing(server, make_engine, ending):
    engine, unfinished = await make_engine(), calls(OSLO)
    del unfinished["candidates"][0]["finishReason"]
    server.play(Raw(events(unfinished) + ending.get("tail", []), drop="drop" in ending))
    assert (await finish(engine)).reason == "error"
    assert len(server.seen) == 1
    reading = engine.state.failure.reply.reading
    assert reading.incomplete
    assert reading.calls[0].name == "get_weather"
    assert engine.state.turn is None


async def test_text_shows_as_it_arrives_and_survives_a_cancel(server, make_engine, front_end):
    engine, gate = await make_engine(), threading.Event()
    server.play(Raw([*events({"candidates": [{"content": {"parts": [{"text": "Half"}]}}]}), lambda: gate.wait(5)]))
    arrived = asyncio.Event()
    front_end.on_activity = lambda: [piece.text for piece in engine.loop.arriving] == ["Half"] and arrived.set()
    sending = asyncio.create_task(finish(engine))
    await asyncio.wait_for(arrived.wait(), 10)
    sending.cancel()
    await asyncio.wait([sending])
    gate.set()
    assert engine.action.reason == "cancelled"
    assert engine.state.failure.reply.reading.text == "Half"
    await engine.loop.step()
    assert engine.action.reason == "answered"


async def test_a_compressed_reply_is_read(server):
    server.play(Raw([gzip.compress(json.dumps(answer("Zipped")).encode())], 200, JSON | {"content-encoding": "gzip"}))
    assert (await Backend(connect()).send(request())).reading.text == "Zipped"


async def test_models_are_listed_through_all_pages(server):
    embedding = {"name": "models/embed", "supportedGenerationMethods": ["embedContent"]}
    server.play({"models": [{"name": "models/a"}, embedding], "nextPageToken": "2"}, {"models": [{"name": "models/b"}]})
    assert await Backend(connect()).list_models() == ["a", "b"]


async def test_built_in_work_is_shown_and_sent_back_but_not_run(server, make_engine):
    work = {
        "toolCall": {"id": "s", "toolType": "GOOGLE_SEARCH_WEB", "args": {"queries": ["x"]}},
        "thoughtSignature": "c2ln",
    }
    body = calls(OSLO)
    body["candidates"][0]["content"]["parts"].append(work)
    body["candidates"][0]["groundingMetadata"] = {
        "groundingChunks": [{"web": {"title": "T", "uri": "https://example.com"}}]
    }
    server.play(body)
    engine = await make_engine(builtins=["google_search"])
    await finish(engine)
    contents = server.seen[1].body["contents"]
    assert contents[1]["parts"][1] == work
    assert len(contents[2]["parts"]) == 1
    assert engine.state.turn.previous.reply.reading.sources == ("T https://example.com",)


async def test_a_model_that_calls_while_wrapping_up_is_still_answered(server, make_engine):
    engine, server.model = await make_engine(), lambda seen: calls(OSLO)
    assert (await finish(engine)).reason == "repeat"
    assert [seen.mode for seen in server.seen] == ["AUTO"] * 3 + ["NONE"]
    assert not engine.state.turn.waiting


@pytest.mark.parametrize("options", [{"vertex": True}, {"base_url": "localhost"}, {"base_url": "http://127.0.0.1:9"}])
def test_an_unusable_connection_is_refused_before_any_lookup(options):
    with pytest.raises(InputError):
        connect(**options)


@pytest.mark.parametrize("settings", [{}, {"api": "interactions"}, {"api": "interactions", "stateful": True}])
async def test_each_scenario_ends_as_it_says(make_engine, settings):
    reasons = {}
    for scenario in SCENARIOS:
        reasons[scenario.name] = (
            await finish(await make_engine(**settings, **scenario.settings), scenario.prompt)
        ).reason
    assert {name: reason for name, reason in reasons.items() if reason != "answered"} == {
        "repeat": "repeat",
        "stall": "stall",
        "any-loop": "cap",
    }


async def test_the_stand_in_obeys_allowed_names_and_refuses_a_broken_history(make_engine):
    engine = await make_engine(mode="ANY", allowed=["get_forecast"], once=True)
    engine.loop.prompt("Anything")
    await engine.loop.send()
    call = engine.state.turn.calls[0]
    assert call.call.name == "get_forecast"
    assert call.call.id
    assert call.call.signature
    assert not call.result
    engine.calls.approve(call)
    await engine.loop.step()
    why, body = next(iter(tamperings(build_request(engine.state)).items()))
    engine.session.append(tamper_step(engine.state, body, why))
    await engine.loop.step()
    assert engine.action.why.startswith("400")
    assert "signature" in engine.action.why


@pytest.mark.parametrize(
    "refusal", [error(402, "Your prepayment credits are depleted."), error(429, "Quota exceeded, limit: 0, model: m")]
)
async def test_a_quota_that_waiting_cannot_cure_is_not_retried(server, make_engine, refusal):
    server.play(refusal)
    assert (await finish(await make_engine())).reason == "error"
    assert len(server.seen) == 1
