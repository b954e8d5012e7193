"""Sessions as JSON Lines. docs/session-format.md is the specification."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import replace
from typing import get_args

from playground.apis import APIS
from playground.core.records import decode, encode
from playground.core.session import Appended, Change, Node, Renamed, Session, Switched
from playground.core.steps import Reply, Shorten, Step
from playground.core.values import (
    MAX_NESTING,
    Json,
    JsonObject,
    as_list,
    as_object,
    as_text,
    check_size,
    parse_json,
    sha256_hex,
)
from playground.errors import InputError, TooLargeError
from playground.store.redaction import join_stream_with_secret
lazy from playground.dialects import with_reading

FORMAT = "gemini-tool-playground session"
VERSION = 3  # each version only adds to the one before, so one decoder reads them all
_KINDS = {step_type.__struct_config__.tag: step_type for step_type in get_args(Step)}
_SMALLEST_BLOB = 256
# A step can nest deeper than any one input: an OpenAPI declaration inlines up to 12 schemas, one inside another.
_MAX_LINE_NESTING = 15 * MAX_NESTING

type Path = list[str | int]


def header_line(title: str, created: str) -> str:
    return json.dumps({"format": FORMAT, "version": VERSION, "created": created, "title": title})


def is_header(value: Json) -> bool:
    return as_object(value).get("format") == FORMAT


def parse_line(line: str) -> Json:
    with suppress(TooLargeError):
        return parse_json(line, stored=True)
    try:
        value = json.loads(line)
        check_size(value, spare_levels=_MAX_LINE_NESTING - MAX_NESTING)
    except RecursionError, TooLargeError:
        raise TooLargeError(f"it nests more than {_MAX_LINE_NESTING:,} levels deep") from None
    return value


def hash_step(step: Step) -> str:
    """Return a digest that is the same for equal steps."""
    return sha256_hex(json.dumps([step.__struct_config__.tag, encode(step)], sort_keys=True).encode())


class Encoder:
    def __init__(self, stored_blobs: Iterable[str] = ()) -> None:
        self._stored = set(stored_blobs)

    def lines(self, change: Change) -> Iterator[str]:
        match change:
            case Switched(branch, tip):
                yield json.dumps({"switch": branch, "tip": tip.id if tip else None})
            case Renamed(old, new):
                yield json.dumps({"rename": old, "to": new})
            case Appended(node, branch):
                yield from self._step_lines(node, branch)

    def _step_lines(self, node: Node, branch: str) -> Iterator[str]:
        place = {"id": node.id, "parent": node.parent.id if node.parent else None, "branch": branch}
        record = place | {"kind": node.step.__struct_config__.tag, "step": encode(join_stream_with_secret(node.step))}
        line = json.dumps(record)
        if '"data": "' not in line:
            yield line
            return
        blobs: list[tuple[Path, str]] = []
        record["step"] = _without_blobs(record["step"], [], blobs)
        links = []
        for path, data in blobs:
            digest = sha256_hex(data.encode(errors="backslashreplace"))
            links.append([path, digest])
            if digest not in self._stored:
                self._stored.add(digest)
                yield json.dumps({"blob": digest, "data": data})
        yield json.dumps(record | {"blobs": links}) if links else line


def _without_blobs(value: Json, path: Path, blobs: list[tuple[Path, str]]) -> Json:
    if isinstance(value, dict):
        return {key: _without_blobs(item, [*path, key], blobs) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_blobs(item, [*path, index], blobs) for index, item in enumerate(value)]
    if isinstance(value, str) and path[-1:] == ["data"] and len(value) >= _SMALLEST_BLOB:
        blobs.append((path, value))
        return ""
    return value


class Decoder:
    def __init__(self, header: Json) -> None:
        if not is_header(header):
            raise InputError("this is not a playground session. For captured traffic, use `playground import`.")
        if type(header.get("version")) is not int:
            raise InputError("its first line is damaged: the version must be a whole number")
        if not 1 <= header["version"] <= VERSION:
            raise InputError(
                f"it has format version {header['version']}, and this release reads up to version {VERSION}. "
                "Upgrade playground to open a newer session."
            )
        self.session = Session()
        self.blobs: dict[str, str] = {}

    def add(self, line: str) -> None:
        record, session = as_object(parse_line(line)), self.session
        if "kind" in record:
            branch = as_text(record.get("branch"))
            tip = session.branches.get(branch)
            if record.get("id") != len(session.nodes) or record.get("parent") != (tip.id if tip else None):
                raise InputError("a step before this one is missing")
            session.append(self._step(record), branch)
        elif "blob" in record:
            self.blobs[as_text(record["blob"])] = as_text(record.get("data"))
        elif as_text(record.get("switch")):
            number = record.get("tip")
            if number is not None and not (type(number) is int and 0 <= number < len(session.nodes)):
                raise InputError("it points at a step that does not exist")
            session.point(record["switch"], None if number is None else session.nodes[number])
        elif "rename" in record:
            session.rename(as_text(record["rename"]), as_text(record.get("to")))
        else:
            raise InputError("it is not a step, a blob or a branch")

    def _step(self, record: JsonObject) -> Step:
        kind = _KINDS.get(as_text(record["kind"]))
        if kind is None:
            raise InputError(f"{record['kind']!r} is not a kind of step")
        for link in as_list(record.get("blobs")):
            try:
                (*keys, last), digest = link
                holder = record["step"]
                for key in keys:
                    holder = holder[key]
                holder[last] = self.blobs[digest]
            except LookupError, TypeError, ValueError:
                raise InputError("it refers to media that is not in the file") from None
        step: Step = decode(kind, record.get("step"))
        if isinstance(step, Shorten) and step.reply:
            return replace(step, reply=_read(step.reply))
        return _read(step) if isinstance(step, Reply) else step


def _read(reply: Reply) -> Reply:
    if reply.api not in APIS:
        raise InputError(f"{reply.api!r} is not an API")
    return with_reading(reply)
