"""Results that are late, out of order, without an id, or in one turn with text."""

import pytest

from playground.core.kinds import Service
from playground.doctor import diagnose, repair_all
from playground.doctor.case import Case
from playground.doctor.gate import check_request
from tests.loopback import SIGNATURE, answer
from tests.support import received, request, user

ASK, FOLLOW_UP = user("Weather in Oslo?"), user("Is it there yet?")
WAIT = {"role": "model", "parts": [{"text": "Not yet."}]}
PAIRING_MODELS = ("gemini-3.5-flash-lite", "gemini-4-neon", "gemini-helium", "gemini-flash-lite-latest")


def build_calls(*call_ids):
    parts = [
        {"functionCall": {"id": call_id, "name": "get_weather", "args": {"city": call_id}}} for call_id in call_ids
    ]
    return {"role": "model", "parts": [parts[0] | {"thoughtSignature": SIGNATURE}, *parts[1:]]}


def build_results(*call_ids):
    results = ({"id": call_id, "name": "get_weather", "response": {"celsius": 3}} for call_id in call_ids)
    return {"role": "user", "parts": [{"functionResponse": result} for result in results]}


def get_findings(case):
    return [(finding.cause, finding.severity) for finding in diagnose(case) if finding.severity != "hint"]


LATE_HISTORIES = {
    "after user text": (ASK, build_calls("a"), FOLLOW_UP, build_results("a")),
    "after a model turn": (ASK, build_calls("a", "b"), FOLLOW_UP, WAIT, build_results("b"), build_results("a")),
    "after a later call": (ASK, build_calls("a", "b"), FOLLOW_UP, build_calls("c"), build_results("c", "b", "a")),
    "partly on time": (ASK, build_calls("a", "b"), build_results("a"), WAIT, build_results("b")),
    "in each other's rounds": (
        ASK,
        build_calls("a", "b"),
        build_results("b"),
        build_calls("c"),
        build_results("a", "c"),
    ),
}


@pytest.mark.parametrize("history", LATE_HISTORIES.values(), ids=LATE_HISTORIES)
def test_late_results_are_accepted_only_by_models_that_pair_by_id(history):
    for model in PAIRING_MODELS:
        case = Case(request(*history, model=model))
        assert check_request(case) == (200, "", [])
        assert get_findings(case) == []
    assert check_request(Case(request(*history, model="gemini-3.5-flash"))).status == 400


def test_a_late_result_on_vertex_is_a_warning():
    case = Case(request(*LATE_HISTORIES["after a model turn"], model="gemini-4-neon"), backend=Service.VERTEX)
    assert check_request(case).status == 200
    assert set(get_findings(case)) == {("turn-order", "warning")}


@pytest.mark.parametrize(
    "history",
    [
        (ASK, build_calls("a"), FOLLOW_UP, WAIT, build_results("other")),
        (ASK, build_calls("a"), FOLLOW_UP, build_results(None)),
        (ASK, build_calls("a"), build_results("a"), WAIT, build_results("a")),
        (ASK, build_calls("a"), build_results("a", "a")),
        (ASK, build_results("a"), build_calls("a"), build_results("a")),
    ],
    ids=["unknown id", "no id", "answered again", "duplicated", "before its call"],
)
def test_a_result_that_no_id_pairs_is_still_rejected(history):
    assert check_request(Case(request(*history, model="gemini-4-neon"))).status == 400


def test_a_result_that_is_still_missing_is_a_warning():
    case = Case(request(ASK, build_calls("a", "b"), build_results("b"), model="gemini-4-neon"))
    assert check_request(case).status == 200
    assert get_findings(case) == [("response-count-mismatch", "warning")]


def test_a_repair_neither_drops_nor_duplicates_a_late_result():
    for history in LATE_HISTORIES.values():
        original = request(*history, model="gemini-4-neon")
        repaired, _ = repair_all(Case(original, backend=Service.VERTEX))
        before, after = (
            [part.id.text for part in body.view.parts if part.kind == "result"] for body in (original, repaired)
        )
        assert sorted(before) == sorted(after)


@pytest.mark.parametrize(
    ("response", "severity"), [(answer("Warm."), "hint"), (None, "warning"), (answer(""), "error")]
)
def test_a_result_without_an_id_is_an_error_only_if_the_response_is_empty(response, severity):
    case = Case(request(ASK, build_calls("a"), build_results(None)), response and received(response))
    assert [finding.severity for finding in diagnose(case) if finding.cause == "response-id-or-name-mismatch"] == [
        severity
    ]


@pytest.mark.parametrize("text_index", [0, 1])
def test_the_gate_warns_of_a_result_and_text_in_one_turn(text_index):
    turn = build_results("a")
    turn["parts"].insert(text_index, {"text": "Be brief."})
    ruling = check_request(Case(request(ASK, build_calls("a"), turn)))
    assert (ruling.status, [(finding.cause, finding.where) for finding in ruling.findings]) == (
        200,
        [("result-mixed-with-other-parts", f"/request/contents/2/parts/{text_index}")],
    )


def test_an_id_on_vertex_is_reported_unless_vertex_issued_it():
    body = request(ASK, build_calls("a"), build_results("a"))
    (finding,) = check_request(Case(body, backend=Service.VERTEX)).findings
    assert finding.where == "/request/contents/1/parts/0/functionCall/id"
    issued = received({"candidates": [{"content": build_calls("a"), "finishReason": "STOP"}]}).reading
    assert not check_request(Case(body, backend=Service.VERTEX, received=(issued,))).findings
