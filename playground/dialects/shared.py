"""What the dialects have in common."""

import re

from playground.core.reading import ApiError
from playground.core.schema import camel, schema_of
from playground.core.steps import Media
from playground.core.values import Json, JsonObject, as_count, as_list, as_object, as_text, compact
from playground.dialects.sse import read_events
from playground.dialects.view import Setup, Spot

FOREIGN_FIELDS = (
    "messages",
    "tool_choice",
    "functions",
    "function_call",
    "parallel_tool_calls",
    "max_tokens",
    "max_completion_tokens",
    "system",
)
FOREIGN_DECLARATION_FIELDS = ("strict", "input_schema", "inputSchema", "function", "cache_control")
# Inside a stream, which has begun under HTTP 200, such a word is the only status that an error has.
_NAMED_CODES = {
    **dict.fromkeys(("invalid_request", "parameter_unknown", "failed_precondition", "invalid_argument"), 400),
    **dict.fromkeys(("rate_limit_exceeded", "too_many_requests", "quota_exceeded", "resource_exhausted"), 429),
    **dict.fromkeys(("authentication", "unauthenticated"), 401),
    **dict.fromkeys(("not_found", "model_not_found"), 404),
    **dict.fromkeys(("service_unavailable", "unavailable"), 503),
    "payment_required": 402,
    "permission_denied": 403,
    "api_error": 500,
    "deadline_exceeded": 504,
}
_STATUSES = {
    **dict.fromkeys((400, 413), "INVALID_ARGUMENT"),
    **dict.fromkeys((402, 429), "RESOURCE_EXHAUSTED"),
    **dict.fromkeys((502, 503), "UNAVAILABLE"),
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    499: "CANCELLED",
    504: "DEADLINE_EXCEEDED",
}


def differs(old: Setup | None, new: Setup, *aspects: str) -> bool:
    return old is None or any(getattr(old, aspect) != getattr(new, aspect) for aspect in aspects)


def declaration_of(spot: Spot) -> JsonObject:
    """A declaration with its own keys in camelCase. Its schema stays as written."""
    return {camel(key): member.value for key, member in spot.members()}


def as_function(declaration: JsonObject) -> JsonObject:
    """A declaration for an API that takes JSON Schema under `parameters`."""
    described = {key: declaration[key] for key in ("name", "description") if key in declaration}
    return described | {"parameters": schema_of(declaration)}


def from_function(spot: Spot, dropped: str) -> JsonObject:
    """The reverse of `as_function`, without one key that only that API has."""
    renamed = {"parameters": "parametersJsonSchema"}
    return {renamed.get(key, key): value for key, value in declaration_of(spot).items() if key != dropped}


def describe_media(mime_type: Json, data: Json) -> str:
    return str(Media(as_text(mime_type), as_text(data)))


def read_error(body: Json, status: int) -> ApiError | None:
    if isinstance(body, str) and "data:" in body:  # even under a 400, a stream's error may come as an event
        body = next((event for event in read_events(body)[0] if "error" in as_object(event)), body)
    if isinstance(body, list) and body:  # Interactions wraps some errors in a list
        body = body[0]
    found = as_object(body).get("error")
    if not found and status < 300:
        return None
    error = as_object(found)
    details = [as_object(detail) for detail in as_list(error.get("details"))]
    message = as_text(error.get("message")) or as_text(found) or as_text(body) or compact(body or "no message")
    message = as_text(as_object(error.get("metadata")).get("raw")) or message  # where OpenRouter keeps Google's words
    delays = [re.fullmatch(r"(\d{1,9}(?:\.\d+)?)s", as_text(detail.get("retryDelay"))) for detail in details]
    quotas = [as_object(each).get("quotaId") for detail in details for each in as_list(detail.get("violations"))]
    code = error.get("code")
    if isinstance(code, str) and re.fullmatch(r"[0-9]{3}", code):
        code = int(code)
    named = _NAMED_CODES.get(as_text(code).lower()) or _NAMED_CODES.get(as_text(error.get("status")).lower(), 0)
    return ApiError(
        code=status if status >= 300 else as_count(code) or named,
        status=as_text(error.get("status")) or as_text(code),
        message=message,
        retry_delay=next((float(delay[1]) for delay in delays if delay), None),
        daily_quota=any("perday" in as_text(quota).lower() for quota in quotas) or code == "quota_exceeded",
    )


def error_body(code: int, message: str, retry_delay: int | None = None) -> JsonObject:
    error = {"code": code, "message": message, "status": _STATUSES.get(code, "INTERNAL")}
    if retry_delay is not None:
        error["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{retry_delay}s"}]
    return {"error": error}


def text_chunks(text: str) -> list[str]:
    """A text as a stream brings it: its first word or so, and then the rest in a few pieces."""
    first = text.find(" ", 3) if " " in text[3:40] else 40
    step = max(len(text) // 20, 120)
    return [text[:first], *(text[start : start + step] for start in range(first, len(text), step))]
