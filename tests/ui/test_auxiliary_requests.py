"""Stepping through a program that sends auxiliary requests."""

import asyncio

import httpx2

from playground.core.session import Session
from playground.emulator.emulator import Emulator
from playground.emulator.script import parse_script
from playground.emulator.scripted import Scripted
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver
from tests.emulator.serving import ROUTE
from tests.emulator.test_auxiliary import SCHEMA_CALL, SCRIPT, TITLE
from tests.support import request
from tests.ui.driver import playground


async def test_an_auxiliary_request_can_be_stepped_through_and_is_then_folded():
    saver = Saver(Session())
    proxy = Proxy(Interceptor(saver.session), "", 0, Emulator(Scripted(parse_script(SCRIPT))))
    proxy.interceptor.rules.steps = True
    async with (
        playground((160, 50), saver, proxy=proxy) as user,
        httpx2.AsyncClient(base_url=proxy.url, trust_env=False, timeout=30) as client,
    ):
        for sent, label in ((TITLE, "auxiliary"), (request(), "scripted"), (SCHEMA_CALL, "auxiliary")):
            pending = asyncio.ensure_future(client.post(ROUTE, json=sent.body))
            while not pending.done():
                await user.until(lambda pending=pending: proxy.interceptor.shown_hold or pending.done())
                await user.pilot.pause(0.1)
                if user.app.prompt.has_focus:
                    await user.press("escape")
                if hold := proxy.interceptor.shown_hold:
                    turn = saver.session.state.open_turn
                    await user.press("a" if hold.replied and turn and turn.undecided else "n")
            assert pending.result().headers["x-playground"] == label
        await user.sees("auxiliary request: Simulated title", 'auxiliary request: {"score"', "1 › Weather in Oslo?")
