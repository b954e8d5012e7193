"""Title, routing and summary requests: their generic responses, and how a session shows them."""

import json
import shutil

import pytest

from playground.core.session import Session, back_from
from playground.dialects.auxiliary import classify_auxiliary_request
from playground.dialects.requests import build_request
from playground.dialects.runs import every_exchange
from playground.doctor.case import Case
from playground.doctor.gate import check_request
from playground.emulator.emulator import Emulator
from playground.emulator.script import parse_script
from playground.emulator.scripted import Scripted
from playground.export.reply_script import reply_script
from playground.host.yaml_data import parse_yaml
from playground.inputs.conversations import Conversations, Exchange, session_from
from playground.report.lines import plain
from playground.report.timeline import Timeline
from playground.report.timeline_text import timeline_lines
from tests.doctor.test_causes import ASK, CALL, OSLO, RESULT
from tests.emulator.serving import ROUTE, send, serving
from tests.loopback import answer, calls, error
from tests.proxy.test_any_client import NODE_LOOPBACK_ONLY
from tests.support import SHARED, cli, needs_shared, received, request, user, write

SCRIPT = [{"calls": [{"name": "get_weather", "args": {"city": "Oslo"}}]}, {"text": "Warm."}]
ANSWER = {"role": "model", "parts": [{"text": "Warm."}]}
SCHEMA = {
    "type": "object",
    "properties": {
        "score": {"type": "integer"},
        "loop_confidence": {"type": "number"},
        "speaker": {"type": "string", "enum": ["user", "model"]},
        "keep": {"type": "array", "items": {"type": "integer"}},
    },
    "required": ["score", "loop_confidence", "speaker", "keep"],
}
NEUTRAL = {"score": 1, "loop_confidence": 0, "speaker": "user", "keep": []}
PADDING = "Be brief. " * 50
JSON_CONFIG = {"responseMimeType": "application/json", "responseJsonSchema": SCHEMA}


def build_toolless_request(instruction, *contents, **fields):
    system = {"systemInstruction": {"parts": [{"text": instruction}]}} if instruction else {}
    return request(*contents, **{"tools": None} | system | fields)


TITLE = build_toolless_request("Write a title.")
ROUTING = build_toolless_request("You are a task router.", generationConfig=JSON_CONFIG)
SUMMARY = build_toolless_request("", ASK, CALL, RESULT, ANSWER, user("Summarize the above."))
SCHEMA_CALL = request(
    declarations=[{"name": "respond_in_schema", "description": "Give the answer.", "parametersJsonSchema": SCHEMA}],
    toolConfig={"functionCallingConfig": {"mode": "ANY"}},
)


@pytest.mark.parametrize(
    ("instruction", "prompt", "expected"),
    [
        ("You are a title generator.", "Read a.txt", "title"),
        ("", "Generate a short title for: Read a.txt", "title"),
        ("Name this chat in five words.", "Read a.txt", "title"),
        ("Classify the request as simple or complex.", "Read a.txt", "routing"),
        ("You distill chat history into a snapshot.", "Go", "summary"),
        ("You are a coding agent.", "Summarize our conversation.", "summary"),
        ("You are a coding agent.", "Summarize a.txt", None),
        ("You return books by title.", "Find Emma", None),
        ('Write summaries. Your internal name is "writer".', "Go", None),
        ("", "Read a.txt", None),
        ("You are a support agent. Look orders up with your tools and give a summary.", "Order 1?", None),
        ("You configure the router. Always call the tools.", "Reboot", None),
        ("You are a librarian. Use find_book, and return the title and author.", "Emma", None),
        ("Call the available functions, then summarize.", "Go", None),
        ("Do not guess, use the tools. Give a summary.", "Go", None),
        ("Use your tools.", "Summarize my order history.", None),
        pytest.param(f"Give a summary. {PADDING} You have access to these tools.", "Go", None, id="late directive"),
        pytest.param(f"You are a router. {PADDING} Simple: one tool suffices.", "Go", "routing", id="late mention"),
        ("Summarize this tool output.", "a b c", "summary"),
        ('Write a title. Never mention tools (such as "read tool"). Don\'t use tools.', "Go", "title"),
        ("You are a router. Your sole function is to score the request.", "Go", "routing"),
    ],
)
def test_a_request_without_tools_is_auxiliary_only_by_its_task(instruction, prompt, expected):
    assert classify_auxiliary_request(build_toolless_request(instruction, user(prompt)).view) == expected


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("Give a summary of what getWeather returns.", None),
        ("Give a summary of what `read` returns.", None),
        ("Call read, and give a summary.", None),
        ("Give a summary that is easy to read.", "summary"),
        ("Give a summary of what getWeatherAlerts returns.", "summary"),
    ],
)
def test_an_instruction_that_names_a_known_function_is_an_agents(instruction, expected):
    view = build_toolless_request(instruction).view
    assert classify_auxiliary_request(view, frozenset({"getWeather", "read"})) == expected


