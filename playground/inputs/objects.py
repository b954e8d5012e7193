"""What a Python program has in hand, for the doctor: an exception, an SDK object or a dict."""

import json
import traceback
from contextlib import suppress
from typing import Any

from playground.apis import DEFAULT_API
from playground.core.models import DEFAULT_MODEL
from playground.core.steps import Reply
from playground.core.values import Json, JsonObject, as_count, as_object, parse_json
from playground.dialects import with_reading
from playground.dialects.requests import Request
from playground.doctor.case import Case
from playground.errors import InputError
from playground.host.secrets import scrub
from playground.inputs.conversations import Exchange
from playground.inputs.exchanges import import_text
lazy from playground.worker.adapters.genai import from_callable

_CLIENT_SIDE = {"sdk_http_response", "parsed", "http_options"}
_ANY_PROMPT = "(The prompt is not known.)"


def text_of(subject: Any) -> str:
    if isinstance(subject, BaseException):
        return "".join(traceback.format_exception(subject))
    if isinstance(subject, dict | list | tuple) or hasattr(subject, "model_dump"):
        return _as_json_text(subject)
    raise InputError(
        f"A {type(subject).__name__} cannot be diagnosed. Give an exception, an SDK object, a dict, text or a Path."
    )


def case_in(subject: Any, text: str, model: str) -> Case | None:
    """Build a case from an SDK's error, a reply or a config. Returns None for anything else."""
    if isinstance(subject, BaseException):
        return _from_exception(subject, model)
    return _from_value(parse_json(scrub(text)), model)


def _from_value(value: Json, model: str) -> Case | None:
    fields = as_object(value)
    is_reply = "request" not in fields and fields.keys() & {"error", "candidates", "promptFeedback", "steps"}
    if is_reply and not any("automatic" in key and fields[key] for key in fields):
        return _reply_alone(fields, as_count(as_object(fields.get("error")).get("code")) or 200, model)
    if config := _as_config(value):
        return _case_of({"contents": _ANY_PROMPT, "config": config}, model)
    return None


def _case_of(document: JsonObject, model: str) -> Case:
    exchange = import_text(json.dumps(document), model)[0]
    assert isinstance(exchange, Exchange)
    return Case(*exchange)


def _as_config(value: Json) -> JsonObject | None:
    """A config, a tool or a declaration, as the config of a request."""
    keys = as_object(value).keys()
    if keys & {"contents", "input", "messages", "request", "history", "log", "exchanges", "frames"}:
        return None
    if "name" in keys:
        return {"tools": [{"functionDeclarations": [value]}]}
    if keys & {"functionDeclarations", "function_declarations"}:
        return {"tools": [value]}
    return dict(value) if keys & {"tools", "toolConfig", "tool_config"} else None


def _as_json_text(subject: Any) -> str:
    def dumped(value: Any) -> Json:
        if not hasattr(value, "model_dump"):
            raise TypeError(f"a {type(value).__name__} has no JSON form")
        return value.model_dump(mode="json", by_alias=True, exclude_none=True, exclude=_CLIENT_SIDE, fallback=declared)

    def declared(function: Any) -> Json:
        return {"functionDeclarations": [tool.declaration for tool in from_callable(function).tools]}

    try:
        return json.dumps(subject, default=dumped)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(f"This cannot be read as JSON: {error}.") from None


def _from_exception(error: BaseException, model: str) -> Case | None:
    """A framework wraps the SDK's error, which holds the server's reply and often the request that drew it."""
    chain: list[Any] = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    for each in chain:
        status = as_count(getattr(each, "code", None)) or as_count(getattr(each, "status_code", None))
        body = getattr(each, "details", None) or getattr(each, "body", None)
        if 400 <= status < 600 and isinstance(body, dict | list):
            body = body if "error" in body or isinstance(body, list) else {"error": body}
            body = parse_json(scrub(json.dumps(body, default=str)))
            with suppress(AttributeError, InputError, RuntimeError, ValueError):
                url, request = str(each.response.request.url), json.loads(each.response.request.content)
                exchange = {"url": url, "request": request, "status": status, "response": body}
                return _case_of(exchange, model)
            return _reply_alone(body, status, model)
    return None


def _reply_alone(body: Json, status: int, model: str) -> Case:
    reply = with_reading(Reply(DEFAULT_API, status=status, body=body))
    return Case(Request(DEFAULT_API, model or reply.reading.model or DEFAULT_MODEL, {}), reply, has_request=False)
