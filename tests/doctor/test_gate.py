"""The gate refuses what Gemini refuses, in its words, and nothing else."""

import json

import pytest

from playground.core.kinds import Service
from playground.dialects.requests import Request
from playground.doctor import diagnose
from playground.doctor.case import Case
from playground.doctor.gate import check_request
from tests.doctor.test_causes import (
    ASK,
    BARE_CALL,
    BOTH,
    CALL,
    FROM_THE_REQUEST,
    OLD,
    RESULT,
    SPLIT_RESULTS,
    STEP_CALL,
    STEP_RESULT,
    THOUGHT,
    WARM,
    interaction,
    mode,
    signed,
    subset,
    thinking,
)
from tests.loopback import SIGNATURE, error
from tests.support import SHARED, declaration, needs_shared, received, request, results, user

VERTEX = Service.VERTEX
WRONG_ID = {"parts": [{"functionResponse": RESULT["parts"][0]["functionResponse"] | {"id": "mine"}}]}
SPLIT = (ASK, BOTH, *SPLIT_RESULTS)
SEARCH = [*request().body["tools"], {"googleSearch": {}}]
CHAT_CALL = {"id": "c0", "type": "function", "function": {"name": "get_weather", "arguments": "{}"}}
CHAT_SIGNED = {
    "role": "assistant",
    "tool_calls": [CHAT_CALL | {"extra_content": {"google": {"thought_signature": SIGNATURE}}}],
}
CHAT_RESULT = {"role": "tool", "tool_call_id": "c0", "content": "warm"}


def chat(*messages, model="gemini-3.8-flash", **fields):
    return Request(
        "openai", model, {"model": model, "messages": [{"role": "user", "content": "Hi"}, *messages], **fields}
    )


def on_vertex(asked):
    return Case(asked, backend=VERTEX)


def verdict(asked):
    return check_request(asked if isinstance(asked, Case) else Case(asked))