@pytest.mark.parametrize(("prompt", "expected"), [("Summarize our conversation.", "summary"), ("And Lima?", None)])
def test_under_an_agents_instruction_only_the_prompt_states_the_task(prompt, expected):
    sent = build_toolless_request("Use your tools, and give a summary.", ASK, ANSWER, user(prompt))
    assert classify_auxiliary_request(sent.view) == expected


@pytest.mark.parametrize("script", [SCRIPT, {"Oslo": SCRIPT}, [{"error": 503}, *SCRIPT]])
async def test_auxiliary_requests_get_labelled_generic_responses_and_consume_nothing(script):
    async with serving(script) as served:
        responses = [await served.client.post(ROUTE, json=sent.body) for sent in (TITLE, SUMMARY, ROUTING, SCHEMA_CALL)]
        first = await served.client.post(ROUTE, json=request().body)
    assert {(response.status_code, response.headers["x-playground"]) for response in responses} == {(200, "auxiliary")}
    title, summary, routing, schema_call = (received(response.json()).reading for response in responses)
    assert (title.text, "simulated summary" in summary.text) == ("Simulated title", True)
    assert json.loads(routing.text) == schema_call.calls[0].args == NEUTRAL
    assert (first.status_code, first.headers["x-playground"]) == (503 if len(script) == 3 else 200, "scripted")
    assert not served.complaints


@pytest.mark.parametrize(
    "sent",
    [
        build_toolless_request("You are a weather agent."),
        build_toolless_request("Look the weather up with your tools and give a summary."),
        build_toolless_request("Give a summary of what get_weather returns."),
        build_toolless_request("Use your tools.", generationConfig=JSON_CONFIG),
        build_toolless_request("", tools=[]),
        build_toolless_request("Write a title.", tools=[{"functionDeclarations": [{"name": "other"}]}]),
        request(declarations=[{"name": "delete_all"}], toolConfig={"functionCallingConfig": {"mode": "ANY"}}),
    ],
)
async def test_a_stale_script_is_still_rejected(sent):
    async with serving(SCRIPT) as served:
        assert "script is stale" in (await send(served.client, sent)).reading.error.message


async def test_a_run_that_got_only_generic_responses_fails():
    async with serving(SCRIPT) as served:
        assert (await send(served.client, TITLE)).status == 200
    assert served.emulator.refusals == 1
    assert "No reply of the script was served" in served.complaints[0].message


@pytest.mark.parametrize(
    ("key", "other_reply", "agent_prompt", "refusal_count"),
    [
        ("Oslo", {"text": "Hi"}, "hello", 1),
        ("Oslo", SCRIPT[0], "hello", 1),
        ("", {"text": "Hi"}, "hello", 1),
        ("", SCRIPT[0], "hello", 0),
        ("Oslo", {"text": "Hi"}, "Oslo?", 0),
        ("Lima", {"text": "Hi"}, "hello", 0),
    ],
)
async def test_a_displaced_call_that_is_never_served_fails_the_run(key, other_reply, agent_prompt, refusal_count):
    async with serving({key: SCRIPT, "hello": [other_reply]}) as served:
        for sent in (build_toolless_request("You are a weather agent. Give a summary."), request(user(agent_prompt))):
            assert (await send(served.client, sent)).status == 200
    assert served.emulator.refusals == len(served.complaints) == refusal_count
    assert all("get_weather" in each.message and "Weather in Oslo?" in each.message for each in served.complaints)


@pytest.mark.parametrize(
    ("sent", "reply", "is_served"),
    [
        (TITLE, {"text": "Oslo"}, True),
        (ROUTING, {"text": json.dumps(NEUTRAL | {"score": 90})}, True),
        (ROUTING, {"text": "{", "unchecked": True}, True),
        (ROUTING, {"text": "{", "finish": "MAX_TOKENS"}, True),
        (ROUTING, {"text": '{"score": 90}'}, False),
        (ROUTING, {"text": "Warm."}, False),
        (SCHEMA_CALL, {"text": "Warm."}, False),
    ],
)
async def test_a_scripted_reply_that_fits_is_preferred(sent, reply, is_served):
    async with serving([reply]) as served:
        assert ((await send(served.client, sent)).reading.text == reply["text"]) is is_served


