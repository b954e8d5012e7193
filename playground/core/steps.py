"""The immutable steps that a session is made of. docs/session-format.md describes them as stored."""

from copy import replace
from typing import Annotated

from msgspec import field

from playground.apis import DEFAULT_API
from playground.core.kinds import Decision, Origin, Outcome, Oversize, Sender, Service, StopReason, Stream
from playground.core.reading import Reading
from playground.core.records import DERIVED, Record
from playground.core.schema import schema_of
from playground.core.values import Json, JsonObject, as_object, as_text
from playground.core.wording import size

ADK_CONTEXT = "For context:"  # ADK shows one agent what the others did, in user turns that open with these words
AUXILIARY_AGENT = "(auxiliary)"  # the `Handover.agent` of a thread with a title, routing or summary request


class Media(Record, frozen=True):
    mime_type: str = field(name="mime_type")
    data: str = field(name="data")  # base64
    name: str = field(name="name", default="")

    def __str__(self) -> str:
        return f"{self.name} {self.mime_type} · {size(len(self.data.rstrip('=')) * 3 // 4)}".strip()


class Tool(Record, frozen=True):
    declaration: JsonObject = field(name="declaration")  # as generateContent takes it
    source: str = field(name="source", default="")  # as `Source` writes it; nothing if it was typed in or captured
    function: str = field(name="function", default="")  # its name at the source; nothing if it has no code
    enabled: bool = field(name="enabled", default=True)
    read_only: bool = field(name="read_only", default=False)
    always_approve: bool = field(name="always_approve", default=False)
    fake: JsonObject | None = field(name="fake", default=None)  # answers every call
    retries: int = field(name="retries", default=0)
    # How a program would import and call it; version 1 sessions have none.
    usage: JsonObject | None = field(name="usage", default=None)

    @property
    def name(self) -> str:
        return as_text(self.declaration.get("name"))

    @property
    def description(self) -> str:
        return as_text(self.declaration.get("description"))

    @property
    def schema(self) -> JsonObject:
        return schema_of(self.declaration)

    @property
    def key(self) -> str:
        """What its source knows it by, even after it was renamed in the app."""
        return self.function or self.name

    @property
    def bound(self) -> dict[str, str]:
        """The names and values from `--bind` that it uses, as they were typed."""
        return {name: as_text(text) for name, text in as_object(as_object(self.usage).get("bound")).items()}

    @property
    def takes_key(self) -> bool:
        """Whether it is given an idempotency key, which the model does not see."""
        return as_object(self.usage).get("takes_key") is True

    @property
    def may_retry(self) -> bool:
        return self.read_only or self.takes_key

    def declaring(self, **fields: Json) -> Tool:
        """The tool with these fields of its declaration changed."""
        return replace(self, declaration=self.declaration | fields)

    def with_code_of(self, other: Tool) -> Tool:
        # A tool of a version 1 session must not count as changed only because more is recorded today.
        is_same_old_code = self.usage is None and (self.source, self.function) == (other.source, other.function)
        return (
            self if is_same_old_code else replace(self, source=other.source, function=other.function, usage=other.usage)
        )


class Configure(Record, frozen=True, tag="configure"):
    changes: JsonObject = field(name="changes")
    origin: Origin = field(name="origin", default=Origin.EDITED)


class Declare(Record, frozen=True, tag="declare"):
    tools: tuple[Tool, ...] = field(name="tools", default=())  # added or changed
    removed: tuple[str, ...] = field(name="removed", default=())
    origin: Origin = field(name="origin", default=Origin.EDITED)


class Sync(Record, frozen=True, tag="sync"):
    """What a source held when this branch last saw it, so that its later changes can be told from the user's."""

    source: str = field(name="source")
    tools: JsonObject = field(name="tools", default_factory=dict)  # a fingerprint of each
    settings: JsonObject = field(name="settings", default_factory=dict)  # the same
    # Settings that options have fixed, whatever the source says.
    overridden: tuple[str, ...] = field(name="overridden", default=())
    certainty: int = field(name="certainty", default=0)  # as `Offer` has it


