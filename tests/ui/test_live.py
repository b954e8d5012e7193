"""A Live session on the screen."""

from playground.inputs.conversations import session_from
from playground.inputs.exchanges import import_text
from playground.store.saver import Saver
from tests.live_server import CALL, DONE, READY, SETUP, recording, result, speech
from tests.ui.driver import playground


async def test_it_is_shown_and_diagnosed_but_cannot_be_continued(server):
    text = recording(SETUP, READY, CALL, result(id="c9"), speech("[b]Clear."), DONE, close=(1011, "Internal error"))
    async with playground((160, 50), Saver(session_from(import_text(text)))) as user:
        await user.sees("Live API", "says   [b]Clear.", "closed the session with 1011", "Doctor!")
        await user.select("live", 2)
        await user.sees("From the client", '"tool_response"')
        await user.press("2")
        await user.sees("set-up", "functionDeclarations")
        await user.press("d")
        await user.sees("none has the id c9")
        await user.press("enter", "escape", "m")
        await user.sees("records a Live session")
        await user.send("Go on")
        await user.sees("cannot go on with one")
    assert not server.seen