async def test_a_program_without_tools_is_told_of_a_missing_key():
    async with serving({"Lima": [{"text": "{}"}]}) as served:
        assert (await send(served.client, ROUTING)).status == 400


async def test_structured_output_with_no_stated_task_gets_a_generic_response_and_a_warning():
    async with serving(SCRIPT) as served:
        reply = await send(served.client, build_toolless_request("", generationConfig=JSON_CONFIG))
        await send(served.client, request())
    assert json.loads(reply.reading.text) == NEUTRAL
    assert [complaint.gravity for complaint in served.complaints] == ["warning"]


async def test_a_title_request_does_not_use_up_the_error_of_the_agents_request():
    async with serving([{"error": 503}, {"text": "Warm."}]) as served:
        assert [(await send(served.client, sent)).status for sent in (TITLE, TITLE, request())] == [503, 200, 503]


def test_a_tool_that_a_title_request_quotes_is_not_reported_as_undeclared():
    prompt = user("Use the `get_weather` tool for Oslo.")
    assert not check_request(Case(build_toolless_request("Write a title.", prompt))).findings
    assert check_request(Case(build_toolless_request("Help the user.", prompt))).findings[0].cause == "tools-not-sent"


@needs_shared
@pytest.mark.skipif(not shutil.which("node"), reason="it needs Node")
@pytest.mark.parametrize("command", [("serve",), ("proxy", "--headless")])
def test_the_shared_program_gets_both_responses(command):
    script = write("replies.yaml", "- calls: [{name: read_file, args: {file_path: a.txt}}]")
    guard, program = write("guard.cjs", NODE_LOOPBACK_ONLY), SHARED / "programs/auxiliary_request.mjs"
    done = cli(*command, "--script", script, "--", "node", "--require", f"./{guard}", program)
    assert [line for line in done.stdout.splitlines() if line.isdecimal()] == ["200", "200"]


TITLE_EXCHANGE = Exchange(TITLE, received(answer("Oslo weather")))
AGENT_EXCHANGES = [
    Exchange(request(ASK), received(calls(OSLO))),
    Exchange(request(ASK, CALL, RESULT), received(answer("Warm."))),
    Exchange(request(ASK, CALL, RESULT, ANSWER, user("Thanks")), received(answer("Bye."))),
]


def render_timeline(session):
    return [plain(line).strip() for line in timeline_lines(session.tip, 100)]


@pytest.mark.parametrize("index", range(4))
@pytest.mark.parametrize(
    "auxiliary",
    [TITLE_EXCHANGE, Exchange(SCHEMA_CALL, received(calls(("respond_in_schema", NEUTRAL))))],
    ids=["title", "schema call"],
)
def test_an_auxiliary_request_is_one_row_in_its_conversation(index, auxiliary):
    exchanges = [*AGENT_EXCHANGES[:index], auxiliary, *AGENT_EXCHANGES[index:]]
    if auxiliary.request is SCHEMA_CALL and index == 3:  # a call at the tip is shown, since it may await a decision
        exchanges.append(TITLE_EXCHANGE)
    session = session_from(exchanges)
    lines = render_timeline(session)
    assert len(session.branches) == 1
    assert sum(line.startswith("▸ auxiliary request: ") for line in lines) == len(exchanges) - 3
    assert [line for line in lines if not line.startswith("▸")] == render_timeline(session_from(AGENT_EXCHANGES))
    assert [exchange.request.body for exchange in every_exchange(session)] == [sent.body for sent, *_ in exchanges]
    assert parse_yaml(reply_script(session.path()))["Weather in Oslo?"] == SCRIPT


def test_a_title_request_that_is_still_in_flight_is_folded_as_steps_arrive():
    session, timeline = Session(), Timeline()
    conversations = Conversations(session)
    title = conversations.add_request(TITLE)
    agent = conversations.add_request(AGENT_EXCHANGES[0].request)
    conversations.add_reply(agent, AGENT_EXCHANGES[0].reply)
    conversations.add_reply(title, TITLE_EXCHANGE.reply)
    following = conversations.add_request(AGENT_EXCHANGES[1].request)
    assert build_request(conversations.state(following)).body == AGENT_EXCHANGES[1].request.body
    for node in reversed(list(back_from(session.tip))):
        timeline.update(node)
    (fresh := Timeline()).update(session.tip)
    assert timeline.rows == fresh.rows
    assert ([row.reply.reading.text for row in timeline.rows if row.is_folded], len(timeline.cells)) == (
        ["Oslo weather"],
        1,
    )