class Prompt(Record, frozen=True, tag="prompt"):
    text: str = field(name="text")
    media: tuple[Media, ...] = field(name="media", default=())
    origin: Origin = field(name="origin", default=Origin.USER)

    @property
    def is_relayed(self) -> bool:
        """A version 2 session marks ADK's text only as captured."""
        return self.origin is Origin.RELAYED or (self.origin is Origin.CAPTURED and self.text.startswith(ADK_CONTEXT))

    @property
    def is_users(self) -> bool:
        return self.origin is not Origin.LOOP and not self.is_relayed


class Reply(Record, frozen=True, tag="reply"):
    """One attempt at a request, whatever came of it."""

    api: str = field(name="api", default=DEFAULT_API)
    backend: Service = field(name="backend", default=Service.DEVELOPER)
    origin: Origin = field(name="origin", default=Origin.SERVER)
    status: int = field(name="status", default=200)
    body: Json = field(name="body", default=None)
    events: list[Json] | None = field(name="events", default=None)  # a stream's events, in place of a body
    unparsed: str = field(name="unparsed", default="")  # what arrived that was not JSON
    fault: str = field(name="fault", default="")  # timeout, dropped, unreachable, cancelled, hung-up or client
    fault_detail: str = field(name="fault_detail", default="")
    retry_after: float | None = field(name="retry_after", default=None)
    seconds: float = field(name="seconds", default=0.0)
    base_url: str = field(name="base_url", default="")  # only when it is not Google's
    path: str = field(name="path", default="")
    reading: Annotated[Reading, DERIVED] = Reading()

    @property
    def simulated(self) -> bool:
        return self.origin in (Origin.INJECTED, Origin.EDITED) or self.backend in (Service.OFFLINE, Service.REPLAY)


class Edit(Record, frozen=True, tag="edit"):
    """Other arguments to run a call with. The history keeps the model's own."""

    call: int = field(name="call")
    args: JsonObject = field(name="args")


class Approve(Record, frozen=True, tag="approve"):
    call: int = field(name="call")


class Start(Record, frozen=True, tag="start"):
    """Saved before a tool runs, so that a crash cannot make it run twice."""

    call: int = field(name="call")
    idempotency_key: str = field(name="idempotency_key", default="")


class Result(Record, frozen=True, tag="result"):
    call: int = field(name="call")
    response: JsonObject = field(name="response")
    origin: Outcome = field(name="origin", default=Outcome.RAN)
    media: tuple[Media, ...] = field(name="media", default=())
    printed: str = field(name="printed", default="")
    trace: str = field(name="trace", default="")
    seconds: float = field(name="seconds", default=0.0)
    attempts: int = field(name="attempts", default=1)
    state: JsonObject | None = field(name="state", default=None)  # what the tool wrote into its framework's state
    # If the call needs a value that `--bind` could supply: its name, and why the call could not run without it.
    missing_binding: Annotated[tuple[str, str] | None, DERIVED] = None

    @property
    def failed(self) -> bool:
        return bool(self.response.get("error"))


class Shorten(Record, frozen=True, tag="shorten"):
    """What the model gets in place of a large result, which the session keeps whole."""

    call: int = field(name="call")
    how: Oversize = field(name="how")  # with WARN, the whole result goes back after all
    limit: int = field(name="limit", default=0)  # in bytes
    response: JsonObject = field(name="response", default_factory=dict)
    prompt: str = field(name="prompt", default="")  # of the request for a summary
    # To that request. If it is of no use, the result is trimmed.
    reply: Reply | None = field(name="reply", default=None)


class Choice(Record, frozen=True, tag="choice"):
    """What to do about a stop rule that fired."""

    rule: StopReason = field(name="rule")
    why: str = field(name="why")
    choice: Decision = field(name="choice")
    answer: JsonObject | None = field(name="answer", default=None)  # the result of every call that still waits


