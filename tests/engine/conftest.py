import pytest

from playground.proxy.interceptor import Interceptor
from playground.proxy.server import Proxy


@pytest.fixture
async def attach_proxy(server):
    """Start a proxy that records into the session of an engine, and forwards to `server`."""
    proxies = []

    def attach(engine):
        engine.proxy = Proxy(Interceptor(engine.session), server.url, 0)
        engine.proxy.start()
        proxies.append(engine.proxy)
        return engine.proxy

    yield attach
    for proxy in proxies:
        if proxy.program:
            await proxy.program.stop()
        await proxy.stop()


@pytest.fixture
def mark_intercepted(attach_proxy):
    """Make the current branch of an engine one that records a proxied program."""
    return lambda engine: attach_proxy(engine).interceptor.conversations.branches.add(engine.session.branch)
