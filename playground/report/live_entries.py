"""What the timeline says of each step of a Live session."""

from collections.abc import Iterator
from typing import NamedTuple

from playground.core.kinds import Sender, Stream
from playground.core.live import ORDINARY_CLOSES, calls_in, cancelled_in, close_in_words, member, results_in, turns_in
from playground.core.schema import camel
from playground.core.steps import Close, Connect, Frame, LiveStep, Streamed
from playground.core.values import Json, as_count, as_list, as_object, as_text, preview
from playground.core.wording import count, names, size

_LONGEST = 600  # characters of JSON. The inspector has the rest
_SPEAKERS = {
    Stream.HEARD: ("heard", "ok", "strong"),
    Stream.SAID: ("says", "accent", ""),
    Stream.TEXT: ("writes", "accent", ""),
    Stream.THOUGHT: ("▸", "thought", "thought"),
}
# Other rows show what these say.
_UNSHOWN = ("setup", "setupComplete", "contextUpdate", "usageMetadata", "sessionResumptionUpdate", "serverContent")


class Entry(NamedTuple):
    label: str
    label_style: str
    style: str
    text: str


def entries(step: LiveStep) -> list[Entry]:
    match step:
        case Connect():
            return [
                Entry("live", "accent", "muted", "a session of the Live API, whose audio is counted and not stored")
            ]
        case Streamed() if step.text:
            return [Entry(*_SPEAKERS[step.kind], step.text.strip())] if step.text.strip() else []
        case Streamed():
            amount = f"{size(step.size)} from the {step.sender}, in {count(step.pieces, 'piece')}"
            return [Entry("bytes" if step.kind is Stream.OTHER else step.kind, "muted", "muted", amount)]
        case Close():
            style = "muted" if step.code in ORDINARY_CLOSES or step.sender is Sender.CLIENT else "error"
            return [Entry("closed", style, style, close_in_words(step))]
        case Frame():
            return [*_calls(step.message), *_words(step.message), *_turn_ends(step.message)] or [*_other(step)]


def _calls(message: Json) -> Iterator[Entry]:
    for call in calls_in(message):
        yield Entry("call", "accent", "strong", f"{_who(call)} {preview(call.get('args', {}), _LONGEST)}")
    for result in results_in(message):
        yield Entry("result", "ok", "muted", f"{_who(result)} → {preview(result.get('response'), _LONGEST)}")
    if ids := cancelled_in(message):
        yield Entry("cancel", "warn", "warn", f"the server has cancelled {names(ids)}")


def _who(call: Json) -> str:
    return f"{as_text(call.get('name')) or '(no name)'} ({as_text(call.get('id')) or 'no id'})"


def _words(message: Json) -> Iterator[Entry]:
    if text := as_text(member(message, "realtimeInput", "text")):
        yield Entry("user", "ok", "strong", text)
    for turn in turns_in(message):
        text = " ".join(as_text(member(part, "text")) or preview(part, _LONGEST) for part in as_list(turn.get("parts")))
        yield Entry("past" if turn.get("role") == "model" else "user", "ok", "strong", text or "(empty)")


def _turn_ends(message: Json) -> Iterator[Entry]:
    content = member(message, "serverContent")
    for part in as_list(member(content, "modelTurn", "parts")):
        yield Entry("part", "muted", "muted", preview(part, _LONGEST))
    if member(content, "interrupted"):
        yield Entry("turn", "warn", "warn", "interrupted")
    if member(content, "turnComplete"):
        reason, tokens = (
            as_text(member(content, "turnCompleteReason")),
            as_count(member(message, "usageMetadata", "totalTokenCount")),
        )
        facts = ["complete", reason, count(tokens, "token") if tokens else ""]
        yield Entry("turn", "muted", "warn" if reason else "muted", " · ".join(filter(None, facts)))


def _other(frame: Frame) -> Iterator[Entry]:
    keys = as_object(frame.message).keys()
    if not keys or any(camel(key) not in _UNSHOWN for key in keys):
        yield Entry(frame.sender, "muted", "muted", preview(frame.message, _LONGEST))
