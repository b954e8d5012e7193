"""The app's single job, under the eager task factory that `App.run` installs."""

import asyncio
from contextlib import suppress

import pytest

from playground.core.kinds import Outcome
from playground.errors import InputError
from playground.store.session_files import open_session
from playground.ui import window
from playground.ui.dialogs.menu import confirm
from playground.ui.dialogs.viewer import watch
from tests.loopback import calls
from tests.support import write
from tests.ui.driver import playground

SLOW_TOOL = 'import time\ndef sleep():\n    """Sleeps."""\n    time.sleep(60)'


async def test_a_job_that_never_suspends_leaves_the_app_idle():
    async with playground() as user:
        busy_states = []

        async def record_state():
            busy_states.append(user.app.view_state.busy)

        user.app.start_job(record_state)
        assert busy_states == [True]
        assert user.app.view_state.free


async def test_continue_on_a_pending_write_leaves_the_app_idle(server):
    server.play(calls(("set_role", {"member_id": 1, "role": "admin"})))
    async with playground() as user:
        await user.send("Write it")
        await user.press("c")
        await user.sees("This call writes")
        assert user.app.view_state.free


async def test_a_second_job_is_refused_and_the_first_can_still_be_cancelled():
    async with playground() as user:
        user.app.start_job(asyncio.Event().wait)
        with pytest.raises(InputError, match="cancel it with Escape"):
            user.app.start_job(asyncio.Event().wait)
        await user.press("escape")
        assert user.app.view_state.free


async def test_escape_ends_a_job_that_ignores_one_cancellation(monkeypatch):
    monkeypatch.setattr(window, "_CANCEL_TIMEOUT_SECONDS", 0.05)

    async def ignore_cancellation():
        with suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    async with playground() as user:
        user.app.start_job(ignore_cancellation)
        await user.press("escape")
        assert user.app.view_state.free


async def test_escape_while_the_tools_load_restores_the_prompt():
    async with playground() as user:
        user.app.loading_tools = True
        await user.send("Weather in Oslo?", wait=False)
        await user.sees("esc cancel")
        await user.press("escape")
        assert user.app.prompt.text == "Weather in Oslo?"


async def test_quitting_records_the_interrupted_call(server):
    server.play(calls(("sleep", {})))
    async with playground(tools=(write("slow.py", SLOW_TOOL),)) as user:
        await user.send("Sleep")
        await user.press("a", wait=False)
        await user.sees("Running 1 call")
    (call,) = open_session(user.app.saver.path).session.state.open_turn.calls
    assert call.result.origin is Outcome.CANCELLED


async def test_a_dialog_that_watched_work_opens_at_once_is_above_the_progress_viewer():
    async with playground() as user:
        work = confirm(user.app, "Send requests?", "20 requests.", "Send them")
        worker = user.app.run_worker(watch(user.app, "Probe", work, tuple))
        await user.choose("Send them")
        assert await worker.wait() is True
