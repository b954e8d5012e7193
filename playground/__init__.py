"""A debugger for Gemini function calling. The names in `__all__` are public and stable, and every module is internal.

They are imported when first used, so that importing this package costs next to nothing.
"""

lazy from playground.api.entry_points import open, start
lazy from playground.api.findings import Finding, Findings, diagnose
lazy from playground.api.session import Call, Session
lazy from playground.errors import InputError, OutOfTurnError, PlaygroundError

__all__ = [
    "Call",
    "Finding",
    "Findings",
    "InputError",
    "OutOfTurnError",
    "PlaygroundError",
    "Session",
    "diagnose",
    "open",
    "start",
]
