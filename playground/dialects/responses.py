"""A reply as an HTTP response, in the form that a client asked for."""

import json
from typing import NamedTuple

from playground.core.steps import Reply
from playground.core.values import Json, as_object
from playground.dialects import dialect_of
from playground.dialects.requests import Request
from playground.dialects.sse import write_events


class Response(NamedTuple):
    status: int
    chunks: list[str]
    content_type: str = "application/json; charset=UTF-8"


def json_response(status: int, body: Json) -> Response:
    return Response(status, [json.dumps(body)])


def response_for(reply: Reply, request: Request, url: str) -> Response:
    body, dialect = reply.reading.body, request.dialect
    if not request.stream or reply.status >= 300:
        return json_response(reply.status, body)
    events = reply.events if reply.events is not None else dialect_of(reply.api).split(as_object(body))
    if dialect.streams_as_array(url):
        return json_response(200, events)
    chunks = [write_events([event]).replace("\n", dialect.line_end) for event in events]
    return Response(200, chunks + ([dialect.stream_end] if dialect.stream_end else []), "text/event-stream")
