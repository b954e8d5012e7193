"""Sending chat completions, for which google-genai has no client."""

import json
from collections.abc import Callable

import httpx2

from playground.backends.connection import Connection
from playground.backends.exchange import LIMITS, send_and_record
from playground.backends.offline import OfflineTransport
from playground.backends.recorder import Recorder
from playground.core.kinds import Service
from playground.core.models import bare
from playground.core.values import as_list, as_object, as_text
from playground.dialects.requests import Request
from playground.errors import InputError
from playground.host.secrets import scrub


class Chat:
    def __init__(self, connection: Connection) -> None:
        self._url = connection.chat_url
        self._headers = {"content-type": "application/json"}
        self._headers |= {"authorization": f"Bearer {connection.key.reveal()}"} if connection.key else {}
        transport = OfflineTransport() if connection.backend is Service.OFFLINE else None
        self._http = httpx2.AsyncClient(
            transport=transport, timeout=30, limits=LIMITS, trust_env=connection.backend is not Service.LOCAL
        )

    async def send(self, request: Request, timeout: float, recorder: Recorder, progress: Callable[[], None]) -> None:
        url, body = httpx2.URL(f"{self._url}/chat/completions"), json.dumps(request.body).encode()
        await send_and_record(self._http, body, timeout, recorder, progress, url, self._headers)

    async def list_models(self) -> list[str]:
        try:
            listed = (await self._http.get(f"{self._url}/models", headers=self._headers)).raise_for_status().json()
        except (httpx2.HTTPError, ValueError) as error:
            raise InputError(scrub(f"The models could not be listed: {error}")) from None
        ids = (as_text(as_object(each).get("id")) for each in as_list(as_object(listed).get("data")))
        return [bare(each) if each.startswith("models/") else each for each in ids]

    async def close(self) -> None:
        await self._http.aclose()
