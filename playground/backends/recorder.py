"""Collects a response as it arrives, so that whatever came is kept however it ends."""

import time
from collections.abc import Mapping
from contextlib import suppress

from playground.core.kinds import Service
from playground.core.steps import Reply
from playground.core.values import Json, parse_json
from playground.dialects import dialect_of, with_reading
from playground.dialects.sse import EventReader
from playground.errors import InputError
from playground.host.secrets import scrub

MAX_RESPONSE = 64_000_000


class Recorder:
    def __init__(self, api: str, backend: Service, streaming: bool, base_url: str = "") -> None:
        self.streaming = streaming
        self.path = ""
        self._api, self._backend, self._base_url = api, backend, base_url
        self._started = time.perf_counter()
        self._status = 0
        self._retry_after: float | None = None
        self._reader = EventReader()
        self._events: list[Json] = []
        self._text: list[str] = []
        self._size = 0
        self._fault = ("", "")
        self._joiner, self._joined = dialect_of(api).joiner(), 0
        self._shown: Reply | None = None
        self._shown_at = 0.0

    def restart_clock(self) -> None:
        self._started = time.perf_counter()

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._status = status
        self.streaming = status < 300 and (self.streaming or "event-stream" in headers.get("content-type", ""))
        wait = headers.get("retry-after", "")
        self._retry_after = float(wait) if wait.isdecimal() and len(wait) < 10 else None

    def feed(self, text: str) -> None:
        self._size += len(text)
        if self._size > MAX_RESPONSE:
            raise InputError(f"the reply is larger than the limit of {MAX_RESPONSE // 10**6} MB")
        if self.streaming:
            self._events += self._reader.feed(text)
        else:
            self._text.append(text)

    def fail(self, fault: str, detail: str = "") -> None:
        self._fault = (fault, scrub(detail))

    def so_far(self) -> Reply:
        """The reply as far as it has come. To keep redraws quick, it is read again only when it has grown by 2%."""
        if self._shown is None or len(self._events) > self._joined * 1.02 or time.monotonic() > self._shown_at + 0.25:
            for event in self._events[self._joined :]:
                self._joiner.add(event)
            self._joined, self._shown_at = len(self._events), time.monotonic()
            self._shown = with_reading(Reply(self._api, self._backend, body=self._joiner.body))
        return self._shown

    def finish(self) -> Reply:
        body, events, unparsed = None, None, "".join(self._text)
        if self._status >= 400:  # an error may quote the key. A reply is kept exact, since its arguments go to a tool
            unparsed = scrub(unparsed)
        if self.streaming and self._status:
            events, unparsed = self._events + self._reader.finish(), self._reader.unparsed
        elif unparsed:
            with suppress(InputError):
                body, unparsed = parse_json(unparsed), ""
        reply = Reply(
            self._api,
            self._backend,
            status=self._status,
            body=body,
            events=events,
            unparsed=unparsed[:100_000],
            fault=self._fault[0],
            fault_detail=self._fault[1],
            retry_after=self._retry_after,
            seconds=round(time.perf_counter() - self._started, 3),
            base_url=self._base_url,
            path=self.path,
        )
        return with_reading(reply)
