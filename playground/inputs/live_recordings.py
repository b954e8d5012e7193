"""Live sessions in a file: a list of frames, or the WebSocket messages of a HAR file."""

import base64
import json
from contextlib import suppress
from typing import NamedTuple

from playground.core.kinds import Sender, Service
from playground.core.steps import Close, Connect
from playground.core.values import Json, JsonObject, as_count, as_list, as_object, as_text
from playground.dialects.routes import backend_of, is_live_route, public_path
from playground.errors import InvalidCaptureError
from playground.inputs.archives import remember_secrets
from playground.inputs.live_log import LiveLog

_BINARY = 2  # a WebSocket's opcode


class LiveRecording(NamedTuple):
    url: str
    messages: list[tuple[Sender, str | bytes]]
    close: Close | None = None

    @property
    def backend(self) -> Service:
        return backend_of(self.url)

    @property
    def connect(self) -> Connect:
        return Connect(public_path(self.url), self.backend)

    def write_to(self, log: LiveLog) -> None:
        for sender, data in self.messages:
            log.add_data(sender, data, 0.0)
        log.flush()
        if self.close:
            log.close(self.close)


def live_recordings(document: JsonObject) -> list[LiveRecording]:
    frames = document.get("frames")
    if isinstance(frames, list) and ("from" in as_object(frames[0]) if frames else "close" in document):
        return [_from_frames(document)]
    entries = map(as_object, as_list(as_object(document.get("log")).get("entries")))
    recordings = (_from_har(entry) for entry in entries if entry.get("_webSocketMessages"))
    return [each for each in recordings if is_live_route(each.url)]


def _from_frames(document: JsonObject) -> LiveRecording:
    remember_secrets(url := as_text(document.get("url")), document.get("headers"))
    messages: list[tuple[Sender, str | bytes]] = []
    for number, frame in enumerate(map(as_object, document["frames"]), 1):
        if frame.get("from") not in (Sender.CLIENT, Sender.SERVER) or "message" not in frame:
            raise InvalidCaptureError(f'frame {number} needs "from", which is "client" or "server", and "message"')
        message = frame["message"]
        messages.append((Sender(frame["from"]), message if isinstance(message, str) else json.dumps(message)))
    return LiveRecording(url, messages, _close(document.get("close")))


def _close(value: Json) -> Close | None:
    if value is None:
        return None
    close = as_object(value)
    if not as_count(close.get("code")):
        raise InvalidCaptureError('"close" is null, or an object with a "code" and a "reason"')
    sender = Sender.CLIENT if close.get("from") == Sender.CLIENT else Sender.SERVER
    return Close(sender, close["code"], as_text(close.get("reason")))


def _from_har(entry: JsonObject) -> LiveRecording:
    """Its keys are known already, from reading the file's HTTP exchanges."""
    url, messages = as_text(as_object(entry.get("request")).get("url")), []
    for each in map(as_object, as_list(entry["_webSocketMessages"])):
        data: str | bytes = as_text(each.get("data"))
        with suppress(ValueError):
            data = base64.b64decode(data, validate=True) if each.get("opcode") == _BINARY else data
        messages.append((Sender.CLIENT if each.get("type") == "send" else Sender.SERVER, data))
    return LiveRecording(url, messages)
