"""What the program and the model each see of the user's decisions."""

import asyncio

import pytest

from playground.core.kinds import Outcome
from playground.core.session import replies_of, turns_of
from playground.core.steps import Approve, Declare, Edit, Result, Tool
from playground.dialects.requests import build_request
from playground.dialects.runs import run_at
from playground.doctor import case_at, diagnose
from playground.emulator.emulator import Emulator
from playground.emulator.recording import Recording
from playground.emulator.script import parse_script
from playground.emulator.scripted import Scripted
from playground.engine.calls import build_rejection
from playground.proxy.resume import Resume
from playground.store.session_files import open_session
from tests.emulator.serving import CHAIN, ROUTE, converse
from tests.loopback import calls, reply
from tests.support import declaration, model_calls, request, results, until, user

ROUTES = [{"api": "generate"}, {"api": "openai"}, {"api": "interactions"}, {"api": "interactions", "stateful": True}]
OSLO, FAKE = ("get_weather", {"city": "Oslo"}), {"celsius": -40}


@pytest.fixture
def stepping(start):
    def start_one():
        emulator, heard = Emulator(Scripted(parse_script(CHAIN))), []
        emulator.on_exchange = lambda asked, reply: heard.append(asked.whole)
        proxy = start(emulator=emulator)
        proxy.interceptor.rules.steps, proxy.heard, proxy.emulator = True, heard, emulator
        return proxy

    return start_one


async def held(proxy, replied):
    hold = await until(lambda: proxy.interceptor.shown_hold)
    assert hold.replied == replied
    return hold, proxy.session.state.unsent_turn.calls


async def decide_everything(proxy):
    """Rejects the signed call and edits its neighbour, edits that one's result, and rejects the whole next turn."""
    _, (oslo, _) = await held(proxy, replied=True)
    proxy.interceptor.decide(build_rejection(oslo, "Not Oslo."), Edit(1, {"city": "Paris"}))
    assert proxy.interceptor.shown_hold  # an edited call still needs its approval
    proxy.interceptor.decide(Approve(1))
    hold, _ = await held(proxy, replied=False)
    proxy.interceptor.decide(Result(1, FAKE, Outcome.EDITED))
    hold.release()
    _, (write,) = await held(proxy, replied=True)
    proxy.interceptor.decide(build_rejection(write, ""))
    (await held(proxy, replied=False))[0].release()


def story(asked):
    parts = (part for part in asked.view.parts if part.kind in ("call", "result"))
    return [
        part.payload.value.get("city") or "rejected" * ("error" in part.payload.value) or part.payload.value
        for part in parts
    ]


def ran(session):
    return [call.args["city"] for turn in turns_of(session.path()) for call in turn.calls]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("route", ROUTES, ids=str)
async def test_the_program_gets_what_was_approved_and_the_model_an_ordinary_history(stepping, route, stream):
    proxy = stepping()
    program = asyncio.create_task(converse(proxy.client, stream=stream, **route))
    await decide_everything(proxy)
    own, replies = await program
    assert (ran(own), replies[-1].reading.text) == (["Paris"], "It is warm in all three.")
    assert story(proxy.heard[-1]) == ["Oslo", "Rome", "rejected", FAKE, "Lima", "rejected"]
    assert not proxy.emulator.refusals
    assert not [each for each in diagnose(case_at(proxy.session.tip)) if each.severity != "hint"]
    saved = open_session(proxy.saver.path).session
    assert [each.request.body for each in run_at(saved, saved.tip).served] == [
        build_request(node.before).body for node, _ in replies_of(own.path())
    ]


async def test_the_decisions_hold_for_every_later_request(stepping):
    proxy = stepping()
    program = asyncio.create_task(converse(proxy.client))
    await decide_everything(proxy)
    own, _ = await program
    proxy.interceptor.rules.steps = False
    later = build_request(own.state)
    await proxy.client.post(
        later.dialect.path(later.model, False, False), json=later.with_history([*later.history, user("And now?")]).body
    )
    assert story(proxy.heard[-1]) == ["Oslo", "Rome", "rejected", FAKE, "Lima", "rejected"]


async def test_a_replay_and_a_resumed_run_keep_a_rejected_call_from_the_program(stepping, start):
    first = stepping()
    program = asyncio.create_task(converse(first.client))
    await decide_everything(first)
    await program
    replay, resumed = start(emulator=Emulator(Recording(first.session))), stepping()
    resumed.interceptor.resume = Resume(first.session, holds=False)
    assert [ran((await converse(each.client))[0]) for each in (replay, resumed)] == [["Paris"]] * 2
    assert not resumed.heard


@pytest.mark.parametrize("route", ROUTES, ids=str)
async def test_a_faked_call_is_kept_from_the_program_and_from_a_resumed_run(stepping, route):
    proxy = stepping()
    program = asyncio.create_task(converse(proxy.client, **route))
    await held(proxy, replied=True)
    proxy.interceptor.decide(Result(0, FAKE, Outcome.FAKED), Approve(1))
    hold, _ = await held(proxy, replied=False)
    proxy.interceptor.rules.steps = False
    hold.release()
    assert ran((await program)[0]) == ["Rome", "Lima"]
    assert story(proxy.heard[-1])[:4] == ["Oslo", "Rome", FAKE, {"celsius": 20}]
    resumed = stepping()
    resumed.interceptor.resume = Resume(proxy.session, holds=False)
    assert ran((await converse(resumed.client, **route))[0]) == ["Rome", "Lima"]
    assert not resumed.heard