@needs_shared
@pytest.mark.parametrize("file", sorted((SHARED / "faults").glob("*.json")), ids=lambda file: file.stem)
def test_each_reported_fault_gets_the_servers_words(file):
    fault = json.loads(file.read_text())
    found = verdict(Case(Request("generate", fault["model"], fault["request"]), backend=Service(fault["backend"])))
    said = (fault.get("response") or {}).get("error", {}).get("message", "")
    if not fault.get("response"):
        assert [each.cause for each in found.findings[:1] if found.message] in ([], [fault["expect"]["cause"]])
        assert bool(found.message) == (fault["expect"]["cause"] != "none")
    elif "too many states" in said:  # the threshold is not published
        assert (found.status, [each.cause for each in found.findings]) == (200, ["too-many-states"])
    else:
        assert found.message.partition("(.)")[0] == said.partition("(.)")[0]  # names may now hold colons, and be longer


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        (subset({"type": "ARRAY"}), "* GenerateContentRequest.tools[0].function_declarations[0].parameters.properties[x].items: missing field.\n"),
        (subset({"const": "{x}"}), """Unknown name "const" at 'tools[0].function_declarations[0].parameters.properties[0].value': Cannot"""),
        (subset({"type": "STRING", "enum": ["a", ""]}), "properties[x].enum[1]: cannot be empty"),
        (subset({"type": "text"}), """.value.type' (type.googleapis.com/google.ai.generativelanguage.v1beta.Type), "text\""""),
        (on_vertex(subset({"description": "Any."})), "`get_weather` functionDeclaration `parameters.x` schema didn't specify"),
        (on_vertex(subset({"type": "STRING"}, required=["y"])), "required fields ['y'] are not defined"),
        (request(declarations=[declaration()] * 2), "Duplicate function declaration found: get_weather"),
        (request(declarations=[declaration(f"f{n}") for n in range(513)]), "At most 512"),
        (request(tools=[{"type": "function", "function": {}}]), """"type" at 'tools[0]': Cannot find field.\nInvalid JSON payload received. Unknown name "function\""""),
        (request(tools=None, config={"tools": request().body["tools"]}), 'Unknown name "config": Cannot find field.'),
        (request(systemInstruction="Be brief."), "Invalid value at 'system_instruction' (type.googleapis.com/"),
        (thinking("gemini-3.6-flash", thinkingBudget=0), "invalid argument"),
        (chat(model=""), "invalid argument"),
        (thinking("gemini-2.5-flash-lite", thinkingBudget=24577), "budget 24577 is invalid. Please choose a value between 512 and 24576."),
        (request(model="my model"), "unexpected model name format"),
        (request(model="gemini-helium", generationConfig={"responseLogprobs": True}), "Logprobs is not enabled"),
        (request(model=OLD, generationConfig={"responseModalities": ["AUDIO"]}), "only supports text output"),
        (interaction(background=True, store=False), "invalid argument"),
        (request(ASK, {"role": "model", "parts": []}, ASK), "contents[1].parts: contents.parts must not be empty"),
        (request(ASK, {"role": "user"}), "contents[1].parts: contents.parts must not be empty"),
        (request(contents=[]), "contents is not specified"),
        (request(ASK, BARE_CALL, RESULT), "function call `default_api:get_weather` , position 2."),
        (request(ASK, BARE_CALL, RESULT, model="gemini-flash-latest"), "missing a thought_signature"),
        (on_vertex(request(ASK, BARE_CALL, RESULT)), "in the 2. content block is missing a `thought_signature`"),
        (signed("not base64!"), """'contents[1].parts[0].thought_signature' (TYPE_BYTES), Base64 decoding failed for "not base64!\""""),
        (on_vertex(request(*SPLIT)), "number of function response parts"),
        (request(ASK, CALL, results(("", {}))), "contents[2].parts[0].function_response.name: Name cannot be empty."),
        (request(ASK, CALL, results(("other", {})), model="gemini-3.7-flash"), "Request contains an invalid argument."),
        (request(ASK, CALL, results(("get_weather", {"$ref": "#/a"}))), "The referenced name `#/a`"),
        (request(ASK, CALL, results(WARM, role="tool")), "Role 'tool' is not supported."),
        (request(ASK | {"role": "system"}, ASK, model=OLD), "Please use a valid role: user, model."),
        (mode("ANY", allowedFunctionNames=["other"]), "should be a subset"),
        (thinking(thinkingLevel="minimal"), "Thinking level MINIMAL is not supported for this model. Please retry"),
        (thinking("gemini-2.5-flash-lite", thinkingLevel="LOW"), "Thinking level is not supported for this model."),
        (request(model="gemini-3.8-flsah"), "models/gemini-3.8-flsah is not found for API version v1beta"),
        (interaction(STEP_CALL, STEP_RESULT), "missing a thought_signature"),
        (interaction(THOUGHT, STEP_CALL, STEP_RESULT | {"call_id": "mine"}), "invalid argument"),
        (chat({"role": "assistant", "tool_calls": [CHAT_CALL]}, CHAT_RESULT), "missing a thought_signature"),
        (chat(CHAT_SIGNED, CHAT_RESULT | {"tool_call_id": "mine"}), "contents[2].parts[0].function_response.name: Name cannot"),
        (chat(store=False), 'Unknown name "store": Cannot find field.'),
        (chat(extra_body={"extra_body": {}}), """Unknown name "extra_body" at 'extra_body'"""),
        (chat(reasoning_effort="low", extra_body={"google": {"thinking_config": {"thinking_level": "low"}}}), "found both"),
        (on_vertex(chat()), "Malformed publisher model (`model`: 'gemini-3.8-flash')"),
    ],
)  # fmt: skip
def test_a_certain_fault_is_refused(asked, words):
    assert words in verdict(asked).message


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        (request(ASK, CALL, WRONG_ID), "response-id-or-name-mismatch"),
        (request(ASK, CALL, results(("other", {}))), "response-id-or-name-mismatch"),
        (request(*SPLIT), "response-count-mismatch"),
        (request(ASK, CALL, user("Well?")), "call-made-not-run"),
        (request(ASK, CALL, model=OLD), "turn-order"),
        (request(ASK | {"role": "system"}, ASK), "wrong-role"),
        (on_vertex(request(ASK, CALL, RESULT)), "unknown-field"),
        (signed("signature_REDACTED_10"), "signature-corrupt"),
        (signed(SIGNATURE[:12]), "signature-corrupt"),
        (mode("NONE", allowedFunctionNames=["get_weather"]), "allowed-names-misuse"),
        (thinking(OLD, thinkingLevel="LOW"), "bad-setting"),
        (request(ASK, {"role": "model"}, ASK), "empty-parts"),
        (request(newerThanUs=1), "unknown-field"),
        (request(model="gemini-5-xenon"), "request-failed"),
        (request(model="gemini-xenon"), "request-failed"),
        (request(ASK, BARE_CALL, RESULT, model="gemma-4-it"), "request-failed"),
        (interaction(model="gemini-2.5-flash-lite", generation_config={"thinking_level": "low"}), "bad-setting"),
        (chat(CHAT_SIGNED, {"role": "system", "content": "Be brief."}, CHAT_RESULT), "turn-order"),
    ],
)
def test_what_fails_silently_or_is_unsure_is_taken_with_a_warning(asked, cause):
    found = verdict(asked)
    assert (found.status, found.findings[0].cause, found.findings[0].severity) == (200, cause, "warning")


