"""Traces in the shapes that pydantic-ai writes. tests/frameworks has the real one."""

import json

import pytest

from playground.errors import InputError
from playground.export.otlp import encode_attributes
from playground.host.secrets import remember
from playground.inputs.exchanges import import_text
from tests.support import KEY

INPUT, OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
ASKED = {"role": "user", "parts": [{"type": "text", "content": "Go"}]}
THOUGHT = {"type": "thinking", "content": "Hm."}
CALLED = {"role": "assistant", "parts": [THOUGHT, {"type": "tool_call", "id": "a", "name": "look", "arguments": {}}]}
RESULT = {"role": "user", "parts": [{"type": "tool_call_response", "id": "a", "name": "look", "result": {"n": 3}}]}
ANSWERED = {"role": "assistant", "parts": [THOUGHT, {"type": "text", "content": "Three."}]}
REFUSED = "ModelHTTPError: status_code: 403, model_name: gemini-3.8-flash, body: {}"


def span(id, parent, attributes, error=""):
    status = {"code": 2, "message": error} if error else {}
    return {"spanId": id, "parentSpanId": parent, "attributes": encode_attributes(attributes), "status": status}


def chat(id, inputs=None, output=None, error=""):
    messages = {INPUT: inputs, OUTPUT: output and [output]}
    return span(id, "run", {"gen_ai.operation.name": "chat", **messages}, error)


def run(*messages):
    instructions = [{"type": "text", "content": "Be brief."}]
    return span("run", "", {"pydantic_ai.all_messages": [*messages], "gen_ai.system_instructions": instructions})


def imported(*spans):
    notes = []
    return import_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}), skipped=notes), str(notes)


def kinds(exchange):
    return [part.kind for part in exchange.request.view.parts]


def test_a_failed_request_takes_the_history_as_it_stood_then():
    spans = chat("1", [ASKED], CALLED), chat("2", error=REFUSED), chat("3", [ASKED, CALLED, RESULT], ANSWERED)
    (_, failed, last), notes = imported(*spans, run(ASKED, CALLED, RESULT, ANSWERED))
    assert (failed.reply.status, failed.request.view.setup.system) == (403, "Be brief.")
    assert kinds(failed) == kinds(last) == ["text", "thought", "call", "result"]
    assert last.reply.reading.text == "Three."
    assert "span of the agent's run" in notes


def test_a_span_with_only_the_newest_messages_gains_the_rest():
    whole = run(ASKED, CALLED, RESULT, ANSWERED)
    (first, last), _ = imported(chat("1", [ASKED], CALLED), chat("2", [RESULT], ANSWERED), whole)
    assert (kinds(first), kinds(last)) == (["text"], ["text", "thought", "call", "result"])
    (trimmed,), _ = imported(chat("2", [CALLED, RESULT], ANSWERED), whole)
    assert kinds(trimmed) == ["thought", "call", "result"]


@pytest.mark.parametrize("succeeds", [True, False])
def test_each_failure_of_a_fallback_model_is_a_request(succeeds):
    request = chat("1", [ASKED], ANSWERED) if succeeds else chat("1", error="All models failed")
    attempt = span("2", "1", {"gen_ai.request.model": "gemini-2.5-flash"}, REFUSED)
    exchanges, _ = imported(request, attempt, run(ASKED, *[ANSWERED] * succeeds))
    assert [each.reply.status for each in exchanges] == [403, 200][: 1 + succeeds]
    assert (exchanges[0].request.model, kinds(exchanges[0])) == ("gemini-2.5-flash", ["text"])


def test_what_is_no_answer_and_no_function_call_stays_out_of_the_reply():
    searched = {"type": "tool_call", "id": "s", "name": "web_search", "builtin": True}
    reply = ANSWERED | {"parts": [searched, {"type": "blob"}, *ANSWERED["parts"]]}
    unseen = {"role": "system", "parts": [{"type": "text", "content": "Old.", "visible": False}]}
    (exchange,), notes = imported(chat("1", [unseen, ASKED], reply))
    assert [piece.text for piece in exchange.reply.reading.pieces] == ["Hm.", "Three."]
    assert not exchange.request.view.setup.system
    assert "built-in tools are left out" in notes


def test_a_failure_with_no_reply_or_no_messages_is_told_and_is_no_400():
    remember(KEY)
    unreachable = chat("1", [ASKED], error="ConnectError: no route to port 443")
    (exchange,), notes = imported(unreachable, chat("2", error=f"Bad key {KEY}"))
    assert exchange.reply is None
    assert "got no reply: ConnectError" in notes
    assert "holds no messages: Bad key" in notes
    assert KEY not in notes


def test_messages_without_their_content_are_no_empty_prompts():
    with pytest.raises(InputError, match="include_content=True"):
        imported(chat("1", [{"role": "user", "parts": [{"type": "text"}]}]))


def test_reasoning_in_openinference_is_no_answer_text():
    said = "llm.output_messages.0.message.contents"
    attributes = {"openinference.span.kind": "LLM", "llm.input_messages.0.message.content": "Go"}
    for number, (kind, text) in enumerate([("reasoning", "Hm."), ("text", "Three.")]):
        attributes |= {f"{said}.{number}.message_content.type": kind, f"{said}.{number}.message_content.text": text}
    (exchange,), _ = imported(span("1", "", attributes))
    assert exchange.reply.reading.text == "Three."
