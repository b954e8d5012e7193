"""Redacting whole steps, for a secret that a search of their text would miss once it is split or reformatted."""

from copy import replace

from playground.core.steps import Reply, Step
from playground.host.secrets import redact_json


def join_stream_with_secret(step: Step) -> Step:
    """Return a streamed reply as one body if it has a secret, which may span two events. Other steps are unchanged."""
    if isinstance(step, Reply) and step.events and redact_json(step.reading.body) is not step.reading.body:
        return replace(step, events=None, body=step.reading.body)
    return step