def test_a_program_that_only_summarizes_is_not_folded():
    session = session_from(
        [Exchange(build_toolless_request("Summarize.", user(text)), received(answer(text))) for text in "ab"]
    )
    assert len(session.branches) == 2
    assert "1 › b" in render_timeline(session)


ROUTING_EXCHANGE = Exchange(ROUTING, received(answer(json.dumps(NEUTRAL))))
WRAPPED_TITLE = build_toolless_request("Write a title.", user("Generate a title for: Weather in Oslo?"))
WRAPPED_TITLE_EXCHANGE = Exchange(WRAPPED_TITLE, TITLE_EXCHANGE.reply)
SCHEMA_CALL_EXCHANGE = Exchange(SCHEMA_CALL, received(calls(("respond_in_schema", NEUTRAL))))


@pytest.mark.parametrize(
    "leading",
    [
        [TITLE_EXCHANGE, ROUTING_EXCHANGE],
        [WRAPPED_TITLE_EXCHANGE, ROUTING_EXCHANGE],
        [ROUTING_EXCHANGE, WRAPPED_TITLE_EXCHANGE],
        [TITLE_EXCHANGE, SCHEMA_CALL_EXCHANGE, ROUTING_EXCHANGE],
    ],
    ids=["same prompt", "wrapped first", "wrapped second", "three"],
)
def test_several_auxiliary_requests_before_the_first_main_one_are_folded(leading):
    session, timeline = session_from([*leading, *AGENT_EXCHANGES]), Timeline()
    lines = render_timeline(session)
    assert len(session.branches) == 1
    assert all(line.startswith("▸ auxiliary request: ") for line in lines[: len(leading)])
    assert lines[len(leading) :] == render_timeline(session_from(AGENT_EXCHANGES))
    assert [each.request.body for each in every_exchange(session)] == [
        each.request.body for each in (*leading, *AGENT_EXCHANGES)
    ]
    for node in session.path():
        timeline.update(node)
    (fresh := Timeline()).update(session.tip)
    assert timeline.rows == fresh.rows


def test_leading_auxiliary_requests_that_are_still_in_flight_are_folded():
    conversations = Conversations(session := Session())
    exchanges = [TITLE_EXCHANGE, ROUTING_EXCHANGE, AGENT_EXCHANGES[0]]
    positions = [conversations.add_request(exchange.request) for exchange in exchanges]
    for position, exchange in zip(positions, exchanges, strict=True):
        conversations.add_reply(position, exchange.reply)
    lines = render_timeline(session)
    assert sum(line.startswith("▸ auxiliary request: ") for line in lines) == 2
    assert [line for line in lines if not line.startswith("▸")] == render_timeline(session_from(AGENT_EXCHANGES[:1]))


def test_a_retried_leading_auxiliary_request_is_folded():
    failure = Exchange(TITLE, received(error(503, "Overloaded")))
    session = session_from([failure, TITLE_EXCHANGE, *AGENT_EXCHANGES])
    expected = render_timeline(session_from(AGENT_EXCHANGES))
    assert len(session.branches) == 1
    assert render_timeline(session)[-len(expected) - 1 :] == ["▸ auxiliary request: Oslo weather", *expected]


@pytest.mark.parametrize("sent", [TITLE, WRAPPED_TITLE, ROUTING, SCHEMA_CALL])
async def test_an_exported_script_omits_generic_responses(sent):
    generic = await Emulator(Scripted(parse_script(SCRIPT))).answer(sent, ROUTE)
    session = session_from([Exchange(sent, generic, generic.backend), *AGENT_EXCHANGES])
    assert reply_script(session.path()) == reply_script(session_from(AGENT_EXCHANGES).path())


def test_an_exported_script_keeps_a_models_title_only_under_a_key_of_its_own():
    shared_key, own_key = (
        reply_script(session_from([title, *AGENT_EXCHANGES]).path())
        for title in (TITLE_EXCHANGE, WRAPPED_TITLE_EXCHANGE)
    )
    assert shared_key == reply_script(session_from(AGENT_EXCHANGES).path())
    assert parse_yaml(own_key)[WRAPPED_TITLE.view.prompt] == [{"text": "Oslo weather"}]
