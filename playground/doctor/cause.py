"""A cause is one record: its id, what it means, the server's words for it, and the check that finds and repairs it."""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from playground.core.kinds import Severity
from playground.core.values import JsonObject
from playground.dialects.view import Spot
from playground.doctor.case import Case
from playground.doctor.clients import Client
from playground.doctor.refusals import Refusal

ERROR, WARNING, HINT, SUSPECT = Severity

type Repair = Callable[[JsonObject], JsonObject]


class FindingCode(Enum):
    """The case of its cause that a finding is, where other code treats that case differently. It is never stored."""

    UNKNOWN_KEYWORD = auto()
    TRUNCATED_SIGNATURE = auto()
    NO_DESCRIPTION = auto()
    UNDECLARED_NAME = auto()
    ENDS_ON_MODEL_TURN = auto()
    RESULT_WITHOUT_CALL = auto()
    QUOTED_ERROR = auto()  # the evidence is an error message in the input


class Finding(NamedTuple):
    severity: Severity
    where: str  # a JSON Pointer, under /request or /response
    message: str
    fix: str = ""  # a check may leave it to its cause
    repair: Repair | None = None
    cause: str = ""  # a check leaves it out, and `Cause.find` fills it in
    line: int = 0  # counted from 1, where the input was text or code
    reason: str = ""  # which kind of `request-failed` it is
    file: str = ""  # where several were read
    tool: str = ""  # the declaration at fault
    client: Client | None = None  # where the input shows it
    routes: tuple[str, ...] = ()  # those that a finding of `check` affects
    refusal: Refusal | None = None  # what the server answers, if it is certain to refuse the request for this
    code: FindingCode | None = None
    function_names: tuple[str, ...] = ()  # of the declarations that a `vague-declaration` finding is about

    def refused(self, refusal: Refusal | None, when: object = True) -> Finding:
        """The same finding, with the server's answer to it. Only an error is ever refused."""
        return self._replace(refusal=refusal) if when and self.severity is ERROR else self

    def as_json(self) -> JsonObject:
        always = {
            "cause": self.cause,
            "severity": self.severity,
            "where": self.where,
            "message": self.message,
            "fix": self.fix,
        }
        client = self.client and {"name": self.client.known.name, "version": self.client.version or None}
        sometimes: JsonObject = {"line": self.line, "reason": self.reason, "file": self.file, "tool": self.tool}
        sometimes |= {"client": client, "routes": list(self.routes)}
        return always | {key: value for key, value in sometimes.items() if value}


type Check = Callable[[Case], Iterable[Finding]]


class Cause(NamedTuple):
    id: str
    summary: str
    fix: str
    check: Check
    server_says: tuple[str, ...]  # fragments of the server's error, whose wording drifts, as `phrases` matches them
    server_may_say: tuple[str, ...]  # the same, for errors that more often mean another cause
    explains: tuple[str, ...]  # a warning about this cause outranks errors about these, which are only its effects
    draws_400: bool  # whether the server may refuse a request for it
    reads_history: bool  # if not, and there is no reply, the rest of the request decides what it finds

    def find(self, case: Case) -> list[Finding]:
        return [finding._replace(cause=self.id, fix=finding.fix or self.fix) for finding in self.check(case)]


def cause(
    id: str,
    summary: str,
    fix: str,
    says: tuple[str, ...] = (),
    may_say: tuple[str, ...] = (),
    explains: tuple[str, ...] = (),
    draws_400: bool = True,
    reads_history: bool = True,
) -> Callable[[Check], Cause]:
    return lambda check: Cause(id, summary, fix, check, says, may_say, explains, draws_400, reads_history)


def at(spot: Spot) -> str:
    return f"/request{spot.where}"
