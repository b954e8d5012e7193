"""Each cause on cases of our own, apart from those in ../shared."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from playground.core.kinds import Service
from playground.core.loop import WITHHELD_ERROR
from playground.core.reading import Call
from playground.core.state import CallState
from playground.core.values import as_object
from playground.dialects.requests import Request
from playground.doctor import diagnose, repair_all
from playground.doctor.case import Case
from playground.doctor.causes import CAUSES
from playground.doctor.gate import check_request
from playground.doctor.paths import subject_at
from playground.engine.calls import build_rejection
from tests.fuzzing import mutations
from tests.loopback import SIGNATURE, answer, calls, error, reply
from tests.support import ROOT, declaration, diagnose_file, model_calls, received, request, results, user, write

ASK, OSLO, WARM = user("Weather in Oslo?"), ("get_weather", {"city": "Oslo"}), ("get_weather", {"celsius": 20})
CALL, RESULT, BOTH = model_calls(OSLO), results(WARM), model_calls(OSLO, ("get_weather", {"city": "Lima"}))
BARE_CALL = {"role": "model", "parts": [{"functionCall": CALL["parts"][0]["functionCall"]}]}
TOOL, X = "/tools/0/functionDeclarations/0", "/tools/0/functionDeclarations/0/parameters/properties/x"
OLD = "gemini-2.5-flash"
SPLIT_RESULTS = (RESULT, {"parts": results(WARM, WARM)["parts"][1:]})


def subset(schema, **more):
    parameters = {"type": "OBJECT", "properties": {"x": schema}, **more}
    return request(
        declarations=[{"name": "get_weather", "description": "Current weather for one city.", "parameters": parameters}]
    )


def mode(name, *contents, **more):
    return request(*contents, toolConfig={"functionCallingConfig": {"mode": name, **more}})


def signed(signature):
    return request(ASK, {"role": "model", "parts": [CALL["parts"][0] | {"thoughtSignature": signature}]}, RESULT)


def interaction(*steps, **fields):
    tool = {"type": "function", "name": "get_weather", "description": "Current weather for one city."}
    return Request(
        "interactions", "", {"model": "gemini-3.8-flash", "input": [STEP_ASK, *steps], "tools": [tool], **fields}
    )


def thinking(model="gemini-3.8-flash", **config):
    return request(model=model, generationConfig={"thinkingConfig": config})


THINKING = "/generationConfig/thinkingConfig"
LOOPED = declaration() | {
    "parametersJsonSchema": {"type": "object", "properties": {"x": {"$ref": "#"}}, "required": ["x"]}
}
WITH_IMAGE = {"parts": [{"functionResponse": RESULT["parts"][0]["functionResponse"] | {"parts": [{"inlineData": {}}]}}]}
STEP_ASK = {"type": "user_input", "content": [{"type": "text", "text": "Weather in Oslo?"}]}
THOUGHT = {"type": "thought", "signature": SIGNATURE}
STEP_CALL = {"type": "function_call", "id": "c0", "name": "get_weather", "arguments": {}}
STEP_RESULT = {"type": "function_result", "call_id": "c0", "result": "warm"}
HEAVY = {"type": "array", "maxItems": 500, "items": {"type": "array", "maxItems": 500, "items": {"type": "string"}}}

# The cause, the place under /request, the request, and whether it can be repaired.
FROM_THE_REQUEST = [
    (
        "tools-not-sent",
        "/generation_config/tools",
        request(tools=None, generation_config={"tools": request().body["tools"]}),
        True,
    ),
    ("tools-not-sent", "/tools/0", request(tools=[declaration()]), True),
    ("tools-not-sent", "/tools/0/functionDeclarations", request(tools=[{"functionDeclarations": []}]), False),
    ("mode-none", "/toolConfig/functionCallingConfig/mode", mode("none"), True),
    (
        "json-mode-with-tools",
        "/generation_config/response_mime_type",
        request(model=OLD, generation_config={"response_mime_type": "application/json"}),
        False,
    ),
    ("signature-missing", "/contents/1/parts/0", request(ASK, BARE_CALL, RESULT), True),
    ("signature-corrupt", "/contents/1/parts/0/thoughtSignature", signed("not base64!"), True),
    ("signature-corrupt", "/contents/1/parts/0/thoughtSignature", signed(SIGNATURE[:12]), True),
    ("response-count-mismatch", "/contents/2", request(ASK, BOTH, RESULT), False),
    ("call-made-not-run", "/contents/1/parts/0", request(ASK, CALL, user("Well?")), False),
    (
        "call-arguments-joined",
        "/contents/1/parts/0/functionCall/args",
        request(ASK, model_calls(("get_weather", "{}{}")), RESULT),
        False,
    ),
    (
        "bad-call-payload",
        "/contents/1/parts/0/functionCall/args",
        request(ASK, model_calls(("get_weather", [1])), RESULT),
        False,
    ),
    (
        "result-media-unsupported",
        "/contents/2/parts/0/functionResponse/parts",
        request(ASK, CALL, WITH_IMAGE, model=OLD),
        False,
    ),
    ("schema-too-deep", f"{TOOL}/parametersJsonSchema/properties/x", request(declarations=[LOOPED]), False),
    ("bad-setting", f"{THINKING}/thinkingLevel", thinking(thinkingLevel="MINIMAL"), True),
    ("bad-setting", f"{THINKING}/thinkingLevel", thinking(OLD, thinkingLevel="LOW"), True),
    ("bad-setting", f"{THINKING}/thinkingBudget", thinking(thinkingLevel="LOW", thinkingBudget=9), True),
    ("bad-setting", f"{THINKING}/includeThoughts", thinking(OLD, thinkingBudget=0, includeThoughts=True), True),
    ("tools-not-sent", "/tools", request(config={"temperature": 0}), False),
    (
        "response-count-mismatch",
        "/contents/2",
        request(ASK, BOTH, *SPLIT_RESULTS),
        True,
    ),
    (
        "response-id-or-name-mismatch",
        "/contents/2/parts/0/functionResponse/name",
        request(ASK, CALL, results(("other", {}))),
        True,
    ),
    ("turn-order", "/contents/0", request(CALL, RESULT), False),
    ("turn-order", "/contents/3", request(ASK, CALL, user("Hurry"), RESULT), True),
    ("turn-order", "/contents/1", request(ASK, RESULT), False),
    ("turn-order", "/contents/1", request(ASK, CALL), False),
    ("wrong-role", "/contents/2/role", request(ASK, CALL, results(WARM, role="model")), True),
    ("wrong-role", "/contents/0/role", request(user("Be brief.") | {"role": "system"}, ASK), True),
    ("empty-parts", "/contents/1/parts/1", request(ASK, CALL | {"parts": [*CALL["parts"], {}]}, RESULT), True),
    (
        "bad-call-payload",
        "/contents/1/parts/0/functionCall/args",
        request(ASK, model_calls(("get_weather", '{"a": 1}')), RESULT),
        True,
    ),
    (
        "bad-call-payload",
        "/contents/2/parts/0/functionResponse/response/a/0/$ref",
        request(ASK, CALL, results(("get_weather", {"a": [{"$ref": "#"}]}))),
        True,
    ),
    (
        "result-mixed-with-other-parts",
        "/contents/2/parts/1",
        request(ASK, CALL, RESULT | {"parts": [*RESULT["parts"], {"text": "Briefly"}]}),
        True,
    ),
    ("openai-shape", f"{TOOL}/strict", request(declarations=[declaration() | {"strict": True}]), True),
    ("openai-shape", "/tools/0", request(tools=[{"name": "f", "input_schema": {"type": "object"}}]), True),
    ("schema-unsupported", f"{X}/const", subset({"type": "STRING", "const": "a"}), True),
    ("schema-unsupported", X, subset({"description": "No type, on Vertex."}), True),
    ("array-without-items", f"{X}/items", subset({"type": "ARRAY", "items": {"type": "array"}}), False),
    ("required-not-in-properties", f"{TOOL}/parameters/required/0", subset({"type": "STRING"}, required=["y"]), False),
    ("enum-invalid", f"{X}/enum/1", subset({"type": "STRING", "enum": ["a", ""]}), True),
    ("bad-function-name", "/tools/0/functionDeclarations/1/name", request(declarations=[declaration()] * 2), False),
    (
        "allowed-names-misuse",
        "/toolConfig/functionCallingConfig/allowedFunctionNames/1",
        mode("ANY", allowedFunctionNames=["get_weather", "x"]),
        True,
    ),
    (
        "too-many-states",
        f"{TOOL}/parametersJsonSchema/properties/x",
        mode("ANY").with_setup(declarations=(declaration(x=HEAVY),)),
        False,
    ),
    (
        "builtin-with-functions",
        "/tools/1",
        request(model=OLD, tools=[*request().body["tools"], {"code_execution": {}}]),
        False,
    ),
    ("cached-content-with-tools", "/tools", request(cached_content="cachedContents/a"), False),
    ("any-mode-loop", "/toolConfig/functionCallingConfig/mode", mode("ANY", ASK, CALL, RESULT), True),
    ("repeated-call", "/contents/3/parts/0", request(ASK, *[CALL, RESULT] * 3), False),
    (
        "call-written-as-text",
        "/contents/1/parts/0",
        request(ASK, user('[Called get_weather with {"city": "Oslo"}]') | {"role": "model"}, ASK),
        False,
    ),
    ("tools-not-sent", "/tools/0/functionDeclaration", request(tools=[{"functionDeclaration": [declaration()]}]), True),
    ("unknown-field", "/toolConfig/mode", request(toolConfig={"mode": "ANY"}), False),
    (
        "unknown-field",
        "/contents/1/parts/0/functionCall/thoughtSignature",
        request(
            ASK,
            {
                "role": "model",
                "parts": [{"functionCall": BARE_CALL["parts"][0]["functionCall"] | {"thoughtSignature": SIGNATURE}}],
            },
            RESULT,
        ),
        True,
    ),
    (
        "openai-shape",
        "/contents/2/parts/0/functionResponse/content",
        request(ASK, CALL, {"parts": [{"functionResponse": {"id": "c0", "name": "get_weather", "content": "warm"}}]}),
        True,
    ),
    ("bad-setting", "/toolConfig/functionCallingConfig/mode", mode("SOMETIMES"), False),
    (
        "schema-unsupported",
        f"{X}/properties",
        subset({"type": "STRING", "properties": {"y": {"type": "STRING"}}}),
        False,
    ),
    ("model-without-tools", "/tools", request(model="gemma-3-12b-it"), False),
    ("tools-not-sent", "/tools", request(user("Please use the track_parcel tool on QX-1.")), False),
    (
        "streamed-call-not-merged",
        "/contents/1/parts/1",
        request(ASK, model_calls(OSLO, ("", {"days": 2})), RESULT),
        False,
    ),
    ("signature-missing", "/input/1", interaction(STEP_CALL, STEP_RESULT), True),
    (
        "response-id-or-name-mismatch",
        "/input/3/call_id",
        interaction(THOUGHT, STEP_CALL, STEP_RESULT | {"call_id": "x"}),
        True,
    ),
    (
        "response-count-mismatch",
        "/input/4",
        interaction(THOUGHT, STEP_CALL, STEP_CALL | {"id": "c1"}, STEP_RESULT),
        False,
    ),
    ("turn-order", "/input/1", interaction(STEP_RESULT), False),
    ("mode-none", "/generation_config/tool_choice", interaction(generation_config={"tool_choice": "none"}), True),
    ("openai-shape", "/tool_choice", interaction(tool_choice="any"), False),
]
FROM_THE_REPLY = [
    ("vague-declaration", f"/request{TOOL}", request(declarations=[{"name": "f"}]), answer()),
    (
        "call-written-as-text",
        "/response/candidates/0/content/parts/0",
        request(),
        answer("I'll call `get_weather` now."),
    ),
    ("max-tokens", "/response/candidates/0/finishReason", request(), reply(finish="MAX_TOKENS")),
    ("safety-block", "/response/candidates/0/finishReason", request(), reply(finish="SPII")),
    ("empty-candidate", "/response/candidates/0", request(), answer("")),
    (
        "malformed-function-call",
        "/response/candidates/0/finishReason",
        request(),
        reply(finish="MALFORMED_FUNCTION_CALL"),
    ),
    (
        "undeclared-function-called",
        "/response/candidates/0/content/parts/0/functionCall/name",
        request(),
        calls(("other", {})),
    ),
    ("tools-not-sent", "/request", request(tools=None), calls(OSLO)),
    (
        "instruction-forbids-tools",
        "/request/systemInstruction",
        request().with_setup(system="Never use tools."),
        answer(),
    ),
    (
        "signature-corrupt",
        "/request/contents/1/parts/0/thoughtSignature",
        signed("c2lnbmVk"),
        error(400, "Corrupted thought signature."),
    ),
    ("request-failed", "/response/error", request(), error(429)),
    (
        "invented-argument-value",
        "/response/candidates/0/content/parts/0/functionCall/args/x",
        subset({"type": "STRING", "description": "One of north, south or east."}),
        calls(("get_weather", {"x": "upwards"})),
    ),
    (
        "invented-argument-value",
        "/request/contents/1/parts/0/functionCall/args/city",
        request(
            ASK,
            model_calls(("get_weather", {"city": "Atlantis"})),
            results(("get_weather", {"error": "Unknown city Atlantis"})),
        ),
        answer("I could not find it."),
    ),
    (
        "argument-type-mismatch",
        "/response/candidates/0/content/parts/0/functionCall/args/x",
        subset({"type": "ARRAY", "items": {"type": "STRING"}}),
        calls(("get_weather", {"x": "[]"})),
    ),
    (
        "tool-result-is-error",
        "/request/contents/2/parts/0/functionResponse/response/error",
        request(ASK, CALL, results(("get_weather", {"error": "No sensor."}))),
        answer("Sorry, I cannot tell."),
    ),
    (
        "schema-empty",
        f"/request{X}",
        subset({"type": "OBJECT"}),
        error(400, "properties: should be non-empty for OBJECT type"),
    ),
    (
        "request-failed",
        "/request",
        mode("ANY").with_setup(declarations=(declaration("max_wind"),)),
        error(400, "Request contains an invalid argument."),
    ),
]


@pytest.mark.parametrize(("cause", "where", "asked", "repairable"), FROM_THE_REQUEST)
def test_found_from_the_request_alone(cause, where, asked, repairable):
    case = Case(asked, backend=Service.VERTEX)
    first = diagnose(case)[0]
    assert (first.cause, first.where) == (cause, f"/request{where}")
    assert first.severity != "hint"
    repaired, fixed = repair_all(case)
    assert bool(fixed) == repairable
    if repairable:
        assert all(each.severity == "hint" for each in diagnose(Case(repaired, backend=Service.VERTEX)))


@pytest.mark.parametrize(("cause", "where", "asked", "response"), FROM_THE_REPLY)
def test_found_with_the_reply(cause, where, asked, response):
    first = diagnose(Case(asked, received(response)))[0]
    assert (first.cause, first.where) == (cause, where)
    assert first.severity != "hint"


@pytest.mark.parametrize(
    "asked",
    [
        request(ASK, BOTH, results(WARM, WARM)),
        request(ASK, BARE_CALL, RESULT, model=OLD),
        request(ASK, BARE_CALL, RESULT, user("Warm.") | {"role": "model"}, ASK),
        mode("NONE", ASK, CALL, RESULT),
        request(ASK, CALL, RESULT, user("I called get_weather(city='Oslo').") | {"role": "model"}, ASK),
        request(user("How do I use a lambda function?"), tools=None),
        request(ASK, *[turn for n in range(3) for turn in (CALL, results(("get_weather", {"n": n})))]),
        request(ASK, CALL | {"parts": [*CALL["parts"], {"kindOfTheFuture": {}}]}, RESULT),
        signed("c2tpcF90aG91Z2h0X3NpZ25hdHVyZV92YWxpZGF0b3I="),
        subset({"type": "object", "properties": {"const": {"type": "string", "title": "A property, not a keyword"}}}),
        interaction(THOUGHT, STEP_CALL, STEP_RESULT),
        request(ASK, CALL, results(("get_weather", {"error": "Say which Oslo."}))),
        interaction(previous_interaction_id="x").with_history([STEP_RESULT]),
    ],
)
def test_a_healthy_request_gets_hints_at_most(asked):
    assert {each.severity for each in diagnose(Case(asked))} <= {"hint"}


def test_a_redacted_signature_is_reported_as_unchecked_and_is_no_excuse():
    asked = signed("<REDACTED>")
    assert [(each.cause, each.severity) for each in diagnose(Case(asked))] == [("not-checked", "hint")]
    assert diagnose(Case(asked, received(error(400, "Corrupted thought signature."))))[0].where.endswith("Signature")
    assert "Base64 decoding failed" in check_request(Case(asked)).message
    assert diagnose(Case(signed("REDACTED" + "?" * 80)))[0].cause == "signature-corrupt"


@pytest.mark.parametrize(("cause", "where", "asked", "response"), FROM_THE_REPLY)
def test_a_file_of_the_exchange_gets_the_same_finding(cause, where, asked, response):
    exchange = {"model": asked.model, "request": asked.body, "response": response}
    first = diagnose_file(write("case.json", json.dumps(exchange)))[0].findings[0]
    assert (first.cause, first.where) == (cause, where)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Use the lookup_order tool for every question.", "lookup_order"),
        ("Always call `getBalance` first.", "getBalance"),
        ("Use search_flights to find a route.", "search_flights"),
        ("Answer with the tool named order_status.", "order_status"),
        ("Use the get_weather tool.", ""),
        ("Use snake_case for keys, and use order_id to name an order.", ""),
        ('You are an agent. Use a warm tone. Your internal name is "shop_agent".', ""),
        ("Never call delete_account.", ""),
        ("In Python, call read_csv to load a file.", ""),
    ],
)
def test_a_text_names_a_tool_only_if_it_treats_it_as_one(text, named):
    for asked in (request().with_setup(system=text), request(user(text))):
        messages = [each.message for each in diagnose(Case(asked)) if each.cause == "tools-not-sent"]
        assert messages == ([f"The text asks for `{named}`, which is not declared."] if named else [])


def described(name, description):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}}
    return request(declarations=[{"name": name, "description": description, "parametersJsonSchema": schema}])


@pytest.mark.parametrize(
    "asked",
    [
        described("get_weather", "Current weather for one city.\n\nArgs:\n    city (str): Its name in English."),
        described("get_weather", "Current weather for one city.\n\n:param city: Its name in English."),
        described("transfer_to_agent", "Transfer."),
        request(tools=None).with_setup(system='You are an agent. Use plain words. Your internal name is "help_desk".'),
        request(tools=[]).with_setup(system="You write poems."),
    ],
)
def test_nothing_at_all_is_said_of(asked):
    assert diagnose(Case(asked)) == []


def test_a_value_that_the_user_gave_is_not_invented():
    asked = request(ASK, CALL, results(("get_weather", {"error": "Unknown city Oslo"})))
    assert "invented-argument-value" not in [each.cause for each in diagnose(Case(asked))]


def test_a_signature_inside_the_call_is_named_as_misplaced_and_not_as_missing():
    part = {"functionCall": CALL["parts"][0]["functionCall"] | {"thoughtSignature": SIGNATURE}}
    (finding,) = diagnose(Case(request(ASK, {"role": "model", "parts": [part]}, RESULT)))
    assert finding.message.startswith("The thought signature is misplaced")


def test_every_cause_has_a_case_of_our_own():
    tested_elsewhere = {
        "not-checked",
        "too-many-tools",
        "part-not-sent-back",
        "callable-not-convertible",
        "key-in-text",
        "client-rejects-reply",
        "declaration-changed",
        "live-input-during-call",
        "context-cut",
        "schema-keywords-dropped",
    }
    assert {each[0] for each in (*FROM_THE_REQUEST, *FROM_THE_REPLY)} | tested_elsewhere == CAUSES.keys()


def test_a_long_broken_history_is_repaired_whole():
    rounds = [turn for n in range(300) for turn in (model_calls(("get_weather", {"n": n})), results(WARM, role="tool"))]
    repaired, fixed = repair_all(Case(request(ASK, *rounds)))
    assert len(fixed) == 300
    assert check_request(Case(repaired)).status == 200


def test_what_once_drew_a_false_alarm():
    chinese = {"name": "get_weather", "description": "查询城市当前的天气"}
    assert not diagnose(Case(request(user("你好"), declarations=[chinese]), received(answer("你好！"))))
    assert not check_request(
        Case(subset({"type": "STRING"}, additionalProperties=False), backend=Service.VERTEX)
    ).message
    assert not diagnose(Case(request(ASK, CALL, user("") | {"role": "model"}, RESULT)))


def test_hints_on_declarations():
    choice = {"type": "string", "description": "Either 'c' or 'f'."}
    tools = [
        declaration(),
        declaration("weather_now", unit=choice),
        *(declaration(f"t{n}", "", a={}) for n in range(11)),
    ]
    case = Case(request(user("Book a flight"), declarations=tools), switched_off=(declaration("book_flight"),))
    said = " ".join(each.message for each in diagnose(case) if each.severity == "hint")
    for fragment in ("almost alike", "in words only", "no description", "13 tools", "switched off"):
        assert fragment in said


def test_a_server_error_names_the_tool_not_its_index():
    message = "* GenerateContentRequest.tools[0].function_declarations[0].parameters.properties[x].pattern: too odd"
    case = Case(subset({"type": "STRING", "pattern": "("}), received(error(400, message)))
    first = diagnose(case)[0]
    assert first.where == f"/request{X}/pattern"
    assert "`get_weather` > its parameter `x`" in first.message
    assert subject_at(case.view, first.where) == "tool get_weather"


@given(
    st.data(),
    st.sampled_from([each[2] for each in FROM_THE_REQUEST]),
    st.sampled_from([each[3] for each in FROM_THE_REPLY]),
)
def test_a_mangled_request_is_examined_and_repaired_without_a_crash(data, asked, response):
    case = Case(asked.with_body(as_object(data.draw(mutations(asked.body)))), received(response))
    assert all(each.cause in CAUSES and isinstance(subject_at(case.view, each.where), str) for each in diagnose(case))
    for backend in (Service.DEVELOPER, Service.VERTEX):
        verdict = check_request(Case(case.request, backend=backend))
        assert bool(verdict.message) == (verdict.status != 200)
    check_request(Case(repair_all(case)[0]))


def test_the_docs_list_every_cause():
    rows = re.findall(r"^\| `([a-z-]+)` \| (.+?) \|", (ROOT / "docs/doctor.md").read_text(), re.MULTILINE)
    assert {cause: text for cause, text in rows if "-" in cause} == {id: cause.summary for id, cause in CAUSES.items()}


def test_computer_use_alone_is_a_tool():
    case = Case(request(user("Use the function click."), tools=[{"computerUse": {}}]))
    assert "tools-not-sent" not in [finding.cause for finding in diagnose(case)]


@pytest.mark.parametrize(
    ("error", "is_reported"),
    [
        ("User 42 does not exist", True),
        ("The user 42 does not exist", True),
        ("Rejected by the bank", True),
        (build_rejection(CallState(0, Call("get_weather", {})), "Too much").response["error"], False),
        (WITHHELD_ERROR, False),
    ],
)
def test_a_tool_error_is_reported_unless_it_stands_for_a_decision(error, is_reported):
    history = (user("Weather?"), model_calls(("get_weather", {})), results(("get_weather", {"error": error})))
    causes = [finding.cause for finding in diagnose(Case(request(*history)))]
    assert ("tool-result-is-error" in causes) == is_reported
