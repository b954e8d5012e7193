import asyncio
from types import SimpleNamespace

import httpx2
import pytest

from playground.core.breakpoints import parse_breakpoint
from playground.core.session import Session
from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy
from playground.store.saver import Saver


@pytest.fixture
async def start(server):
    started = []

    def start_one(*breakpoints, upstream=server.url, emulator=None):
        saver = Saver(Session())
        interceptor = Interceptor(saver.session)
        interceptor.rules.breakpoints = [*map(parse_breakpoint, breakpoints)]
        proxy = Proxy(interceptor, upstream, 0, emulator)
        proxy.start()
        client = httpx2.AsyncClient(base_url=proxy.url, trust_env=False)
        started.append((proxy, client))
        return SimpleNamespace(
            client=client, session=saver.session, saver=saver, interceptor=interceptor, url=proxy.url
        )

    yield start_one
    for _, client in started:
        await client.aclose()
    await asyncio.gather(*(proxy.stop() for proxy, _ in started))
