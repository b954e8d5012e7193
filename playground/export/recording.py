"""The session file beside an exported test."""

from playground.core.session import Session
from playground.store.format import Encoder, header_line


def encode_recording(session: Session) -> list[str]:
    """Return the file's lines. Its title marks it as an output that a later export may replace."""
    encoder = Encoder()
    lines = (line for change in session.changes for line in encoder.lines(change))
    return [header_line("A recording for a test", ""), *lines]
