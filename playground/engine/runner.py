"""Running approved calls, once the user has agreed to their code."""

import asyncio
import logging
from collections.abc import Iterable, Iterator
from copy import replace

from playground.core.idempotency import key_to_run
from playground.core.kinds import Outcome
from playground.core.loop import Run
from playground.core.sources import SourceKind
from playground.core.state import CallState
from playground.core.steps import Note, Result, Start, Tool
from playground.core.values import compact
from playground.dialects import dialect_of
from playground.engine.large_results import trim_results
from playground.engine.parts import Parts
from playground.host.secrets import REMOVED

_CANCELLED = "This call was interrupted while it ran. It may have taken effect in part."
_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self.running: set[int] = set()  # the positions of the calls
        self.from_elsewhere = False  # the session need not be the user's own, so even its approvals are asked about

    async def may_run(self, tools: Iterable[Tool]) -> bool:
        """Ask before the first call to code that the session names and the user never has."""
        sources = list(dict.fromkeys(tool.source for tool in tools if not tool.source.startswith(SourceKind.SAMPLE)))
        sources = sources if self.from_elsewhere else self._parts.toolbox.untrusted(sources)
        if sources and not await self._parts.front_end.may_run(sources):
            return False
        self._parts.toolbox.grant(sources, keep_python=True)
        return True

    async def may_run_any(self) -> bool:
        tools = self._parts.state.enabled_tools.values()
        if agreed := await self.may_run(tool for tool in tools if tool.fake is None and tool.function):
            self.from_elsewhere = False
        return agreed

    async def run_approved(self) -> None:
        while isinstance(action := self._parts.action, Run) and await self.may_run_any():
            await self.run(action.calls)

    def _key_for(self, call: CallState) -> str:
        tool, turn = self._parts.state.tools.get(call.call.name), self._parts.state.turn
        return key_to_run(self._parts.session, turn, call) if turn and tool and tool.takes_key else ""

    async def run(self, calls: tuple[CallState, ...]) -> None:
        session, toolbox, front_end = self._parts.session, self._parts.toolbox, self._parts.front_end
        timeout, together = session.state.settings.tool_timeout, len(calls) > 1
        again_alone, keys = [], {call.position: self._key_for(call) for call in calls}
        asking = asyncio.Lock()
        toolbox.go_on_from(session.state.written)

        async def run_one(call: CallState, concurrent: bool) -> None:
            tool = session.state.tools.get(call.call.name) or Tool({"name": call.call.name})
            bound, key = dict(toolbox.bound), keys[call.position]
            result = await toolbox.run(call.position, tool, call.args, timeout, concurrent, key)
            while result.missing_binding:
                name, reason = result.missing_binding
                async with asking:  # a neighbour may be asking for the same value
                    if bound.get(name) == toolbox.bound.get(name) and not await front_end.supplies(name, reason):
                        break
                bound = dict(toolbox.bound)
                result = await toolbox.run(call.position, tool, call.args, timeout, concurrent, key)
            _log.info("call to %s: %s in %.3f s", tool.name, result.origin, result.seconds)
            # One crash takes its neighbours down, and a SQLite connection works only on the thread that made it.
            if concurrent and (result.origin == Outcome.CRASHED or "same thread" in result.trace):
                again_alone.append(call)
                return
            self.running.discard(call.position)
            session.append(replace(result, attempts=result.attempts + (together and not concurrent)))
            session.extend(map(Note, _describe_omissions(tool.name, result, session.state.settings.api)))

        self.running = {call.position for call in calls}
        try:
            for call in calls:
                session.append(Start(call.position, keys[call.position]))
            async with asyncio.TaskGroup() as group:
                for call in calls:
                    group.create_task(run_one(call, together))
            for call in again_alone:
                await run_one(call, concurrent=False)
        except asyncio.CancelledError:
            for position in sorted(self.running):
                session.append(Result(position, {"error": _CANCELLED}, Outcome.CANCELLED))
            raise
        finally:
            self.running = set()
            trim_results(self._parts)


def _describe_omissions(tool_name: str, result: Result, api: str) -> Iterator[str]:
    """Yield a message for each part of the tool's result that the model does not get."""
    if REMOVED in compact(result.response):
        yield f"The result of {tool_name} had a secret. The model gets {REMOVED} in its place."
    if result.media and not dialect_of(api).rules.takes_result_media:
        yield f"The model does not get the media in the result of {tool_name}: with --api {api}, a result is only text."
