"""A defect that a drill observed in a program."""

from typing import NamedTuple

from playground.drill.records import Drill, Topic

# The doctor's cause for any missing result. Its `call-made-not-run` would claim what no request shows.
COUNT_CAUSE = "response-count-mismatch"


class Fault(NamedTuple):
    code: str  # equal for the same defect in different drills
    message: str
    cause: str = ""  # the doctor's id
    is_failure: bool = False  # it fails a drill whose responses are valid
    is_rejected: bool = False  # Gemini rejects the request, which fails any drill
    fix: str = ""  # overrides the drill's
    topic: Topic | None = None  # overrides the drill's
    is_from_doctor: bool = False  # as opposed to a check that knows the drill's response

    def fails(self, drill: Drill) -> bool:
        return self.is_rejected or (self.is_failure and drill.is_valid)
