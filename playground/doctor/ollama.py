"""What Ollama keeps from its model without saying so: what does not fit the context, and most of a schema."""

import re
import string
from collections.abc import Iterator

from playground.core.schema import schema_of
from playground.core.state import State, Turn
from playground.core.steps import Pin, Reply
from playground.core.values import Json, JsonObject, as_list, as_object, as_text
from playground.dialects.requests import envelope_of
from playground.dialects.view import RequestView, TurnView
from playground.doctor.losses import losses

MORE_CONTEXT = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or send less."
SAY_IT_IN_WORDS = "Say it in the description, and write a `$ref` out in place."

# Ollama reads a schema into fixed fields. It keeps the whole of `items` and `$defs`.
_KEPT_AT_ROOT = ("type", "properties", "required", "items", "$defs")
_KEPT_IN_PROPERTY = ("type", "properties", "required", "items", "description", "enum", "anyOf")
# Tokenizers split text at least this finely: into words, groups of digits, and runs of signs that open no word.
_SIGNS = re.escape(string.punctuation.replace("'", ""))
_PIECE = re.compile(rf"[\u3040-\ud7a3]{{1,8}}|[^\s\d{_SIGNS}]{{1,30}}|\d{{1,3}}|[{_SIGNS}]+(?![^\W\d_])")
_MARGIN = 0.9  # for the few pieces that a tokenizer joins
_USUAL_CONTEXTS = [2**power for power in range(11, 21)]


def is_from_ollama(reply: Reply) -> bool:
    """At any address. The emulator's replies are not, even with a local model behind them."""
    first = next(iter(reply.events or ()), reply.body)
    return as_object(first).get("system_fingerprint") == "fp_ollama"


def schema_losses(declaration: JsonObject) -> list[str]:
    schema = schema_of(declaration)
    return losses(schema, _kept(schema, _KEPT_AT_ROOT), as_text(declaration.get("description")))


def _kept(schema: Json, keys: tuple[str, ...] = _KEPT_IN_PROPERTY) -> JsonObject:
    kept = {key: value for key, value in as_object(schema).items() if key in keys}
    if "properties" in kept:
        kept["properties"] = {name: _kept(each) for name, each in as_object(kept["properties"]).items()}
    if "anyOf" in kept:
        kept["anyOf"] = [_kept(each) for each in as_list(kept["anyOf"])]
    return kept


def earlier_counts(state: State) -> tuple[int, ...]:
    """The prompt tokens of the latest turns, newest first, as far back as only the history has grown."""
    counts, envelope = [], envelope_of(state)
    for entry in () if state.tamper else state.entries_backwards():
        if isinstance(entry, Pin):
            break
        if isinstance(entry, Turn):
            if entry.asked.tamper or not is_from_ollama(entry.reply) or envelope_of(entry.asked) != envelope:
                break
            counts.append(entry.reply.reading.usage.prompt)
    return tuple(counts)


def context_cut(view: RequestView, reply: Reply, earlier: tuple[int, ...] = ()) -> str:
    """How the reply's token count shows that the model got only a part of the request, if it does."""
    read = reply.reading.usage.prompt
    if not (read and is_from_ollama(reply)):
        return ""
    least = max(_lower_bounds(view, earlier))
    if read < least:
        evidence = f"the model read {read:,} tokens of at least {least:,}"
    elif read in _USUAL_CONTEXTS:  # a last message that is too long is cut to fill the context exactly
        evidence = f"the model read exactly {read:,} tokens"
    else:
        return ""
    return f"Ollama cut the request to fit its context: {evidence}. It drops the oldest text first."


def _lower_bounds(view: RequestView, earlier: tuple[int, ...]) -> Iterator[int]:
    """On the request's tokens: from its text alone, and from each earlier count with the text that has come since."""
    turns = view.turns
    sizes = [_least_tokens(_text_of(turn)) for turn in turns]
    ends_with_prompt = bool(turns) and turns[-1].is_prompt
    # Some templates show the tools only beside a last prompt, and some drop the thoughts of earlier prompts.
    tools = "\n".join(map(_described, view.setup.declarations)) if ends_with_prompt else ""
    yield _least_tokens(f"{view.setup.system}\n{tools}") + sum(sizes)
    if ends_with_prompt and any(turn.spot.get("reasoning") or "<think>" in turn.text for turn in turns):
        return
    replies = [index for index, turn in enumerate(turns) if turn.role == "model"]
    for counted, index in zip(earlier, reversed(replies), strict=False):
        if turns[index - 1].is_prompt and not ends_with_prompt:
            return
        yield counted + sum(sizes[index:])


def _text_of(turn: TurnView) -> str:
    """What every template shows as it is. That is not so of calls, or of the text beside them."""
    results = (part.holder.get("content").text for part in turn.of_kind("result"))
    return "" if turn.of_kind("call") else "\n".join([turn.text.rpartition("</think>")[2], *results])


def _described(declaration: JsonObject) -> str:
    properties = as_object(schema_of(declaration).get("properties"))
    named = [(declaration.get("name"), declaration), *properties.items()]
    return "\n".join(f"{name} {as_text(as_object(each).get('description'))}" for name, each in named)


def _least_tokens(text: str) -> int:
    return int(len(_PIECE.findall(text)) * _MARGIN)
