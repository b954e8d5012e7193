"""Keeping a module from reaching Gemini while it is imported, as a script with no `__main__` guard would."""

from __future__ import annotations

import os
import re
import sys
import traceback
from typing import Any, NamedTuple, NoReturn

from .http_clients import GEMINI_HOST, GEMINI_ORIGIN, Router, patch_now_and_on_import

_MODEL_ROUTE = re.compile(
    r"(:|%3A)(generateContent|streamGenerateContent|countTokens|embedContent|batchEmbedContents)$"
    r"|/chat/completions$|/v1\w*(/.+)?/interactions$"
)
_BASE_URL_VARIABLES = ("GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GEMINI_API_BASE")
_MOST_STOPS = 500
_GRPC_CLIENTS = ("google.ai.generativelanguage", "google.cloud.aiplatform")


class Stopped(BaseException):
    """It is no Exception, so that a client does not try again."""


class Stop(NamedTuple):
    reason: str
    stack: traceback.StackSummary


class Gate:
    """It is closed from a load until the next call, since a module may leave a thread behind. A tool may ask Gemini."""

    def __init__(self) -> None:
        self.is_closed = False
        self.stops: list[Stop] = []

    def install(self) -> None:
        patch_now_and_on_import({**Router(self._check).patches, "google.api_core.gapic_v1.method": self._patch_grpc})
        sys.addaudithook(self._audit)

    def _stop(self) -> NoReturn:
        self.stops.append(Stop("sends a model request, which was stopped", traceback.extract_stack()))
        # A loop with a bare `except` swallows the exception. The app shows this line if the import never ends.
        if len(self.stops) in (1, _MOST_STOPS):
            os.write(2, b'Its model requests were stopped. Move the program under if __name__ == "__main__".\n')
        if len(self.stops) == _MOST_STOPS:
            os._exit(1)
        raise Stopped("playground stopped this request, because it was made while the module was imported")

    def _check(self, url: str) -> None:
        if not self.is_closed:
            return
        bases = tuple(f"{base.rstrip('/')}/" for base in map(os.environ.get, _BASE_URL_VARIABLES) if base)
        if GEMINI_ORIGIN.match(url) or f"{url}/".startswith(bases) or _MODEL_ROUTE.search(url.partition("?")[0]):
            self._stop()

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        """For the clients that are not patched, such as http.client and WebSockets."""
        if not self.is_closed:
            return
        if event == "http.client.send" and isinstance(arguments[1], bytes) and arguments[1].startswith(b"POST /"):
            self._check(f"http://{arguments[0].host}:{arguments[0].port}{arguments[1].split()[1].decode('latin-1')}")
        elif event == "socket.getaddrinfo" and re.search(GEMINI_HOST, str(arguments[0]), re.IGNORECASE):
            self._stop()

    def _patch_grpc(self, module: Any) -> None:
        original = module._GapicCallable.__call__

        def call(method: Any, *arguments: Any, **options: Any) -> Any:
            if self.is_closed and any(type(each).__module__.startswith(_GRPC_CLIENTS) for each in arguments):
                self._stop()
            return original(method, *arguments, **options)

        module._GapicCallable.__call__ = call


gate = Gate()
