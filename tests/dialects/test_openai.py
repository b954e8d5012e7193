"""What is particular to chat completions: its quirks, its modes, its keys, and Ollama."""

import json
from unittest.mock import ANY

import pytest

from playground.core.session import Session
from playground.core.steps import Media, Prompt
from playground.dialects.capture import capture
from playground.dialects.requests import Request, build_request
from playground.doctor import diagnose, repair_all
from playground.doctor.case import Case
from tests.loopback import SIGNATURE, answer, as_chat, calls, chat_events
from tests.support import KEY, cli, cli_json, write

TOOLS = "def look(city: str): return city\ndef other(): ...\ndef third(): ..."


def piece(name="", arguments="", **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


OSLO, LIMA = '{"city": "Oslo"}', '{"city": "Lima"}'


@pytest.mark.parametrize(
    "deltas",
    [
        [piece("look", OSLO, id="a"), piece("look", LIMA, id="b")],
        [piece("look", OSLO, id="", index=0), piece("look", LIMA, id="", index=0)],
        [piece("look", OSLO, id="look"), piece("look", LIMA, id="look")],
        [
            piece("look", id="a", index=0),
            piece("look", LIMA[:4], id="b", index=1),
            piece("", OSLO, index=0),
            piece("", LIMA[4:], index=1),
        ],
    ],
    ids=["no index", "no ids", "names as ids", "interleaved"],
)
async def test_streamed_calls_stay_apart_and_each_result_names_its_call(server, make_engine, deltas):
    engine = await make_engine(TOOLS, api="openai")
    server.play(chat_events({"content": "<thought>Hm.</thought>"}, *deltas))
    engine.loop.prompt("Go")
    await engine.loop.finish()
    _, said, *results = server.seen[1].body["messages"]
    assert [each["tool_call_id"] for each in results] == [each["id"] for each in said["tool_calls"]]
    assert len({each["tool_call_id"] for each in results}) == 2
    assert [json.loads(each["content"]) for each in results] == [{"output": "Oslo"}, {"output": "Lima"}]


async def test_arguments_that_are_not_json_are_answered_and_go_back_as_they_came(server, make_engine):
    engine = await make_engine(TOOLS, api="openai")
    server.play(chat_events(piece("look", '{"city": ', id="a")))
    engine.loop.prompt("Go")
    await engine.loop.finish()
    _, said, result = server.seen[1].body["messages"]
    assert said["tool_calls"][0]["function"]["arguments"] == '{"city": '
    assert "not valid JSON" in result["content"]


@pytest.mark.parametrize(
    ("options", "choice", "declared"),
    [
        ([], "auto", 3),
        (["--mode", "NONE"], "none", 3),
        (["--mode", "ANY", "--allow", "look"], {"type": "function", "function": {"name": "look"}}, 3),
        (["--mode", "ANY", "--allow", "look", "--allow", "other"], "required", 2),
    ],
)
async def test_modes_become_tool_choice(server, make_engine, options, choice, declared):
    engine = await make_engine(
        TOOLS, api="openai", mode=options[1] if options else "AUTO", allowed=options[3::2], system="Hi."
    )
    engine.loop.prompt("Go")
    await engine.loop.send()
    (seen,) = server.seen
    assert (seen.path, seen.headers["authorization"]) == ("/v1beta/openai/chat/completions", f"Bearer {KEY}")
    assert (seen.body["tool_choice"], len(seen.body["tools"]), seen.body["messages"][0]["role"]) == (
        choice,
        declared,
        "system",
    )


def test_another_server_gets_the_named_key_and_a_missing_mode_is_refused(server, monkeypatch):
    monkeypatch.setenv("THEIR_KEY", "their-key-1234")
    route = ("run", "Hi", "--api", "openai", "--base-url")
    cli(*route, f"{server.url}/v1", "--key-env", "THEIR_KEY")
    assert (server.seen[0].path, server.seen[0].headers["authorization"]) == (
        "/v1/chat/completions",
        "Bearer their-key-1234",
    )
    assert "no mode VALIDATED" in cli(*route, f"{server.url}/v1", "--mode", "VALIDATED", status=2).stderr
    assert "not sent to other.invalid" in cli(*route, "https://other.invalid/v1", status=2).stderr
    assert len(server.seen) == 1


def test_local_uses_ollamas_first_model_with_no_key_and_says_what_to_run(server, monkeypatch):
    assert "ollama serve" in cli("run", "Hi", "--local", status=2).stderr
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    server.play(
        {"data": None},
        {"data": [{"id": "small:latest"}]},
        {"capabilities": ["tools"]},
        calls(("look", {"city": "Oslo"})),
        answer(),
    )
    assert "ollama pull" in cli("run", "Hi", "--local", status=2).stderr
    assert cli_json("run", "Hi", "--local", "--tools", write("t.py", TOOLS))["backend"] == "local"
    assert server.seen[-1].body["model"] == "small:latest"
    assert "authorization" not in server.seen[-1].headers


def test_the_doctor_wants_the_signature_in_extra_content_from_gemini_only():
    said = as_chat(calls(("look", {})))["choices"][0]["message"]
    assert said["tool_calls"][0].pop("extra_content") == {"google": {"thought_signature": SIGNATURE}}
    messages = [{"role": "system", "content": "Hi."}, {"role": "user", "content": "Go"}, said]
    messages.append({"role": "tool", "tool_call_id": "c0", "content": "3"})

    def case(model):
        return Case(Request("openai", model, {"model": model, "messages": messages}))

    assert diagnose(case("gemini-3.8-flash"))[0][:2] == ("error", "/request/messages/2/tool_calls/0")
    assert "extra_content" in repair_all(case("gemini-3.8-flash"))[0].body["messages"][2]["tool_calls"][0]
    assert {each.severity for each in diagnose(case("llama3"))} <= {"hint"}


PDF = Media("application/pdf", "JVBERg==", "a.pdf")
FILE_PART = {"type": "file", "file": {"filename": "a.pdf", "file_data": "data:application/pdf;base64,JVBERg=="}}


@pytest.mark.parametrize(
    ("model", "media", "part"),
    [
        ("gemini-3.8-flash", PDF, {"type": "image_url", "image_url": {"url": "data:application/pdf;base64,JVBERg=="}}),
        ("google/gemini-3.8-flash", Media("video/mp4", "AA=="), {"type": "image_url", "image_url": ANY}),
        ("gemini-3.8-flash", Media("audio/mpeg", "AA=="), {"type": "input_audio", "input_audio": ANY}),
        ("gpt-5", PDF, FILE_PART),
    ],
)
def test_media_goes_as_the_models_server_takes_it(model, media, part):
    session = Session()
    session.configure({"api": "openai", "model": model})
    session.append(Prompt("Read it.", (media,)))
    assert build_request(session.state).history[0]["content"][0] == part


def test_a_captured_file_part_is_rebuilt_as_it_came():
    body = {"model": "gemini-3.8-flash", "messages": [{"role": "user", "content": [FILE_PART]}]}
    session = Session()
    session.extend(capture(session.state, Request("openai", body["model"], body), 0))
    assert build_request(session.state).body == body
