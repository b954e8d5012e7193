"""The proxy: it records each model request, and forwards it or has the emulator answer it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from playground.core.steps import Connect
from playground.core.wording import names
from playground.dialects.requests import Request
from playground.dialects.routes import backend_of, is_live_route, public_path
from playground.emulator.emulator import Emulator
from playground.errors import InputError
from playground.host.environment import find_environment
from playground.host.files import MAX_FILE
from playground.host.project import Project
from playground.proxy.emulator_server import answer_other_route, refuse, refuse_socket
from playground.proxy.forwarding import Forwarding
from playground.proxy.incoming import Incoming, error_response
from playground.proxy.interceptor import Interceptor
from playground.proxy.listener import LOOPBACK, NO_PATH, Listener
from playground.proxy.program import Program
from playground.proxy.relay import Relay
from playground.proxy.unrecorded import UnrecordedRequests
from playground.proxy.upstream import Upstream, upstream_urls
from playground.proxy.variables import EmulatorVariables, base_urls, with_hooks
lazy from playground.proxy.live_relay import LiveRelay

_MIXED = "The recorded replies did not all come from Gemini, which may refuse their thought signatures."


class Proxy(Listener):
    def __init__(
        self,
        interceptor: Interceptor,
        upstream: str,
        port: int,
        emulator: Emulator | None = None,
        vertex: bool = False,
    ) -> None:
        """`upstream` is the URL that the user chose, if any. With an emulator, nothing is forwarded."""
        self.interceptor, self.emulator = interceptor, emulator
        self.on_unrecorded_request: Callable[[], None] | None = None  # replaces the notice, if set
        self._unrecorded = UnrecordedRequests(interceptor.conversations)
        self._upstream = Upstream(*upstream_urls(upstream, vertex, port))
        super().__init__(port)
        if LOOPBACK.fullmatch(self._upstream.url.host) and self._upstream.url.port == self.port:
            raise InputError("the upstream is the proxy itself. Give --upstream the real service.")
        self._dummies = EmulatorVariables(self.url, emulator.strict, has_fixed_port=port != 0) if emulator else None
        forwarding = f"export GOOGLE_{'VERTEX' if vertex else 'GEMINI'}_BASE_URL={self.url}"
        self.paste_line = self._dummies.paste_line if self._dummies else forwarding

    @property
    def label(self) -> str:
        target = self.emulator.source.name if self.emulator else self._upstream.url.netloc.decode()
        return f"proxy :{self.port} → {target}"

    @property
    def cautions(self) -> list[str]:
        """What the user must know before the program starts."""
        resume = self.interceptor.resume
        is_mixed = resume is not None and resume.is_made_up and not self.emulator
        said = [self._hidden_base_url(), self.emulator.source.caution if self.emulator else "", _MIXED * is_mixed]
        return list(filter(None, said))

    def _hidden_base_url(self) -> str:
        """A warning, since a program that loads its `.env` leaves the variables that we set as they are."""
        with suppress(InputError):
            found = find_environment(None, reversed(Project.around().import_roots))
            if self.program and found.urls_from_file and not self.emulator and self._upstream.is_google:
                return (
                    f"{os.path.relpath(found.file or '')} sets {names(sorted(found.urls_from_file))}, but the proxy "
                    "takes its place and forwards to Google. To keep that URL in the path, give it to --upstream."
                )
        return ""

    def set_program(self, command: tuple[str, ...], folder: Path | None = None) -> None:
        forwarding = base_urls(self.url, for_litellm="GEMINI_API_BASE" in os.environ) | with_hooks(self.url)
        variables = self._dummies.for_a_program if self._dummies else forwarding
        self.program = Program(command, variables, self.interceptor.log, folder) if command else None
        if self.program:
            self.program.on_stop = self.cancel_requests

    def note_unrecorded_request(self, text: str) -> None:
        interceptor = self.interceptor
        self._unrecorded.add_note(text, interceptor.log, may_switch=not interceptor.holds and interceptor.may_follow())
        interceptor.on_change()
        if self.on_unrecorded_request:
            self.on_unrecorded_request()
        else:
            self.on_notice(text)

    async def stop(self) -> None:
        await super().stop()
        await self._upstream.close()
        if self.emulator and self._dummies:
            await self.emulator.close()
            self._dummies.close()

    async def answer_model_request(self, incoming: Incoming, request: Request) -> None:
        await Relay(incoming, self._upstream, self.interceptor, self.emulator).intercept(request)

    async def answer_other(self, incoming: Incoming) -> None:
        if self.emulator:
            await answer_other_route(incoming, self.emulator)
        elif incoming.method == "POST" and incoming.path == "/" and self._upstream.is_google:
            await incoming.respond(error_response(400, NO_PATH), "refused")
        else:  # for the server to judge
            await Forwarding(incoming, self._upstream).unrecorded()

    async def answer_socket(self, incoming: Incoming) -> None:
        if self.emulator:
            return await refuse_socket(incoming, self.emulator)
        if not is_live_route(incoming.path) and incoming.path.strip("/"):  # a gateway's Live URL may have no path
            return await LiveRelay(incoming, self._upstream, None).run()
        incoming.remember_keys()
        with self.interceptor.recording(Connect(public_path(incoming.path), backend_of(incoming.path))) as log:
            return await LiveRelay(incoming, self._upstream, log).run()

    async def answer_problem(self, incoming: Incoming, status: int, problem: str) -> None:
        if self.emulator:
            await refuse(incoming, self.emulator, problem, status)
        else:
            limit = f"playground proxy takes requests of up to {MAX_FILE // 10**6} MB."
            await incoming.respond(error_response(status, limit if status == 413 else problem), "refused")