@pytest.mark.parametrize(
    "asked",
    [
        request(RESULT, tools=None, cachedContent="cachedContents/1"),
        mode(2, allowedFunctionNames=["get_weather"]),
        request(ASK, CALL, results(WARM, role="function"), model="gemini-pro-latest"),
        on_vertex(request(tools=SEARCH)),
        on_vertex(chat(model="google/gemini-3.8-flash", store=False)),
        request(generationConfig={"temperature": 0}, serviceTier="flex"),
        request(continuationToken="AAAA"),
        *(thinking("gemini-2.5-flash-lite", thinkingBudget=budget) for budget in (-1, 0, 512, 24576)),
        *(thinking(model, thinkingLevel="high") for model in ("gemini-helium", "gemini-4-helium", "gemini-4-argon")),
        request(model="gemini-2.5-flash-lite", generationConfig={"responseLogprobs": True}),
    ],
)
def test_a_sound_request_gets_no_warning(asked):
    assert verdict(asked) == (200, "", [])


def test_the_parser_speaks_before_the_validator_and_reports_all_that_it_finds():
    said = verdict(subset({"type": "ARRAY", "const": 1, "examples": []})).message
    assert [each.split('"')[1] for each in said.splitlines()] == ["const", "examples"]


@pytest.mark.parametrize("backend", [Service.DEVELOPER, VERTEX])
def test_the_doctor_recognises_the_words_of_every_refusal(backend):
    refused = [
        (asked, found)
        for _, _, asked, _ in FROM_THE_REQUEST
        if (found := verdict(Case(asked, backend=backend))).message
    ]
    assert len(refused) > 25
    for asked, found in refused:
        named = diagnose(Case(asked, received(error(400, found.message)), backend))
        assert found.findings[0].cause in [each.cause for each in named if each.severity == "error"], found.message


def build_call_turn(call_id):
    call = {"name": "get_weather", "args": {}} | ({"id": call_id} if call_id else {})
    return {"role": "model", "parts": [{"functionCall": call, "thoughtSignature": SIGNATURE}]}


def build_result_turn(call_id):
    result = {"name": "get_weather", "response": {}} | ({"id": call_id} if call_id else {})
    return {"role": "user", "parts": [{"functionResponse": result}]}


@pytest.mark.parametrize(
    ("call_id", "next_turn", "result_id", "expected_message", "expected_fix"),
    [
        ("a", user("More"), "a", "is late: its call is in turn 2, and this model rejects late results.", "next turn"),
        ("", user("More"), "", "is late: its call is in turn 2, and this model rejects late results", "next turn"),
        ("a", user("More"), "", "is late: its call is in turn 2", "next turn"),
        ("a", build_result_turn("a"), "a", "is a duplicate: its call in turn 2 already has a result.", "one result"),
        ("a", build_result_turn("a"), "b", "has no call before it.", "model's turn first"),
    ],
)
def test_a_misplaced_result_is_described_by_its_call(call_id, next_turn, result_id, expected_message, expected_fix):
    text_turn = {"role": "model", "parts": [{"text": "Wait."}]}
    ruling = verdict(request(ASK, build_call_turn(call_id), next_turn, text_turn, build_result_turn(result_id)))
    (finding,) = (each for each in ruling.findings if each.where == "/request/contents/4")
    assert (ruling.status, finding.cause) == (400, "turn-order")
    assert expected_message in finding.message
    assert expected_fix in finding.fix


def test_a_model_that_accepts_late_results_rejects_one_without_an_id():
    history = (ASK, build_call_turn("a"), user("More"), {"role": "model", "parts": [{"text": "Wait."}]})
    with_id, without_id = (
        verdict(request(*history, build_result_turn(each), model="gemini-4-argon")) for each in ("a", "")
    )
    assert (with_id.status, without_id.status) == (200, 400)
    assert any("unless the call and the result have the same id" in each.message for each in without_id.findings)
