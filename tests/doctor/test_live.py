"""Reading and judging recorded Live sessions."""

import base64
import json
from pathlib import Path

import pytest

import playground
from playground.core.live import live_session
from playground.doctor.diagnosis import judge
from playground.doctor.evidence import Given
from playground.errors import InputError
from playground.export.render import render
from playground.host.project import Project
from playground.inputs import evidence_in_text
from playground.inputs.conversations import session_from
from playground.inputs.exchanges import import_text
from playground.report.lines import plain
from playground.report.timeline_text import timeline_lines
from playground.store.saver import save_whole
from tests.live_server import AUDIO, CALL, DONE, MICROPHONE, PATH, READY, SETUP, recording, result, speech
from tests.support import SHARED, cli, declaration, diagnose_file, diagnose_text, needs_shared

CANCELLED = {"toolCallCancellation": {"ids": ["c1"]}}


def serious(*messages, close=None):
    findings = diagnose_text(recording(*messages, close=close))[0].findings
    return [(each.severity, each.reason or each.cause) for each in findings if each.severity != "hint"]


def calling(name, args):
    return {"toolCall": {"functionCalls": [{"id": "c1", "name": name, "args": args}]}}


def declaring(schema, model="gemini-3.8-live", key="parameters"):
    tool = {"name": "get_weather", "description": "Current weather for one city.", key: schema}
    return {"setup": {"model": model, "tools": [{"functionDeclarations": [tool]}]}}


def test_the_timeline_joins_transcripts_counts_audio_and_keeps_the_order():
    heard = {"serverContent": {"inputTranscription": {"text": "Oslo?"}}}
    messages = (SETUP, READY, MICROPHONE, heard, MICROPHONE, CALL, CANCELLED, speech("Never "), speech("mind."), DONE)
    session = session_from(import_text(recording(*messages, close=(1011, "Internal error occurred."))))
    assert [plain(each) for each in timeline_lines(session.tip, 120)][3:] == [
        "audio  2.4 kB from the client, in 2 pieces",
        "heard  Oslo?",
        'call   get_weather (c1) {"city": "Oslo"}',
        "cancel the server has cancelled c1",
        "audio  2.4 kB from the server, in 2 pieces",
        "says   Never mind.",
        "turn   complete · 42 tokens",
        "closed The server closed the session with 1011: Internal error occurred.",
    ]


def test_audio_is_left_out_wherever_it_stands_and_a_results_own_data_is_not():
    blob = {"mimeType": "audio/pcm", "data": AUDIO}
    places = (
        {"realtimeInput": {"mediaChunks": [blob]}},
        {"realtimeInput": {"audio": {"data": AUDIO}}},
        {"clientContent": {"turns": [{"parts": [{"inline_data": blob}]}]}},
        {"mistake": blob},
        {"realtimeInput": {"audio": AUDIO}},
        {"setup": {"systemInstruction": {"parts": [{"inlineData": blob}]}, "voice": {"voice_sample_audio": AUDIO}}},
        result(response={"clip": blob}),
    )
    own = {"audio": {"mimeType": "text/plain", "data": "kept"}}
    session = session_from(import_text(recording(SETUP, *places, result(response=own))))
    stored = repr([node.step for node in session.nodes])
    assert (AUDIO[:40] in stored, "kept" in stored) == (False, True)
    assert sum(each.size for each in live_session(session.tip).streamed) == 8 * 1200


def test_a_node_buffer_in_place_of_base64_is_not_stored_either():
    buffer = {"realtimeInput": {"audio": {"mimeType": "audio/pcm", "data": {"type": "Buffer", "data": [77] * 500}}}}
    assert "77" not in repr([node.step for node in session_from(import_text(recording(SETUP, buffer))).nodes])


def test_a_key_is_removed_from_a_close_reason_and_from_joined_pieces():
    key = "split-secret-0123456789"
    text = recording(SETUP, speech(key[:9]), speech(key[9:]), close=(1007, f"Bad {key}")).replace(
        PATH, f"{PATH}?key={key}"
    )
    assert key not in repr([node.step for node in session_from(import_text(text)).nodes])


