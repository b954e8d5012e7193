"""What the doctor is given to judge. `playground.inputs` reads it from whatever the user has."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from playground.apis import DEFAULT_API
from playground.core.values import Json, JsonObject
from playground.doctor.case import Case
from playground.doctor.clients import Client
from playground.doctor.program import Program
from playground.doctor.shown_values import Fields, Items, Unknown

LINES_PER_FILE = 100_000_000
WHOLE_FILE = -1  # in place of a line
SENDS = re.compile(
    r"(?:generate_?[cC]ontent(?:_?[sS]tream|_async)?|chats\.create|[gG]enerativeModel|start_?[cC]hat|send_?[mM]essage\w*)$"
)


class Given(NamedTuple):
    """What the user has said about their input."""

    model: str = ""
    vertex: bool = False
    expected: str = ""  # the function that should have fired


@dataclass
class ShownRequest:
    """A request, or the part of one that a config holds."""

    line: int
    body: Fields
    is_sent: bool = False  # it is a call of the SDK, or a body, and not a config on its own
    shows_tools: bool = False  # whatever tools it has, the text shows them all
    shows_config: bool = True
    model: str = ""
    callables: list[Unknown] = field(default_factory=list)  # tools that are given by a name
    calls_by_itself: bool = False  # the Python SDK runs the functions
    tools_beside_config: int = 0  # their line
    callee: str = ""
    is_live: bool = False  # it configures a session of the Live API


@dataclass
class Pieces:
    """The values of a text that have to do with function calling."""

    requests: list[ShownRequest] = field(default_factory=list)
    tool_lists: list[Items] = field(default_factory=list)  # those that no request holds
    live_tool_lists: list[Items] = field(default_factory=list)  # those of `tool_lists` that go to the Live API
    schemas: list[Fields] = field(default_factory=list)
    histories: list[Items] = field(default_factory=list)
    turns: list[Fields] = field(default_factory=list)
    parts: list[Fields] = field(default_factory=list)
    responses: list[Fields] = field(default_factory=list)
    chat_replies: list[Fields] = field(default_factory=list)  # of chat completions, whole or in chunks
    interaction_events: list[Fields] = field(default_factory=list)
    frames: list[Fields] = field(default_factory=list)  # of the Live API


class Fragment(NamedTuple):
    """An exchange, as far as the text shows it."""

    body: JsonObject
    response: Fields | None = None
    model: str = ""
    shows_tools: bool = False
    only: tuple[str, ...] = ()  # the causes that it can show, if not all
    is_bare_schema: bool = False
    is_certain: bool = True  # what source builds may never be sent
    api: str = DEFAULT_API
    events: list[Json] | None = None  # in place of the response
    excluded_causes: tuple[str, ...] = ()  # those that do not apply to the API that it goes to


class Unread(NamedTuple):
    """What was left unread, and why."""

    message: str
    line: int = 0


class Clues(NamedTuple):
    """What a text holds, if it is less tidy than a whole request. Its source and its log keep their line numbers."""

    text: str
    source_lines: set[int]
    program: Program
    log: str  # all that is not source
    printed: Pieces  # in the log
    written: Pieces  # in the source
    fragments: list[Fragment]
    given: Given
    named_model: str  # somewhere in the text
    unread: list[Unread]
    is_live: bool
    has_lines: bool = True  # if not, the user's text was converted, and has other lines


class CellLocation(NamedTuple):
    pointer: str  # a JSON Pointer to a line of a cell's source, or to one of its outputs
    file_line: int  # in the notebook's JSON


class ProjectFile(NamedTuple):
    clues: Clues
    name: str
    modules: list[str]  # the lines of the first come after `LINES_PER_FILE`, and so on
    ignored: dict[str, set[int]]  # for each of these, the lines that a comment says to ignore
    key_line: int = 0
    cell_locations: Sequence[CellLocation] = ()  # of each line of a notebook's code
    stored_errors: Sequence[tuple[CellLocation, Clues]] = ()  # in a notebook's outputs


@dataclass
class Evidence:
    cases: list[Case] = field(default_factory=list)  # the latest exchange of each conversation, the current one first
    clues: Clues | None = None  # in place of cases
    modules: Sequence[str] = ()  # the files that the source in `clues` imports, as in `ProjectFile`
    files: Iterable[ProjectFile] | None = None  # in place of both. They are read while they are iterated
    file_count: int = 0
    is_directory: bool = False
    is_source_file: bool = False  # the file's suffix is that of a language that is parsed
    unchecked_reason: str = ""  # why there is nothing to check, unless a known error or fault is found
    shown_body: Fields | None = None  # the request within a curl command, for the lines of its findings
    skipped: list[tuple[str, str]] = field(default_factory=list)  # each omitted part's file, if any, and its fault
    client: Client | None = None  # by the headers of the cases
    key_line: int = 0  # where the text held an API key
    notices: list[str] = field(default_factory=list)