@pytest.mark.parametrize("echoed_args", [{"city": "Rome", "working_dir": "."}, {"city": "ROME"}])
async def test_a_fake_reaches_the_model_when_the_program_changes_a_call_that_has_no_id(start, server, echoed_args):
    def build_call(args):
        return {"functionCall": {"name": "get_weather", "args": args}}

    server.play(reply(build_call({"city": "Oslo"}), build_call({"city": "Rome"})))
    proxy = start("tool get_weather")
    response = asyncio.create_task(proxy.client.post(ROUTE, json=request(user("Go")).body))
    await held(proxy, replied=True)
    proxy.interceptor.decide(Result(0, FAKE, Outcome.FAKED), Approve(1))
    await response
    result = {"functionResponse": {"name": "get_weather", "response": {"celsius": 20}}}
    history = [user("Go"), {"role": "model", "parts": [build_call(echoed_args)]}, {"role": "user", "parts": [result]}]
    await proxy.client.post(ROUTE, json=request(*history).body)
    sent_results = server.seen[-1].body["contents"][-1]["parts"]
    assert [part["functionResponse"]["response"] for part in sent_results] == [FAKE, {"celsius": 20}]


async def test_a_model_that_keeps_calling_an_always_faked_tool_is_held_after_eight_rounds(start, server):
    server.model = lambda seen: calls(OSLO)
    proxy = start("reply")
    response = asyncio.create_task(proxy.client.post(ROUTE, json=request().body))
    await held(proxy, replied=True)
    proxy.interceptor.rules.breakpoints = []
    proxy.session.append(Declare((Tool(declaration(), fake=FAKE),)))
    proxy.interceptor.decide()
    hold, _ = await held(proxy, replied=False)
    assert (len(server.seen), hold.reason) == (8, "8 rounds without a call for the program")
    response.cancel()


async def test_a_call_that_never_reached_the_program_is_not_replayed(stepping):
    proxy = stepping()
    program = asyncio.create_task(converse(proxy.client))
    await held(proxy, replied=True)
    program.cancel()
    await until(lambda: not proxy.interceptor.under_way)
    assert Resume(proxy.session).is_empty
    again = asyncio.create_task(converse(proxy.client))
    await held(proxy, replied=True)
    assert len(run_at(proxy.session, proxy.session.tip).waiting) == 1  # the two tries are one request
    again.cancel()


async def test_an_edit_to_a_held_request_holds_for_that_agent_alone(server, start):
    proxy, later = start("request"), request(user("Weather in Oslo?"), model_calls(OSLO), results(OSLO))
    other = request(user("A title, please"), declarations=[declaration("other")])
    server.play(calls(OSLO))
    sending = asyncio.create_task(proxy.client.post(ROUTE, json=request().body))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    proxy.session.append(Declare((proxy.session.state.tools["get_weather"].declaring(description="Sharper."),)))
    proxy.session.configure({"temperature": 0.5, "mode": "ANY", "once": True})
    proxy.interceptor.rules.breakpoints = []
    hold.release()
    await sending
    for each in (later, other, request(user("A new conversation"))):
        await proxy.client.post(ROUTE, json=each.body)
    assert proxy.interceptor.shown_edits.in_words() == ["temperature 0.5", "get_weather edited"]
    proxy.interceptor.drop_edits()
    await proxy.client.post(ROUTE, json=request().body)
    assert [(seen.mode == "ANY", b"Sharper." in seen.raw, b"0.5" in seen.raw) for seen in server.seen] == [
        (True, True, True),
        (False, True, True),
        (False, False, False),
        (False, True, True),
        (False, False, False),
    ]
    sent = [build_request(node.before).body for node, _ in replies_of(proxy.session.nodes)]
    assert sent == [seen.body for seen in server.seen]


async def test_an_edit_gives_way_once_the_restarted_program_has_changed_that_tool(server, start):
    proxy = start()
    await proxy.client.post(ROUTE, json=request().body)
    await until(lambda: not proxy.interceptor.under_way)
    proxy.session.append(Declare((proxy.session.state.tools["get_weather"].declaring(description="Tried."),)))
    for description in (declaration()["description"], "Fixed in the source."):
        await proxy.interceptor.start_afresh(Resume(proxy.session, 0))
        await proxy.client.post(ROUTE, json=request(declarations=[declaration(description=description)]).body)
    assert [seen.descriptions["get_weather"] for seen in server.seen[1:]] == ["Tried.", "Fixed in the source."]


async def test_an_edit_made_while_a_request_is_out_is_not_recorded_as_sent(server, start):
    proxy = start()
    server.delay = 0.1
    sending = asyncio.create_task(proxy.client.post(ROUTE, json=request().body))
    await until(lambda: server.seen)
    proxy.session.configure({"mode": "NONE"})
    await sending
    await until(lambda: not proxy.interceptor.under_way)
    assert build_request(proxy.session.state.turn.asked).body == server.seen[0].body


async def test_a_second_agent_waits_while_the_first_is_held(server, start):
    proxy = start()
    proxy.interceptor.rules.steps = True
    server.model = lambda seen: calls((seen.declared[0], {}))
    bodies = [request(declarations=[declaration(name)]).body for name in ("first", "second")]
    sending = [asyncio.create_task(proxy.client.post(ROUTE, json=body)) for body in bodies]
    approved = []
    for _ in bodies:
        _, (call,) = await held(proxy, replied=True)
        await asyncio.sleep(0.05)
        assert proxy.session.state.open_turn.calls[0] is call
        proxy.interceptor.decide(Edit(0, {"for": call.call.name}), Approve(0))
        approved.append(call.call.name)
    assert sorted(approved) == ["first", "second"]
    assert [f'"for": "{name}"' in (await each).text for name, each in zip(sorted(approved), sending, strict=True)] == [
        True
    ] * 2
    assert len(proxy.session.branches) == 1
