"""The closed sets. A member's value is what session files and JSON output call it."""

from enum import StrEnum


class Mode(StrEnum):
    AUTO = "AUTO"
    ANY = "ANY"
    NONE = "NONE"
    VALIDATED = "VALIDATED"

    @property
    def takes_names(self) -> bool:
        """Whether the server accepts allowed names with this mode."""
        return self in (Mode.ANY, Mode.VALIDATED)

    @classmethod
    def read(cls, text: str) -> Mode:
        """Treat an unknown mode as the server's default."""
        return cls.__members__.get(text.upper(), cls.AUTO)


class Service(StrEnum):
    """What answers a request. Session files and JSON output call it the backend."""

    DEVELOPER = "developer"
    VERTEX = "vertex"
    LOCAL = "local"  # a model in Ollama
    OFFLINE = "offline"  # the stand-in
    REPLAY = "replay"  # a recording


class StopReason(StrEnum):
    """Why the loop stopped. CAP, REPEAT and STALL are the stop rules, and the others are ways for a request to end."""

    ANSWERED = "answered"
    CAP = "cap"
    REPEAT = "repeat"
    STALL = "stall"
    BLOCKED = "blocked"
    MAX_TOKENS = "max-tokens"
    MALFORMED_CALL = "malformed-call"
    EMPTY = "empty"
    ERROR = "error"
    CANCELLED = "cancelled"


STOP_RULES = (StopReason.CAP, StopReason.REPEAT, StopReason.STALL)


class Decision(StrEnum):
    """What the user can do when a stop rule fires."""

    WRAP_UP = "wrap-up"
    GO_ON = "go-on"
    STOP = "stop"


class Origin(StrEnum):
    """Where a step came from."""

    USER = "user"
    SERVER = "server"
    LOOP = "loop"
    EDITED = "edited"
    INJECTED = "injected"
    LOADED = "loaded"
    RELOADED = "reloaded"
    RESTORED = "restored"
    CAPTURED = "captured"
    HISTORY = "history"  # a reply that is known only from the history of a later request
    FIXED = "fixed"
    RELAYED = "relayed"  # a prompt that a framework or another agent wrote


class Outcome(StrEnum):
    """How a call got its result."""

    RAN = "ran"
    RAISED = "raised"
    EXITED = "exited"
    CRASHED = "crashed"
    TIMEOUT = "timeout"
    NOT_JSON = "not-json"
    TOO_LARGE = "too-large"
    CANCELLED = "cancelled"
    UNAVAILABLE = "unavailable"
    NEEDS_PROGRAM = "needs-program"
    INVALID = "invalid"
    FAKED = "faked"
    REJECTED = "rejected"
    EDITED = "edited"
    NOT_RUN = "not-run"
    CAPTURED = "captured"


class Oversize(StrEnum):
    """What happens to a result that is over the limit."""

    WARN = "warn"  # it goes back whole
    TRIM = "trim"
    SUMMARIZE = "summarize"


class Severity(StrEnum):
    """From the gravest down."""

    ERROR = "error"
    WARNING = "warning"
    HINT = "hint"
    SUSPECT = "suspect"  # never shown, unless the server's error points the same way and makes it an error

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Sender(StrEnum):
    """An end of a Live session."""

    CLIENT = "client"
    SERVER = "server"
    PROXY = "proxy"  # it only ever closes one


class Stream(StrEnum):
    """What a Live session sends in many small pieces."""

    HEARD = "heard"  # the transcript of the user's speech
    SAID = "said"  # the transcript of the model's
    TEXT = "text"
    THOUGHT = "thought"
    AUDIO = "audio"
    VIDEO = "video"
    OTHER = "other"  # other media, or bytes that are not JSON
