"""Sends requests. The SDK takes most of a second to import, so it is loaded late and off the event loop."""

import asyncio
from collections.abc import Callable

from playground.apis import DEFAULT_API
from playground.backends.connection import Connection
from playground.backends.omissions import Omissions
from playground.backends.recorder import Recorder
from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.dialects import dialect_of
from playground.dialects.requests import Request
from playground.errors import InputError
from playground.host.process import without_collections
from playground.host.secrets import public_url, scrub
lazy from playground.backends.chat import Chat
lazy from playground.backends.gemini import Gemini
lazy from playground.backends.offline import OfflineTransport


class Backend:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.warn_of_omissions(lambda texts: None)
        self._clients: dict[bool, asyncio.Future[Gemini | Chat]] = {}  # by whether it is the SDK's

    def warn_of_omissions(self, warn: Callable[[list[str]], None]) -> None:
        """From now on, say once what Ollama keeps from its model. A caller with its own recorder says that itself."""
        self._omissions, self._warn = Omissions(), warn

    def warm_up(self, api: str = DEFAULT_API) -> asyncio.Future[Gemini | Chat]:
        uses_sdk = dialect_of(api).call_sdk is not None and self.connection.backend is not Service.LOCAL
        if uses_sdk not in self._clients:
            self._clients[uses_sdk] = asyncio.get_running_loop().run_in_executor(None, self._load, uses_sdk)
        return self._clients[uses_sdk]

    def _load(self, uses_sdk: bool) -> Gemini | Chat:
        if not uses_sdk:
            return Chat(self.connection)
        try:
            with without_collections(for_good=True):  # they take a third of the import's time
                return Gemini(
                    self.connection, OfflineTransport() if self.connection.backend is Service.OFFLINE else None
                )
        except (ValueError, OSError, ImportError) as error:
            raise InputError(scrub(f"The Gemini client cannot start: {error}")) from None

    def recorder(self, request: Request) -> Recorder:
        return Recorder(request.api, self.connection.backend, request.stream, public_url(self.connection.base_url))

    async def send(
        self,
        request: Request,
        timeout: float = 120.0,
        recorder: Recorder | None = None,
        progress: Callable[[], None] = lambda: None,
    ) -> Reply:
        """Exactly one HTTP request. A failure is a reply too."""
        self.connection.check(request)
        client = await asyncio.shield(self.warm_up(request.api))
        is_callers = recorder is not None
        recorder = recorder or self.recorder(request)
        recorder.restart_clock()
        await client.send(request, timeout, recorder, progress)
        reply = recorder.finish()
        if not is_callers and (untold := list(self._omissions.untold(request, reply))):
            self._warn(untold)
        return reply

    async def list_models(self, api: str = DEFAULT_API) -> list[str]:
        return await (await asyncio.shield(self.warm_up(api))).list_models()

    async def close(self) -> None:
        for uses_sdk, loading in list(self._clients.items()):
            if loading.done() and not loading.exception():
                del self._clients[uses_sdk]
                await loading.result().close()
