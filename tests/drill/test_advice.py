"""A fix matches the fault that was observed, the API and the program's language."""

import pytest

from playground.dialects.requests import Request
from playground.drill.clients import client_of
from playground.drill.records import Topic
from tests.drill.support import drilled

PYTHON_SDK = "google-genai-sdk/3.12.0 gl-python/3.15"
JAVASCRIPT_ADK = "google-genai-sdk/2.32.0 gl-node/v26.1.0 google-adk/2.7.0 gl-typescript/v26.1.0"


def get_advice(headers, topic, api="generate"):
    return client_of(headers).get_advice(topic, Request(api, "gemini-3.8-flash", {}))


async def test_the_fix_is_in_the_terms_of_the_framework_that_the_headers_name(monkeypatch):
    monkeypatch.setenv("AGENT", "google-genai-sdk/3.12.0 gl-python/3.11 google-adk/2.17.1")
    run = await drilled("no-cap", "endless-calls")
    assert "With google-adk 2.17.1: Lower `RunConfig(max_llm_calls" in run.verdicts[0].fix
    assert run.as_json()["client"] == {"name": "google-adk", "version": "2.17.1"}


@pytest.mark.parametrize(
    ("habit", "drill", "words"),
    [
        ("first-part", "text-before-call", "`response.function_calls` lists every call"),
        ("first-call", "parallel-calls", "`response.function_calls` lists every call"),
        ("drops-signatures", "one-call", "Append `response.candidates[0].content` unchanged"),
    ],
)
async def test_the_frameworks_fix_is_for_the_fault_that_was_seen(monkeypatch, habit, drill, words):
    monkeypatch.setenv("AGENT", "google-genai-sdk/3.12.0 gl-python/3.11")
    assert words in (await drilled(habit, drill)).verdicts[0].fix


@pytest.mark.parametrize(("version", "is_old"), [("1.9.0", True), ("1.115.1", False), ("2.0", False)])
def test_only_an_old_release_is_blamed(version, is_old):
    assert ("pip install -U litellm" in get_advice(f"litellm/{version}", Topic.HISTORY)) is is_old


@pytest.mark.parametrize(
    ("headers", "name"),
    [
        (JAVASCRIPT_ADK, "@google/adk"),
        (f"{PYTHON_SDK} google-adk/2.17.1 gl-python/3.15", "google-adk"),
        ("google-genai-sdk/1.9.0 gl-go/go1.27 google-adk/0.9.0 gl-go/go1.27", "google.golang.org/genai"),
        ("google-genai-sdk/1.9.0 gl-java/25 google-adk/0.9.0 gl-java/25", "com.google.genai"),
    ],
)
def test_only_python_adk_gets_python_advice(headers, name):
    advice = " ".join(get_advice(headers.replace("2.17.1", "2.0.0"), topic) for topic in Topic)
    assert client_of(headers).name == name
    assert ("pip install" in advice, "error_code" in advice) == (name == "google-adk",) * 2


@pytest.mark.parametrize("topic", [Topic.HISTORY, Topic.PARTS, Topic.CALLS, Topic.NO_ANSWER])
def test_interactions_advice_names_no_generate_content_field(topic):
    advice = get_advice(PYTHON_SDK, topic, "interactions")
    assert ("interaction." in advice, "response." in advice) == (True, False)


@pytest.mark.parametrize("topic", [Topic.UNKNOWN_TOOL, Topic.CAP_REACHED])
def test_automatic_function_calling_is_mentioned_only_when_in_use(topic):
    assert "Automatic function calling" in get_advice("google-genai-sdk/3.12.0+afc gl-python/3.15", topic)
    assert get_advice(PYTHON_SDK, topic) == ""


@pytest.mark.parametrize(("language", "option"), [("Python", "`max_retries`"), ("JS", "`maxRetries`")])
def test_openai_option_is_spelled_for_the_language(language, option):
    assert f"client's {option}, and" in get_advice(f"OpenAI/{language} 3.80.0", Topic.RETRY, "openai")


async def test_fix_for_a_silent_stop_does_not_ask_for_a_cap():
    verdict = (await drilled("hides-errors", "endless-calls")).verdicts[0]
    assert "stopped after 5 rounds" in verdict.message
    assert verdict.fix.startswith("When the loop stops")


async def test_fault_of_a_simpler_drill_keeps_that_drills_fix():
    run = await drilled("first-call", "parallel-calls,parallel-calls-without-ids")
    assert [verdict.grade for verdict in run.verdicts] == ["failed", "failed"]
    assert run.verdicts[1].fix == run.verdicts[0].fix


async def test_finish_reason_is_given_as_the_api_spells_it():
    assert "that is `length`" in (await drilled("chat tells", "output-limit")).verdicts[0].message


async def test_missing_result_is_not_reported_as_a_call_that_did_not_run(monkeypatch):
    monkeypatch.setenv("AGENT", PYTHON_SDK)
    (verdict,) = (await drilled("logs discards-results", "one-call")).verdicts
    assert (verdict.grade, verdict.cause) == ("failed", "response-count-mismatch")
    assert verdict.fix.startswith("Send the call's result")
    assert "function_calls" not in verdict.fix


@pytest.mark.parametrize("only", ["one-call,text-before-call", "text-before-call"])
async def test_missing_result_in_the_baseline_does_not_hide_a_second_defects_fix(monkeypatch, only):
    monkeypatch.setenv("AGENT", PYTHON_SDK)
    fix = (await drilled("logs discards-results first-part", only)).verdicts[-1].fix
    assert fix.startswith("Send the call's result")
    assert ("Look at every part" in fix, "`response.function_calls`" in fix) == (True, True)
