"""A reply in terms that both APIs share. It is worked out from the wire JSON and never stored."""

from typing import NamedTuple

from msgspec import Struct, field

from playground.core.values import Json, JsonObject


class Call(NamedTuple):
    name: str
    args: Json
    id: str | None = None  # shown as missing, never invented
    signature: str = ""
    whole: bool = True


class Piece(NamedTuple):
    """One part of a reply."""

    kind: str  # text, thought, call, server, media or unknown
    where: str  # a JSON Pointer into the response
    text: str = ""
    signature: str = ""
    call: Call | None = None
    name_where: str = ""


class Usage(NamedTuple):
    prompt: int = 0
    output: int = 0
    thoughts: int = 0
    cached: int = 0
    total: int = 0


class ApiError(NamedTuple):
    code: int
    status: str
    message: str
    retry_delay: float | None = None
    daily_quota: bool = False


class Reading(Struct, frozen=True):
    body: Json = None  # the whole response, its stream joined
    items: tuple[JsonObject, ...] = ()  # what goes back in the history
    pieces: tuple[Piece, ...] = ()
    finish: str = ""
    finish_where: str = ""
    finish_message: str = ""
    prompt_blocked: bool = False
    content_where: str = ""
    usage: Usage = field(default_factory=Usage)
    model: str = ""
    response_id: str = ""
    sources: tuple[str, ...] = ()
    error: ApiError | None = None
    incomplete: bool = False

    @property
    def calls(self) -> list[Call]:
        return [piece.call for piece in self.pieces if piece.call]

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces if piece.kind == "text")
