"""Background interactions, and the routes that get, cancel or delete a stored interaction."""

import re
from urllib.parse import parse_qs, unquote

from playground.core.steps import Reply
from playground.core.values import as_object
from playground.core.wording import clip
from playground.dialects import dialect_of, with_reading
from playground.dialects.requests import Request
from playground.dialects.responses import Response, json_response, response_for
from playground.dialects.shared import error_body
from playground.emulator.stored import StoredInteractions

_API = "interactions"
_ROUTE = re.compile(r"/interactions/(?P<id>[^/:]+)(?P<cancel>[/:]cancel)?$")
_PENDING_KEYS = ("id", "model", "object", "created", "updated")


def build_pending_response(reply: Reply, request: Request) -> Response | None:
    """Return the `in_progress` response to a background request, or None if `reply` is to be sent as it is."""
    if not request.view.background or request.stream or reply.status != 200 or not reply.reading.response_id:
        return None
    fields = {key: value for key, value in as_object(reply.body).items() if key in _PENDING_KEYS}
    return json_response(200, fields | {"status": "in_progress"})


def handle_interaction_route(method: str, url: str, stored: StoredInteractions) -> Response | None:
    """Return None for any other route. A stored interaction has always finished, so cancelling changes nothing."""
    path, _, query = url.partition("?")
    route = _ROUTE.search(unquote(path).rstrip("/"))
    if not route or method not in (("POST",) if route["cancel"] else ("GET", "DELETE")):
        return None
    if method == "DELETE" and stored.delete(route["id"]):
        return json_response(200, {})
    if (body := stored.get_response(route["id"])) is None:
        error = error_body(404, f"playground has no stored response for the interaction {clip(route['id'])}.")
        return json_response(404, dialect_of(_API).emulation.error(error))
    is_stream = parse_qs(query.lower()).get("stream") == ["true"]
    return response_for(with_reading(Reply(_API, body=body)), Request(_API, "", {}, is_stream), url)
