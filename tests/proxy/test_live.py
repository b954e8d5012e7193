"""WebSockets through the proxy."""

import asyncio
import json
import ssl
import sys
from pathlib import Path

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from playground.core.live import live_session
from playground.core.session import Session
from playground.core.steps import Note, Streamed
from playground.emulator.emulator import Emulator
from playground.emulator.stand_in import StandIn
from playground.proxy import live_relay, upstream
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from tests.live_server import AUDIO, MICROPHONE, PATH, SETUP, live_server, speech
from tests.support import LOOPBACK_ONLY, ROOT, cli, cli_json, until, write

SECRET = "secret-0123456789"


def socket_to(proxy, path=PATH, **options):
    return connect(proxy.url.replace("http", "ws") + path, proxy=None, **options)


def close_of(proxy):
    return until(lambda: (live := live_session(proxy.session.tip)) and live.close)


def echo(socket):
    for data in socket:
        socket.send(data)


def test_the_python_sdk_runs_under_the_proxy_and_its_audio_and_key_are_not_stored(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", SECRET)
    write("voice.py", LOOPBACK_ONLY + (ROOT / "tests/fixtures/voice_app.py").read_text())
    with live_server() as server:
        done = cli(
            "proxy", "--headless", "--upstream", server.url, "--save", "s.jsonl", "--", sys.executable, "voice.py"
        )
    assert "It is clear." in done.stdout
    assert "Live, 1 call. The client closed the session with 1000." in done.stdout
    assert server.requests[0].headers["x-goog-api-key"] == SECRET
    shown, stored = cli_json("show", "s.jsonl"), Path("s.jsonl").read_text()
    assert (shown["text"], shown["calls"][0]["response"]) == ("It is clear.", {"sky": "clear"})
    assert shown["live"]["audio_bytes"] == {"client": 1200, "server": 2400}
    assert SECRET not in stored
    assert AUDIO[:40] not in stored


async def test_messages_keep_their_bytes_and_kind_and_a_key_in_the_query_is_not_stored(start):
    sent = [
        json.dumps(SETUP, indent=3),
        b"\xff\x00",
        f'{{"realtimeInput": {{"text": "é {SECRET}"}}}}'.encode(),
        "x" * 2**21,
    ]
    with live_server(echo, subprotocols=["v2"], max_size=None) as server:
        proxy = start(upstream=f"{server.url}/gateway")
        async with socket_to(proxy, f"/{PATH}?key={SECRET}", subprotocols=["v1", "v2"], max_size=None) as socket:
            for data in sent:
                await socket.send(data)
                assert await socket.recv() == data
            assert socket.subprotocol == "v2"
            await socket.close(4001, "bye")
        assert await until(lambda: server.closes) == [(4001, "bye")]
    assert server.requests[0].path == f"/gateway{PATH}?key={SECRET}"
    assert (await close_of(proxy)).sender == "client"
    stored = repr([node.step for node in proxy.session.nodes])
    assert SECRET not in stored
    assert len(stored) < 5000


@pytest.mark.parametrize("code", [1008, 1006])
async def test_the_program_gets_the_last_message_and_the_servers_own_ending(start, code):
    def end(socket):
        socket.send("{}")
        socket.recv()
        socket.close(code, "No.") if code != 1006 else socket.socket.shutdown(2)

    with live_server(end) as server:
        proxy = start(upstream=server.url)
        async with socket_to(proxy) as socket:
            assert await socket.recv() == "{}"
            await socket.send("{}")
            with pytest.raises(ConnectionClosed):
                await socket.recv()
    close = await close_of(proxy)
    assert (socket.close_code, socket.close_reason) == (close.code, close.reason) == (code, "No." * (code != 1006))


async def test_a_program_that_vanishes_ends_the_upstream_session(start):
    with live_server() as server:
        proxy = start(upstream=server.url)
        socket = await socket_to(proxy)
        socket.transport.abort()
        assert await until(lambda: server.closes) == [None]
    assert (await close_of(proxy)).code == 1006


async def test_a_refused_handshake_reaches_the_program_and_a_redirect_is_not_followed(start):
    with live_server() as elsewhere:

        def redirect(socket, request):
            response = socket.respond(307, "Moved")
            response.headers["Location"] = elsewhere.url.replace("http", "ws")
            return response

        with live_server(process_request=redirect) as server:
            proxy = start(upstream=server.url)
            opening = socket_to(proxy)
            opening.process_redirect = lambda error: error
            with pytest.raises(InvalidStatus, match="307") as refusal:
                await opening
    assert (refusal.value.response.body, elsewhere.requests) == (b"Moved", [])


async def test_an_unreachable_upstream_and_the_emulator_each_say_why(start):
    with live_server() as gone:
        pass
    emulator = Emulator(StandIn(), strict=True)
    for proxy, words in (
        (start(upstream=gone.url), "cannot reach"),
        (start(emulator=emulator), "not emulate"),
    ):
        with pytest.raises(ConnectionClosed, match=words):
            async with socket_to(proxy) as socket:
                await socket.send(json.dumps(SETUP))
                await socket.recv()
    assert emulator.refusals == 1


async def test_a_web_page_cannot_open_one(start):
    with live_server() as server, pytest.raises(InvalidStatus, match="403"):
        await socket_to(start(upstream=server.url), origin="https://example.com")
    assert not server.requests


async def test_a_vertex_session_goes_to_the_host_of_its_models_location(start, monkeypatch):
    asked, original = [], upstream.Upstream.url_for
    with live_server(echo) as server:
        monkeypatch.setattr(
            upstream.Upstream, "url_for", lambda *given: asked.append(original(*given).host) or given[0].url
        )
        monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", server.url)
        monkeypatch.delenv("GOOGLE_VERTEX_BASE_URL")
        path = "/ws/google.cloud.aiplatform.v1beta1.LlmBidiService/BidiGenerateContent"
        async with socket_to(start(upstream=""), path) as socket:
            await socket.send(
                setup := '{"setup": {"model": "projects/p/locations/europe-west4/publishers/google/models/m"}}'
            )
            assert await socket.recv() == setup
        await until(lambda: server.closes)
    assert asked == ["europe-west4-aiplatform.googleapis.com"]


async def test_words_show_after_a_pause_and_a_stepped_session_says_that_it_is_not_held(start, monkeypatch):
    monkeypatch.setattr(live_relay, "_PAUSE", 0.03)
    with live_server(lambda socket: (socket.send(json.dumps(speech("Hello"))), [*socket])) as server:
        proxy = start("reply", upstream=server.url)
        async with socket_to(proxy) as socket:
            await socket.send(json.dumps(MICROPHONE))
            await until(lambda: any(isinstance(node.step, Streamed) and node.step.text for node in proxy.session.nodes))
        await until(lambda: server.closes)
    assert any("passes untouched" in node.step.text for node in proxy.session.nodes if isinstance(node.step, Note))


async def test_a_client_that_tries_tls_is_told_what_to_do(server):
    proxy, said = Proxy(Interceptor(Session()), server.url, 0), []
    proxy.on_notice = said.append
    proxy.start()
    with pytest.raises(OSError):
        await asyncio.open_connection("127.0.0.1", proxy.port, ssl=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    await proxy.stop()
    assert "playground proxy -- python" in said[0]


async def test_a_token_reaches_neither_the_session_nor_the_log(start, caplog):
    token = "auth_tokens/0123456789abcdef"
    caplog.set_level("DEBUG", live_relay.__name__)
    with live_server(echo) as server:
        proxy = start(upstream=server.url)
        async with socket_to(proxy, additional_headers={"Authorization": f"Token {token}"}) as socket:
            await socket.send(json.dumps({"realtimeInput": {"text": token}}))
            await socket.recv()
        await until(lambda: server.closes)
    assert token not in repr([node.step for node in proxy.session.nodes]) + caplog.text


async def test_a_long_reason_of_ours_is_cut_to_fit_a_close_frame(start, monkeypatch):
    monkeypatch.setattr(live_relay, "scrub", lambda text: "é" * 200)
    with live_server() as gone:
        pass
    socket = await socket_to(start(upstream=gone.url))
    await socket.wait_closed()
    assert socket.close_reason == "é" * 61