class Pin(Record, frozen=True, tag="pin"):
    """From here on, requests build on this body: it was captured, or repaired."""

    form: str = field(name="form")  # the history format that `keep` and `items` are in
    keep: int = field(name="keep")  # how many items of the history stay
    items: list[Json] = field(name="items")
    # The body without its history, unless that is as we would build it.
    envelope: JsonObject | None = field(name="envelope", default=None)
    origin: Origin = field(name="origin", default=Origin.CAPTURED)


class Tamper(Record, frozen=True, tag="tamper"):
    """Replaces the next request only."""

    keep: int = field(name="keep")
    items: list[Json] = field(name="items")
    envelope: JsonObject = field(name="envelope")
    why: str = field(name="why")


class Note(Record, frozen=True, tag="note"):
    text: str = field(name="text")
    changes: tuple[str, ...] = field(name="changes", default=())  # word diffs


class Handover(Record, frozen=True, tag="handover"):
    """Another agent of a program goes on. A branch has a thread for each history that its agents keep."""

    agent: str = field(name="agent")
    # One that the branch has not had begins with no history, tools or settings.
    thread: int = field(name="thread", default=0)


class Command(Record, frozen=True, tag="command"):
    """Opens each conversation of one run of a program. Runs are numbered within their session."""

    run: int = field(name="run")
    words: tuple[str, ...] = field(name="words", default=())  # none, if the user started the program
    folder: str = field(name="folder", default=".")  # from the project's root
    # It read the terminal itself, so its input is not in the session.
    has_own_input: bool = field(name="has_own_input", default=False)


class Input(Record, frozen=True, tag="input"):
    """A line that was typed into a program."""

    run: int = field(name="run")
    text: str = field(name="text")
    after: int = field(name="after", default=0)  # how many replies the program had got
    question: str = field(name="question", default="")  # the last line that it had printed
    is_end: bool = field(name="is_end", default=False)  # of the input, in place of a line


class Ask(Record, frozen=True, tag="ask"):
    """A program waits for a reply. The other steps show the model's side, and this one how its own differed."""

    run: int = field(name="run")
    # As a change to the request that this step stands for.
    request: JsonObject | None = field(name="request", default=None)


class Delivery(Record, frozen=True, tag="delivery"):
    """A program has got the latest reply."""

    run: int = field(name="run")
    body: Json = field(name="body", default=None)  # what it got, if a call was edited or kept back


class Exit(Record, frozen=True, tag="exit"):
    run: int = field(name="run")
    status: int = field(name="status")


class Connect(Record, frozen=True, tag="connect"):
    """Opens a branch that records a session of the Live API."""

    path: str = field(name="path", default="")
    backend: Service = field(name="backend", default=Service.DEVELOPER)


class Frame(Record, frozen=True, tag="frame"):
    """A Live message as it was spelled, less what `Streamed` steps stand for."""

    sender: Sender = field(name="sender")
    message: Json = field(name="message")
    seconds: float = field(name="seconds", default=0.0)  # since the session began


class Streamed(Record, frozen=True, tag="streamed"):
    """Pieces of one kind from many Live messages. Text is joined, and media is only counted."""

    sender: Sender = field(name="sender")
    kind: Stream = field(name="kind")
    text: str = field(name="text", default="")
    pieces: int = field(name="pieces", default=0)
    size: int = field(name="size", default=0)  # of the media, in bytes
    seconds: float = field(name="seconds", default=0.0)  # of the first piece


class Close(Record, frozen=True, tag="close"):
    sender: Sender = field(name="sender")
    code: int = field(name="code")
    reason: str = field(name="reason", default="")
    seconds: float = field(name="seconds", default=0.0)


CallStep = Edit | Approve | Start | Result | Shorten | Choice
RunStep = Command | Input | Ask | Delivery | Exit
LiveStep = Connect | Frame | Streamed | Close
Step = Configure | Declare | Sync | Prompt | Reply | CallStep | Pin | Tamper | Note | Handover | RunStep | LiveStep
