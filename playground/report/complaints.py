"""What the emulator has to say about a request, in words."""

from collections.abc import Iterator

from playground.core.wording import clip
from playground.emulator.emulator import Complaint, Gravity
from playground.report.findings import finding_items
from playground.report.lines import Line, line

_OPENINGS = {
    Gravity.REFUSED: ("Refused: ", "error"),
    Gravity.LET_THROUGH: ("Gemini would refuse this request, and a strict replay would too: ", "warn"),
    Gravity.WARNING: ("! warning ", "warn"),
}
_MOST_FINDINGS = 5


def complaint_items(complaint: Complaint) -> Iterator[Line]:
    if not (complaint.gravity is Gravity.WARNING and complaint.findings):
        yield line(_OPENINGS[complaint.gravity], clip(complaint.message, 700))
    for finding in complaint.findings[:_MOST_FINDINGS]:
        yield from finding_items(complaint.case, finding)
