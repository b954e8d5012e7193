"""Putting the pieces of a paste together as exchanges."""

from collections.abc import Callable, Iterator
from itertools import groupby, takewhile
from typing import Any

from playground.core.steps import Reply
from playground.core.values import as_object
from playground.dialects import with_reading
from playground.doctor.evidence import Fragment, Pieces, ShownRequest
from playground.doctor.shown_values import Fields, Items, declarations_in
from playground.inputs.pastes.values import filled

_IN_ONE_TURN = (
    "wrong-role",
    "bad-call-payload",
    "result-mixed-with-other-parts",
    "call-arguments-joined",
    "openai-shape",
    "unknown-field",
    "result-media-unsupported",
)
_NOT_IN_LIVE = ("builtin-with-functions",)


def fragments_of(printed: Pieces, written: Pieces) -> list[Fragment]:
    return [*_from_printed(printed), *_from_other_routes(printed), *_from_written(written)]


def _from_other_routes(pieces: Pieces) -> Iterator[Fragment]:
    """The last reply on each."""
    last_id = pieces.chat_replies[-1].get("id") if pieces.chat_replies else None
    chunks = [each for each in pieces.chat_replies if last_id and each.get("id") == last_id]
    chunks = chunks or _last_stream(pieces.chat_replies, _has_finish_reason)
    if chunks and any(each["choices"] for each in chunks):
        yield Fragment({"messages": []}, chunks[-1], api="openai", events=[*chunks])
    if events := _last_stream(pieces.interaction_events, lambda each: each["event_type"] == "interaction.completed"):
        yield Fragment({"input": []}, events[-1], api="interactions", events=[*events])


def _has_finish_reason(chunk: Fields) -> bool:
    return any(as_object(each).get("finish_reason") for each in chunk["choices"])


def _last_stream(events: list[Fields], is_end: Callable[[Fields], bool]) -> list[Fields]:
    ends = [place for place, each in enumerate(events) if is_end(each)]
    return events[ends[-2] + 1 :] if len(ends) > 1 else events


def _from_printed(pieces: Pieces) -> Iterator[Fragment]:
    """The last of each kind belong together, as they do in a bug report."""
    request = pieces.requests[-1] if pieces.requests else ShownRequest(0, Fields())
    body = Fields(request.line)
    for each in pieces.requests if not request.is_sent else [request]:
        body |= {key: value for key, value in each.body.items() if value}
        body.lines |= each.body.lines
    if not body.get("tools") and pieces.tool_lists:
        body["tools"] = _joined(pieces.tool_lists)
    if body.get("toolConfig") and not body.get("tools") and not (request.is_sent and request.shows_tools):
        body["tools"] = [{"functionDeclarations": [{"name": "function_1"}]}]
    history = body.get("contents") or next(reversed(pieces.histories), None)
    if not history and len(pieces.turns) > 1:  # the list began before the text did
        whole_turns = [filled(each) for each in pieces.turns if not each.is_partial]
        history = Items(pieces.turns[0].line, whole_turns, is_partial=True)
    if history:
        body["contents"] = history
    response = _last_reply(pieces.responses)
    if body or response:
        is_whole = request.is_sent and request.shows_tools
        yield Fragment(body, response, request.model, is_whole and any(map(request.body.get, ("tools", "contents"))))
    for schema in _unique(pieces.schemas):
        declaration = {"name": "schema", "description": "A schema on its own, with no function.", "parameters": schema}
        yield Fragment({"tools": [{"functionDeclarations": [declaration]}]}, is_bare_schema=True)
    yield from _single_turns(pieces) if not history else ()


def _last_reply(responses: list[Fields]) -> Fields | None:
    """The last response, with the parts of the chunks that were streamed before it."""
    if not responses or not responses[-1]["candidates"]:
        return responses[-1] if responses else None
    responses = [next(same) for _, same in groupby(responses, key=str)]  # a log may print each chunk twice
    earlier = [
        *takewhile(lambda each: each["candidates"] and "finishReason" not in each["candidates"][0], responses[-2::-1])
    ]
    if earlier:
        joined = with_reading(Reply(events=[*earlier[::-1], responses[-1]])).reading.body
        responses[-1]["candidates"] = joined["candidates"]
    return responses[-1]


def _from_written(pieces: Pieces) -> Iterator[Fragment]:
    """A program's requests are judged one by one, since settings that clash in one are fine in two."""
    for request in pieces.requests:
        shows_tools = request.shows_tools and bool(request.body.get("tools"))
        excluded_causes = _NOT_IN_LIVE if request.is_live else ()
        yield Fragment(request.body, None, request.model, shows_tools, excluded_causes=excluded_causes)
    live_ids = {*map(id, pieces.live_tool_lists)}
    for tools in pieces.tool_lists:
        excluded_causes = _NOT_IN_LIVE if id(tools) in live_ids else ()
        yield Fragment({"tools": tools}, is_certain=not tools.is_partial, excluded_causes=excluded_causes)
    yield from (each._replace(is_certain=False) for each in _single_turns(pieces))


def _single_turns(pieces: Pieces) -> Iterator[Fragment]:
    loose = [*pieces.parts]
    for turn in _unique(pieces.turns):
        shown, role = filled(turn), turn.get("role")
        parts = turn.get("parts")
        if isinstance(parts, Items) and parts.is_partial and len(parts) > 1:  # they may be added in different branches
            loose += (each for each in parts if isinstance(each, Fields))
            shown["parts"] = []
        if role in ("function", "tool") and not shown.get("parts"):
            shown["parts"] = [{"functionResponse": {"name": "unnamed", "response": {}}}]
        if isinstance(role, str) and shown.get("parts"):
            is_models_own = role == "model" and "functionResponse" not in str(turn)
            yield Fragment({"contents": [shown]}, only=("unknown-field",) if is_models_own else _IN_ONE_TURN)
    for part in _unique(loose):
        role = "model" if "functionCall" in part else "user"
        yield Fragment({"contents": [{"role": role, "parts": [filled(part)]}]}, only=_IN_ONE_TURN[1:])


def _joined(lists: list[Items]) -> list[Any]:
    """A log may print the same tools with every request, or both before and after they are converted."""
    latest: dict[str, list[Any]] = {}
    for tools in sorted(lists, key=lambda each: each.line):
        latest[" ".join(each.get("name").text for each in declarations_in(tools)) or str(tools)] = tools
    return _unique([tool for tools in latest.values() for tool in tools])


def _unique(values: list[Any]) -> list[Any]:
    return list({str(each): each for each in reversed(values)}.values())[::-1]
