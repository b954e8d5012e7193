"""The only module that sends through the SDK.

The SDK resolves the URL, the credentials and the headers. The body passes beneath it, at the transport: its
types drop unknown fields and respell signatures, and even `extra_body` gains a `generationConfig`.
"""

import json
import os
import re
from collections.abc import Awaitable, Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

import httpx2
from google import genai
from google.genai import types

from playground.backends.connection import Connection
from playground.backends.exchange import LIMITS, send_and_record
from playground.backends.recorder import Recorder
from playground.core.kinds import Service
from playground.core.models import bare
from playground.dialects.requests import Request
from playground.errors import InputError
from playground.host.secrets import scrub


@dataclass
class _Exchange:
    send: Callable[[httpx2.URL, Mapping[str, str]], Awaitable[None]]  # our body, with the SDK's URL and headers
    sent: bool = False


_exchange: ContextVar[_Exchange | None] = ContextVar("exchange", default=None)


class _Tap(httpx2.AsyncBaseTransport):
    """Sends our body and reads the reply itself. The SDK sees an empty success, so it has nothing to retry."""

    def __init__(self, client: httpx2.AsyncClient) -> None:
        self._client = client

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        exchange = _exchange.get()
        if exchange is None:  # listing models
            response = await self._client.send(request)
            return httpx2.Response(response.status_code, content=response.content)
        if not exchange.sent:
            exchange.sent = True
            headers = {name: value for name, value in request.headers.items() if name != "content-length"}
            await exchange.send(request.url, headers)
        streaming = request.url.params.get("alt") == "sse"
        return httpx2.Response(200, content=b"" if streaming else b'{"status": "completed"}')


def _can_call_functions(model: types.Model, is_vertex: bool) -> bool:
    if not is_vertex:
        return "generateContent" in (model.supported_actions or ["generateContent"])
    # Vertex lists every model that Google publishes, and does not say what each can do.
    name = bare(model.name or "")
    return name.startswith("gemini") and not re.search("embedding|image|tts|audio|live|transcribe", name)


class Gemini:
    def __init__(self, connection: Connection, transport: httpx2.AsyncBaseTransport | None = None) -> None:
        vertex = connection.backend is Service.VERTEX
        self._is_vertex = vertex
        self._page_size = 300 if vertex else 1000  # the most that each takes
        self._http = httpx2.AsyncClient(transport=transport, timeout=30, limits=LIMITS)
        options = types.HttpOptions(
            base_url="http://offline.invalid" if connection.backend is Service.OFFLINE else connection.base_url or None,
            # The SDK's default, v1, has no aliases and may lack tool features.
            api_version=None if vertex or os.environ.get("GOOGLE_GENAI_API_VERSION") else "v1beta",
            retry_options=types.HttpRetryOptions(attempts=1),
            httpx_async_client=httpx2.AsyncClient(transport=_Tap(self._http), timeout=30),
            httpx_client=httpx2.Client(transport=httpx2.BaseTransport()),  # never used; saves loading certificates
        )
        self._client = genai.Client(
            vertexai=vertex,
            api_key=connection.key.reveal() if connection.key else None if vertex else "offline",
            project=connection.project or None,
            location=connection.location or None,
            http_options=options,
        )

    async def send(self, request: Request, timeout: float, recorder: Recorder, progress: Callable[[], None]) -> None:
        body = json.dumps(request.body).encode()
        exchange = _Exchange(partial(send_and_record, self._http, body, timeout, recorder, progress))
        token = _exchange.set(exchange)
        try:
            assert request.dialect.call_sdk
            await request.dialect.call_sdk(self._client.aio, request.model, request.stream)
        except Exception as error:  # noqa: BLE001 - the SDK and google-auth share no base class
            if not exchange.sent:
                recorder.fail("client", str(error) or type(error).__name__)
        finally:
            _exchange.reset(token)

    async def list_models(self) -> list[str]:
        try:
            models = [
                model async for model in await self._client.aio.models.list(config={"page_size": self._page_size})
            ]
        except Exception as error:  # noqa: BLE001
            raise InputError(scrub(f"The models could not be listed: {error}")) from None
        return [bare(model.name or "") for model in models if _can_call_functions(model, self._is_vertex)]

    async def close(self) -> None:
        await self._http.aclose()
