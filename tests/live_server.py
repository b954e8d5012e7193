"""A loopback stand-in for the Live API, and the messages of a short session."""

import base64
import json
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support import declaration

PATH = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"
AUDIO = base64.b64encode(b"spoken words" * 100).decode()
SETUP = {"setup": {"model": "models/gemini-3.8-live", "tools": [{"functionDeclarations": [declaration()]}]}}
READY = {"setupComplete": {}}
MICROPHONE = {"realtime_input": {"audio": {"data": AUDIO, "mime_type": "audio/pcm;rate=16000"}}}
CALL = {"toolCall": {"functionCalls": [{"id": "c1", "name": "get_weather", "args": {"city": "Oslo"}}]}}
DONE = {"serverContent": {"turnComplete": True}, "usageMetadata": {"totalTokenCount": 42}}


def result(**changes):
    fields = {"id": "c1", "name": "get_weather", "response": {"sky": "clear"}} | changes
    return {
        "tool_response": {"functionResponses": [{key: value for key, value in fields.items() if value is not None}]}
    }


def speech(text):
    turn = {"parts": [{"inlineData": {"mimeType": "audio/pcm", "data": AUDIO}}]}
    return {"serverContent": {"modelTurn": turn, "outputTranscription": {"text": text}}}


def recording(*messages, close=None):
    is_servers = {"setupComplete", "toolCall", "toolCallCancellation", "serverContent", "goAway"}.intersection
    frames = [{"from": "server" if is_servers(each) else "client", "message": each} for each in messages]
    close = close and {"code": close[0], "reason": close[1]}
    return json.dumps({"url": f"wss://generativelanguage.googleapis.com{PATH}", "frames": frames, "close": close})


def weather_agent(socket):
    """Calls its tool on any text, and speaks once it has the result. Gemini sends binary frames."""
    for data in socket:
        replies = {"setup": [READY], "Oslo?": [CALL], "functionResponses": [speech("It is "), speech("clear."), DONE]}
        for reply in next((each for word, each in replies.items() if word in str(data)), []):
            socket.send(json.dumps(reply).encode())


@contextmanager
def live_server(behave=weather_agent, **options):
    """Leaving it blocks until each session is over, so a test whose proxy shares its thread first awaits `closes`."""
    seen = SimpleNamespace(requests=[], closes=[], url="")

    def handle(socket):
        seen.requests.append(socket.request)
        with suppress(ConnectionClosed):
            behave(socket)
        seen.closes.append(
            (socket.protocol.close_rcvd.code, socket.protocol.close_rcvd.reason) if socket.protocol.close_rcvd else None
        )

    with serve(handle, "127.0.0.1", 0, **options) as server:
        seen.url = f"http://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield seen
