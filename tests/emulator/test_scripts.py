"""Scripts: reading them, choosing a reply, and writing a session as one."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playground.core.session import replies_of
from playground.core.steps import Declare, Prompt, Result, Tool
from playground.dialects.injection import injected_failure
from playground.dialects.requests import build_request
from playground.emulator.script import find_matching_key, parse_script, read_script
from playground.emulator.scripted import ScriptFile
from playground.emulator.stand_in import StandIn
from playground.engine import Engine
from playground.errors import InputError
from playground.export.reply_script import reply_script
from playground.host.yaml_data import dump_yaml, lines_of, parse_yaml
from playground.inputs.conversations import Exchange, session_from
from playground.launch import Launch
from tests.doctor.test_causes import ASK, BOTH, CALL, RESULT, SPLIT_RESULTS, mode
from tests.emulator.serving import CHAIN, READ, converse, send, serving
from tests.loopback import answer, calls
from tests.support import declaration, play, received, request, started, user, write

WEATHER = {"name": "get_weather", "args": {"city": "Oslo"}}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("- text: Hi\n- call: [{name: a}]", "line 2: unknown key 'call'. Did you mean calls"),
        (
            "refund:\n  - calls:\n      - name: a\n        args: [1]",
            "line 4: args: invalid value .1.. Expected `object`",
        ),
        ("- calls: [find_order]", "line 1: a call is written as"),
        ("- calls: [{args: {}}]", "line 1: this call has no name"),
        ("# Replies\n\ntext: Hi", "line 3: a list of replies belongs here"),
        ("- text: Hi\n- text: 42", "line 2: text: invalid value 42.*Put it in quotes"),
        ("- error: 200", "line 1: `error` is an HTTP status from 400"),
        ("- error: 503\n  text: Hi", "line 1: `error` cannot share a reply with `text`"),
        ("- message: Hi", "line 1: `message` goes with `error`"),
        ("- text: Hi\n- unchecked: true", "line 2: a reply needs"),
        ("- finish: SAFTY", "line 1: SAFTY is not a finish reason. Did you mean SAFETY"),
        ("Hello", "line 1: a script is a list of replies"),
        ("- text: [", "not valid YAML at line 1"),
        ("", "the file is empty"),
    ],
)
def test_a_bad_script_names_its_file_line_and_cause(text, said):
    with pytest.raises(InputError, match=rf"^replies\.yaml(, |: ){said}"):
        read_script(Path(write("replies.yaml", text)))


def test_so_does_one_in_json():
    with pytest.raises(InputError, match=r"^replies\.json, line 3: unknown key 'txt'"):
        read_script(Path(write("replies.json", '[\n\t{"text": "Hi"}, // first\n\t{"txt": "Ho"},\n]')))


async def test_the_longest_key_in_the_latest_prompt_chooses_the_list():
    script = {key: [{"text": key or "other"}] for key in ("", "refund", "refund  order")}
    async with serving(script) as served:
        for prompt, reply in {"REFUND it": "refund", "Refund\norder 7": "refund  order", "Hi": "other"}.items():
            asked = request(user("refund order"), answer()["candidates"][0]["content"], user(prompt))
            assert (await send(served.client, asked)).reading.text == reply


async def test_rounds_of_results_choose_the_reply_however_the_turns_are_split():
    chunked = [CALL, {"role": "model", "parts": [{"text": ""}]}]
    async with serving([{"text": str(n)} for n in range(3)]) as served:
        for history, reply in (([BOTH, *SPLIT_RESULTS], "1"), ([*chunked, RESULT] * 2, "2")):
            assert (await send(served.client, request(ASK, *history))).reading.text == reply


@pytest.mark.parametrize(
    ("script", "asked", "said"),
    [
        ([{"calls": [{"name": "get_wether"}]}], request(), "stale (the script, reply 1): the request does not declare get_wether. It declares get_weather."),
        ([{"calls": [WEATHER | {"args": {"city": 1}}]}], request(), "break the declared schema: city: 1 is not of type 'string'"),
        ([{"calls": [WEATHER | {"args": {"town": "Oslo"}}]}], request(), "'town' was unexpected"),
        ([{"calls": [WEATHER]}], mode("NONE"), "the request has mode NONE"),
        ([{"calls": [WEATHER]}], request(declarations=[declaration(), declaration("b")], toolConfig={"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["b"]}}), "allows only b"),
        ([{"calls": [WEATHER]}], request(ASK, CALL, RESULT), "no reply left for \"Weather in Oslo?\", after 1 round of results"),
        ({"refund": [{"text": "Hi"}]}, request(), 'which holds none of: "refund"'),
    ],
)  # fmt: skip
async def test_a_script_that_does_not_fit_the_request_is_refused(script, asked, said):
    async with serving(script) as served:
        reply = await send(served.client, asked)
    assert (reply.status, served.emulator.refusals) == (400, 1)
    assert said in reply.reading.error.message


@pytest.mark.parametrize(
    ("reply", "asked"),
    [
        ({"unchecked": True}, request(tools=None)),
        ({}, request(tools=None, cachedContent="cachedContents/1")),
        ({}, request(declarations=[declaration(city={"$ref": "#/nowhere"})])),
    ],
)
async def test_a_call_that_is_unchecked_or_cannot_be_checked_is_served(reply, asked):
    async with serving([{"calls": [WEATHER], **reply}]) as served:
        assert (await send(served.client, asked)).reading.calls[0].name == "get_weather"


async def test_an_error_is_served_once_to_each_conversation_unless_nothing_follows():
    script = {
        "weather": [{"calls": [READ]}, {"error": 503}, {"error": 429}, {"text": "Warm."}],
        "down": [{"error": 500}],
    }
    async with serving(script) as served:
        for _ in range(2):
            session, (_, first) = await converse(served.client)
            retries = [await send(served.client, build_request(session.state)) for _ in range(3)]
            assert [each.status for each in (first, *retries)] == [503, 429, 200, 200]
        assert (first.reading.error.status, retries[0].reading.error.retry_delay) == ("UNAVAILABLE", 1)
        assert [(await send(served.client, request(user("down")))).status for _ in range(2)] == [500, 500]
    assert not served.complaints


async def test_a_saved_script_is_reloaded_and_a_bad_save_changes_nothing():
    file, said = Path(write("replies.yaml", "- text: One")), []
    async with serving(ScriptFile(file)) as served:
        for number, text in enumerate(("- text: Two", "- txt: Six", "- text: Ten")):
            file.write_text(text)
            os.utime(file, (number, number))
            said.append((await send(served.client, request())).reading.text)
    assert said == ["Two", "Two", "Ten"]
    assert ["replies.yaml, line 1: unknown key 'txt'" in each.message for each in served.complaints] == [True]


async def test_an_exported_script_plays_the_session_again():
    session = started("Weather?")
    session.append(injected_failure("generate", "developer", "503 overloaded"))
    session.append(injected_failure("generate", "developer", "empty reply"))
    play(session, "read", {"city": "no"}, {"celsius": 3})
    session.extend([received(calls(("gone", {}))), Result(0, {}), received(answer("1e3")), Prompt("Weather? Again!")])
    session.append(injected_failure("generate", "developer", "safety block"))
    text = reply_script(session.path())
    assert "# Some of these replies were simulated" in text
    async with serving(ScriptFile(Path(write("replies.yaml", text)))) as served:
        assert (await converse(served.client))[1][0].status == 503
        assert not (await converse(served.client))[1][0].reading.pieces
        _, replies = await converse(served.client)
        _, (blocked,) = await converse(served.client, "Weather? Again!")
    assert [[call[:2] for call in each.reading.calls] for each in replies] == [
        [("read", {"city": "no"})],
        [("gone", {})],
        [],
    ]
    assert (replies[-1].reading.text, blocked.reading.finish) == ("1e3", "SAFETY")
    with pytest.raises(InputError, match="nothing to export"):
        reply_script(started().path())


def relayed(text):
    return user("For context: below is a transcript.") | {"parts": [{"text": "For context:"}, {"text": text}]}


HANDED_OVER = (
    ASK,
    relayed("[support] called tool `transfer_to_agent` with parameters: {}"),
    relayed("[support] `transfer_to_agent` tool returned result: {}"),
)


async def test_a_hand_over_or_a_results_media_is_no_new_prompt():
    picture = {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": "AAAA"}}]}
    histories = {
        "1": [HANDED_OVER, (ASK, CALL, RESULT, picture), (ASK, relayed("[writer] said: A draft."))],
        "2": [(*HANDED_OVER, CALL, RESULT)],
    }
    async with serving({"weather": [{"text": str(n)} for n in range(3)]}) as served:
        for reply, alike in histories.items():
            assert {(await send(served.client, request(*each))).reading.text for each in alike} == {reply}
        assert not served.complaints
        await send(served.client, request(ASK, answer()["candidates"][0]["content"], ASK))
    assert "Each new prompt starts its list again" in served.complaints[0].message


async def test_the_stand_in_does_not_hand_back():
    async with serving(StandIn()) as served:
        reply = await send(served.client, request(*HANDED_OVER, declarations=[declaration("transfer_to_agent")]))
    assert not reply.reading.calls


async def test_an_export_holds_every_captured_conversation():
    transfer = received(calls(("transfer_to_agent", {})))
    asked = [
        (request(ASK), transfer),
        (request(*HANDED_OVER), received(answer("Warm."))),
        (request(user("Hi")), received(answer("Hello."))),
    ]
    session = session_from([Exchange(*each) for each in asked])
    assert parse_yaml(Engine(session, Launch()).export("script").text) == {
        "Weather in Oslo?": [
            {"calls": [{"name": "transfer_to_agent", "args": {}}], "unchecked": True},
            {"text": "Warm."},
        ],
        "Hi": [{"text": "Hello."}],
    }


async def test_an_export_beside_captured_conversations_never_replaces_a_tool_file():
    tool_file = write("weather.py", "def get_weather(city): ...\n")
    session = session_from([Exchange(request(user("Hi")), received(answer("Hello.")))])
    session.fork(None, "own")
    session.append(Declare((Tool(declaration(), source="weather.py", function="get_weather"),)))
    with pytest.raises(InputError, match="--force"):
        Engine(session, Launch()).export("script", Path(tool_file))
    assert Path(tool_file).read_text() == "def get_weather(city): ...\n"


async def test_a_stored_conversation_exports_as_the_script_that_it_had():
    async with serving(CHAIN) as served:
        session, _ = await converse(served.client, api="interactions", stateful=True)
    exchanges = [Exchange(build_request(node.before), reply) for node, reply in replies_of(session.path())]
    assert parse_yaml(reply_script(session.path())) == parse_yaml(reply_script(session_from(exchanges).path())) == CHAIN


@given(
    st.dictionaries(
        st.text(),
        st.text() | st.from_regex(r"[-+.0-9e]{1,5}", fullmatch=True) | st.floats(1e-99, 1e99),
    )
)
def test_yaml_reads_back_as_it_was_written(value):
    assert parse_yaml(dump_yaml([value])) == [value]


async def test_only_so_many_histories_are_remembered_to_have_failed(monkeypatch):
    monkeypatch.setattr("playground.emulator.scripted._MOST_HISTORIES", 1)
    async with serving([{"error": 503}, {"text": "Hi"}]) as served:
        assert [(await send(served.client, request(user(prompt)))).status for prompt in "aaba"] == [503, 200, 503, 503]


def test_an_alias_is_not_walked_again_for_its_lines():
    assert list(lines_of("a: &list [1]\nb: *list")) == [(), ("a",), ("a", 0), ("b",)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("s.yaml", "refund: [{text: a}]\nRefund: [{text: b}]", 'line 2: the keys "refund" and "Refund" match the same'),
        ("s.yaml", "a b: [{text: a}]\n' a  b': [{text: b}]", 'the keys "a b" and " a  b" match the same'),
        ("s.yaml", "refund: [{text: a}]\nrefund: [{text: b}]", "line 2.*refund"),
        ("s.json", '{"refund": [{"text": "a"}], "refund": [{"text": "b"}]}', 'duplicate key "refund"'),
        ("s.json", '[{"text": "a", "text": "b"}]', 'duplicate key "text"'),
    ],
)
def test_a_script_with_an_unreachable_key_is_refused(name, text, expected):
    write(name, text)
    with pytest.raises(InputError, match=expected):
        read_script(Path(name))


def test_whitespace_does_not_make_a_key_shadow_a_longer_one():
    script = parse_script({"refund      ": [{"text": "short"}], "refund it": [{"text": "long"}]})
    assert find_matching_key(script, "Please refund it") == "refund it"
