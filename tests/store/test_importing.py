import base64
import gzip
import json
import shlex

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from playground.core.loop import Decide, Send, next_action
from playground.core.session import replies_of
from playground.dialects.requests import build_request
from playground.doctor import case_at, diagnose
from playground.errors import InputError
from playground.inputs.conversations import Exchange, session_from
from playground.inputs.exchanges import import_file, import_text
from playground.inputs.pastes.syntax import Reader
from playground.inputs.pastes.values import Converter
from playground.inputs.sdk_json import as_wire
from playground.report.rows import describe
from playground.report.timeline import Timeline
from playground.store.saver import save_whole
from playground.store.session_files import open_session
from tests.fuzzing import mutations
from tests.loopback import SIGNATURE, answer, calls, events
from tests.support import conversations, model_calls, needs_shared, received, request, results, user

SECRET = "secret-of-someone-else"
URL = f"https://example.test/v1beta/models/gemini-3.5-flash:generateContent?key={SECRET}"
OSLO = ("get_weather", {"city": "Oslo"})
BODY, REPLY = request(user(f"It's $(x) {SECRET}")).body, calls(OSLO)
HEADERS = [{"name": "Authorization", "value": f"Bearer {SECRET}"}]
HAR = {
    "log": {
        "entries": [
            {"request": {"url": "https://example.test/favicon.ico"}},
            {
                "request": {"url": URL, "headers": HEADERS, "postData": {"text": json.dumps(BODY)}},
                "response": {
                    "status": 200,
                    "content": {"encoding": "base64", "text": base64.b64encode(events(REPLY)[0].encode()).decode()},
                },
            },
        ]
    }
}
CASSETTE = {
    "interactions": [
        {
            "request": {"uri": URL, "body": json.dumps(BODY), "headers": {"x-goog-api-key": [SECRET]}},
            "response": {"status": {"code": 200}, "body": {"string": gzip.compress(json.dumps(REPLY).encode())}},
        }
    ]
}
FORMS = {
    "curl": f"curl '{URL}' \\\r\n  -H 'Content-Type: application/json' \\\r\n  -d {shlex.quote(json.dumps(BODY))}",
    "browser curl": f"curl '{URL}' --data-raw $'" + json.dumps(BODY).replace("'", "\\'") + "'",
    "double quotes": f"curl {URL.removeprefix('https://')} ^\n -d {json.dumps(json.dumps(BODY))}",
    "heredoc": f"curl \"{URL}\" --data-binary @- <<'EOF'\n{json.dumps(BODY)}\nEOF\n",
    "har": json.dumps(HAR),
    "vcr": yaml.safe_dump(CASSETTE),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_request_without_its_secret(form):
    (exchange,) = import_text(FORMS[form])
    assert exchange.request.model == "gemini-3.5-flash"
    assert exchange.request.view.prompt == "It's $(x) [key removed]"
    assert (
        exchange.reply is None if form not in ("har", "vcr") else exchange.reply.reading.calls[0].name == "get_weather"
    )
    assert SECRET not in save_whole(session_from([exchange]), None).read_text()


def test_an_sdk_dump_becomes_wire_json():
    call = {"id": "c0", "name": "f", "args": {"snake_key": None}, "will_continue": None}
    dump = [
        {"role": "user", "parts": [{"text": "Hi", "function_call": None}]},
        {"role": "model", "parts": [{"text": None, "function_call": call, "thought_signature": SIGNATURE}]},
    ]
    session = session_from(import_text(json.dumps(dump)))
    part = {"functionCall": {"id": "c0", "name": "f", "args": {"snake_key": None}}, "thoughtSignature": SIGNATURE}
    assert build_request(session.state).history == [user("Hi"), {"role": "model", "parts": [part]}]


def test_a_printed_sdk_object_and_its_dump_become_the_same_json():
    schema = {
        "type_": "OBJECT",
        "defs": {"my_def": {"min_length": 1}},
        "properties": {"my_arg": {"format": None}, "x": None},
    }
    dump = {"labels": {"my_label": "a"}, "input_schema": {"my_key": None}, "parameters": schema}
    converted = {"type": "OBJECT", "defs": {"my_def": {"minLength": 1}}, "properties": {"my_arg": {}, "x": None}}
    wire = {"labels": {"my_label": "a"}, "inputSchema": {"my_key": None}, "parameters": converted}
    assert as_wire(dump) == wire
    assert Converter(is_source=False, containers=0).wire(Reader(repr(dump)).containers[0]) == wire


def test_a_broken_history_imports_as_it_is():
    broken = request(user("Hi"), results(("get_weather", {}), role="tool"), {"role": "model", "parts": []})
    session = open_session(save_whole(session_from([Exchange(broken)]), None)).session
    assert build_request(session.state).body == broken.body
    assert isinstance(next_action(session.state), Send)
    assert diagnose(case_at(session.tip))[0].cause == "wrong-role"


async def test_an_import_goes_on_with_tools_attached_by_name(server, make_engine):
    engine = await make_engine()
    engine.switch_to(session_from([Exchange(request(), received(REPLY))]))
    assert isinstance(engine.action, Decide)
    await engine.sources.load(["sample_tools/weather.py:get_weather"])
    await engine.loop.finish()
    assert server.seen[0].body["tools"] == request().body["tools"]
    assert server.seen[0].body["contents"][2]["parts"][0]["functionResponse"]["response"]["sky"] == "snow"


def test_interleaved_conversations_with_one_prompt_are_told_apart():
    replies = [calls(OSLO, prefix=prefix) for prefix in "ab"]
    exchanges = [Exchange(request(), received(each)) for each in replies]
    for each in reversed(replies):
        exchanges.append(
            Exchange(
                request(user("Weather in Oslo?"), each["candidates"][0]["content"], results(OSLO)), received(answer())
            )
        )
    session = session_from(exchanges)
    for branch, prefix in zip(session.branches, "ab", strict=True):
        assert case_at(session.branches[branch]).view.turns[1].parts[0].id.text == f"{prefix}0"
        assert session.state_of(branch).turn.previous.calls[0].call.id == f"{prefix}0"


def test_a_program_that_trims_its_history_stays_one_conversation():
    history, exchanges = [user("Go")], []
    for n in range(10):
        body = calls(("get_weather", {"n": n}))
        exchanges.append(Exchange(request(history[0], *history[1:][-4:]), received(body)))
        history += [body["candidates"][0]["content"], results(OSLO)]
    session = session_from(exchanges)
    assert len(session.branches) == 1
    assert [build_request(node.before) for node, _ in replies_of(session.path())] == [
        each.request for each in exchanges
    ]


def test_the_doctor_says_what_the_program_did_to_a_reply():
    sent = calls(OSLO, ("get_weather", {"city": "Lima"}))
    rebuilt = {
        "role": "model",
        "parts": [{"functionCall": model_calls(OSLO)["parts"][0]["functionCall"] | {"id": "mine"}}],
    }
    later = request(user("Weather in Oslo?"), rebuilt, results(OSLO))
    session = session_from([Exchange(request(), received(sent)), Exchange(later)])
    said = " ".join(each.message for each in diagnose(case_at(session.tip)))
    assert "was dropped" in said
    assert "changed from `c0` to `mine`" in said
    assert "was not sent back" in said


@pytest.mark.parametrize("text", ["", "hello", "[]", '{"a": 1}', "{", '{"request": {}}'])
def test_anything_else_gets_the_list_of_forms(text):
    with pytest.raises(InputError, match="a HAR file"):
        import_text(text)


@needs_shared
def test_every_recorded_conversation_imports_and_rebuilds_exactly():
    for path in conversations():
        session = open_session(save_whole(session_from(import_file(path)), None)).session
        rebuilt = [
            build_request(node.before).body for node, reply in replies_of(session.nodes) if reply.origin == "server"
        ]
        assert rebuilt == [each["request"] for each in json.loads(path.read_text())["exchanges"]], path.name


WHOLE = request(
    user("Hi"), model_calls(OSLO), results(OSLO), toolConfig={"functionCallingConfig": {"mode": "ANY"}}
).body
STEPS = [
    {"type": "user_input", "content": "Hi"},
    {"type": "function_call", "id": "1", "name": "f"},
    {"type": "function_result", "call_id": "1"},
]
DOCUMENTS = [
    HAR,
    {
        "interactions": [
            {"request": {"uri": URL, "parsed_body": WHOLE}, "response": {"status": {"code": 200}, "parsed_body": REPLY}}
        ]
    },
    {
        "exchanges": [
            {"path": URL, "request": BODY, "response": REPLY},
            {"path": URL, "request": WHOLE, "status": 200, "sse": events(REPLY)[0]},
        ]
    },
    {"model": "m", "request": WHOLE, "response": REPLY},
    {"model": "m", "input": STEPS, "tools": [{"type": "function", "name": "f"}], "previous_interaction_id": "p"},
    {"contents": WHOLE["contents"], "config": {"system_instruction": "Hi", "tools": WHOLE["tools"]}},
]


@given(st.data(), st.sampled_from(DOCUMENTS))
def test_mangled_input_is_refused_or_imports(data, document):
    try:
        exchanges = import_text(json.dumps(data.draw(mutations(document))))
    except InputError:
        return
    session, timeline = open_session(save_whole(session_from(exchanges), None)).session, Timeline()
    timeline.update(session.tip)
    assert all(describe(row, 80) for row in timeline.rows)
    assert isinstance(diagnose(case_at(session.tip)), list)


@given(st.data(), st.sampled_from(list(FORMS.values())))
def test_mangled_text_is_refused_or_imports(data, text):
    start = data.draw(st.integers(0, len(text)))
    mangled = (
        text[:start]
        + data.draw(st.text("\\'\"$@<{[&*!:\n x", max_size=3))
        + text[start + data.draw(st.integers(0, 40)) :]
    )
    try:
        assert import_text(mangled)
    except InputError as error:
        assert str(error)
