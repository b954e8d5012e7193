"""Saying what a text does not show, and what of it was left unread."""

from playground.doctor.cause import HINT, Finding
from playground.doctor.evidence import Clues

_READ_THE_REST = "If the fault may be there, give the doctor that part on its own, and whole."


def unread(clues: Clues) -> list[Finding]:
    return [
        Finding(HINT, "", message, _READ_THE_REST, cause="not-checked", line=line) for message, line in clues.unread
    ]


def not_shown(findings: list[Finding], clues: Clues, may_be_gemini: bool) -> str:
    printed, written = clues.printed, clues.written
    bodies = [each.body for each in (*printed.requests, *written.requests)]
    loose_tools = printed.tool_lists or written.tool_lists or printed.schemas
    shown = {
        "the tools": any(body.get("tools") for body in bodies) or loose_tools,
        "the settings": bodies,
        "the history": printed.histories or any(body.get("contents") for body in bodies),
        "the model's reply": printed.responses or printed.chat_replies or printed.interaction_events or printed.frames,
    }
    missing = [what for what, is_shown in shown.items() if not is_shown]
    if not may_be_gemini:
        return "This text is not about Gemini, so there is nothing to diagnose."
    if not findings and len(missing) == len(shown) and not (printed.turns or printed.parts or written.turns):
        return "There is nothing to diagnose here: no known error, request, response, declaration or tool loop."
    listed = " or ".join(filter(None, [", ".join(missing[:-1]), *missing[-1:]]))
    return "Only what the text shows was checked." + (f" It does not show {listed}." if listed else "")
