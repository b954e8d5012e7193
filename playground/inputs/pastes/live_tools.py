"""Telling which of a program's tools go to the Live API, where built-in tools may be combined with functions."""

import re
from typing import Any

from playground.doctor.evidence import SENDS
from playground.doctor.program import options_of, within
from playground.doctor.shown_values import Fields, Items
from playground.doctor.source.agents import is_live_model
from playground.doctor.source.tracing import given_to

_OPENS_SESSION = re.compile(r"(?:\blive\.connect|LiveConnectConfig(?:Dict)?|LiveClientSetup)$")
_BUILDS_REQUEST = re.compile(rf"{SENDS.pattern}|(?:GenerateContentConfig|Agent)$")


class LiveTools:
    """In a program that opens a Live session, tools go to that session unless they reach another kind of request."""

    def __init__(self, objects: list[Fields]) -> None:
        self._has_session = any(map(_opens_session, objects))
        requests = Items(members=filter(_is_other_request, objects) if self._has_session else ())
        self._other_request_ids = {*map(id, within(requests))}

    def __contains__(self, tools: Any) -> bool:
        return self._has_session and self._other_request_ids.isdisjoint(map(id, options_of(tools)))


def _opens_session(value: Fields) -> bool:
    setup = value.get("setup")
    is_setup_message = not value.callee and isinstance(setup, Fields) and "model" in setup
    return is_setup_message or bool(_OPENS_SESSION.search(value.callee)) or _has_live_model(value)


def _is_other_request(value: Fields) -> bool:
    is_request = bool(_BUILDS_REQUEST.search(value.callee)) or (not value.callee and "contents" in value)
    return is_request and not _has_live_model(value)


def _has_live_model(value: Fields) -> bool:
    model = given_to(value).get("model")
    return value.callee.endswith("Agent") and isinstance(model, str) and is_live_model(model)
