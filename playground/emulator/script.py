"""A script of replies: what it may hold, and reading it from a file."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec import field

from playground.core.endings import FINISH_REASONS
from playground.core.reading import Call
from playground.core.records import Record, decode_fields, validate_keys
from playground.core.values import Json, JsonObject, compact
from playground.core.wording import clip, suggestion
from playground.dialects.dialect import Draft
from playground.emulator.source import HttpFailure
from playground.errors import FieldError, InputError
from playground.host.files import about, is_json, json_as_yaml, parse_data, read_text, unfenced, without_comments
from playground.host.yaml_data import lines_of

type KeyPath = tuple[str | int, ...]  # the keys that lead to a value
_FINISHES = ("STOP", "OTHER", *FINISH_REASONS)


class _ReplyEntry(Record, frozen=True):
    calls: list[Json] = field(name="calls")
    text: str = field(name="text")
    thought: str = field(name="thought")
    finish: str = field(name="finish")
    unchecked: bool = field(name="unchecked")
    error: int = field(name="error")
    message: str = field(name="message")


class _CallEntry(Record, frozen=True):
    name: str = field(name="name")
    args: JsonObject = field(name="args")
    id: str = field(name="id")


class Round(NamedTuple):
    """The reply to one round of results, and the errors and empty replies that a program must first retry."""

    failures: tuple[HttpFailure | Draft, ...]
    draft: Draft | None  # None if the list ends on its failures
    unchecked: bool
    origin: str  # where the script has it
    segments: tuple[Draft, ...] = ()  # precede `draft`. Each ends with CONTINUATION, and the client resumes it


# Keyed by text in the prompt. A plain list is stored under "", which every prompt contains.
type ReplyScript = dict[str, list[Round]]


def read_script(path: Path) -> ReplyScript:
    with about(path):
        text = read_text(path)
        value = parse_data(text, path)
        text = unfenced(text)
        if is_json(path):  # the YAML loader does this itself
            json.loads(without_comments(text), object_pairs_hook=_reject_duplicate_keys)
    return _Parser(str(path), lines_of(json_as_yaml(text) if is_json(path) else text)).script(value)


def parse_script(value: Json) -> ReplyScript:
    return _Parser("", {}).script(value)


def comparable(text: str) -> str:
    """A prompt is matched whatever its case and spacing."""
    return " ".join(text.casefold().split())


def find_matching_key(script: ReplyScript, prompt: str) -> str | None:
    """Return the longest key in `prompt`, ignoring case and spacing. Of two equally long keys, the first wins."""
    normalized_prompt = comparable(prompt)
    matching_keys = (key for key in script if comparable(key) in normalized_prompt)
    return max(matching_keys, key=lambda key: len(comparable(key)), default=None)


def _reject_duplicate_keys(pairs: list[tuple[str, Json]]) -> None:
    keys: set[str] = set()
    for key, _ in pairs:
        if key in keys:
            raise InputError(f"duplicate key {_format_key(key)} in one object. Remove or rename one of them")
        keys.add(key)


def _has_content(reply: Json) -> bool:
    return isinstance(reply, dict) and bool(reply.get("text") or reply.get("calls"))


def _format_key(key: str) -> str:
    """Quote `key` with its whitespace intact, since that may be all that distinguishes it."""
    return compact(key if len(key) <= 80 else f"{key[:79]}…")


class _Parser:
    def __init__(self, file: str, lines: dict[KeyPath, int]) -> None:
        self._file, self._lines = file, lines

    def script(self, value: Json) -> ReplyScript:
        if isinstance(value, list):
            return {"": self._rounds(value, ())}
        if not isinstance(value, dict) or not value:
            raise self._error((), "a script is a list of replies, or a mapping from text in the prompt to such a list")
        first_keys: dict[str, str] = {}
        for key in value:
            if (first_key := first_keys.setdefault(comparable(key), key)) != key:
                raise self._error(
                    (key,),
                    f"the keys {_format_key(first_key)} and {_format_key(key)} match the same prompts, since case and "
                    "spacing are ignored. Remove or reword one of them",
                )
        return {prompt: self._rounds(replies, (prompt,)) for prompt, replies in value.items()}

    def _rounds(self, replies: Json, place: KeyPath) -> list[Round]:
        if not isinstance(replies, list) or not replies:
            raise self._error(place, "a list of replies belongs here, each after a dash, as in `- text: Done.`")
        rounds, failures, segments = [], list[HttpFailure | Draft](), list[Draft]()
        for index, reply in enumerate(replies):
            here = (*place, index)
            fields = self._validate_fields(
                _ReplyEntry, reply, here, "a reply is a mapping, with `calls`, `text` or `error`"
            )
            given = self._failure(fields, here) if "error" in fields else self._draft(fields, here)
            if isinstance(given, HttpFailure) or not (given.calls or given.text):
                failures.append(given)
            elif given.finish == "CONTINUATION" and not given.calls and any(map(_has_content, replies[index + 1 :])):
                segments.append(given)
            else:
                is_unchecked = fields.get("unchecked", False)
                rounds.append(Round(tuple(failures), given, is_unchecked, self._describe(here), tuple(segments)))
                failures.clear()
                segments.clear()
        return [*rounds, Round(tuple(failures), None, False, "")] if failures else rounds

    def _failure(self, fields: JsonObject, place: KeyPath) -> HttpFailure:
        if not 400 <= fields["error"] <= 599:
            raise self._error((*place, "error"), "`error` is an HTTP status from 400 to 599, such as 429 or 503")
        if others := sorted(fields.keys() - {"error", "message"}):
            raise self._error(place, f"`error` cannot share a reply with `{others[0]}`. Give each a dash of its own")
        return HttpFailure(fields["error"], fields.get("message", ""))

    def _draft(self, fields: JsonObject, place: KeyPath) -> Draft:
        if "message" in fields:
            raise self._error((*place, "message"), "`message` goes with `error`. What the model says is `text`")
        if not (fields.get("calls") or fields.keys() & {"text", "finish"}):
            raise self._error(place, "a reply needs `calls`, `text`, `finish` or `error`")
        finish = fields.get("finish", "STOP").upper()
        if finish not in _FINISHES:
            problem = f"{clip(finish)} is not a finish reason.{suggestion(finish, _FINISHES)}"
            raise self._error((*place, "finish"), problem)
        calls = tuple(self._calls(fields.get("calls", []), (*place, "calls")))
        return Draft(fields.get("text", ""), calls, thought=fields.get("thought", ""), finish=finish)

    def _calls(self, calls: list[Json], place: KeyPath) -> Iterator[Call]:
        form = "a call is written as {name: find_order, args: {order_id: 1042}}"
        for index, call in enumerate(calls):
            fields = self._validate_fields(_CallEntry, call, (*place, index), form)
            if not fields.get("name"):
                raise self._error((*place, index), f"this call has no name: {form}")
            yield Call(fields["name"], fields.get("args", {}), fields.get("id"))

    def _validate_fields(self, record_type: type[Record], value: Json, place: KeyPath, form: str) -> JsonObject:
        """Return the fields that `value` sets, by attribute name. A null counts as absent."""
        if not isinstance(value, dict):
            raise self._error(place, f"{form}, and not {clip(compact(value), 40)}")
        try:
            validate_keys(value, record_type.__struct_encode_fields__)
            return decode_fields(record_type, {key: member for key, member in value.items() if member is not None})
        except FieldError as error:
            raise self._error((*place, error.key), str(error)) from None

    def _describe(self, place: KeyPath) -> str:
        if place in self._lines:
            return f"{self._file}, line {self._lines[place]}"
        prompt = f" for {compact(clip(place[0], 40))}" if place and isinstance(place[0], str) else ""
        reply = next((f", reply {key + 1}" for key in place if isinstance(key, int)), "")
        return f"{self._file or 'the script'}{prompt}{reply}"

    def _error(self, place: KeyPath, problem: str) -> InputError:
        return InputError(f"{self._describe(place)}: {problem}")
