"""What a drill is made of, and what comes of one."""

from collections.abc import Callable, Mapping, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from playground.core.kinds import Severity
from playground.core.reading import Call
from playground.core.values import JsonObject
from playground.dialects.requests import Request
from playground.drill.shapes import Shape

ANSWER = "The drill is over, and this is its answer."
MOST_ROUNDS = 60  # above the caps that most frameworks have by default

type Named = Sequence[Call]  # the calls that the user has allowed
type Need = Callable[[Request, Named], str]  # why a drill cannot apply to this request, if it cannot


class Move(NamedTuple):
    """One reply, in terms that every route shares."""

    calls: Callable[[Named], Sequence[Call]] | None = None
    text: str = ""
    thought: str = ""
    finish: str = "STOP"
    status: int = 200
    shapes: Mapping[str, Shape] = {}  # by API
    is_fault: bool = False


class Topic(StrEnum):
    """What a fix is about. A framework may have words of its own for each."""

    HISTORY = auto()  # sending the model's turn back with its signature
    PARTS = auto()  # sending it back with its text, ids and order
    RESULTS = auto()  # the position, count and ids of results
    CALLS = auto()  # finding every call in a reply
    LOST_RESULT = auto()
    BAD_CALL = auto()
    UNKNOWN_TOOL = auto()
    NO_ANSWER = auto()
    RETRY = auto()
    CAP = auto()  # the loop has none
    CAP_REACHED = auto()  # the user is not told of it
    OTHER = auto()


class Drill(NamedTuple):
    name: str
    reply: str  # what is sent, as a sentence
    moves: tuple[Move, ...]  # a plain answer follows them
    sound: str  # what a sound program does next
    fix: str
    source: str  # where the shape of the reply is from
    needs: tuple[Need, ...] = ()
    topic: Topic = Topic.HISTORY
    cause: str = ""  # the doctor's id for the fault in its reply, if it has one
    is_endless: bool = False  # its last move is made again and again

    @property
    def is_valid(self) -> bool:
        return not (self.is_endless or any(move.is_fault for move in self.moves))

    @property
    def tests_answer(self) -> bool:
        """Whether the subject of the drill is the final answer, which only the program's output can show."""
        return self.is_valid and self.moves[-1].calls is None

    def why_not(self, request: Request, named: Named) -> str:
        return next(filter(None, (need(request, named) for need in self.needs)), "")


class Grade(StrEnum):
    """The worst first."""

    FAILED = auto()
    WARNING = auto()
    INCONCLUSIVE = auto()  # the drill ran, but its outcome was not observed
    PASSED = auto()
    SKIPPED = auto()


class Verdict(NamedTuple):
    drill: Drill
    grade: Grade
    message: str
    cause: str = ""
    fix: str = ""
    output: str | None = None  # the program's, redacted and truncated. None if it was not captured
    excerpt: tuple[str, ...] = ()  # the lines of the output that the result rests on

    def as_json(self) -> JsonObject:
        details = {"cause": self.cause or None, "message": self.message, "fix": self.fix, "output": self.output}
        return {"name": self.drill.name, "result": self.grade} | details


class RunNote(NamedTuple):
    """A finding about the program that does not depend on any drill's response."""

    severity: Severity  # ERROR if Gemini rejects the request
    cause: str
    message: str
    fix: str

    def as_json(self) -> JsonObject:
        return self._asdict() | {"cause": self.cause or None}
