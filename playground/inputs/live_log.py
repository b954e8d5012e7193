"""Writes a Live session into a branch, message by message."""

from copy import replace

from playground.core.kinds import Origin, Sender, Stream
from playground.core.live import member, setup_after
from playground.core.session import Session
from playground.core.sources import steps_to
from playground.core.steps import Close, Frame, Note, Streamed
from playground.core.values import Json, JsonObject, parse_json
from playground.core.wording import clip
from playground.dialects.capture import setup_in
from playground.dialects.live_messages import request_for, take_apart
from playground.errors import InputError, TooLargeError
from playground.host.secrets import scrub

_LONGEST_UNREAD = 200  # characters. What is not JSON may be audio in base64


class LiveLog:
    """Transcripts and media arrive many times a second, so they are gathered until something else happens."""

    def __init__(self, session: Session, branch: str) -> None:
        self._session, self.branch = session, branch
        self._setup: JsonObject = {}
        self._gathered: dict[tuple[Sender, Stream], Streamed] = {}
        self._words: dict[Stream, list[str]] = {}
        self.last_words_at: float | None = None  # of the text that is gathered, if there is any

    def add_data(self, sender: Sender, data: str | bytes, seconds: float) -> None:
        """A message as it was on the wire."""
        try:
            message = parse_json(scrub(data if isinstance(data, str) else data.decode()))
        except (InputError, UnicodeDecodeError) as error:
            if isinstance(error, TooLargeError):
                self._session.append(Note(f"A {sender} message was not recorded in full: {error}."), self.branch)
            if isinstance(data, bytes):
                return self._gather(Streamed(sender, Stream.OTHER, pieces=1, size=len(data)), seconds)
            message = clip(scrub(data), _LONGEST_UNREAD)
        return self._add(sender, message, seconds)

    def _add(self, sender: Sender, message: Json, seconds: float) -> None:
        pieces, rest = take_apart(sender, message)
        for piece in pieces:
            self._gather(piece, seconds)
        if rest == {}:
            return
        if member(rest, "sessionResumptionUpdate") is None:  # some models send it in the middle of a sentence
            self.flush()
        self._session.append(Frame(sender, rest, seconds), self.branch)
        before, self._setup = self._setup, setup_after(self._setup, rest)
        if self._setup is not before:
            state = self._session.state_of(self.branch)
            tools, said = setup_in(state, request_for(self._setup))
            settings = replace(state.settings, model=said.model, system=said.system)  # the others are a request's
            self._session.extend(steps_to(state, tools, settings, Origin.CAPTURED), self.branch)

    def _gather(self, piece: Streamed, seconds: float) -> None:
        key = (piece.sender, piece.kind)
        so_far = self._gathered.get(key) or Streamed(*key, seconds=seconds)
        self._gathered[key] = replace(so_far, pieces=so_far.pieces + 1, size=so_far.size + piece.size)
        if piece.text:
            self._words.setdefault(piece.kind, []).append(piece.text)
            self.last_words_at = seconds

    def flush(self) -> None:
        for whole in self._gathered.values():
            text = scrub("".join(self._words.get(whole.kind, ())))  # a key may have come in two pieces
            self._session.append(replace(whole, text=text), self.branch)
        self._gathered, self._words, self.last_words_at = {}, {}, None

    def close(self, close: Close) -> None:
        self.flush()
        self._session.append(replace(close, reason=scrub(close.reason)), self.branch)
