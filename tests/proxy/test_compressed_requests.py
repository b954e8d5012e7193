"""The proxy reads a gzip request, so that it can be held, edited and recorded."""

import asyncio
import gzip
import json

from playground.core.steps import Configure
from tests.emulator.serving import ROUTE
from tests.loopback import answer
from tests.support import request, until

GZIP_BODY, HEADERS = gzip.compress(json.dumps(request().body).encode()), {"content-encoding": "gzip"}


async def test_an_edited_gzip_request_is_forwarded_uncompressed(server, start):
    proxy = start("request")
    server.play(answer("Hello"))
    pending = asyncio.ensure_future(proxy.client.post(ROUTE, content=GZIP_BODY, headers=HEADERS))
    hold = await until(lambda: proxy.interceptor.shown_hold)
    proxy.session.append(Configure({"system": "Be brief."}))
    hold.release()
    assert (await pending).status_code == 200
    (seen,) = server.seen
    assert (b"Be brief." in seen.raw, "content-encoding" in {name.lower() for name in seen.headers}) == (True, False)
    assert proxy.session.state.turn.reply.reading.text == "Hello"
