"""A client that sends back only some of the parallel calls that it received gets a warning."""

import asyncio
from types import SimpleNamespace

import httpx2
import pytest

from playground.core.session import Session
from playground.doctor import case_at, diagnose
from playground.emulator.emulator import Emulator
from playground.emulator.script import parse_script
from playground.emulator.scripted import Scripted
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from tests.doctor.test_causes import ASK
from tests.emulator.serving import CHAIN, converse, send, serving
from tests.proxy.test_decisions import decide_everything, ran
from tests.support import request, user

CALLS = [{"name": "get_weather", "args": {"city": city}} for city in ("Oslo", "Lima", "Rome")]
SCRIPT = [{"calls": CALLS}, {"text": "Warm."}]
OLD_MODEL = "gemini-2.5-flash"


def build_round(parts):
    calls = [part["functionCall"] for part in parts]
    results = [{key: call[key] for key in ("id", "name") if key in call} | {"response": {}} for call in calls]
    return [{"role": "model", "parts": parts}, {"role": "user", "parts": [{"functionResponse": r} for r in results]}]


async def request_parts(served, *contents, vertex=False, **fields):
    return (await send(served.client, request(*contents, **fields), vertex)).reading.items[0]["parts"]


def get_dropped_call_messages(complaints):
    return [found.message for each in complaints for found in each.findings if found.cause == "part-not-sent-back"]


@pytest.mark.parametrize(
    ("model", "vertex", "kept_keys"),
    [
        ("gemini-3.8-flash", False, ("functionCall", "thoughtSignature")),
        ("gemini-3.8-flash", True, ("functionCall", "thoughtSignature")),
        (OLD_MODEL, True, ("functionCall", "thoughtSignature")),
        (OLD_MODEL, False, ("functionCall",)),
    ],
    ids=["ids", "vertex", "signature only", "no id or signature"],
)
async def test_the_warning_names_each_dropped_call(model, vertex, kept_keys):
    async with serving(SCRIPT) as served:
        first, *_ = await request_parts(served, ASK, model=model, vertex=vertex)
        history = build_round([{key: first[key] for key in kept_keys}])
        assert (await send(served.client, request(ASK, *history, model=model), vertex)).status == 200
    (message,) = get_dropped_call_messages(served.complaints)
    assert [city in message for city in ("Oslo", "Lima", "Rome")] == [False, True, True]
    assert served.emulator.refusals == 0


@pytest.mark.parametrize("api", ["generate", "interactions", "openai"])
@pytest.mark.parametrize("stream", [False, True])
async def test_a_complete_history_gets_no_warning(api, stream):
    async with serving(CHAIN) as served:
        _, replies = await converse(served.client, api=api, stream=stream)
    assert (len(replies), served.complaints) == (3, [])


@pytest.mark.parametrize("model", ["gemini-3.8-flash", OLD_MODEL])
async def test_calls_that_come_back_in_separate_turns_are_not_dropped(model):
    async with serving([{"calls": CALLS}, *[{"text": "Warm."}] * 3]) as served:
        history = [turn for part in await request_parts(served, ASK, model=model) for turn in build_round([part])]
        await send(served.client, request(ASK, *history, model=model))
    assert get_dropped_call_messages(served.complaints) == []


@pytest.mark.parametrize("model", ["gemini-3.8-flash", OLD_MODEL])
@pytest.mark.parametrize("kept_count", [0, 1])
async def test_a_history_that_is_trimmed_later_gets_no_warning(model, kept_count):
    async with serving({"Oslo": SCRIPT, "Thanks": [{"text": "Bye."}]}) as served:
        parts = await request_parts(served, ASK, model=model)
        answer = {"role": "model", "parts": await request_parts(served, ASK, *build_round(parts), model=model)}
        trimmed = [ASK, *(build_round(parts[:kept_count]) if kept_count else []), answer, user("Thanks")]
        assert (await send(served.client, request(*trimmed, model=model))).reading.text == "Bye."
    assert served.complaints == []


async def test_an_id_that_the_script_reuses_for_a_single_call_gets_no_warning():
    first = CALLS[0] | {"id": "c1"}
    script = {"Oslo": [{"calls": [first, CALLS[1]]}], "Again": [{"calls": [first]}, {"text": "Warm."}]}
    async with serving(script) as served:
        await request_parts(served, ASK)
        parts = await request_parts(served, user("Again"))
        assert (await send(served.client, request(user("Again"), *build_round(parts)))).reading.text == "Warm."
    assert served.complaints == []


async def test_trimming_the_signed_call_within_the_same_prompt_gets_no_warning():
    async with serving(SCRIPT) as served:
        parts = await request_parts(served, ASK, model=OLD_MODEL)
        for kept_parts in (parts, parts[1:]):
            assert (await send(served.client, request(ASK, *build_round(kept_parts), model=OLD_MODEL))).status == 200
    assert get_dropped_call_messages(served.complaints) == []


async def test_a_call_that_the_user_withheld_under_the_proxy_gets_no_warning():
    session, emulator, complaints = Session(), Emulator(Scripted(parse_script(CHAIN))), []
    emulator.on_complaint = complaints.append
    proxy = Proxy(Interceptor(session), "", 0, emulator)
    proxy.interceptor.rules.steps = True
    proxy.start()
    async with httpx2.AsyncClient(base_url=proxy.url, trust_env=False, timeout=30) as client:
        program = asyncio.create_task(converse(client))
        await decide_everything(SimpleNamespace(interceptor=proxy.interceptor, session=session))
        program_session, _ = await program
    await proxy.stop()
    assert ran(program_session) == ["Paris"]
    assert get_dropped_call_messages(complaints) == []
    assert "part-not-sent-back" not in [finding.cause for finding in diagnose(case_at(session.tip))]
