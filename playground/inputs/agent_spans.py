"""What pydantic-ai's model spans lack, taken from the spans above and below them."""

from collections import defaultdict
from collections.abc import Iterator

from playground.core.values import JsonObject
from playground.inputs.spans import Span, listed

_HISTORY, _INPUT, _OUTPUT = "pydantic_ai.all_messages", "gen_ai.input.messages", "gen_ai.output.messages"
_INSTRUCTIONS = "gen_ai.system_instructions"


def completed(requests: list[Span], spans: list[Span], lacks: dict[str, None]) -> list[Span]:
    """The model spans, each with its whole history, and one more for each failed attempt of a fallback model."""
    ids = {span.id for span in requests}
    below = defaultdict[str, list[Span]](list)
    for span in spans:
        below[span.parent].append(span)
    whole: dict[str, Span] = {}
    for run in (span for span in spans if _HISTORY in span.attributes):
        own = [span for span in below[run.id] if span.id in ids]
        whole |= {span.id: span for span in _with_histories(run, own, lacks)}
    return [attempt for span in requests for attempt in _attempts(whole.get(span.id, span), below[span.id])]


def _with_histories(run: Span, requests: list[Span], lacks: dict[str, None]) -> Iterator[Span]:
    """A failed request's span has no messages, and with `include_message_history` off, each has only the newest."""
    history = listed(run.attributes, _HISTORY)
    end = len(history)
    for span in reversed(requests):  # the end of a history is as it was sent, even where its start has been trimmed
        if replies := listed(span.attributes, _OUTPUT):
            end = next((at for at in reversed(range(end)) if history[at].get("parts") == replies[0].get("parts")), end)
        given = listed(span.attributes, _INPUT)
        if _is_newest_of(given, history[:end]) if given else span.error and end:
            lacks["history"] = None
            instructions = {_INSTRUCTIONS: run.attributes.get(_INSTRUCTIONS)} if not given else {}
            yield span._replace(attributes=instructions | span.attributes | {_INPUT: history[:end]})


def _is_newest_of(given: list[JsonObject], history: list[JsonObject]) -> bool:
    has_reply = any(message.get("role") == "assistant" for message in given)
    return not has_reply and len(given) < len(history) and history[-len(given) :] == given


def _attempts(request: Span, children: list[Span]) -> list[Span]:
    """A fallback model has one span for the request, and beneath it one for each model that failed."""
    asked = {key: value for key, value in request.attributes.items() if key.startswith("gen_ai.")}
    asked |= {_OUTPUT: None, "gen_ai.response.finish_reasons": None}
    failures = [child._replace(attributes=asked | child.attributes) for child in children if _is_failed_attempt(child)]
    is_summary = request.error and failures and not listed(request.attributes, _OUTPUT)
    return failures if is_summary else [*failures, request]


def _is_failed_attempt(span: Span) -> bool:
    names = span.attributes.keys()
    return bool(span.error) and "gen_ai.request.model" in names and "gen_ai.operation.name" not in names
