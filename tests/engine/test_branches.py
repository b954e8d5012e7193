"""An edit to the past goes on a new branch, whichever front end asks for it."""

import pytest

from tests.loopback import answer, calls


@pytest.fixture
async def paused(server, make_engine):
    server.play(calls(("get_weather", {"city": "Oslo"})), answer())
    engine = await make_engine()
    engine.loop.prompt("Weather?")
    await engine.loop.send()
    return engine


async def test_an_edit_to_the_open_turn_stays_on_its_branch(paused):
    paused.controller.edit_call(paused.state.turn.calls[0], {"city": "Lima"}, paused.session.tip)
    assert list(paused.session.branches) == ["main"]


async def test_an_edit_to_a_turn_that_is_over_forks(paused):
    call, turn_end = paused.state.turn.calls[0], paused.session.tip
    await paused.loop.finish()
    finished = paused.session.tip
    paused.controller.edit_result(call, {"sky": "clear"}, turn_end)
    assert paused.session.branch == "edited"
    assert paused.session.branches["main"] is finished
    assert paused.state.open_turn.calls[0].result.response == {"sky": "clear"}


async def test_an_edit_never_lands_on_a_proxied_programs_branch(paused, mark_intercepted):
    mark_intercepted(paused)
    paused.controller.edit_call(paused.state.turn.calls[0], {"city": "Lima"}, paused.session.tip)
    assert paused.session.state_of("main").turn.calls[0].args == {"city": "Oslo"}
    assert paused.state.turn.calls[0].args == {"city": "Lima"}


async def test_a_sampled_reply_opens_with_the_tools_that_it_was_asked_with(paused):
    replied = paused.session.tip
    paused.tools.remove("get_forecast")
    paused.branches.with_sample(replied.parent, paused.state, replied.step)
    assert paused.session.branch == "probe run"
    assert "get_forecast" not in paused.state.turn.asked.tools
