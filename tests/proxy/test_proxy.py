import asyncio
import gzip
import json
import threading
import time

import pytest

from playground.core.kinds import Service
from playground.core.session import replies_of
from playground.core.steps import Note
from playground.dialects.injection import injected_failure
from playground.dialects.requests import build_request
from playground.doctor import case_at, diagnose
from playground.emulator.emulator import Emulator
from playground.emulator.recording import Recording
from playground.emulator.stand_in import StandIn
from playground.inputs.conversations import Exchange, session_from
from tests.loopback import Raw, answer, calls, events
from tests.support import KEY, model_calls, received, request, results, until, user

ROUTE = "/v1beta/models/gemini-3.8-flash:generateContent"
STREAM = "/v1beta/models/gemini-3.8-flash:streamGenerateContent?alt=sse"
OSLO = ("get_weather", {"city": "Oslo"})


async def test_untouched_traffic_keeps_its_bytes_and_no_key_is_stored_or_added(server, start):
    proxy, odd = start(), b'{ "contents" :[{"parts":[{"text":"Hi their-secret-key"}]}], "new":1.50 }'
    zipped = gzip.compress(json.dumps(answer("Hello")).encode())
    server.play(Raw([zipped], 200, {"content-encoding": "gzip", "x-request-id": "7"}), Raw(["teapot"], 418))
    async with proxy.client.stream("POST", f"{ROUTE}?key=their-secret-key", content=odd) as response:
        assert b"".join([chunk async for chunk in response.aiter_raw()]) == zipped
        assert response.headers["x-request-id"] == "7"
    other = await proxy.client.get("/v1beta/files?a=%2F", headers={"x-goog-api-key": "theirs"})
    assert (other.status_code, other.text, server.seen[1].path) == (418, "teapot", "/v1beta/files?a=%2F")
    assert (server.seen[0].raw, server.seen[0].path) == (odd, f"{ROUTE}?key=their-secret-key")
    assert KEY not in str(server.seen)
    assert "their-secret-key" not in proxy.saver.path.read_text()
    assert proxy.session.state.turn.reply.reading.text == "Hello"


async def test_a_stream_flows_before_it_ends(server, start):
    proxy, gate = start(), threading.Event()
    server.play(Raw(["data: {}\n\n", lambda: gate.wait(5) or b"late", *events(answer())]))
    async with proxy.client.stream("POST", STREAM, json=request().body) as response:
        chunks = response.aiter_raw()
        assert await anext(chunks) == b"data: {}\n\n"
        gate.set()
        assert b"".join([chunk async for chunk in chunks]) == events(answer())[0].encode()


async def test_a_hang_up_closes_the_upstream_and_only_what_the_program_got_is_recorded(server, start):
    proxy, sent = start(), []
    first = {"candidates": [{"content": model_calls(OSLO)}]}

    def more():
        time.sleep(0.01)
        sent.append(1)
        return b": still thinking\n\n"

    server.play(Raw([*events(first), *[more] * 200, *events(answer("Never seen."))]))
    async with proxy.client.stream("POST", STREAM, json=request().body) as response:
        await anext(response.aiter_raw())
    await until(lambda: not proxy.interceptor.busy)
    failure = proxy.session.state.failure
    assert (failure.reply.fault, failure.reply.events) == ("hung-up", [first])
    assert "hung up part-way" in failure.ending.why
    await asyncio.sleep(0.1)
    so_far = len(sent)
    await asyncio.sleep(0.1)
    assert len(sent) == so_far < 200
    await proxy.client.post(ROUTE, json=request(user("Weather in Oslo?"), model_calls(OSLO), results(OSLO)).body)
    assert list(proxy.session.branches) == ["conversation 1"]


async def test_closing_after_the_last_event_is_no_hang_up(server, start):
    proxy, gate = start(), threading.Event()
    server.play(Raw([*events(answer()), lambda: gate.wait(5)]))
    async with proxy.client.stream("POST", STREAM, json=request().body) as response:
        await anext(response.aiter_raw())
    await until(lambda: not proxy.interceptor.busy)
    gate.set()
    assert proxy.session.state.turn.reply.fault == ""


async def test_twenty_clients_at_once_get_a_conversation_each(server, start):
    proxy = start()
    server.model = lambda seen: answer() if len(seen.body["contents"]) > 1 else calls(OSLO)

    async def converse(number):
        history = [user(f"Client {number}")]
        first = await proxy.client.post(ROUTE, json=request(*history).body)
        history += [first.json()["candidates"][0]["content"], results(("get_weather", {"n": number}))]
        await proxy.client.post(ROUTE, json=request(*history).body)
        return history

    histories = await asyncio.gather(*map(converse, range(20)))
    await until(lambda: not proxy.interceptor.busy)
    paths = [replies_of(proxy.session.path(branch)) for branch in proxy.session.branches]
    assert [len(path) for path in paths] == [2] * 20
    assert sorted(map(str, (build_request(path[1][0].before).history for path in paths))) == sorted(map(str, histories))


