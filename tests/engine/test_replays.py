import pytest

from playground.errors import DeclinedError
from playground.tools.toolbox import Toolbox
from tests.loopback import answer, calls


@pytest.fixture
async def recorded(server, make_engine):
    server.play(calls(("look", {})), answer())
    engine = await make_engine("READ_ONLY = ['look']\ndef look(): return 1")
    engine.loop.prompt("Look")
    await engine.loop.finish()
    return engine


async def test_a_session_from_elsewhere_is_not_replayed_without_consent(recorded):
    recorded.switch_to(recorded.session, from_elsewhere=True)
    with pytest.raises(DeclinedError):
        await recorded.replays.against_tools(run_writes=False)


async def test_a_replay_starts_from_an_empty_state_and_leaves_the_sessions_alone(recorded, monkeypatch):
    states, run = [], Toolbox.run
    recorded._parts.toolbox.written["guest"] = "Ada"
    monkeypatch.setattr(
        Toolbox, "run", lambda box, *more, **named: states.append(box.written) or run(box, *more, **named)
    )
    assert (await recorded.replays.against_tools(run_writes=False)).compared == 1
    assert states == [{}]
    assert recorded._parts.toolbox.written == {"guest": "Ada"}
