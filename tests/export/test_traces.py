"""Traces that we write, and traces that others wrote."""

import json
import re

import pytest

from playground.core.values import compact
from playground.errors import InputError
from playground.export.otlp import post_trace
from playground.export.trace import trace
from playground.inputs.exchanges import import_text
from tests.loopback import Raw, answer, calls
from tests.support import KEY, cli, diagnose_text, play, received, started, write


def spans_in(text):
    return json.loads(text)["resourceSpans"][0]["scopeSpans"][0]["spans"]


def trace_of(*attributes):
    spans = [
        {
            "spanId": f"{n:016x}",
            "attributes": [
                {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
                for key, value in each.items()
            ],
        }
        for n, each in enumerate(attributes)
    ]
    return json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})


def test_a_run_sends_its_trace_and_the_trace_imports_again(server):
    server.play(calls(("look", {"city": KEY})), answer(), {})
    cli(
        "run",
        "Go",
        "--tools",
        write("t.py", "def look(city: str): return 1"),
        "--otlp",
        server.url,
        "--save",
        "s.jsonl",
    )
    posted = server.seen[-1]
    *children, root = spans_in(posted.raw)
    assert posted.path == "/v1/traces"
    assert KEY.encode() not in posted.raw
    assert [each["name"].split()[0] for each in children] == ["generate_content", "execute_tool", "generate_content"]
    assert {each["parentSpanId"] for each in children} == {root["spanId"]}
    assert len(root["traceId"]) == 32
    notes = []
    last = import_text(cli("export", "s.jsonl", "--format", "otlp").stdout, skipped=notes)[-1]
    assert last.request.history == json.loads(server.seen[1].raw.decode().replace(KEY, "[key removed]"))["contents"]
    assert last.reply.reading.text == "Done."
    assert not notes


def exported(value):
    """The trace of a call that has `value` as its arguments and its result."""
    session = started()
    play(session, "read", value, value)
    session.append(received(answer()))
    return compact(trace(session.path()))


def test_values_are_structured_in_otlps_own_kinds():
    request, tool, *_ = spans_in(exported({"none": None, "most": 2**63 - 1, "real": 1.0, "yes": [True], "empty": {}}))
    values = {each["key"]: each["value"] for each in request["attributes"] + tool["attributes"]}
    assert values["gen_ai.tool.call.arguments"]["kvlistValue"]["values"] == [
        {"key": "none", "value": {}},
        {"key": "most", "value": {"intValue": "9223372036854775807"}},
        {"key": "real", "value": {"doubleValue": 1.0}},
        {"key": "yes", "value": {"arrayValue": {"values": [{"boolValue": True}]}}},
        {"key": "empty", "value": {"kvlistValue": {"values": []}}},
    ]
    for key in ("input.messages", "output.messages", "tool.definitions"):
        assert "arrayValue" in values[f"gen_ai.{key}"]
    assert "gen_ai.tool.call.arguments" in exported({})
    assert "9223372036854775808" not in re.findall(r'"intValue": "(\d+)"', exported({"id": 2**63}))


@pytest.mark.parametrize(
    "value",
    [
        {},
        {"a": None, "b": [None, 0, "", False, 1.5, "3", -(2**63)], "c": {}},
        {"id": 2**64},
        *(json.loads('{"a":' * depth + "1" + "}" * depth) for depth in (16, 30)),
    ],
)
def test_every_value_imports_as_it_was(value):
    parts = import_text(exported(value))[-1].request.view.parts
    assert compact([part.payload.value for part in parts[1:]]) == compact([value, value])


@pytest.mark.parametrize(
    ("response", "said"),
    [
        (Raw([], 307, {"location": "/login?token=secret"}), r"307, a redirect to http\S+/login. If"),
        (Raw([], 302, {"location": "http://["}), "the trace"),
        (Raw([], 304, {}), "with 304"),
        (Raw(["<!DOCTYPE html>"], 200, {}), "a web page"),
        ({"partialSuccess": {"rejectedSpans": "2", "errorMessage": "Too old."}}, "rejected 2 of its spans. Too old."),
    ],
)
def test_a_trace_that_was_not_taken_does_not_count_as_sent(server, response, said):
    server.play(response)
    with pytest.raises(InputError, match=said):
        post_trace(server.url, "{}")
    assert len(server.seen) == 1


@pytest.mark.parametrize("finish", ["MALFORMED_FUNCTION_CALL", "STOP", "MAX_TOKENS"])
def test_a_reply_that_ended_badly_imports_as_no_refusal(finish):
    session = started()
    session.append(received({"candidates": [{"finishReason": finish}]}))
    (exchange,) = import_text(compact(trace(session.path())))
    assert (exchange.reply.status, exchange.reply.reading.finish) == (200, finish)


def test_a_malformed_endpoint_is_refused():
    with pytest.raises(InputError, match="looks like"):
        post_trace("http://[", "{}")


def test_half_a_character_and_a_collectors_mere_warning_are_no_failure(server):
    server.play({"partialSuccess": {"rejectedSpans": "0", "errorMessage": "Slow down."}})
    post_trace(server.url, '["\ud83d"]')
    assert server.seen[0].body == ["\ud83d"]


CALL = {"type": "tool_call", "id": "a", "name": "look", "arguments": {"city": "Oslo"}}
GENAI = {
    "gen_ai.operation.name": "chat",
    "gen_ai.input.messages": [
        {"role": "user", "parts": [{"type": "text", "content": "Go"}]},
        {"role": "assistant", "parts": [CALL]},
        {"role": "user", "parts": [{"type": "tool_call_response", "id": "made-up", "response": "3"}]},
    ],
}
IN = "llm.input_messages"
OPENINFERENCE = {
    "openinference.span.kind": "LLM",
    f"{IN}.0.message.role": "user",
    f"{IN}.0.message.content": "Go",
    f"{IN}.1.message.role": "assistant",
    f"{IN}.1.message.tool_calls.0.tool_call.id": "a",
    f"{IN}.1.message.tool_calls.0.tool_call.function.name": "look",
    f"{IN}.1.message.tool_calls.0.tool_call.function.arguments": '{"city": "Oslo"}',
    f"{IN}.2.message.role": "tool",
    f"{IN}.2.message.tool_call_id": "a",
    f"{IN}.2.message.content": "3",
}
CONTENTS = [
    {"role": "user", "parts": [{"text": "Go"}]},
    {"role": "model", "parts": [{"function_call": {"id": "a", "name": "look", "args": {"city": "Oslo"}}}]},
    {"role": "user", "parts": [{"function_response": {"id": "a", "name": "look", "response": {"output": 3}}}]},
]
ADK = {"gcp.vertex.agent.llm_request": {"model": "gemini-3.8-flash", "config": {}, "contents": CONTENTS}}


@pytest.mark.parametrize("attributes", [GENAI, OPENINFERENCE, ADK], ids=["genai", "openinference", "adk"])
def test_what_a_trace_lacks_is_said_and_is_no_fault(attributes):
    ((findings, case, _),) = diagnose_text(trace_of(attributes))
    assert [(part.name.text, part.payload.value) for part in case.view.parts[1:]] == [
        ("look", {"city": "Oslo"}),
        ("look", {"output": 3}),
    ]
    assert {each.severity for each in findings} == {"hint"}
    assert "no thought signatures" in str(findings)


def test_a_trace_with_no_content_says_how_to_get_it():
    with pytest.raises(InputError, match="CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"):
        diagnose_text(trace_of({"gen_ai.operation.name": "chat"}))
