"""Takes a Live message apart: what streams in small pieces, and the rest."""

from collections.abc import Callable

from playground.apis import DEFAULT_API
from playground.core.kinds import Sender, Stream
from playground.core.live import member
from playground.core.models import bare
from playground.core.schema import camel
from playground.core.steps import Streamed
from playground.core.values import Json, JsonObject, as_list, as_object, as_text, compact
from playground.dialects.requests import Request

_TRANSCRIPTS = {"inputTranscription": Stream.HEARD, "outputTranscription": Stream.SAID}
_MEDIA_FIELDS = ("audio", "video", "mediaChunks", "inlineData", "voiceSampleAudio", "consentAudio")
_USERS_OWN = ("args", "response", "tools")  # a field in these may have any name
_LEFT_OUT = "[left out]"
_AS_IN_A_REQUEST = ("tools", "systemInstruction", "generationConfig")


def take_apart(sender: Sender, message: Json) -> tuple[list[Streamed], Json]:
    """The rest is `{}` if the message held nothing else. No media is left in it."""
    pieces: list[Streamed] = []

    rest = _without_media(message, lambda media: pieces.append(_counted(sender, media)))
    if not isinstance(rest, dict):
        return pieces, rest
    for key, fields in [*rest.items()]:
        if isinstance(fields, dict) and camel(key) in ("realtimeInput", "serverContent"):
            kept = {name: left for name, value in fields.items() if (left := _left(name, value, pieces)) is not None}
            rest = rest | {key: kept} if kept else {name: value for name, value in rest.items() if name != key}
    return pieces, rest


def _without_media(value: Json, count: Callable[[Json], None], is_media: bool = False, is_own: bool = False) -> Json:
    """A media field is emptied whatever its shape, since a wrong one is just what a user comes to debug."""
    if isinstance(value, list) and not (is_media and not all(isinstance(item, dict) for item in value)):
        return [_without_media(item, count, is_media, is_own) for item in value]
    is_blob = member(value, "data") is not None and member(value, "mimeType") is not None
    if (is_media and value) or (is_blob and (not is_own or _kind(value) is Stream.AUDIO)):
        count(value)
        return {"mimeType": as_text(member(value, "mimeType"))[:100], "data": _LEFT_OUT}
    if not isinstance(value, dict):
        return value
    return {
        key: _without_media(item, count, camel(key) in _MEDIA_FIELDS and not is_own, is_own or key in _USERS_OWN)
        for key, item in value.items()
    }


def _left(name: str, value: Json, pieces: list[Streamed]) -> Json:
    """What remains of one field, or None. Its text is added to `pieces`."""
    name = camel(name)
    if name in _MEDIA_FIELDS:
        return None
    if name in _TRANSCRIPTS:
        if text := as_text(member(value, "text")):
            pieces.append(Streamed(Sender.SERVER, _TRANSCRIPTS[name], text, 1))
        return None
    if name != "modelTurn":
        return value
    others = []
    for part in as_list(member(value, "parts")):
        if text := as_text(member(part, "text")):
            pieces.append(Streamed(Sender.SERVER, Stream.THOUGHT if part.get("thought") else Stream.TEXT, text, 1))
        elif not member(part, "inlineData") and as_object(part).keys() - {"text", "thought"}:
            others.append(part)
    return {"parts": others} if others else None


def _kind(media: Json) -> Stream:
    family = as_text(member(media, "mimeType")).partition("/")[0]
    return {"audio": Stream.AUDIO, "image": Stream.VIDEO, "video": Stream.VIDEO}.get(family, Stream.OTHER)


def _counted(sender: Sender, media: Json) -> Streamed:
    """Media that is not in base64 is counted as the bytes of its JSON."""
    data = as_object(media).get("data", media)
    if not isinstance(data, str):
        return Streamed(sender, Stream.OTHER, pieces=1, size=len(compact(data)))
    return Streamed(sender, _kind(media), pieces=1, size=len(data.rstrip("=")) * 3 // 4)


def request_for(setup: JsonObject) -> Request:
    """A set-up declares its tools as generateContent does, so the same code can read and check them."""
    body = {key: value for key, value in setup.items() if camel(key) in _AS_IN_A_REQUEST}
    return Request(DEFAULT_API, bare(as_text(setup.get("model"))), {"contents": [], **body})
