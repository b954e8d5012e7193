"""What `--otlp URL` does at the end of a command."""

from playground.cli.output import notice
from playground.core.session import Node
from playground.core.values import compact
from playground.errors import InputError
from playground.host.secrets import public_url
lazy from playground.export.otlp import post_trace
lazy from playground.export.trace import trace


def send_trace(url: str | None, nodes: list[Node]) -> None:
    """A collector that is down must not make the command itself fail."""
    if url:
        try:
            post_trace(url, compact(trace(nodes)))
        except InputError as error:
            notice(f"The trace was not delivered: {error}", "warn")
        else:
            notice(f"Sent the trace to {public_url(url)}")
