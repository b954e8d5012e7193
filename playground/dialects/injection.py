"""Replies made up by the user. Their calls carry the documented placeholder signature."""

import secrets

from playground.core.kinds import Origin, Service
from playground.core.reading import Call
from playground.core.signatures import PLACEHOLDER
from playground.core.steps import Reply
from playground.core.values import Json, JsonObject, as_text
from playground.dialects import dialect_of, with_reading
from playground.dialects.dialect import Draft
from playground.dialects.shared import error_body
from playground.errors import InputError

_FINISHES = {
    "malformed call": "MALFORMED_FUNCTION_CALL",
    "empty reply": "STOP",
    "output limit": "MAX_TOKENS",
    "safety block": "SAFETY",
}
_ERRORS = {"429 rate limit": 429, "500 server error": 500, "503 overloaded": 503}
FAILURES = (*_FINISHES, *_ERRORS)


def parse_calls(value: Json) -> tuple[Call, ...]:
    calls = []
    for item in value if isinstance(value, list) else [value]:
        if not isinstance(item, dict) or not as_text(item.get("name")) or set(item) - {"id", "name", "args"}:
            raise InputError('each call is {"name": ..., "args": {...}}, with an "id" if you want your own')
        if not isinstance(item.get("args", {}), dict):
            raise InputError(f"the args of {item['name']} must be an object")
        calls.append(Call(item["name"], item.get("args", {}), as_text(item.get("id")) or secrets.token_hex(4)))
    if not calls:
        raise InputError("give at least one call")
    return tuple(calls)


def injected_reply(api: str, backend: Service, text: str = "", calls: tuple[Call, ...] = ()) -> Reply:
    body = dialect_of(api).compose(Draft(text, calls, PLACEHOLDER))
    return with_reading(Reply(api, backend, Origin.INJECTED, body=body))


def injected_failure(api: str, backend: Service, failure: str) -> Reply:
    status = _ERRORS.get(failure, 200)
    if failure in _ERRORS:
        body = error_body(status, "Injected by playground.", 5 if status == 429 else None)
    else:
        body = dialect_of(api).compose(Draft(finish=_FINISHES[failure]))
    return with_reading(Reply(api, backend, Origin.INJECTED, status, body))


def edited_reply(reply: Reply, body: JsonObject) -> Reply:
    status = (reply.status or 500) if "error" in body else 200
    return with_reading(Reply(reply.api, reply.backend, Origin.EDITED, status, body))