def test_a_har_file_gives_its_socket_without_its_key():
    key = "secret-0123456789"
    messages = [
        {"type": "send", "opcode": 1, "data": json.dumps({"setup": SETUP["setup"] | {"systemInstruction": key}})},
        {"type": "receive", "opcode": 2, "data": base64.b64encode(json.dumps(CALL).encode()).decode()},
    ]
    entries = [
        {"request": {"url": f"wss://host{path}?key={key}"}, "_webSocketMessages": messages} for path in (PATH, "/chat")
    ]
    session = session_from(import_text(json.dumps({"log": {"entries": entries}})))
    assert (len(session.branches), live_session(session.tip).calls[0].name) == (1, "get_weather")
    assert key not in repr([node.step for node in session.nodes])


def test_tools_that_are_replaced_midway_are_the_ones_declared_and_exported():
    update = {"contextUpdate": {"tools": {"tools": [{"function_declarations": [declaration("book")]}]}}}
    session = session_from(import_text(recording(SETUP, READY, update)))
    assert json.loads(render("json", session, session.path(), Project.around()).text)[0]["name"] == "book"
    with pytest.raises(InputError, match="Live session"):
        render("pytest", session, session.path(), Project.around())


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([CALL, result(), DONE], []),
        ([CALL, CANCELLED], []),
        ([CALL, result(response=None)], []),
        ([calling("nope", {})], [("warning", "undeclared-function-called")]),
        ([calling("get_weather", {"city": 5})], [("warning", "argument-type-mismatch")]),
        ([CALL, result(will_continue=True), result()], []),
        ([CALL, result(), result()], [("warning", "response-count-mismatch")]),
        ([CALL, result(id="other")], [("warning", "response-id-or-name-mismatch")]),
        ([CALL, result(id=None)], [("warning", "response-id-or-name-mismatch")]),
        ([CALL, result(name="")], [("warning", "response-id-or-name-mismatch")]),
        ([CALL, result(response=[1])], [("error", "bad-call-payload")]),
        ([CALL, {"functionResponse": {}}], [("warning", "unknown-field")]),
        (
            [{"serverContent": {"turnCompleteReason": "MALFORMED_FUNCTION_CALL"}}],
            [("warning", "malformed-function-call")],
        ),
    ],
)
def test_calls_and_results(messages, expected):
    assert serious(SETUP, READY, *messages, close=(1000, "")) == expected


def test_a_call_is_blamed_on_the_program_only_if_it_closed_without_answering():
    document = json.loads(recording(SETUP, READY, CALL, close=(1000, "")))
    assert serious(SETUP, READY, CALL) == []
    document["close"]["from"] = "client"
    finding = diagnose_text(json.dumps(document))[0].findings[0]
    assert (finding.severity, finding.cause) == ("warning", "call-made-not-run")


def test_an_interrupted_program_and_search_beside_functions_draw_no_alarm():
    setup = {"setup": SETUP["setup"] | {"tools": [*SETUP["setup"]["tools"], {"googleSearch": {}}]}}
    document = json.loads(recording(setup, READY)) | {"close": {"from": "client", "code": 1011}}
    assert diagnose_text(json.dumps(document))[0].findings == []


@pytest.mark.parametrize(
    ("setup", "cause"), [(SETUP, "vague-declaration"), ({"setup": {"model": "m"}}, "tools-not-sent")]
)
def test_an_expected_call_that_never_came_is_a_warning(setup, cause):
    findings = judge(evidence_in_text(recording(setup, READY, DONE), Given(expected="get_weather")))[0].findings
    assert (findings[0].severity, findings[0].cause) == ("warning", cause)


