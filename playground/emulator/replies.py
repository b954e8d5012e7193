"""Giving a source's draft what a real reply has: ids, a signature, usage and chunks, by the model's family."""

import secrets
from datetime import UTC, datetime

from playground.core.kinds import Service
from playground.core.models import ALIAS_TARGETS, bare, family, is_gemini_4, tokens_in_characters
from playground.core.reading import Usage
from playground.core.steps import Reply
from playground.core.thinking import is_thinking_off
from playground.dialects import with_reading
from playground.dialects.dialect import Draft, Style
from playground.dialects.requests import Request
from playground.dialects.shared import error_body
from playground.dialects.view import RequestView
from playground.emulator.signatures import issue_signature
from playground.emulator.source import HttpFailure

_TOKENS_IN_AN_IMAGE = 258
_MESSAGES = {
    400: "Request contains an invalid argument.",
    401: "Request had invalid authentication credentials.",
    402: "Your prepayment credits are depleted.",
    403: "The caller does not have permission",
    404: "Requested entity was not found.",
    429: "You exceeded your current quota, please check your plan and billing details.",
    503: "This model is currently experiencing high demand. Please try again later.",
    504: "Deadline expired before operation could complete.",
}


def _tokens(*values: object) -> int:
    return tokens_in_characters(sum(len(str(value)) for value in values if value))


def estimated_tokens(view: RequestView) -> int:
    """A rough guess, from the length of the text."""
    media = sum(part.kind == "media" for part in view.parts)
    said = (part.text or part.payload.value for part in view.parts)
    return _tokens(view.setup.system, *view.setup.declarations, *said) + media * _TOKENS_IN_AN_IMAGE


def _generate_call_id() -> str:
    return f"call_{secrets.randbits(64)}"


def lifelike_reply(draft: Draft, request: Request, backend: Service, vertex: bool) -> Reply:
    dialect, setup = request.dialect, request.view.setup
    is_gemini_3 = family(setup.model).needs_signatures
    thinks = is_gemini_3 or not is_thinking_off(setup.model, setup.thinking)
    has_ids = (is_gemini_3 and not vertex) or dialect.rules.pairs_by_id  # 47 of 48 recorded Vertex calls have none
    is_signed = dialect.rules.history_is_steps or is_gemini_3 or (thinks and bool(draft.calls or setup.declarations))
    is_unstored = bool(dialect.previous_key) and not setup.stateful
    draft = draft._replace(
        calls=tuple(call._replace(id=call.id or (_generate_call_id() if has_ids else None)) for call in draft.calls),
        signature=issue_signature() if is_signed else "",
        thought=draft.thought if setup.thoughts else "",
        model=draft.model or ALIAS_TARGETS.get(bare(setup.model), bare(setup.model)),
        response_id="" if is_unstored else secrets.token_urlsafe(17),
    )
    prompt, thoughts = estimated_tokens(request.view), _tokens(draft.thought)
    output = _tokens(draft.text, *((call.name, call.args) for call in draft.calls))
    usage = Usage(prompt, output, thoughts, 0, prompt + output + thoughts)
    style = Style(vertex, is_gemini_3, datetime.now(UTC), usage, is_gemini_4(setup.model))
    body = dialect.emulation.reply(draft, style)
    if request.stream:
        return with_reading(Reply(request.api, backend, events=dialect.emulation.events(body, style, request.body)))
    return with_reading(Reply(request.api, backend, body=body))


def error_reply(failure: HttpFailure, request: Request, backend: Service) -> Reply:
    message = failure.message or _MESSAGES.get(failure.status, "An internal error has occurred.")
    body = error_body(failure.status, message, retry_delay=1 if failure.status == 429 else None)
    return with_reading(Reply(request.api, backend, status=failure.status, body=request.dialect.emulation.error(body)))
