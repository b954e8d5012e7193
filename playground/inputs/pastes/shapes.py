"""Telling what a value is by its shape, and keeping only what a text really shows of it."""

import re
from typing import Any

from playground.core.schema import camel
from playground.doctor.program import options_of
from playground.doctor.shown_values import Fields, Items, Unknown, as_many
from playground.inputs.pastes.values import filled, is_whole

_NOT_OF_A_PART = {"type", "role", "content", "toolCalls"}


def is_an_object(tool: Fields) -> bool:
    """It gives its declarations only when the program runs, as JavaScript's `CallableTool` does."""
    return "callTool" in tool or tool.callee.rpartition(".")[2] not in ("", "Tool") or "func" in tool


def has_name(declaration: Any) -> bool:
    return isinstance(declaration, Fields) and isinstance(declaration.get("name"), str)


def is_turn(value: Fields) -> bool:
    """The messages of pydantic-ai, of the AI SDK and of A2A have `parts` too."""
    items = (item for parts in options_of(value.get("parts")) for item in as_many(parts))
    parts = [part for item in items for part in options_of(item) if isinstance(part, Fields)]
    is_foreign = any(
        each.keys() & {"type", "part_kind", "kind"} or re.search(r"\wPart$", each.callee) for each in parts
    )
    is_a_variable = value.is_partial and "role" not in value and not parts  # in source that is not parsed
    return ("parts" in value and not (is_foreign or is_a_variable)) or value.callee.endswith(
        ("UserContent", "ModelContent")
    )


def shows_its_call(part: Fields) -> bool:
    """In a log, `function_call: name` is only prose."""
    return any(isinstance(each, Fields) for key, each in part.items() if key.startswith("function"))


def is_part(value: Fields) -> bool:
    """Other APIs, and programs' own records, have a `function_call` too."""
    keys = {*map(camel, value)}
    call = value.get("function_call")
    is_plain_part = bool(keys & {"functionCall", "functionResponse"}) and not keys & _NOT_OF_A_PART
    is_made = re.search(r"from_function_(call|response)$|PartFromFunction", value.callee)
    return bool(is_made) or (is_plain_part and not (isinstance(call, Fields) and "arguments" in call))


def from_another_api(tool: Fields) -> Fields:
    inner = tool["function"] if isinstance(tool.get("function"), Fields) else tool
    declaration = Fields(inner.line)
    for key, member in inner.items():
        if key in ("name", "description", "parameters", "inputSchema"):
            declaration.put(key if key in ("name", "description") else "parametersJsonSchema", member, inner.lines[key])
    return declaration


def _hides(part: Any, *keys: str) -> bool:
    return isinstance(part, Fields) and any(isinstance(part.get(key), Unknown) for key in keys)


def _is_shown(turn: Any) -> bool:
    if not isinstance(turn, Fields) or not is_whole(turn) or not is_whole(turn.get("parts")):
        return False
    parts = as_many(turn.get("parts"))
    return all(is_whole(part) and not _hides(part, "functionCall", "functionResponse") for part in parts)


def known_history(history: Any) -> Items:
    """The longest run of turns that the text shows whole. It is partial if there were others."""
    turns = [
        {"role": "user", "parts": [{"text": each}]} if isinstance(each, str) else each for each in as_many(history)
    ]
    runs: list[list[Any]] = [[]]
    for turn in turns:
        if type(turn) is dict or _is_shown(turn):
            runs[-1].append(turn)
        else:
            runs.append([])
    known: Items = filled(Items(getattr(history, "line", 0), max(reversed(runs), key=len)))
    known.is_partial = len(runs) > 1 or not is_whole(history)
    return known


def known_response(response: Fields, candidates: list[Fields]) -> Fields:
    """Content that is not shown must not pass for an empty reply."""
    for candidate in candidates:
        content = candidate.get("content")
        parts = as_many(content.get("parts")) if isinstance(content, Fields) else []
        is_hidden = not is_whole(content) or not all(map(is_whole, parts)) or (content is None and candidate.is_partial)
        is_hidden = is_hidden or any(_hides(part, "functionCall") for part in parts)
        if is_hidden and not any(isinstance(part, Fields) and filled(part) for part in parts):
            candidate["content"] = {"role": "model", "parts": [{"text": Unknown()}]}
    response.put("candidates", candidates, response.lines.get("candidates", 0))
    known: Fields = filled(response)
    return known