def test_python_reads_one_and_replay_refuses_it():
    save_whole(session_from(import_text(recording(SETUP, READY, CALL, result(), speech("Clear.")))), Path("s.jsonl"))
    with playground.open("s.jsonl", offline=True) as session:
        assert (session.text, "Live" in session.why) == ("Clear.", True)
    assert "cannot replay" in cli("replay", "s.jsonl", "--offline", status=2).stderr


def test_a_resumed_session_may_answer_a_call_of_the_socket_before():
    assert serious({"setup": SETUP["setup"] | {"sessionResumption": {"handle": "h"}}}, READY, result()) == []


@pytest.mark.parametrize(
    ("setup", "reason", "expected"),
    [
        (SETUP, "API key not valid. Please pass a valid API key.", "auth"),
        (SETUP, "You exceeded your current quota, please check your plan", "quota"),
        (SETUP, "models/m is not found for API version v1, or is not supported for bidiGenerateCon", "model-not-found"),
        (SETUP, "Thinking level must be specified for this model", "bad-setting"),
        (SETUP, "Something new", "other"),
        (
            {"setup": SETUP["setup"] | {"toolConfig": {}}},
            "Invalid JSON payload received. Unknown name \"toolConfig\" at 'setup': Cannot find field.",
            "unknown-field",
        ),
        (
            declaring({"type": "object", "properties": {"city": {"type": "string"}}, "additionalProperties": False}),
            'Invalid JSON payload received. Unknown name "additionalProperties" at \'setup.tools[0].function_declarations[0].parameters',
            "schema-unsupported",
        ),
        (
            declaring({"type": "object", "properties": {"days": {"type": "array"}}}),
            "* BidiGenerateContentRequest.setup.tools[0].function_declarations[0].parameters.properties[days].items: missing field.",
            "array-without-items",
        ),
        (
            declaring({"type": "object", "properties": {"destination_cities_list": {"type": "array"}}}),
            "* BidiGenerateContentRequest.setup.tools[0].function_declarations[0].parameters.properties[destination_cities_list].items: missing field.",
            "array-without-items",
        ),
        (
            declaring({"type": ["object", "null"]}),
            "Invalid JSON payload received. Unknown name \"type\" at 'setup.tools[0].function_declarations[0].parameters': Proto field is not repeating",
            "schema-unsupported",
        ),
    ],
)
def test_a_close_reason_gives_one_error(setup, reason, expected):
    assert serious(setup, close=(1007, reason[:123])) == [("error", expected)]


def test_what_the_server_accepted_is_no_error_and_version_2_ignores_a_json_schema():
    schema = {"type": "object", "properties": {"days": {"type": "array"}}}
    assert serious(declaring(schema), READY) == [("warning", "array-without-items")]
    setup = declaring(declaration()["parametersJsonSchema"], "gemini-live-2.5-flash", "parametersJsonSchema")
    assert serious(setup, READY) == [("warning", "schema-unsupported")]


def test_a_frame_without_a_sender_is_named():
    with pytest.raises(InputError, match="frame 2 needs"):
        diagnose_text(json.dumps({"frames": [{"from": "client", "message": SETUP}, {"message": READY}]}))


@needs_shared
def test_real_sessions_draw_a_warning_only_for_a_result_that_no_call_asked_for():
    files = sorted((SHARED / "recordings/live").glob("*/*.json"))
    assert files
    for file in files:
        text = file.read_text()
        causes = [each.cause for each in diagnose_file(file)[0].findings if each.severity != "hint"]
        assert causes == ["response-id-or-name-mismatch"] * ("functionResponses" in text and "toolCall" not in text), (
            file
        )


ABORTED = (1008, "Operation is not implemented, or supported, or enabled.")


def test_input_is_blamed_for_a_close_only_if_it_came_while_a_call_waited():
    assert serious(SETUP, READY, CALL, MICROPHONE, close=ABORTED) == [("error", "live-input-during-call")]
    assert serious(SETUP, READY, MICROPHONE, CALL, close=ABORTED) == [("error", "other")]
    assert serious(SETUP, READY, CALL, MICROPHONE, result(), DONE) == []
