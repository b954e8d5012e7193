"""Other ways in which the server writes the same reply.

A shape changes the events of a stream in place, or the one body of a reply that is not streamed. A generateContent
stream starts as a single event, so that each drill shows one thing alone.
"""

import copy
from collections.abc import Callable

from playground.core.values import JsonObject
from playground.dialects.shared import error_body
from playground.emulator.signatures import issue_signature

type Messages = list[JsonObject]
type Shape = Callable[[Messages, bool], None]  # the flag says whether they are a stream's


def with_a_new_field(messages: Messages, is_stream: bool) -> None:
    """It stands outside the model's turn, so a program that sends the turn back whole is not affected."""
    for message in messages:
        holders = [message, *message.get("candidates", ()), *message.get("choices", ())]
        for holder in (*holders, message.get("usageMetadata", {}), message.get("usage", {})):
            holder["playgroundNewField"] = {"since": "today"}


def cut_short(messages: Messages, is_stream: bool) -> None:
    if "event_type" in messages[0]:
        del messages[-2:]
    for message in messages:
        for each in (*message.get("candidates", ()), *message.get("choices", ())):
            each.pop("finishReason", None)
            each.pop("finish_reason", None)


# generateContent


def _candidate(message: JsonObject) -> JsonObject:
    candidate: JsonObject = message["candidates"][0]
    return candidate


def _parts(messages: Messages) -> list[JsonObject]:
    parts: list[JsonObject] = _candidate(messages[0])["content"]["parts"]
    return parts


def _spread(messages: Messages, chunks: list[list[JsonObject]], is_stream: bool) -> None:
    """A stream gets an event for each chunk, with the finish reason on the last."""
    whole = messages.pop()
    for parts in chunks if is_stream else [[part for chunk in chunks for part in chunk]]:
        for earlier in messages[-1:]:
            _candidate(earlier).pop("finishReason", None)
            _candidate(earlier).pop("finishMessage", None)
        messages.append(copy.deepcopy(whole))
        _candidate(messages[-1])["content"] = {"role": "model"} | ({"parts": parts} if parts else {})


def part_by_part(messages: Messages, is_stream: bool) -> None:
    _spread(messages, [[part] for part in _parts(messages)], is_stream)


def text_between_calls(messages: Messages, is_stream: bool) -> None:
    text, first, *rest = _parts(messages)
    _spread(messages, [[text], [first], [{"text": "And one more thing."}], rest], is_stream)


def finish_on_its_own(messages: Messages, is_stream: bool) -> None:
    _spread(messages, [_parts(messages), [{"text": ""}]], is_stream)


def word_by_word(messages: Messages, is_stream: bool) -> None:
    (part,) = _parts(messages)
    first, *rest = part["text"].split(" ")
    chunks = [[{"text": word}] for word in (first, *(f" {each}" for each in rest))]
    chunks[-1] = [part | chunks[-1][0]]
    _spread(messages, chunks, is_stream)


def with_a_chunk_without_parts(messages: Messages, is_stream: bool) -> None:
    (part,) = _parts(messages)
    first, space, rest = part["text"].partition(" ")
    _spread(messages, [[{"text": first + space}], [], [part | {"text": rest}]], is_stream)


def signed_on_an_empty_part(messages: Messages, is_stream: bool) -> None:
    (part,) = _parts(messages)
    _spread(messages, [[{"text": part["text"]}], [{"text": "", "thoughtSignature": issue_signature()}]], is_stream)


def without_arguments(messages: Messages, is_stream: bool) -> None:
    del _parts(messages)[0]["functionCall"]["args"]


def without_ids(messages: Messages, is_stream: bool) -> None:
    for part in _parts(messages):
        part["functionCall"].pop("id", None)


def with_no_content(messages: Messages, is_stream: bool) -> None:
    del _candidate(messages[0])["content"]


def as_malformed(messages: Messages, is_stream: bool) -> None:
    _candidate(messages[0]).update(content={}, finishMessage="Malformed function call: print(default_api.")


def as_a_blocked_prompt(messages: Messages, is_stream: bool) -> None:
    del messages[0]["candidates"]
    messages[0]["promptFeedback"] = {"blockReason": "PROHIBITED_CONTENT"}


def ending_in_an_error(messages: Messages, is_stream: bool) -> None:
    cut_short(messages, is_stream)
    messages.append(error_body(503, "This model is currently experiencing high demand. Please try again later."))


# Chat completions


def finishing_with_stop(messages: Messages, is_stream: bool) -> None:
    messages[-1]["choices"][0]["finish_reason"] = "stop"


def finish_in_its_own_delta(messages: Messages, is_stream: bool) -> None:
    messages.append(last := copy.deepcopy(messages[-1]))
    last["choices"][0]["delta"] = {}
    del messages[-2]["choices"][0]["finish_reason"]


def _call_by_call(messages: Messages, index: Callable[[int], JsonObject]) -> None:
    whole = messages.pop()
    for number, call in enumerate(whole["choices"][0]["delta"]["tool_calls"]):
        for earlier in messages[-1:]:
            earlier["choices"][0].pop("finish_reason", None)
        messages.append(copy.deepcopy(whole))
        unnumbered = {key: value for key, value in call.items() if key != "index"}
        messages[-1]["choices"][0]["delta"]["tool_calls"] = [unnumbered | index(number)]


def call_by_call(messages: Messages, is_stream: bool) -> None:
    _call_by_call(messages, lambda number: {"index": number})


def with_no_index(messages: Messages, is_stream: bool) -> None:
    _call_by_call(messages, lambda number: {})


def with_index_zero(messages: Messages, is_stream: bool) -> None:
    _call_by_call(messages, lambda number: {"index": 0})
