"""What a dialect must provide. `tests/dialects/test_conformance.py` holds every dialect to it."""

from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, Protocol

from playground.core.reading import Call, Reading, Usage
from playground.core.steps import Prompt, Result
from playground.core.values import Json, JsonObject
from playground.dialects.view import RequestView, Setup


class Joiner(Protocol):
    """Joins a stream's events into the body that an unstreamed request would have got."""

    def add(self, event: Json) -> None: ...

    @property
    def body(self) -> JsonObject: ...

    @property
    def complete(self) -> bool: ...


class Draft(NamedTuple):
    """A reply that we make up, for the stand-in or an injection. `finish` is a generateContent finish reason."""

    text: str = ""
    calls: tuple[Call, ...] = ()
    signature: str = ""
    thought: str = ""
    finish: str = "STOP"
    model: str = ""
    response_id: str = ""
    continuation_token: str = ""  # with the finish reason CONTINUATION


class Style(NamedTuple):
    """What else decides how the real server would write a reply."""

    vertex: bool
    is_gemini_3: bool  # or later
    created: datetime
    usage: Usage
    is_gemini_4: bool = False  # or later


class Emulation(NamedTuple):
    """Writing replies as the real server does, with all that a client may rely on. `compose` writes the least."""

    reply: Callable[[Draft, Style], JsonObject]
    events: Callable[[JsonObject, Style, JsonObject], list[Json]]  # from such a reply, and the request's body
    error: Callable[[JsonObject], Json]  # from the error as generateContent would give it


class PromptItems(Protocol):
    def __call__(self, prompt: Prompt, model: str = "") -> list[JsonObject]:
        """The model matters only for the form of media."""


class Rules(NamedTuple):
    """How the API's server judges a request, where that differs from generateContent. The doctor goes by these."""

    history_is_steps: bool = False  # no roles; each step must go back, and any of them may carry the signature
    history_is_messages: bool = False  # roles of its own, arguments as JSON text, and maybe a model that is not Gemini
    pairs_by_id: bool = False  # a result needs its call's id, and may leave out the name
    takes_any_result: bool = False  # not only an object
    takes_result_media: bool = True
    takes_json_schema: bool = False  # under `parameters`
    streams_arguments: bool = False  # on the Developer API too
    tolerates_tool_config: bool = False  # allowed names with AUTO, or built-in tools on an old model, may pass
    refused_causes: tuple[str, ...] | None = None  # the doctor's causes that it is known to refuse too, if not all


class Dialect(NamedTuple):
    title: str
    history_key: str
    signed: Callable[[str], JsonObject]  # the members that give a call this signature
    result_id_key: str
    arguments_key: str
    previous_key: str  # names a conversation that the server has stored; empty if it stores none
    rules: Rules
    fields: Mapping[str, Mapping[str, type]]  # what --set can name: each object's fields, by its camelCase path
    spelled: Callable[[str], str]  # such a path as this API writes it
    # Routes. A route gives the model and whether the reply streams, or None if the path is another API's.
    path: Callable[[str, bool, bool], str]  # from the model, whether to stream, and whether it is for Vertex
    route: Callable[[str, JsonObject], tuple[str, bool] | None]
    streams_as_array: Callable[[str], bool]  # whether this URL asks for one JSON array in place of events
    call_sdk: Callable[[Any, str, bool], Awaitable[None]] | None  # has the SDK request that path, if it has a client
    # Requests
    apply: Callable[[JsonObject, Setup | None, Setup], JsonObject]
    view: Callable[[JsonObject, str], RequestView]
    prompt_items: PromptItems
    result_part: Callable[[Call, Result], JsonObject]
    turn_items: Callable[[str, list[Json]], list[JsonObject]]  # from a role and its parts
    # Replies
    read: Callable[[Json], Reading]
    compose: Callable[[Draft], JsonObject]
    revise_call: Callable[[Json, str, JsonObject], Json]
    joiner: Callable[[], Joiner]
    split: Callable[[JsonObject], list[Json]]
    emulation: Emulation
    preamble: Callable[[JsonObject], list[Json]] = lambda body: []  # settings that open a body's history
    stream_end: str = ""  # what follows the last event
    line_end: str = "\n"  # in a stream

    def result_items(self, answers: list[tuple[Call, Result]]) -> list[JsonObject]:
        return self.turn_items("user", [self.result_part(call, result) for call, result in answers])
