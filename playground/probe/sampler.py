"""Sending many requests: a few at a time, and more slowly once the server says 429."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterable

from playground.backends.backend import Backend
from playground.core.endings import can_be_waited_out, ending_of, failure_reason
from playground.core.kinds import Service
from playground.core.loop import LONGEST_WAIT
from playground.core.steps import Reply
from playground.dialects.requests import Request

CONCURRENCY = 8
RATE_LIMIT_RETRIES = 3
MAX_CONCURRENCY = 100


def sampling_terms(concurrency: int = CONCURRENCY) -> str:
    return f"They go {concurrency} at a time, a 429 is retried up to {RATE_LIMIT_RETRIES} times, and no tool runs."


class Sampler[Key]:
    def __init__(
        self,
        backend: Backend,
        on_reply: Callable[[Key, Reply], None],
        concurrency: int = CONCURRENCY,
        most: float = math.inf,
    ) -> None:
        """`most` is how many requests it may send, retries included."""
        self.sent = 0
        self.on_send: Callable[[], None] = lambda: None
        # Ollama serves one request at a time, and time in its queue counts toward the timeout.
        self.concurrency = (
            1 if backend.connection.backend is Service.LOCAL and concurrency == CONCURRENCY else concurrency
        )
        self._most = most
        self.gave_up = ""  # why it stopped early
        self._backend, self._on_reply = backend, on_reply
        self._allowed = self.concurrency
        self._active = 0
        self._resume_at = 0.0
        self._successes = 0
        self._queue = deque[tuple[Key, Request, int]]()  # with how often each has been refused

    def follow_up(self, key: Key, request: Request) -> None:
        """Send this next, so that a quota which runs out leaves some whole runs, and not only their beginnings."""
        self._queue.appendleft((key, request, 0))

    async def run(self, jobs: Iterable[tuple[Key, Request]]) -> None:
        queue = self._queue = deque((key, request, 0) for key, request in jobs)
        for request in {request.api: request for _, request, _ in queue}.values():
            self._backend.connection.check(request)
            await self._backend.warm_up(request.api)
        async with asyncio.TaskGroup() as group:
            for _ in range(min(self.concurrency, len(queue))):
                group.create_task(self._work(queue))

    async def _work(self, queue: deque[tuple[Key, Request, int]]) -> None:
        while queue and not self.gave_up:
            if self._active >= self._allowed or time.monotonic() < self._resume_at:
                await asyncio.sleep(0.02)
                continue
            if self.sent >= self._most:
                self.gave_up = "The budget is spent, since some requests failed."
                return
            self.on_send()
            key, request, refusals = queue.popleft()
            self._active, self.sent = self._active + 1, self.sent + 1
            reply = await self._backend.send(request, 600 if self._backend.connection.backend is Service.LOCAL else 120)
            self._active -= 1
            error, ending = reply.reading.error, ending_of(reply)
            if reply.fault in ("unreachable", "client") or (
                error and failure_reason(error) and error.code < 500 and not can_be_waited_out(error)
            ):
                self.gave_up = f"{ending.why} {ending.move}"  # every other request would fail the same way
            elif error and error.code == 429:
                self._slow_down(error.retry_delay if error.retry_delay is not None else reply.retry_after, refusals)
                if refusals < RATE_LIMIT_RETRIES:
                    queue.appendleft((key, request, refusals + 1))
                    continue
            else:
                self._successes += 1
                if self._successes % 10 == 0:
                    self._allowed = min(self._allowed + 1, self.concurrency)
            self._on_reply(key, reply)

    def _slow_down(self, asked_for: float | None, refusals: int) -> None:
        now = time.monotonic()
        if now >= self._resume_at:  # refusals of requests that were in flight together count as one
            self._allowed = max(self._allowed // 2, 1)
        wait = min(2.0**refusals if asked_for is None else asked_for, LONGEST_WAIT)
        self._resume_at = max(self._resume_at, now + wait)
