"""The JSON that `run` and `show` print."""

from pathlib import Path

from playground.core.kinds import Origin, Sender, Service, Stream
from playground.core.live import LiveSession, close_in_words, live_session
from playground.core.loop import Stop, next_action
from playground.core.session import Session, replies_of, turns_of
from playground.core.state import CallState
from playground.core.values import JsonObject


def summary(session: Session, file: Path | None, backend: Service = Service.OFFLINE) -> JsonObject:
    if live := live_session(session.tip):
        return _live_summary(live) | {"session": str(file) if file else None}
    path, state = session.path(), session.state
    action, last = next_action(state), state.last_exchange
    replies = [reply for _, reply in replies_of(path) if reply.origin != Origin.HISTORY]
    return {
        "backend": replies[-1].backend if replies else backend,
        "text": last.reply.reading.text if last else "",
        "stop": action.reason if isinstance(action, Stop) else None,
        "why": action.why,
        "calls": [_call(call) for turn in turns_of(path) for call in turn.calls],
        "session": str(file) if file else None,
    }


def _call(call: CallState) -> JsonObject:
    result = call.sent_result
    origin = result.origin if result else "outcome unknown" if call.started else "waiting"
    described = {"id": call.call.id, "name": call.call.name, "args": call.args, "response": result and result.response}
    if call.idempotency_key:
        described["idempotency_key"] = call.idempotency_key
    if call.shortened and call.result:
        described |= {"shortened": call.shortened.how, "whole_response": call.result.response}
    return described | {"origin": origin} | ({} if call.edited_args is None else {"model_args": call.call.args})


def _live_summary(live: LiveSession) -> JsonObject:
    spoken = [each for each in live.streamed if each.kind in (Stream.HEARD, Stream.SAID, Stream.TEXT)]
    close = live.close
    return {
        "backend": live.connect.backend,
        "text": live.last_words,
        "stop": None,
        "why": close_in_words(close) if close else "No close was recorded.",
        "calls": [
            {
                "id": call.id or None,
                "name": call.name,
                "args": call.args,
                "response": call.results[-1].get("response") if call.results else None,
                "origin": "captured" if call.results else "cancelled" if call.is_cancelled else "waiting",
            }
            for call in live.calls
        ],
        "live": {
            "transcript": [{"kind": each.kind, "text": each.text} for each in spoken],
            "audio_bytes": {sender: live.bytes_of(Stream.AUDIO, sender) for sender in (Sender.CLIENT, Sender.SERVER)},
            "close": {"from": close.sender, "code": close.code, "reason": close.reason} if close else None,
        },
    }
