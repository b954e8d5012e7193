"""The APIs behind one interface. Each has a folder here, whose `DIALECT` says all that is particular to it."""

import importlib
from copy import replace
from functools import cache

from playground.apis import APIS, DEFAULT_API
from playground.core.endings import FINISH_REASONS
from playground.core.steps import Reply
from playground.core.values import JsonObject
from playground.dialects.dialect import Dialect
from playground.dialects.shared import read_error


@cache
def dialect_of(api: str) -> Dialect:
    dialect: Dialect = importlib.import_module(f"{__name__}.{api}").DIALECT
    return dialect


def api_of(body: JsonObject) -> str:
    """The API that a request body belongs to, told by the key of its history."""
    return next((api for api in (DEFAULT_API, *APIS) if dialect_of(api).history_key in body), DEFAULT_API)


def with_reading(reply: Reply) -> Reply:
    """The reply with its wire JSON interpreted. Every reply passes through here before it is used."""
    dialect, body, is_cut_off = dialect_of(reply.api), reply.body, False
    if reply.events is not None:
        joiner = dialect.joiner()
        for event in reply.events:
            joiner.add(event)
        body, is_cut_off = joiner.body, not joiner.complete
    reading = dialect.read(body)
    error = read_error(body or reply.unparsed[:20_000], reply.status)
    if error and error.status.upper() in FINISH_REASONS:  # a filter or a bad call, which is no fault of the request
        reading = replace(reading, finish=error.status.upper(), finish_message=error.message)
        return replace(reply, reading=reading)
    has_half_a_call = reading.finish != "MAX_TOKENS" and not all(call.whole for call in reading.calls)
    if is_cut_off or has_half_a_call or reply.unparsed or reply.fault or error:
        reading = replace(reading, error=error, incomplete=True)
    return replace(reply, reading=reading)