async def test_a_held_request_goes_on_as_edited(server, start):
    proxy = start("request")
    sending = asyncio.create_task(proxy.client.post(ROUTE, json=request(unknown=1).body))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    assert not server.seen
    proxy.session.configure({"mode": "ANY", "model": "other"})
    hold.release()
    assert (await sending).status_code == 200
    assert (server.seen[0].mode, server.seen[0].body["unknown"], server.seen[0].path) == (
        "ANY",
        1,
        "/v1beta/models/other:generateContent",
    )


async def test_an_injected_failure_reaches_the_program_and_its_retry_stays_in_the_conversation(server, start):
    proxy = start("request")
    sending = asyncio.create_task(proxy.client.post(STREAM, json=request().body))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    proxy.session.append(injected_failure("generate", Service.DEVELOPER, "429 rate limit"))
    hold.release()
    response = await sending
    assert (response.status_code, response.headers["x-playground"], server.seen) == (429, "injected", [])
    proxy.interceptor.rules.breakpoints = []
    await proxy.client.post(STREAM, json=request().body)
    assert len(proxy.session.branches) == 1


async def test_a_client_that_gives_up_is_shown_as_such(start):
    proxy = start("reply")
    sending = asyncio.create_task(proxy.client.post(ROUTE, json=request().body))
    await until(lambda: proxy.interceptor.holds)
    sending.cancel()
    await until(lambda: not proxy.interceptor.holds)
    assert proxy.session.tip.step == Note("The client gave up while its reply was held.")


@pytest.mark.parametrize(
    "headers",
    [{"host": "evil.test"}, {"host": "localhost.evil.test"}, {"origin": "https://evil.test"}, {"origin": "null"}],
)
async def test_foreign_hosts_and_origins_are_refused(server, start, headers):
    response = await start().client.post(ROUTE, json=request().body, headers=headers)
    assert response.status_code == 403
    assert not server.seen


async def test_a_path_cannot_choose_another_upstream(server, start):
    proxy = start()
    await proxy.client.get(f"{proxy.url}//127.0.0.1:9/x")
    assert server.seen[0].path.endswith("/127.0.0.1:9/x")


async def test_an_unreachable_upstream_is_a_502_in_geminis_shape(start):
    response = await start(upstream="http://127.0.0.1:9").client.post(ROUTE, json=request().body)
    assert (response.status_code, response.json()["error"]["code"]) == (502, 502)


async def test_a_recording_is_served_in_either_form_with_no_upstream(server, start):
    proxy, later = start(), request(user("Weather in Oslo?"), model_calls(OSLO), results(OSLO))
    server.play(calls(OSLO), answer("Snow."))
    for each in (request(), later):
        await proxy.client.post(ROUTE, json=each.body)
    await until(lambda: not proxy.interceptor.busy)
    replay = start(emulator=Emulator(Recording(proxy.session), strict=False))
    assert (await replay.client.post(ROUTE, json=request().body)).json() == calls(OSLO)
    assert "Snow." in (await replay.client.post(STREAM, json=later.body)).text
    assert (await replay.client.post(ROUTE, json=request(user("Other")).body)).status_code == 404
    assert len(server.seen) == 2


def test_a_recording_tells_media_and_instructions_apart():
    asked = [
        request({"parts": [{"inlineData": {"data": data}}]}).with_setup(system=system)
        for data in "AB"
        for system in "XY"
    ]
    recording = Recording(session_from([Exchange(each, received(answer(str(n)))) for n, each in enumerate(asked)]))
    assert [recording.recorded_reply(each).reading.text for each in reversed(asked)] == list("3210")


async def test_stored_interactions_on_vertex_form_one_conversation(server, start):
    proxy, route = start(), "/v1beta1/projects/p/locations/global/interactions"
    server.play(calls(OSLO))
    first = {"model": "gemini-3.8-flash", "input": "Weather?", "stream": True}
    second = {
        "model": "gemini-3.8-flash",
        "previous_interaction_id": "stored-1",
        "input": [{"type": "function_result", "call_id": "c0", "result": "Snow"}],
    }
    for body in (first, second):
        await proxy.client.post(route, json=body)
    await until(lambda: not proxy.interceptor.busy)
    sent = replies_of(proxy.session.path())
    assert [build_request(node.before).body for node, _ in sent] == [first, second]
    assert sent[0][1].backend == "vertex"


async def test_the_emulator_judges_a_held_request_as_it_was_edited(server, start):
    proxy = start("request", emulator=Emulator(StandIn()))
    sending = asyncio.create_task(proxy.client.post(ROUTE, json=request().body))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    proxy.session.configure({"thinking": "minimal"})
    hold.release()
    assert "Thinking level MINIMAL is not supported" in (await sending).text
    assert (await proxy.client.get("/v1beta/files")).headers["x-playground"] == "not-emulated"
    assert not server.seen


async def test_the_doctor_knows_that_an_emulated_request_was_for_vertex(start):
    proxy, untyped = (
        start(emulator=Emulator(StandIn())),
        {"type": "OBJECT", "properties": {"x": {"description": "Any."}}},
    )
    body = request(declarations=[{"name": "f", "parameters": untyped}]).body
    await proxy.client.post(ROUTE.replace("v1beta", "v1beta1/publishers/google"), json=body)
    assert diagnose(case_at(proxy.session.tip))[0].where.endswith("/properties/x")
